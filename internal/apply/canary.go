package apply

import (
	"context"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

func stepsToProve(p *plan.Plan, proof guard.Proof) (steps []plan.Step) {
	for _, row := range p.Writing() {
		if slices.ContainsFunc(row.Guards, func(g guard.Raised) bool { return g.Afterwards == proof }) {
			steps = append(steps, plan.Step{Row: row})
		}
	}
	return steps
}

// proveExpiry writes a canary into a bucket whose TTL has changed, and sees it go where that takes little enough time.
func (r *run) proveExpiry(ctx context.Context, row *plan.Row) error {
	ttl := row.New.MaxAge
	if ttl == 0 {
		return nil
	}
	unproven := func(why reason.Reason) error {
		r.record(func(o *plan.Outcome) { o.Unproven = append(o.Unproven, why.About(row.ID)) })
		return nil
	}
	if row.New.Mirror != nil || row.New.Sealed {
		return unproven(reason.CanaryNotWritten.With("the bucket takes no writes"))
	}
	revision, err := r.canaryRevision(ctx, row)
	if err == nil {
		_, revision, err = r.send(ctx, write.Request{ID: topology.KeyID(row.ID.Name, seed.CanaryKey), Action: topology.Update, Revision: revision})
	}
	if err != nil {
		return unproven(reason.CanaryNotWritten.With(err.Error()))
	}
	if deadline, ok := ctx.Deadline(); ttl > r.options.CanaryWait || ok && time.Until(deadline) <= ttl+time.Second {
		return unproven(reason.CanaryNotAwaited)
	}
	giveUp := time.Now().Add(ttl + settleTime)
	return broker.Poll(ctx, func() (bool, error) {
		now, err := r.canaryRevision(ctx, row)
		if err != nil || now != revision {
			return true, err
		}
		return time.Now().After(giveUp), reason.CanaryStayed
	})
}

// canaryRevision returns the revision of the canary's newest entry, which may be an expiry marker, or 0 if it has none.
func (r *run) canaryRevision(ctx context.Context, row *plan.Row) (uint64, error) {
	// A canary has no value, whatever else the bucket holds.
	bucket := &live.Stream{Object: live.Object{Config: row.New}}
	entry, err := r.reader.Message(ctx, bucket, broker.MessageQuery{LastBySubject: live.KeySubject(row.ID.Name, seed.CanaryKey)})
	if broker.CodeOf(err) == broker.CodeMessageNotFound {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return entry.Sequence, nil
}
