package plan

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// tier returns the limits for streams with so many replicas, and whether the account allows any.
func (p *Plan) tier(replicas int64) (tier live.Tier, allowed bool) {
	_, tier, allowed = p.Observation.Account.Tier(replicas)
	return tier, allowed
}

func (p *Plan) tierName(replicas int64) string {
	name, _, _ := p.Observation.Account.Tier(replicas)
	return name
}

// pool is one kind of storage in one tier.
type pool struct{ tier, storage string }

func (p *Plan) poolOf(s *topology.Stream) pool { return pool{p.tierName(s.Replicas), s.Storage} }

// charge is what a stream reserves. Only an account without tiers pays for each replica.
func (p *Plan) charge(s *topology.Stream) int64 {
	if p.tierName(s.Replicas) == "" {
		return max(s.MaxBytes, 0) * s.Replicas
	}
	return max(s.MaxBytes, 0)
}

// checkCapacity refuses the rows for which the account or the stream has no room. Room that this same
// apply frees is not counted, so the answer holds whatever the order of the writes.
func (p *planner) checkCapacity() {
	reserved, added := map[pool]int64{}, map[string]int64{}
	if p.Observation.StreamsListed.State == live.Present {
		for _, seen := range p.Observation.Streams {
			if config := seen.Stream(); config != nil {
				reserved[p.poolOf(config)] += p.charge(config)
			}
		}
	}
	// A stream without max_bytes needs some room left, whichever is written first, so those are judged last.
	for _, capped := range []bool{true, false} {
		for _, row := range p.Rows {
			if row.writesStream() && capped == (row.New.MaxBytes > 0) && p.Observation.Account.Tiers != nil {
				p.checkStreamCapacity(row, reserved, added)
			}
		}
	}
	for name, rows := range p.consumers {
		if stream := p.resultingStream(name); stream != nil {
			p.checkConsumerCapacity(stream, rows)
		}
	}
}

func (p *planner) checkStreamCapacity(row *Row, reserved map[pool]int64, added map[string]int64) {
	want, in := row.New, p.poolOf(row.New)
	tier, allowed := p.tier(want.Replicas)
	limits, joins, growth := tier.Pool(want.Storage), row.Old == nil || p.poolOf(row.Old) != in, p.charge(want)
	if !joins {
		growth -= p.charge(row.Old)
	}
	// The reported reservations count no replicas, so an account without tiers needs them added up.
	if limits.Max > 0 && (growth > 0 || joins) && in.tier == "" {
		p.requireAllStreams(row)
	}
	switch taken := max(reserved[in], limits.Reserved); {
	case !allowed:
		row.refuse(reason.NoTier.With(in.tier))
	case tier.MaxBytesRequired && want.MaxBytes <= 0:
		row.refuse(reason.MaxBytesRequired)
	case limits.MaxPerStream > 0 && want.MaxBytes > limits.MaxPerStream:
		row.refuse(reason.AboveAccountLimit.In(topology.SetOf(stream.MaxBytes)))
	case tier.MaxConsumers > 0 && want.MaxConsumers > tier.MaxConsumers:
		row.refuse(reason.AboveAccountLimit.In(topology.SetOf(stream.MaxConsumers)))
	case joins && tier.MaxStreams > 0 && tier.Streams+added[in.tier] >= tier.MaxStreams:
		row.refuse(reason.NoRoomForStream)
	case joins && limits.Max == 0, limits.Max > 0 && (growth > 0 && taken+growth > limits.Max || row.Old == nil && taken >= limits.Max):
		row.refuse(reason.NoStorage.With(want.Storage))
	default:
		if reserved[in] = taken + max(growth, 0); joins {
			added[in.tier]++
		}
	}
}

// defaultMaxConsumers is the cap that servers from 2.15 put on an unlimited stream without showing it.
const defaultMaxConsumers = 1000

func (p *planner) checkConsumerCapacity(stream *topology.Stream, rows []*Row) {
	tier, _ := p.tier(stream.Replicas)
	limit, count := stream.MaxConsumers, int64(p.Observation.Stream(stream.Name).ConsumerCount)
	if topology.Tighter(limit, tier.MaxConsumers) {
		limit = tier.MaxConsumers
	}
	if limit <= 0 && count <= defaultMaxConsumers && !p.server.Before(topology.V2_15) {
		limit = defaultMaxConsumers
	}
	for _, row := range rows {
		if row.NewConsumer == nil || !row.Writes() {
			continue
		}
		if tier.MaxAckPending > 0 && row.NewConsumer.MaxAckPending > tier.MaxAckPending {
			row.refuse(reason.AboveAccountLimit.In(topology.SetOf(consumer.MaxAckPending)))
		}
		if row.Action != topology.Create {
			continue
		}
		if count++; limit > 0 && count > limit {
			row.refuse(reason.NoRoomForConsumer.About(topology.StreamID(stream.Name)))
		}
	}
}
