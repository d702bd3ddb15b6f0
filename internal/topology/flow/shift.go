package flow

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Shift is a change to what a stream stores: messages that it stored under Was are now stored under Now, or, if that
// is empty, no longer arrive.
type Shift struct {
	Was, Now string
	// Except holds filters within Was whose messages arrive as before.
	Except []string
}

// Cuts reports whether a reader with filters, old and new, stops getting some of the shifted messages.
func (s Shift) Cuts(old, now []string) bool {
	return s.reaches(old) && (s.Now == "" || !subject.Covers(now, s.Now))
}

func (s Shift) reaches(filters []string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool {
		both, some := subject.Intersection(s.Was, filter)
		return some && !subject.Covers(s.Except, both)
	})
}

// Shifts returns what a new config, nil for none, does to the messages that reach a stream of the graph.
func (g *Graph) Shifts(old, next *topology.Stream) (shifts []Shift) {
	if next == nil || next.Sealed && !old.Sealed {
		return lost(g.stored(old, map[string]bool{}), nil)
	}
	// Each way in is compared with itself: a subject that one source still brings does not make up for another's.
	ways := [][2][]string{{slices.DeleteFunc(slices.Clone(old.Captured()), func(s string) bool { return s == topology.ParkingSubject(old.Name) }), next.Captured()}}
	for _, source := range old.Origins() {
		way := [2][]string{g.copied(source, map[string]bool{old.Name: true})}
		for _, kept := range next.Origins() {
			plain := len(source.SubjectTransforms)+len(kept.SubjectTransforms) == 0
			if kept.Name == source.Name && reflect.DeepEqual(kept.External, source.External) && (plain || slices.Equal(kept.Selects(), source.Selects())) {
				way[1] = append(way[1], g.copied(kept, map[string]bool{old.Name: true})...)
			}
		}
		ways = append(ways, way)
	}
	for _, way := range ways {
		for _, filter := range way[0] {
			if !subject.Covers(way[1], filter) {
				shifts = append(shifts, through(lost([]string{filter}, way[1]), old.SubjectTransform)...)
			}
			shifts = append(shifts, renamed(filter, old.SubjectTransform, next.SubjectTransform)...)
		}
	}
	return shifts
}

func lost(filters, except []string) (shifts []Shift) {
	for _, filter := range filters {
		shifts = append(shifts, Shift{Was: filter, Except: except})
	}
	return shifts
}

// renamed returns what the change of a stream's own transform does to the subjects that reach it.
func renamed(filter string, old, next *topology.Transform) (shifts []Shift) {
	if reflect.DeepEqual(old, next) {
		return nil
	}
	for _, t := range []*topology.Transform{old, next} {
		if t == nil {
			continue
		}
		in, _ := t.Filters()
		if touched, some := subject.Intersection(filter, in); some {
			for _, was := range (&topology.Stream{SubjectTransform: old}).Store([]string{touched}) {
				for _, now := range (&topology.Stream{SubjectTransform: next}).Store([]string{touched}) {
					shifts = append(shifts, Shift{Was: was, Now: now})
				}
			}
		}
	}
	return shifts
}

// through takes shifts of the subjects that reach a stream through its own transform.
func through(shifts []Shift, t *topology.Transform) (stored []Shift) {
	if t == nil {
		return shifts
	}
	stream := &topology.Stream{SubjectTransform: t}
	for _, s := range shifts {
		nows := []string{""}
		if s.Now != "" {
			nows = stream.Store([]string{s.Now})
		}
		in, _ := t.Filters()
		if subject.Overlap(in, s.Was) {
			s.Except = nil
		}
		for _, was := range stream.Store([]string{s.Was}) {
			for _, now := range nows {
				stored = append(stored, Shift{Was: was, Now: now, Except: s.Except})
			}
		}
	}
	return stored
}

// Pass returns what shifts in an edge's origin are in the stream at its end.
func (e Edge) Pass(shifts []Shift) (passed []Shift) {
	for _, s := range shifts {
		for _, t := range e.Selects {
			in, out := t.Filters()
			if !s.reaches([]string{in}) {
				continue
			}
			next := Shift{Was: Select([]string{s.Was}, []topology.Transform{t})[0]}
			if in == out {
				next.Except = s.Except
			}
			if s.Now != "" && subject.Contains(in, s.Now) {
				next.Now = t.Map(s.Now)
			}
			passed = append(passed, e.captured(next)...)
		}
	}
	return through(passed, e.To.SubjectTransform)
}

// captured keeps of a republished shift what the stream at the edge's end listens to.
func (e Edge) captured(s Shift) []Shift {
	if !e.Republished {
		return []Shift{s}
	}
	if !s.reaches(e.To.Captured()) {
		return nil
	}
	if s.Now != "" && !subject.Covers(e.To.Captured(), s.Now) {
		s.Now = ""
	}
	return []Shift{s}
}

// Downstream calls visit with the shifts in each stream that the change of one's config reaches, and with the edge that
// leads there; the changed stream's has no From. It goes on from a stream if visit says so. The graph is of the
// streams as they were.
func (g *Graph) Downstream(old, next *topology.Stream, visit func(via Edge, shifts []Shift) (carriesOn bool)) {
	// A stream that several routes reach with the same shifts is visited once.
	visited := map[string]bool{}
	var walk func(Edge, []Shift, []string)
	walk = func(via Edge, shifts []Shift, path []string) {
		name := via.To.Name
		key := fmt.Sprint(name, shifts)
		if len(shifts) == 0 || slices.Contains(path, name) || visited[key] || !visit(via, shifts) {
			return
		}
		visited[key] = true
		for _, e := range g.From(name) {
			walk(e, e.Pass(shifts), append(slices.Clip(path), name))
		}
	}
	walk(Edge{To: old}, g.Shifts(old, next), nil)
	for _, e := range g.From(old.Name) {
		if e.Republished && next != nil && (!slices.Equal(e.Selects, Republishes(next)) || next.Republish.HeadersOnly && !old.Republish.HeadersOnly) {
			walk(e, e.Pass(lost(g.stored(old, map[string]bool{}), nil)), []string{old.Name})
		}
	}
}
