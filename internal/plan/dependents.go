package plan

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// linkDependents ties each consumer and key to its stream.
func (p *planner) linkDependents() {
	for _, row := range p.Rows {
		switch stream := p.byStream[row.ID.Stream()]; {
		case stream == nil || row.ID.IsStream() || row.Action == "" && !row.Refused():
		case stream.Action == topology.Delete && stream.Verdict != verdict.Held:
			p.order.before(row, stream)
		default:
			p.order.within(stream, row)
		}
	}
}

// passOnToDependents holds or refuses each write that rests on a row that will not be applied.
func (p *planner) passOnToDependents() {
	for changed := true; changed; {
		changed = false
		for _, row := range p.Rows {
			for _, needed := range p.order.needed[row] {
				changed = p.passOn(needed, row) || changed
			}
		}
	}
}

func (p *planner) passOn(needed, row *Row) (changed bool) {
	switch {
	case row.External():
		return false
	case needed.Verdict == verdict.Held && !row.Verdict.Skips():
		p.heldWith[row.ID] = reason.NeedsHeld.About(needed.ID)
		row.hold(p.heldWith[row.ID])
	case !row.Writes():
		return false
	case needed.Verdict == verdict.Unobserved:
		row.refuse(reason.NeedsUnobserved.About(needed.ID))
	case needed.External() && needed.Status.State == live.NotFound:
		row.refuse(reason.NeedsAbsent.About(needed.ID))
	case needed.Verdict.Refuses() && needed.Migration == nil:
		row.refuse(reason.NeedsRefused.About(needed.ID))
	default:
		return false
	}
	return true
}
