package live

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Scope says what must be read. Entries may repeat, and what an observation already holds is not read again.
type Scope struct {
	Streams []string
	// Related streams are those for which an entry of a listing will do, where the user may not ask by name.
	Related []string
	// Consumers and Keys name single objects. Their streams are read too.
	Consumers, Keys []topology.ID
	// ConsumersOf names streams of which every consumer is wanted; see Observation.ConsumersListed.
	ConsumersOf []string
	// Capturing asks for every stream with a subject that overlaps one of these; see Observation.Capturing.
	Capturing []string
	// Names asks for the name of every stream in the account, AllStreams for the streams themselves,
	// and AllConsumers for all their consumers too.
	Names, AllStreams, AllConsumers bool
}

// Add asks for an object. One of a kind that is not known cannot be asked for.
func (s *Scope) Add(id topology.ID) {
	switch {
	case id.IsStream():
		s.Streams = append(s.Streams, id.Stream())
	case id.Kind == topology.KindConsumer:
		s.Consumers = append(s.Consumers, id)
	case id.Kind == topology.KindKey:
		s.Keys = append(s.Keys, id)
	}
}

// Empty reports whether the scope asks for nothing.
func (s Scope) Empty() bool { return reflect.ValueOf(s).IsZero() }

// Observation is one read of the broker. Reads are not atomic. It may hold more than was asked for, so
// nothing may be concluded from the presence of an entry that was not in scope.
type Observation struct {
	Target  Target
	Account Account
	// At is our clock when the read began.
	At time.Time

	Streams map[string]*Stream
	// Consumers is keyed by stream, then name. The consumers of a stream that is not found are not found.
	Consumers map[string]map[string]*Consumer
	Keys      map[topology.ID]*Key

	// ConsumersListed is Present for a stream when Consumers names all of its consumers (some of which
	// may be unobserved), and otherwise says why not.
	ConsumersListed map[string]Status
	// Capturing is Present for a filter when Streams holds, as seen, every stream with a subject that overlaps it.
	Capturing map[string]Status
	// Names holds every stream name, sorted, when NamesListed is Present.
	Names       []string
	NamesListed Status
	// StreamsListed is Present when Streams names every stream (some of which may be unobserved).
	StreamsListed Status
}

// NotRead is the status of whatever no scope has asked for.
var NotRead = Status{State: Unvisited, Reason: "it was not read"}

// NewObservation returns an observation of a target that holds nothing yet.
func NewObservation(target Target) *Observation {
	return &Observation{
		Target: target, Account: Account{Status: NotRead}, NamesListed: NotRead, StreamsListed: NotRead,
		Streams: map[string]*Stream{}, Consumers: map[string]map[string]*Consumer{}, Keys: map[topology.ID]*Key{},
		ConsumersListed: map[string]Status{}, Capturing: map[string]Status{},
	}
}

// Server returns the oldest release that was seen to run JetStream, or that can have given the account's API level.
func (s *Observation) Server() topology.Version {
	oldest, _ := topology.ParseVersion(s.Target.ServerVersion)
	if s.Account.Tiers != nil {
		first, next := topology.VersionOfLevel(s.Account.APILevel), topology.VersionOfLevel(s.Account.APILevel+1)
		if s.Target.Remote && oldest.Before(first) || next != first && !oldest.Before(next) {
			oldest = first
		}
	}
	for _, seen := range s.Streams {
		if seen.State != Present {
			continue
		}
		if leader, said := topology.ServedBy(seen.Config); said && leader.Before(oldest) {
			oldest = leader
		}
	}
	return oldest
}

// Stream returns a stream's entry, or an unvisited one.
func (s *Observation) Stream(name string) *Stream {
	if stream := s.Streams[name]; stream != nil {
		return stream
	}
	return &Stream{Object: Object{Status: NotRead}}
}

// Consumer returns a consumer's entry, or an unvisited one.
func (s *Observation) Consumer(id topology.ID) *Consumer {
	if consumer := s.Consumers[id.Parent][id.Name]; consumer != nil {
		return consumer
	}
	return &Consumer{Object: Object{Status: NotRead}}
}

// Key returns a key's entry, or an unvisited one.
func (s *Observation) Key(id topology.ID) *Key {
	if key := s.Keys[id]; key != nil {
		return key
	}
	return &Key{Status: NotRead}
}

// Object returns the entry of a stream, store or consumer.
func (s *Observation) Object(id topology.ID) *Object {
	if id.Kind == topology.KindConsumer {
		return &s.Consumer(id).Object
	}
	return &s.Stream(id.Stream()).Object
}

// ConsumersOf returns the live consumers of a stream, by name. They are all of them if the status is known.
func (s *Observation) ConsumersOf(stream string) (present []*Consumer, _ Status) {
	seen := s.Stream(stream)
	if seen.State != Present {
		return nil, seen.Status
	}
	listed := cmp.Or(s.ConsumersListed[stream], NotRead)
	for _, name := range slices.Sorted(maps.Keys(s.Consumers[stream])) {
		if c := s.Consumers[stream][name]; c.State == Present {
			present = append(present, c)
		} else if !c.Known() && listed.Known() {
			listed = c.Status
		}
	}
	// The stream's own count vouches for a user who may not list.
	if len(present) >= seen.ConsumerCount {
		listed = seen.Status
	}
	return present, listed
}

// AllStreams is Present when Streams holds, as seen, every stream of the account.
func (s *Observation) AllStreams() Status {
	for _, name := range slices.Sorted(maps.Keys(s.Streams)) {
		if seen := s.Streams[name]; !seen.Known() && s.StreamsListed.Known() {
			return Status{State: seen.State, Reason: "stream " + name + ": " + seen.Reason}
		}
	}
	return s.StreamsListed
}

// Covers is Present when the streams and consumers of a scope were all seen, or seen to be absent.
func (s *Observation) Covers(scope Scope) Status {
	var reads []Status
	for _, name := range slices.Concat(scope.Streams, scope.Related) {
		reads = append(reads, s.Stream(name).Status)
	}
	for _, id := range scope.Consumers {
		reads = append(reads, s.Consumer(id).Status)
	}
	for _, name := range scope.ConsumersOf {
		_, listed := s.ConsumersOf(name)
		reads = append(reads, listed)
	}
	if i := slices.IndexFunc(reads, func(read Status) bool { return !read.Known() }); i >= 0 {
		return reads[i]
	}
	return Status{State: Present}
}
