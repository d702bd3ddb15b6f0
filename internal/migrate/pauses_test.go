package migrate_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/sourcegraph/conc"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func TestABusyReaderIsServedWhileAnIdleOnesPullRunsOut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const consumers = "}; c{filter_subject: a.busy}; d{filter_subject: a.idle}"
	s.declare(denying + consumers).converge()
	config := func(name string) int64 {
		return s.broker.Must(s, "CONSUMER.INFO.A."+name, nil).Get("config.max_expires").Int()
	}
	busy, err := s.broker.JS.Consumer(t.Context(), "A", "c")
	must(t, err)
	var received atomic.Int64
	consuming, err := busy.Consume(func(msg jetstream.Msg) { _ = msg.Ack(); received.Add(1) }, jetstream.PullExpiry(pullExpiry))
	must(t, err)
	defer consuming.Stop()
	idle, err := s.broker.JS.Consumer(t.Context(), "A", "d")
	must(t, err)
	pull, err := idle.Fetch(1, jetstream.FetchMaxWait(time.Minute))
	must(t, err)

	// The idle reader's pull ends only when the busy one has had several pulls' worth since it was refused.
	ended := make(chan int64)
	go func() {
		for goal := int64(0); (goal == 0 || received.Load() < goal) && config("c") == 0 && pace(t.Context(), time.Millisecond); {
			for range 20 {
				_ = s.broker.Conn.Publish("a.busy", nil)
			}
			if goal == 0 && config("d") != 0 {
				goal = received.Load() + 2000
			}
		}
		refusing := config("c")
		_ = s.broker.Conn.Publish("a.idle", nil)
		for msg := range pull.Messages() {
			_ = msg.Ack()
		}
		ended <- refusing
	}()
	s.declare(allowing + consumers).approve(acknowledgedAtMost).converge()
	if <-ended != 0 {
		t.Error("the busy consumer refused pulls while the idle one still had one waiting")
	}
}

// Followers forget all pulls with a reply subject once one is filled. Here the first is, and a second still waits.
// The first refusal is lost, as in an election, so that stopping has taken long before the wait begins.
func TestNoPullOfABusyReaderIsDroppedInSilenceOnACluster(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbroker.Cluster())
	s.declare(denying + "}; c{ack_policy: none}").converge()
	tap := s.broker.Tap(s)
	s.settings.Servers = []string{tap.URL()}
	s.options.Migration.BusyWait = 18 * time.Second // A tenth of it is less than a lost write costs.
	const batch = 300
	var ended atomic.Int64
	inbox := nats.NewInbox()
	_, err := s.broker.Conn.Subscribe(inbox, func(msg *nats.Msg) {
		if ended.Add(1); msg.Header.Get("Status") != "" {
			ended.Add(batch)
		}
	})
	must(t, err)
	var publishing conc.WaitGroup
	defer publishing.Wait()
	s.at(procedure.StopConsumers, func() {
		for _, size := range []int{1, batch} {
			must(t, s.broker.Conn.PublishRequest("$JS.API.CONSUMER.MSG.NEXT.A.c", inbox, fmt.Appendf(nil, `{"batch":%d,"expires":%d}`, size, time.Hour)))
		}
		s.awaitConsumer("c", "num_waiting")
		tap.Drop(testbroker.Subject("CONSUMER.CREATE.A.c"))
		publishing.Go(func() {
			for range 3 {
				_ = s.broker.Conn.Publish("a.1", nil)
			}
			s.awaitConsumer("c", "config.max_expires")
			for i := 0; i <= batch && pace(t.Context(), time.Millisecond); i++ {
				_ = s.broker.Conn.Publish("a.1", nil)
			}
		})
	})
	s.declare(denying + "}; c{ack_policy: none, max_waiting: 5}").approve(acknowledgedAtMost).converge()
	testbroker.Eventually(s, "the pulls to be filled or sent back", func() error {
		if ended.Load() <= batch {
			return fmt.Errorf("%d messages came, and no status", ended.Load())
		}
		return nil
	})
}

func TestARelayReadsEachOriginOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_15)
	s.declare(denying + "}").converge()
	s.fillWith(200, 1)
	tap := s.broker.Tap(s)
	s.settings.Servers = []string{tap.URL()}
	s.declare(allowing + "}").approve(0).converge()
	got := strings.ReplaceAll(strings.Join(tap.Subjects(testbroker.Subject("STREAM.SNAPSHOT")), " "), "$JS.API.STREAM.SNAPSHOT.", "")
	if copied := procedure.CopyPrefix + "A"; got != "A "+copied+" "+copied+" A" {
		t.Errorf("want a snapshot of each stream to copy it and one to check it, got %s", got)
	}
}

// holdUp has an idle consumer hold a pull as the migration begins to stop consumers, and then runs a hook beside it.
func (s *site) holdUp(wait time.Duration, meanwhile func()) {
	idle, err := s.broker.JS.CreateConsumer(s.Context(), "A", jetstream.ConsumerConfig{Durable: "idle", FilterSubject: "a.idle"})
	must(s, err)
	var hooks conc.WaitGroup
	s.Cleanup(hooks.Wait)
	s.at(procedure.StopConsumers, func() {
		_, err := idle.Fetch(1, jetstream.FetchMaxWait(wait))
		must(s, err)
		s.awaitConsumer("idle", "num_waiting")
		hooks.Go(meanwhile)
	})
}

func (s *site) awaitConsumer(name, field string) {
	testbroker.Eventually(s, name+" to have "+field, func() error {
		info, err := s.broker.Request("CONSUMER.INFO.A."+name, nil)
		if err == nil && info.Get(field).Int() == 0 {
			return errors.New("it has none")
		}
		return err
	})
}

func TestAStoppedConsumerOutlivesItsInactiveThreshold(t *testing.T) {
	const brief = "}; c{inactive_threshold: 1s"
	for name, c := range map[string]struct {
		new  string
		step procedure.Step
	}{
		"on the original":      {allowing + brief + "}", procedure.CountLoss},
		"on the successor":     {allowing + brief + "}", procedure.StartConsumers},
		"in its own migration": {denying + brief + ", max_waiting: 5}", procedure.StartConsumers},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			// The threshold is set only once the application is pulling.
			s.declare(denying + "}; c{}").converge()
			tr := s.startTraffic()
			oneReader(tr)
			s.declare(denying + brief + "}").approve(guard.AnyCost).converge()
			s.at(c.step, func() { pace(t.Context(), 3*time.Second) })
			s.declare(c.new).approve(0).converge()
			tr.finish("A")
		})
	}
}

func TestAnUpdateOfAConsumerThatAwaitsItsTurnIsKept(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_14)
	s.declare(denying + "}").converge()
	config := jetstream.ConsumerConfig{Durable: "c", MaxRequestExpires: 2 * time.Second}
	_, err := s.broker.JS.CreateConsumer(t.Context(), "A", config)
	must(t, err)
	s.holdUp(3*time.Second, func() {
		s.awaitConsumer("idle", "config.max_expires")
		config.MaxRequestExpires = time.Minute
		if _, err := s.broker.JS.UpdateConsumer(t.Context(), "A", config); err != nil {
			t.Error(err)
		}
	})
	s.declare(allowing + "}").approve(0).converge()
	if got := time.Duration(s.broker.Must(t, "CONSUMER.INFO.A.c", nil).Get("config.max_expires").Int()); got != time.Minute {
		t.Errorf("max_expires is %s, want the application's minute", got)
	}
}

// A real catch-up of that length takes gigabytes, so the replies are edited to show one.
func TestAReplicaThatIsCatchingUpIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbroker.Cluster())
	s.need(topology.V2_15)
	s.options.Migration.Patience = 4 * time.Second
	s.declare(denying + "}").converge()
	s.fillWith(10, 1)
	tap := s.broker.Tap(s)
	s.settings.Servers = []string{tap.URL()}
	var lag atomic.Int64
	lag.Store(30)
	s.at(procedure.Copy, func() {
		for range lag.Load() {
			tap.EditReply(testbroker.Subject("STREAM.INFO."+procedure.CopyPrefix), func(reply []byte) []byte {
				edited, _ := sjson.SetRawBytes(reply, "cluster.replicas.0", fmt.Appendf(nil, `{"current":false,"lag":%d}`, lag.Add(-1)))
				return edited
			})
		}
	})
	if s.declare(allowing + "}").approve(0).converge(); lag.Load() != 0 {
		t.Errorf("the migration went on at a lag of %d", lag.Load())
	}
}
