package broker_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
)

var leafUser = broker.Auth{User: "app", Password: "pw"}

// startLeaf starts a leaf whose account APP is linked to the hub by a remote, and waits for the link. Without a domain it has no JetStream.
func startLeaf(t *testing.T, remote, domain string) *testbroker.Broker {
	t.Helper()
	options, jetStream := []testbroker.Option{testbroker.Domain(domain)}, "jetstream: enabled"
	if domain == "" {
		options, jetStream = []testbroker.Option{testbroker.NoJetStream(), testbroker.Config("default_js_domain {APP: hub}")}, ""
	}
	leaf := testbroker.Start(t, append(options, testbroker.Admin(nats.UserInfo("app", "pw")), testbroker.Config(
		"accounts {APP {users: [{user: app, password: pw}], "+jetStream+"}}\nleafnodes {remotes: [{account: APP, "+remote+"}]}"))...)
	testbroker.Eventually(t, "the leaf link", func() error { _, err := leaf.Conn.Request("$JS.hub.API.INFO", nil, nats.DefaultTimeout); return err })
	return leaf
}

func startHub(t *testing.T) (hub *testbroker.Broker, linkAs func(user string) string) {
	t.Helper()
	hub = testbroker.Start(t, testbroker.Hub("hub"), testbroker.Admin(nats.UserInfo("a", "pw")), testbroker.Config(
		"accounts {A {jetstream: enabled, users: [{user: a, password: pw}]}, B {jetstream: enabled, users: [{user: b, password: pw}]}}"))
	return hub, func(user string) string { return fmt.Sprintf(`url: "nats://%s:pw@%s"`, user, hub.LeafAddress()) }
}

func TestEachEndOfALeafLinkIsHeardForWhatItKnows(t *testing.T) {
	t.Parallel()
	hub, linkAs := startHub(t)
	edge := startLeaf(t, linkAs("a"), "edge")
	bare := startLeaf(t, linkAs("a"), "")
	muted := startLeaf(t, linkAs("a")+`, deny_exports: ["$SYS.>"]`, "muted")

	operator := testbroker.NewOperator(t)
	signed := operator.Account("SIGNED")
	trusting := testbroker.Start(t, testbroker.Hub("hub"), operator.Trusted(signed.User("admin")))
	credentials := filepath.Join(t.TempDir(), "link.creds")
	if err := os.WriteFile(credentials, []byte(signed.User("link").Credentials), 0o600); err != nil {
		t.Fatal(err)
	}
	mixed := startLeaf(t, fmt.Sprintf(`url: "nats://%s", credentials: %q`, trusting.LeafAddress(), credentials), "edge")

	onHub := broker.Auth{User: "a", Password: "pw"}
	for name, c := range map[string]struct {
		settings settings
		// want is the user, the account, the home account and the domain.
		want string
	}{
		"hub":                      {settings{Servers: hub.URLs(), Auth: onHub}, "a A A hub"},
		"hub to leaf":              {settings{Servers: hub.URLs(), Auth: onHub, Domain: "edge"}, "a A APP edge"},
		"leaf":                     {settings{Servers: edge.URLs(), Auth: leafUser}, "app APP APP edge"},
		"leaf to hub":              {settings{Servers: edge.URLs(), Auth: leafUser, Domain: "hub"}, "app APP A hub"},
		"leaf without JetStream":   {settings{Servers: bare.URLs(), Auth: leafUser}, "app APP A hub"},
		"link denies the question": {settings{Servers: muted.URLs(), Auth: leafUser, Domain: "hub"}, "app APP  hub"},
		"hub in operator mode":     {settings{Servers: mixed.URLs(), Auth: leafUser, Domain: "hub"}, "app APP " + signed.PublicKey + " hub"},
	} {
		conn := connect(t, c.settings)
		for range 100 { // Any of the servers can answer first.
			target, err := conn.Verify(t.Context())
			if got := strings.Join([]string{target.User, target.Account, target.HomeAccount, target.Domain}, " "); err != nil || got != c.want {
				t.Fatalf("%s: reached %q, want %q: %v", name, got, c.want, err)
			}
		}
	}
}

func TestALeafThatIsLinkedToAnotherAccountIsAnotherTarget(t *testing.T) {
	t.Parallel()
	hub, linkAs := startHub(t)
	through := func(user, domain string) settings {
		return settings{Servers: startLeaf(t, linkAs(user), domain).URLs(), Auth: leafUser, Domain: "hub"}
	}
	first, sibling, other := through("a", "first"), through("a", "sibling"), through("b", "other")
	memory := history.Memory{Target: history.Memory{}.PinTo(connect(t, first).Target())}
	at := func(s settings, expected string) (kept bool, _ error) {
		s.Expect.Account = expected
		found, err := memory.At(live.NewObservation(connect(t, s).Target()), s.Expect, false)
		return found.Target != nil, err
	}
	if kept, err := at(sibling, ""); !kept || err != nil {
		t.Errorf("a leaf that is linked to the same account: %v", err)
	}
	for _, expected := range []string{"", "APP"} {
		if _, err := at(other, expected); !errors.Is(err, history.ErrWrongTarget) || !strings.Contains(err.Error(), "now reaches account 'B'") {
			t.Errorf("expecting %q, a leaf that is linked to another account gave %v", expected, err)
		}
	}
	if kept, err := at(other, "B"); kept || err != nil {
		t.Errorf("a move that expect names kept the history, or failed: %v", err)
	}
	other.Expect.Account = "A"
	wantRefusal(t, other, broker.Policy, `expected account "A", but reached account "APP", linked to account "B"`)

	memory.Target.HomeAccount = "" // As the first release stored it.
	if kept, err := at(first, ""); !kept || err != nil {
		t.Errorf("a pin without a home account: %v", err)
	}
	if _, err := at(settings{Servers: hub.URLs(), Auth: broker.Auth{User: "b", Password: "pw"}}, ""); err == nil {
		t.Error("another account of the hub is accepted")
	}
}
