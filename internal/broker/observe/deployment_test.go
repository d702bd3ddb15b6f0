package observe_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

const linkPassword = "hunter2"

var systemUser = broker.Auth{User: "sys", Password: linkPassword}

// withAccounts configures a system account, the account A of the administrator, and whatever else the text holds.
func withAccounts(inA, others string) []testbroker.Option {
	return []testbroker.Option{testbroker.Admin(nats.UserInfo("a", linkPassword)), testbroker.Config(fmt.Sprintf(`system_account: SYS
		accounts {
			SYS {users: [{user: sys, password: %[1]s}]}
			A {jetstream: enabled, users: [{user: a, password: %[1]s}], %s}
			%s
		}`, linkPassword, inA, others))}
}

// remote is a leaf's link from a local account to the account of a user of the hub.
func remote(hub *testbroker.Broker, local, user, more string) string {
	return fmt.Sprintf(`{url: "nats://%s:%s@%s", account: %q, %s}`, user, linkPassword, hub.LeafAddress(), local, more)
}

func remotes(list ...string) testbroker.Option {
	return testbroker.Config("leafnodes {remotes: [" + strings.Join(list, "\n") + "]}")
}

func survey(t *testing.T, b *testbroker.Broker, auth broker.Auth, accounts ...account.Account) *deployment.Deployment {
	t.Helper()
	monitor, err := broker.ConnectMonitor(t.Context(), broker.Settings{Servers: []string{b.URL()}, Auth: auth})
	if err != nil {
		t.Fatal(err)
	}
	defer monitor.Close()
	d, err := observe.Deployment(t.Context(), monitor, 0, accounts)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// settled repeats an observation until links and elections have brought it to what is wanted.
func settled[T any](t *testing.T, want T, got func() T) {
	t.Helper()
	testbroker.Eventually(t, "the observation", func() error {
		if diff := cmp.Diff(want, got(), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(deployment.Gap{}, "Reason")); diff != "" {
			return errors.New(diff)
		}
		return nil
	})
}

func TestClusterLeavesAndPlacementAreObserved(t *testing.T) {
	t.Parallel()
	hub := testbroker.Start(t, append(withAccounts("", ""), testbroker.Cluster(), testbroker.Hub("hub"))...)
	edge := testbroker.Start(t, append(withAccounts("", "LOCAL {}, SPARE {}"), testbroker.Domain("edge"), remotes(
		remote(hub, "SYS", "sys", ""), remote(hub, "LOCAL", "a", `deny_exports: ["private.>"]`), remote(hub, "SPARE", "nobody", "")))...)
	silent := testbroker.Start(t, testbroker.NoJetStream(), remotes(remote(hub, "$G", "a", "")))
	hub.Must(t, "STREAM.CREATE.S", `{"name": "S", "num_replicas": 3}`)
	edge.Must(t, "STREAM.CREATE.S", `{"name": "S"}`)

	n1, leaf, other := hub.Servers[0].Name, edge.Servers[0].Name, silent.Servers[0].Name
	members := []string{n1, hub.Servers[1].Name, hub.Servers[2].Name}
	links := []deployment.LeafLink{
		{Leaf: leaf, LeafAccount: "SPARE"},
		{Leaf: leaf, Hub: n1, LeafAccount: "LOCAL", HubAccount: "A", Connected: true, DenyExports: []string{"private.>"}},
		{Leaf: leaf, Hub: n1, LeafAccount: "SYS", HubAccount: "SYS", Connected: true},
	}
	if link := (deployment.LeafLink{Leaf: other, Hub: n1, HubAccount: "A", Connected: true}); other < leaf {
		links = append([]deployment.LeafLink{link}, links...)
	} else {
		links = append(links, link)
	}
	var d *deployment.Deployment
	for _, entry := range []*testbroker.Broker{hub, edge} {
		settled(t, deployment.Deployment{
			Clusters: []deployment.Cluster{{Name: testbroker.ClusterName, Servers: members}}, LeafLinks: links,
			Streams: []deployment.Stream{
				{Account: "A", AccountName: "A", Name: "S", Domain: "edge", Leader: leaf, Servers: []string{leaf}},
				{Account: "A", AccountName: "A", Name: "S", Domain: "hub", Cluster: testbroker.ClusterName, Servers: members, Leader: hub.Must(t, "STREAM.INFO.S", nil).Get("cluster.leader").Str},
			},
			Unseen: []deployment.Gap{{Part: deployment.PartServer, Cause: deployment.Unreached}, {Part: deployment.PartServer, Server: other, Cause: deployment.Unreached}},
		}, func() deployment.Deployment {
			d = survey(t, entry, systemUser)
			return deployment.Deployment{Clusters: d.Clusters, LeafLinks: d.LeafLinks, Streams: d.Streams, Unseen: d.Unseen}
		})
	}
	if len(d.Servers) != 4 || d.Servers[0].Version != hub.Conn.ConnectedServerVersion() || d.ConnectedTo != leaf || d.Complete() {
		t.Errorf("observed %s", d.JSON())
	}
	if text := d.JSON(); strings.Contains(text, linkPassword) || strings.Contains(text, "127.0.0.1") {
		t.Errorf("the observation holds a password or an address: %s", text)
	}
}

func TestGatewaysAreObservedAndOneThatIsDownIsUnreached(t *testing.T) {
	t.Parallel()
	addresses := map[string]string{}
	var list []string
	for _, name := range []string{"east", "west", "down"} {
		port, err := testbroker.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		addresses[name] = fmt.Sprintf("127.0.0.1:%d", port)
		list = append(list, fmt.Sprintf(`{name: %s, url: "nats://%s"}`, name, addresses[name]))
	}
	var b *testbroker.Broker
	for _, name := range []string{"east", "west"} {
		b = testbroker.Start(t, append(withAccounts("", ""), testbroker.NoJetStream(),
			testbroker.Config(fmt.Sprintf("gateway {name: %s, listen: %q, gateways: [%s]}", name, addresses[name], strings.Join(list, ", "))))...)
	}
	settled(t, []any{
		2, []deployment.Gateway{{From: "east", To: "down"}, {From: "east", To: "west", Connected: true}, {From: "west", To: "down"}, {From: "west", To: "east", Connected: true}},
		[]deployment.Gap{{Part: deployment.PartCluster, Name: "down", Cause: deployment.Unreached}},
	}, func() []any {
		d := survey(t, b, systemUser)
		return []any{len(d.Clusters), d.Gateways, d.Unseen}
	})
}

func TestAnOrdinaryUserIsToldToUseTheSystemAccount(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t, withAccounts("", "")...)
	monitor, err := broker.ConnectMonitor(t.Context(), broker.Settings{Servers: b.URLs(), Auth: broker.Auth{User: "a", Password: linkPassword}})
	if err != nil {
		t.Fatal(err)
	}
	defer monitor.Close()
	if _, err := observe.Deployment(t.Context(), monitor, time.Minute, nil); err == nil || !strings.Contains(err.Error(), "system account") {
		t.Errorf("got %v", err)
	}
}

func TestNoReplyCutsALeafLink(t *testing.T) {
	t.Parallel()
	small := testbroker.Config("max_payload: 16KB")
	hub := testbroker.Start(t, append(withAccounts("", ""), small, testbroker.Hub("hub"))...)
	edge := testbroker.Start(t, append(withAccounts("", ""), small, testbroker.Domain("edge"), remotes(remote(hub, "SYS", "sys", "")))...)
	create := func(from, to int) {
		for i := from; i < to; i++ {
			edge.Must(t, fmt.Sprintf("STREAM.CREATE.S%d", i), fmt.Sprintf(`{"name": "S%d", "storage": "memory"}`, i))
		}
	}
	seen := func() []any { d := survey(t, hub, systemUser); return []any{len(d.Streams), d.Unseen} }
	create(0, 62) // Their listing fits only because it is compressed.
	settled(t, []any{62, []deployment.Gap{}}, seen)
	create(62, 70)
	settled(t, []any{0, []deployment.Gap{{Part: deployment.PartStreams, Server: edge.Servers[0].Name, Cause: deployment.Failed}}}, seen)
	settled(t, 70, func() int { return len(survey(t, edge, systemUser).Streams) })
}
