package live

import (
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Scope says what a pass must read. Entries may repeat, and what an observation already holds is not read again.
type Scope struct {
	Streams []string
	// Consumers and Keys name single objects. Their streams are read too.
	Consumers, Keys []topology.ID
	// ConsumersOf names streams of which every consumer is wanted; see Observation.ConsumersListed.
	ConsumersOf []string
	// Capturing asks for every stream with a subject that overlaps one of these; see Observation.CapturingListed.
	Capturing []string
	// Names asks for the name of every stream in the account, AllStreams for the streams themselves,
	// and AllConsumers for all their consumers too.
	Names, AllStreams, AllConsumers bool
}

// Observation is the result of one pass. Reads are not atomic. It may hold more than was asked for, so
// nothing may be concluded from the presence of an entry that was not in scope.
type Observation struct {
	Target  Target
	Account Account
	// At is our clock when the pass began.
	At time.Time

	Streams map[string]*Stream
	// Consumers is keyed by stream, then name. The consumers of a stream that is not found are not found.
	Consumers map[string]map[string]*Consumer
	Keys      map[topology.ID]*Key

	// ConsumersListed is Present for a stream when Consumers names all of its consumers (some of which
	// may be unobserved), and otherwise says why not.
	ConsumersListed map[string]Status
	// CapturingListed is Present when Streams holds every stream that Scope.Capturing asked for.
	CapturingListed Status
	// Names holds every stream name, sorted, when NamesListed is Present.
	Names       []string
	NamesListed Status
	// StreamsListed is Present when Streams names every stream (some of which may be unobserved).
	StreamsListed Status
}

var unvisited = Status{State: Unvisited, Reason: "it was not read"}

// Stream returns a stream's entry, or an unvisited one.
func (s *Observation) Stream(name string) *Stream {
	if stream := s.Streams[name]; stream != nil {
		return stream
	}
	return &Stream{Object: Object{Status: unvisited}}
}

// Consumer returns a consumer's entry, or an unvisited one.
func (s *Observation) Consumer(id topology.ID) *Consumer {
	if consumer := s.Consumers[id.Parent][id.Name]; consumer != nil {
		return consumer
	}
	return &Consumer{Object: Object{Status: unvisited}}
}

// Key returns a key's entry, or an unvisited one.
func (s *Observation) Key(id topology.ID) *Key {
	if key := s.Keys[id]; key != nil {
		return key
	}
	return &Key{Status: unvisited}
}

// Object returns the entry of a stream, store or consumer.
func (s *Observation) Object(id topology.ID) *Object {
	if id.Kind == topology.KindConsumer {
		return &s.Consumer(id).Object
	}
	return &s.Stream(id.Stream()).Object
}
