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
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const (
	defaultApplyTimeout = 20 * time.Minute
	defaultCanaryWait   = 30 * time.Second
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
	if outcome := r.applyPlanned(ctx, &topologyModel{}, &planned, plan.Memory{}, timeout, resp.Private, diags); outcome != nil && outcome.Succeeded() {
		diags.Append(resp.State.Set(ctx, &planned)...)
	}
}

func (r *topologyResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	var prior, planned topologyModel
	diags.Append(req.State.Get(ctx, &prior)...)
	diags.Append(req.Plan.Get(ctx, &planned)...)
	memory := readMemory(ctx, req.Private, diags)
	timeout, d := planned.Timeouts.Update(ctx, 0)
	if diags.Append(d...); diags.HasError() {
		return
	}
	if outcome := r.applyPlanned(ctx, &prior, &planned, memory, timeout, resp.Private, diags); outcome != nil && outcome.Started() {
		diags.Append(resp.State.Set(ctx, &planned)...)
	}
}

// applyPlanned applies, and once it has started makes planned and the private state say what happened.
func (r *topologyResource) applyPlanned(ctx context.Context, prior, planned *topologyModel, memory plan.Memory, timeout time.Duration,
	private privateState, diags *diag.Diagnostics,
) *plan.Outcome {
	request, shown := planned.request(ctx, r.session, memory, diags), linesOf(planned.Rows)
	outcome := r.apply(ctx, request, timeout, diags, func(p *plan.Plan) []topology.ID {
		return report.NotAsShown(linesOf(prior.Rows), shown, p, r.session.detail())
	})
	if outcome == nil || !outcome.Started() {
		return outcome
	}
	stored := writeMemory(ctx, private, outcome.Plan.Applied(outcome.Written), diags)
	planned.Rows = linesValue(report.AppliedRows(shown, outcome))
	if planned.Revision.IsUnknown() {
		planned.Revision = types.StringValue(plan.Digest(prior.Revision.ValueString(), stored))
		r.session.revisions.Store(planned.Revision.ValueString(), true)
	}
	return outcome
}

// apply runs a request and reports whatever went wrong. The outcome is nil where the broker could not be looked at.
func (r *topologyResource) apply(ctx context.Context, request plan.Request, timeout time.Duration, diags *diag.Diagnostics,
	moved func(*plan.Plan) []topology.ID,
) *plan.Outcome {
	if diags.HasError() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(timeout, defaultApplyTimeout))
	defer cancel()
	conn := r.session.connect(ctx, diags)
	if conn == nil {
		return nil
	}
	outcome, err := apply.Run(ctx, conn, request, apply.Options{
		Options: r.session.previewOptions(), Moved: moved, CanaryWait: cmp.Or(timeout, defaultCanaryWait),
		Progress: func(id topology.ID, action plan.Action, done, total int) {
			tflog.Info(ctx, "Wrote "+id.String(), map[string]any{"action": string(action), "done": done, "total": total})
		},
	})
	if err != nil {
		addBrokerError(diags, err)
		return nil
	}
	for _, text := range outcome.Unproven {
		diags.AddWarning("Expiry is unproven", text)
	}
	if !outcome.Succeeded() {
		addError(diags, report.Failure(outcome, r.session.detail()))
	}
	return outcome
}
