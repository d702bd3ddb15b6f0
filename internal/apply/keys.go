package apply

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// writeKey needs no read before it: the server checks the revision, and its acknowledgment says that the value is stored.
func (r *run) writeKey(ctx context.Context, step plan.Step) error {
	giveUp, key := time.Now().Add(settleTime), step.Row.Key
	return broker.Poll(ctx, func() (bool, error) {
		_, revision, err := r.send(ctx, write.Request{ID: step.Row.ID, Action: step.Action, Body: key.Value, Revision: key.Revision})
		if errors.Is(err, broker.ErrMayHaveHappened) {
			if revision = r.writtenRevision(ctx, step); revision != 0 {
				err = nil
			}
		}
		switch {
		case err == nil:
			r.done(step, plan.Written{Revision: revision})
		case errors.Is(err, broker.ErrConflict):
			err = reason.KeyOvertaken
		}
		// A bucket just made on a cluster may not be listening yet.
		unheard := broker.ClassOf(err) == broker.Transient && !errors.Is(err, broker.ErrMayHaveHappened) && !errors.Is(err, broker.ErrClosed)
		return !unheard || time.Now().After(giveUp), err
	})
}

// writtenRevision returns the revision of a key that holds what a step writes, and else 0.
func (r *run) writtenRevision(ctx context.Context, step plan.Step) uint64 {
	id, key := step.Row.ID, step.Row.Key
	observation, err := observe.Begin(r.reader, r.budget).Read(ctx, live.Scope{Keys: []topology.ID{id}})
	if err != nil {
		return 0
	}
	if now := observation.Key(id); now.Revision > key.Revision && now.Deleted == (step.Action == topology.Delete) && bytes.Equal(now.Value, key.Value) {
		return now.Revision
	}
	return 0
}
