package plan

import (
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const moreCapacity = "Ask for less, free some in an earlier apply, or have the account's limit raised."

// tier returns the limits for streams with so many replicas, and whether the account allows any.
// Where the account could not be read nothing is limited, and the server decides.
func (p *Plan) tier(replicas int64) (live.Tier, bool) {
	if p.Observation.Account.State != live.Present {
		return live.Tier{MaxMemory: topology.Unlimited, MaxStorage: topology.Unlimited}, true
	}
	tier, ok := p.Observation.Account.Tiers[p.tierName(replicas)]
	return tier, ok
}

func (p *Plan) tierName(replicas int64) string {
	if _, untiered := p.Observation.Account.Tiers[""]; untiered {
		return ""
	}
	return "R" + strconv.FormatInt(replicas, 10)
}

// pool is one kind of storage in one tier.
type pool struct{ tier, storage string }

func (p *Plan) poolOf(s *topology.Stream) pool { return pool{p.tierName(s.Replicas), s.Storage} }

func poolLimits(tier live.Tier, storage string) (total, perStream, reserved int64) {
	if storage == topology.StorageMemory {
		return tier.MaxMemory, tier.MemoryMaxStreamBytes, tier.ReservedMemory
	}
	return tier.MaxStorage, tier.StorageMaxStreamBytes, tier.ReservedStorage
}

// charge is what a stream reserves. Only an account without tiers pays for each replica.
func (p *Plan) charge(s *topology.Stream) int64 {
	if p.tierName(s.Replicas) == "" {
		return max(s.MaxBytes, 0) * s.Replicas
	}
	return max(s.MaxBytes, 0)
}

// growth is what a row adds to the reservations of its pool.
func (p *Plan) growth(row *Row) int64 {
	have, want := row.streams()
	if have != nil && p.poolOf(have) == p.poolOf(want) {
		return p.charge(want) - p.charge(have)
	}
	return p.charge(want)
}

// needsReservations reports whether the reported reservations, which count no replicas, could be too low for a row.
func (p *Plan) needsReservations(row *Row) bool {
	_, want := row.streams()
	tier, _ := p.tier(want.Replicas)
	total, _, _ := poolLimits(tier, want.Storage)
	return total > 0 && p.growth(row) > 0 && p.tierName(want.Replicas) == ""
}

// checkCapacity blocks the rows for which the account or the stream has no room. Room that this same
// apply frees is not counted, so the answer holds whatever the order of the writes.
func (p *Plan) checkCapacity() {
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
			if _, want := row.streams(); want != nil && row.Writes() && capped == (want.MaxBytes > 0) {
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

func (p *Plan) checkStreamCapacity(row *Row, reserved map[pool]int64, added map[string]int64) {
	have, want := row.streams()
	in := p.poolOf(want)
	tier, allowed := p.tier(want.Replicas)
	total, perStream, reported := poolLimits(tier, want.Storage)
	joins := have == nil || p.poolOf(have) != in
	switch growth := p.growth(row); {
	case !allowed:
		row.block("the account has no tier "+in.tier, "Use a replica count that the account has a tier for.")
	case joins && total == 0:
		row.block("the account has no "+want.Storage+" storage", moreCapacity)
	case tier.MaxBytesRequired && want.MaxBytes <= 0:
		row.block("the account requires max_bytes", "Declare max_bytes.")
	case perStream > 0 && want.MaxBytes > perStream:
		row.block("max_bytes is above the account's limit for one stream", moreCapacity)
	case tier.MaxConsumers > 0 && want.MaxConsumers > tier.MaxConsumers:
		row.block("max_consumers is above the account's limit", moreCapacity)
	case joins && tier.MaxStreams > 0 && tier.Streams+added[in.tier] >= tier.MaxStreams:
		row.block("the account has no room for another stream", moreCapacity)
	case growth > 0 && total > 0 && max(reserved[in], reported)+growth > total:
		row.block("the account has too little "+want.Storage+" storage left for max_bytes", moreCapacity)
	case have == nil && total > 0 && max(reserved[in], reported) >= total:
		row.block("all of the account's "+want.Storage+" storage is reserved", moreCapacity)
	default:
		reserved[in] = max(reserved[in], reported) + max(growth, 0)
		if joins {
			added[in.tier]++
		}
	}
}

// defaultMaxConsumers is the cap that servers from 2.15 put on an unlimited stream without showing it.
const defaultMaxConsumers = 1000

func (p *Plan) checkConsumerCapacity(stream *topology.Stream, rows []*Row) {
	tier, _ := p.tier(stream.Replicas)
	limit := stream.MaxConsumers
	if Tighter(limit, tier.MaxConsumers) {
		limit = tier.MaxConsumers
	}
	count := int64(p.Observation.Stream(stream.Name).ConsumerCount)
	cappedUnseen := limit <= 0 && count <= defaultMaxConsumers && !p.server.Before(topology.V2_15)
	for _, row := range rows {
		_, want := row.consumers()
		if want == nil || !row.Writes() {
			continue
		}
		if tier.MaxAckPending > 0 && want.MaxAckPending > tier.MaxAckPending {
			row.block("max_ack_pending is above the account's limit", "Declare a max_ack_pending within it.")
		}
		if row.Action != Create {
			continue
		}
		if count++; limit > 0 && count > limit {
			row.block("stream "+stream.Name+" has no room for another consumer", "Raise max_consumers on the stream or the account, or retire a consumer in an earlier apply.")
		} else if cappedUnseen && count > defaultMaxConsumers {
			row.block("stream "+stream.Name+" would pass the server's default of 1000 consumers", "Declare a higher max_consumers on the stream.")
		}
	}
}
