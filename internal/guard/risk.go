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
	Meter  Meter
}

// Meter makes the counts that need more than a stream's state. Where it may not read, it gives a bound.
type Meter interface {
	// Trimmed counts what a config's limits remove: the oldest messages, and those scattered through the stream.
	Trimmed(stream *live.Stream, config *topology.Stream) (oldest, scattered Cost)
	// Expiring counts the messages that carry a TTL header.
	Expiring(stream *live.Stream) Cost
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
		l.oldest = oldest.exact && l.Removed == oldest
	}}
	EvictableMessages = &Risk{Name: "any stored message", Consumers: true, count: func(_ Facts, _ Link, l *Loss) { l.remove(AtMost(l.Stored)) }}
	ExpiringMessages  = &Risk{Name: "messages with a TTL header", Consumers: true, count: func(f Facts, _ Link, l *Loss) {
		l.remove(f.Meter.Expiring(f.stream()))
	}}
	UnwantedMessages = &Risk{Name: "messages that no unchanged consumer still wants", Consumers: true, count: func(f Facts, _ Link, l *Loss) {
		l.remove(AtMost(l.Stored - min(l.Stored, backlog(f.Observation.Consumer(f.Keeper)))))
	}}
	KeyValue = &Risk{Name: "the key's value", count: func(_ Facts, _ Link, l *Loss) { l.Removed = Exact(1) }}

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
	SkippedMessages = &Risk{Name: "messages behind the consumer's position", count: func(f Facts, _ Link, l *Loss) {
		l.skip(AtMost(passed(f.stream(), f.Observation.Consumer(f.ID))))
	}}

	DrainedMessages = &Risk{Name: "messages taken from the origin", Linked: true, count: func(f Facts, link Link, l *Loss) {
		l.Drained = l.Drained.Plus(AtMost(f.Observation.Stream(link.Stream).Messages))
	}}
	RepeatedMessages = &Risk{Name: "messages copied twice", Linked: true, count: func(f Facts, link Link, l *Loss) {
		l.Repeated = l.Repeated.Plus(AtMost(f.Observation.Stream(link.Stream).Messages))
	}}
	RemoteMessages = &Risk{Name: "unknown: the origin cannot be read", count: func(_ Facts, _ Link, l *Loss) {
		l.Remote = Unknown("the origin is in another account or domain")
	}}
)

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
			scope.Streams, readers = append(scope.Streams, r.Stream), append(readers, r.Reader)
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
	if f.ID.IsStream() {
		loss.Unprocessed = unprocessed(f, loss)
		// What the stream removes need not be among what its consumers skip.
		if loss.Skipped.messages > 0 {
			loss.skip(AtMost(loss.Removed.messages))
		}
	}
	return loss
}
