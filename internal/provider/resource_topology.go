package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var (
	_ resource.ResourceWithConfigure      = (*topologyResource)(nil)
	_ resource.ResourceWithValidateConfig = (*topologyResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*topologyResource)(nil)
	_ resource.ResourceWithImportState    = (*topologyResource)(nil)
)

type topologyResource struct{ session *session }

func newTopologyResource() resource.Resource { return &topologyResource{} }

func (*topologyResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_topology"
}

func (r *topologyResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.session, _ = req.ProviderData.(*session)
}

func (*topologyResource) ImportState(_ context.Context, _ resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resp.Diagnostics.AddError("No import is needed", "natscontract_topology adopts the objects that its contracts declare. "+
		"Remove the import and apply: what already matches is in-sync, and is not written. The export command writes a contract for an existing account.")
}

// refresh is what Read hands to the ModifyPlan that follows it, so that both rest on one observation.
type refresh struct {
	preview *preview.Preview
	memory  history.Memory
}

func (r *topologyResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	var state topologyModel
	if diags.Append(req.State.Get(ctx, &state)...); diags.HasError() {
		return
	}
	r.session.refreshing.Store(true)
	r.session.claims.noteRefresh(nameInstance(ctx, &state, resp.Private, diags))
	if r.session.settings.unknown {
		return
	}
	stored := storedMemory(ctx, req.Private, diags)
	remembered := decodeMemory(stored, diags)
	request := state.request(ctx, r.session, remembered, diags)
	if diags.HasError() {
		return
	}
	conn, err := r.session.open(ctx)
	if err != nil {
		// Terraform refreshes and plans before a destroy too, and does not tell us that one is coming.
		addBrokerError(diags, err, "The state is unchanged. To drop the resource without the broker, run destroy with -refresh=false.")
		return
	}
	view := preview.Begin(conn.Reader(), r.session.previewOptions(), request)
	// Only the whole plan knows which rows a hold takes along, and their drift is no news.
	judge := view.Draft
	if len(request.Hold) > 0 {
		judge = view.Plan
	}
	draft, err := judge(ctx, request)
	if err != nil {
		addBrokerError(diags, err)
		return
	}
	addWarnings(diags, report.Remade(draft)...)
	memory := draft.Refreshed()
	draft.NoteCaughtUp(memory)
	if memory.Equal(remembered) {
		memory = remembered // The plan that follows sees at a glance that its draft still holds.
	} else {
		stored = writeMemory(ctx, resp.Private, memory, diags)
	}
	r.session.refreshes.Store(stored, &refresh{preview: view, memory: memory})
	declared := r.session.declared(request.Definitions)
	if drifted := report.Drifted(draft); len(drifted) > 0 {
		declared = types.StringValue(report.Declared(request.Definitions, drifted, r.session.detail()))
	}
	if !declared.Equal(state.Declared) {
		state.Declared = declared
		diags.Append(resp.State.Set(ctx, &state)...)
	}
}

func (r *topologyResource) beginPreview(ctx context.Context, request plan.Request, diags *diag.Diagnostics) *preview.Preview {
	if diags.HasError() {
		return nil
	}
	conn := r.session.connect(ctx, diags)
	if conn == nil {
		return nil
	}
	return preview.Begin(conn.Reader(), r.session.previewOptions(), request)
}

// ModifyPlan runs at plan, and again at apply in a new process, where it must plan the same values.
func (r *topologyResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	var prior, planned topologyModel
	if !req.State.Raw.IsNull() {
		diags.Append(req.State.Get(ctx, &prior)...)
	}
	// A list left by a destroy that failed must not arm the Delete of a later -replace.
	diags.Append(resp.Private.SetKey(ctx, deletionsKey, nil)...)
	if req.Plan.Raw.IsNull() {
		r.planDestroy(ctx, &prior, resp.Private, diags)
		return
	}
	if diags.Append(req.Config.Get(ctx, &planned)...); diags.HasError() {
		return
	}
	planned.Adopted, planned.Declared = linesValue(nil), types.StringUnknown()
	if r.session == nil || r.session.settings.unknown || !planned.inputsKnown(ctx) {
		planned.Rows, planned.Refused = types.MapUnknown(types.StringType), types.MapUnknown(types.StringType)
		planned.Target, planned.Revision = types.StringUnknown(), types.StringUnknown()
		r.declareBlind(&planned, diags)
	} else {
		var stored string
		if !req.State.Raw.IsNull() {
			stored = storedMemory(ctx, req.Private, diags)
		}
		if p := r.planRows(ctx, &prior, &planned, stored, diags); p != nil {
			r.keepDefinitions(&prior, &planned, p.Request.Definitions)
			if !r.session.refreshing.Load() { // A walk that has refreshed is no apply.
				r.session.reviews.Store(reviewKey(&prior, &planned), p.Review())
			}
		}
	}
	if !diags.HasError() {
		diags.Append(resp.Plan.Set(ctx, &planned)...)
	}
}

// refreshed returns the refresh that left a stored memory in this walk, or else just that memory.
func (r *topologyResource) refreshed(stored string, diags *diag.Diagnostics) *refresh {
	if shared, ok := r.session.refreshes.LoadAndDelete(stored); ok {
		return shared.(*refresh)
	}
	return &refresh{memory: decodeMemory(stored, diags)}
}

func (r *topologyResource) planRows(ctx context.Context, prior, planned *topologyModel, stored string, diags *diag.Diagnostics) *plan.Plan {
	last := r.refreshed(stored, diags)
	request := planned.request(ctx, r.session, last.memory, diags)
	if diags.HasError() {
		return nil
	}
	go r.session.declared(request.Definitions) // It is needed last, and can be made meanwhile.
	view := last.preview
	if view == nil || !view.Suffices(request) {
		if view = r.beginPreview(ctx, request, diags); view == nil {
			return nil
		}
	}
	p, err := view.Plan(ctx, request)
	if err != nil {
		addBrokerError(diags, err)
		return nil
	}
	if view != last.preview {
		if stale := p.StaleSinceRefresh(); len(stale) > 0 {
			addError(diags, report.Stale(stale))
			return nil
		}
	}
	r.declare(request.Definitions, p, diags)
	addWarnings(diags, report.Warnings(p, view.Losses(ctx, p), r.session.detail())...)
	r.planAdoptions(p, planned, diags)

	// A first plan has no private state, so only an attribute can tie it to its target.
	planned.Target = types.StringValue(p.Request.Memory.PinTo(p.Observation.Target).Describe())
	planned.Declared, planned.Rows = r.session.declared(request.Definitions), linesValue(plannedRows(p))
	planned.Refused = linesValue(refusedRows(p, r.session.settings.broker.ReadOnly))
	switch {
	case p.HasWork():
		planned.Revision = types.StringUnknown()
	case prior.Revision.IsNull():
		planned.Revision = types.StringValue(history.Digest(planned.Definitions.ValueString()))
	default:
		planned.Revision = prior.Revision
	}
	return p
}

// keepDefinitions keeps a plan empty when only other teams' objects have changed. Terraform lets a provider keep the
// prior value of an input that means the same. A walk that has not refreshed may be the apply of a blind plan, which
// promised the new one.
func (r *topologyResource) keepDefinitions(prior, planned *topologyModel, definitions *topology.Definitions) {
	if !r.session.refreshing.Load() || prior.Definitions.IsNull() || prior.Definitions.Equal(planned.Definitions) || len(planned.Rows.Elements()) > 0 ||
		!planned.Declared.Equal(prior.Declared) || !planned.Target.Equal(prior.Target) || !planned.sameInputs(prior) {
		return
	}
	if before := r.session.decodeDefinitions(prior.Definitions.ValueString(), &diag.Diagnostics{}); before != nil && before.Owned().Encode() == definitions.Owned().Encode() {
		planned.Definitions = prior.Definitions
	}
}

// planAdoptions keeps an object from being deleted, or changed if it was not managed before, without a preview.
// At apply we cannot tell whether the first plan's rows were unknown, but Terraform can: that plan promised that
// adopted stays as it is, and Terraform holds this one to it. A walk that has refreshed is no apply.
func (r *topologyResource) planAdoptions(p *plan.Plan, planned *topologyModel, diags *diag.Diagnostics) {
	adopts := func(row *plan.Row) bool { return row.Action == topology.Update && (!row.Managed || row.Remade) }
	rows := p.Where(func(row *plan.Row) bool {
		return row.Writes() && (adopts(row) || row.Action == topology.Delete && !row.Refused())
	})
	if len(rows) == 0 {
		return
	}
	adopted := map[string]string{}
	for _, row := range rows {
		adopted[keyOf(row.ID)] = row.Digest
	}
	planned.Adopted = linesValue(adopted)
	madeNow := func(revision attr.Value) bool {
		_, made := r.session.revisions.Load(revision.(types.String).ValueString())
		return made
	}
	if slices.ContainsFunc(planned.After.Elements(), madeNow) {
		addError(diags, report.Unpreviewed(plan.IDs(rows)))
	} else if !r.session.refreshing.Load() || slices.ContainsFunc(rows, adopts) {
		addWarnings(diags, report.Adopting(plan.IDs(rows)))
	}
}

// declareBlind is declare for a block whose rows are not known.
func (r *topologyResource) declareBlind(planned *topologyModel, diags *diag.Diagnostics) {
	switch {
	case r.session == nil:
	case planned.Definitions.IsUnknown():
		r.declare(nil, nil, diags)
	default:
		if definitions := r.session.decodeDefinitions(planned.Definitions.ValueString(), diags); definitions != nil {
			planned.Declared = r.session.declared(definitions)
			r.declare(definitions, nil, diags)
		}
	}
}
