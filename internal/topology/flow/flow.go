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
	var captured []string
	var capturers []*topology.Stream
	for _, s := range streams {
		g.streams[s.Name] = s
		for _, filter := range s.Captured() {
			captured, capturers = append(captured, filter), append(capturers, s)
		}
	}
	index := sync.OnceValue(func() *subject.Index { return subject.NewIndex(captured) })
	for _, s := range streams {
		for _, source := range s.Origins() {
			if origin := g.streams[source.Name]; origin != nil && source.External == nil {
				g.add(Edge{From: origin, To: s, Selects: Selects(source)})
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
	return g
}

func (g *Graph) add(e Edge) { g.out[e.From.Name] = append(g.out[e.From.Name], e) }

// From returns the edges that carry a stream's messages on.
func (g *Graph) From(stream string) []Edge { return g.out[stream] }

// Selects returns what a mirror or source takes from its origin.
func Selects(source topology.Source) []topology.Transform {
	if len(source.SubjectTransforms) > 0 {
		return source.SubjectTransforms
	}
	return []topology.Transform{{Src: source.FilterSubject}}
}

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
		in, _ := t.Filters()
		for _, filter := range filters {
			if matching, some := subject.Intersection(filter, in); some {
				passing = append(passing, t.Map(matching))
			}
		}
	}
	return passing
}

// Store returns the subjects under which a stream stores what reaches it. Its transform lets other subjects through unchanged.
func Store(s *topology.Stream, filters []string) []string {
	if s.SubjectTransform == nil {
		return filters
	}
	in, _ := s.SubjectTransform.Filters()
	untouched := slices.DeleteFunc(slices.Clone(filters), func(filter string) bool { return subject.Contains(in, filter) })
	return append(untouched, Select(filters, []topology.Transform{*s.SubjectTransform})...)
}

// Stored returns filters that match every subject under which a stream of the graph can store a message.
func (g *Graph) Stored(stream string) []string { return g.stored(g.streams[stream], map[string]bool{}) }

func (g *Graph) stored(s *topology.Stream, visiting map[string]bool) []string {
	if s == nil || visiting[s.Name] {
		return []string{">"}
	}
	visiting[s.Name] = true
	defer delete(visiting, s.Name)
	arriving := slices.Clone(s.Captured())
	for _, source := range s.Origins() {
		arriving = append(arriving, g.copied(source, visiting)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(Store(s, arriving))))
}

// copied returns the subjects that a mirror or source brings. An origin that is not in the graph may hold any.
func (g *Graph) copied(source topology.Source, visiting map[string]bool) []string {
	if source.External != nil {
		return Select([]string{">"}, Selects(source))
	}
	return Select(g.stored(g.streams[source.Name], visiting), Selects(source))
}
