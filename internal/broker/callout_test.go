package broker_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
)

type keyPair struct {
	nkeys.KeyPair
	public string
}

func newKeyPair(t *testing.T, kind nkeys.PrefixByte) keyPair {
	t.Helper()
	pair, err := nkeys.CreatePair(kind)
	if err != nil {
		t.Fatal(err)
	}
	public, err := pair.PublicKey()
	if err != nil {
		t.Fatal(err)
	}
	return keyPair{KeyPair: pair, public: public}
}

// calloutUsers maps the secrets that the test's callout knows to the names that it gives.
var calloutUsers = map[string]string{marker: "deployer", marker + "-unnamed": "", marker + "-echoed": "for-" + marker + "-echoed"}

// serveCallout runs an auth callout service. It signs with key, and place puts a user in an account.
func serveCallout(t *testing.T, url string, login nats.Option, key keyPair, issuerAccount string, place func(*jwt.UserClaims)) {
	t.Helper()
	nc, err := nats.Connect(url, login)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	answer := func(msg *nats.Msg) error {
		request, err := jwt.DecodeAuthorizationRequestClaims(string(msg.Data))
		if err != nil {
			return err
		}
		response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
		response.Audience, response.IssuerAccount = request.Server.ID, issuerAccount
		if name, known := calloutUsers[request.ConnectOptions.Token+request.ConnectOptions.Password]; known {
			user := jwt.NewUserClaims(request.UserNkey)
			user.Name = name
			place(user)
			response.Jwt, err = user.Encode(key)
		} else {
			response.Error = "unknown secret"
		}
		signed, signErr := response.Encode(key)
		return errors.Join(err, signErr, msg.Respond([]byte(signed)))
	}
	_, err = nc.Subscribe("$SYS.REQ.USER.AUTH", func(msg *nats.Msg) {
		if err := answer(msg); err != nil {
			t.Error(err)
		}
	})
	if err := errors.Join(err, nc.Flush()); err != nil {
		t.Fatal(err)
	}
}

func TestUserThatACalloutRenamesConnectsOnlyAsExpected(t *testing.T) {
	t.Parallel()
	issuer, service := newKeyPair(t, nkeys.PrefixByteAccount), nats.UserInfo("service", "pw")
	b := testbroker.Start(t, testbroker.Admin(service), testbroker.Config(fmt.Sprintf(`
		accounts {AUTH {users: [{user: service, password: pw}]}, APP {jetstream: on}}
		authorization {timeout: 30, auth_callout {issuer: %s, account: AUTH, auth_users: [service]}}`, issuer.public)))
	serveCallout(t, b.URL(), service, issuer, "", func(user *jwt.UserClaims) { user.Audience = "APP" })
	as := func(a auth, expect history.Expect) settings {
		return settings{Servers: b.URLs(), Auth: a, Expect: expect}
	}
	password, token := auth{User: "ci", Password: marker}, auth{Token: marker}

	for _, a := range []auth{password, token} {
		for _, expect := range []history.Expect{{Account: "APP"}, {User: "deployer"}, {Account: "APP", User: "deployer"}} {
			wantUser(t, as(a, expect), "APP", "deployer")
		}
		wantRefusal(t, as(a, history.Expect{Account: "AUTH"}), broker.Policy, `expected account "AUTH", but reached account "APP"`)
		wantRefusal(t, as(a, history.Expect{Account: "APP", User: "ci"}), broker.Policy, `expected user "ci", but reached user "deployer"`)
	}
	wantRefusal(t, as(password, history.Expect{}), broker.Policy, "wrong identity", `user "deployer" in account "APP"`, "expect.account or expect.user")
	wantRefusal(t, as(auth{User: "ci", Password: "wrong"}, history.Expect{Account: "APP"}), broker.Policy, "refused the credentials")

	// A name that holds the secret is no more printed than the secret is.
	wantRefusal(t, as(auth{User: "ci", Password: marker + "-echoed"}, history.Expect{}), broker.Policy, "reports no user")
	wantRefusal(t, as(auth{Token: marker + "-echoed"}, history.Expect{User: "ci"}), broker.Policy, "reached no user")
}

func TestSentinelWithASecretConnectsOnlyAsExpected(t *testing.T) {
	t.Parallel()
	operator := testbroker.NewOperator(t)
	signer, service := newKeyPair(t, nkeys.PrefixByteAccount), newKeyPair(t, nkeys.PrefixByteUser)
	app := operator.Account("APP", func(c *jwt.AccountClaims) { c.SigningKeys.Add(signer.public) })
	gate := operator.Account("AUTH", func(c *jwt.AccountClaims) {
		c.Limits.JetStreamLimits = jwt.JetStreamLimits{}
		c.SigningKeys.Add(signer.public)
		c.Authorization = jwt.ExternalAuthorization{AuthUsers: []string{service.public}, AllowedAccounts: []string{app.PublicKey}}
	})
	plain, sentinel := app.User("plain"), gate.User("sentinel")
	bearer := gate.User("bearer", func(c *jwt.UserClaims) { c.BearerToken = true })
	b := testbroker.Start(t, operator.Trusted(plain), testbroker.Config("authorization {timeout: 30}"))
	claims := jwt.NewUserClaims(service.public)
	claims.IssuerAccount = gate.PublicKey
	login := nats.UserJWT(func() (string, error) { return claims.Encode(signer) }, service.Sign)
	serveCallout(t, b.URL(), login, signer, gate.PublicKey, func(user *jwt.UserClaims) { user.IssuerAccount = app.PublicKey })
	as := func(a auth, expect history.Expect) settings {
		return settings{Servers: b.URLs(), Auth: a, Expect: expect}
	}
	inApp, credsFile := history.Expect{Account: app.PublicKey}, file(t, sentinel.Credentials)

	for name, s := range map[string]settings{
		"token":            as(auth{Credentials: sentinel.Credentials, Token: marker}, inApp),
		"token, by user":   as(auth{Credentials: sentinel.Credentials, Token: marker}, history.Expect{User: "deployer"}),
		"password":         as(auth{CredentialsFile: credsFile, User: "ci", Password: marker}, inApp),
		"JWT and seed":     as(auth{JWT: sentinel.JWT, NKeySeed: sentinel.Seed, Token: marker}, inApp),
		"bearer JWT":       as(auth{JWT: bearer.JWT, Token: marker}, inApp),
		"environment":      as(auth{}, inApp).WithEnvironment(environment("NATS_CREDS", credsFile, "NATS_TOKEN", marker)),
		"NATS_USER, alone": as(auth{}, inApp).WithEnvironment(environment("NATS_CREDS", credsFile, "NATS_USER", marker)),
		"context":          {Context: fields{"creds": credsFile, "token": marker}.save(t, b.URL()), Expect: inApp},
	} {
		t.Run(name, func(t *testing.T) { wantUser(t, s, app.PublicKey, "deployer") })
	}
	wantUser(t, as(auth{CredentialsFile: credsFile, Token: marker + "-unnamed"}, inApp), app.PublicKey, "")

	both := auth{CredentialsFile: credsFile, Token: marker}
	wantRefusal(t, as(both, history.Expect{}), broker.Input, "more than one way", "auth callout", "expect.account")
	wantRefusal(t, as(both, history.Expect{Account: gate.PublicKey}), broker.Policy, "wrong target")
	wantRefusal(t, as(auth{CredentialsFile: credsFile, Token: marker + "-wrong"}, inApp), broker.Policy, "refused the credentials")

	// These credentials are no sentinel, so the server takes them and never asks about the secret.
	wantRefusal(t, as(auth{Credentials: plain.Credentials, Token: marker}, history.Expect{User: "deployer"}), broker.Policy, `expected user "deployer"`)
	wantRefusal(t, as(auth{Credentials: plain.Credentials, User: "ci", Password: marker}, history.Expect{User: "ci"}), broker.Input, "set expect.account")
}

func TestIgnoredCredentialsAreRefusedInTheExpectedAccountToo(t *testing.T) {
	t.Parallel()
	stranger := auth{Credentials: testbroker.NewOperator(t).Account("unused").User("unused").Credentials}
	certs := testbroker.NewCertificates(t)
	mapping := testbroker.Start(t, testbroker.TLS(certs, "verify_and_map: true"), testbroker.Config(`accounts {APP {jetstream: on, users: [{user: "CN=client"}]}}`))
	systemOnly := testbroker.Start(t, testbroker.Config(`accounts {$SYS {users: [{user: admin, password: pw}]}}`))
	for name, s := range map[string]settings{
		"open server":           {Servers: testbroker.Start(t).URLs(), Auth: stranger, Expect: history.Expect{Account: "$G"}},
		"only a system account": {Servers: systemOnly.URLs(), Auth: stranger, Expect: history.Expect{Account: "$G"}},
		"no_auth_user":          {Servers: accounts(t, "").URLs(), Auth: stranger, Expect: history.Expect{Account: "GUEST"}},
		"mapped certificate": {
			Servers: mapping.URLs(), Auth: auth{Credentials: stranger.Credentials, Token: marker}, Expect: history.Expect{Account: "APP"},
			TLS: broker.TLS{CAFile: certs.CA.File, CertFile: certs.ClientCert.File, KeyFile: certs.ClientKey.File},
		},
	} {
		t.Run(name, func(t *testing.T) { wantRefusal(t, s, broker.Policy, "wrong identity", "set expect.user") })
	}
}
