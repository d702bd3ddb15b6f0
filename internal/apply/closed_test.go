package apply_test

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

const starved = "stream/S: {subjects: [s], max_msgs: 1, discard: new"

func undeclared(config string) func(*site) {
	return func(s *site) { s.broker.Must(s, "STREAM.CREATE."+gjson.Get(config, "name").Str, config) }
}

// Each hazard is reached in both orders, by a change to either of its two objects.
var hazardChanges = []change{
	{name: "a workqueue created under an undeclared copy", prepare: undeclared(`{"name":"M","mirror":{"name":"Q"}}`),
		new: "stream/Q: {retention: workqueue}", want: lines("stream/Q source-change =0 ~ copying by stream/M drains")},
	{name: "a workqueue created under a declared copy", old: "stream/M: {sources: [{name: Q}]}",
		new: "stream/M: {sources: [{name: Q}]}; stream/Q: {retention: workqueue}", want: lines("stream/Q source-change =0")},
	{name: "a workqueue created with its copy", new: "stream/M: {sources: [{name: Q}]}; stream/Q: {retention: workqueue}",
		want: lines("stream/M source-change =0", "stream/Q create")},
	{name: "a workqueue created as its copy lets go", old: "stream/M: {subjects: [m], sources: [{name: Q}]}",
		new:  "stream/M: {subjects: [m]}; stream/Q: {retention: workqueue}",
		want: lines("stream/M source-change =0", "stream/Q create"), writes: lines("STREAM.UPDATE.M", "STREAM.CREATE.Q")},
	{name: "rollups allowed on a stream with a source", old: "A{sources: [{name: B}]}; stream/B: {}",
		new: "A{sources: [{name: B}], allow_rollup_hdrs: true}; stream/B: {}", want: lines("stream/A source-change <=100")},
	{name: "a source added to a stream with rollups", old: "A{allow_rollup_hdrs: true}; stream/B: {}",
		new: "A{sources: [{name: B}], allow_rollup_hdrs: true}; stream/B: {}", want: lines("stream/A source-change <=100")},
	{name: "interest retention under a consumer without payloads", old: "A{}; c{headers_only: true}",
		new: "A{retention: interest}; c{headers_only: true}", want: lines("stream/A retention-change delivery-change <=100")},
	{name: "a consumer without payloads added to a workqueue", old: "A{retention: workqueue}",
		new: "A{retention: workqueue}; c{headers_only: true}", want: lines("consumer/A/c delivery-change <=100")},
	{name: "interest retention under a consumer that expires", old: "A{}; c{inactive_threshold: 1h}",
		new: "A{retention: interest}; c{inactive_threshold: 1h}", want: lines("stream/A retention-change delivery-change <=100")},
	{name: "a source added to a stream that remembers an id which it no longer stores", old: "stream/I: {retention: interest}; stream/B: {}",
		prepare: func(s *site) {
			for _, subject := range []string{"I", "B"} {
				_, err := s.broker.JS.Publish(s.Context(), subject, nil, jetstream.WithMsgID("once"))
				must(s, err)
			}
		},
		new: "stream/I: {retention: interest, sources: [{name: B}], subjects: [I]}; stream/B: {}", want: lines("stream/I source-change <=1")},
	{name: "a remote source dropped", old: "stream/M: {subjects: [m], sources: [{name: A, external: {api: $JS.hub.API}}]}",
		new: "stream/M: {subjects: [m]}", want: lines("stream/M source-change ?")},
}

func TestAHazardIsGuardedWhicheverChangeBringsItAbout(t *testing.T) {
	t.Parallel()
	runChanges(t, hazardChanges)
}

func TestAnOriginThatCannotBeReadIsNoLesserGuard(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", denying("$JS.API.STREAM.INFO.A", "$JS.API.STREAM.LIST"))...).as("admin")
	s.broker.NeedLevel(t, 4)
	undeclared(`{"name":"A","retention":"interest"}`)(s)
	s.declare(starved + ", sources: [{name: A}]}").converge()
	s.declare(starved + "}").wantPlan("stream/S source-change =0")
	s.approve().save()
	testbroker.Eventually(t, "the copy to connect", func() error {
		if s.info("A").Get("state.consumer_count").Int() == 0 {
			return errors.New("A has no consumer")
		}
		return nil
	})
	s.fill(100, "A")
	if row := s.as("limited").wantRefusal().Plan.Row(id(t, "stream/S")); row.Verdict != verdict.Unobserved {
		t.Fatalf("the row is %s", row.Verdict)
	}
	s.wantMessages("A", 99)
}

func TestATokenCoversTheGuardsThatItWasIssuedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	undeclared(`{"name":"A"}`)(s)
	s.declare(starved + ", sources: [{name: A}]}").approve().converge()
	for token := range s.declare(starved + "}").approve().Approvals.Tokens {
		s.Approvals.Tokens[token] = guard.AnyCost
	}
	s.edit("stream/A", "retention: interest")
	if p := s.wantRefusal().Plan; len(p.Unused) != 1 {
		t.Fatalf("the token still fits:\n%s", explain(p))
	}
}

func TestOnlyMinusOneApprovesARemoteWorkQueue(t *testing.T) {
	t.Parallel()
	hub := testbroker.Start(t, testbroker.Hub("hub"))
	hub.Must(t, "STREAM.CREATE.Q", `{"name":"Q","retention":"workqueue"}`)
	hub.Fill(t, "Q", 100)
	s := newSite(t, testbroker.LeafOf(hub, "edge")).declare("stream/S: {max_msgs: 10, sources: [{name: Q, external: {api: $JS.hub.API}}]}")
	p, losses := s.plan()
	token := p.Rows[0].Token()
	if warning := report.Warnings(p, losses, report.DeclaredValues)[0].Detail; !strings.HasSuffix(warning, token+`" = -1`) {
		t.Fatalf("the plan offers\n%s", warning)
	}
	for _, number := range []int64{0, 100, math.MaxInt64} {
		s.Approvals.Tokens = map[string]int64{token: number}
		if !s.wantRefusal().Plan.Rows[0].Refused() {
			t.Errorf("with %d the plan does not list the row as refused", number)
		}
	}
	s.approve().converge()
	s.wantMessages("S", 10)
}

func TestAnOverlappingStreamThatCannotBeReadLeavesTheRowUnobserved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	undeclared(`{"name":"X","subjects":["a.1"]}`)(s)
	s.tap.Break(testbroker.Subject("STREAM.INFO.X"), testbroker.Unreadable)
	s.tap.Break(testbroker.Subject("STREAM.LIST"), testbroker.Unreadable)
	s.declare("A{}").wantPlan("stream/A unobserved ~ may capture")
	s.wantRefusal()
}

func TestARequestAboveMaxPayloadIsRefusedFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbroker.Config("max_payload: 2048"))
	s.declare("A{}; c{}; bucket/b: {}").converge()
	long := strings.Repeat("x", 2000)
	s.declare("A{description: new}; c{description: " + long + "}; stream/B: {description: " + long + "}; bucket/b: {seeds: {k: {set: " + long + "}}}")
	s.wantPlan("stream/A update", "consumer/A/c blocked ~ max_payload", "stream/B blocked ~ max_payload", "key/b/k blocked ~ max_payload")
	s.wantRefusal()
}

func TestAWildcardSubscriberStopsTheApplyBeforeAnythingChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; c{deliver_subject: out.1}").converge()
	subscription, err := s.broker.Conn.SubscribeSync("out.*")
	must(t, errors.Join(err, s.broker.Conn.Flush()))
	s.declare("A{description: new}; c{deliver_subject: elsewhere, max_deliver: -1, description: new}; stream/B: {}")
	before, _ := s.plan()
	failure := report.Failure(s.apply(), report.DeclaredValues)
	if after, _ := s.plan(); !reflect.DeepEqual(after.Review(), before.Review()) || !strings.Contains(failure.Summary, "nothing was written") {
		t.Fatalf("%s left\n%s", failure, explain(after))
	}
	must(t, errors.Join(subscription.Unsubscribe(), s.broker.Conn.Flush()))
	s.converge()
}

func TestAWriteThatTheUserMayNotMakeIsRefusedFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", denying("$JS.API.CONSUMER.CREATE.A.*"))...).as("limited")
	if failure := report.Failure(s.declare("A{}; c{}").wantRefusal(), report.NamesOnly); !strings.Contains(failure.Detail, "CONSUMER.CREATE.A.c") {
		t.Fatal(failure)
	}
}

func TestAnEphemeralConsumerStopsAnApplyAndNeverChangesARow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}").converge()
	without, _ := s.declare("A{consumer_limits: {max_ack_pending: 10, inactive_threshold: 0}}; stream/B: {}").plan()
	name := s.broker.Must(t, "CONSUMER.CREATE.A", `{"stream_name":"A","config":{"ack_policy":"explicit","inactive_threshold":60000000000}}`).Get("name").Str
	if with, _ := s.plan(); !reflect.DeepEqual(with.Review(), without.Review()) || strings.Contains(explain(with), name) {
		t.Fatalf("the rows changed to\n%s", explain(with))
	}
	if failure := report.Failure(s.wantRefusal(), report.NamesOnly); !strings.Contains(failure.Detail, "does not fit the new consumer_limits") {
		t.Fatal(failure)
	}
	s.broker.Must(t, "CONSUMER.DELETE.A."+name, nil)
	s.converge()
}

func TestARestartChangesNoToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; c{}").converge()
	s.declare("A{}; c{max_deliver: 1}").approve().save().restart()
	if p, _ := s.plan(); len(p.StaleSinceRefresh()) > 0 || len(report.Remade(p)) > 0 {
		t.Fatalf("stale: %v; %v", p.StaleSinceRefresh(), report.Remade(p))
	}
	s.converge()
}

func TestAHeldOriginIsNotSaidToBeDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; stream/M: {mirror: {name: A}}").converge()
	s.declare("stream/M: {mirror: {name: A}}").retire("stream/A").wantPlan("stream/A delete delivery-change =0 ~ no longer reach stream/M")
	s.hold("stream/A").wantPlan("stream/A held")
}

func TestADestroyDeletesOnlyTheObjectThatWasApplied(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	undeclared(`{"name":"ANCHOR"}`)(s)
	s.declare("A{}; stream/B: {}").converge()
	config := s.info("A").Get("config").Raw
	s.broker.Must(t, "STREAM.DELETE.A", nil)
	undeclared(config)(s)
	// Neither a refresh nor an apply that leaves it alone makes it ours.
	s.remember(s.wantSettled().Refreshed())
	s.declare("A{}; stream/B: {description: new}").converge()

	s.Request = plan.Destruction(s.Memory, nil)
	s.wantPlan("stream/A blocked ~ not the object", "stream/B delete =0")
	s.wantRefusal()
}
