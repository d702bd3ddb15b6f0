package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// upstream returns the names of the copies that an apply writes, and of every local stream that they
// copy from, directly or not, as far as the observation shows.
func (p *Plan) upstream() []string {
	var names []string
	listed := map[string]bool{}
	add := func(name string) {
		if !listed[name] {
			listed[name], names = true, append(names, name)
		}
	}
	for _, row := range p.Rows {
		if _, want := row.streams(); want != nil && row.Writes() && len(want.Origins()) > 0 {
			add(want.Name)
		}
	}
	for i := 0; i < len(names); i++ { //nolint:intrange // The list grows.
		if stream := p.resultingStream(names[i]); stream != nil {
			for _, origin := range stream.Origins() {
				if origin.External == nil {
					add(origin.Name)
				}
			}
		}
	}
	return names
}

// UnreadOrigins returns the origins that the observation names and does not hold. Reading them can reveal more.
func (p *Plan) UnreadOrigins() []string {
	names := p.upstream()
	for _, row := range p.Rows {
		for _, source := range droppedOrigins(row) {
			names = append(names, source.Name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return p.Observation.Streams[name] != nil })
}

// checkCycles applies the rules between copies and their origins to the streams as the apply leaves them, declared or not.
func (p *Plan) checkCycles(order *order) {
	var streams []*topology.Stream
	for _, name := range p.upstream() {
		if stream := p.resultingStream(name); stream != nil {
			streams = append(streams, stream)
		}
	}
	for _, clash := range topology.CheckCycles(streams) {
		if row := p.byStream[streams[clash.Index].Name]; row != nil && row.Writes() {
			blockFor(row, []topology.Problem{clash.Problem})
		}
	}
	// Origins are dropped before others are added, so that there is no cycle along the way.
	var dropping, adding []*Row
	for _, row := range p.Rows {
		if !row.ID.IsStream() || !row.Writes() || row.Action == Delete {
			continue
		}
		if len(newOrigins(row)) > 0 {
			adding = append(adding, row)
		} else if row.changes("sources", "mirror") {
			dropping = append(dropping, row)
		}
	}
	order.preferAll(dropping, adding)
}

func newOrigins(row *Row) []topology.Source {
	have, want := row.streams()
	switch {
	case want == nil:
		return nil
	case have == nil:
		return want.Origins()
	default:
		return sourcesNotIn(want.Origins(), have.Origins())
	}
}

// droppedOrigins returns the local origins that a write stops copying from as it did.
func droppedOrigins(row *Row) []topology.Source {
	have, want := row.streams()
	if have == nil || !row.Writes() {
		return nil
	}
	var kept []topology.Source
	if want != nil {
		kept = want.Origins()
	}
	return slices.DeleteFunc(sourcesNotIn(have.Origins(), kept), func(s topology.Source) bool { return s.External != nil })
}

// checkDroppedOrigins judges what the end of a copy does to an origin that keeps messages only for those who want them.
func (p *Plan) checkDroppedOrigins(row *Row) {
	kind := SourceChange
	if row.Action == Delete {
		kind = Deletion
	} else if row.changes("mirror") {
		kind = OneWay
	}
	for _, source := range droppedOrigins(row) {
		if seen := p.Observation.Stream(source.Name); !seen.Known() {
			row.guard(Guard{Kind: kind, Risk: Uncountable, Effect: "origin " + source.Name + " could not be read, and under interest retention it drops what is not yet copied"})
		} else if hasRetention(seen.Stream(), topology.RetentionInterest) {
			row.guard(Guard{Kind: kind, Risk: Drained, Origin: source.Name, Effect: "origin " + source.Name + " drops what it keeps only for this copy"})
		}
	}
}

// unreadable reports whether no copy can read a stream. The copy's hidden consumer inherits max_ack_pending,
// which is invalid unless it acknowledges, as it does from 2.14 where acknowledgments remove messages.
func (p *Plan) unreadable(origin *topology.Stream) bool {
	return origin != nil && origin.ConsumerLimits.MaxAckPending > 0 && (origin.Retention == topology.RetentionLimits || p.server.Before(topology.V2_14))
}

// checkCopiesCanRead blocks the change that leaves a copy with an origin that it cannot read. The server accepts that change.
func (p *Plan) checkCopiesCanRead(row *Row) {
	_, want := row.streams()
	if want == nil {
		return
	}
	for _, source := range want.Origins() {
		origin, originRow := p.resultingStream(source.Name), p.byStream[source.Name]
		if source.External != nil || source.Consumer != nil || !p.unreadable(origin) {
			continue
		}
		const next = "Take max_ack_pending out of consumer_limits, and declare it on each consumer."
		if now := p.Observation.Stream(source.Name).Stream(); originRow != nil && now != nil && !p.unreadable(now) {
			originRow.block("max_ack_pending in consumer_limits would stop "+row.ID.String()+" from copying it", next)
		} else if row.Writes() && len(sourcesNotIn([]topology.Source{source}, newOrigins(row))) == 0 {
			row.block("nothing can be copied from "+source.Name+" while it has max_ack_pending in consumer_limits", next)
		}
	}
}

// checkOrigins judges what a new mirror or source does to the stream that it copies.
func (p *Plan) checkOrigins(row *Row) {
	have, _ := row.streams()
	for _, source := range newOrigins(row) {
		if source.External != nil {
			row.guard(Guard{Kind: SourceChange, Risk: Uncountable,
				Effect: "origin " + source.Name + " is in another account or domain, and if it is a workqueue the copy drains it"})
			continue
		}
		seen, origin := p.Observation.Stream(source.Name), p.resultingStream(source.Name)
		if origin == nil {
			// One that this apply deletes is copied until then.
			origin = seen.Stream()
		}
		switch {
		case !seen.Known():
			row.unobserved("its origin "+source.Name, seen.Status)
		case origin == nil:
			row.note("Its origin %s does not exist. The server accepts that, and copies nothing until it does.", source.Name)
		case origin.Retention == topology.RetentionWorkQueue:
			row.guard(Guard{Kind: SourceChange, Risk: Drained, Origin: source.Name, Effect: "copying drains the workqueue " + source.Name})
		case have != nil && slices.ContainsFunc(have.Origins(), func(s topology.Source) bool { return s.Name == source.Name }):
			row.guard(Guard{Kind: SourceChange, Risk: Repeated, Origin: source.Name,
				Effect: "the server takes the entry for a new source, and copies " + source.Name + " again"})
		}
	}
}
