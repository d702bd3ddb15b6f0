package guard_test

import (
	"math"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var streamA, streamB = topology.StreamID("A"), topology.StreamID("B")

func TestDecide(t *testing.T) {
	guarded := guard.Row{Verdict: verdict.GuardRequired, Action: topology.Update, Digest: "1"}
	deletion := guard.Row{Verdict: verdict.GuardRequired, Action: topology.Delete, Digest: "1"}
	update, inSync := guard.Row{Verdict: verdict.Update, Action: topology.Update, Digest: "1"}, guard.Row{Verdict: verdict.InSync}
	removing := func(cost guard.Cost) guard.Loss {
		loss := guard.NoLoss(100)
		loss.Removed = cost
		return loss
	}
	remote, obstructed := guard.NoLoss(0), guard.NoLoss(0)
	remote.Remote, obstructed.Obstacles = guard.Unknown("far away"), []reason.Reason{reason.PreconditionUnmet}
	approving := func(limit int64) guard.Approvals {
		return guard.Approvals{Tokens: map[string]int64{"stream/A@1": limit}}
	}
	const proceeds, stale, refused = "proceeds", "stale", "refused"

	for name, c := range map[string]struct {
		reviewed, fresh guard.Row
		loss            guard.Loss
		approvals       guard.Approvals
		want            string
	}{
		"an update":                            {reviewed: update, fresh: update, want: proceeds},
		"an update that nobody reviewed":       {fresh: update, want: stale},
		"an update of something else":          {reviewed: update, fresh: guard.Row{Verdict: verdict.Update, Action: topology.Update, Digest: "2"}, want: stale},
		"an update that another made":          {reviewed: update, fresh: inSync, want: stale},
		"an update with an obstacle":           {reviewed: update, fresh: update, loss: obstructed, want: refused},
		"drift since the review":               {reviewed: inSync, fresh: update, want: stale},
		"a guard since the review":             {reviewed: update, fresh: guarded, loss: guard.NoLoss(0), approvals: approving(0), want: stale},
		"a row that can no longer be read":     {reviewed: update, fresh: guard.Row{Verdict: verdict.Unobserved}, want: refused},
		"a verdict that is not known":          {reviewed: guard.Row{Verdict: "new"}, fresh: guard.Row{Verdict: "new"}, want: refused},
		"no approval":                          {reviewed: guarded, fresh: guarded, loss: guard.NoLoss(0), want: refused},
		"the exact number":                     {reviewed: guarded, fresh: guarded, loss: removing(guard.Exact(9)), approvals: approving(9), want: proceeds},
		"one too few":                          {reviewed: guarded, fresh: guarded, loss: removing(guard.Exact(9)), approvals: approving(8), want: refused},
		"one below a bound":                    {reviewed: guarded, fresh: guarded, loss: removing(guard.AtMost(9)), approvals: approving(8), want: refused},
		"another negative number":              {reviewed: guarded, fresh: guarded, loss: guard.NoLoss(0), approvals: approving(-2), want: refused},
		"a number for an unknown cost":         {reviewed: guarded, fresh: guarded, loss: remote, approvals: approving(math.MaxInt64), want: refused},
		"-1 for an unknown cost":               {reviewed: guarded, fresh: guarded, loss: remote, approvals: approving(-1), want: proceeds},
		"-1 for a cost that was never counted": {reviewed: guarded, fresh: guarded, approvals: approving(-1), want: refused},
		"-1 for an obstacle":                   {reviewed: guarded, fresh: guarded, loss: obstructed, approvals: approving(-1), want: refused},
		"a destroy":                            {reviewed: deletion, fresh: deletion, loss: removing(guard.Exact(100)), approvals: guard.Approvals{Destroy: true}, want: proceeds},
		"a destroy of what it did not list":    {fresh: deletion, loss: guard.NoLoss(0), approvals: guard.Approvals{Destroy: true}, want: stale},
		"a destroy of what is gone":            {reviewed: deletion, fresh: guard.Row{Verdict: verdict.Release}, approvals: guard.Approvals{Destroy: true}, want: proceeds},
		"a destroy that would update":          {reviewed: guarded, fresh: guarded, loss: guard.NoLoss(0), approvals: guard.Approvals{Destroy: true}, want: refused},
	} {
		reviewed := guard.Review{streamB: update}
		if c.reviewed.Verdict != "" {
			reviewed[streamA] = c.reviewed
		}
		d := guard.Decide(reviewed, guard.Review{streamA: c.fresh, streamB: update}, map[topology.ID]guard.Loss{streamA: c.loss}, c.approvals)
		if d.Proceeds() != (c.want == proceeds) || len(d.Stale) > 0 != (c.want == stale) || len(d.Refused) > 0 != (c.want == refused) {
			t.Errorf("%s: got %+v, want that it %s", name, d, c.want)
		}
		if d.Permits(streamB, topology.Update) != (c.want == proceeds) || d.Permits(streamB, topology.Delete) {
			t.Errorf("%s: the other row is permitted wrongly", name)
		}
	}
}
