package permissions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/applytest"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

const (
	firstVersion = `x-nats-contract:
  version: natscontract/v1
  streams: {A: {config: {subjects: [a.*]}}, OLD: {}}
  consumers: {c: {stream: A}, old: {stream: A}}
  buckets: {b: {config: {ttl: 1h}, seeds: {k: {set: v}}}, plain: {seeds: {old: {set: v}}}}
  objectStores: {o: {}}
`
	secondVersion = `x-nats-contract:
  version: natscontract/v1
  streams: {A: {config: {subjects: [a.*], max_bytes: 100}}, COPY: {config: {mirror: {name: ELSEWHERE}}}}
  consumers: {c: {stream: A, config: {max_deliver: 3}}}
  buckets: {b: {config: {ttl: 200ms}}, plain: {}}
  objectStores: {o: {}}
`
)

// placements are the ways to reach JetStream. Each starts brokers with the users, and returns the one that has
// JetStream and the one to connect to.
var placements = map[string]struct {
	connection permissions.Connection
	start      func(*testing.T, map[string]permissions.Permissions) (host, entry *testbroker.Broker)
}{
	"local": {permissions.Connection{InboxPrefix: "_INBOX_tf"}, func(t *testing.T, held map[string]permissions.Permissions) (_, _ *testbroker.Broker) {
		b := testbroker.Start(t, users(held)...)
		return b, b
	}},
	"own domain": {permissions.Connection{Domain: "hub"}, func(t *testing.T, held map[string]permissions.Permissions) (_, _ *testbroker.Broker) {
		b := testbroker.Start(t, append(users(held), testbroker.Domain("hub"))...)
		return b, b
	}},
	"across a leaf": {permissions.Connection{Domain: "hub"}, func(t *testing.T, held map[string]permissions.Permissions) (_, _ *testbroker.Broker) {
		hub := testbroker.Start(t, testbroker.Hub("hub"))
		return hub, testbroker.Start(t, append(users(held), testbroker.LeafOf(hub, "edge"))...)
	}},
	"imported": {permissions.Connection{APIPrefix: "JS.owner.API"}, func(t *testing.T, held map[string]permissions.Permissions) (_, _ *testbroker.Broker) {
		var entries []string
		for name, p := range held {
			entries = append(entries, userEntry(name, p))
		}
		b := testbroker.Start(t, testbroker.Admin(nats.UserInfo("admin", password)), testbroker.Config(fmt.Sprintf(`accounts {
			OWNER {jetstream: enabled, users: [{user: admin, password: %s}], exports: [{service: "$JS.API.>"}, {service: "$KV.>"}]}
			GUEST {users: [%s], imports: [
				{service: {account: OWNER, subject: "$JS.API.>"}, to: "JS.owner.API.>"}
				{service: {account: OWNER, subject: "$KV.>"}, to: "JS.owner.API.$KV.>"}]}
		}`, password, strings.Join(entries, ", "))))
		return b, b
	}},
}

func TestRolesCoverATopologysWholeLife(t *testing.T) {
	first, second := compileText(t, firstVersion).Definitions, compileText(t, secondVersion).Definitions
	retire := []topology.ID{topology.StreamID("OLD"), topology.ConsumerID("A", "old"), topology.KeyID("plain", "old")}
	for name, place := range placements {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := place.connection
			host, entry := place.start(t, map[string]permissions.Permissions{
				"create":  permissions.Role{Connection: c, Apply: true, Definitions: first}.Permissions(),
				"plan":    permissions.Role{Connection: c, Definitions: second, Retire: retire, ReadMessages: true}.Permissions(),
				"change":  permissions.Role{Connection: c, Apply: true, Definitions: second, Retire: retire}.Permissions(),
				"destroy": permissions.Role{Connection: c, Apply: true, Definitions: second, ForceDestroy: true}.Permissions(),
			})
			created := applytest.Converge(t, connect(t, entry.URL(), "create", c), plan.Request{Definitions: first}, apply.Options{})
			host.Fill(t, "a.x", 10)

			request := plan.Request{Definitions: second, Memory: created.Plan.Applied(created.Written), Retire: retire}
			look := preview.Begin(connect(t, entry.URL(), "plan", c).Reader(), preview.Options{}, request)
			p := must(look.Plan(t.Context(), request))(t)
			if lost := look.Losses(t.Context(), p)[topology.StreamID("A")].Removed; !lost.IsExact() || lost == guard.Exact(0) {
				t.Errorf("with read_messages the loss is %+v", lost)
			}
			for _, row := range p.Rows {
				if row.Verdict == verdict.Unobserved || row.Verdict == verdict.Blocked {
					t.Errorf("%s: %s", row.ID, report.Explanation(row, report.AllValues))
				}
			}

			changed := applytest.Converge(t, connect(t, entry.URL(), "change", c), request, apply.Options{CanaryWait: time.Second})
			if len(changed.Unproven) > 0 || len(changed.Written) != 7 {
				t.Errorf("wrote %d rows, and left unproven: %v", len(changed.Written), changed.Unproven)
			}

			applytest.Converge(t, connect(t, entry.URL(), "destroy", c), plan.Destruction(changed.Plan.Applied(changed.Written), nil), apply.Options{})
			if left := host.Must(t, "STREAM.NAMES", nil).Get("streams").Array(); len(left) > 0 {
				t.Errorf("destroy left %v", left)
			}
		})
	}
}

func TestRolesGrantNothingElse(t *testing.T) {
	ours := compile(t, "testdata/apps", "urn:neighbour").Definitions
	planning := permissions.Role{Definitions: ours, ForceDestroy: true, Retire: []topology.ID{topology.StreamID("OLD")}}.Permissions()
	wide := permissions.Role{ForceDestroy: true, ReadMessages: true}.Permissions()
	for _, entry := range slices.Concat(planning.Publish, wide.Publish) {
		if (testbroker.Publish{Subject: entry}).IsWrite() {
			t.Errorf("the plan role may write with %s", entry)
		}
	}
	applying := permissions.Role{Apply: true, Definitions: ours}.Permissions()
	for _, request := range []string{
		"$JS.API.STREAM.UPDATE.ORDERS", "$JS.API.CONSUMER.CREATE.ORDERS.pull", "$JS.API.STREAM.DELETE.LEDGER", "$JS.API.CONSUMER.DELETE.ORDERS.audit",
		"$JS.API.STREAM.PURGE.LEDGER", "$JS.API.STREAM.MSG.GET.LEDGER", "$JS.API.STREAM.MSG.GET.KV_secrets", "$KV.secrets.k", "$KV.rates.eur", "ledger.entry",
	} {
		if subject.Covers(applying.Publish, request) {
			t.Errorf("the apply role may publish to %s", request)
		}
	}
}

func TestAnOverlapWithAStreamOutsideTheRoleIsFoundAtPlan(t *testing.T) {
	t.Parallel()
	request := plan.Request{Definitions: compileText(t, firstVersion).Definitions}
	b := testbroker.Start(t, users(map[string]permissions.Permissions{"plan": permissions.Role{Definitions: request.Definitions}.Permissions()})...)
	b.Must(t, "STREAM.CREATE.THEIRS", `{"name": "THEIRS", "subjects": ["a.b"]}`)
	p := must(preview.Begin(connect(t, b.URL(), "plan", permissions.Connection{}).Reader(), preview.Options{}, request).Plan(t.Context(), request))(t)
	if line := report.Explanation(p.Row(topology.StreamID("A")), report.NamesOnly); !strings.Contains(line, "overlap those of stream THEIRS") {
		t.Errorf("got %q", line)
	}
}

func TestSettingsCannotWidenTheLists(t *testing.T) {
	for _, c := range []permissions.Connection{{Domain: "*"}, {Domain: "a.b"}, {APIPrefix: "JS.*"}, {InboxPrefix: "*"}, {InboxPrefix: "a b"}, {Domain: "a", APIPrefix: "b"}} {
		if c.Check() == nil {
			t.Errorf("%+v is accepted", c)
		}
	}
}
