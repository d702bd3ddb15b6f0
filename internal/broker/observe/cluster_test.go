package observe_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// sickCluster holds, with messages and a consumer each, the stream ONn on server n alone and ALL on all three.
func sickCluster(t *testing.T) (*testbroker.Broker, live.Scope) {
	b := testbroker.Start(t, testbroker.Cluster())
	var scope live.Scope
	for name, config := range map[string]string{
		"ON1": `"placement":{"tags":["node:1"]}`, "ON2": `"placement":{"tags":["node:2"]}`, "ON3": `"placement":{"tags":["node:3"]}`, "ALL": `"num_replicas":3`,
	} {
		b.Must(t, "STREAM.CREATE."+name, fmt.Sprintf(`{"name":%q,%s}`, name, config))
		b.Must(t, "CONSUMER.CREATE."+name+".c", fmt.Sprintf(`{"stream_name":%q,"config":{"durable_name":"c"}}`, name))
		b.Fill(t, name, 3)
		scope.Streams, scope.Consumers = append(scope.Streams, name), append(scope.Consumers, topology.ConsumerID(name, "c"))
	}
	return b, scope
}

// wantNothingFalse holds at any moment of an election, so it does not depend on timing.
func wantNothingFalse(t *testing.T, observation *live.Observation, scope live.Scope, down ...string) {
	t.Helper()
	if got := states(observation, scope); got[live.NotFound] > 0 {
		t.Errorf("existing objects read as absent: %v", got)
	}
	for name, stream := range observation.Streams {
		if stream.State == live.Present && (stream.Messages != 3 || stream.Cluster.Leader == "") {
			t.Errorf("%s is present with %d messages under leader %q", name, stream.Messages, stream.Cluster.Leader)
		}
	}
	for _, name := range down {
		if stream, consumer := observation.Stream(name), observation.Consumer(topology.ConsumerID(name, "c")); stream.Known() || consumer.Known() {
			t.Errorf("%s is down, yet it is %s and its consumer %s", name, stream.State, consumer.State)
		}
	}
}

func TestStoppedServerMakesOnlyItsOwnStreamsUnknown(t *testing.T) {
	t.Parallel()
	b, scope := sickCluster(t)
	reader := connect(t, b.URL())
	healthy := read(t, reader, ample, scope)
	wantStates(t, healthy, scope, tally{live.Present: 8})
	if c := healthy.Stream("ALL").Cluster; c.Name != testbroker.ClusterName || c.Followers != 2 || b.Server(c.Leader) == nil {
		t.Errorf("cluster of ALL: %+v", c)
	}

	b.Servers[2].Stop()
	listed := scope
	listed.AllConsumers = true
	for _, scope := range []live.Scope{scope, listed} {
		testbroker.Eventually(t, "the other streams to be observed", func() error {
			observation := read(t, reader, 1500*time.Millisecond, scope)
			wantNothingFalse(t, observation, scope, "ON3")
			if got := states(observation, scope); got[live.Present] != 6 || got[live.Failed] != 2 {
				return fmt.Errorf("observed %v", got)
			}
			if observation.Stream("ALL").Cluster.Lagging != 1 {
				return errors.New("the stopped replica still counts as current")
			}
			return nil
		})
	}
}

func TestLostQuorumMakesNothingAbsentOrEmpty(t *testing.T) {
	t.Parallel()
	b, scope := sickCluster(t)
	reader := connect(t, b.URL())
	b.Servers[1].Stop()
	b.Servers[2].Stop()
	wantNothingFalse(t, read(t, reader, time.Second, scope), scope, "ON2", "ON3")
	scope.AllConsumers = true
	wantNothingFalse(t, read(t, reader, time.Second, scope), scope, "ON2", "ON3")
}
