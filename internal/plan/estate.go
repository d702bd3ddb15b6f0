package plan

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
)

// A check gets at anything beyond its own row through this file. Each function asks for what nobody has read yet,
// and leaves the row unobserved if the read gave no answer.

// require refuses a row unless a read that it rests on gave an answer. That happens only once every check
// has run, so that one round of reading serves them all.
func (p *planner) require(row *Row, read live.Status, unread reason.Reason) {
	if !read.Known() {
		p.unseen[row] = append(p.unseen[row], unread.After(read))
	}
}

func (p *planner) requireStream(row *Row, name string) {
	read := p.Observation.Stream(name).Status
	if read == live.NotRead {
		p.Unread.Related = append(p.Unread.Related, name)
	}
	p.require(row, read, reason.StreamUnread.About(topology.IDOfStream(name)))
}

func (p *planner) requireAllStreams(row *Row) {
	p.Unread.AllStreams = p.Observation.StreamsListed == live.NotRead
	p.require(row, p.everyStream(), reason.StreamsUnread)
}

// requireConsumers returns every consumer of the row's stream, or as many as were seen.
func (p *planner) requireConsumers(row *Row) []*live.Consumer {
	return p.requireConsumersOf(row, row.ID.Stream())
}

func (p *planner) requireConsumersOf(row *Row, name string) []*live.Consumer {
	listing, found := p.listings[name]
	if !found {
		listing.consumers, listing.read = p.Observation.ConsumersOf(name)
		if p.listings[name] = listing; listing.read == live.NotRead {
			p.Unread.ConsumersOf = append(p.Unread.ConsumersOf, name)
		}
	}
	p.require(row, listing.read, reason.ConsumersUnread.About(topology.IDOfStream(name)))
	return listing.consumers
}

type listing struct {
	consumers []*live.Consumer
	read      live.Status
}

// requireCounted requires what the counting of a row's guards reads.
func (p *planner) requireCounted(row *Row) {
	// A declared stream that was not seen passes that on to its dependents.
	if holder := p.byStream[row.ID.Stream()]; holder == nil || holder.Object == nil {
		p.requireStream(row, row.ID.Stream())
	}
	for _, g := range row.Guards {
		switch {
		case g.Risk == nil:
		case g.Risk.Consumers:
			p.requireConsumers(row)
		case g.Risk.Linked && g.Stream != "":
			p.requireStream(row, g.Stream)
		}
	}
}

// resultingStream returns the config that a stream has after the apply, or nil if absent or unknown.
func (p *Plan) resultingStream(name string) *topology.Stream {
	if row := p.byStream[name]; row != nil && row.Writes() {
		return row.New
	}
	return p.Observation.Stream(name).Stream()
}

// estate is the guard.Estate that one row's guards see.
type estate struct {
	*planner
	asker *Row
}

func (e estate) Stream(name string) guard.Change {
	e.requireStream(e.asker, name)
	if row := e.byStream[name]; row != nil && row.Writes() {
		return row.Change
	}
	config := e.Observation.Stream(name).Stream()
	if config != nil {
		config = topology.Normal(config)
	}
	return guard.Change{ID: topology.IDOfStream(name), Old: config, New: config, Used: e.Observation.Stream(name).LastSeq > 0}
}

func (e estate) Copies(origin string) (copies []guard.Change) {
	e.requireAllStreams(e.asker)
	if e.copies == nil {
		e.copies = map[string][]string{}
		for _, name := range slices.Sorted(maps.Keys(e.Observation.Streams)) {
			for _, config := range []*topology.Stream{e.Observation.Streams[name].Stream(), e.resultingStream(name)} {
				for _, local := range localOrigins(config) {
					e.copies[local] = append(e.copies[local], name)
				}
			}
		}
	}
	for _, name := range slices.Compact(slices.Clone(e.copies[origin])) {
		copies = append(copies, e.Stream(name))
	}
	return copies
}

func (e estate) Consumers(name string) (consumers []guard.Change) {
	for _, seen := range e.requireConsumersOf(e.asker, name) {
		if row, config := e.byID[seen.ID], seen.Consumer(); row != nil && row.Writes() {
			consumers = append(consumers, row.Change)
		} else if config.Durable() {
			consumers = append(consumers, guard.Change{ID: seen.ID, OldConsumer: config, NewConsumer: config})
		}
	}
	return consumers
}

func (e estate) Flow() *flow.Graph {
	if e.requireAllStreams(e.asker); e.graph == nil {
		var streams []*topology.Stream
		for _, name := range slices.Sorted(maps.Keys(e.Observation.Streams)) {
			if config := e.Observation.Streams[name].Stream(); config != nil {
				streams = append(streams, topology.Normal(config))
			}
		}
		e.graph = flow.New(streams)
	}
	return e.graph
}

func (e estate) Declared(id topology.ID) *topology.Object {
	if id.IsStream() {
		return e.Request.Definitions.Backing(id.Stream())
	}
	return e.Request.Definitions.Object(id)
}

// localOrigins returns the names of the streams in its own account and domain that a stream, which may be nil, copies.
func localOrigins(s *topology.Stream) (names []string) {
	if s == nil {
		return nil
	}
	for _, origin := range s.Origins() {
		if origin.External == nil {
			names = append(names, origin.Name)
		}
	}
	return names
}

// requireCapturers requires every stream that captures a subject.
func (p *planner) requireCapturers(row *Row, filter string) {
	read, asked := p.Observation.Capturing[filter]
	if !asked && p.everyStream().Known() {
		return
	} else if !asked {
		read, p.Unread.Capturing = live.NotRead, append(p.Unread.Capturing, filter)
	}
	p.require(row, read, reason.CapturersUnread)
}
