package count

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

func backlog(c *live.Consumer) uint64 { return c.Pending + c.AckPending }

// miscounted reports whether the server's count of pending messages can be wrong for a consumer. It may
// count one message a subject under last_per_subject, count messages before a start sequence, and
// count a message once for each filter that matches it.
func miscounted(c *live.Consumer) bool {
	config := c.Consumer()
	if config == nil {
		return false
	}
	for range subject.OverlappingFilters(config.FilterSubjects) {
		return true
	}
	return config.DeliverPolicy == "last_per_subject" || config.OptStartSeq > 1
}

// owed counts the messages that a consumer has yet to process.
func owed(stream *live.Stream, c *live.Consumer) plan.Count {
	if miscounted(c) {
		return atMost(min(stream.LastSeq-min(stream.LastSeq, c.Delivered)+c.AckPending, stream.Messages))
	}
	return plan.Count{Messages: backlog(c), Exact: true}
}

// passed bounds the stored messages that lie behind a consumer's position.
func passed(stream *live.Stream, c *live.Consumer) uint64 {
	notAhead := stream.Messages
	if !miscounted(c) {
		notAhead -= min(notAhead, c.Pending)
	}
	// A replicated consumer reports its last delivery, and may have scanned further.
	if c.Cluster.Followers > 0 {
		return notAhead
	}
	if c.Delivered < stream.FirstSeq {
		return 0
	}
	return min(notAhead, c.Delivered-stream.FirstSeq+1)
}

// keeper returns the consumer with the longest backlog among those that no guarded row touches; none if there is none.
func keeper(p *plan.Plan, observation *live.Observation, stream string) (best topology.ID) {
	consumers, _ := plan.ConsumersOf(observation, stream)
	var longest uint64
	for name, consumer := range consumers {
		id, config := topology.ConsumerID(stream, name), consumer.Consumer()
		if row := p.Row(id); row != nil && row.Verdict == verdict.GuardRequired || config.Direct || config.DurableName == "" || miscounted(consumer) {
			continue
		}
		if n := backlog(consumer); best.Name == "" || n > longest || n == longest && name < best.Name {
			best, longest = id, n
		}
	}
	return best
}

// stillWanted is a lower bound on the messages that some consumer keeps in an interest stream,
// whatever else this apply does.
func (c rowCounter) stillWanted() uint64 {
	return backlog(c.observation.Consumer(c.keepers[c.row.ID.Stream()]))
}

func (c rowCounter) allBacklogs() uint64 {
	consumers, known := plan.ConsumersOf(c.observation, c.row.ID.Stream())
	if !known.Known() {
		return c.stream.Messages
	}
	var total uint64
	for _, consumer := range consumers {
		total += owed(c.stream, consumer).Messages
	}
	return total
}

// unprocessed works out each consumer's share of the removed messages; oldest says that those are exactly the oldest ones.
func (c rowCounter) unprocessed(removed plan.Count, oldest bool) []plan.Unprocessed {
	consumers, _ := plan.ConsumersOf(c.observation, c.row.ID.Stream())
	var shares []plan.Unprocessed
	for name, consumer := range consumers {
		all := owed(c.stream, consumer)
		share := atMost(min(all.Messages, removed.Messages))
		if oldest && all.Exact {
			share = shareOfOldest(c.stream, consumer, removed.Messages)
		}
		if share.Messages > 0 {
			shares = append(shares, plan.Unprocessed{Consumer: name, Count: share})
		}
	}
	slices.SortFunc(shares, func(a, b plan.Unprocessed) int {
		return cmp.Or(cmp.Compare(b.Messages, a.Messages), cmp.Compare(a.Consumer, b.Consumer))
	})
	return shares
}

func shareOfOldest(stream *live.Stream, c *live.Consumer, removed uint64) plan.Count {
	survivors := stream.Messages - removed
	lastRemoved := stream.FirstSeq + removed + stream.NumDeleted - 1 // At the latest.
	switch {
	case survivors == 0:
		return plan.Count{Messages: backlog(c), Exact: true}
	case c.AckFloor >= lastRemoved:
		return atMost(0)
	case !seesAll(stream.Stream(), c.Consumer()):
		return atMost(min(backlog(c), removed))
	case c.Pending >= survivors:
		return plan.Count{Messages: backlog(c) - survivors, Exact: true}
	default:
		return atMost(min(c.AckPending, lastRemoved-c.AckFloor, removed))
	}
}

func seesAll(stream *topology.Stream, c *topology.Consumer) bool {
	filters := c.Filters()
	return len(filters) == 0 || !slices.ContainsFunc(stream.Stored(), func(s string) bool { return !subject.Covers(filters, s) })
}
