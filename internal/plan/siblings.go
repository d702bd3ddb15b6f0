package plan

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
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
	for _, row := range p.Writing() {
		if row.NewConsumer != nil && row.New.Retains(topology.RetentionWorkQueue) && p.server.Before(topology.V2_14) &&
			(row.Action == topology.Create || len(row.NewConsumer.Filters()) > 0) {
			p.checkCopiesOfWorkQueue(row)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.consumers)) {
		switch placing := slices.DeleteFunc(slices.Clone(p.consumers[name]), func(r *Row) bool { return !r.PlacesInterest() }); {
		case len(placing) == 0:
		case placing[0].New.Retains(topology.RetentionWorkQueue):
			p.checkWorkQueue(placing)
		case placing[0].Retains(topology.RetentionInterest):
			p.widenBeforeNarrowing(placing)
		}
	}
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

// checkWorkQueue keeps the filters of a workqueue's consumers apart at every step. The server checks
// that only on creation.
func (p *planner) checkWorkQueue(placing []*Row) {
	var filters []string
	var holders []*live.Consumer
	for _, seen := range p.requireConsumers(placing[0]) {
		if config := seen.Consumer(); !config.ServerOwned() {
			for _, filter := range config.Delivers() {
				filters, holders = append(filters, filter), append(holders, seen)
			}
		}
	}
	index := subject.NewIndex(filters)
	var placed []*topology.Consumer
	for _, row := range placing {
		p.requireConsumers(row)
		placed = append(placed, row.NewConsumer)
		for _, filter := range row.NewConsumer.Delivers() {
			for _, i := range index.Overlapping(filter) {
				switch other := p.byID[holders[i].ID]; {
				case other == row:
				case other != nil && other.Writes() && (other.NewConsumer == nil || !subject.OverlapsAny(other.NewConsumer.Delivers(), filter)):
					p.order.before(other, row)
				default:
					row.refuseFor(holders[i], reason.FiltersOverlap)
				}
			}
		}
	}
	// The contract cannot know this where another owner sets the retention.
	for _, clash := range topology.CheckWorkqueue(placing[0].New, placed) {
		placing[clash.Index].refuseInvalid(clash.Problem)
	}
}

// checkCopiesOfWorkQueue keeps a consumer that is written clear of the hidden one of each copy, which an old server counts like any other.
func (p *planner) checkCopiesOfWorkQueue(row *Row) {
	overlaps := func(s topology.Source) bool {
		return s.External == nil && s.Name == row.ID.Parent &&
			slices.ContainsFunc(s.Selects(), func(t topology.Transform) bool {
				selected, _ := t.Filters()
				return subject.OverlapsAny(row.NewConsumer.Delivers(), selected)
			})
	}
	for _, copied := range (estate{planner: p, asker: row}).Copies(row.ID.Parent) {
		switch other := p.byID[copied.ID]; {
		case row.Old != nil && slices.ContainsFunc(copied.KeptOrigins(), overlaps):
			row.refuse(reason.CopyOverlaps.About(copied.ID))
		case slices.ContainsFunc(copied.DroppedOrigins(), overlaps):
			p.order.prefer([]*Row{other}, []*Row{row})
		case slices.ContainsFunc(copied.AddedOrigins(), overlaps):
			p.order.prefer([]*Row{row}, []*Row{other})
		}
	}
}
