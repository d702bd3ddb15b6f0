package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

// A TTL that this same apply shortens can remove the entry, which the server reports as it does another's write.
var errKeyMoved = errors.New("someone else changed it during this apply, or it expired, so it was left alone")

// writeKey needs no look before it: the server checks the revision, and its acknowledgment says that the value is stored.
func (r *run) writeKey(ctx context.Context, step plan.Step) error {
	giveUp := time.Now().Add(settleTime)
	return broker.Poll(ctx, func() (bool, error) {
		revision, err := r.sendKey(ctx, step)
		if errors.Is(err, broker.ErrMayHaveHappened) {
			if revision = r.writtenRevision(ctx, step); revision != 0 {
				err = nil
			}
		}
		switch {
		case err == nil:
			r.done(step, plan.Written{Revision: revision})
		case errors.Is(err, broker.ErrConflict):
			err = errKeyMoved
		}
		// A bucket just made on a cluster may not be listening yet.
		unheard := broker.ClassOf(err) == broker.Transient && !errors.Is(err, broker.ErrMayHaveHappened) && !errors.Is(err, broker.ErrClosed)
		return !unheard || time.Now().After(giveUp), err
	})
}

func (r *run) sendKey(ctx context.Context, step plan.Step) (uint64, error) {
	ctx, cancel := r.writeContext(ctx)
	defer cancel()
	id, key := step.Row.ID, step.Row.Key
	if step.Action == plan.Delete {
		return r.writer.DeleteKey(ctx, id.Parent, id.Name, key.Revision)
	}
	return r.writer.PutKey(ctx, id.Parent, id.Name, key.Value, key.Revision)
}

// writtenRevision returns the revision of a key that holds what a step writes, and else 0.
func (r *run) writtenRevision(ctx context.Context, step plan.Step) uint64 {
	id, key := step.Row.ID, step.Row.Key
	observation, err := observe.Begin(r.reader, r.budget).Read(ctx, live.Scope{Keys: []topology.ID{id}})
	if err != nil {
		return 0
	}
	if now := observation.Key(id); now.Revision > key.Revision && now.Deleted == (step.Action == plan.Delete) && bytes.Equal(now.Value, key.Value) {
		return now.Revision
	}
	return 0
}

func canarySteps(p *plan.Plan) []plan.Step {
	var steps []plan.Step
	for _, row := range p.Writing() {
		if row.Has(plan.TTLEnforcement) && row.Want.(*topology.Stream).MaxAge > 0 {
			steps = append(steps, plan.Step{Row: row})
		}
	}
	return steps
}

// proveExpiry writes a canary into a bucket whose TTL has changed, and sees it go where that takes little enough time.
func (r *run) proveExpiry(ctx context.Context, row *plan.Row) error {
	bucket := row.Want.(*topology.Stream)
	unproven := func(why string) error {
		r.record(func(o *plan.Outcome) {
			o.Unproven = append(o.Unproven, fmt.Sprintf("%s has its new TTL, but expiry is unproven: %s.", row.ID, why))
		})
		return nil
	}
	if bucket.Mirror != nil || bucket.Sealed {
		return unproven("it takes no writes, so no canary was written")
	}
	revision, err := r.canaryRevision(ctx, row.ID)
	if err == nil {
		revision, err = r.writer.PutKey(ctx, row.ID.Name, seed.CanaryKey, nil, revision)
	}
	if err != nil {
		return unproven("the canary " + seed.CanaryKey + " could not be written: " + err.Error())
	}
	giveUp := time.Now().Add(bucket.MaxAge + settleTime)
	if deadline, ok := ctx.Deadline(); bucket.MaxAge > r.options.CanaryWait || ok && time.Until(deadline) <= bucket.MaxAge+time.Second {
		return unproven("the TTL is longer than this apply waits, so the canary " + seed.CanaryKey + " was written and is left to expire")
	}
	return broker.Poll(ctx, func() (bool, error) {
		now, err := r.canaryRevision(ctx, row.ID)
		if err != nil || now != revision {
			return true, err
		}
		return time.Now().After(giveUp), errors.New("the server accepted the TTL, but the canary " + seed.CanaryKey + " did not expire")
	})
}

// canaryRevision returns the revision of the canary's newest entry, which may be an expiry marker, or 0 if it has none.
func (r *run) canaryRevision(ctx context.Context, bucket topology.ID) (uint64, error) {
	entry, err := r.reader.Message(ctx, bucket.Stream(), broker.MessageQuery{LastBySubject: live.KeySubject(bucket.Name, seed.CanaryKey)})
	if broker.CodeOf(err) == broker.CodeMessageNotFound {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return entry.Sequence, nil
}
