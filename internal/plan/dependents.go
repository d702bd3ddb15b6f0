package plan

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// passOnToDependents holds or blocks each write that rests on a row that will not be applied.
func (p *Plan) passOnToDependents(order *order) {
	for _, row := range p.Rows {
		if row.ID.IsStream() {
			p.linkOrigins(row, order)
		} else if row.Action != None || row.Refused() {
			p.linkToStream(row, order)
		}
	}
	for changed := true; changed; {
		changed = false
		for _, row := range p.Rows {
			for _, needed := range order.needed[row] {
				changed = passOn(needed, row) || changed
			}
		}
	}
}

func passOn(needed, row *Row) bool {
	switch {
	case needed.Verdict == verdict.Held && (row.Writes() || row.stuck()):
		row.hold("it depends on " + needed.ID.String() + ", which is held")
	case !row.Writes():
		return false
	case needed.Verdict == verdict.Unobserved:
		row.block("it depends on "+needed.ID.String()+", which was not observed", needed.Reasons[0].Next)
	case needed.External() && needed.Status.State == live.NotFound:
		row.block("it depends on the external "+needed.ID.String()+", which does not exist",
			"Have its owner create it first; if that is another topology in this configuration, pass its revision to after.")
	case needed.stuck():
		row.block("it depends on "+needed.ID.String()+", which is refused", "Resolve that row first.")
	default:
		return false
	}
	return true
}

func (p *Plan) linkToStream(row *Row, order *order) {
	stream := p.byStream[row.ID.Stream()]
	switch {
	case stream == nil || order.reaches(row, stream):
	case stream.Action == Delete && stream.Verdict != verdict.Held:
		order.before(row, stream)
	case awaitsConsumer(stream, row):
		order.between(stream, row)
	default:
		order.before(stream, row)
	}
}

// awaitsConsumer reports whether a stream would drop messages if it were finished before one of its
// consumers: under interest retention it keeps only those that a consumer wants at that moment.
func awaitsConsumer(stream, consumer *Row) bool {
	have, want := stream.streams()
	if !stream.Writes() || !hasRetention(want, topology.RetentionInterest) || !consumer.Writes() || !consumer.placesInterest() {
		return false
	}
	if have == nil {
		// A mirror copies from its creation on, and cannot be made one later.
		return want.Mirror == nil
	}
	return stream.changes("retention", "subjects", "sources")
}

func (p *Plan) linkOrigins(row *Row, order *order) {
	_, want := row.streams()
	if want == nil || row.External() {
		return
	}
	if row.Action == Create && want.Mirror != nil && want.Retention == topology.RetentionInterest {
		row.note("A mirror copies from its creation on, so under interest retention it drops what arrives before its consumers exist. With sources in place of mirror, copying waits for them.")
	}
	for _, source := range want.Origins() {
		origin := p.byStream[source.Name]
		if source.External != nil || origin == nil || origin == row {
			continue
		}
		if origin.Action == Delete {
			row.note("Its origin %s is deleted by this apply; what has not been copied by then never will be.", source.Name)
			continue
		}
		if row.Action == None {
			continue
		}
		if origin.Status.State == live.NotFound {
			order.needs(row, origin)
		}
		order.prefer(origin, row)
	}
}
