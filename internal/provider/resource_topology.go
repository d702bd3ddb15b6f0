package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var (
	_ resource.ResourceWithConfigure   = (*topologyResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*topologyResource)(nil)
	_ resource.ResourceWithImportState = (*topologyResource)(nil)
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
	look   *preview.Look
	memory plan.Memory
}

func (r *topologyResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	if r.session.settings.unknown {
		return
	}
	diags := &resp.Diagnostics
	var state topologyModel
	if diags.Append(req.State.Get(ctx, &state)...); diags.HasError() {
		return
	}
	request := state.request(ctx, r.session, readMemory(ctx, req.Private, diags), diags)
	if diags.HasError() {
		return
	}
	conn, err := r.session.open(ctx)
	if err != nil {
		// Terraform refreshes and plans before a destroy too, and does not tell us that one is coming.
		addBrokerError(diags, err, "The state is unchanged. To drop the resource without the broker, run destroy with -refresh=false.")
		return
	}
	look := preview.Begin(conn.Reader(), r.session.previewOptions(), request)
	draft, err := look.Draft(ctx, request)
	if err != nil {
		addBrokerError(diags, err)
		return
	}
	addWarnings(diags, report.Remade(draft)...)
	memory := draft.Refreshed()
	r.session.refreshes.Store(writeMemory(ctx, resp.Private, memory, diags), &refresh{look, memory})
	if rows, changed := report.RefreshedRows(linesOf(state.Rows), draft); changed {
		state.Rows = linesValue(rows)
		diags.Append(resp.State.Set(ctx, &state)...)
	}
}

func (r *topologyResource) beginLook(ctx context.Context, request plan.Request, diags *diag.Diagnostics) *preview.Look {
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
	diags.Append(resp.Private.SetKey(ctx, doomedKey, nil)...)
	if req.Plan.Raw.IsNull() {
		r.planDestroy(ctx, &prior, resp.Private, diags)
		return
	}
	if diags.Append(req.Config.Get(ctx, &planned)...); diags.HasError() {
		return
	}
	planned.Adopted = linesValue(linesOf(prior.Adopted))
	if r.session == nil || r.session.settings.unknown || !planned.inputsKnown(ctx) {
		planned.Rows, planned.Refused = types.MapUnknown(types.StringType), types.MapUnknown(types.StringType)
		planned.Target, planned.Revision = types.StringUnknown(), types.StringUnknown()
	} else {
		var stored string
		if !req.State.Raw.IsNull() {
			readPrivate(ctx, req.Private, memoryKey, &stored, diags)
		}
		r.planRows(ctx, &prior, &planned, stored, diags)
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

func (r *topologyResource) planRows(ctx context.Context, prior, planned *topologyModel, storedMemory string, diags *diag.Diagnostics) {
	last := r.refreshed(storedMemory, diags)
	request := planned.request(ctx, r.session, last.memory, diags)
	if diags.HasError() {
		return
	}
	look := last.look
	if look == nil || !look.Suffices(request) {
		if look = r.beginLook(ctx, request, diags); look == nil {
			return
		}
	}
	p, err := look.Plan(ctx, request)
	if err != nil {
		addBrokerError(diags, err)
		return
	}
	if look != last.look {
		if moved := p.Moved(); len(moved) > 0 {
			addError(diags, report.Stale(plan.IDs(moved)))
			return
		}
	}
	r.session.claims.declare(p, diags)
	detail := r.session.detail()
	addWarnings(diags, report.Warnings(p, look.Costs(ctx, p), detail)...)
	r.planAdoptions(p, planned, diags)

	// A first plan has no private state, so only an attribute can tie it to its target.
	planned.Target = types.StringValue(p.Pin().Describe())
	planned.Rows = linesValue(report.PlannedRows(linesOf(prior.Rows), p, detail, !planned.Definitions.Equal(prior.Definitions)))
	planned.Refused = linesValue(report.RefusedRows(p, detail, r.session.settings.broker.ReadOnly))
	switch {
	case p.HasWork():
		planned.Revision = types.StringUnknown()
	case prior.Revision.IsNull():
		planned.Revision = types.StringValue(plan.Digest(planned.Definitions.ValueString()))
	default:
		planned.Revision = prior.Revision
	}
}

// planAdoptions keeps an object that was not managed before from being changed without a preview. At apply
// we cannot tell whether the first plan's rows were unknown, but Terraform can: that plan promised that
// adopted stays as it is, and Terraform holds this one to it.
func (r *topologyResource) planAdoptions(p *plan.Plan, planned *topologyModel, diags *diag.Diagnostics) {
	adopted := map[string]string{}
	var ids []topology.ID
	for _, row := range p.Writing() {
		if row.Action == plan.Update && !row.Managed {
			adopted[row.ID.String()], ids = row.Digest, append(ids, row.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	planned.Adopted = linesValue(adopted)
	madeNow := func(revision attr.Value) bool {
		_, made := r.session.revisions.Load(revision.(types.String).ValueString())
		return made
	}
	if slices.ContainsFunc(planned.After.Elements(), madeNow) {
		addError(diags, report.Unpreviewed(ids))
	} else {
		addWarnings(diags, report.Adopting(ids))
	}
}
