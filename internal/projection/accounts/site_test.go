package accounts_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/accounts"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// whole is set to run every mode, layout and entry at full size.
var whole = os.Getenv("NATSCONTRACT_TEST_ACCOUNTS") == "all"

// parts holds the entries of a contract, by section. The profile's operations are under transports.
type parts map[string][]string

func (p parts) add(more parts) {
	for section, entries := range more {
		p[section] = append(p[section], entries...)
	}
}

// document writes a contract, with each entry on a line of its own.
func (p parts) document(id string, deployment map[string]string) string {
	var out strings.Builder
	section := func(indent, key, name string) {
		if len(p[name]) > 0 {
			fmt.Fprintf(&out, "%s%s:\n%s  %s\n", indent, key, indent, strings.Join(p[name], "\n  "+indent))
		}
	}
	fmt.Fprintf(&out, "asyncapi: 3.1.0\nid: %s\ninfo: {title: %s, version: 1.0.0}\n", id, id)
	section("", "channels", "channels")
	section("", "operations", "operations")
	deployment = maps.Clone(deployment)
	maps.DeleteFunc(deployment, func(_, value string) bool { return value == "" })
	place, _ := json.Marshal(deployment)
	fmt.Fprintf(&out, "x-nats-contract:\n  version: natscontract/v1\n  deployment: %s\n", place)
	section("  ", "operations", "transports")
	for _, name := range []string{"links", "streams", "consumers", "buckets", "objectStores"} {
		section("  ", name, name)
	}
	return out.String()
}

// operation returns an operation with a channel of the same key.
func operation(key, action, address string) parts {
	var parameters []string
	for token := range strings.SplitSeq(address, ".") {
		if name, ok := strings.CutPrefix(token, "{"); ok {
			parameters = append(parameters, strings.TrimSuffix(name, "}")+": {}")
		}
	}
	action, answered := strings.CutSuffix(action, "+reply")
	reply := map[bool]string{true: ", reply: {}"}[answered]
	return parts{
		"channels":   {fmt.Sprintf("%s: {address: %q, parameters: {%s}}", key, address, strings.Join(parameters, ", "))},
		"operations": {fmt.Sprintf("%s: {action: %s, channel: {$ref: '#/channels/%s'}%s}", key, action, key, reply)},
	}
}

func join(all ...parts) parts {
	joined := parts{}
	for _, p := range all {
		joined.add(p)
	}
	return joined
}

func compile(t testing.TB, documents map[string]string) *contract.Bundle {
	t.Helper()
	bundle, findings := contract.Compile(contract.Options{Documents: documents, AnyBinding: true})
	if bundle == nil {
		t.Fatalf("findings:\n%s", findings)
	}
	return bundle
}

func derive(t testing.TB, bundle *contract.Bundle) []account.Account {
	t.Helper()
	derived, findings := accounts.Derive(bundle)
	if len(findings) > 0 {
		t.Fatalf("findings:\n%s", findings)
	}
	return derived
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// authority gives servers their accounts, from nothing but the generated text, and issues users.
type authority struct {
	// server returns the options of a server whose administrator is of an account.
	server func(admin string) []testbroker.Option
	// remote returns the entry by which a leaf node links an account.
	remote func(hub *testbroker.Broker, linked string) string
	// users holds an unrestricted one for each account and for the system account, and the application's.
	users map[string]nats.Option
	// system is the system account's user, for the provider's own connection.
	system broker.Auth
	keys   map[string]string
}

const systemAccount, application = "SYS", "application"

// mode makes an authority. The application's user is in the account home, if that is not empty.
type mode func(t *testing.T, derived []account.Account, home string, granted permissions.Permissions) authority

var modes = map[string]mode{"config": configMode, "operator": operatorMode}

func configMode(_ *testing.T, derived []account.Account, home string, granted permissions.Permissions) authority {
	a := authority{users: map[string]nats.Option{}, system: broker.Auth{User: "sys", Password: "pw"}}
	text, logins := "system_account: SYS\naccounts {\nSYS {users: [{user: sys, password: pw}]}\n", map[string]string{}
	for i, derived := range derived {
		logins[derived.Name] = fmt.Sprint("admin", i)
		users := fmt.Sprintf("{user: admin%d, password: pw}", i)
		if derived.Name == home {
			allowed, _ := json.Marshal(map[string]any{"publish": granted.Publish, "subscribe": granted.Subscribe})
			users += fmt.Sprintf(", {user: %s, password: pw, permissions: %s}", application, strings.ReplaceAll(string(allowed), `\u003e`, ">"))
		}
		// A key knows no escapes, so it takes whichever quotes it does not hold.
		key := `"` + derived.Name + `"`
		if strings.Contains(derived.Name, `"`) {
			key = "'" + derived.Name + "'"
		}
		text += fmt.Sprintf("%s {\njetstream: enabled\nusers: [%s]\n%s}\n", key, users, accounts.Config(derived))
		a.users[derived.Name] = nats.UserInfo(logins[derived.Name], "pw")
	}
	a.users[application] = nats.UserInfo(application, "pw")
	a.server = func(admin string) []testbroker.Option {
		return []testbroker.Option{testbroker.Config(text + "}"), testbroker.Admin(a.users[admin])}
	}
	a.remote = func(hub *testbroker.Broker, linked string) string {
		return fmt.Sprintf(`{url: "nats://%s:pw@%s", account: %s}`, logins[linked], hub.LeafAddress(), linked)
	}
	return a
}

func operatorMode(t *testing.T, derived []account.Account, home string, granted permissions.Permissions) authority {
	operator := testbroker.NewOperator(t)
	a := authority{users: map[string]nats.Option{}, keys: map[string]string{}}
	byKey, admins := map[string]*testbroker.Account{}, map[string]testbroker.User{}
	for _, derived := range derived {
		issued := operator.Account(derived.Name)
		a.keys[derived.Name], byKey[issued.PublicKey], admins[derived.Name] = issued.PublicKey, issued, issued.User("admin")
	}
	derived = slices.Clone(derived)
	succeeds(t, accounts.SetPublicKeys(derived, a.keys))
	for name, claimed := range accounts.JWTJSON(derived) {
		issued := byKey[a.keys[name]]
		operator.Edit(issued, func(claims *jwt.AccountClaims) {
			succeeds(t, json.Unmarshal([]byte(claimed), &claims.Account))
			for _, imported := range claims.Imports {
				imported.Token = byKey[imported.Account].Activation(issued, imported)
			}
			var results jwt.ValidationResults
			if claims.Account.Validate(claims, &results); !results.IsEmpty() {
				t.Errorf("the claims of %s are not valid: %v %v", name, results.Errors(), results.Warnings())
			}
		})
		a.users[name] = nats.UserJWTAndSeed(admins[name].JWT, admins[name].Seed)
	}
	if home != "" {
		user := byKey[a.keys[home]].User(application, func(claims *jwt.UserClaims) { claims.Pub.Allow, claims.Sub.Allow = granted.Publish, granted.Subscribe })
		a.users[application] = nats.UserJWTAndSeed(user.JWT, user.Seed)
	}
	a.system = broker.Auth{Credentials: operator.System().User("sys").Credentials}
	a.server = func(admin string) []testbroker.Option { return []testbroker.Option{operator.Trusted(admins[admin])} }
	a.remote = func(hub *testbroker.Broker, linked string) string {
		file := filepath.Join(t.TempDir(), "leaf.creds")
		succeeds(t, os.WriteFile(file, []byte(admins[linked].Credentials), 0o600))
		return fmt.Sprintf(`{url: "nats://%s", account: %s, credentials: %q}`, hub.LeafAddress(), a.keys[linked], file)
	}
	return a
}

func (a authority) connect(t *testing.T, b *testbroker.Broker, user string, options ...nats.Option) *nats.Conn {
	t.Helper()
	nc, err := nats.Connect(b.URL(), append(options, a.users[user], nats.Timeout(time.Minute), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
	succeeds(t, err)
	t.Cleanup(nc.Close)
	return nc
}

// lacking returns the entries of the accounts that natscontract_deployment does not find present on a server.
func (a authority) lacking(t *testing.T, b *testbroker.Broker, wanted []account.Account) []deployment.Entry {
	t.Helper()
	wanted = slices.Clone(wanted)
	succeeds(t, accounts.SetPublicKeys(wanted, a.keys))
	// A server loads an account's JWT when it first needs it.
	for _, derived := range wanted {
		a.connect(t, b, derived.Name)
	}
	monitor, err := broker.ConnectMonitor(t.Context(), broker.Settings{Servers: []string{b.URL()}, Auth: a.system})
	succeeds(t, err)
	defer monitor.Close()
	seen, err := observe.Deployment(t.Context(), monitor, 10*time.Second, wanted)
	succeeds(t, err)
	return slices.DeleteFunc(seen.Entries, func(e deployment.Entry) bool { return e.Status == deployment.Present })
}
