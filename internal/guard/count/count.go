// Package count makes the reads behind package guard's counts. Where it cannot read messages, for want of time or
// permission, it gives an upper bound.
package count

import (
	"context"
	"slices"
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const rowsAtOnce = 16

// Counter counts the rows of one plan. It is safe for concurrent use.
type Counter struct {
	reader *broker.Reader
	// budget bounds each count; past it the figure is a bound.
	budget time.Duration
	plan   *plan.Plan
	// keepers holds each stream's guard.Keeper as of the plan.
	keepers map[string]topology.ID
	// joined holds the streams on which the apply creates or refilters a consumer.
	joined map[string]bool
}

// New returns the counter of a plan.
func New(reader *broker.Reader, p *plan.Plan, budget time.Duration) *Counter {
	c := &Counter{reader: reader, budget: budget, plan: p, keepers: map[string]topology.ID{}, joined: map[string]bool{}}
	guarded := func(id topology.ID) bool { return p.Row(id) != nil && len(p.Row(id).Guards) > 0 }
	for _, row := range p.Rows {
		if row.PlacesInterest() {
			c.joined[row.ID.Stream()] = true
		}
		if _, found := c.keepers[row.ID.Stream()]; !found && row.NeedsApproval() {
			c.keepers[row.ID.Stream()] = guard.Keeper(p.Observation, row.ID.Stream(), guarded)
		}
	}
	return c
}

// All counts every row that has a guard or an obstacle, against the plan's own observation.
func (c *Counter) All(ctx context.Context) map[topology.ID]guard.Loss {
	rows := slices.DeleteFunc(c.plan.Writing(), func(row *plan.Row) bool {
		return len(row.Guards)+len(row.Obstacles) == 0 && row.Migration == nil || row.UnderWay
	})
	replicated := map[string]int64{}
	for _, row := range rows {
		replicated[storageOf(row)] += c.replicatedBy(row)
	}
	counted := iter.Mapper[*plan.Row, guard.Loss]{MaxGoroutines: rowsAtOnce}.Map(rows, func(row **plan.Row) guard.Loss {
		return c.count(ctx, c.plan.Observation, *row, replicated[storageOf(*row)]-c.replicatedBy(*row))
	})
	losses := make(map[topology.ID]guard.Loss, len(rows))
	for i, row := range rows {
		counted[i].Obstacles = append(counted[i].Obstacles, row.Obstacles...)
		losses[row.ID] = counted[i]
	}
	return losses
}

// Again counts one row from fresh reads.
func (c *Counter) Again(ctx context.Context, row *plan.Row) (guard.Loss, error) {
	observation, err := observe.Begin(c.reader, c.budget).Read(ctx, guard.Reads(row.Guards, row.ID, c.keepers[row.ID.Stream()]))
	if err != nil {
		return guard.Loss{}, err
	}
	return c.count(ctx, observation, row, 0), nil
}

func (c *Counter) count(ctx context.Context, observation *live.Observation, row *plan.Row, replicated int64) guard.Loss {
	ctx, cancel := context.WithTimeout(ctx, c.budget)
	defer cancel()
	return guard.Count(row.Guards, guard.Facts{
		Change: row.Change, Observation: observation, Keeper: c.keepers[row.ID.Stream()], Joined: c.joined[row.ID.Stream()],
		Replicated: replicated, Meter: &meter{ctx: ctx, reader: c.reader},
	})
}

// replicatedBy returns how many bytes a row's new replicas take.
func (c *Counter) replicatedBy(row *plan.Row) int64 {
	if !row.Alters(topology.OfStream.Replicas) || row.Old == nil || row.New == nil {
		return 0
	}
	return max(row.New.Replicas-row.Old.Replicas, 0) * int64(c.plan.Observation.Stream(row.ID.Stream()).Bytes)
}

func storageOf(row *plan.Row) string {
	if row.New == nil {
		return ""
	}
	return row.New.Storage
}
