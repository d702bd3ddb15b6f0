package plan_test

import (
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const (
	inMemory, onDisk = "A{storage: memory}; ", "A{storage: file}; "
	movesToDisk      = "stream/A migration-required field-fixed"
	renamedA         = "stream/B: {subjects: [a.>], renamedFrom: A}; "
	expiring         = "consumer_limits: {inactive_threshold: 1h}"
	releasedA        = "stream/A release renamed-to; "
	sourcingS        = "stream/S: {sources: [{name: A}]}"
)

func serverOf(version string) plantest.Edit {
	return func(_ *plan.Request, seen *live.Observation) { seen.Target.ServerVersion = version }
}

// begun leaves the migration of A from memory to disk under way, with the stream deleted.
func begun(_ *plan.Request, seen *live.Observation) {
	from := seen.Streams["A"].Stream()
	to := *from
	to.Storage = topology.StorageFile
	in := procedure.Intent{Key: "k", Kind: procedure.Relay, ID: topology.StreamID("A"), Former: topology.StreamID("A"), From: from, To: &to}
	seen.Streams[in.JournalName()] = &live.Stream{Object: live.Object{Status: live.Status{State: live.Present}, Config: in.JournalConfig()}}
	plantest.Reading("A", live.NotFound)(nil, seen)
	for _, c := range seen.Consumers["A"] {
		c.Object = seen.Streams["A"].Object
	}
}

func copiedElsewhere(mirrors bool) plantest.Edit {
	return func(r *plan.Request, _ *live.Observation) {
		r.Definitions.Objects[0].RemoteReaders = []topology.RemoteReader{{ID: topology.StreamID("S"), Binding: "edge", Mirrors: mirrors}}
	}
}

func withoutMarks(_ *plan.Request, seen *live.Observation) {
	for _, c := range seen.Consumers["A"] {
		c.Config = topology.WithMark(c.Config, topology.OwnerKey, "")
	}
}

func both(edits ...plantest.Edit) plantest.Edit {
	return func(r *plan.Request, seen *live.Observation) {
		for _, edit := range edits {
			edit(r, seen)
		}
	}
}

var migrationCases = []plantest.Case{
	{Old: inMemory + "stream/S: {sources: [{name: A}], sealed: true}", New: onDisk + "stream/S: {sources: [{name: A}], sealed: true}", Want: movesToDisk + " copy-cannot-follow"},
	{Old: "A{storage: memory, " + expiring + "}", New: "A{storage: file, " + expiring + "}", Want: movesToDisk},
	{Old: "A{storage: memory, " + expiring + "}", Foreign: "consumer/A/c: {}", New: "A{storage: file, " + expiring + "}", Want: movesToDisk + " consumers-would-expire"},
	{Old: "A{" + expiring + "}; c{}", New: "A{" + expiring + "}; c{max_waiting: 5}", Want: "consumer/A/c migration-required field-fixed consumers-would-expire expires-sooner"},
	{Old: inMemory + "c{}", New: onDisk + "c{}; d{}", Want: "consumer/A/d create; " + movesToDisk},
	{Old: "A{allow_msg_schedules: true}", New: "A{allow_msg_schedules: true, storage: memory}", Want: movesToDisk + " no-procedure kept-in-memory"},
	{Old: inMemory, New: onDisk, Edit: plantest.OldServer, Want: movesToDisk + " migration-needs-server"},
	{Old: inMemory, New: onDisk, Edit: func(_ *plan.Request, seen *live.Observation) { seen.Target.Remote = true }, Want: movesToDisk + " migration-remote"},
	{Old: inMemory, New: "A{storage: file, sources: [{name: X}]}", Want: movesToDisk + " migration-not-alone"},
	{Old: inMemory + "stream/B: {subjects: [b]}", New: "stream/A: {storage: file, subjects: [a.>, b]}; stream/B: {subjects: [c]}",
		Want: movesToDisk + " migration-not-alone; stream/B guard-required subjects-dropped"},

	{Old: inMemory + sourcingS, New: onDisk + sourcingS, Foreign: "stream/M: {mirror: {name: A}}", Want: movesToDisk},
	{Old: inMemory, New: onDisk, Foreign: sourcingS, Want: movesToDisk + " copy-not-ours"},
	{Old: inMemory, New: onDisk, Edit: copiedElsewhere(true), Want: movesToDisk},
	{Old: inMemory, New: onDisk, Edit: copiedElsewhere(false), Want: movesToDisk + " copy-elsewhere"},
	{Old: inMemory + sourcingS, New: onDisk + "stream/S: {sources: [{name: A}], description: new}", Want: movesToDisk + " copy-changes-too; stream/S update"},
	{Old: "A{storage: memory, retention: interest}", New: "A{retention: interest}", Foreign: "stream/M: {mirror: {name: A}}", Want: movesToDisk + " copy-cannot-follow"},
	{Old: "A{storage: memory, sources: [{name: X}]}", New: "A{sources: [{name: X}]}", Foreign: "stream/X: {}", Want: movesToDisk},
	{Old: "A{storage: memory, sources: [{name: X}]}", New: "A{sources: [{name: X}]}", Foreign: "stream/X: {retention: interest}", Want: movesToDisk + " origin-cannot-wait"},

	{Old: "A{}", New: "A{retention: workqueue}", Foreign: "c{}; d{}", Want: "stream/A migration-required workqueue-retention consumer-does-not-fit workqueue-begins"},
	{Old: inMemory, New: onDisk, Foreign: "c{}", Edit: both(withoutMarks, serverOf("2.12.9")), Want: movesToDisk + " consumer-cannot-move"},
	{Old: inMemory, New: onDisk, Foreign: "c{}", Edit: both(withoutMarks, serverOf("2.14.0")), Want: movesToDisk},
	{Old: "A{retention: workqueue}; c{}", New: "A{retention: workqueue}; c{max_waiting: 5}", Foreign: sourcingS, Want: "consumer/A/c migration-required field-fixed copy-holds-messages"},
	{Old: "A{}; c{deliver_policy: new}", New: "A{}; c{deliver_policy: new, max_waiting: 5, createdBy: application}",
		Want: "consumer/A/c migration-required field-fixed start-not-ours"},
	{Old: "A{}; c{}", New: "A{}; c{max_waiting: 5, createdBy: application}", Edit: plantest.OldServer, Want: "consumer/A/c migration-required field-fixed migration-needs-server"},

	{Old: "A{}; c{}", New: renamedA + "consumer/B/c: {}; consumer/B/d: {}",
		Want: "consumer/A/c release renamed-to; consumer/B/c held moves-with; consumer/B/d create; " + releasedA + "stream/B migration-required renamed"},
	{Old: "A{}; c{}", New: renamedA + "consumer/B/d: {renamedFrom: c}",
		Want: "consumer/A/c release renamed-to; consumer/B/d held moves-with; " + releasedA + "stream/B migration-required renamed"},
	{Old: "A{retention: interest}", New: "stream/B: {subjects: [a.>], renamedFrom: A, retention: interest}", Want: releasedA + "stream/B migration-required renamed"},
	{Old: "A{retention: interest}", New: "stream/B: {subjects: [a.>], renamedFrom: A, retention: interest}", Foreign: "c{max_deliver: 2}",
		Want: releasedA + "stream/B migration-required renamed rename-costs given-up-removed"},
	{New: renamedA, Want: "stream/B create"},
	{Old: renamedA, New: renamedA, Foreign: "stream/A: {subjects: [other]}"},
	{Old: "A{}", New: "stream/B: {subjects: [a.>], renamedFrom: A, max_age: 1h}", Want: releasedA + "stream/B migration-required renamed migration-not-alone max-age-lowered"},
	{Old: "A{}", New: renamedA, Retire: "stream/A", Want: "stream/A guard-required stream-deleted; stream/B migration-required renamed former-name-in-use"},
	{Foreign: "A{contract: theirs}", New: renamedA, Want: "stream/B migration-required other-owner renamed"},

	{Old: inMemory + "c{}", New: onDisk + "c{}", Edit: begun, Want: "consumer/A/c held moves-with; stream/A migration-required unfinished"},
	{Old: inMemory + "c{}", New: inMemory + "c{}", Edit: begun, Want: "consumer/A/c held moves-with; stream/A migration-required rolls-back"},
	{Old: inMemory, New: "A{storage: file, max_age: 1h}", Edit: begun, Want: "stream/A blocked migration-differs"},
	{Old: inMemory + "c{}", New: onDisk + "c{}", Hold: "stream/A", Edit: begun, Want: "consumer/A/c held needs-held; stream/A held held"},
	{Foreign: inMemory, Old: "c{}", New: "c{}", Edit: begun, Want: "consumer/A/c blocked migration-under-way"},
}

func TestMigrationsAreOfferedOnlyWhereNothingIsLost(t *testing.T) { plantest.Check(t, migrationCases) }

func TestOnlyItsTokenInMigrateApprovesAMigration(t *testing.T) {
	c := plantest.Case{Old: "A{storage: memory, max_bytes: 500}", New: "A{max_bytes: 500}"}
	p := c.Plan(t)
	row := p.Rows[0]
	token, bound := map[string]int64{row.Token(): 7}, uint64(7)
	losing := func(messages uint64) map[topology.ID]guard.Loss {
		loss := guard.NoLoss(9)
		loss.Removed = guard.Exact(messages)
		return map[topology.ID]guard.Loss{row.ID: loss}
	}
	for name, approvals := range map[string]guard.Approvals{
		"nothing": {}, "approvals": {Tokens: token}, "force_destroy": {Destroy: true},
		"allow": {Standing: []guard.Allowance{{Guards: []string{"limit-reduction"}, MaxLost: &bound}}},
	} {
		if guard.Decide(p.Review(), p.Review(), losing(0), approvals).Proceeds() || approvals.Allows(row.ID, row.Reviewed()) {
			t.Errorf("%s approves it", name)
		}
	}
	approved := guard.Approvals{Migrations: token}
	decision := guard.Decide(p.Review(), p.Review(), losing(7), approved)
	if !decision.Permits(row.ID, topology.Migrate) || decision.Permits(row.ID, topology.Delete) || guard.Decide(p.Review(), p.Review(), losing(8), approved).Proceeds() {
		t.Error("the number in migrate is not what decides")
	}
}

func TestAPlanWithoutAbsentOrMarkedObjectsAsksForNoJournal(t *testing.T) {
	p := plantest.Case{Old: "A{}; c{}", New: "A{description: new}; c{}", Edit: func(_ *plan.Request, seen *live.Observation) { seen.StreamsListed = live.NotRead }}.Plan(t)
	if len(p.Observation.Capturing) > 0 || plantest.Rows(p) != "stream/A update" {
		t.Errorf("it asked for %v, and gave %s", p.Observation.Capturing, plantest.Rows(p))
	}
}
