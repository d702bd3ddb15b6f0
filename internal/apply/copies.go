package apply

import (
	"context"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// awaitCopies waits a while for the mirrors and sources that a row added, and takes the pins off those that flow.
// The server accepts a copy that can never work, so one that does not connect is reported.
func (r *run) awaitCopies(ctx context.Context, row *plan.Row) error {
	added, giveUp := row.AddedOrigins(), time.Now().Add(r.options.CopyWait)
	var waiting []live.CopyHealth
	var behind bool
	_ = broker.Poll(ctx, func() (bool, error) {
		observation, err := observe.Begin(r.reader, r.budget).Read(ctx, live.Scope{Streams: []string{row.New.Name}})
		if err != nil || observation.Stream(row.New.Name).State != live.Present {
			behind = true
			return true, nil //nolint:nilerr // The copy is written; an unread one only keeps its pins.
		}
		waiting, behind = nil, false
		for _, h := range observation.Health(row.New.Name, nil) {
			if slices.ContainsFunc(added, func(s topology.Source) bool { return s.Name == h.Origin }) {
				if behind = behind || h.Lag > 0; h.Health != live.Flowing {
					waiting = append(waiting, h)
				}
			}
		}
		hopeless := slices.ContainsFunc(waiting, func(h live.CopyHealth) bool { return h.Cause == live.OriginAbsent })
		return len(waiting) == 0 && (!behind || row.Pinned() == nil) || hopeless || time.Now().After(giveUp), nil
	})
	if len(waiting) > 0 {
		r.record(func(o *plan.Outcome) { o.NotFlowing[row.ID] = waiting })
	}
	if len(waiting) > 0 || behind || row.Pinned() == nil {
		return nil
	}
	return r.write(ctx, row.Unpinning())
}
