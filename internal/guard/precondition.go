package guard

import (
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var replicasCurrent = &Precondition{
	Notice: "Apply checks that every replica is current.", Passing: true,
	Unmet: func(f Facts) string {
		if cluster := f.Observation.Object(f.ID).Cluster; cluster.Lagging == 0 && !cluster.Moving {
			return ""
		}
		return "Not every replica is current, so the copy that is kept might be behind. Wait until they all are."
	},
}

var accountHasRoom = &Precondition{
	Notice: "Apply checks that the new replicas fit the account's limit.",
	Unmet: func(f Facts) string {
		name, tier, _ := f.Observation.Account.Tier(f.New.Replicas)
		pool, added := tier.Pool(f.New.Storage), f.New.Replicas-f.Old.Replicas
		if name != "" { // The stream moves to another tier, whose limit is for each replica.
			pool.Max, added = pool.Max*f.New.Replicas, f.New.Replicas
		} else { // The account's figure lags behind the stream's own.
			pool.Used = max(pool.Used, f.Old.Replicas*int64(f.stream().Bytes))
		}
		if needed := pool.Used + f.Replicated + added*int64(f.stream().Bytes); f.Observation.Account.State != live.Present || needed >= pool.Max {
			return fmt.Sprintf("With the new replicas the account would hold %d bytes of the %d that it may, and all its streams would refuse publishes. "+
				"Free some storage, or have the limit raised.", needed, pool.Max)
		}
		return ""
	},
}

var objectsFit = &Precondition{
	Notice: "Apply checks that the stored bytes fit the cap.",
	Unmet: func(f Facts) string {
		if f.New.MaxBytes == topology.Unlimited || f.stream().Bytes <= uint64(f.New.MaxBytes) {
			return ""
		}
		return fmt.Sprintf("The store holds %d bytes, which is more than the new cap. Delete objects first, or choose a larger cap.", f.stream().Bytes)
	},
}

var nothingShadowed = &Precondition{
	Notice: "A config cannot prove a store clean; apply checks that no subject holds two messages.",
	Unmet: func(f Facts) string {
		if f.stream().Messages <= f.stream().NumSubjects {
			return ""
		}
		return fmt.Sprintf("Some subjects hold more than one message (%d messages on %d subjects), and a write-once store would silently keep only the newest. "+
			"Decide which are right and remove the others first.", f.stream().Messages, f.stream().NumSubjects)
	},
}
