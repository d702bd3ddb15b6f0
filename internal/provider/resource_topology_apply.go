package provider

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const (
	defaultApplyTimeout = 20 * time.Minute
	// copyWait is enough for a replicated mirror across a gateway.
	copyWait          = 15 * time.Second
	defaultCanaryWait = 30 * time.Second
)

// Create returns no state when it fails: state with an error taints the resource. The next run adopts what was made.
func (r *topologyResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	var planned topologyModel
	diags.Append(req.Plan.Get(ctx, &planned)...)
	timeout, d := planned.Timeouts.Create(ctx, 0)
	if diags.Append(d...); diags.HasError() {
		return
	}
	if outcome := r.applyPlanned(ctx, &topologyModel{}, &planned, history.Memory{}, timeout, resp.Private, diags); outcome != nil && outcome.Succeeded() {
		diags.Append(resp.State.Set(ctx, &planned)...)
	}
}

func (r *topologyResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	var prior, planned topologyModel
	diags.Append(req.State.Get(ctx, &prior)...)
	diags.Append(req.Plan.Get(ctx, &planned)...)
	memory := decodeMemory(storedMemory(ctx, req.Private, diags), diags)
	timeout, d := planned.Timeouts.Update(ctx, 0)
	if diags.Append(d...); diags.HasError() {
		return
	}
	if outcome := r.applyPlanned(ctx, &prior, &planned, memory, timeout, resp.Private, diags); outcome != nil && outcome.Proceeds() {
		diags.Append(resp.State.Set(ctx, &planned)...)
	}
}

// applyPlanned applies, and once it has started makes planned and the private state say what happened.
func (r *topologyResource) applyPlanned(ctx context.Context, prior, planned *topologyModel, memory history.Memory, timeout time.Duration,
	private privateState, diags *diag.Diagnostics,
) *plan.Outcome {
	// Terraform has just planned the block again in this process, and held the rows to those that the user saw.
	// Without that review every row is stale.
	stored, _ := r.session.reviews.Load(reviewKey(prior, planned))
	reviewed, _ := stored.(guard.Review)
	outcome := r.apply(ctx, planned.request(ctx, r.session, memory, diags), reviewed, timeout, diags)
	if outcome == nil || !outcome.Proceeds() {
		return outcome
	}
	nameInstance(ctx, planned, private, diags)
	remembered := writeMemory(ctx, private, outcome.Memory(), diags)
	planned.Rows = linesValue(appliedRows(linesOf(planned.Rows), outcome))
	if planned.Revision.IsUnknown() {
		planned.Revision = types.StringValue(history.Digest(prior.Revision.ValueString(), remembered))
		r.session.revisions.Store(planned.Revision.ValueString(), true)
	}
	return outcome
}

// apply runs a request and reports whatever went wrong. The outcome is nil where the broker could not be read.
func (r *topologyResource) apply(ctx context.Context, request plan.Request, reviewed guard.Review, timeout time.Duration, diags *diag.Diagnostics) *plan.Outcome {
	r.session.applying.Store(true)
	r.session.claims.clear()
	if diags.HasError() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(timeout, defaultApplyTimeout))
	defer cancel()
	conn := r.session.connect(ctx, diags)
	if conn == nil {
		return nil
	}
	outcome, err := apply.Run(ctx, conn, request, reviewed, apply.Options{
		Options: r.session.previewOptions(), CanaryWait: cmp.Or(timeout, defaultCanaryWait), CopyWait: copyWait,
		Migration: migrate.Options{Observe: func(id topology.ID, step procedure.Step, percent int) {
			tflog.Info(ctx, "Migrating "+id.String(), map[string]any{"step": string(step), "percent": percent})
		}},
		Progress: func(id topology.ID, action topology.Action, done, total int) {
			tflog.Info(ctx, "Wrote "+id.String(), map[string]any{"action": string(action), "done": done, "total": total})
		},
	})
	if err != nil {
		addBrokerError(diags, err)
		return nil
	}
	addWarnings(diags, report.Afterwards(outcome)...)
	if !outcome.Succeeded() {
		addError(diags, report.Failure(outcome, r.session.detail()))
	}
	return outcome
}

// reviewKey tells the blocks of one walk apart; two with the same key have the same rows. It takes the inputs as
// planned, since the configuration at apply is without ignore_changes.
func reviewKey(prior, planned *topologyModel) string {
	return history.Digest(prior.Revision.ValueString(), planned.Definitions.ValueString(),
		planned.Approvals.String(), planned.Migrate.String(), planned.Allow.String(), planned.Hold.String(), planned.Retire.String(), planned.AdoptFrom.String())
}
