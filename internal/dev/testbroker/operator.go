package testbroker

import (
	"fmt"
	"strings"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Operator issues accounts and users for a server in operator mode. Add every account before starting the broker.
type Operator struct {
	t        T
	key      nkeys.KeyPair
	system   *Account
	accounts []*Account
}

// Account is an account that an Operator signed.
type Account struct {
	PublicKey string

	t      T
	key    nkeys.KeyPair
	claims *jwt.AccountClaims
	token  string
}

// User is a user that an Account signed.
type User struct {
	PublicKey string
	JWT       string
	Seed      string
	// Credentials is the text of a .creds file.
	Credentials string
}

// NewOperator makes an operator with a system account.
func NewOperator(t T) *Operator {
	t.Helper()
	o := &Operator{t: t, key: must(nkeys.CreateOperator())(t)}
	o.system = o.Account("SYS", func(c *jwt.AccountClaims) { c.Limits.JetStreamLimits = jwt.JetStreamLimits{} })
	return o
}

// System returns the system account.
func (o *Operator) System() *Account { return o.system }

// Account adds an account. It has unlimited JetStream unless an edit says otherwise.
func (o *Operator) Account(name string, edits ...func(*jwt.AccountClaims)) *Account {
	o.t.Helper()
	a := &Account{t: o.t, key: must(nkeys.CreateAccount())(o.t)}
	a.PublicKey = must(a.key.PublicKey())(o.t)
	claims := jwt.NewAccountClaims(a.PublicKey)
	claims.Name = name
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	a.claims, o.accounts = claims, append(o.accounts, a)
	o.Edit(a, edits...)
	return a
}

// Edit changes an account's claims, for those that name an account which was added after it.
func (o *Operator) Edit(a *Account, edits ...func(*jwt.AccountClaims)) {
	o.t.Helper()
	for _, edit := range edits {
		edit(a.claims)
	}
	a.token = must(a.claims.Encode(o.key))(o.t)
}

// Activation returns the token with which another account may import from this one.
func (a *Account) Activation(importer *Account, imported *jwt.Import) string {
	a.t.Helper()
	claims := jwt.NewActivationClaims(importer.PublicKey)
	claims.ImportSubject, claims.ImportType = imported.Subject, imported.Type
	return must(claims.Encode(a.key))(a.t)
}

// User issues a user. It has every permission unless an edit says otherwise.
func (a *Account) User(name string, edits ...func(*jwt.UserClaims)) User {
	a.t.Helper()
	key := must(nkeys.CreateUser())(a.t)
	seed := must(key.Seed())(a.t)
	u := User{PublicKey: must(key.PublicKey())(a.t), Seed: string(seed)}
	claims := jwt.NewUserClaims(u.PublicKey)
	claims.Name = name
	for _, edit := range edits {
		edit(claims)
	}
	u.JWT = must(claims.Encode(a.key))(a.t)
	u.Credentials = string(must(jwt.FormatUserConfig(u.JWT, seed))(a.t))
	return u
}

// Trusted makes a broker trust the operator and its accounts, with admin as the user of Broker.Conn.
func (o *Operator) Trusted(admin User) Option {
	o.t.Helper()
	claims := jwt.NewOperatorClaims(must(o.key.PublicKey())(o.t))
	claims.SystemAccount = o.system.PublicKey
	var preload strings.Builder
	for _, a := range o.accounts {
		fmt.Fprintf(&preload, "%s: %q\n", a.PublicKey, a.token)
	}
	config := fmt.Sprintf("operator: %q\nresolver: MEMORY\nresolver_preload {\n%s}", must(claims.Encode(o.key))(o.t), &preload)
	return func(s *setup) {
		Config(config)(s)
		Admin(nats.UserJWTAndSeed(admin.JWT, admin.Seed))(s)
	}
}

func must[V any](value V, err error) func(T) V {
	return func(t T) V {
		t.Helper()
		if err != nil {
			t.Fatalf("making test credentials: %v", err)
		}
		return value
	}
}
