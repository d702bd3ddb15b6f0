package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var denied = live.Status{State: live.Denied, Reason: "it is denied"}

func limited(limit func(*live.Tier)) plantest.Edit {
	return func(_ *plan.Request, seen *live.Observation) {
		tier := live.Tier{File: live.Pool{Max: topology.Unlimited}}
		limit(&tier)
		seen.Account.APILevel, seen.Account.Tiers = 5, map[string]live.Tier{"R1": tier}
	}
}

func destroying(request *plan.Request, _ *live.Observation) {
	*request = plan.Destruction(request.Memory, nil)
}

const seeded = "bucket/b: {seeds: {k: {set: {a: 1}}}}"

// Together with the rules' cases, these give every reason for a verdict.
var checkCases = []plantest.Case{
	{Old: "A{}; c{}", New: "A{}; c{description: new}", Edit: plantest.Reading("A", live.Failed), Want: "consumer/A/c blocked needs-unobserved; stream/A unobserved unread"},
	{Old: "A{sources: [{name: X}]}", New: "A{}", Edit: plantest.Reading("X", live.Denied), Want: "stream/A unobserved streams-unread stream-unread source-dropped"},
	{Old: "A{}", Foreign: "c{}", New: "A{max_msgs: 5}", Want: "stream/A unobserved consumers-unread max-msgs-lowered",
		Edit: func(_ *plan.Request, seen *live.Observation) { seen.Consumers, seen.ConsumersListed["A"] = nil, denied }},
	{New: "A{}", Edit: plantest.Reading("X", live.Failed), Want: "stream/A unobserved journals-unread streams-unread capturers-unread"},
	{New: "stream/Q: {retention: workqueue, sources: [{name: Y}]}", Edit: plantest.Reading("X", live.Failed), Want: "stream/Q unobserved journals-unread streams-unread"},
	{New: "A{}", Edit: func(_ *plan.Request, seen *live.Observation) { seen.Account.Status = denied }, Want: "stream/A unobserved account-unread"},

	{Edit: func(request *plan.Request, _ *live.Observation) {
		request.Retire = []topology.ID{{Kind: "queue", Name: "A"}}
	}, Want: "queue/A blocked unknown-kind"},
	{Foreign: "A{contract: theirs}", New: "A{}", Want: "stream/A blocked other-owner"},
	{Foreign: "A{max_msgs: 5}", New: "A{}", Want: "stream/A blocked undeclared-field"},
	{Old: "A{}", New: "A{}", Edit: func(_ *plan.Request, seen *live.Observation) { seen.Streams["A"].Decoded.UnknownSet = 1 }, Want: "stream/A blocked unknown-setting"},
	{Foreign: "A{max_age: 1h}", New: "A{invariants: [authority], ignore: [max_age]}", Want: "stream/A blocked invariant-broken"},
	{Foreign: "A{max_age: 1h}", New: "A{invariants: [authority], max_age: 0}", Want: "stream/A blocked invariant-was-broken"},
	{New: "A{max_age: 1m, duplicate_window: 1h}", Want: "stream/A blocked invalid-config"},
	{New: "A{}", Edit: func(_ *plan.Request, seen *live.Observation) { seen.Target.MaxPayload = 200 }, Want: "stream/A blocked request-too-large"},
	{New: "A{}", Edit: func(_ *plan.Request, seen *live.Observation) { seen.Target.ServerVersion = "2.10.9" }, Want: "stream/A blocked server-too-old"},
	{New: "A{num_replicas: 3}", Edit: func(_ *plan.Request, seen *live.Observation) { seen.Target.Cluster = "" }, Want: "stream/A blocked no-cluster"},
	{New: "A{sealed: true}; c{}", Want: "consumer/A/c blocked needs-refused; stream/A blocked created-sealed"},
	onStream("subject_delete_marker_ttl: 1m", "subject_delete_marker_ttl: 1m, sealed: true", "blocked sealed-with-markers flag-turned-on sealed"),

	{New: "A{num_replicas: 3}", Edit: limited(func(*live.Tier) {}), Want: "stream/A blocked no-tier"},
	{New: "A{max_bytes: 501}", Edit: limited(func(t *live.Tier) { t.File.Max = 500 }), Want: "stream/A blocked no-storage"},
	{New: "A{}", Edit: limited(func(t *live.Tier) { t.MaxBytesRequired = true }), Want: "stream/A blocked max-bytes-required"},
	{New: "A{max_consumers: 2}", Edit: limited(func(t *live.Tier) { t.MaxConsumers = 1 }), Want: "stream/A blocked above-account-limit"},
	{New: "A{}; stream/B: {}", Edit: limited(func(t *live.Tier) { t.MaxStreams = 1 }), Want: "stream/A create; stream/B blocked no-room-for-stream"},
	{Old: "A{max_consumers: 1}; c{}", New: "A{max_consumers: 1}; c{}; d{}", Want: "consumer/A/d blocked no-room-for-consumer"},

	{Foreign: "stream/X: {subjects: [a.1]}", New: "A{}", Want: "stream/A blocked subjects-overlap"},
	{Old: "A{}", New: "A{}; c{filter_subject: b}", Want: "consumer/A/c blocked filter-unfed"},
	{Old: "A{}; c{filter_subject: a.2}", New: "stream/A: {subjects: [a.1]}; c{filter_subject: a.2}", Want: "stream/A guard-required subjects-dropped reader-cut-off"},
	{Old: queue, Foreign: "stream/M: {mirror: {name: A}}", New: queue + "c{}", Edit: plantest.OldServer, Want: "consumer/A/c blocked copy-overlaps"},
	{Old: queue, Foreign: "stream/M: {mirror: {name: A, filter_subject: a.1}}", New: queue + "c{filter_subject: a.2}", Edit: plantest.OldServer, Want: "consumer/A/c create"},
	{Old: queue + "c{filter_subject: a.1}", Foreign: "stream/M: {mirror: {name: A}}", New: queue + "c{filter_subject: a.1, description: new}", Edit: plantest.OldServer,
		Want: "consumer/A/c blocked copy-overlaps"},
	{Old: queue, Foreign: "d{}", New: queue + "c{}", Want: "consumer/A/c blocked filters-overlap"},
	{Old: "A{}", Foreign: "d{deliver_subject: out}", New: "stream/A: {subjects: [a.>, out]}", Want: "stream/A blocked captures-deliveries"},
	{Old: "A{}", Foreign: "d{deliver_subject: out, ack_policy: none}", New: "A{consumer_limits: {max_ack_pending: 9}}", Want: "stream/A blocked consumer-cannot-inherit"},
	{Old: "A{}", Foreign: "d{}", New: "A{consumer_limits: {max_ack_pending: 9}}", Want: "stream/A blocked consumer-above-limits"},
	{Old: "A{}", Foreign: "d{inactive_threshold: 1h}", New: "A{consumer_limits: {max_ack_pending: 1000}}", Edit: plantest.OldServer, Want: "stream/A blocked consumer-limits-incomplete"},
	{Old: "A{}; stream/M: {mirror: {name: A}}", New: "A{consumer_limits: {max_ack_pending: 9}}; stream/M: {mirror: {name: A}}", Want: "stream/A blocked stops-copy"},
	{Foreign: "A{consumer_limits: {max_ack_pending: 9}}", New: "stream/M: {mirror: {name: A}}", Want: "stream/M blocked origin-unreadable"},
	{Old: queue + "c{filter_subject: a.1}; d{filter_subject: a.2}", New: queue + "c{filter_subject: a.2}; d{filter_subject: a.1}",
		Want: "consumer/A/c blocked needs-refused filter-narrowed filter-widened; consumer/A/d blocked circular-wait filter-narrowed filter-widened"},

	{Old: "bucket/b: {}", New: seeded, Edit: plantest.Holding("{broken"), Want: "key/b/k blocked seed-conflict"},
	{Old: "bucket/b: {mirror: {name: x}}", New: "bucket/b: {mirror: {name: x}, seeds: {k: {set: v}}}", Want: "key/b/k blocked bucket-read-only"},
	{Old: "bucket/b: {invariants: [write-once]}", New: "bucket/b: {invariants: [write-once], seeds: {k: {set: {a: 1}}}}", Edit: plantest.Holding("{}"), Want: "key/b/k blocked written-once"},
	{Old: "bucket/b: {max_value_size: 9}", New: "bucket/b: {max_value_size: 9, seeds: {k: {set: v}}}", Want: "key/b/k blocked value-too-large"},

	{Foreign: "A{contract: theirs}", Retire: "stream/A", Want: "stream/A blocked not-ours-to-delete"},
	{Old: "A{}", Edit: func(r *plan.Request, seen *live.Observation) { destroying(r, seen); plantest.Remade(r, seen) }, Want: "stream/A blocked not-the-applied-object"},
	{Old: "A{}; c{}", Edit: destroying, Want: "consumer/A/c release deleted-with-holder; stream/A guard-required stream-deleted"},
	{Old: "A{}; c{}", Retire: "stream/A", Hold: "consumer/A/c", Want: "consumer/A/c held held; stream/A blocked content-held stream-deleted"},
	{Old: "A{}", Foreign: "c{contract: theirs}", Retire: "stream/A", Want: "stream/A blocked consumer-not-ours stream-deleted"},
	{Old: "A{}", Want: "stream/A release released"},
	{Old: "A{}", Edit: plantest.Reading("A", live.NotFound), Want: "stream/A release released-absent"},
	{New: "A{}; c{}", Hold: "stream/A", Want: "consumer/A/c held needs-held; stream/A held held"},

	{New: "A{external: true}; c{}", Want: "consumer/A/c blocked needs-absent; stream/A external-drift external-absent"},
	{Foreign: "A{max_age: 1h}", New: "A{external: true, invariants: [authority]}", Want: "stream/A external-drift external-differs external-breaks-invariant"},
	{Foreign: "bucket/b: {}", New: "bucket/b: {external: true, seeds: {k: {set: v}}}", Want: "key/b/k external-drift external-lacks-seed"},
}

func TestEachCheckGivesItsReason(t *testing.T) {
	plantest.Check(t, checkCases)
	for _, r := range reason.All {
		given := func(c plantest.Case) bool {
			return slices.Contains(strings.Fields(strings.ReplaceAll(c.Want, ";", "")), r.Code)
		}
		if r.Verdict != "" && !slices.ContainsFunc(slices.Concat(checkCases, ruleCases, migrationCases), given) {
			t.Errorf("no case gives %s", r.Code)
		}
	}
}

func TestADraftIsFinishedOnlyForItsOwnRequest(t *testing.T) {
	p, id := plantest.Case{Old: "A{}", New: "A{max_msgs: 5}"}.Plan(t), topology.StreamID("A")
	for name, edit := range map[string]func(*plan.Request){
		"":            func(*plan.Request) {},
		"definitions": func(r *plan.Request) { r.Definitions = plantest.Define(t, "A{}") },
		"memory":      func(r *plan.Request) { r.Memory = history.Memory{} },
		"approvals":   func(r *plan.Request) { r.Approvals.Tokens = map[string]int64{p.Row(id).Token(): 0} },
		"hold":        func(r *plan.Request) { r.Hold = map[topology.ID]string{id: "an incident"} },
		"retire":      func(r *plan.Request) { r.Retire = []topology.ID{id} },
		"adopt_from":  func(r *plan.Request) { r.AdoptFrom = []string{"urn:other"} },
	} {
		request := p.Request
		edit(&request)
		if finished := plan.Draft(p.Request, p.Observation).Finish(request); (finished != nil) != (name == "") {
			t.Errorf("with other %q the draft gives %v", name, finished)
		}
	}
}

func TestARefusedPlanHasNoWrites(t *testing.T) {
	for _, c := range slices.Concat(checkCases, ruleCases, migrationCases) {
		p := c.Plan(t)
		if refused := p.Where((*plan.Row).Unapprovable); len(refused) > 0 && len(p.Waves) > 0 {
			t.Errorf("%s has waves", c.Want)
		}
	}
}

func TestWaves(t *testing.T) {
	for _, c := range []plantest.Case{
		{New: "A{}; c{}; stream/M: {mirror: {name: A}}", Want: "create A | create c, create M"},
		{New: interest + "c{}", Want: "create A | create c | update A"},
		{Old: "A{}; stream/B: {}", New: "stream/A: {subjects: [B]}; stream/B: {subjects: [a.>]}", Want: "update A, update B | update A, update B"},
		{Old: "A{}; c{}", New: "stream/B: {}", Retire: "stream/A consumer/A/c", Want: "create B | delete c | delete A"},
		{Old: "A{}", New: "stream/B: {subjects: [a.>]}", Retire: "stream/A", Want: "create B | delete A | update B"},
		{Old: "A{}; c{deliver_subject: one}", New: "A{description: new}; c{deliver_subject: two, description: new}", Want: "update c | update A | update c"},
	} {
		var waves []string
		for _, wave := range c.Plan(t).Waves {
			var steps []string
			for _, step := range wave {
				steps = append(steps, string(step.Action)+" "+step.Row.ID.Name)
			}
			waves = append(waves, strings.Join(steps, ", "))
		}
		if got := strings.Join(waves, " | "); got != c.Want {
			t.Errorf("%s to %s:\n got %s\nwant %s", c.Old, c.New, got, c.Want)
		}
	}
}
