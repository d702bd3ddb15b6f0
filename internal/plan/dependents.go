package plan

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// passOnToDependents holds or blocks each write that rests on a row that will not be applied.
func (p *Plan) passOnToDependents(order *order) {
	for _, row := range p.Rows {
		if row.ID.IsStream() {
			p.linkOrigins(row, order)
		} else if row.Action != None {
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
	case needed.Verdict == Held && (row.Writes() || row.stuck()):
		row.hold("it depends on " + needed.ID.String() + ", which is held")
	case !row.Writes():
		return false
	case needed.Verdict == Unobserved:
		row.block("it depends on "+needed.ID.String()+", which was not observed", needed.Reasons[0].Next)
	case needed.External() && needed.Observation.State == live.NotFound:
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
	if stream == nil {
		return
	}
	switch {
	case stream.Action == Delete && stream.Verdict != Held:
		order.before(row, stream)
	case !order.reaches(row, stream):
		order.before(stream, row)
	}
	if row.Action != Delete || row.ID.Kind != topology.KindConsumer {
		return
	}
	// A successor must hold its interest before the old consumer lets go.
	for _, sibling := range p.consumers[row.ID.Parent] {
		if sibling.Writes() && sibling.Action != Delete {
			order.prefer(sibling, row)
		}
	}
}

func (p *Plan) linkOrigins(row *Row, order *order) {
	_, want := row.streams()
	if want == nil || row.Action == None {
		return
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
		if origin.Observation.State == live.NotFound {
			order.needs(row, origin)
		}
		order.prefer(origin, row)
	}
}
