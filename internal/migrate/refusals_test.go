package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/sourcegraph/conc/iter"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const denying, allowing = "A{deny_purge: true, R!", "A{deny_purge: false, R!"

// interruptAt applies until a step begins, and requires that to leave the migration unfinished.
func (s *site) interruptAt(step procedure.Step) {
	s.Helper()
	ctx, interrupt := context.WithCancel(s.Context())
	defer interrupt()
	outcome, err := s.at(step, interrupt).prepare(s.settings)(ctx)
	must(s, err)
	if text := failure(outcome); !strings.Contains(text, "is unfinished at") {
		s.Fatal(text)
	}
}

// wantUnfenced requires an apply to fail with some words, before it has touched the stream's subjects or its consumers.
func (s *site) wantUnfenced(words string) {
	s.Helper()
	tap, before := s.broker.Tap(s), s.stored("A")
	direct := s.settings
	s.settings.Servers = []string{tap.URL()}
	s.wantFailure(words)
	s.settings = direct
	for _, sent := range tap.Published() {
		if api := sent.API(); api == "STREAM.UPDATE.A" && !strings.Contains(string(sent.Data), `"a.>"`) || strings.HasPrefix(api, "CONSUMER.") && sent.IsWrite() {
			s.Errorf("it sent %s %s", api, sent.Data)
		}
	}
	s.wantStored("A", before, uint64(len(before))+1)
	s.wantNothingLeft()
}

func (s *site) fillWith(count, size int) {
	for range count {
		_, err := s.broker.JS.Publish(s.Context(), "a.1", make([]byte, size))
		must(s, err)
	}
}

func TestWithoutItsTokenNothingIsWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(denying + "}; c{}").converge()
	s.declare(allowing + "}; c{}").wantUnfenced("add to migrate")
}

func TestNoRoomIsRefusedBeforeAnythingIsFenced(t *testing.T) {
	account := func(limits string) testbroker.Option {
		return testbroker.Config("accounts {APP {jetstream: {" + limits + "}, users: [{user: app}]}}\nno_auth_user: app")
	}
	for name, c := range map[string]struct {
		option testbroker.Option
		change string
	}{
		"the account's disk":    {account("max_file: 5MB"), ""},
		"the account's streams": {account("max_streams: 2"), ""},
		"the server's disk":     {testbroker.JetStreamConfig("max_file_store: 7MB"), ""},
		"the server's memory":   {testbroker.JetStreamConfig("max_memory_store: 2MB"), ", storage: memory"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, c.option)
			if c.change != "" {
				s.need(topology.V2_12)
			}
			s.declare(denying + "}; c{}").converge()
			s.fillWith(6, 512<<10)
			s.declare(allowing + c.change + "}; c{}").approve(0).wantUnfenced("no room to migrate")
		})
	}
}

func TestAMissingPermissionIsRefusedBeforeAnyWrite(t *testing.T) {
	for _, denied := range []string{"$JS.API.STREAM.DELETE.A", "$JS.API.CONSUMER.PAUSE.A.c", "$JS.SNAPSHOT.>", "_natscontract.>"} {
		t.Run(denied, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, testbroker.Admin(nats.UserInfo("admin", "admin")), testbroker.Config(fmt.Sprintf(
				`accounts {APP {jetstream: enabled, users: [{user: admin, password: admin}, {user: u, password: u, permissions: {publish: {deny: [%q]}}}]}}`, denied)))
			s.settings.User, s.settings.Password = "u", "u"
			s.declare(denying + "}; c{}").converge()
			s.declare(allowing + "}; c{}").approve(0).wantUnfenced("nothing was written")
		})
	}
}

func TestAReplicaThatIsDownIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbroker.Cluster())
	s.declare(denying + "}").converge()
	s.declare(allowing + "}").approve(0)
	victim := s.broker.Servers[2]
	victim.Stop()
	s.settings.Servers, s.options.Migration.Patience = s.broker.URLs()[:2], 3*time.Second
	testbroker.Eventually(t, "the replica to be missed", func() error {
		if !strings.Contains(s.warnings(), "replicas is down") {
			return errors.New("the plan does not say so")
		}
		return nil
	})
	if outcome := s.wantFailure("replicas is down"); outcome.Proceeds() {
		t.Error("the apply went ahead")
	}
}

func TestAMessageThatDoesNotFitIsRefusedBeforeAnythingIsFenced(t *testing.T) {
	for change, since := range map[string]topology.Version{"max_msg_size: 100": topology.V2_11, "allow_msg_counter: true": topology.V2_12} {
		t.Run(change, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.need(since)
			s.declare(denying + "}; c{}").converge()
			s.fillWith(1, 101)
			s.declare(allowing + ", " + change + "}; c{}").approve(0).wantUnfenced("at sequence 1 does not fit the new " + change[:9])
		})
	}
}

func TestAStalledSourceDownstreamIsRefusedBeforeAnythingIsFenced(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_12) // An older server passes over a message that is too large.
	s.options.Migration.Patience = time.Second
	const stalled = "}; stream/S: {sources: [{name: A}], max_msg_size: 999}"
	s.declare(denying + stalled).approve(0).converge()
	s.fillWith(5, 2000)
	s.declare(allowing + stalled).approve(0).wantUnfenced("did not catch up")
}

func TestAPullThatNeverEndsUndoesTheMigration(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.options.Migration.PullWait = 200 * time.Millisecond
	s.declare(denying + "}; c{}").converge()
	pull, err := s.broker.Conn.SubscribeSync(nats.NewInbox())
	must(t, err)
	must(t, s.broker.Conn.PublishRequest("$JS.API.CONSUMER.MSG.NEXT.A.c", pull.Subject, nil))
	s.declare(allowing + "}; c{}").approve(0).wantFailure("pull on consumer/A/c did not end")
	s.wantNothingLeft()
	s.broker.Fill(t, "a.1", 1)
	if msg, err := pull.NextMsg(time.Minute); err != nil || msg.Subject != "a.1" {
		t.Errorf("the pull got %v, %v", msg, err)
	}
}

func TestWhatTheNewConfigRemovesIsCountedAndBound(t *testing.T) {
	for name, c := range map[string]struct {
		old, new, says string
		lost           int
	}{
		"max_msgs":    {denying + "}", allowing + ", max_msgs: 6}", "removes 4 of 10 messages", 4},
		"per subject": {denying + "}", allowing + ", max_msgs_per_subject: 3}", "removes 7 of 10 messages", 7},
		"larger":      {"A{storage: memory, max_bytes: 1200, R!}", "A{max_bytes: 1200, R!}", "removes up to 2 of 10 messages", 1},
		"discard new": {denying + "}", allowing + ", max_msgs: 6, discard: new}", "No stored message is lost", 0},
	} {
		t.Run(name, func(t *testing.T) {
			onEachLayout(t, func(s *site) {
				if name == "larger" {
					s.need(topology.V2_12)
				}
				s.declare(c.old).converge()
				s.fillWith(10, 100)
				want := s.stored("A")
				if said := s.declare(c.new).warnings(); !strings.Contains(said, c.says) {
					s.Fatal(said)
				}
				if c.lost > 0 {
					s.approve(int64(c.lost - 1)).wantUnfenced("change the line in migrate")
				}
				s.approve(7).converge()
				maps.DeleteFunc(want, func(sequence uint64, _ storedMessage) bool { return sequence <= uint64(c.lost) })
				s.wantStored("A", want, 11)
			})
		})
	}
}

func TestALossThatGrowsDuringTheCopyUndoesTheMigration(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(denying + "}").converge()
	s.fillWith(10, 1)
	s.at(procedure.StopConsumers, func() { s.fillWith(1, 1) })
	s.declare(allowing + ", max_msgs: 6}").approve(4).wantFailure("its loss grew to 5")
	if s.wantNothingLeft(); len(s.stored("A")) != 11 {
		t.Errorf("it holds %v", s.stored("A"))
	}
}

func TestACopyThatDiffersIsNeverTrusted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_12)
	s.declare(denying + "}").converge()
	s.fillWith(10, 1)
	want := s.stored("A")
	s.at(procedure.VerifyCopy, func() { s.deleteMessages(procedure.CopyPrefix+"A", 4) })
	s.at(procedure.VerifySuccessor, func() { s.deleteMessages("A", 1) })
	s.declare(allowing + "}").approve(0).converge()
	s.wantStored("A", want, 11)
}

func TestACopyWithAsManyOtherMessagesIsNeverTrusted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_15)
	s.declare(denying + "}").converge()
	s.fillWith(10, 1)
	s.broker.Must(s, "STREAM.CREATE.B", `{"name":"B","subjects":["b"]}`)
	s.broker.Fill(s, "b", 10)
	want, copied := s.stored("A"), procedure.CopyPrefix+"A"
	s.at(procedure.VerifyCopy, func() {
		config, err := sjson.Set(s.info(copied).Get("config").Raw, "mirror.name", "B")
		must(s, err)
		s.broker.Must(s, "STREAM.DELETE."+copied, nil)
		s.broker.Must(s, "STREAM.CREATE."+copied, config)
		s.awaitStored(copied, 10)
	})
	s.declare(allowing + "}").approve(0).converge()
	s.wantStored("A", want, 11)
}

func TestAStrangerUnderItsNamesIsNeverDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.need(topology.V2_12)
	s.declare(denying + "}").converge()
	s.fillWith(3, 1)
	want := s.stored("A")
	const copied = procedure.CopyPrefix + "A"
	s.broker.Must(t, "STREAM.CREATE."+copied, `{"name":"`+copied+`"}`)
	s.declare(allowing + "}").approve(0).wantFailure("did not make has one of its names")
	s.broker.Must(t, "STREAM.DELETE."+copied, nil)
	s.wantNothingLeft()

	s.at(procedure.Restore, func() { s.broker.Must(t, "STREAM.CREATE.A", `{"name":"A","subjects":["theirs"]}`) })
	s.approve(0).wantFailure("did not make has one of its names")
	s.broker.Fill(t, "theirs", 1)
	s.broker.Must(t, "STREAM.DELETE.A", nil)
	s.converge()
	s.wantStored("A", want, 4)
}

func TestOfTwoRunsAtOnceOneMigrates(t *testing.T) {
	onEachLayout(t, func(s *site) {
		tr, _ := scenario{old: denying + "}; c{}", new: allowing + "}; c{}", kind: procedure.Relay, clients: oneReader}.begin(s)
		for _, interrupted := range []bool{false, true} {
			if s.approve(0); interrupted && !s.server().Before(topology.V2_12) {
				s.interruptAt(procedure.Restore)
			}
			runs := []func(context.Context) (*plan.Outcome, error){s.prepare(s.settings), s.prepare(s.settings)}
			outcomes, err := iter.MapErr(runs, func(run *func(context.Context) (*plan.Outcome, error)) (*plan.Outcome, error) {
				return (*run)(s.Context())
			})
			must(s, err)
			if outcomes[0].Succeeded() == outcomes[1].Succeeded() {
				s.Fatalf("one run gave\n%s\nand the other\n%s", failure(outcomes[0]), failure(outcomes[1]))
			}
			s.forget().converge()
			s.declare(denying + "}; c{}").approve(0).converge()
			s.declare(allowing + "}; c{}")
		}
		tr.finish("A")
	})
}

func TestARunThatIsAliveKeepsItsLock(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.options.Migration.Lease = 5 * time.Second
	s.declare(denying + "}").converge()
	s.declare(allowing + "}").approve(0)
	other := *s
	s.at(procedure.Restore, func() { other.forget().wantFailure("run is migrating it") }).converge()
}

func TestARunThatHasLostItsLockStops(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(denying + "}").converge()
	s.fillWith(3, 1)
	want, tap, other := s.stored("A"), s.broker.Tap(t), *s.declare(allowing + "}").approve(0)
	// The tap holds back all that the first run sends, for as long as the other takes.
	tap.Before(testbroker.Subject("STREAM.SNAPSHOT.A"), func(testbroker.Publish) { other.forget().converge() })
	s.need(topology.V2_15)
	s.settings.Servers = []string{tap.URL()}
	s.wantFailure("run is migrating it")
	s.wantStored("A", want, 4)
	s.wantNothingLeft()
}
