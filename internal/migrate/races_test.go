package migrate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// These tests have an application act at the worst moment of a migration.

// killAt applies until a step begins, and there cuts the run off from the broker for good.
func (s *site) killAt(step procedure.Step) {
	tap, settings := s.broker.Tap(s), s.settings
	settings.Servers = []string{tap.URL()}
	s.options.Migration.Patience = 2 * time.Second
	s.Log(describe(s.at(step, tap.Close).prepare(settings)(s.Context())))
	s.options.Migration.Patience = 0
}

// convergeAtLast allows an apply to be undone once.
func (s *site) convergeAtLast() {
	s.Helper()
	if outcome := s.apply(); !outcome.Succeeded() && !strings.Contains(failure(outcome), "was undone") {
		s.Fatal(failure(outcome))
	}
	s.approve(0).converge()
}

func TestAMessageAcknowledgedDuringTheCopyDoesNotComeBack(t *testing.T) {
	for _, step := range []procedure.Step{procedure.VerifyCopy, procedure.DetachReaders} {
		t.Run(string(step), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.declare("A{retention: workqueue}; c{ack_wait: 5m}").converge()
			s.broker.Fill(s, "a.1", 5)
			held := s.next(false)
			s.at(step, func() { must(s, held.AckSync()) })
			s.declare("A{retention: limits}; c{ack_wait: 5m}").approve(0).convergeAtLast()
			s.wantNext("A", "c", 2, 3, 4, 5)
		})
	}
}

func TestAMessageDeletedDuringTheCopyDoesNotComeBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const unrelayable = ", consumer_limits: {max_ack_pending: 500}}; c{}"
	s.declare(denying + unrelayable).converge()
	s.broker.Fill(s, "a.1", 5)
	s.at(procedure.VerifyCopy, func() { s.deleteMessages("A", 2) })
	s.declare(allowing + unrelayable).approve(0).convergeAtLast()
	s.wantNext("A", "c", 1, 3, 4, 5)
}

func TestAcknowledgmentsAfterTheCountRepeatNoMoreThanWasApproved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_12) // A stop and copy before that keeps the consumer's files as they were copied.
	s.declare(denying + "}; c{ack_wait: 5m}").converge()
	s.broker.Fill(s, "a.1", 5)
	s.next(false)
	held := []*nats.Msg{s.next(false), s.next(false), s.next(false)}
	s.at(procedure.DetachReaders, func() {
		for _, m := range held {
			must(s, m.AckSync())
		}
	})
	if outcome := s.declare(allowing + "}; c{ack_wait: 5m}").approve(0).apply(); !outcome.Succeeded() {
		s.wantFailure("brings the count to 3")
	} else if pending := s.broker.Must(s, "CONSUMER.INFO.A.c", nil); pending.Get("num_pending").Int()+pending.Get("num_ack_pending").Int() != 2 {
		t.Errorf("want messages 1 and 5 left: %s", pending)
	}
}

func TestAMessageThatSupersedesAnotherAndExpiresStrandsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_12)
	const settings = ", allow_msg_ttl: true, max_msgs_per_subject: 1}; c{}"
	s.declare("A{storage: memory" + settings).approve(0).converge()
	s.send("a.1", "a.2")
	s.declare("A{storage: file" + settings).approve(0).killAt(procedure.DetachReaders)
	_, err := s.broker.JS.PublishMsg(s.Context(), &nats.Msg{Subject: "a.2", Header: nats.Header{"Nats-TTL": {"1s"}}})
	must(s, err)
	s.send("a.3")
	s.awaitStored(procedure.CopyPrefix+"A", 2)
	s.converge()
	s.wantNext("A", "c", 1, 4)
}

func TestAnApplicationsUpdateOfItsConsumerIsKept(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_14)
	s.declare(denying + "}").converge()
	filterOn := func(filter string) {
		_, err := s.broker.JS.CreateOrUpdateConsumer(s.Context(), "A", jetstream.ConsumerConfig{Durable: "theirs", FilterSubject: filter})
		must(s, err)
	}
	filterOn("a.1")
	s.at(procedure.CountLoss, func() { filterOn("a.*") })
	s.declare(allowing + "}").approve(0).converge()
	if filter := s.broker.Must(s, "CONSUMER.INFO.A.theirs", nil).Get("config.filter_subject").Str; filter != "a.*" {
		t.Errorf("the filter is %s again", filter)
	}
}

func TestAnApplicationThatCreatesItsConsumerOnTheSuccessorGetsNothingTwice(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(denying + "}; c{}").converge()
	s.broker.Fill(s, "a.1", 5)
	s.take("A", "c", 3)
	tap := s.broker.Tap(s)
	tap.After(testbroker.Nth(1, func(p testbroker.Publish) bool {
		return p.API() == "CONSUMER.CREATE.A.c" && strings.Contains(string(p.Data), `"create"`)
	}), func(testbroker.Publish) {
		// The server may refuse the call, which harms nobody.
		_, err := s.broker.JS.CreateOrUpdateConsumer(s.Context(), "A", jetstream.ConsumerConfig{Durable: "c"})
		s.Log(err)
	})
	s.settings.Servers = []string{tap.URL()}
	if outcome := s.declare(allowing + "}; c{}").approve(0).apply(); !outcome.Succeeded() {
		s.Fatal(failure(outcome))
	}
	s.wantNext("A", "c", 4, 5)
}

func TestAnApplicationThatErasesTheMarkDoesNotHideTheMigration(t *testing.T) {
	for name, c := range map[string]struct {
		killed procedure.Step
		denies bool
		then   string
	}{"back": {procedure.CountLoss, true, denying}, "forward": {procedure.StartConsumers, false, allowing}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.declare(denying + "}; c{}").converge()
			s.broker.Fill(s, "a.1", 2)
			s.declare(allowing + "}; c{}").approve(0).killAt(c.killed)
			_, err := s.broker.JS.CreateOrUpdateStream(s.Context(), jetstream.StreamConfig{Name: "A", Subjects: []string{"a.>"}, DenyPurge: c.denies})
			must(s, err)
			if outcome := s.declare(c.then + "}; c{}").approve(0).apply(); !outcome.Succeeded() {
				s.Fatal(failure(outcome))
			}
			s.wantNothingLeft()
			s.wantNext("A", "c", 1, 2)
		})
	}
}
