package plan

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// checkStreamsWithConsumers applies the rules that span a stream and all its consumers, declared or not.
func (p *Plan) checkStreamsWithConsumers(order *order) {
	for _, row := range p.Rows {
		if row.ID.IsStream() && row.Action == Update && row.Writes() {
			p.checkConsumerLimits(row, order)
			p.checkDeliveryCycles(row)
		}
	}
	for name, rows := range p.consumers {
		switch stream := p.resultingStream(name); {
		case !slices.ContainsFunc(rows, (*Row).Writes):
		case hasRetention(stream, topology.RetentionWorkQueue):
			p.checkWorkQueue(name, order)
		case hasRetention(stream, topology.RetentionInterest), hasRetention(p.Observation.Stream(name).Stream(), topology.RetentionInterest):
			widenBeforeNarrowing(rows, order)
		}
	}
}

func (p *Plan) checkConsumerLimits(row *Row, order *order) {
	if !row.changes("consumer_limits") {
		return
	}
	have, want := row.streams()
	consumers, known := ConsumersOf(p.Observation, want.Name)
	if !known.Known() {
		row.unobserved("its consumers", known)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(consumers)) {
		config := consumers[name].Consumer()
		switch c := p.byID[topology.ConsumerID(want.Name, name)]; {
		case !exceeds(config, want.ConsumerLimits, p.server):
		case c != nil && c.Writes() && p.canGoFirst(c, have, want):
			order.before(c, row)
		case cannotInherit(config, want.ConsumerLimits):
			row.block("consumer "+name+" pushes without acknowledgments, so it cannot inherit max_ack_pending from consumer_limits",
				"Give that consumer max_ack_pending: unlimited in an earlier apply.")
		case above(config, want.ConsumerLimits):
			row.block("consumer "+name+" does not fit the new consumer_limits", "Bring that consumer within them in an earlier apply.")
		default:
			row.block("this server refuses consumer_limits that leave out a setting which consumer "+name+" has",
				"Declare both max_ack_pending and inactive_threshold in consumer_limits, or upgrade the server.")
		}
	}
}

// canGoFirst reports whether a consumer that is in the way of new limits can be put right under the old ones.
func (p *Plan) canGoFirst(consumer *Row, have, want *topology.Stream) bool {
	_, next := consumer.consumers()
	if next == nil {
		// It would let go of its messages before any successor could hold them.
		return have.Retention != topology.RetentionInterest
	}
	old := have.ConsumerLimits
	inherits := old.InactiveThreshold > 0 && next.InactiveThreshold == 0 ||
		old.MaxAckPending > 0 && (next.MaxAckPending == 0 || consumer.LeftToServer&topology.ConsumerTable.Set("max_ack_pending") != 0)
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
func (p *Plan) checkDeliveryCycles(row *Row) {
	claimed := claimedSubjects(row)
	if len(claimed) == 0 {
		return
	}
	consumers, _ := ConsumersOf(p.Observation, row.ID.Stream())
	for _, name := range slices.Sorted(maps.Keys(consumers)) {
		if config := consumers[name].Consumer(); config.Push() && !config.Direct && overlapsAny(claimed, []string{config.DeliverSubject}) {
			row.block("its new subjects capture what its consumer "+name+" pushes", "Give that consumer another deliver_subject in an earlier apply.")
		}
	}
}

// widenBeforeNarrowing lets consumers of an interest stream take hold of messages before others let go of them.
func widenBeforeNarrowing(consumers []*Row, order *order) {
	var widening, narrowing []*Row
	for _, row := range consumers {
		switch have, want := row.consumers(); {
		case !row.Writes() || !row.placesInterest():
		case have == nil || coversAll(want, have):
			widening = append(widening, row)
		default:
			narrowing = append(narrowing, row)
		}
	}
	order.preferAll(widening, narrowing)
}

// checkWorkQueue keeps the filters of a workqueue's consumers apart at every step. The server checks
// that only on creation.
func (p *Plan) checkWorkQueue(stream string, order *order) {
	consumers, known := ConsumersOf(p.Observation, stream)
	var filters, holders []string
	for _, name := range slices.Sorted(maps.Keys(consumers)) {
		if config := consumers[name].Consumer(); !config.Direct && !config.Sourcing {
			for _, f := range filtersOf(config) {
				filters, holders = append(filters, f), append(holders, name)
			}
		}
	}
	index := subject.NewIndex(filters)
	var placing []*Row
	var placed []*topology.Consumer
	for _, row := range p.consumers[stream] {
		_, want := row.consumers()
		if !row.Writes() || !row.placesInterest() {
			continue
		}
		placing, placed = append(placing, row), append(placed, want)
		if !known.Known() {
			row.unobserved("the workqueue's other consumers", known)
		}
		for _, filter := range filtersOf(want) {
			for _, i := range index.Overlapping(filter) {
				if holders[i] != row.ID.Name {
					p.takeOverFilter(row, filter, topology.ConsumerID(stream, holders[i]), order)
				}
			}
		}
	}
	// The contract cannot know this where another owner sets the retention.
	for _, clash := range topology.CheckWorkqueue(p.resultingStream(stream), placed) {
		blockFor(placing[clash.Index], []topology.Problem{clash.Problem})
	}
}

func (p *Plan) takeOverFilter(row *Row, filter string, holder topology.ID, order *order) {
	if other := p.byID[holder]; other != nil && other.Writes() {
		if _, next := other.consumers(); next == nil || !overlapsAny(filtersOf(next), []string{filter}) {
			order.before(other, row)
			return
		}
	}
	row.block("on a workqueue its filter may not overlap that of consumer "+holder.Name,
		"Narrow one of the filters, or name "+holder.String()+" in retire; its unacknowledged messages stay for the successor.")
}
