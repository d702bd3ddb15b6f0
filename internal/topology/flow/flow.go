// Package flow is the one model of where messages go: which stream stores a subject, under which subject after its
// transforms, and which copies and republishes carry it on. It works on filters, and where a mapping function hides
// the result it gives one that matches more.
package flow

import (
	"slices"
	"sync"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Edge carries the messages that one stream stores into another.
type Edge struct {
	From, To *topology.Stream
	// Selects picks the subjects that pass, and maps them. The first that matches a subject takes it.
	Selects []topology.Transform
	// Republished messages reach To as publishes, so only on the subjects that it captures.
	Republished bool
}

// Graph holds the streams of one account and domain.
type Graph struct {
	streams map[string]*topology.Stream
	out     map[string][]Edge
}

// New returns the graph of some streams. An origin that is not among them has no edge.
func New(streams []*topology.Stream) *Graph {
	g := &Graph{streams: map[string]*topology.Stream{}, out: map[string][]Edge{}}
	for _, s := range streams {
		g.streams[s.Name] = s
	}
	g.connect(streams)
	return g
}

// connect adds the edges that lead to some streams of the graph, which share one space of subjects.
func (g *Graph) connect(streams []*topology.Stream) {
	var captured []string
	var capturers []*topology.Stream
	for _, s := range streams {
		for _, filter := range s.Captured() {
			captured, capturers = append(captured, filter), append(capturers, s)
		}
	}
	index := sync.OnceValue(func() *subject.Index { return subject.NewIndex(captured) })
	for _, s := range streams {
		for _, source := range s.Origins() {
			if origin := g.streams[source.Name]; origin != nil && source.External == nil {
				g.add(Edge{From: origin, To: s, Selects: source.Selects()})
			}
		}
		if s.Republish == nil {
			continue
		}
		republish := Republishes(s)
		_, sent := republish[0].Filters()
		reached := map[*topology.Stream]bool{}
		for _, i := range slices.Sorted(slices.Values(index().Overlapping(sent))) {
			if to := capturers[i]; !reached[to] {
				reached[to] = true
				g.add(Edge{From: s, To: to, Selects: republish, Republished: true})
			}
		}
	}
}

func (g *Graph) add(e Edge) { g.out[e.From.Name] = append(g.out[e.From.Name], e) }

// From returns the edges that carry a stream's messages on.
func (g *Graph) From(stream string) []Edge { return g.out[stream] }

// Republishes returns what a stream sends on to Core subscribers.
func Republishes(s *topology.Stream) []topology.Transform {
	if s == nil || s.Republish == nil {
		return nil
	}
	return []topology.Transform{{Src: s.Republish.Src, Dest: s.Republish.Dest}}
}

// Select returns what becomes of the subjects that match any of selects.
func Select(filters []string, selects []topology.Transform) (passing []string) {
	for _, t := range selects {
		passing = append(passing, t.Select(filters)...)
	}
	return passing
}

// Stored returns filters that match every subject under which a stream of the graph can store a message.
func (g *Graph) Stored(stream string) []string { return g.stored(g.streams[stream], map[string]bool{}) }

func (g *Graph) stored(s *topology.Stream, visiting map[string]bool) []string {
	return upstream{g, visiting, map[string][]string{}}.stored(s)
}

// copied returns the subjects that a mirror or source brings.
func (g *Graph) copied(source topology.Source, visiting map[string]bool) []string {
	return Select(upstream{g, visiting, map[string][]string{}}.held(source), source.Selects())
}

// upstream is one search through origins. It works each out once, however many routes lead there.
type upstream struct {
	graph    *Graph
	visiting map[string]bool
	known    map[string][]string
}

// mostFilters bounds what an origin passes on, since each stream on the way can multiply the filters by its transforms.
const mostFilters = 4096

func (u upstream) stored(s *topology.Stream) []string {
	if s == nil || u.visiting[s.Name] {
		return []string{">"}
	}
	u.visiting[s.Name] = true
	defer delete(u.visiting, s.Name)
	return slices.Compact(slices.Sorted(slices.Values(s.StoredFrom(u.held))))
}

// held returns the subjects of an origin. One that is not in the graph may hold any.
func (u upstream) held(source topology.Source) []string {
	if source.External != nil {
		return []string{">"}
	}
	filters, ok := u.known[source.Name]
	if !ok {
		if filters = u.stored(u.graph.streams[source.Name]); len(filters) > mostFilters {
			filters = []string{">"}
		}
		u.known[source.Name] = filters
	}
	return filters
}
