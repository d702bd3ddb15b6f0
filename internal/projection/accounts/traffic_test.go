package accounts_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// The numbers of messages that make 20 MB, and that are well past the 2 MiB at which flow control stops a copy.
const twentyMB, fiveMB = 800, 200

// layout says where the two contracts are. A leaf node links the account that is on it, and both servers have every entry.
type layout struct {
	name                                  string
	userAccount, originDomain, userDomain string
	newerFormat                           bool
}

var layouts = []layout{
	{name: "one server", userAccount: "USER"},
	{name: "user on a leaf", userAccount: "USER", originDomain: "hub", userDomain: "leaf"},
	{name: "origin on a leaf", userAccount: "USER", originDomain: "leaf", userDomain: "hub"},
	{name: "one account", userAccount: "ORIGIN", originDomain: "hub", userDomain: "leaf"},
	{name: "newer format", userAccount: "USER", originDomain: "hub", userDomain: "hub", newerFormat: true},
}

var apiLevel = sync.OnceValue(func() int {
	b, err := testbroker.New()
	if err != nil {
		panic(err)
	}
	defer b.Close()
	return b.APILevel
})

func supportedKinds() []kind {
	return slices.DeleteFunc(kinds(), func(k kind) bool { return k.level > apiLevel() })
}

// bundle holds every kind at once, and a stream and a bucket that the user does not name.
func (l layout) bundle(t *testing.T) *contract.Bundle {
	if l.newerFormat && apiLevel() < 4 {
		t.Skip("this server has one format")
	}
	origin, user := parts{"streams": {"SECRET: {config: {subjects: [secret.>], allow_direct: true}}"}, "buckets": {"SECRET_KEYS: {}"}}, parts{}
	for _, k := range supportedKinds() {
		origin.add(k.origin)
		user.add(k.user)
	}
	documents := map[string]string{
		"origin.yaml": origin.document("origin", map[string]string{"binding": "origin", "account": "ORIGIN", "domain": l.originDomain}),
		"user.yaml":   user.document("user", map[string]string{"binding": "user", "account": l.userAccount, "domain": l.userDomain}),
	}
	if l.userAccount == "ORIGIN" { // Nothing renames subjects within an account.
		same := strings.NewReplacer("theirs.{y}.{x}", "EVENT.{y}.{x}", "asked.{z}", "REQUEST.{z}")
		for name, text := range documents {
			documents[name] = regexp.MustCompile(`, as: '.*'`).ReplaceAllString(same.Replace(text), "")
		}
	}
	return compile(t, documents)
}

// site is the running servers of a layout.
type site struct {
	authority
	bundle *contract.Bundle
	hub    *testbroker.Broker
	// origin and user have an administrator's connection to each account, and app has only the generated permissions.
	origin, user *testbroker.Broker
	app          *nats.Conn
}

func (l layout) start(t *testing.T, m mode, bundle *contract.Bundle, derived []account.Account) *site {
	t.Helper()
	granted, err := permissions.Application{Bundle: bundle, Contract: bundle.Contract("user")}.Permissions()
	succeeds(t, err)
	s := &site{authority: m(t, derived, l.userAccount, granted), bundle: bundle}
	options, linked := s.server("ORIGIN"), map[string]string{l.originDomain: "ORIGIN", l.userDomain: l.userAccount}["leaf"]
	if l.originDomain != "" {
		options = append(options, testbroker.Hub("hub"))
	}
	if l.newerFormat {
		options = append(options, testbroker.Config("feature_flags {js_ack_fc_v2: true}"))
	}
	s.hub = testbroker.Start(t, options...)
	servers := map[string]*testbroker.Broker{}
	if linked != "" {
		leaf := testbroker.Start(t, append(s.server(linked), testbroker.Domain("leaf"), testbroker.Config("leafnodes {remotes: ["+s.remote(s.hub, linked)+"]}"))...)
		for domain, nc := range map[string]*nats.Conn{"hub": leaf.Conn, "leaf": s.connect(t, s.hub, linked)} {
			testbroker.Eventually(t, "the leaf link", func() error {
				_, err := nc.Request("$JS."+domain+".API.INFO", nil, time.Second)
				return err
			})
		}
		servers["leaf"] = leaf
	}
	as := func(name, domain string) *testbroker.Broker {
		b := &testbroker.Broker{Servers: cmp.Or(servers[domain], s.hub).Servers}
		b.Conn = s.connect(t, b, name)
		b.JS = (&carrier{patience: time.Minute}).jetStream(b.Conn, "")
		return b
	}
	s.origin, s.user = as("ORIGIN", l.originDomain), as(l.userAccount, l.userDomain)
	s.app = s.connect(t, s.user, application, nats.CustomInboxPrefix(cmp.Or(bundle.InboxPrefix(bundle.Contract("user")), "_INBOX")))
	return s
}

func create(b *testbroker.Broker, o *topology.Object) (err error) {
	if o.ID.IsStream() {
		_, err = b.Request("STREAM.CREATE."+o.ID.Stream(), o.CreateRequest())
	} else {
		_, err = b.Request("CONSUMER.CREATE."+o.ID.Parent+"."+o.ID.Name, map[string]any{"stream_name": o.ID.Parent, "config": o.CreateRequest()})
	}
	return err
}

// provide creates the origin's streams and stores that hold a name, and their consumers.
func (s *site) provide(t *testing.T, name string) {
	t.Helper()
	for _, streams := range []bool{true, false} {
		for _, o := range s.bundle.Deployment("origin").Objects {
			if o.ID.IsStream() == streams && strings.Contains(o.ID.Stream(), name) {
				succeeds(t, create(s.origin, o))
			}
		}
	}
}

func (s *site) carry(t *testing.T, k kind, messages int, patience time.Duration) error {
	t.Helper()
	s.provide(t, k.name)
	return k.carry(&carrier{site: s, ctx: t.Context(), messages: messages, patience: patience}, k.name)
}

// inEach runs a test in the modes and layouts that quick names, or with whole in all of them.
func inEach(t *testing.T, quick []string, test func(t *testing.T, m mode, l layout)) {
	for name, m := range modes {
		for _, l := range layouts {
			if name := name + ", " + l.name; whole || slices.Contains(quick, name) {
				t.Run(name, func(t *testing.T) { test(t, m, l) })
			}
		}
	}
}

func TestServersWithNothingButTheOutputCarryEveryKind(t *testing.T) {
	t.Parallel()
	inEach(t, []string{"config, origin on a leaf", "operator, user on a leaf"}, func(t *testing.T, m mode, l layout) {
		bundle := l.bundle(t)
		derived := derive(t, bundle)
		s, messages := l.start(t, m, bundle, derived), map[bool]int{true: twentyMB, false: fiveMB}[whole]
		for _, k := range supportedKinds() {
			t.Run(k.name, func(t *testing.T) { succeeds(t, s.carry(t, k, messages, time.Minute)) })
		}
		if lacking := s.lacking(t, s.hub, derived); len(lacking) > 0 {
			t.Errorf("not found present: %+v", lacking)
		}
	})
}

// omission is the accounts less one entry.
type omission struct {
	entry deployment.Entry
	rest  []account.Account
}

func omissions(derived []account.Account) (all []omission) {
	for i, a := range derived {
		for j, e := range a.Exports {
			rest := slices.Clone(derived)
			rest[i].Exports = slices.Delete(slices.Clone(a.Exports), j, j+1)
			all = append(all, omission{deployment.Entry{Account: a.Name, Kind: deployment.KindExport, Type: e.Type, Subject: e.Subject, NeededFor: e.Reason}, rest})
		}
		for j, m := range a.Imports {
			rest := slices.Clone(derived)
			rest[i].Imports = slices.Delete(slices.Clone(a.Imports), j, j+1)
			all = append(all, omission{deployment.Entry{Account: a.Name, Kind: deployment.KindImport, Type: m.Type, Subject: m.Subject, NeededFor: m.Reason}, rest})
		}
	}
	return all
}

// forAnotherVersion reports whether an entry is for subjects that the layout's servers do not use.
func (l layout) forAnotherVersion(e deployment.Entry) bool {
	if strings.HasPrefix(e.Subject, "$JS.FC.") || strings.HasPrefix(e.Subject, "$JS.ACK.") {
		return strings.Contains(e.NeededFor, "js_ack_fc_v2") != l.newerFormat
	}
	return strings.HasSuffix(e.NeededFor, "deleting its consumer") && apiLevel() < 4
}

func TestWithAnyEntryLeftOutSomethingStopsAndTheEntryIsNamed(t *testing.T) {
	t.Parallel()
	inEach(t, []string{"operator, one server"}, func(t *testing.T, m mode, l layout) {
		bundle := l.bundle(t)
		derived := derive(t, bundle)
		// The time goes into waiting for what does not come, so more run at once than there are processors.
		var tests errgroup.Group
		tests.SetLimit(8)
		for _, o := range omissions(derived) {
			if !whole && (o.entry.Kind == deployment.KindExport || !strings.Contains(o.entry.NeededFor, "PULL") && !strings.Contains(o.entry.NeededFor, "MIRROR_ALL")) {
				continue
			}
			if !l.forAnotherVersion(o.entry) {
				tests.Go(func() error {
					t.Run(fmt.Sprint(o.entry.Kind, " ", o.entry.Subject), func(t *testing.T) { l.testOmission(t, m, bundle, derived, o) })
					return nil
				})
			}
		}
		_ = tests.Wait()
	})
}

func (l layout) testOmission(t *testing.T, m mode, bundle *contract.Bundle, derived []account.Account, o omission) {
	if a := m(t, o.rest, "", permissions.Permissions{}); o.entry.Kind == deployment.KindExport && a.keys == nil {
		// A configuration with an import that nothing exports does not load, so the import has to go too.
		if b, err := testbroker.New(a.server("ORIGIN")...); err == nil {
			b.Close()
			t.Fatal("the server loads the configuration")
		}
		for i, importer := range o.rest {
			o.rest[i].Imports = slices.DeleteFunc(slices.Clone(importer.Imports), func(m account.Import) bool { return m.Subject == o.entry.Subject })
		}
	}
	s := l.start(t, m, bundle, o.rest)
	lacking := s.lacking(t, s.hub, derived)
	if !slices.ContainsFunc(lacking, func(e deployment.Entry) bool {
		return e.Kind == o.entry.Kind && e.Account == o.entry.Account && e.Status == deployment.Missing
	}) || slices.ContainsFunc(lacking, func(e deployment.Entry) bool { return e.Subject != o.entry.Subject }) {
		t.Errorf("the entries that are not present: %+v", lacking)
	}
	all := supportedKinds()
	k := all[slices.IndexFunc(all, func(k kind) bool { return strings.Contains(o.entry.NeededFor, k.name) })]
	err := s.carry(t, k, fiveMB, 3*time.Second)
	if err == nil {
		t.Errorf("%s works without it", k.name)
	}
	t.Logf("%s: %v", k.name, err)
}

func TestAnAccountReachesNoStreamThatItDoesNotDeclare(t *testing.T) {
	t.Parallel()
	inEach(t, []string{"config, user on a leaf", "operator, one server"}, func(t *testing.T, m mode, l layout) {
		if l.userAccount == "ORIGIN" {
			t.Skip("domains do not keep anything apart")
		}
		bundle := l.bundle(t)
		s := l.start(t, m, bundle, derive(t, bundle))
		s.provide(t, "")
		heard, err := s.connect(t, s.user, l.userAccount).SubscribeSync(">")
		succeeds(t, err)
		prefix := bundle.Route("user", "origin").APIPrefix()
		ask := func(subject, body string) string {
			reply, err := s.user.Conn.Request(subject, []byte(body), 200*time.Millisecond)
			if err != nil {
				return ""
			}
			return string(reply.Data)
		}
		testbroker.Eventually(t, "a declared store to answer", func() error {
			_, err := s.user.Conn.Request(prefix+".STREAM.INFO.KV_BUCKET", nil, time.Second)
			return err
		})
		_, err = s.origin.JS.Publish(t.Context(), "secret.a", []byte("classified"))
		succeeds(t, err)
		s.origin.Must(t, "STREAM.MSG.GET.SECRET", `{"seq": 1}`)
		_, err = s.origin.Conn.Request("$JS.API.DIRECT.GET.SECRET.secret.a", nil, time.Minute)
		succeeds(t, err)

		consumer := `{"stream_name": "SECRET", "config": {"deliver_subject": "` + bundle.Route("user", "origin").DeliverPrefix() + `.x"}}`
		for _, request := range []string{
			"INFO", "STREAM.NAMES", "STREAM.LIST", "STREAM.INFO.SECRET", "STREAM.MSG.GET.SECRET", "DIRECT.GET.SECRET.secret.a", "CONSUMER.CREATE.SECRET",
			"CONSUMER.CREATE.SECRET.c.secret.a", "STREAM.INFO.KV_SECRET_KEYS", "$KV.SECRET_KEYS.a", "STREAM.DELETE.MIRROR_ALL", "STREAM.PURGE.KV_BUCKET",
		} {
			if reply := ask(prefix+"."+request, consumer); reply != "" {
				t.Errorf("%s is answered: %s", request, reply)
			}
		}
		if reply := ask(prefix+".CONSUMER.CREATE.MIRROR_ALL", consumer); strings.Contains(reply, `"created"`) {
			t.Errorf("a declared stream's subject makes a consumer on another: %s", reply)
		}
		if reply := ask("secret.b", "") + ask("PUBLISH.b.1", ""); reply != "" {
			t.Errorf("an undeclared publish is stored: %s", reply)
		}
		for m, err := heard.NextMsg(time.Second); err == nil; m, err = heard.NextMsg(100 * time.Millisecond) {
			if strings.Contains(string(m.Data), "classified") {
				t.Errorf("the secret was heard on %s", m.Subject)
			}
		}
	})
}
