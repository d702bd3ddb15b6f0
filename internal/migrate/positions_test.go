package migrate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func (s *site) send(subjects ...string) {
	s.Helper()
	for _, subject := range subjects {
		_, err := s.broker.Conn.Request(subject, nil, 5*time.Second)
		must(s, err)
	}
}

func (s *site) next(acknowledge bool) *nats.Msg {
	s.Helper()
	m, err := s.broker.Conn.Request("$JS.API.CONSUMER.MSG.NEXT.A.c", nil, 5*time.Second)
	if must(s, err); acknowledge {
		must(s, m.AckSync())
	}
	return m
}

func (s *site) awaitStored(stream string, want int64) {
	s.Helper()
	testbroker.Eventually(s, "messages to go", func() error {
		if stored := s.info(stream).Get("state.messages").Int(); stored != want {
			return fmt.Errorf("%s has %d, want %d", stream, stored, want)
		}
		return nil
	})
}

func TestAConsumerThatNeverDeliveredKeepsItsStart(t *testing.T) {
	for _, policy := range []string{"new", "last", "last_per_subject, filter_subject: a.>"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			consumer := "}; c{deliver_policy: " + policy + "}"
			s.declare(denying + consumer).converge()
			s.send("a.1", "a.1", "a.1")
			s.declare(allowing + consumer).approve(0).converge()
			s.wantNext("A", "c", 1, 2, 3)
		})
	}
}

func TestMorePendingMessagesThanTheJournalTakesAreMigrated(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbroker.Config("max_payload: 16384"))
	const consumer, pending = "}; c{ack_wait: 5m, max_ack_pending: 5000}", 4000
	s.declare(denying + consumer).converge()
	s.broker.Fill(s, "a.1", pending)
	for range pending {
		s.next(false)
	}
	s.declare(allowing + consumer).approve(pending).converge()
	if info := s.broker.Must(s, "CONSUMER.INFO.A.c", nil); info.Get("num_pending").Int()+info.Get("num_ack_pending").Int() != pending {
		t.Errorf("want all %d still owed: %s", pending, info)
	}
}

func TestWhatAnInterestStreamCouldLoseIsCounted(t *testing.T) {
	const interest = ", retention: interest"
	for name, c := range map[string]struct{ old, new, count string }{
		"given up, in its consumer's migration": {denying + interest + "}; c{max_deliver: 1}", denying + interest + "}; c{max_deliver: 1, max_waiting: 5}", "removes up to 1 of 2"},
		"given up, in its own":                  {denying + interest + "}; c{max_deliver: 1}", allowing + interest + "}; c{max_deliver: 1}", "removes up to 1 of 2"},
		"evicted while it keeps everything":     {denying + interest + ", max_msgs: 50}; c{max_deliver: 1}", allowing + interest + ", max_msgs: 50}; c{max_deliver: 1}", "removes up to 2 of 2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.declare(c.old).approve(0).converge()
			s.send("a.1", "a.1", "a.1")
			must(s, s.next(false).Nak())
			s.next(true)
			s.awaitStored("A", 2)
			s.declare(c.new).approve(0).wantFailure(c.count)
			s.awaitStored("A", 2)
		})
	}
}

func TestARefusalOfPullsThatLandsLateIsLifted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(denying + "}; c{}").converge()
	s.send("a.1")
	s.at(procedure.CheckReplicas, func() {
		config, err := sjson.Set(s.broker.Must(s, "CONSUMER.INFO.A.c", nil).Get("config").Raw, "max_expires", int64(procedure.ShortestPull))
		must(s, err)
		s.broker.Must(s, "CONSUMER.CREATE.A.c", `{"stream_name":"A","config":`+config+`}`)
	})
	s.declare(allowing + "}; c{}").approve(0).converge()
	s.wantNext("A", "c", 1)
}

func TestAConsumerWhoseFloorWasEvictedKeepsItsPosition(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_12)
	s.declare("A{storage: memory, max_msgs: 3}; c{filter_subject: a.x, ack_wait: 1s}").converge()
	s.send("a.x", "a.y", "a.y")
	s.next(true)
	s.send("a.x")
	s.next(false)
	s.send("a.y")
	s.declare("A{storage: file, max_msgs: 3}; c{filter_subject: a.x, ack_wait: 1s}").approve(0).converge()
	s.wantNext("A", "c", 4)
}

func TestAConsumerThatStopsAcknowledgingIsInSyncAfterwards(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; c{}").converge()
	s.declare("A{}; c{ack_policy: none}").approve(0).converge()
}

func TestAPushConsumerGoesOnWithoutANewPublish(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; c{deliver_subject: out.c}").converge()
	inbox, err := s.broker.Conn.SubscribeSync("out.c")
	must(t, err)
	s.send("a.x")
	_, err = inbox.NextMsg(5 * time.Second)
	must(t, err)
	s.declare("A{}; c{deliver_subject: out.c, mem_storage: true}").approve(0).converge()
	_, err = inbox.NextMsg(3 * time.Second)
	must(t, err)
}

// pinning returns a site on a server that can place a consumer only with opt_start_seq, and has a relay.
func pinning(t *testing.T, declared string) *site {
	t.Helper()
	t.Parallel()
	s := newSite(t)
	if s.server().Before(topology.V2_12) || !s.server().Before(topology.V2_14) {
		t.Skip("only 2.12 relays and pins")
	}
	s.declare(declared).converge()
	s.send("a.x", "a.x", "a.y", "a.y")
	s.next(true)
	return s
}

func TestAPinnedConsumerDoesNotStrandAWorkqueue(t *testing.T) {
	s := pinning(t, "A{}; c{}")
	s.declare("A{}; c{max_waiting: 10}").approve(0).converge()
	s.declare("A{retention: workqueue}; c{max_waiting: 10}").approve(10).wantUnfenced("does not fit")
}

func TestAPinDoesNotRaiseACountDuringTheApply(t *testing.T) {
	s := pinning(t, "A{storage: memory}; c{filter_subject: a.x}")
	s.declare("A{storage: file}; c{filter_subject: a.x, inactive_threshold: 1h}").approve(0)
	s.wantUnfenced("2.15")
}
