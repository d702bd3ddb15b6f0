package migrate_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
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
