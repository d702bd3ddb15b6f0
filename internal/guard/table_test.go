package guard_test

import (
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const (
	interest, queue = "A{retention: interest}; ", "A{retention: workqueue}; "
	far             = "{name: X, external: {api: $JS.hub.API}}"
	fromX           = "sources: [{name: X, filter_subject: x.>}]"
	splitReaders    = "c{filter_subject: a.>}; d{filter_subject: x.1}"
	splitCopies     = "stream/M: {mirror: {name: A, filter_subject: a.>}}; stream/N: {mirror: {name: A, filter_subject: x.>}}"
	seeded          = "bucket/b: {seeds: {k: {set: v}}}"
	onStream        = "stream/A guard-required "
	migrating       = "stream/A migration-required "
	onConsumer      = "consumer/A/c guard-required "
)

// declared describes the origin that far names.
func declared(retention string) string {
	return "remote: [{name: X, api: $JS.hub.API, binding: hub, retention: " + retention + "}]"
}

func farWith(setting string) string { return strings.Replace(far, "X,", "X, "+setting+",", 1) }

var cases = []plantest.Case{
	{Old: "A{}", Retire: "stream/A", Want: onStream + "stream-deleted"},
	{Old: "A{}", Retire: "stream/A", Edit: plantest.Remade, Want: onStream + "stream-deleted remade-deleted"},
	{Old: "A{}; c{}", New: "A{}", Retire: "consumer/A/c", Want: onConsumer + "consumer-deleted"},
	{Old: interest + "c{}", New: interest, Retire: "consumer/A/c", Want: onConsumer + "consumer-deleted interest-deleted"},
	{Old: "bucket/b: {}", New: "bucket/b: {}", Retire: "key/b/k", Edit: plantest.Holding("v"), Want: "key/b/k guard-required key-deleted"},
	{Old: "A{}", New: "A{}", Edit: plantest.Reading("A", live.NotFound), Want: onStream + "vanished"},
	{Old: "A{storage: memory}", New: "A{storage: memory}", Edit: plantest.Reading("A", live.NotFound), Want: "stream/A create"},
	{Old: "bucket/b: {}", New: seeded, Edit: plantest.Holding(""), Want: "key/b/k guard-required key-tombstoned"},
	{Old: "bucket/b: {}", New: seeded, Edit: plantest.Holding("theirs"), Want: "key/b/k guard-required value-overwritten"},

	{Old: "A{}", New: "stream/A: {subjects: [a.1]}", Want: onStream + "subjects-dropped"},
	{Old: "A{}", New: interest, Want: onStream + "interest-begins"},
	{Old: "A{}", New: queue, Want: migrating + "workqueue-retention workqueue-begins"},
	{Old: "A{}", New: "A{storage: memory}", Want: migrating + "field-fixed kept-in-memory"},
	{Old: "A{storage: memory, max_bytes: 500}", New: "A{max_bytes: 500}", Want: migrating + "field-fixed larger-on-disk"},
	{Old: "A{}", New: "A{allow_msg_counter: true}", Edit: plantest.Vouched, Want: migrating + "field-fixed counters-only"},
	{Old: "A{retention: interest, storage: memory, max_msgs: 5}", New: "A{retention: interest, max_msgs: 5}", Foreign: "c{max_deliver: 3}", Want: migrating + "field-fixed given-up-removed interest-suspended"},
	{Old: interest + "c{max_deliver: 3}", New: interest + "c{max_deliver: 3, max_waiting: 5}", Want: "consumer/A/c migration-required field-fixed given-up-removed"},
	{Old: interest + "c{}", New: interest + "c{max_waiting: 5}", Want: "consumer/A/c migration-required field-fixed"},
	{Old: "A{allow_msg_ttl: true}", New: "A{}", Want: migrating + "cannot-turn-off publish-feature-off"},
	{Old: "A{num_replicas: 3}", New: "A{}", Want: onStream + "replicas-lowered"},
	{Old: "A{}", New: "A{num_replicas: 3}", Edit: plantest.OldServer, Want: onStream + "replication-begins"},
	{Old: "A{}", New: "A{num_replicas: 3}", Edit: capped, Want: onStream + "replicas-fill-account"},
	{Old: "A{}", New: "A{allow_atomic: true}", Want: onStream + "api-level-raised"},
	{Old: "A{}", New: "A{allow_atomic: true}", Edit: plantest.Vouched, Want: "stream/A update"},
	{Old: "A{}", New: "A{placement: {tags: [ssd]}}", Want: onStream + "stream-moved"},
	{Old: "A{num_replicas: 3}; c{}", New: "A{num_replicas: 3}; c{num_replicas: 1}", Want: onConsumer + "consumer-replicas-lowered"},
	{Old: "A{}", New: "A{max_consumers: 5}", Want: onStream + "max-consumers-lowered"},
	{Old: "A{}", New: "A{max_msg_size: 5}", Want: onStream + "max-msg-size-lowered"},
	{Old: "A{max_msgs: 6}", New: "A{max_msgs: 5}", Want: onStream + "max-msgs-lowered"},
	{Old: "A{}", New: "A{max_bytes: 500}", Want: onStream + "max-bytes-lowered"},
	{Old: "A{}", New: "A{max_age: 1h}", Want: onStream + "max-age-lowered"},
	{Old: "A{}", New: "A{max_msgs_per_subject: 5}", Want: onStream + "history-lowered"},
	{Old: "A{max_msgs: 5}", New: "A{max_msgs: 5, discard: new}", Want: onStream + "refuses-when-full"},
	{Old: "bucket/b: {}", New: "bucket/b: {max_bytes: 500}", Want: "bucket/b guard-required max-bytes-lowered refuses-when-full"},
	{Old: "A{max_msgs: 5, discard: new}", New: "A{max_msgs: 5}", Want: onStream + "discards-old"},
	{Old: "A{max_msgs_per_subject: 5, discard: new, discard_new_per_subject: true}", New: "A{max_msgs_per_subject: 5, discard: new}",
		Want: onStream + "subject-discards-old"},
	{Old: "bucket/b: {ttl: 1h}", New: "bucket/b: {ttl: 2h}", Want: "bucket/b guard-required ttl-changed"},
	{Old: "object-store/o: {max_bytes: 500}", New: "object-store/o: {}", Want: "object-store/o guard-required cap-changed"},
	{Old: "bucket/b: {history: 5}", New: "bucket/b: {invariants: [write-once]}", Want: "bucket/b guard-required becomes-write-once"},

	{Old: "stream/A: {mirror: {name: X}}", New: "A{}", Want: onStream + "mirror-promoted"},
	{Old: "A{}", New: "A{sealed: true}", Want: onStream + "flag-turned-on sealed"},
	{Old: "A{}", New: "A{deny_purge: true}", Want: onStream + "flag-turned-on"},
	{Old: "A{}", New: "A{allow_msg_ttl: true}", Want: onStream + "flag-turned-on ttl-headers-honoured"},

	{Old: "A{sources: [{name: X}]}", New: "A{}", Want: onStream + "source-dropped"},
	{Old: "A{max_msgs: 5}", New: "A{max_msgs: 5, sources: [{name: X}]}", Want: onStream + "source-evicts"},
	{Old: "A{sources: [{name: X}]}", New: "A{sources: [{name: X}], allow_rollup_hdrs: true}", Want: onStream + "foreign-rollups"},
	{Old: "A{allow_rollup_hdrs: true}", New: "A{sources: [{name: X}], allow_rollup_hdrs: true}", Want: onStream + "foreign-rollups"},
	{New: "A{sources: [{name: X}], allow_rollup_hdrs: true}", Want: "stream/A create"},
	{Foreign: queue, New: "stream/M: {mirror: {name: A}}", Want: "stream/M guard-required workqueue-copied"},
	{Foreign: "stream/M: {mirror: {name: A}}", New: queue, Want: onStream + "workqueue-copied"},
	// A copy that is held, through what it depends on, goes on naming the workqueue.
	{Old: "stream/M: {subjects: [m], sources: [{name: A}]}", New: queue + "stream/M: {subjects: [m], sources: [{name: X}]}; stream/X: {}", Hold: "stream/X",
		Want: onStream + "workqueue-copied; stream/M held needs-held; stream/X held held"},
	{Old: "A{sources: [{name: X, filter_subject: x.1}]}", New: "A{sources: [{name: X}]}", Want: onStream + "source-dropped origin-copied-again"},
	{Foreign: "stream/X: {retention: interest}", Old: "A{sources: [{name: X}]}", New: "A{}", Want: onStream + "source-dropped interest-origin-dropped"},
	{Old: "A{max_msg_size: 100}; stream/M: {mirror: {name: A}, max_msg_size: 100}", New: "A{}; stream/M: {mirror: {name: A}, max_msg_size: 100}",
		Want: onStream + "copy-takes-smaller-messages"},
	{Foreign: "A{}", New: "stream/M: {sources: [{name: A}], max_msg_size: 100}", Want: "stream/M guard-required copy-takes-smaller-messages"},
	{Old: "A{}; stream/M: {mirror: {name: A}, max_msgs: 5}", New: "A{}; stream/M: {mirror: {name: A}, max_msgs: 5, discard: new}",
		Want: "stream/M guard-required refuses-when-full copy-drops-when-full"},
	{Old: "A{}; stream/S: {sources: [{name: A}], duplicate_window: 2m}", New: "A{duplicate_window: 1s}; stream/S: {sources: [{name: A}], duplicate_window: 2m}",
		Want: onStream + "copy-deduplicates"},
	{Foreign: "A{}", New: "stream/M: {mirror: {name: A}, max_msgs: 5, discard: new}", Want: "stream/M guard-required copy-drops-when-full"},
	{Foreign: "stream/X: {}; stream/M: {mirror: {name: X}}", Old: "stream/S: {sources: [{name: X}]}", New: "stream/S: {sources: [{name: M}]}",
		Want: "stream/S guard-required source-dropped origin-copied-again"},
	{Foreign: "stream/X: {}; stream/S: {sources: [{name: A}]}", New: "stream/A: {sources: [{name: X}]}", Want: onStream + "copy-refilled",
		Edit: func(_ *plan.Request, seen *live.Observation) { seen.Streams["S"].LastSeq = 9 }},
	{Old: "A{max_msgs: 5, discard: new}", New: "stream/A: {subjects: [a.>, b], max_msgs: 5, discard: new}", Want: onStream + "subjects-fill"},
	{Old: "A{retention: interest, republish: {dest: out.>}}; c{}", New: "A{retention: interest, republish: {dest: out.>}}", Retire: "consumer/A/c",
		Want: onConsumer + "consumer-deleted interest-deleted republish-needs-interest"},
	{Foreign: "stream/X: {}", Old: "A{}", New: "A{sources: [{name: X}]}", Want: onStream + "history-deduplicated"},
	{Old: "A{}", New: "A{sources: [{name: X, opt_start_time: '2020-01-01T00:00:00Z'}]}", Want: onStream + "start-time-passed"},
	{Foreign: "A{}", New: "stream/M: {mirror: {name: A}, retention: interest}", Want: "stream/M guard-required interest-mirror"},
	{Foreign: "stream/M: {mirror: {name: A}}", New: "A{}", Edit: func(_ *plan.Request, seen *live.Observation) { seen.Streams["M"].LastSeq = 9 },
		Want: onStream + "origin-restarts"},
	{Foreign: "stream/M: {mirror: {name: A}}", New: "A{}", Want: onStream + "origin-restarts mirror-emptied",
		Edit: func(r *plan.Request, seen *live.Observation) {
			seen.Streams["M"].LastSeq = 9
			plantest.OldServer(r, seen)
		}},
	{Old: "A{}", Foreign: "stream/S: {sources: [{name: A}]}", New: "A{allow_rollup_hdrs: true}", Edit: plantest.OldServer, Want: onStream + "copy-refuses-rollups"},
	{Foreign: "stream/M: {mirror: {name: X}, num_replicas: 3}", New: "stream/A: {mirror: {name: M}}", Edit: server212, Want: onStream + "copy-refuses-rollups"},
	{Old: "stream/A: {mirror: {name: X}}", Foreign: "stream/N: {mirror: {name: A}}", New: "stream/A: {mirror: {name: X}, num_replicas: 3}", Edit: server212,
		Want: onStream + "copy-refuses-rollups"},
	{Old: "A{sources: [{name: X}], max_msgs: 5, max_msg_size: 99}", New: "A{sources: [{name: X}], max_msgs: 5}", Want: onStream + "source-evicts"},
	{Old: "A{sources: [{name: X}], max_msg_size: 99}", New: "A{sources: [{name: X}]}", Want: "stream/A update"},
	{Old: "A{sources: [{name: X}], max_msgs: 5, discard: new}", New: "A{sources: [{name: X}], max_msgs: 5}", Want: onStream + "discards-old source-evicts"},
	{Old: "A{sources: [{name: X}], max_msgs: 5, discard: new}", New: "A{sources: [{name: X}], max_msgs: 9, discard: new}", Want: "stream/A update"},
	{Old: "A{max_msgs: 5, max_msg_size: 99}", New: "A{max_msgs: 5}", Want: "stream/A update"},
	{Old: "A{max_msgs: 5, discard: new}", New: "A{max_msgs: 5, discard: new, sources: [{name: X}]}", Want: onStream + "source-fills"},
	{Old: "A{}", Foreign: "stream/X: {}; stream/M: {mirror: {name: A}}; stream/N: {mirror: {name: M}, max_msgs: 5}", New: "A{sources: [{name: X}]}",
		Want: onStream + "history-deduplicated history-floods-copy"},
	{Old: "A{sources: [{name: X}]}; c{}", Foreign: "stream/M: {mirror: {name: A}}", New: "A{sources: [{name: X}], max_msg_size: 5}; c{}",
		Want: onStream + "max-msg-size-lowered copy-readers-cut-off copy-readers-cut-off"},
	// Only d and N read what the source brings.
	{Old: "A{" + fromX + "}; " + splitReaders, Foreign: splitCopies, New: "A{" + fromX + ", max_msg_size: 5}; " + splitReaders,
		Want: onStream + "max-msg-size-lowered copy-readers-cut-off copy-readers-cut-off"},
	{Old: "A{max_msgs: 5, " + fromX + "}; " + splitReaders, Foreign: splitCopies, New: "A{max_msgs: 5, " + fromX + ", max_msg_size: 5}; " + splitReaders,
		Want: onStream + "max-msg-size-lowered" + strings.Repeat(" copy-readers-cut-off", 4)},
	{Old: "A{}", Foreign: "stream/X: {}; stream/M: {mirror: {name: A, filter_subject: a.>}, max_msgs: 5}", New: "A{" + fromX + "}", Want: onStream + "history-deduplicated"},
	{Old: "A{}", Foreign: "stream/M: {mirror: {name: A, filter_subject: a.>}, max_msgs: 5, discard: new}", New: "stream/A: {subjects: [a.>, b]}", Want: "stream/A update"},
	{Old: "A{}", Foreign: "stream/M: {mirror: {name: A, filter_subject: b}, max_msgs: 5, discard: new}", New: "stream/A: {subjects: [a.>, b]}", Want: onStream + "subjects-fill"},
	{Foreign: "A{max_msg_size: 100}", New: "stream/M: {mirror: {name: A}, max_msg_size: 100}", Want: "stream/M guard-required history-too-large"},
	{New: "A{max_msg_size: 100}; stream/M: {mirror: {name: A}, max_msg_size: 100}", Want: "stream/A create; stream/M create"},
	{Old: "A{retention: workqueue, max_msgs: 5, discard: new}; c{}", New: "A{retention: workqueue, max_msgs: 5, discard: new}", Retire: "consumer/A/c",
		Want: onConsumer + "consumer-deleted workqueue-fills"},
	{Old: "A{}; c{priority_groups: [g], priority_policy: pinned_client}", New: "A{}; c{}", Want: onConsumer + "pulls-need-group"},
	{Foreign: "stream/M: {mirror: {name: A}}", New: "A{}", Want: "stream/A create"},
	{Foreign: "A{}; c{}", New: "stream/S: {sources: [{name: A, consumer: {name: c, deliver_subject: out}}]}", Want: "stream/S guard-required consumer-rewound"},
	{New: "A{sources: [" + far + "]}", Want: onStream + "remote-origin-added"},
	{New: "A{sources: [" + far + "], " + declared("limits") + "}", Want: "stream/A create"},
	{New: "A{sources: [" + far + "], " + declared("interest") + "}", Want: "stream/A create"},
	{New: "A{sources: [" + far + "], " + declared("workqueue") + "}", Want: onStream + "remote-origin-added"},
	{New: "A{sources: [" + far + "], " + declared("''") + "}", Want: onStream + "remote-origin-added"},
	{New: "A{sources: [{name: X, external: {api: $JS.other.API}}], " + declared("limits") + "}", Want: onStream + "remote-origin-added"},
	{New: "A{sources: [" + far + "], max_msg_size: 9999, " + declared("limits") + "}", Want: onStream + "remote-copy-misses"},
	{New: "stream/A: {mirror: " + far + ", retention: interest, " + declared("limits") + "}", Want: onStream + "remote-copy-misses"},
	{New: "stream/A: {mirror: " + far + ", discard: new, max_msgs: 1, " + declared("limits") + "}", Want: onStream + "remote-copy-misses"},
	{New: "A{sources: [" + farWith("consumer: {name: c, deliver_subject: d}") + "], " + declared("limits") + "}", Want: onStream + "remote-copy-misses"},
	{New: "A{sources: [" + farWith("consumer: {name: c, deliver_subject: d}") + "], " + declared("limits, consumers: [c]") + "}", Want: "stream/A create"},
	{New: "A{sources: [" + far + "], duplicate_window: 1m, " + declared("limits") + "}", Want: onStream + "remote-history-deduplicated"},
	{New: "stream/A: {mirror: " + far + ", " + declared("limits, allow_rollup_hdrs: true") + "}", Edit: plantest.OldServer,
		Want: onStream + "remote-copy-misses remote-history-deduplicated"},
	{New: "stream/A: {mirror: " + far + ", " + declared("limits, is_copy: true") + "}", Edit: server212, Want: onStream + "remote-copy-misses"},
	{Old: "A{sources: [{name: L}]}; stream/L: {}", New: "A{sources: [{name: L}, " + far + "], " + declared("limits") + "}; stream/L: {}", Want: "stream/A update"},
	{Old: "A{sources: [{name: L}]}; stream/L: {}", New: "A{sources: [{name: L}, " + far + "], " + declared("limits, is_copy: true") + "}; stream/L: {}",
		Want: onStream + "remote-copy-misses"},
	{Old: "A{sources: [{name: L}]}; stream/L: {}", New: "A{sources: [{name: L}, " + farWith("opt_start_time: '2026-01-01T00:00:00Z'") + "], " + declared("limits") + "}; stream/L: {}",
		Want: onStream + "remote-copy-misses"},
	{Old: "A{sources: [" + far + "]}", New: "A{sources: [" + farWith("filter_subject: x") + "], " + declared("limits") + "}",
		Want: onStream + "source-dropped remote-copy-misses remote-origin-dropped"},
	{Old: "A{sources: [" + far + "]}", Retire: "stream/A", Want: onStream + "stream-deleted remote-origin-dropped"},

	{Old: "A{}", New: "A{subject_transform: {src: a.>, dest: b.>}}", Want: onStream + "subjects-renamed"},
	{Old: "A{" + fromX + "}", New: "A{" + fromX + ", subject_transform: {src: x.1, dest: y}}", Want: onStream + "subjects-renamed"},
	{Old: "A{" + fromX + "}", New: "stream/A: {subjects: [a.>, b], " + fromX + ", subject_transform: {src: b, dest: a.b}}", Want: "stream/A update"},
	{Old: "A{sources: [{name: X}]}", New: "stream/A: {subjects: [a.>, b], sources: [{name: X}], subject_transform: {src: b, dest: a.b}}", Want: onStream + "subjects-renamed"},
	{Old: "A{}", Foreign: "c{filter_subject: a.1}; d{}", New: "A{subject_transform: {src: a.>, dest: b.>}}", Want: onStream + "subjects-renamed reader-cut-off"},
	{Old: "A{}", Foreign: "c{filter_subject: a.1}; d{filter_subject: a.2}; stream/S: {sources: [{name: A, filter_subject: a.3}]}",
		New: "stream/A: {subjects: [a.1]}", Want: onStream + "subjects-dropped reader-cut-off reader-cut-off"},
	{Old: "A{}", Foreign: "stream/M: {mirror: {name: A}}", Retire: "stream/A", Want: onStream + "stream-deleted reader-cut-off"},
	{Old: "A{republish: {dest: out.>}}", New: "A{}", Want: onStream + "republishes-less"},
	{Old: "A{}", New: "A{no_ack: true}", Want: onStream + "publishes-unacknowledged"},
	{Old: "A{allow_rollup_hdrs: true}", New: "A{}", Want: onStream + "publish-feature-off"},
	{Old: "A{allow_direct: true}", New: "A{}", Want: onStream + "direct-reads-off"},
	{Old: "A{}; c{}", New: "A{}; c{max_batch: 5}", Want: onConsumer + "pulls-limited"},
	{Old: "A{}; c{}", New: "A{}; c{priority_groups: [g], priority_policy: overflow}", Want: onConsumer + "pulls-need-group"},
	{Old: "A{}; c{}", New: "A{}; c{headers_only: true}", Want: onConsumer + "payloads-withheld"},
	{Old: "A{}; c{deliver_subject: one, max_deliver: 3}", New: "A{}; c{deliver_subject: two, max_deliver: 3}", Want: onConsumer + "last-attempts-given-up"},
	{Old: interest, New: interest + "c{mem_storage: true}", Want: onConsumer + "interest-in-memory"},
	{Old: "A{}", Foreign: "c{mem_storage: true}", New: interest, Want: onStream + "interest-begins interest-in-memory"},
	{Old: "A{}", New: "A{consumer_limits: {inactive_threshold: 1h}}", Want: onStream + "threshold-inherited"},
	{Old: "A{}; c{}", New: "A{}; c{filter_subject: a.1}", Want: onConsumer + "filter-narrowed"},
	{Old: "A{}; c{filter_subject: a.1}", New: "A{}; c{filter_subjects: [a.1, a.2]}", Want: onConsumer + "filter-widened"},
	{Old: interest + "c{filter_subject: a.1}", New: interest + "c{}", Want: onConsumer + "filter-widened interest-refiltered"},
	{Old: "A{}; c{}", New: "A{}; c{max_deliver: 5}", Want: onConsumer + "max-deliver-lowered"},
	{Old: "A{}; c{}", New: "A{}; c{inactive_threshold: 1h}", Want: onConsumer + "expires-sooner"},
	{Old: interest + "c{inactive_threshold: 2h}", New: interest + "c{inactive_threshold: 1h}", Want: onConsumer + "expires-sooner interest-expires-sooner"},
	{Old: interest + "c{}", New: interest + "c{inactive_threshold: 1h}", Want: onConsumer + "expires-sooner interest-can-expire"},
	{Old: "A{}", Foreign: "c{inactive_threshold: 1h}", New: interest, Want: onStream + "interest-begins interest-can-expire"},
	{Old: interest, New: interest + "c{inactive_threshold: 1h, headers_only: true}", Want: "consumer/A/c create"},
	{Old: interest + "c{}", New: interest + "c{headers_only: true}", Want: onConsumer + "payloads-withheld interest-payloads-withheld"},
	{Old: "A{}", Foreign: "c{headers_only: true}", New: interest, Want: onStream + "interest-begins interest-payloads-withheld"},
	{Old: queue, New: queue + "c{headers_only: true}", Want: onConsumer + "workqueue-payloads-withheld"},
}

func capped(_ *plan.Request, seen *live.Observation) {
	seen.Account.APILevel, seen.Account.Tiers = 5, map[string]live.Tier{"": {File: live.Pool{Max: 1 << 30}}}
}

func TestEachChangeRaisesItsGuards(t *testing.T) { plantest.Check(t, cases) }

func TestDeletingAnyGuardFailsACase(t *testing.T) {
	plantest.CheckEveryRowCounts(t, &guard.Table, cases, func(g *guard.Guard) string { return g.Code })
}

func TestEveryGuardIsWhole(t *testing.T) {
	codes := map[string]bool{}
	for _, r := range reason.All {
		codes[r.Code] = true
	}
	passedOn := false
	for _, g := range guard.Table {
		if g.Starves && passedOn {
			t.Errorf("%s comes too late for the readers of its readers to be named", g.Code)
		}
		passedOn = passedOn || g.Downstream
		if codes[g.Code] || g.Kind == "" || g.Effect == "" || (g.When == nil) == (g.Links == nil) {
			t.Errorf("%s needs a code of its own, a kind, an effect, and one of When and Links", g.Code)
		}
		codes[g.Code] = true
		for _, f := range g.Fields {
			if f.Effect == topology.InPlace || f.Effect == topology.Judged && !strings.Contains(f.Change, "`"+string(g.Kind)+"`") {
				t.Errorf("the text for %s does not name the guard %s", f.Name, g.Kind)
			}
		}
	}
}

func server212(_ *plan.Request, seen *live.Observation) { seen.Target.ServerVersion = "2.12.5" }
