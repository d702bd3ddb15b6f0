package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// settleTime is how long a cluster may take to show a config that it has accepted. Copying messages
// to new replicas is not bound by it, only by the apply's timeout.
const settleTime = 10 * time.Second

// readBack waits until a write is in effect. On a cluster the reply can come before that.
func (r *run) readBack(ctx context.Context, step plan.Step) (seen *live.Object, err error) {
	row, giveUp := step.Row, time.Now().Add(settleTime)
	err = broker.Poll(ctx, func() (bool, error) {
		var err error
		seen, err = r.read(ctx, row.ID)
		absent, late := broker.ClassOf(err) == broker.Absent, time.Now().After(giveUp)
		switch {
		case step.Action == plan.Delete && absent:
			return true, nil
		case err != nil:
			return late || !absent, fmt.Errorf("it could not be read back: %w", err)
		case step.Action == plan.Delete:
			return late, errors.New("it is still there")
		}
		if unmet := step.Unmet(seen.Config); unmet != 0 {
			return late, fmt.Errorf("it reads back with other values in %s", strings.Join(row.FieldNames(unmet), ", "))
		}
		if topology.Owner(seen.Config) != row.Object.Contract {
			return late, errors.New("it reads back without its owner mark")
		}
		if !replicasReady(step, seen.Cluster) {
			return false, errors.New("its replicas are not all in place")
		}
		return true, nil
	})
	return seen, err
}

func replicasReady(step plan.Step, cluster live.Cluster) bool {
	var replicas int64
	moves := step.Want.Table().Set("num_replicas")
	switch want := step.Want.(type) {
	case *topology.Consumer:
		replicas = want.Replicas
	case *topology.Stream:
		if replicas = want.Replicas; want.Placement != nil {
			moves |= topology.StreamTable.Set("placement")
		}
	}
	// Any other write is in effect once the leader shows it, even with a replica down.
	if step.Changed&moves == 0 {
		return true
	}
	return (replicas == 0 || int64(cluster.Followers)+1 == replicas) && !cluster.Moving && cluster.Lagging == 0
}
