// Package count counts, with reads alone, what a guarded change would cost. Where it cannot count,
// for want of time or permission, it gives an upper bound, so its figure is never too low.
package count

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const rowsAtOnce = 16

// Counter counts the guarded rows of one plan. It is safe for concurrent use.
type Counter struct {
	reader *broker.Reader
	plan   *plan.Plan
	// keepers holds, by stream, the consumer that is left as it is and has the longest backlog.
	keepers map[string]topology.ID
}

// NewCounter returns the counter of a finished plan.
func NewCounter(reader *broker.Reader, p *plan.Plan) *Counter {
	c := &Counter{reader: reader, plan: p, keepers: map[string]topology.ID{}}
	for _, row := range p.Rows {
		if _, found := c.keepers[row.ID.Stream()]; !found && row.Verdict == verdict.GuardRequired {
			c.keepers[row.ID.Stream()] = keeper(p, p.Observation, row.ID.Stream())
		}
	}
	return c
}

// CountAll counts every guarded row, against the plan's own observation.
func (c *Counter) CountAll(ctx context.Context) map[topology.ID]plan.Cost {
	costs := map[topology.ID]plan.Cost{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(rowsAtOnce)
	for _, row := range c.plan.Rows {
		if row.Verdict == verdict.GuardRequired {
			group.Go(func() error {
				cost := c.Count(ctx, c.plan.Observation, row)
				mu.Lock()
				defer mu.Unlock()
				costs[row.ID] = cost
				return nil
			})
		}
	}
	_ = group.Wait() // A count that fails becomes a bound.
	return costs
}

// Scope returns what an observation must hold for Count.
func (c *Counter) Scope(row *plan.Row) live.Scope {
	scope := live.Scope{Streams: []string{row.ID.Stream()}}
	if row.ID.Kind == topology.KindConsumer {
		scope.Consumers = []topology.ID{row.ID}
	}
	for _, guard := range row.Guards {
		switch keeper := c.keepers[row.ID.Stream()]; {
		case guard.Origin != "":
			scope.Streams = append(scope.Streams, guard.Origin)
		case guard.Risk == plan.Backlogs:
			scope.ConsumersOf = scope.Streams[:1:1]
		case guard.Risk == plan.Unwanted && keeper.Name != "":
			scope.Consumers = append(scope.Consumers, keeper)
		}
	}
	return scope
}

// Count returns the cost of one row as of an observation.
func (c *Counter) Count(ctx context.Context, observation *live.Observation, row *plan.Row) plan.Cost {
	return rowCounter{Counter: c, observation: observation, row: row, stream: observation.Stream(row.ID.Stream())}.count(ctx)
}

type rowCounter struct {
	*Counter
	observation *live.Observation
	row         *plan.Row
	stream      *live.Stream
}

func (c rowCounter) count(ctx context.Context) plan.Cost {
	row := c.row
	none := plan.Count{Exact: true}
	cost := plan.Cost{Stored: c.stream.Messages, Removed: none, Skipped: none, Drained: none, Repeated: none, Obstacle: row.Obstacle(c.observation)}
	if !c.stream.Known() {
		cost.Obstacle = "Its stream could not be read, so the loss cannot be counted: " + c.stream.Reason + "."
		return cost
	}
	if seen := c.observation.Object(row.ID); !seen.Known() {
		cost.Obstacle = "It could not be read, so the loss cannot be counted: " + seen.Reason + "."
		return cost
	}
	counted := map[plan.Guard]bool{}
	fromFront := false
	for _, guard := range row.Guards {
		key := plan.Guard{Risk: guard.Risk, Origin: guard.Origin}
		if counted[key] {
			continue
		}
		counted[key] = true
		if guard.Risk != plan.Trimmed {
			c.add(ctx, &cost, guard)
			continue
		}
		front, scattered := trim(ctx, c.reader, c.stream, row.Want.(*topology.Stream))
		cost.Removed = sum(cost.Removed, sum(front, scattered, cost.Stored), cost.Stored)
		fromFront = front.Exact && front.Messages > 0
	}
	if row.ID.IsStream() {
		cost.Unprocessed = c.unprocessed(cost.Removed, fromFront && cost.Removed.Exact || counted[plan.Guard{Risk: plan.Deleted}])
		// What the stream removes need not be among what its consumers skip.
		if cost.Skipped.Messages > 0 {
			cost.Skipped = atMost(min(cost.Skipped.Messages+cost.Removed.Messages, cost.Stored))
		}
	}
	return cost
}

func (c rowCounter) add(ctx context.Context, cost *plan.Cost, guard plan.Guard) {
	stored, consumer := cost.Stored, c.observation.Consumer(c.row.ID)
	skip := func(n uint64) { cost.Skipped = sum(cost.Skipped, atMost(n), stored) }
	switch guard.Risk {
	case plan.NoRisk, plan.Trimmed:
	case plan.Deleted:
		cost.Removed = plan.Count{Messages: stored, Exact: true}
	case plan.Value:
		cost.Removed = plan.Count{Messages: 1, Exact: true}
	case plan.Exposed:
		cost.Removed = atMost(stored)
	case plan.Unwanted:
		cost.Removed = sum(cost.Removed, atMost(stored-min(stored, c.stillWanted())), stored)
	case plan.Expiring:
		cost.Removed = sum(cost.Removed, byHeader(ctx, c.reader, c.stream), stored)
	case plan.Backlog:
		all := owed(c.stream, consumer)
		skip(all.Messages)
		cost.Skipped.Exact = cost.Skipped.Exact || all.Exact && c.row.Action == plan.Delete
	case plan.Backlogs:
		skip(c.allBacklogs())
	case plan.Unacknowledged:
		skip(consumer.AckPending)
	case plan.Passed:
		skip(passed(c.stream, consumer))
	case plan.Drained, plan.Repeated:
		origin, count := c.observation.Stream(guard.Origin), &cost.Drained
		if guard.Risk == plan.Repeated {
			count = &cost.Repeated
		}
		*count = atMost(count.Messages + origin.Messages)
		if !origin.Known() {
			cost.Obstacle = "Its origin " + guard.Origin + " could not be read, so the loss cannot be counted: " + origin.Reason + "."
		}
	case plan.Uncountable:
		cost.Uncounted = true
	}
}

// atMost makes a bound; one of zero is exact.
func atMost(n uint64) plan.Count { return plan.Count{Messages: n, Exact: n == 0} }

// sum bounds the union of two sets of messages, which may overlap, in a stream of a size.
func sum(a, b plan.Count, stored uint64) plan.Count {
	switch {
	case b.Messages == 0 || a.Exact && a.Messages == stored:
		return a
	case a.Messages == 0 || b.Exact && b.Messages == stored:
		return plan.Count{Messages: min(b.Messages, stored), Exact: b.Exact}
	default:
		return atMost(min(a.Messages+b.Messages, stored))
	}
}
