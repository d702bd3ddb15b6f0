package permissions_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/applytest"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const beforeMigration = `x-nats-contract:
  version: natscontract/v1
  streams:
    a: {config: {name: A, subjects: [a.*]}}
    DOWN: {config: {sources: [{name: A}]}}
    jobs: {config: {name: JOBS, subjects: [jobs.*], retention: workqueue}}
    events: {config: {name: EVENTS, subjects: [events.*], retention: interest}}
  consumers:
    onA: {stream: a, config: {durable_name: c}}
    onJobs: {stream: jobs, config: {durable_name: c}}
    onEvents: {stream: events, config: {durable_name: c}}
  buckets: {b: {seeds: {k: {set: v}}}}
`

// migration edits beforeMigration. Where it names a stream, a client consumes from that meanwhile.
type migration struct {
	id       topology.ID
	kind     procedure.Kind
	from, to string
	consumed string
	// level is the least API level at which the migration is of that kind.
	level int
}

var migrations = map[string]migration{
	"relay":            {id: topology.StreamID("A"), kind: procedure.Relay, from: "[a.*]", to: "[a.*], storage: memory", consumed: "A", level: 2},
	"stop and copy":    {id: topology.StreamID("JOBS"), kind: procedure.StopAndCopy, from: ", retention: workqueue", consumed: "JOBS"},
	"consumer":         {id: topology.ConsumerID("EVENTS", "c"), kind: procedure.Consumer, from: "events, config: {", to: "events, config: {ack_policy: all, ", consumed: "EVENTS"},
	"renamed consumer": {id: topology.ConsumerID("A", "d"), kind: procedure.Consumer, from: "a, config: {durable_name: c", to: "a, renamedFrom: c, config: {durable_name: d"},
	"renamed stream":   {id: topology.StreamID("NEWS"), kind: procedure.Relay, from: "config: {name: EVENTS", to: "renamedFrom: EVENTS, config: {name: NEWS", level: 2},
	"renamed bucket":   {id: topology.IDOfStream("KV_b2"), kind: procedure.StopAndCopy, from: "b: {", to: "b2: {renamedFrom: b, ", level: 5},
}

func TestRolesCoverEachMigrationOnlyWithMigrate(t *testing.T) {
	for name, m := range migrations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first, next := compileText(t, beforeMigration).Definitions, compileText(t, strings.Replace(beforeMigration, m.from, m.to, 1)).Definitions
			c, migrate := permissions.Connection{InboxPrefix: "_INBOX_tf"}, []topology.ID{m.id}
			b := testbroker.Start(t, users(map[string]permissions.Permissions{
				"plan":    permissions.Role{Connection: c, Definitions: next, Migrate: migrate}.Permissions(),
				"apply":   permissions.Role{Connection: c, Apply: true, Definitions: next}.Permissions(),
				"migrate": permissions.Role{Connection: c, Apply: true, Definitions: next, Migrate: migrate}.Permissions(),
			})...)
			b.NeedLevel(t, m.level)
			created := applytest.Converge(t, connect(t, b.URL(), "admin", c), plan.Request{Definitions: first}, apply.Options{CopyWait: 10 * time.Second})
			for _, subject := range []string{"a.x", "jobs.x", "events.x"} {
				b.Fill(t, subject, 10)
			}

			request := plan.Request{Definitions: next, Memory: created.Memory()}
			planned := func() *plan.Plan {
				return must(preview.Begin(connect(t, b.URL(), "plan", c).Reader(), preview.Options{}, request).Plan(t.Context(), request))(t)
			}
			row := planned().Row(m.id)
			if row.Migration == nil || row.Migration.Kind != m.kind {
				t.Fatalf("want a migration by %s, got %s", m.kind, report.Explanation(row, report.AllValues))
			}
			request.Approvals.Migrations = map[string]int64{row.Token(): 0}

			tap := b.Tap(t)
			refused := must(apply.Run(t.Context(), connect(t, tap.URL(), "apply", c), request, planned().Review(), apply.Options{}))(t)
			if said := report.Failure(refused, report.NamesOnly).Detail; !strings.Contains(said, "may not publish to "+procedure.Subjects) || len(tap.Writes()) > 0 {
				t.Fatalf("without migrate, apply wrote %v and said: %s", tap.Writes(), said)
			}

			wantWoken := func() {}
			if m.consumed != "" {
				wantWoken = consumeThroughMigration(t, b, tap, m.consumed)
			}
			outcome := must(apply.Run(t.Context(), connect(t, tap.URL(), "migrate", c), request, planned().Review(), apply.Options{}))(t)
			if !outcome.Succeeded() {
				t.Fatal(report.Failure(outcome, report.AllValues))
			}
			wantWoken()

			request.Memory, request.Approvals.Migrations = outcome.Memory(), nil
			for _, row := range planned().Where((*plan.Row).IsWork) {
				t.Errorf("afterwards %s is %s", row.ID, report.Explanation(row, report.AllValues))
			}
			b.Fill(t, "a.x", 1)
			testbroker.Eventually(t, "DOWN equals A", func() error {
				if down, a := b.Must(t, "STREAM.INFO.DOWN", nil).Get("state.messages").Int(), b.Must(t, "STREAM.INFO.A", nil).Get("state.messages").Int(); down != a {
					return fmt.Errorf("it holds %d of %d messages", down, a)
				}
				return nil
			})
		})
	}
}

// consumeThroughMigration starts a Consume with default options once the stream's consumer refuses pulls. Unless it is
// woken, such a client waits 30 seconds for two heartbeats.
func consumeThroughMigration(t *testing.T, b *testbroker.Broker, tap *testbroker.Tap, stream string) (wantWoken func()) {
	t.Helper()
	consumer := must(b.JS.Consumer(t.Context(), stream, "c"))(t)
	received, refused := make(chan struct{}, 100), make(chan error, 100)
	tap.After(testbroker.Subject("CONSUMER.PAUSE."+stream), func(testbroker.Publish) {
		consuming, err := consumer.Consume(func(jetstream.Msg) { received <- struct{}{} },
			jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { refused <- err }))
		if err != nil {
			t.Error(err)
			return
		}
		t.Cleanup(consuming.Stop)
		select {
		case <-refused:
		case <-time.After(10 * time.Second):
			t.Error("the client's pull was not refused")
		}
	})
	return func() {
		t.Helper()
		for n := range 10 {
			select {
			case <-received:
			case <-time.After(10 * time.Second):
				t.Fatalf("the client was not woken: it has %d of 10 messages", n)
			}
		}
	}
}
