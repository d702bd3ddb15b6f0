package apply

import (
	"context"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// settleTime is how long a cluster may take to show a config that it has accepted. Copying messages
// to new replicas is not bound by it, only by the apply's timeout.
const settleTime = 10 * time.Second

// readBack waits until a write is in effect. On a cluster the reply can come before that.
func readBack(ctx context.Context, reader *broker.Reader, step plan.Step) (seen *live.Object, err error) {
	giveUp := time.Now().Add(settleTime)
	err = broker.Poll(ctx, func() (bool, error) {
		var err error
		seen, err = reader.Object(ctx, step.Row.ID)
		absent, late := broker.ClassOf(err) == broker.Absent, time.Now().After(giveUp)
		switch {
		case step.Action == topology.Delete && absent:
			return true, nil
		case err != nil:
			return late || !absent, reason.NotReadBack.With(err.Error())
		case step.Action == topology.Delete:
			return late, reason.StillThere
		case step.Unmet(seen.Config) != 0:
			return late, reason.ReadsBackWrong.In(step.Unmet(seen.Config))
		case topology.Owner(seen.Config) != step.Row.Mark:
			return late, reason.ReadsBackWrong.In(seen.Config.Table().Set("metadata"))
		case !replicasReady(step, seen.Cluster):
			return false, reason.ReplicasNotReady
		}
		return true, nil
	})
	return seen, err
}

func replicasReady(step plan.Step, cluster live.Cluster) bool {
	var replicas int64
	var moves bool
	switch want := step.Want.(type) {
	case *topology.Consumer:
		replicas, moves = want.Replicas, step.Changed.Has(topology.OfConsumer.Replicas)
	case *topology.Stream:
		replicas, moves = want.Replicas, step.Changed.Has(topology.OfStream.Replicas) || want.Placement != nil && step.Changed.Has(topology.OfStream.Placement)
	}
	// Any other write is in effect once the leader shows it, even with a replica down.
	return !moves || cluster.Healthy(replicas)
}
