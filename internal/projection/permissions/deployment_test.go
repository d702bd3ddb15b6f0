package permissions_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

func TestDeploymentRoleIsEnoughAndLeast(t *testing.T) {
	t.Parallel()
	const inbox = "_INBOX_system"
	role := permissions.Deployment(inbox)
	entries := []string{userEntry("whole", role), "{user: link, password: " + password + "}"}
	needed := slices.Concat(role.Publish, role.Subscribe)
	for i, left := range needed {
		without := func(list []string) []string {
			return append(slices.DeleteFunc(slices.Clone(list), func(entry string) bool { return entry == left }), permissions.Nothing)
		}
		entries = append(entries, userEntry(fmt.Sprint("without", i), permissions.Permissions{Publish: without(role.Publish), Subscribe: without(role.Subscribe)}))
	}
	shared := []testbroker.Option{testbroker.Admin(nats.UserInfo("a", password)), testbroker.Config(fmt.Sprintf(
		"system_account: SYS, accounts {SYS {users: [%s]}, A {jetstream: enabled, users: [{user: a, password: %s}], exports: [{stream: e}]}}",
		strings.Join(entries, ", "), password))}
	hub := testbroker.Start(t, append(slices.Clone(shared), testbroker.NoJetStream(), testbroker.Hub(""),
		testbroker.Config(fmt.Sprintf(`gateway {name: hub, listen: "127.0.0.1:%d"}`, must(testbroker.FreePort())(t))))...)
	leaf := testbroker.Start(t, append(slices.Clone(shared), testbroker.Domain("edge"),
		testbroker.Config(fmt.Sprintf(`leafnodes {remotes: [{url: "nats://link:%s@%s", account: SYS}]}`, password, hub.LeafAddress())))...)
	leaf.Must(t, "STREAM.CREATE.S", `{"name": "S"}`)

	look := func(user string) (*deployment.Deployment, error) {
		monitor, err := broker.ConnectMonitor(t.Context(), broker.Settings{Servers: hub.URLs(), Auth: broker.Auth{User: user, Password: password}, InboxPrefix: inbox})
		if err != nil {
			return nil, err
		}
		defer monitor.Close()
		return observe.Deployment(t.Context(), monitor, 0, []account.Account{{Name: "A", Exports: []account.Export{{Subject: "e", Type: account.Stream}}}})
	}
	testbroker.Eventually(t, "the whole role to see everything", func() error {
		if d := must(look("whole"))(t); !d.Complete() || len(d.Servers) != 2 || len(d.Streams) != 1 || d.Count(deployment.Present) != 1 {
			return errors.New(d.JSON())
		}
		return nil
	})
	for i, left := range needed {
		t.Run(left, func(t *testing.T) {
			t.Parallel()
			d, err := look(fmt.Sprint("without", i))
			names := func(g deployment.Gap) bool { return g.Cause == deployment.Denied && strings.Contains(g.Reason, left) }
			if err == nil && !slices.ContainsFunc(d.Unseen, names) || err != nil && !strings.Contains(err.Error(), left) {
				t.Errorf("nothing asks for the entry: %+v, %v", d, err)
			}
		})
	}
	for _, request := range []string{"$SYS.REQ.SERVER.id.RELOAD", "$SYS.REQ.SERVER.id.KICK", "$SYS.REQ.SERVER.id.LDM", "$SYS.REQ.CLAIMS.UPDATE", "$JS.API.ACCOUNT.PURGE.A"} {
		if subject.Covers(role.Publish, request) {
			t.Errorf("the role may publish to %s", request)
		}
	}
}

func TestRolesPlanOnALeafWithoutJetStream(t *testing.T) {
	t.Parallel()
	request := plan.Request{Definitions: compileText(t, firstVersion).Definitions}
	// The provider names no domain in either case. The leaf's default_js_domain leads it to the hub's, if that has one.
	for domain, fitting := range map[string]permissions.Role{"": {ViaLeaf: true}, "hub": {Connection: permissions.Connection{Domain: "hub"}}} {
		routing := testbroker.Config(fmt.Sprintf(`default_js_domain {"$G": %q}`, domain))
		options := []testbroker.Option{testbroker.Hub(domain)}
		if domain == "" {
			options = append(options, routing)
		}
		hub := testbroker.Start(t, options...)
		hub.Must(t, "STREAM.CREATE.THEIRS", `{"name": "THEIRS", "subjects": ["a.b"]}`)
		fitting.Definitions = request.Definitions
		leaf := testbroker.Start(t, append(users(map[string]permissions.Permissions{
			"plain": permissions.Role{Definitions: request.Definitions}.Permissions(), "fitting": fitting.Permissions(),
		}), testbroker.LeafOf(hub, ""), testbroker.NoJetStream(), routing)...)
		testbroker.Eventually(t, "the leaf link", func() error { _, err := leaf.Request("INFO", nil); return err })
		for user, want := range map[string]string{"plain": "allow this user to publish to $JS.", "fitting": "overlap those of stream THEIRS"} {
			p := must(preview.Begin(connect(t, leaf.URL(), user, permissions.Connection{}).Reader(), preview.Options{}, request).Plan(t.Context(), request))(t)
			if got := report.Explanation(p.Row(topology.StreamID("A")), report.NamesOnly); !strings.Contains(got, want) {
				t.Errorf("in domain %q, the %s role gives %q, want %q", domain, user, got, want)
			}
		}
	}
}
