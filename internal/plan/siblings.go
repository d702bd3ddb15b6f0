package plan

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/subject"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// checkStreamsWithConsumers applies the rules that span a stream and all its consumers, declared or not.
func (p *Plan) checkStreamsWithConsumers(order *order) {
	for _, row := range p.Rows {
		if row.ID.IsStream() && row.Action == Update && row.Writes() {
			p.checkConsumerLimits(row, order)
			p.putConsumersBeforeInterest(row, order)
		}
	}
	for name, rows := range p.consumers {
		if hasRetention(p.resultingStream(name), topology.RetentionWorkQueue) && slices.ContainsFunc(rows, (*Row).Writes) {
			p.checkWorkQueue(name, order)
		}
	}
}

func (p *Plan) checkConsumerLimits(row *Row, order *order) {
	if !row.changes("consumer_limits") {
		return
	}
	have, want := row.streams()
	consumers, known := ConsumersOf(p.Snapshot, want.Name)
	if !known.Known() {
		row.unobserved("its consumers", known)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(consumers)) {
		if !exceeds(consumers[name].Consumer(), want.ConsumerLimits, p.server) {
			continue
		}
		if c := p.byID[topology.ConsumerID(want.Name, name)]; c != nil && c.Writes() {
			if _, next := c.consumers(); next == nil || !exceeds(next, want.ConsumerLimits, p.server) && !above(next, have.ConsumerLimits) {
				order.before(c, row)
				continue
			}
		}
		row.block("consumer "+name+" does not fit the new consumer_limits", "Bring that consumer within them in an earlier apply.")
	}
}

// exceeds reports whether a consumer makes the server refuse new limits.
func exceeds(c *topology.Consumer, limits topology.ConsumerLimits, server topology.Version) bool {
	// Older servers compare with a limit that is not set as with zero.
	return above(c, limits) || server.Before(topology.V2_12) &&
		(c.MaxAckPending > limits.MaxAckPending || c.InactiveThreshold > limits.InactiveThreshold)
}

func above(c *topology.Consumer, limits topology.ConsumerLimits) bool {
	return limits.MaxAckPending > 0 && c.MaxAckPending > limits.MaxAckPending ||
		limits.InactiveThreshold > 0 && c.InactiveThreshold > limits.InactiveThreshold
}

// putConsumersBeforeInterest lets new consumers claim the stored messages before the stream drops the unclaimed.
func (p *Plan) putConsumersBeforeInterest(row *Row, order *order) {
	_, want := row.streams()
	if !row.changes("retention") || want.Retention != topology.RetentionInterest {
		return
	}
	if row.changes("consumer_limits", "max_consumers", "num_replicas") {
		return
	}
	for _, c := range p.consumers[want.Name] {
		if c.Action == Create && c.Writes() {
			order.before(c, row)
		}
	}
}

// checkWorkQueue keeps the filters of a workqueue's consumers apart at every step. The server checks
// that only on creation.
func (p *Plan) checkWorkQueue(stream string, order *order) {
	consumers, known := ConsumersOf(p.Snapshot, stream)
	var filters, holders []string
	for _, name := range slices.Sorted(maps.Keys(consumers)) {
		if config := consumers[name].Consumer(); !config.Direct && !config.Sourcing {
			for _, f := range filtersOf(config) {
				filters, holders = append(filters, f), append(holders, name)
			}
		}
	}
	index := subject.NewIndex(filters)
	for _, row := range p.consumers[stream] {
		_, want := row.consumers()
		if !row.Writes() || want == nil || row.Action == Update && !row.changes("filter_subject", "filter_subjects") {
			continue
		}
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
