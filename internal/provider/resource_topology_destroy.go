package provider

import (
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// planDestroy lists what a forced destroy deletes, and leaves the list for Delete. Terraform calls Delete for
// -replace too, but plans no destroy then, so there is no list and nothing is deleted.
func (r *topologyResource) planDestroy(ctx context.Context, state *topologyModel, private privateState, diags *diag.Diagnostics) {
	if !state.ForceDestroy.ValueBool() {
		return
	}
	if r.session.settings.unknown {
		diags.AddError("The destroy cannot be previewed", "force_destroy deletes only what its plan lists, and the provider's settings are not known yet. Apply what they depend on first.")
		return
	}
	request := plan.Destruction(readMemory(ctx, private, diags), state.holds(diags))
	look := r.beginLook(ctx, request, diags)
	if look == nil {
		return
	}
	draft, err := look.Draft(ctx, request)
	if err != nil {
		addBrokerError(diags, err)
		return
	}
	// What another contract has taken over is blocked, and no longer ours to delete.
	doomed := slices.DeleteFunc(slices.Clone(draft.Rows), func(row *plan.Row) bool { return !row.Writes() && row.Verdict != verdict.Unobserved })
	if len(doomed) == 0 {
		return
	}
	r.session.claims.doom(doomed, diags)
	addWarnings(diags, report.Destruction(doomed, draft.Observation))
	writeMemory(ctx, private, draft.Refreshed(), diags)
	writePrivate(ctx, private, doomedKey, plan.IDs(doomed), diags)
}

func (r *topologyResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	var doomed []topology.ID
	if readPrivate(ctx, req.Private, doomedKey, &doomed, diags); len(doomed) == 0 {
		return
	}
	var state topologyModel
	diags.Append(req.State.Get(ctx, &state)...)
	timeout, d := state.Timeouts.Delete(ctx, 0)
	diags.Append(d...)
	request := plan.Destruction(readMemory(ctx, req.Private, diags), state.holds(diags))
	request.Retire = doomed
	r.apply(ctx, request, timeout, diags, func(p *plan.Plan) []topology.ID { return plan.IDs(p.Moved()) })
}

// claims notices a forced destroy of what another block declares in the same plan, which is how a
// block that was renamed without a moved block looks. Whichever of the two is planned second reports it.
type claims struct {
	mu       sync.Mutex
	declared []*topology.Definitions
	doomed   []topology.ID
}

func (c *claims) declare(p *plan.Plan, diags *diag.Diagnostics) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.declared = append(c.declared, p.Request.Definitions)
	reportClashes(c.doomed, c.declared[len(c.declared)-1:], diags)
}

func (c *claims) doom(rows []*plan.Row, diags *diag.Diagnostics) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.doomed = append(c.doomed, plan.IDs(rows)...)
	reportClashes(plan.IDs(rows), c.declared, diags)
}

func reportClashes(doomed []topology.ID, declared []*topology.Definitions, diags *diag.Diagnostics) {
	clashes := slices.DeleteFunc(slices.Clone(doomed), func(id topology.ID) bool {
		return !slices.ContainsFunc(declared, func(d *topology.Definitions) bool {
			o := d.Object(id)
			return o != nil && o.Authority == topology.ByContract
		})
	})
	if len(clashes) > 0 {
		addError(diags, report.StillDeclared(clashes))
	}
}
