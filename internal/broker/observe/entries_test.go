package observe_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// Each entry of these tests gives as its reason the status that it should get, and some words of the explanation.
func wantStatuses(t *testing.T, d *deployment.Deployment) {
	t.Helper()
	if len(d.Entries) == 0 {
		t.Fatal("nothing was judged")
	}
	for _, e := range d.Entries {
		if status, words, _ := strings.Cut(e.NeededFor, ": "); string(e.Status) != status || !strings.Contains(e.Reason, words) {
			t.Errorf("%s of %s as %q in %s is %s (%s), want %s", e.Kind, e.Subject, e.LocalSubject, e.Account, e.Status, e.Reason, e.NeededFor)
		}
	}
}

func exported(kind account.Type, subject string, replies account.ResponseType, want string) account.Export {
	return account.Export{Type: kind, Subject: subject, ResponseType: replies, Accounts: []string{"B"}, Reason: want}
}

func imported(kind account.Type, subject, local, want string) account.Import {
	return account.Import{Account: "A", Type: kind, Subject: subject, LocalSubject: local, Reason: want}
}

func TestEntriesInAConfiguration(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t, withAccounts(`exports: [
			{stream: "e.>", accounts: [B]}, {stream: "d.>"}, {stream: theirs, accounts: [C]}
			{service: "q.*.*", accounts: [B], response_type: Stream}, {service: one}, {service: "$JS.API.>"}]`,
		`C {}, B {users: [{user: b, password: b}], imports: [
			{stream: {account: A, subject: "e.>"}, prefix: p}
			{stream: {account: A, subject: "d.*.x"}}, {stream: {account: A, subject: "d.x.*"}}
			{service: {account: A, subject: "q.*.*"}, to: "z.$2.$1"}
			{service: {account: A, subject: "$JS.API.>"}, to: "JS.A.>"}]}`)...)
	d := survey(t, b, systemUser,
		account.Account{Name: "A", Exports: []account.Export{
			exported(account.Stream, "e.>", "", "present"),
			exported(account.Stream, "d.narrower", "", "present"),
			exported(account.Stream, "theirs", "", "invalid: do not include B"),
			exported(account.Stream, "one", "", "missing"),
			exported(account.Service, "q.*.*", account.Streamed, "present"),
			exported(account.Service, "q.>", account.Singleton, "missing"),
			exported(account.Service, "one", account.Singleton, "present"),
			exported(account.Service, "one", account.Streamed, "invalid: only the first reply"),
		}},
		account.Account{Name: "B", Imports: []account.Import{
			imported(account.Stream, "e.>", "p.e.>", "present"),
			imported(account.Stream, "e.*.x", "p.e.$1.x", "present"),
			imported(account.Stream, "e.>", "", `missing: another name, 'p.e.>'`),
			imported(account.Stream, "d.*.x", "", "invalid: twice"),
			imported(account.Stream, "d.y.x", "", "present"),
			imported(account.Service, "q.*.*", "z.$2.$1", "present: order of the wildcards"),
			imported(account.Service, "$JS.API.CONSUMER.CREATE.S.*.a.>", "JS.A.CONSUMER.CREATE.S.*.a.>", "present"),
			imported(account.Service, "$JS.API.CONSUMER.CREATE.S", "JS.A.CONSUMER.CREATE.T", "missing"),
			imported(account.Service, "one", "", "missing: no service import from A"),
			imported(account.Service, "$SYS.REQ.USER.INFO", "", "missing"),
		}},
		account.Account{Name: "TYPO", Imports: []account.Import{imported(account.Stream, "e.>", "", "missing: has the account")}},
	)
	wantStatuses(t, d)
	if len(d.Unseen) != 1 || d.Unseen[0].Name != "TYPO" || d.Unseen[0].Cause != deployment.Absent || !d.Complete() {
		t.Errorf("unseen: %+v", d.Unseen)
	}
}

func TestEntriesInOperatorMode(t *testing.T) {
	t.Parallel()
	operator := testbroker.NewOperator(t)
	signer, _ := nkeys.CreateAccount()
	signerKey, _ := signer.PublicKey()
	a := operator.Account("A", func(c *jwt.AccountClaims) {
		c.SigningKeys.Add(signerKey)
		c.Exports.Add(&jwt.Export{Subject: "e.>", Type: jwt.Stream, TokenReq: true}, &jwt.Export{Subject: "untokened", Type: jwt.Stream, TokenReq: true},
			&jwt.Export{Subject: "expiring", Type: jwt.Stream, TokenReq: true}, &jwt.Export{Subject: "q.*.*", Type: jwt.Service, ResponseType: jwt.ResponseTypeStream})
	})
	b := operator.Account("B", func(c *jwt.AccountClaims) {
		token := func(subject jwt.Subject, life time.Duration) string {
			activation := jwt.NewActivationClaims(c.Subject)
			activation.ImportSubject, activation.ImportType, activation.IssuerAccount, activation.Expires = subject, jwt.Stream, a.PublicKey, time.Now().Add(life).Unix()
			signed, _ := activation.Encode(signer)
			return signed
		}
		c.Imports.Add(
			&jwt.Import{Account: a.PublicKey, Subject: "e.>", LocalSubject: "p.e.>", Type: jwt.Stream, Token: token("e.>", time.Hour)},
			&jwt.Import{Account: a.PublicKey, Subject: "expiring", Type: jwt.Stream, Token: token("expiring", 2*time.Second)},
			&jwt.Import{Account: a.PublicKey, Subject: "untokened", Type: jwt.Stream},
			&jwt.Import{Account: a.PublicKey, Subject: "q.*.*", LocalSubject: "z.$2.$1", Type: jwt.Service})
	})
	idle := operator.Account("IDLE")
	server := testbroker.Start(t, operator.Trusted(b.User("b")))
	auth := broker.Auth{Credentials: operator.System().User("sys").Credentials}
	accounts := []account.Account{
		{Name: "A", PublicKey: a.PublicKey, Exports: []account.Export{
			exported(account.Stream, "e.>", "", "present"),
			exported(account.Service, "q.*.*", account.Streamed, "present"),
			exported(account.Service, "other", "", "missing"),
		}},
		{Name: "B", PublicKey: b.PublicKey, Imports: []account.Import{
			imported(account.Stream, "expiring", "", "invalid"),
			imported(account.Stream, "e.>", "p.e.>", "present"),
			imported(account.Stream, "untokened", "", "invalid: refused"),
			imported(account.Service, "q.*.*", "z.$2.$1", "present"),
			imported(account.Service, "q.*.*", "z.*.*", `missing: another name, 'z.$2.$1'`),
			imported(account.Service, "other", "", "missing"),
			{Account: "KEYLESS", Type: account.Stream, Subject: "k", Reason: "unobserved: give that of KEYLESS"},
		}},
		{Name: "IDLE", PublicKey: idle.PublicKey, Imports: []account.Import{imported(account.Stream, "e.>", "", "unobserved: not loaded")}},
		{Name: "KEYLESS", Exports: []account.Export{exported(account.Stream, "k", "", "unobserved: public key")}},
	}
	var d *deployment.Deployment
	settled(t, deployment.Invalid, func() deployment.Status { d = survey(t, server, auth, accounts...); return d.Entries[3].Status })
	wantStatuses(t, d)
	if text := d.JSON(); strings.Contains(text, "eyJ") || !d.Servers[0].OperatorMode || d.Complete() {
		t.Errorf("observed %s", text)
	}
}

func TestEntriesAcrossALeafLink(t *testing.T) {
	t.Parallel()
	const exports, imports = `exports: [{stream: e}]`, `imports: [{stream: {account: A, subject: e}}]`
	for name, c := range map[string]struct {
		onHub, onLeaf bool
		linked        []string
		export, want  string
	}{
		"one account linked, entries at both ends":   {true, true, []string{"SYS", "A"}, "present", "present"},
		"one account linked, entries at one end":     {true, false, []string{"SYS", "A"}, "missing", "missing"},
		"both accounts linked, entries at one end":   {true, false, []string{"SYS", "A", "B"}, "present", "present"},
		"both accounts linked, entries at both ends": {true, true, []string{"SYS", "A", "B"}, "present", "invalid: twice"},
		"both accounts linked, the leaf unreached":   {false, true, []string{"A", "B"}, "unobserved: did not answer", "unobserved: did not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := func(entries bool) []testbroker.Option {
				inA, inB := "", ""
				if entries {
					inA, inB = exports, imports
				}
				return append(withAccounts(inA, fmt.Sprintf("B {users: [{user: b, password: %s}], %s}", linkPassword, inB)), testbroker.NoJetStream())
			}
			hub := testbroker.Start(t, append(config(c.onHub), testbroker.Hub(""))...)
			var links []string
			for _, name := range c.linked {
				links = append(links, remote(hub, name, strings.ToLower(name), ""))
			}
			testbroker.Start(t, append(config(c.onLeaf), remotes(links...))...)
			var d *deployment.Deployment
			settled(t, []any{len(links), c.linked[0] == "SYS"}, func() []any {
				d = survey(t, hub, systemUser,
					account.Account{Name: "A", Exports: []account.Export{exported(account.Stream, "e", "", c.export)}},
					account.Account{Name: "B", Imports: []account.Import{imported(account.Stream, "e", "", c.want)}})
				return []any{len(d.LeafLinks), d.Complete()}
			})
			wantStatuses(t, d)
		})
	}
}

func TestADeniedAccountIsUnobservedAndNeverMissing(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t, testbroker.NoJetStream(), testbroker.Admin(nats.UserInfo("sys", linkPassword)), testbroker.Config(fmt.Sprintf(`system_account: SYS
		accounts {A {}, B {}, SYS {users: [{user: sys, password: %s, permissions: {publish: {deny: ["$SYS.REQ.SERVER.*.ACCOUNTZ"]}}}]}}`, linkPassword)))
	d := survey(t, b, systemUser, account.Account{Name: "B", Imports: []account.Import{
		imported(account.Stream, "e", "", "unobserved: allow this user to publish to $SYS.REQ.SERVER.*.ACCOUNTZ"),
	}})
	wantStatuses(t, d)
	if len(d.Unseen) != 1 || d.Unseen[0].Cause != deployment.Denied || d.Complete() {
		t.Errorf("unseen: %+v", d.Unseen)
	}
}
