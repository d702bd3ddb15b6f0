package flow

import (
	"fmt"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Estate is the graph of the declared streams of every binding. A copy whose origin is declared in another binding has
// an edge like any other. Streams of two bindings may have one name, so the graph holds each under a name of its own.
type Estate struct {
	*Graph
	declared map[string]Declaration
}

// Declaration is a stream or store with the topology that holds it.
type Declaration struct {
	*topology.Object
	In *topology.Definitions
}

// A stream's name holds no space.
func qualified(binding, stream string) string { return stream + " " + binding }

// NewEstate leaves out the streams whose subjects another owner sets, so that as origins they may hold any.
func NewEstate(deployments []*topology.Definitions) *Estate {
	e := &Estate{Graph: New(nil), declared: map[string]Declaration{}}
	unknown := topology.StreamTable.Set(topology.StoringFields...)
	byBinding := make([][]*topology.Stream, len(deployments))
	for i, d := range deployments {
		for _, o := range d.Objects {
			if o.Stream() != nil && o.Ignore&unknown == 0 {
				s := qualify(d.Binding, o)
				e.streams[s.Name], e.declared[s.Name], byBinding[i] = s, Declaration{o, d}, append(byBinding[i], s)
			}
		}
	}
	for _, streams := range byBinding {
		e.connect(streams)
	}
	return e
}

// qualify returns an object's stream with the names that it and its declared origins have in an estate.
func qualify(binding string, o *topology.Object) *topology.Stream {
	s := *o.Stream()
	rename := func(source topology.Source) topology.Source {
		if remote := o.RemoteOrigin(source); remote != nil {
			source.Name, source.External = qualified(remote.Binding, source.Name), nil
		} else if source.External == nil {
			source.Name = qualified(binding, source.Name)
		}
		return source
	}
	s.Name, s.Subjects, s.Sources = qualified(binding, s.Name), s.Captured(), slices.Clone(s.Sources)
	if s.Mirror != nil {
		s.Mirror = new(rename(*s.Mirror))
	}
	for i, source := range s.Sources {
		s.Sources[i] = rename(source)
	}
	return &s
}

// Stream returns a binding's stream as the graph holds it, or nil.
func (e *Estate) Stream(binding, name string) *topology.Stream {
	return e.streams[qualified(binding, name)]
}

// Declaration returns where a stream of the graph is declared.
func (e *Estate) Declaration(s *topology.Stream) Declaration { return e.declared[s.Name] }

// StoredIn is Stored for a binding's stream.
func (e *Estate) StoredIn(binding, name string) []string { return e.Stored(qualified(binding, name)) }

// Loops reports whether a message that one stream copies from another can come round to be copied again. A server
// looks for that only within one account and domain.
func (e *Estate) Loops(origin, copied *topology.Stream) bool {
	for _, start := range e.From(origin.Name) {
		if start.To == copied && e.returns(start, start, []string{">"}, map[string]bool{}) {
			return true
		}
	}
	return false
}

// mostLoopSteps bounds one search, since a transform on a loop can make new subjects without end.
const mostLoopSteps = 1024

// returns follows subjects along an edge, and reports whether any of them passes start again.
func (e *Estate) returns(start, via Edge, filters []string, visited map[string]bool) bool {
	filters = via.To.Store(Select(filters, via.Selects))
	key := fmt.Sprint(via.To.Name, filters)
	if len(filters) == 0 || len(filters) > mostFilters || visited[key] || len(visited) > mostLoopSteps {
		return false
	}
	visited[key] = true
	if via.To == start.From && len(Select(filters, start.Selects)) > 0 {
		return true
	}
	return slices.ContainsFunc(e.From(via.To.Name), func(next Edge) bool { return !next.Republished && e.returns(start, next, filters, visited) })
}

// Cut is a reader in another binding that a change to a stream keeps from some messages.
type Cut struct {
	// Reader is a copy or a consumer.
	Reader Declaration
	// Subjects holds the filters, in the reader's stream, of what no longer arrives.
	Subjects []string
}

// Cuts returns the readers, in other bindings than its own, that a stream of the estate starves by becoming what it is in next.
func (e *Estate) Cuts(old *topology.Stream, next *Estate) (cuts []Cut) {
	home := e.Declaration(old).In.Binding
	e.Downstream(old, next.streams[old.Name], func(via Edge, shifts []Shift) (carriesOn bool) {
		was, now := e.Declaration(via.To), next.Declaration(via.To)
		if via.From != nil && (now.Object == nil || !via.Republished && !copiesFrom(next.streams[via.To.Name], via.From.Name)) {
			return false
		}
		if was.In.Binding == home {
			return true
		}
		add := func(reader *topology.Object, cut func(Shift) bool) {
			var subjects []string
			for _, s := range shifts {
				if cut(s) {
					subjects = append(subjects, s.Was)
				}
			}
			if subjects != nil {
				cuts = append(cuts, Cut{Declaration{reader, now.In}, slices.Compact(slices.Sorted(slices.Values(subjects)))})
			}
		}
		add(now.Object, func(s Shift) bool { return s.Now == "" })
		for _, o := range consumersOf(was) {
			if kept := now.In.Object(o.ID); kept != nil {
				add(kept, func(s Shift) bool { return s.Cuts(o.Consumer().Delivers(), kept.Consumer().Delivers()) })
			}
		}
		return true
	})
	return cuts
}

func copiesFrom(s *topology.Stream, origin string) bool {
	return slices.ContainsFunc(s.Origins(), func(source topology.Source) bool { return source.Name == origin })
}

func consumersOf(stream Declaration) []*topology.Object {
	return slices.DeleteFunc(slices.Clone(stream.In.Objects), func(o *topology.Object) bool {
		return o.Consumer() == nil || o.ID.Parent != stream.ID.Stream()
	})
}
