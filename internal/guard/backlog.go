package guard

import (
	"cmp"
	"slices"
	"sync"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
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
func owed(stream *live.Stream, c *live.Consumer) Cost {
	if miscounted(c) {
		return AtMost(min(stream.LastSeq-min(stream.LastSeq, c.Delivered)+c.AckPending, stream.Messages))
	}
	if backlog(c) > stream.Messages {
		return AtMost(stream.Messages)
	}
	return Exact(backlog(c))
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

// Keeper returns the consumer with the longest backlog among those that are sure to keep theirs.
func Keeper(observation *live.Observation, stream string, guarded func(topology.ID) bool) (keeper topology.ID) {
	consumers, _ := observation.ConsumersOf(stream)
	var longest uint64
	for _, c := range consumers {
		if config := c.Consumer(); backlog(c) > longest && config.Durable() && !expires(config) && !miscounted(c) && !guarded(c.ID) {
			keeper, longest = c.ID, backlog(c)
		}
	}
	return keeper
}

// consumed reports whether consumers' positions show what has been processed of a stream: between them, the durable ones
// have been offered every message. What a workqueue holds has not been, and a store's values are wanted regardless.
func consumed(f Facts, consumers []*live.Consumer) bool {
	var filters []string
	for _, c := range consumers {
		if config := c.Consumer(); config.Durable() && config.DeliverPolicy == topology.DeliverAll {
			filters = append(filters, config.Delivers()...)
		}
	}
	return f.ID.Kind == topology.KindStream && !f.Retains(topology.RetentionWorkQueue) && !f.Joined &&
		filters != nil && subject.CoversAll(filters, f.stream().Stream().Stored())
}

// unprocessed works out each consumer's share of the removed messages.
func unprocessed(f Facts, consumers []*live.Consumer, loss Loss) (shares []Share) {
	stream := f.stream()
	// A stream may still hold subjects that it no longer captures.
	holdsNoOthers := sync.OnceValue(func() bool { return f.Meter.OnSubjects(stream, []string{">"}, stream.Stream().Stored()) == Exact(0) })
	takesAll := func(c *topology.Consumer) bool {
		return len(c.Filters()) == 0 || subject.CoversAll(c.Delivers(), stream.Stream().Stored()) && holdsNoOthers()
	}
	for _, c := range consumers {
		all := owed(stream, c)
		share := AtMost(min(all.messages, loss.Removed.messages))
		switch {
		case !loss.oldest || share.messages == 0:
		case loss.Removed.messages < stream.Messages && c.AckFloor >= lastAmongOldest(stream, loss.Removed.messages):
			share = Exact(0)
		case loss.Removed.exact && all.exact:
			share = shareOfOldest(stream, c, loss.Removed.messages, takesAll)
		}
		// The server's count of pending acknowledgments can include messages that an earlier trim removed.
		if share.messages > loss.Removed.messages {
			share = AtMost(loss.Removed.messages)
		}
		if share.messages > 0 {
			shares = append(shares, Share{Consumer: c.ID.Name, Cost: share})
		}
	}
	slices.SortStableFunc(shares, func(a, b Share) int { return cmp.Compare(b.messages, a.messages) })
	return shares
}

func shareOfOldest(stream *live.Stream, c *live.Consumer, removed uint64, takesAll func(*topology.Consumer) bool) Cost {
	survivors := stream.Messages - removed
	switch {
	case survivors == 0:
		return Exact(backlog(c))
	case !takesAll(c.Consumer()):
		return AtMost(min(backlog(c), removed))
	case c.Pending >= survivors:
		return Exact(backlog(c) - survivors)
	default:
		return AtMost(min(c.AckPending, lastAmongOldest(stream, removed)-c.AckFloor, removed))
	}
}

// lastAmongOldest returns the latest sequence that can be among so many of a stream's oldest messages.
func lastAmongOldest(stream *live.Stream, messages uint64) uint64 {
	return stream.FirstSeq + messages + stream.NumDeleted - 1
}
