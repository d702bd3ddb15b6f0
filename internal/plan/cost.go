package plan

import (
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Count is a number of messages that is exact for the instant of reading, or else an upper bound.
type Count struct {
	Messages uint64
	Exact    bool
}

// Cost is what a guarded row would cost now. It changes with traffic, so it never goes into a row's line.
type Cost struct {
	// Stored is what the stream holds.
	Stored uint64
	// Removed messages leave the stream, and Skipped ones stay but are never delivered.
	Removed, Skipped Count
	// Drained messages leave an origin, and Repeated ones are copied from it a second time.
	Drained, Repeated Count
	// Uncounted is set where a part of the cost has no bound that this connection can see.
	Uncounted bool
	// Unprocessed lists the consumers that have yet to process some of the removed messages, worst first.
	Unprocessed []Unprocessed
	// Obstacle is a failed check that no approval overrides; empty when there is none.
	Obstacle string
}

// Unprocessed is one consumer's share of the removed messages.
type Unprocessed struct {
	Consumer string
	Count
}

// Messages is the number that an approval must reach.
func (c Cost) Messages() uint64 {
	return max(c.Removed.Messages, c.Skipped.Messages) + c.Drained.Messages + c.Repeated.Messages
}

// Passes reports whether a row may be written at a cost.
func (r *Row) Passes(c Cost) bool { return r.Approved && c.Obstacle == "" && c.Messages() <= r.Allowed }

// Obstacle runs the checks of a row's guards that do not depend on the approval.
func (r *Row) Obstacle(observation *live.Observation) string {
	stream, seen := observation.Stream(r.ID.Stream()), observation.Object(r.ID)
	_, want := r.streams()
	switch {
	case r.Has(ReplicaChange) && (seen.Cluster.Lagging > 0 || seen.Cluster.Moving):
		return "Not every replica is current, so the copy that is kept might be behind. Wait until they all are."
	case r.Has(ContractHardening) && stream.Messages > stream.NumSubjects:
		return fmt.Sprintf("Some subjects hold more than one message (%d messages on %d subjects), and a write-once store would silently keep only the newest. "+
			"Decide which are right and remove the others first.", stream.Messages, stream.NumSubjects)
	case r.Has(ArtifactCap) && want.MaxBytes != topology.Unlimited && stream.Bytes > uint64(want.MaxBytes):
		return fmt.Sprintf("The store holds %d bytes, which is more than the new cap. Delete objects first, or choose a larger cap.", stream.Bytes)
	default:
		return ""
	}
}
