package broker_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
)

// marker is planted in every secret. No error may hold it.
const marker = "MARKER"

type (
	settings = broker.Settings
	auth     = broker.Auth
)

func connect(t *testing.T, s settings) *broker.Conn {
	t.Helper()
	conn, err := broker.Connect(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func wantRefusal(t *testing.T, s settings, class broker.Class, phrases ...string) {
	t.Helper()
	conn, err := broker.Connect(t.Context(), s)
	if err == nil {
		conn.Close()
	}
	wantError(t, err, class, phrases...)
}

func wantError(t *testing.T, err error, class broker.Class, phrases ...string) {
	t.Helper()
	if err == nil || broker.ClassOf(err) != class || strings.Contains(err.Error(), marker) {
		t.Errorf("got %v (class %d), want class %d and no secret", err, broker.ClassOf(err), class)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q lacks %q", err, phrase)
		}
	}
}

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func environment(pairs ...string) func(string) string {
	return func(name string) string {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1]
			}
		}
		return ""
	}
}

func withUserInfo(url, userInfo string) []string {
	return []string{strings.Replace(url, "://", "://"+userInfo+"@", 1)}
}

// accounts starts a server on which a client without credentials lands in GUEST.
func accounts(t *testing.T, extraUsers string) *testbroker.Broker {
	return testbroker.Start(t, testbroker.Admin(nats.UserInfo("app", marker)), testbroker.Config(`
		accounts {
			APP {jetstream: on, users: [{user: app, password: MARKER}, `+extraUsers+`]}
			OTHER {jetstream: on, users: [{user: other, password: MARKER}]}
			GUEST {jetstream: on, users: [{user: guest, password: x}]}
		}
		no_auth_user: guest`))
}

func tokenServer(t *testing.T, token string) *testbroker.Broker {
	return testbroker.Start(t, testbroker.Config("authorization {token: '"+token+"'}"), testbroker.Admin(nats.Token(token)))
}

func TestEachSourceOfCredentialsLeadsToItsUser(t *testing.T) {
	t.Parallel()
	nkey := testbroker.NewOperator(t).Account("unused").User("unused")
	b := accounts(t, "{nkey: "+nkey.PublicKey+"}")
	url, urls := b.URL(), b.URLs()
	context, _ := json.Marshal(map[string]string{"url": url, "user": "other", "password": marker})
	contextFile := file(t, string(context))
	other := []string{"NATS_URL", url, "NATS_USER", "other", "NATS_PASSWORD", marker}

	for name, c := range map[string]struct {
		settings      settings
		env           []string
		account, user string
	}{
		"none":                         {settings{Servers: urls}, nil, "", ""},
		"none, with an expectation":    {settings{Servers: urls, Expect: history.Expect{Account: "GUEST"}}, nil, "GUEST", "guest"},
		"password":                     {settings{Servers: urls, Auth: auth{User: "app", Password: marker}}, nil, "APP", "app"},
		"password in the URL":          {settings{Servers: withUserInfo(url, "app:"+marker)}, other, "APP", "app"},
		"nkey seed":                    {settings{Servers: urls, Auth: auth{NKeySeed: nkey.Seed + "\r\n"}}, other, "APP", nkey.PublicKey},
		"nkey file":                    {settings{Servers: urls}, []string{"NATS_NKEY", file(t, nkey.Seed)}, "APP", nkey.PublicKey},
		"environment":                  {settings{}, other, "OTHER", "other"},
		"password from environment":    {settings{Auth: auth{User: "app"}}, other, "APP", "app"},
		"context":                      {settings{Context: contextFile}, []string{"NATS_TOKEN", marker}, "OTHER", "other"},
		"context from environment":     {settings{}, []string{"NATS_CONTEXT", contextFile}, "OTHER", "other"},
		"environment over its context": {settings{}, []string{"NATS_CONTEXT", contextFile, "NATS_SEED", nkey.Seed}, "APP", nkey.PublicKey},
		"servers ignore NATS_CONTEXT":  {settings{Servers: urls}, []string{"NATS_CONTEXT", contextFile}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := connect(t, c.settings.WithEnvironment(environment(c.env...))).Target(); got.Account != c.account || got.User != c.user {
				t.Errorf("reached %+v, want %s in %s", got, c.user, c.account)
			}
		})
	}
}

func TestTokenIsNeverTheUser(t *testing.T) {
	t.Parallel()
	b := tokenServer(t, marker)
	for _, s := range []settings{
		{Servers: b.URLs(), Auth: auth{Token: marker}},
		{Servers: withUserInfo(b.URL(), marker)},
		settings{Servers: b.URLs()}.WithEnvironment(environment("NATS_USER", marker)),
	} {
		if got := connect(t, s).Target(); got.Account != "$G" || got.User != "" {
			t.Errorf("reached %+v", got)
		}
	}
	wantRefusal(t, settings{Servers: b.URLs()}, broker.Policy, "requires credentials")
}

func TestOperatorCredentials(t *testing.T) {
	t.Parallel()
	operator := testbroker.NewOperator(t)
	account := operator.Account("APP", func(c *jwt.AccountClaims) {
		c.Limits.JetStreamLimits = jwt.JetStreamLimits{}
		c.Limits.JetStreamTieredLimits = jwt.JetStreamTieredLimits{"R1": {DiskStorage: 1 << 20, Streams: 7, Consumer: -1}}
	})
	user := account.User("ci")
	b := testbroker.Start(t, operator.Trusted(user))

	fromWindows := "\uFEFF" + strings.ReplaceAll(user.Credentials, "\n", "\r\n")
	for _, a := range []auth{{Credentials: user.Credentials}, {CredentialsFile: file(t, fromWindows)}, {JWT: user.JWT + "\n", NKeySeed: user.Seed}} {
		conn := connect(t, settings{Servers: b.URLs(), Auth: a, Expect: history.Expect{Account: account.PublicKey, User: user.PublicKey}})
		info, err := conn.Reader().Account(t.Context())
		if tier := info.Tiers["R1"]; err != nil || len(info.Tiers) != 1 || tier.File.Max != 1<<20 || tier.MaxStreams != 7 {
			t.Errorf("account %+v, %v", info, err)
		}
	}

	expired := account.User("old", func(c *jwt.UserClaims) { c.Expires = time.Now().Add(-time.Hour).Unix() })
	wantRefusal(t, settings{Servers: b.URLs(), Auth: auth{Credentials: expired.Credentials}}, broker.Policy, "expired")
	wantRefusal(t, settings{Servers: b.URLs(), Auth: auth{Credentials: user.Seed}}, broker.Input, "both a user JWT and its seed")
	wantRefusal(t, settings{Servers: b.URLs(), Auth: auth{Credentials: user.Credentials}, Expect: history.Expect{Account: "APP"}},
		broker.Policy, `expected account "APP"`, account.PublicKey)
	// Taken for a bearer JWT, this would send the seed to the server.
	wantRefusal(t, settings{Servers: b.URLs(), Auth: auth{JWT: user.JWT + "\n" + user.Seed}}, broker.Input, "not a user's JWT")
	// An open server takes any credentials and ignores them.
	wantRefusal(t, settings{Servers: testbroker.Start(t).URLs(), Auth: auth{Credentials: user.Credentials}}, broker.Policy, "wrong identity")
}

func TestRefusedCredentialsLeadNowhereElse(t *testing.T) {
	t.Parallel()
	b := accounts(t, "")
	first, second := b.Tap(t), b.Tap(t)
	s := settings{Servers: []string{first.URL(), second.URL()}, Auth: auth{User: marker, Password: marker + "-wrong"}}
	wantRefusal(t, s.WithEnvironment(environment("NATS_USER", "app", "NATS_PASSWORD", marker)), broker.Policy, "refused the credentials")
	if first.Connections() != 1 || second.Connections() != 0 {
		t.Errorf("%d and %d connections, want one attempt", first.Connections(), second.Connections())
	}
}

func TestUnreachableServerLeadsToTheNext(t *testing.T) {
	t.Parallel()
	down, up := testbroker.Start(t), testbroker.Start(t)
	down.Close()
	if got := connect(t, settings{Servers: []string{down.URL() + ", " + up.URL()}}).Target().Server; got != up.Servers[0].Name {
		t.Errorf("reached %s", got)
	}
	wantRefusal(t, settings{Servers: withUserInfo(down.URL(), "app:"+marker)}, broker.Transient, strings.TrimPrefix(down.URL(), "nats://"), "connection refused")
}

func TestWrongTargetNamesExpectedAndActual(t *testing.T) {
	t.Parallel()
	s := settings{
		Servers: accounts(t, "").URLs(), Auth: auth{User: "other", Password: marker},
		Expect: history.Expect{Account: "APP", User: "app", Cluster: "east", Domain: "hub"},
	}
	wantRefusal(t, s, broker.Policy, `expected account "APP", but reached account "OTHER"`, `expected user "app", but reached user "other"`,
		`expected cluster "east", but reached no cluster`, `expected domain "hub", but reached no domain`)
}

func TestIdentityIsRequiredUnlessWaived(t *testing.T) {
	t.Parallel()
	b := accounts(t, `{user: narrow, password: MARKER, permissions: {publish: "$JS.>"}}, {user: boxed, password: MARKER, permissions: {subscribe: "_TF.>"}}`)
	narrow := settings{Servers: b.URLs(), Auth: auth{User: "narrow", Password: marker}}
	wantRefusal(t, narrow, broker.Policy, "publish to $SYS.REQ.USER.INFO", "verify_identity = false")
	narrow.SkipIdentity = true
	if got := connect(t, narrow).Target(); got.Account != "" || got.User != "" {
		t.Errorf("an identity was invented: %+v", got)
	}

	boxed := settings{Servers: b.URLs(), Auth: auth{User: "boxed", Password: marker}}
	wantRefusal(t, boxed, broker.Policy, "subscribe to _INBOX.>", "inbox_prefix")
	boxed.InboxPrefix = "_TF.ci"
	connect(t, boxed)

	tap := b.Tap(t)
	tap.EditReply(testbroker.Subject("USER.INFO"), func([]byte) []byte { return []byte(`{"error":{"description":"MARKER"}}`) })
	wantRefusal(t, settings{Servers: []string{tap.URL()}, Auth: auth{User: "app", Password: marker}}, broker.Transient, "does not answer", "verify_identity")
}

func TestFullAccountIsExplained(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t, testbroker.Admin(nats.UserInfo("u", "pw")),
		testbroker.Config(`accounts {A {jetstream: on, limits: {max_connections: 2}, users: [{user: u, password: pw}]}}`))
	s := settings{Servers: b.URLs(), Auth: auth{User: "u", Password: "pw"}}
	connect(t, s)
	wantRefusal(t, s, broker.Policy, "all the connections")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	certs, strangers := testbroker.NewCertificates(t), testbroker.NewCertificates(t)
	mutual := testbroker.Start(t, testbroker.TLS(certs, "verify: true"))
	first := testbroker.Start(t, testbroker.TLS(certs, "handshake_first: true"), testbroker.Admin(nats.TLSHandshakeFirst()))

	connect(t, settings{Servers: mutual.URLs(), TLS: broker.TLS{CAPEM: certs.CA.Text, CertPEM: certs.ClientCert.Text, KeyPEM: certs.ClientKey.Text}})
	connect(t, settings{Servers: mutual.URLs()}.WithEnvironment(environment("NATS_CA", certs.CA.File, "NATS_CERT", certs.ClientCert.File, "NATS_KEY", certs.ClientKey.File)))
	connect(t, settings{Servers: first.URLs(), TLS: broker.TLS{CAFile: certs.CA.File, HandshakeFirst: true}})

	wantRefusal(t, settings{Servers: mutual.URLs(), TLS: broker.TLS{CAFile: strangers.CA.File}}, broker.Policy, "unknown authority")
	wantRefusal(t, settings{Servers: mutual.URLs(), TLS: broker.TLS{CAFile: certs.CA.File, HandshakeFirst: true}}, broker.Policy, "handshake_first")
	wantRefusal(t, settings{Servers: mutual.URLs(), TLS: broker.TLS{CertPEM: certs.ClientCert.Text, KeyPEM: strangers.ClientKey.Text}}, broker.Input, "matching pair")
	// Under TLS 1.3 this refusal races with the client's first write, so its class varies.
	if _, err := broker.Connect(t.Context(), settings{Servers: mutual.URLs(), TLS: broker.TLS{CAFile: certs.CA.File}}); !strings.Contains(fmt.Sprint(err), "client certificate") {
		t.Errorf("without a client certificate: %v", err)
	}
}

func TestWantedTLSNeverFallsBackToPlaintext(t *testing.T) {
	t.Parallel()
	url := accounts(t, "").URL()
	secure := strings.Replace(url, "nats:", "tls:", 1)
	for _, s := range []settings{
		{Servers: []string{secure}},
		{Servers: []string{url, secure}},
		{Servers: []string{url}, TLS: broker.TLS{Required: true}},
		settings{Servers: []string{url}}.WithEnvironment(environment("NATS_CA", testbroker.NewCertificates(t).CA.File)),
	} {
		wantRefusal(t, s, broker.Policy, "demand TLS")
	}
}

func TestSOCKSProxyCarriesTheConnection(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	tap := b.Tap(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	// This proxy leads to the tap whatever it is asked for, so the tap shows whether it was used.
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		const greeting, connectToIPv4 = 3, 10
		_, _ = io.CopyN(io.Discard, client, greeting)
		_, _ = client.Write([]byte{5, 0})
		_, _ = io.CopyN(io.Discard, client, connectToIPv4)
		_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		if server, err := net.Dial("tcp", strings.TrimPrefix(tap.URL(), "nats://")); err == nil {
			go func() { _, _ = io.Copy(server, client) }()
			_, _ = io.Copy(client, server)
		}
	}()
	connect(t, settings{Servers: b.URLs()}.WithEnvironment(environment("NATS_SOCKS_PROXY", listener.Addr().String())))
	if tap.Connections() != 1 {
		t.Error("the proxy was bypassed")
	}
}

func TestBadSettingsAreRefusedBeforeConnectingAndNotQuoted(t *testing.T) {
	t.Parallel()
	tap := testbroker.Start(t).Tap(t)
	url := tap.URL()
	urls := []string{url}
	for _, c := range []struct {
		settings settings
		want     string
	}{
		{settings{Servers: withUserInfo(url, "app:MARKER%zz")}, "URL 1 is malformed"},
		{settings{Servers: withUserInfo(url, "MARKER:12/34")}, "URL 1 is malformed"},
		{settings{Servers: withUserInfo(url, "MARKER:12#34")}, "URL 1 is malformed"},
		{settings{Servers: withUserInfo(url, "app:MAR KER MARKER")}, "URL 1 is malformed"},
		{settings{Servers: []string{url, url + "?token=MARKER"}}, "URL 2 is malformed"},
		{settings{Servers: []string{strings.Replace(url, "nats:", "http:", 1)}}, "malformed"},
		{settings{Servers: append(withUserInfo(url, marker), url)}, "different credentials"},
		{settings{Servers: withUserInfo(url, marker), Auth: auth{Token: marker}}, "more than one way"},
		{settings{Servers: urls, Auth: auth{Token: marker, NKeySeed: marker}}, "nkey_seed (NATS_SEED), token"},
		{settings{Servers: urls}.WithEnvironment(environment("NATS_CREDS", marker, "NATS_TOKEN", marker)), "NATS_CREDS"},
		{settings{Servers: urls, Auth: auth{Password: marker}}, "without user"},
		{settings{Servers: urls, Auth: auth{User: marker}}, "without password"},
		{settings{Servers: urls, Auth: auth{JWT: marker}}, "not a user's JWT"},
		{settings{Servers: urls, Auth: auth{NKeySeed: "SU" + marker}}, "not a user's seed"},
		{settings{Servers: urls, Auth: auth{CredentialsFile: filepath.Join(t.TempDir(), marker)}}, "cannot read credentials_file"},
		{settings{Servers: urls, Auth: auth{CredentialsFile: file(t, "")}}, "it is empty"},
		{settings{Servers: urls, Auth: auth{CredentialsFile: file(t, marker)}}, "both a user JWT and its seed"},
		{settings{Servers: urls, Auth: auth{CredentialsFile: "op://MARKER/nats/creds"}}, "1Password"},
		{settings{Servers: urls, Auth: auth{NKeySeed: "env://MARKER"}}, "is not set"},
		{settings{Servers: urls, Auth: auth{Credentials: marker, NKeySeed: marker}, Expect: history.Expect{Account: "A"}}, "more than one way"},
		{settings{Servers: urls, Auth: auth{Credentials: marker, JWT: marker}, Expect: history.Expect{Account: "A"}}, "more than one way"},
		{settings{Context: "prod", Auth: auth{Token: marker}, Expect: history.Expect{Account: "A"}}, "more than one way"},
		{settings{Servers: urls, TLS: broker.TLS{CAPEM: marker}}, "no PEM certificate"},
		{settings{Servers: urls, TLS: broker.TLS{KeyPEM: marker}}, "set together"},
		{settings{Servers: urls, TLS: broker.TLS{CAPEM: marker, CAFile: marker}}, "both ca_file and ca_pem"},
		{settings{Servers: urls, SOCKSProxy: "http://MARKER@" + strings.TrimPrefix(url, "nats://")}, "SOCKS proxy"},
		{settings{Servers: urls, Domain: "a.b"}, "one subject token"},
		{settings{Servers: urls, Domain: "a", APIPrefix: "b"}, "both set"},
		{settings{Servers: urls, InboxPrefix: "_INBOX.>"}, "inbox_prefix"},
		{settings{Servers: urls, SkipIdentity: true, Expect: history.Expect{Account: "A"}}, "verify_identity = false"},
		{settings{Servers: urls, Context: "prod"}, "context supplies"},
		{settings{Context: file(t, `{"password": MARKER}`)}, "not a nats CLI context"},
	} {
		wantRefusal(t, c.settings, broker.Input, c.want)
	}
	if tap.Connections() != 0 {
		t.Errorf("%d connections were made", tap.Connections())
	}
}

// With no URL there is nothing to dial, so this reaches no socket.
func TestThereIsNoDefaultServer(t *testing.T) {
	t.Parallel()
	for _, s := range []settings{{}, {Servers: []string{" , "}}, {Context: file(t, "{}")}} {
		wantRefusal(t, s.WithEnvironment(environment()), broker.Input, "no server is set")
	}
}

func TestWebSocketURL(t *testing.T) {
	t.Parallel()
	port, err := testbroker.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprint("127.0.0.1:", port)
	testbroker.Start(t, testbroker.Config(fmt.Sprintf("websocket {listen: %q, no_tls: true}", address)))
	if _, err := connect(t, settings{Servers: []string{"ws://" + address}}).Reader().Account(t.Context()); err != nil {
		t.Error(err)
	}
	wantRefusal(t, settings{Servers: []string{"wss://" + address}}, broker.Policy, "demand TLS")
	wantRefusal(t, settings{Servers: []string{"ws://" + address}, TLS: broker.TLS{Required: true}}, broker.Policy, "demand TLS")
}

func TestIdentityOnALeafIsNeverTheHubsAnswer(t *testing.T) {
	t.Parallel()
	hub := testbroker.Start(t, testbroker.Hub("hub"))
	leaf := testbroker.Start(t, testbroker.LeafOf(hub, "edge"),
		testbroker.Config("authorization {user: app, password: pw}"), testbroker.Admin(nats.UserInfo("app", "pw")))
	conn, err := broker.Connect(t.Context(), broker.Settings{Servers: []string{leaf.URL()}, Auth: broker.Auth{User: "app", Password: "pw"}})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	// Both servers answer, and either can be first.
	for range 300 {
		if target, err := conn.Verify(t.Context()); err != nil || target.User != "app" {
			t.Fatalf("the user is %q, with error %v", target.User, err)
		}
	}
}
