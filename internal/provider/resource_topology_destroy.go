package provider

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// deletions is what a destroy plan leaves for Delete, which deletes nothing else.
type deletions struct {
	// Session made the list. Terraform shows a plan between two sessions, never within one.
	Session string
	Rows    guard.Review
}

// planDestroy lists what a forced destroy deletes. Terraform calls Delete for -replace too, but plans no destroy then,
// so there is no list. Under create_before_destroy it plans the old instance's destroy during the apply.
func (r *topologyResource) planDestroy(ctx context.Context, state *topologyModel, private privateState, diags *diag.Diagnostics) {
	if r.session.applying.Load() {
		return
	}
	if !state.ForceDestroy.ValueBool() {
		// A history that cannot be read must not keep the resource from being dropped.
		addWarnings(diags, report.Abandonment(decodeMemory(storedMemory(ctx, private, &diag.Diagnostics{}), &diag.Diagnostics{})))
		return
	}
	if r.session.settings.unknown {
		diags.AddError("The destroy cannot be previewed", "force_destroy deletes only what its plan lists, and the provider's settings are not known yet. Apply what they depend on first.")
		return
	}
	request := state.destruction(decodeMemory(storedMemory(ctx, private, diags), diags), diags)
	preview := r.beginPreview(ctx, request, diags)
	if preview == nil {
		return
	}
	p, err := preview.Plan(ctx, request)
	if err != nil {
		addBrokerError(diags, err)
		return
	}
	if refused := p.Where((*plan.Row).Refused); len(refused) > 0 {
		addError(diags, report.DestructionRefused(refused, r.session.detail()))
		return
	}
	listed, deleted := deletions{Session: r.session.id, Rows: guard.Review{}}, claim{}
	for _, row := range p.Writing() {
		listed.Rows[row.ID], deleted[claimID(row.ID)] = row.Reviewed(), row.Live.Created.UnixNano()
	}
	if len(deleted) == 0 {
		return
	}
	var instance string
	readPrivate(ctx, private, instanceKey, &instance, diags)
	clashes, err := r.session.claims.delete(instance, deleted)
	if reportClashes(clashes, diags); err != nil {
		diags.AddError("The destroy cannot be checked against the other blocks", text.Sentence(err.Error())+" force_destroy needs a temporary folder that it can write to.")
	}
	if !diags.HasError() {
		addWarnings(diags, report.Destruction(p, preview.Losses(ctx, p)))
		writePrivate(ctx, private, deletionsKey, listed, diags)
	}
}

func (r *topologyResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	var listed deletions
	if readPrivate(ctx, req.Private, deletionsKey, &listed, diags); len(listed.Rows) == 0 {
		return
	}
	if listed.Session == r.session.id {
		addWarnings(diags, report.DestructionUnreviewed)
		return
	}
	var state topologyModel
	diags.Append(req.State.Get(ctx, &state)...)
	timeout, d := state.Timeouts.Delete(ctx, 0)
	diags.Append(d...)
	request := state.destruction(decodeMemory(storedMemory(ctx, req.Private, diags), diags), diags)
	request.Retire = slices.Collect(maps.Keys(listed.Rows))
	r.apply(ctx, request, listed.Rows, timeout, diags)
}

// declare tells the other blocks what this one owns. Without a plan, or definitions, it claims all that it might.
func (r *topologyResource) declare(definitions *topology.Definitions, p *plan.Plan, diags *diag.Diagnostics) {
	var declared claim
	if definitions != nil {
		declared = make(claim, len(definitions.Objects))
		for _, o := range definitions.Objects {
			switch {
			case o.Authority != topology.ByContract:
			case p == nil || !p.Row(o.ID).Status.Known():
				declared[claimID(o.ID)] = 0
			case p.Row(o.ID).Status.State == live.Present:
				declared[claimID(o.ID)] = p.Row(o.ID).Live.Created.UnixNano()
			}
		}
	}
	reportClashes(r.session.claims.declare(declared), diags)
}

func reportClashes(ids []topology.ID, diags *diag.Diagnostics) {
	if slices.SortFunc(ids, topology.ID.Compare); len(ids) > 0 {
		addError(diags, report.StillDeclared(slices.Compact(ids)))
	}
}

// nameInstance gives a block with force_destroy a random name in its private state, by which its notes are known.
func nameInstance(ctx context.Context, state *topologyModel, private privateState, diags *diag.Diagnostics) (instance string) {
	if readPrivate(ctx, private, instanceKey, &instance, diags); instance == "" && state.ForceDestroy.ValueBool() {
		instance = rand.Text()
		writePrivate(ctx, private, instanceKey, instance, diags)
	}
	return instance
}
