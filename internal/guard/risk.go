package guard

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Risk says which messages a guarded change can cost, and how they are counted. A count is never too low.
type Risk struct {
	Name string
	// Consumers is set where the count rests on the other consumers of the row's stream, and Linked where it
	// rests on the guard's link.
	Consumers, Linked bool
	count             func(Facts, Link, *Loss)
}

// Facts is what a change's cost is counted from.
type Facts struct {
	Change
	Observation *live.Observation
	// Keeper is a consumer of the stream whose backlog stays, whatever else the apply does; zero if there is none.
	Keeper topology.ID
	// Joined is set when the apply gives the stream a consumer, or a filter, that has yet to see what is stored.
	Joined bool
	// Replicated is how many bytes the new replicas of the apply's other streams take.
	Replicated int64
	Meter      Meter
}

// Meter makes the counts that need more than a stream's state. Where it may not read, it gives a bound.
type Meter interface {
	// Trimmed counts what a config's limits remove: the oldest messages, and those scattered through the stream.
	Trimmed(stream *live.Stream, config *topology.Stream) (oldest, scattered Cost)
	// Expiring counts the messages that carry a TTL header.
	Expiring(stream *live.Stream) Cost
	// Larger counts the messages above a size.
	Larger(stream *live.Stream, size int64) Cost
	// Deduplicated counts the messages of an origin whose id is that of an earlier one, or of one in the copy.
	Deduplicated(origin, copied *live.Stream) Cost
	// OnSubjects counts the messages on subjects that some filters match and others do not.
	OnSubjects(stream *live.Stream, filters, except []string) Cost
	// Denied reports whether a count lacked the permission to read messages.
	Denied() bool
}

func (f Facts) stream() *live.Stream { return f.Observation.Stream(f.ID.Stream()) }

// The risks.
var (
	StoredMessages = &Risk{Name: "every stored message", Consumers: true, count: func(_ Facts, _ Link, l *Loss) {
		l.Removed, l.oldest = Exact(l.Stored), true
	}}
	TrimmedMessages = &Risk{Name: "messages past the resulting limits", Consumers: true, count: func(f Facts, _ Link, l *Loss) {
		oldest, scattered := f.Meter.Trimmed(f.stream(), f.New)
		l.remove(oldest.union(scattered, l.Stored))
		l.oldest = scattered.messages == 0 && l.Removed == oldest
		limits := refusalLimits(f.New)
		l.Full = limits[0] > 0 && l.Stored >= uint64(limits[0]) || limits[1] > 0 && f.stream().Bytes >= uint64(limits[1])
	}}
	EvictableMessages = &Risk{Name: "any stored message", Consumers: true, count: func(_ Facts, _ Link, l *Loss) { l.remove(AtMost(l.Stored)) }}
	ExpiringMessages  = &Risk{Name: "messages with a TTL header", Consumers: true, count: func(f Facts, _ Link, l *Loss) {
		l.remove(f.Meter.Expiring(f.stream()))
	}}
	UnwantedMessages = &Risk{Name: "messages that no unchanged consumer still wants", Consumers: true, count: func(f Facts, _ Link, l *Loss) {
		l.remove(AtMost(l.Stored - min(l.Stored, backlog(f.Observation.Consumer(f.Keeper)))))
	}}
	GivenUpMessages = &Risk{Name: "messages past a consumer's max_deliver", Consumers: true, count: func(f Facts, _ Link, l *Loss) {
		consumers, _ := f.Observation.ConsumersOf(f.ID.Stream())
		for _, c := range consumers {
			switch limit := c.Consumer().MaxDeliver; {
			case limit <= 0 || !f.ID.IsStream() && c.ID != f.ID:
			case limit == 1: // The server then reports no redeliveries, though it keeps them.
				l.remove(AtMost(passed(f.stream(), c)))
			default:
				l.remove(AtMost(c.Redelivered))
			}
		}
	}}
	KeyValue = &Risk{Name: "the key's value", count: func(_ Facts, _ Link, l *Loss) { l.Removed = Exact(1) }}

	OverwrittenValue = &Risk{Name: "the key's value, unless the bucket keeps a history", count: func(f Facts, _ Link, l *Loss) {
		if f.stream().Stream().MaxMsgsPerSubject == 1 {
			l.Removed = Exact(1)
		}
	}}

	UnprocessedMessages = &Risk{Name: "the consumer's backlog", Linked: true, count: func(f Facts, link Link, l *Loss) {
		switch reader := f.Observation.Consumer(cmp.Or(link.Reader, f.ID)); {
		case reader.State != live.Present:
			l.skip(AtMost(l.Stored))
		case f.Action == topology.Delete:
			l.skip(owed(f.stream(), reader))
		default:
			l.skip(AtMost(owed(f.stream(), reader).messages))
		}
	}}
	EveryConsumersMessages = &Risk{Name: "every consumer's backlog", Consumers: true, count: func(f Facts, _ Link, l *Loss) {
		consumers, _ := f.Observation.ConsumersOf(f.ID.Stream())
		for _, c := range consumers {
			l.skip(AtMost(owed(f.stream(), c).messages))
		}
	}}
	UnacknowledgedMessages = &Risk{Name: "messages awaiting acknowledgment", count: func(f Facts, _ Link, l *Loss) {
		l.skip(AtMost(f.Observation.Consumer(f.ID).AckPending))
	}}
	SkippedMessages = &Risk{Name: "messages on the added subjects, behind the consumer's position", count: func(f Facts, _ Link, l *Loss) {
		reader := f.Observation.Consumer(f.ID)
		added := f.share(l.Stored, f.NewConsumer, f.OldConsumer).messages
		// The estimate takes the added subjects to be spread evenly through the stream.
		behind := float64(reader.Delivered+1-min(reader.Delivered+1, f.stream().FirstSeq)) / float64(f.stream().LastSeq+1-f.stream().FirstSeq+1)
		if added == l.Stored { // The subjects were not counted.
			behind = 0
		}
		l.skip(AtMost(min(added, passed(f.stream(), reader))).About(uint64(float64(added) * behind)))
	}}
	UnmatchedMessages = &Risk{Name: "the consumer's backlog on the dropped subjects", count: func(f Facts, _ Link, l *Loss) {
		l.skip(f.share(owed(f.stream(), f.Observation.Consumer(f.ID)).messages, f.OldConsumer, f.NewConsumer))
	}}

	DrainedMessages = &Risk{Name: "messages taken from the origin", Linked: true, count: func(f Facts, link Link, l *Loss) {
		l.Drained = l.Drained.Plus(AtMost(f.Observation.Stream(link.Stream).Messages))
	}}
	RepeatedMessages = &Risk{Name: "messages copied twice", Linked: true, count: func(f Facts, link Link, l *Loss) {
		l.Repeated = l.Repeated.Plus(AtMost(f.Observation.Stream(link.Stream).Messages))
	}}
	UncopiedMessages = &Risk{Name: "messages of the origin that the copy may pass over", Linked: true, count: func(f Facts, link Link, l *Loss) {
		// A copy that has caught up has nothing left to pass over, and what comes later is not counted.
		if link.Reader == f.ID && slices.ContainsFunc(f.AddedOrigins(), func(s topology.Source) bool { return s.Name == link.Stream }) {
			l.Uncopied = l.Uncopied.Plus(AtMost(f.Observation.Stream(link.Stream).Messages))
		} else {
			l.Uncopied = l.Uncopied.Plus(AtMost(f.stream().Lag(link.Stream)))
		}
	}}
	DeduplicatedMessages = &Risk{Name: "messages of the origin that reuse an id", Linked: true, count: func(f Facts, link Link, l *Loss) {
		origin := f.Observation.Stream(link.Stream)
		dropped := f.Meter.Deduplicated(origin, f.stream())
		if dropped.messages > 0 && f.Server.Before(topology.V2_12) { // There the copy stalls at the first of them.
			dropped = AtMost(origin.Messages)
		}
		l.Uncopied = l.Uncopied.Plus(dropped)
	}}
	OversizedMessages = &Risk{Name: "messages of the origin that are too large for the copy", Linked: true, count: func(f Facts, link Link, l *Loss) {
		origin := f.Observation.Stream(link.Stream)
		skipped := f.Meter.Larger(origin, largestCopied(f.New))
		if skipped.messages > 0 { // The copy may stall at the first of them.
			skipped = AtMost(origin.Messages)
		}
		l.Uncopied = l.Uncopied.Plus(skipped)
	}}
	DownstreamMessages = &Risk{Name: "any message stored in the copy", Linked: true, count: func(f Facts, link Link, l *Loss) {
		l.Downstream = l.Downstream.Plus(AtMost(f.Observation.Stream(link.Stream).Messages))
	}}
	RemoteMessages = &Risk{Name: "unknown: the origin cannot be read", count: func(_ Facts, _ Link, l *Loss) {
		l.Remote = Unknown("the origin is in another account or domain")
	}}
)

// share bounds those among so many messages that one consumer's filters match and another's do not.
func (f Facts) share(messages uint64, matching, other *topology.Consumer) Cost {
	if messages == 0 {
		return Exact(0)
	}
	on := f.Meter.OnSubjects(f.stream(), matching.Delivers(), other.Delivers())
	return AtMost(min(messages, on.messages))
}

// Reads returns what must be observed to count some guards. A consumer's row needs only the keeper among its
// siblings, which spares a listing for each of them.
func Reads(raised []Raised, id, keeper topology.ID) live.Scope {
	scope := live.Scope{Streams: []string{id.Stream()}}
	readers := []topology.ID{id}
	for _, r := range raised {
		switch {
		case r.Risk == nil:
		case r.Risk.Consumers && id.IsStream():
			scope.ConsumersOf = []string{id.Stream()}
		case r.Risk.Consumers:
			readers = append(readers, keeper)
		case r.Risk.Linked && r.Stream != "":
			if scope.Related = append(scope.Related, r.Stream); r.Reader.Parent == id.Stream() {
				readers = append(readers, r.Reader)
			}
		}
	}
	scope.Consumers = slices.DeleteFunc(readers, func(id topology.ID) bool { return id.Kind != topology.KindConsumer })
	return scope
}

// Count returns the loss under some guards, and whatever their preconditions find in the way.
func Count(raised []Raised, f Facts) Loss {
	if read := f.Observation.Covers(Reads(raised, f.ID, f.Keeper)); !read.Known() {
		return Loss{Obstacles: []reason.Reason{reason.NotCounted.After(read)}}
	}
	loss := NoLoss(f.stream().Messages)
	type counting struct {
		risk *Risk
		link Link
	}
	counted := map[counting]bool{}
	for _, r := range raised {
		if r.Precondition != nil {
			if unmet := reason.PreconditionUnmet.With(r.Precondition.Unmet(f)); unmet.Detail != "" && !slices.Contains(loss.Obstacles, unmet) {
				loss.Obstacles = append(loss.Obstacles, unmet)
			}
		}
		key := counting{risk: r.Risk}
		if r.Risk != nil && r.Risk.Linked {
			key.link = cmp.Or(r.Link, Link{Stream: f.ID.Stream(), Reader: f.ID})
		}
		if r.Risk != nil && !counted[key] {
			counted[key] = true
			r.Risk.count(f, r.Link, &loss)
		}
	}
	loss.Unread = f.Meter.Denied()
	if f.ID.IsStream() {
		consumers, _ := f.Observation.ConsumersOf(f.ID.Stream())
		loss.Unprocessed = unprocessed(f, consumers, loss)
		loss.consumed = consumed(f, consumers)
		// What the stream removes need not be among what its consumers skip.
		if loss.Skipped.messages > 0 {
			loss.skip(AtMost(loss.Removed.messages))
		}
	}
	return loss
}
