package plan

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// checkStreamsWithConsumers applies the rules that span a stream and all its consumers, declared or not.
func (p *planner) checkStreamsWithConsumers() {
	for _, row := range p.Where((*Row).writesStream) {
		if row.Alters(stream.ConsumerLimits) {
			p.checkConsumerLimits(row)
		}
		if claimed := claimedSubjects(row); row.Old != nil && len(claimed) > 0 {
			p.checkDeliveryCycles(row, claimed)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.consumers)) {
		switch written := slices.DeleteFunc(slices.Clone(p.consumers[name]), func(r *Row) bool { return !r.Writes() || r.NewConsumer == nil }); {
		case len(written) == 0:
		case written[0].New.Retains(topology.RetentionWorkQueue):
			p.checkWorkQueue(written)
		case written[0].Retains(topology.RetentionInterest):
			p.widenBeforeNarrowing(placingInterest(written))
		}
	}
}

func placingInterest(rows []*Row) []*Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *Row) bool { return !r.PlacesInterest() })
}

func (p *planner) checkConsumerLimits(row *Row) {
	limits := row.New.ConsumerLimits
	for _, seen := range p.requireConsumers(row) {
		switch config, c := seen.Consumer(), p.byID[seen.ID]; {
		case !exceeds(config, limits, p.server):
		case c != nil && c.Writes() && p.canGoFirst(c):
			p.order.before(c, row)
		case cannotInherit(config, limits):
			row.refuseFor(seen, reason.CannotInherit)
		case above(config, limits):
			row.refuseFor(seen, reason.AboveLimits)
		default:
			row.refuseFor(seen, reason.LimitsIncomplete)
		}
	}
}

// canGoFirst reports whether a consumer that is in the way of new limits can be put right under the old ones.
func (p *planner) canGoFirst(row *Row) bool {
	have, want, next := row.Old, row.New, row.NewConsumer
	if next == nil {
		// It would let go of its messages before any successor could hold them.
		return have.Retention != topology.RetentionInterest
	}
	old := have.ConsumerLimits
	inherits := old.InactiveThreshold > 0 && next.InactiveThreshold == 0 ||
		old.MaxAckPending > 0 && (next.MaxAckPending == 0 || row.Resolution.LeftToServer.Has(consumer.MaxAckPending))
	return !exceeds(next, want.ConsumerLimits, p.server) && !above(next, old) && !inherits && next.Replicas <= have.Replicas
}

// exceeds reports whether a consumer stands in the way of new limits.
func exceeds(c *topology.Consumer, limits topology.ConsumerLimits, server topology.Version) bool {
	return above(c, limits) || cannotInherit(c, limits) ||
		takesUnsetForZero(server) && (c.MaxAckPending > limits.MaxAckPending || c.InactiveThreshold > limits.InactiveThreshold)
}

// takesUnsetForZero reports whether a server may compare consumers with a limit that is not set.
func takesUnsetForZero(server topology.Version) bool {
	fixed := topology.Version{Major: 2, Minor: 14, Patch: 10}
	if server.Before(topology.V2_14) {
		fixed = topology.Version{Major: 2, Minor: 12, Patch: 15}
	}
	return server.Before(fixed)
}

func above(c *topology.Consumer, limits topology.ConsumerLimits) bool {
	return limits.MaxAckPending > 0 && c.MaxAckPending > limits.MaxAckPending ||
		limits.InactiveThreshold > 0 && c.InactiveThreshold > limits.InactiveThreshold
}

// cannotInherit reports whether the limits would make a consumer invalid when the server next loads it.
func cannotInherit(c *topology.Consumer, limits topology.ConsumerLimits) bool {
	return limits.MaxAckPending > 0 && c.MaxAckPending == 0 && c.Push() && c.AckPolicy == topology.AckNone && c.DurableName != ""
}

// checkDeliveryCycles keeps a stream from capturing what one of its own consumers pushes. The server
// checks that only when it writes or loads the consumer.
func (p *planner) checkDeliveryCycles(row *Row, claimed []string) {
	for _, seen := range p.requireConsumers(row) {
		if config := seen.Consumer(); config.Push() && !config.Direct && subject.OverlapsAny(claimed, config.DeliverSubject) {
			row.refuseFor(seen, reason.CapturesDeliveries)
		}
	}
}

// widenBeforeNarrowing lets consumers of an interest stream take hold of messages before others let go of them.
func (p *planner) widenBeforeNarrowing(placing []*Row) {
	var widening, narrowing []*Row
	for _, row := range placing {
		if row.OldConsumer != nil && row.Narrows() {
			narrowing = append(narrowing, row)
		} else {
			widening = append(widening, row)
		}
	}
	p.order.prefer(widening, narrowing)
}
