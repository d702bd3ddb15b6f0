package plan

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Scope returns what must be observed before Draft.
func Scope(request Request) live.Scope {
	var scope live.Scope
	add := func(id topology.ID) {
		switch id.Kind {
		case topology.KindConsumer:
			scope.Consumers = append(scope.Consumers, id)
		case topology.KindKey:
			scope.Keys = append(scope.Keys, id)
		default:
			scope.Streams = append(scope.Streams, id.Stream())
		}
	}
	for _, o := range request.Definitions.Objects {
		add(o.ID)
		for _, seed := range o.Seeds {
			add(topology.KeyID(o.ID.Name, seed.Key))
		}
	}
	for _, id := range request.Retire {
		add(id)
	}
	for id, record := range request.Memory.Objects {
		if id.Kind == topology.KindConsumer && !record.Released && request.Definitions.Object(id) == nil {
			add(id)
		}
	}
	return scope
}

// Needs returns what must be observed besides, now that the draft shows what changes. It is empty
// when nothing does, so a plan without changes pays for none of it.
func (p *Plan) Needs() live.Scope {
	scope := live.Scope{Streams: p.UnreadOrigins()}
	considered := map[string]bool{}
	for _, row := range p.Rows {
		if !row.Writes() || row.ID.Kind == topology.KindKey {
			continue
		}
		if name := row.ID.Stream(); !considered[name] && p.concernsSiblings(row) {
			considered[name] = true
			if _, known := ConsumersOf(p.Observation, name); !known.Known() {
				scope.ConsumersOf = append(scope.ConsumersOf, name)
			}
		}
		if _, want := row.streams(); want != nil {
			scope.Capturing = append(scope.Capturing, claimedSubjects(row)...)
			scope.AllStreams = scope.AllStreams || p.needsReservations(row)
		}
	}
	return scope
}

// concernsSiblings reports whether the row's verdict or loss depends on every consumer of its stream.
func (p *Plan) concernsSiblings(row *Row) bool {
	if row.ID.IsStream() {
		return row.Verdict == verdict.GuardRequired || row.changes("consumer_limits", "subjects")
	}
	stream, now := p.resultingStream(row.ID.Parent), p.Observation.Stream(row.ID.Parent).Stream()
	return !hasRetention(stream, topology.RetentionLimits) || hasRetention(now, topology.RetentionInterest)
}

// ConsumersOf returns the live consumers of a stream by name. They are all of them if the observation is known.
func ConsumersOf(observation *live.Observation, stream string) (map[string]*live.Consumer, live.Status) {
	seen := observation.Stream(stream)
	if seen.State != live.Present {
		return nil, seen.Status
	}
	present := map[string]*live.Consumer{}
	known, listed := observation.ConsumersListed[stream]
	for name, c := range observation.Consumers[stream] {
		if c.State == live.Present {
			present[name] = c
		} else if !c.Known() {
			known = c.Status
		}
	}
	switch {
	case known.State == live.Present:
	case len(present) >= seen.ConsumerCount:
		// The stream's own count vouches for a user who may not list.
		known = seen.Status
	case !listed && known.State == "":
		known = live.Status{State: live.Unvisited, Reason: "they were not read"}
	}
	return present, known
}
