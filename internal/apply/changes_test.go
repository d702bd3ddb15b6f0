package apply_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
)

// change is one edit of a topology. In its texts, "A" stands for the start of a stream that captures
// a.>, and is given 100 messages on a.1 to a.4 before prepare runs.
type change struct {
	name     string
	old, new string
	retire   []string
	// limits are the account's. With any, A stays empty.
	limits string
	// level is the oldest JetStream API level that the case holds for, and below the first that it does not.
	level, below int
	prepare      func(*site)
	// want holds the lines for wantPlan.
	want []string
	// lost is how many messages leave stream A. With lazy set, some servers remove them only later.
	lost uint64
	lazy bool
	// writes, if given, is every write in order.
	writes []string
	check  func(*site)
}

const (
	queue, interest = "A{retention: workqueue}; ", "A{retention: interest}; "
	rich            = "A{republish: {dest: out.>}, subject_transform: {src: a.1, dest: a.one}, sources: [{name: B}]}; stream/B: {}"
)

var (
	none                             = []string{}
	streamUpdated, consumerUpdated   = lines("stream/A update"), lines("consumer/A/c update")
	streamMigrates, consumerMigrates = lines("stream/A migration-required"), lines("consumer/A/c migration-required")
)

func remove(api string) func(*site) { return func(s *site) { s.broker.Must(s, api, nil) } }

func lines(texts ...string) []string { return texts }

func runChanges(t *testing.T, changes []change) {
	t.Helper()
	for _, c := range changes {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(c.ready(t))
		})
	}
}

// ready returns a site that has applied the old topology, and declares the new one.
func (c change) ready(t *testing.T) *site {
	var s *site
	if c.limits == "" {
		s = newSite(t)
	} else {
		s = newSite(t, withUsers("{"+c.limits+"}", "")...).as("admin")
	}
	if s.broker.NeedLevel(t, c.level); c.below > 0 && s.broker.APILevel >= c.below {
		t.Skip("it holds for older servers")
	}
	s.declare(c.old).approve().converge()
	if strings.Contains(c.old, "A{") && c.limits == "" {
		s.fill(100, "a.1", "a.2", "a.3", "a.4")
		s.waitForPending("A")
	}
	if c.prepare != nil {
		c.prepare(s)
	}
	return s.declare(c.new).retire(c.retire...)
}

func (c change) run(s *site) {
	before, p := s.messages("A"), s.wantPlan(c.want...)
	if len(p.Where((*plan.Row).Refused)) > 0 {
		s.wantRefusal()
	}
	if slices.ContainsFunc(p.Where((*plan.Row).Refused), func(r *plan.Row) bool { return r.Verdict != verdict.GuardRequired }) {
		s.approve().wantRefusal()
		s.wantMessages("A", before)
		return
	}
	approvals := s.approve().Approvals.Tokens
	for token, count := range approvals {
		if count != 0 {
			s.Approvals.Tokens = maps.Clone(approvals)
			s.Approvals.Tokens[token] = tooFew(count)
			s.wantRefusal()
		}
	}
	s.Approvals.Tokens = approvals
	if writes := s.converge(); c.writes != nil {
		s.wantWrites(writes, c.writes...)
	}
	if c.check != nil {
		c.check(s)
	}
	if !c.lazy {
		s.wantMessages("A", before-c.lost)
	}
	if strings.Contains(c.new, "memory") {
		return
	}
	s.restart()
	s.wantSettled()
	if left := s.messages("A"); left < before-c.lost {
		s.Fatalf("%d of %d messages are left after a restart, want %d", left, before, before-c.lost)
	}
}

// tooFew returns the largest number that does not approve a row for which the plan offers some other than 0.
func tooFew(offered int64) int64 {
	if offered == guard.AnyCost {
		return math.MaxInt64
	}
	return offered - 1
}

func acked(consumer string, taken, acknowledged int) func(*site) {
	return func(s *site) { s.consume("A", consumer, taken, acknowledged) }
}

func copied(stream string, count uint64) func(*site) {
	return func(s *site) { s.wantMessages(stream, count) }
}

func byHand(object, fields string) func(*site) { return func(s *site) { s.edit(object, fields) } }

// Each case is a change that the server accepts without a word, and that destroys something.
var destructiveChanges = []change{
	{name: "max_msgs lowered", old: "A{}", new: "A{max_msgs: 10}", want: lines("stream/A limit-reduction =90"), lost: 90},
	{name: "max_msgs lowered on a workqueue", old: "A{retention: workqueue}", new: "A{retention: workqueue, max_msgs: 10}",
		want: lines("stream/A limit-reduction =90"), lost: 90},
	{name: "max_msgs lowered past both deny flags", old: "A{deny_delete: true, deny_purge: true}", new: "A{deny_delete: true, deny_purge: true, max_msgs: 10}",
		want: lines("stream/A limit-reduction =90"), lost: 90},
	{name: "max_bytes lowered", old: "A{}", new: "A{max_bytes: 1000}", want: lines("stream/A limit-reduction =77"), lost: 77},
	{name: "limits lowered under discard new", old: "A{discard: new}", new: "A{discard: new, max_msgs: 10, max_bytes: 1000}",
		want: lines("stream/A limit-reduction =0")},
	{name: "discard new to old over a limit", old: "A{discard: new}", prepare: byHand("stream/A", "max_msgs: 10"), new: "A{discard: old, max_msgs: 10}",
		want: lines("stream/A limit-reduction =90"), lost: 90},
	{name: "discard dropped over a limit left to another owner", old: "A{discard: new, ignore: [max_msgs]}", prepare: byHand("stream/A", "max_msgs: 10"),
		new: "A{ignore: [max_msgs]}", want: lines("stream/A limit-reduction =90"), lost: 90},
	{name: "max_age lowered", old: "A{}", prepare: func(s *site) { s.waitUntilOlder("A", shortAge) }, new: "A{max_age: 100ms}",
		want: lines("stream/A limit-reduction =100"), lost: 100},
	{name: "limit per subject lowered", old: "A{max_msgs_per_subject: 50, discard: new, discard_new_per_subject: true}",
		new: "A{max_msgs_per_subject: 2, discard: new, discard_new_per_subject: true}", want: lines("stream/A limit-reduction =92"), lost: 92},
	{name: "limit per subject set", old: "A{}", new: "A{max_msgs_per_subject: 1}", want: lines("stream/A limit-reduction =96"), lost: 96, lazy: true},
	{name: "first_seq raised", old: "A{}", new: "A{first_seq: 10}", want: lines("stream/A migration-required ~ first_seq")},
	{name: "replicas raised without a cluster", old: "A{}", new: "A{num_replicas: 3}", want: lines("stream/A blocked ~ needs a cluster")},

	{name: "limits to interest without consumers", old: "A{}", new: interest, want: lines("stream/A retention-change <=100"), lost: 100, lazy: true},
	{name: "limits to interest after acknowledgments", old: "A{}; c{}", prepare: acked("c", 50, 40), new: interest + "c{}",
		want: lines("stream/A retention-change <=40"), lost: 40},
	{name: "limits to interest with a filtered consumer", old: "A{}; c{filter_subject: a.1}", prepare: acked("c", 10, 10), new: interest + "c{filter_subject: a.1}",
		want: lines("stream/A retention-change <=85"), lost: 85, lazy: true},
	{name: "limits to interest with filters that the server counts twice", level: 3, old: "A{}; c{filter_subjects: ['*.1', a.*]}",
		prepare: func(s *site) { s.fill(25, "a.1.y") }, new: interest + "c{filter_subjects: ['*.1', a.*]}", want: lines("stream/A retention-change <=125"), lost: 25, lazy: true},
	{name: "a consumer of an interest stream deleted", old: interest + "c{}; d{}", prepare: acked("d", 50, 50), new: interest + "d{}", retire: lines("consumer/A/c"),
		want: lines("consumer/A/c delete <=100"), lost: 50},
	{name: "the last consumer of an interest stream deleted", old: interest + "c{}", new: interest, retire: lines("consumer/A/c"),
		want: lines("consumer/A/c delete <=100"), lost: 100},
	{name: "a filter narrowed on an interest stream", old: interest + "c{}", new: interest + "c{filter_subject: a.1}",
		want: lines("consumer/A/c delivery-change <=100"), lost: 75, lazy: true},
	{name: "a successor that starts at new messages", old: interest + "c{}", new: interest + "d{deliver_policy: new}", retire: lines("consumer/A/c"),
		want: lines("consumer/A/c delete <=100", "consumer/A/d create"), lost: 100, lazy: true},
	{name: "inactive_threshold set", old: interest + "c{}", new: interest + "c{inactive_threshold: 1h}", want: lines("consumer/A/c delivery-change <=100")},

	{name: "a mirror of a workqueue", old: "A{retention: workqueue}", new: "A{retention: workqueue}; stream/M: {mirror: {name: A}}",
		want: lines("stream/M source-change <=100 ~ drains"), lost: 100, check: copied("M", 100)},
	{name: "a mirror of a workqueue with consumer_limits", level: 4, old: "A{retention: workqueue, consumer_limits: {max_ack_pending: 10}}",
		new: "A{retention: workqueue, consumer_limits: {max_ack_pending: 10}}; stream/M: {mirror: {name: A}}", want: lines("stream/M source-change <=100"), lost: 100},
	{name: "a workqueue added to sources", old: "A{retention: workqueue}; stream/M: {}", new: "A{retention: workqueue}; stream/M: {subjects: [M], sources: [{name: A}]}",
		want: lines("stream/M source-change <=100"), lost: 100, check: copied("M", 100)},
	{name: "a source dropped whose origin keeps messages only for it", level: 4,
		old:     interest + "stream/S: {subjects: [s], max_msgs: 1, discard: new, sources: [{name: A}]}; c{}",
		prepare: func(s *site) { s.wantMessages("S", 1); s.consume("A", "c", 100, 100); s.wantMessages("A", 99) },
		new:     interest + "stream/S: {subjects: [s], max_msgs: 1, discard: new}; c{}", want: lines("stream/S source-change <=99"), lost: 99, lazy: true},
	{name: "a source that may be a workqueue elsewhere", old: "", new: "stream/M: {sources: [{name: A, external: {api: $JS.hub.API}}]}",
		want: lines("stream/M source-change ? ~ drains")},
	{name: "a threshold for consumers to inherit", old: "A{}; c{}", prepare: acked("c", 40, 40),
		new: "A{consumer_limits: {inactive_threshold: 1h, max_ack_pending: 1000}}; c{}", want: lines("stream/A delivery-change <=60")},
	{name: "a threshold inherited at an unrelated update", old: "A{ignore: [consumer_limits]}; c{}",
		prepare: byHand("stream/A", "consumer_limits: {inactive_threshold: 1h, max_ack_pending: 1000}"),
		new:     "A{ignore: [consumer_limits]}; c{description: new}", want: lines("consumer/A/c delivery-change <=100 ~ inactive_threshold")},
	{name: "a threshold inherited at a change of owner", old: "A{ignore: [consumer_limits]}; c{contract: old}",
		prepare: func(s *site) {
			s.edit("stream/A", "consumer_limits: {inactive_threshold: 1h, max_ack_pending: 1000}")
			s.AdoptFrom = []string{"old"}
		},
		new: "A{ignore: [consumer_limits]}; c{}", want: lines("consumer/A/c delivery-change <=100 ~ inactive_threshold")},
	{name: "a filter widened", old: "A{}; c{filter_subject: a.1}", prepare: acked("c", 10, 10), new: "A{}; c{filter_subjects: [a.1, a.2]}",
		want: lines("consumer/A/c delivery-change <=25")},
	{name: "a filter swapped on a workqueue", old: "A{retention: workqueue}; c{filter_subject: a.1}", prepare: acked("c", 10, 10),
		new: "A{retention: workqueue}; c{filter_subject: a.2}", want: lines("consumer/A/c delivery-change <=40")},
	{name: "max_deliver lowered", old: "A{}; c{}", prepare: acked("c", 10, 7), new: "A{}; c{max_deliver: 1}", want: lines("consumer/A/c delivery-change <=3")},
	{name: "payloads withheld where acknowledging removes them", old: interest + "c{}", new: interest + "c{headers_only: true}",
		want: lines("consumer/A/c delivery-change <=100")},
	{name: "a source's filter edited", old: "A{}; stream/S: {sources: [{name: A, filter_subject: a.1}]}", prepare: copied("S", 25),
		new: "A{}; stream/S: {sources: [{name: A, filter_subject: a.*}]}", want: lines("stream/S source-change <=100")},
	{name: "a source added to a stream that evicts", old: "A{max_msgs: 100}; stream/B: {}", prepare: func(s *site) { s.fill(5, "B") },
		new: "A{max_msgs: 100, sources: [{name: B}]}; stream/B: {}", want: lines("stream/A source-change <=100")},
	{name: "TTL headers honoured on a mirror", old: "A{allow_msg_ttl: true}; stream/M: {mirror: {name: A}}", prepare: publishWithTTL,
		new: "A{allow_msg_ttl: true}; stream/M: {mirror: {name: A}, allow_msg_ttl: true}", want: lines("stream/M one-way <=3")},
	{name: "TTL headers honoured on a stream that was once a copy", old: "A{allow_msg_ttl: true}; stream/M: {sources: [{name: A}]}",
		prepare: func(s *site) {
			publishWithTTL(s)
			s.declare("A{allow_msg_ttl: true}; stream/M: {}").approve().converge()
		},
		new: "A{allow_msg_ttl: true}; stream/M: {allow_msg_ttl: true}", want: lines("stream/M one-way <=3")},
	{name: "limits that a consumer could not load with", old: "A{}",
		prepare: func(s *site) { s.createConsumer("A", "theirs", `"deliver_subject":"out"`) },
		new:     "A{consumer_limits: {max_ack_pending: 10}}", want: lines("stream/A blocked ~ cannot inherit")},
	{name: "a subject that a consumer pushes to", old: "A{}",
		prepare: func(s *site) { s.createConsumer("A", "theirs", `"deliver_subject":"out"`) },
		new:     "stream/A: {subjects: [a.>, out]}", want: lines("stream/A blocked ~ pushes")},
}

func TestDestructiveChangesAreGuardedOrRefused(t *testing.T) {
	t.Parallel()
	runChanges(t, destructiveChanges)
}

func publishWithTTL(s *site) {
	for range 3 {
		_, err := s.broker.JS.PublishMsg(s.Context(), &nats.Msg{Subject: "a.1", Header: nats.Header{"Nats-TTL": {"1h"}}})
		must(s, err)
	}
	s.wantMessages("M", 103)
}

var guardedChanges = []change{
	{name: "a subject removed", old: "A{}", new: "stream/A: {subjects: [a.1]}", want: lines("stream/A subject-removal =0")},
	{name: "a source removed", old: "A{}; stream/S: {subjects: [s], sources: [{name: A}]}", prepare: copied("S", 100), new: "A{}; stream/S: {subjects: [s]}",
		want: lines("stream/S source-change =0"), check: copied("S", 100)},
	{name: "max_msg_size lowered", old: "A{}", new: "A{max_msg_size: 1}", want: lines("stream/A limit-reduction =0")},
	{name: "max_consumers lowered", level: 3, old: "A{}; c{}; d{}", new: "A{max_consumers: 1}; c{}; d{}", want: lines("stream/A limit-reduction =0")},
	{name: "sealed", old: "A{max_age: 1h}; c{}", new: "A{max_age: 1h, sealed: true}; c{}", want: lines("stream/A one-way delivery-change =0 ~ consumer/A/c")},
	{name: "a mirror's max_age set below the window that a client gave it", old: "",
		prepare: func(s *site) {
			s.broker.Must(s, "STREAM.CREATE.M", `{"name":"M","mirror":{"name":"X"},"duplicate_window":120000000000}`)
		},
		new: "stream/M: {mirror: {name: X}, max_age: 1m}", want: lines("stream/M limit-reduction =0")},
	{name: "deny_delete", old: "A{}", new: "A{deny_delete: true}", want: lines("stream/A one-way =0")},
	{name: "allow_msg_ttl", old: "A{}", new: "A{allow_msg_ttl: true}", want: lines("stream/A one-way =0"), writes: lines("STREAM.UPDATE.A")},
	{name: "a mirror promoted", level: 2, old: "A{allow_direct: true}; stream/M: {mirror: {name: A}}", prepare: copied("M", 100),
		new: "A{allow_direct: true}; stream/M: {subjects: [m]}", want: lines("stream/M one-way =0"), check: copied("M", 100)},
	{name: "a transform under a limit per subject", old: "A{max_msgs_per_subject: 50}", new: "A{max_msgs_per_subject: 50, subject_transform: {src: a.*, dest: a.all}}",
		want: lines("stream/A delivery-change =0")},
	{name: "a consumer of a workqueue deleted", old: "A{retention: workqueue}; c{}", prepare: acked("c", 10, 4), new: "A{retention: workqueue}", retire: lines("consumer/A/c"),
		want: lines("consumer/A/c delete =96")},
}

func TestChangesThatLoseNothingStoredStillNeedTheirGuard(t *testing.T) {
	t.Parallel()
	runChanges(t, guardedChanges)
}

var safeChanges = []change{
	{name: "limits raised", old: "A{max_msgs: 100, max_bytes: 9000, max_age: 1m, max_msgs_per_subject: 25, max_msg_size: 100}",
		new: "A{max_msgs: 200, max_bytes: 99000, max_age: 1h, max_msgs_per_subject: 50, max_msg_size: 200}", want: streamUpdated, writes: lines("STREAM.UPDATE.A")},
	{name: "limits dropped from the contract", old: "A{max_msgs: 100, max_age: 1m, description: old, compression: s2, metadata: {a: b}}", new: "A{}", want: streamUpdated},
	{name: "a subject added", old: "A{}; c{}", new: "stream/A: {subjects: [a.>, b]}; c{}", want: streamUpdated},
	{name: "discard old to new without limits", old: "A{}", new: "A{discard: new}", want: streamUpdated},
	{name: "interest to limits", old: "A{retention: interest}; c{}", new: "A{}; c{}", want: streamUpdated},
	{name: "first_seq lowered", old: "A{first_seq: 50}", new: "A{}", want: streamUpdated},
	{name: "a marker TTL removed", old: "A{subject_delete_marker_ttl: 1m}", new: "A{allow_msg_ttl: true, allow_rollup_hdrs: true}", want: streamUpdated},
	{name: "a second source appended", level: 4, old: "A{}; stream/B: {}; stream/S: {sources: [{name: A}]}",
		prepare: func(s *site) { s.fill(5, "B"); s.wantMessages("S", 100) },
		new:     "A{}; stream/B: {}; stream/S: {sources: [{name: B}, {name: A}]}", want: lines("stream/S update"), check: copied("S", 105)},
	{name: "a field left to another owner survives", old: "A{ignore: [compression]}", prepare: byHand("stream/A", "compression: s2"),
		new: "A{ignore: [compression], description: new}", want: streamUpdated,
		check: func(s *site) {
			if got := s.info("A").Get("config.compression").Str; got != "s2" {
				s.Fatalf("compression is %q", got)
			}
		}},
	{name: "a consumer retuned", old: "A{}; c{max_deliver: 3, backoff: [1s, 2s], inactive_threshold: 1h, max_ack_pending: 50}", prepare: acked("c", 10, 10),
		new: "A{}; c{max_deliver: 5, inactive_threshold: 2h}", want: consumerUpdated, writes: lines("CONSUMER.CREATE.A.c")},
	{name: "another delivery subject", old: "A{}; c{deliver_subject: out.1}", new: "A{}; c{deliver_subject: out.2}", want: consumerUpdated},
	{name: "a paused consumer stays paused", old: "A{}; c{}",
		prepare: func(s *site) {
			s.broker.Must(s, "CONSUMER.PAUSE.A.c", `{"pause_until":"2999-01-01T00:00:00Z"}`)
			s.wantSettled()
		},
		new: "A{}; c{description: new}", want: consumerUpdated,
		check: func(s *site) {
			if !s.broker.Must(s, "CONSUMER.INFO.A.c", nil).Get("paused").Bool() {
				s.Fatal("the update resumed it")
			}
		}},
	{name: "a first consumer", old: "A{}", new: "A{}; c{}", want: lines("consumer/A/c create")},
}

func TestSafeChangesArePlainUpdates(t *testing.T) {
	t.Parallel()
	runChanges(t, safeChanges)
}

var impossibleChanges = []change{
	{name: "storage, beside safe rows", old: "A{}", new: "A{storage: memory}; stream/B: {}", want: lines("stream/A migration-required", "stream/B create")},
	{name: "a consumer of a refused stream", old: "A{}", new: "A{first_seq: 500}; c{}", want: lines("stream/A migration-required", "consumer/A/c blocked ~ depends")},
	{name: "limits to workqueue", old: "A{}", new: "A{retention: workqueue}", want: streamMigrates},
	{name: "a deny flag dropped", old: "A{deny_purge: true}", new: "A{}", want: streamMigrates},
	{name: "a mirror added", old: "A{}; stream/B: {}", new: "stream/A: {mirror: {name: B}}; stream/B: {}", want: streamMigrates},
	{name: "a mirror promoted on an old server", below: 2, old: "stream/A: {mirror: {name: B}}", new: "A{}", want: streamMigrates},
	{name: "max_consumers on an old server", below: 3, old: "A{}", new: "A{max_consumers: 5}", want: streamMigrates},
	{name: "a field newer than the server", below: 2, old: "A{}", new: "A{allow_atomic: true}", want: lines("stream/A blocked ~ needs server 2.12")},
	{name: "ack_policy", old: "A{}; c{}", new: "A{}; c{ack_policy: all}", want: consumerMigrates},
	{name: "deliver_group", old: "A{}; c{deliver_subject: out, deliver_group: one}", new: "A{}; c{deliver_subject: out, deliver_group: two}", want: consumerMigrates},
	{name: "mem_storage", old: "A{}; c{}", new: "A{}; c{mem_storage: true}", want: consumerMigrates},
	{name: "pull to push", old: "A{}; c{}", new: "A{}; c{deliver_subject: out}", want: consumerMigrates},
	{name: "push and pull fields mixed", old: "A{}", new: "A{}; c{deliver_subject: out, max_waiting: 5}", want: lines("consumer/A/c blocked ~ max_waiting")},
	{name: "a delivery subject that is in use", old: "A{}; c{deliver_subject: out.1}",
		prepare: func(s *site) {
			sub, err := s.broker.Conn.SubscribeSync("out.1")
			must(s, err)
			_, err = sub.NextMsg(patience)
			must(s, err)
		},
		new: "A{}; c{deliver_subject: out.2}", want: lines("consumer/A/c blocked ~ bound")},
	{name: "max_age below a window left to another owner", old: "A{ignore: [duplicate_window]}", new: "A{ignore: [duplicate_window], max_age: 1m}",
		want: lines("stream/A blocked ~ duplicate_window")},
	{name: "created sealed", old: "", new: "A{sealed: true}", want: lines("stream/A blocked ~ sealed")},
	{name: "replicas without a cluster", old: "", new: "A{num_replicas: 3}", want: lines("stream/A blocked ~ needs a cluster")},
	{name: "a rename that keeps the subjects", old: "A{}", new: "stream/B: {subjects: [a.>]}", want: lines("stream/A release", "stream/B blocked ~ overlap those of stream A")},
	{name: "a subject of an undeclared stream", old: "A{}", prepare: func(s *site) { s.broker.Must(s, "STREAM.CREATE.X", `{"name":"X","subjects":["x.*"]}`) },
		new: "stream/A: {subjects: [a.>, x.1]}", want: lines("stream/A blocked ~ overlap those of stream X")},
	{name: "a setting that was never declared", old: "A{}; c{}",
		prepare: func(s *site) { s.edit("stream/A", "max_msgs: 500"); s.edit("consumer/A/c", "max_ack_pending: 5") },
		new:     "A{}; c{}", want: lines("stream/A blocked ~ max_msgs", "consumer/A/c blocked ~ max_ack_pending")},
	{name: "overlapping filters on a workqueue", old: "A{retention: workqueue}; c{filter_subject: a.1}",
		prepare: func(s *site) { s.createConsumer("A", "theirs", `"ack_policy":"explicit","filter_subject":"a.2"`) },
		new:     "A{retention: workqueue}; c{}", want: lines("consumer/A/c blocked ~ theirs")},
	{name: "consumer_limits below an undeclared consumer", old: "A{}", prepare: func(s *site) { s.createConsumer("A", "theirs", `"ack_policy":"explicit"`) },
		new: "A{consumer_limits: {max_ack_pending: 10}}", want: lines("stream/A blocked ~ theirs")},
	{name: "a cycle through undeclared streams", old: "A{}", prepare: copyTwice, new: "A{sources: [{name: Y}]}", want: lines("stream/A blocked ~ leads back")},
	{name: "overlapping filters on another owner's workqueue", old: "A{retention: workqueue}", new: "A{ignore: [retention]}; c{}; d{}",
		want: lines("consumer/A/c create", "consumer/A/d blocked ~ same subject")},
	{name: "sealed with a marker TTL", old: "A{subject_delete_marker_ttl: 1m}", new: "A{subject_delete_marker_ttl: 1m, sealed: true}", want: lines("stream/A blocked ~ sealed")},
	{name: "a copy that could never start", old: "A{consumer_limits: {max_ack_pending: 10}}", new: "A{consumer_limits: {max_ack_pending: 10}}; stream/M: {mirror: {name: A}}",
		want: lines("stream/M blocked ~ consumer_limits")},
	{name: "limits that would stop a copy", old: "A{}; stream/M: {mirror: {name: A}}", new: "A{consumer_limits: {max_ack_pending: 10}}; stream/M: {mirror: {name: A}}",
		want: lines("stream/A blocked ~ stream/M")},
	{name: "one consumer too many", old: "A{max_consumers: 1}; c{}", new: "A{max_consumers: 1}; c{}; d{}", want: lines("consumer/A/d blocked ~ no room")},
	{name: "a mirror of smaller messages than an undeclared origin", old: "A{max_msg_size: 1000}", new: "stream/M: {mirror: {name: A}, max_msg_size: 10}",
		want: lines("stream/A release", "stream/M blocked ~ max_msg_size")},
}

func TestImpossibleChangesAreRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	runChanges(t, impossibleChanges)
}

func copyTwice(s *site) {
	s.broker.Must(s, "STREAM.CREATE.X", `{"name":"X","sources":[{"name":"A"}]}`)
	s.broker.Must(s, "STREAM.CREATE.Y", `{"name":"Y","sources":[{"name":"X"}]}`)
}

var equalChanges = []change{
	{name: "only a name", old: "stream/N: {}; consumer/N/c: {}", new: "stream/N: {}; consumer/N/c: {}", writes: none},
	{name: "0 and -1", old: "A{max_msgs: 0}; c{max_deliver: -1}", new: "A{max_msgs: -1, compression: none}; c{max_deliver: 0}", writes: none},
	{name: "max_waiting of push and pull", old: "A{}; c{}; d{deliver_subject: out}", new: "A{}; c{max_waiting: 512}; d{deliver_subject: out}", writes: none},
	{name: "one filter as a list", old: "A{}; c{filter_subject: a.1}", new: "A{}; c{filter_subjects: [a.1]}", writes: none},
	{name: "filters in another order", old: "A{}; c{filter_subjects: [a.1, a.2]}", prepare: byHand("consumer/A/c", "filter_subjects: [a.2, a.1]"),
		new: "A{}; c{filter_subjects: [a.2, a.1]}", writes: none},
	{name: "equal objects adopted", old: "",
		prepare: func(s *site) {
			s.broker.Must(s, "STREAM.CREATE.A", `{"name":"A","subjects":["a.>"]}`)
			s.createConsumer("A", "c", `"ack_policy":"explicit","filter_subjects":["a.1"]`)
		},
		new: "A{}; c{filter_subject: a.1}", writes: none},
	{name: "a mirror's window after a restart", old: "stream/M: {mirror: {name: X}, duplicate_window: 1m}; bucket/m: {mirror: {name: x}}",
		new: "stream/M: {mirror: {name: X}, duplicate_window: 1m}; bucket/m: {mirror: {name: x}}", writes: none},
	{name: "a sealed stream's marker TTL after a restart", old: "A{subject_delete_marker_ttl: 1m}", prepare: byHand("stream/A", "sealed: true"),
		new: "A{subject_delete_marker_ttl: 1m, sealed: true}", writes: none},
	{name: "a third filter", old: "A{}; c{filter_subjects: [a.1, a.2]}", new: "A{}; c{filter_subjects: [a.3, a.1, a.2]}", want: lines("consumer/A/c delivery-change =0")},
	{name: "a list back to one filter", old: "A{}; c{filter_subjects: [a.1, a.2]}", new: "A{}; c{filter_subject: a.1}", want: lines("consumer/A/c delivery-change <=25")},
}

func TestEqualMeaningIsInSync(t *testing.T) {
	t.Parallel()
	runChanges(t, equalChanges)
}

var driftChanges = []change{
	{name: "sources removed", old: rich, prepare: byHand("stream/A", "sources: null"), new: rich, want: lines("stream/A source-change =0 ~ sources")},
	{name: "republish removed", old: rich, prepare: byHand("stream/A", "republish: null"), new: rich, want: lines("stream/A update ~ republish")},
	{name: "a transform removed", old: rich, prepare: byHand("stream/A", "subject_transform: null"), new: rich, want: lines("stream/A delivery-change =0 ~ subject_transform")},
	{name: "a consumer deleted", old: "A{}; c{}", prepare: remove("CONSUMER.DELETE.A.c"), new: "A{}; c{}", want: lines("consumer/A/c recreate =0")},
	{name: "a stream deleted", old: "A{}; c{}", prepare: remove("STREAM.DELETE.A"), new: "A{}; c{}", want: lines("stream/A recreate =0", "consumer/A/c create")},
	{name: "a memory stream lost in a restart", old: "A{storage: memory}; c{}", prepare: (*site).restart, new: "A{storage: memory}; c{}",
		want: lines("stream/A create", "consumer/A/c create")},
	{name: "a stream made again", old: "A{}", new: "A{}", writes: []string{}, prepare: func(s *site) {
		s.broker.Must(s, "STREAM.CREATE.ANCHOR", `{"name":"ANCHOR"}`)
		s.broker.Must(s, "STREAM.DELETE.A", nil)
		s.broker.Must(s, "STREAM.CREATE.A", `{"name":"A","subjects":["a.>"]}`)
		if !s.wantPlan().Row(id(s, "stream/A")).Remade {
			s.Fatal("the plan does not say that it was made again")
		}
	}},
}

func TestDriftShowsAndIsRepaired(t *testing.T) {
	t.Parallel()
	runChanges(t, driftChanges)
}

var orderedChanges = []change{
	{name: "origins, mirrors, consumers", old: "", new: "stream/Z: {}; stream/Y: {mirror: {name: Z}}; stream/X: {sources: [{name: Y}]}; consumer/X/c: {}",
		want:   lines("stream/X create", "stream/Y create", "stream/Z create", "consumer/X/c create"),
		writes: lines("STREAM.CREATE.Z", "STREAM.CREATE.Y", "STREAM.CREATE.X", "CONSUMER.CREATE.X.c")},
	{name: "a source dropped before it would close a cycle", old: "stream/P: {sources: [{name: R}]}; stream/Q: {sources: [{name: P}]}; stream/R: {}",
		new:  "stream/P: {}; stream/Q: {sources: [{name: P}]}; stream/R: {subjects: [R], sources: [{name: Q}]}",
		want: lines("stream/P source-change delivery-change =0", "stream/R source-change =0"), writes: lines("STREAM.UPDATE.P", "STREAM.UPDATE.R")},
	{name: "a subject handed over", old: "A{}", new: "stream/A: {subjects: [a.1]}; stream/0: {subjects: [a.2]}",
		want: lines("stream/A subject-removal =0", "stream/0 create"), writes: lines("STREAM.CREATE.0", "STREAM.UPDATE.A", "STREAM.UPDATE.0")},
	{name: "a chain of hand-overs", old: "A{}; stream/B: {subjects: [b]}; stream/C: {subjects: [c]}",
		new:  "stream/A: {subjects: [a.>, b]}; stream/B: {subjects: [c]}; stream/C: {subjects: [d]}",
		want: lines("stream/A update", "stream/B subject-removal =0", "stream/C subject-removal =0")},
	{name: "a swap", old: "A{}; stream/B: {subjects: [b]}", new: "stream/A: {subjects: [b]}; stream/B: {subjects: [a.>]}",
		want: lines("stream/A subject-removal =0", "stream/B subject-removal =0")},
	{name: "a stream replaced", old: "A{}", new: "stream/B: {subjects: [a.>]}", retire: lines("stream/A"),
		want: lines("stream/A delete =100", "stream/B create"), writes: lines("STREAM.CREATE.B", "STREAM.DELETE.A", "STREAM.UPDATE.B"), lost: 100},
	{name: "deletions last", old: "A{}; c{}", new: "stream/B: {}; consumer/B/c: {}", retire: lines("stream/A", "consumer/A/c"),
		want:   lines("stream/A delete =100", "consumer/A/c delete =100", "stream/B create", "consumer/B/c create"),
		writes: lines("STREAM.CREATE.B", "CONSUMER.CREATE.B.c", "CONSUMER.DELETE.A.c", "STREAM.DELETE.A"), lost: 100},
	{name: "a successor before the old consumer goes", old: interest + "c{}", new: interest + "d{}", retire: lines("consumer/A/c"),
		want: lines("consumer/A/c delete <=100", "consumer/A/d create"), writes: lines("CONSUMER.CREATE.A.d", "CONSUMER.DELETE.A.c")},
	{name: "a successor before a filter narrows", old: interest + "c{}", new: interest + "c{filter_subject: a.1}; d{filter_subjects: [a.2, a.3, a.4]}",
		want: lines("consumer/A/c delivery-change <=100", "consumer/A/d create"), writes: lines("CONSUMER.CREATE.A.d", "CONSUMER.CREATE.A.c")},
	{name: "consumers before interest retention", old: "A{}", new: interest + "c{}",
		want: lines("stream/A retention-change <=100", "consumer/A/c create"), writes: lines("CONSUMER.CREATE.A.c", "STREAM.UPDATE.A")},
	{name: "room for consumers, then they, then interest retention", level: 3, old: "A{max_consumers: 1}; c{filter_subject: a.1}",
		new:  "A{retention: interest}; c{filter_subject: a.1}; d{}",
		want: lines("stream/A retention-change <=75", "consumer/A/d create"), writes: lines("STREAM.UPDATE.A", "CONSUMER.CREATE.A.d", "STREAM.UPDATE.A")},
	{name: "consumers before an interest stream copies", level: 4, old: "A{}", new: "A{}; stream/S: {retention: interest, sources: [{name: A, opt_start_seq: 41}]}; consumer/S/c: {}",
		want: lines("stream/S create", "consumer/S/c create"), writes: lines("STREAM.CREATE.S", "CONSUMER.CREATE.S.c", "STREAM.UPDATE.S"), check: copied("S", 60)},
	{name: "a workqueue's consumer replaced", old: queue + "d{}", new: queue + "c{}", retire: lines("consumer/A/d"),
		want: lines("consumer/A/d delete =100", "consumer/A/c create"), writes: lines("CONSUMER.DELETE.A.d", "CONSUMER.CREATE.A.c")},
	{name: "a workqueue's filter split", old: queue + "d{}", new: queue + "d{filter_subject: a.1}; c{filter_subject: a.2}",
		want: lines("consumer/A/d delivery-change <=75", "consumer/A/c create"), writes: lines("CONSUMER.CREATE.A.d", "CONSUMER.CREATE.A.c")},
	{name: "a workqueue's filters swapped", old: queue + "c{filter_subject: a.1}; d{filter_subject: a.2}", new: queue + "c{filter_subject: a.2}; d{filter_subject: a.1}",
		want: lines("consumer/A/c blocked", "consumer/A/d blocked ~ each wait for the other")},
	{name: "consumers before lower consumer_limits", old: "A{}; c{}", new: "A{consumer_limits: {max_ack_pending: 10}}; c{}",
		want: lines("stream/A update", "consumer/A/c update"), writes: lines("CONSUMER.CREATE.A.c", "STREAM.UPDATE.A")},
	{name: "higher consumer_limits before consumers", old: "A{consumer_limits: {max_ack_pending: 10}}; c{}", new: "A{consumer_limits: {max_ack_pending: 20}}; c{}",
		want: lines("stream/A update", "consumer/A/c update"), writes: lines("STREAM.UPDATE.A", "CONSUMER.CREATE.A.c")},
}

func TestWritesComeInDependencyOrder(t *testing.T) {
	t.Parallel()
	runChanges(t, orderedChanges)
}

func TestAnInterestStreamAcknowledgesNothingBeforeItsConsumersExist(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var early error
	s.tap.Before(testbroker.Subject("CONSUMER.CREATE"), func(testbroker.Publish) { _, early = s.broker.Conn.Request("a.1", nil, patience) })
	s.declare("A{retention: interest}; c{}").converge()
	if early == nil {
		t.Fatal("a message was acknowledged while no consumer could keep it")
	}
	s.fill(1, "a.1")
	s.wantMessages("A", 1)
}
