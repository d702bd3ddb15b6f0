package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const interest, queue = "A{retention: interest}; ", "A{retention: workqueue}; "

func onStream(before, after, want string) plantest.Case {
	return plantest.Case{Old: "A{" + before + "}", New: "A{" + after + "}", Want: "stream/A " + want}
}

func onConsumer(before, after, want string) plantest.Case {
	return plantest.Case{Old: "A{}; c{" + before + "}", New: "A{}; c{" + after + "}", Want: "consumer/A/c " + want}
}

func with(c plantest.Case, edit plantest.Edit) plantest.Case {
	c.Edit = edit
	return c
}

func moving(_ *plan.Request, seen *live.Observation) { seen.Streams["A"].Cluster.Moving = true }

const update, migration = "update", "migration-required "

var ruleCases = []plantest.Case{
	with(onStream("", "description: new, metadata: {a: b}, compression: s2, allow_direct: true, allow_atomic: true, allow_batched: true", update), plantest.Vouched),
	onStream("no_ack: true", "duplicate_window: 1h, allow_rollup_hdrs: true, republish: {dest: out.>}", update),
	onStream("subject_delete_marker_ttl: 1m", "subject_delete_marker_ttl: 2m", update),
	{Old: "stream/A: {mirror: {name: X, external: {api: $JS.hub.API}}}", New: "stream/A: {mirror: {name: X, external: {api: $JS.hub.API}}, mirror_direct: true}", Want: "stream/A update"},
	{Old: "A{}", New: "stream/A: {subjects: [a.>, b]}", Want: "stream/A update"},
	onStream("max_consumers: 1, max_msg_size: 9, max_msgs: 9, max_bytes: 999, max_age: 1h, max_msgs_per_subject: 9", "", update),
	onStream("retention: interest", "", update),
	onStream("retention: workqueue", "", migration+"workqueue-retention"),
	onStream("", "num_replicas: 3", update),
	onStream("placement: {tags: [ssd]}", "", update),
	onStream("", "placement: {tags: [ssd]}, num_replicas: 3", "blocked move-not-alone stream-moved"),
	with(onStream("retention: interest", "", "blocked still-moving"), moving),
	with(onStream("", "num_replicas: 3", "blocked still-moving"), moving),
	with(onStream("placement: {tags: [ssd]}", "", "blocked still-moving"), moving),
	with(onStream("max_consumers: 1", "", migration+"fixed-on-this-server"), plantest.OldServer),
	onStream("", "discard: new", update),
	onStream("max_msgs_per_subject: 5, discard: new, discard_new_per_subject: true", "discard: new", update),
	onStream("first_seq: 9", "", update),
	onStream("", "first_seq: 9", migration+"first-seq-raised no-procedure"),
	onStream("", "storage: memory", migration+"field-fixed kept-in-memory"),
	onStream("deny_purge: true", "", migration+"cannot-turn-off"),
	{Old: "stream/A: {mirror: {name: X}}", New: "stream/A: {mirror: {name: Y}}", Want: "stream/A migration-required mirror-edited no-procedure"},
	{Old: "stream/A: {mirror: {name: X}}", New: "A{}", Edit: plantest.OldServer, Want: "stream/A migration-required fixed-on-this-server mirror-promoted"},
	onStream("", "sources: [{name: X}]", update),
	{Old: "A{}", New: "stream/A: {subjects: [a.>, b.>], subject_transform: {src: b.>, dest: a.b.>}}", Want: "stream/A update"},
	onStream("republish: {src: a.1, dest: r.a.1}", "republish: {src: a.>, dest: r.a.>}", update),
	onStream("republish: {src: a.1, dest: r.1}", "republish: {src: a.>, dest: r.a.>}", "guard-required republishes-less"),
	onStream("", "consumer_limits: {max_ack_pending: 10}", update),
	// A value that only a newer server knows is no direction that a rule names.
	with(onStream("retention: limits", "retention: limits", migration+"no-rule no-procedure"), func(_ *plan.Request, seen *live.Observation) {
		seen.Streams["A"].Stream().Retention = "forever"
	}),

	onConsumer("headers_only: true", "description: new, metadata: {a: b}, backoff: [1s], sample_freq: '10', max_ack_pending: 5", update),
	onConsumer("max_batch: 5, max_expires: 1s, max_bytes: 999", "", update),
	onConsumer("priority_groups: [g], priority_policy: overflow", "", update),
	onConsumer("priority_groups: [g], priority_policy: pinned_client", "priority_groups: [g], priority_policy: pinned_client, priority_timeout: 9m", update),
	onConsumer("max_deliver: 5, inactive_threshold: 1h", "num_replicas: 1", update),
	onConsumer("filter_subject: a.>", "filter_subjects: [a.*, a.*.>]", update),
	onConsumer("deliver_subject: one", "deliver_subject: two, rate_limit_bps: 8000", update),
	onConsumer("deliver_subject: one", "max_waiting: 0", migration+"field-fixed push-or-pull"),
	onConsumer("deliver_subject: one", "deliver_subject: one, deliver_group: g", migration+"group-changed"),
	with(onConsumer("deliver_subject: one", "deliver_subject: two", "blocked subscriber-bound"), func(_ *plan.Request, seen *live.Observation) {
		seen.Consumers["A"]["c"].PushBound = true
	}),
}

func TestEachRuleJudgesItsField(t *testing.T) { plantest.Check(t, ruleCases) }

func TestDeletingAnyRuleFailsACase(t *testing.T) {
	plantest.CheckEveryRowCounts(t, plan.Rules, ruleCases, func(r plan.Rule) string { return r.Field().Name })
}

func TestTheRulesAndTheFieldTableAgree(t *testing.T) {
	for _, f := range slices.Concat(topology.StreamTable.Fields, topology.ConsumerTable.Fields) {
		ruled := slices.ContainsFunc(*plan.Rules, func(r plan.Rule) bool { return r.Field() == f })
		guarded := slices.ContainsFunc(guard.Table, func(g *guard.Guard) bool { return slices.Contains(g.Fields, f) })
		if (ruled || guarded && f.Effect == topology.Judged) != (f.Effect == topology.InPlace || f.Effect == topology.Judged) {
			t.Errorf("%s is documented as %q, and has a rule: %t", f.Name, f.Effect, ruled)
		}
	}
	for _, r := range *plan.Rules {
		if word, _, _ := strings.Cut(r.Refusal(), "-"); !strings.Contains(strings.ToLower(r.Field().Change), word) {
			t.Errorf("the text for %s does not say that a change can be %s", r.Field().Name, r.Refusal())
		}
	}
}
