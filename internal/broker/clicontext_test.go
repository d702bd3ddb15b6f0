package broker_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nats-io/jwt/v2"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

// fields is the content of a context file, apart from its URL.
type fields map[string]string

func (f fields) saveAs(t *testing.T, path, url string) string {
	t.Helper()
	f["url"] = url
	text, err := json.Marshal(f)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func (f fields) save(t *testing.T, url string) string {
	t.Helper()
	return f.saveAs(t, filepath.Join(t.TempDir(), "context.json"), url)
}

// references returns each way in which the nats CLI refers to a secret, by a name for the way.
func references(t *testing.T, variable, secret string) fields {
	t.Helper()
	path := file(t, secret+"\n")
	t.Setenv(variable, secret)
	t.Setenv(variable+"_FILE", path)
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	return fields{
		"env":              "env://" + variable,
		"env in capitals":  "ENV://" + variable,
		"file":             "file://" + path,
		"file by variable": "file://${" + variable + "_FILE}",
		"data":             "data:;base64," + encoded,
		"data with a type": "data:application/octet-stream;base64," + encoded,
	}
}

func wantUser(t *testing.T, s settings, account, user string) {
	t.Helper()
	if got := connect(t, s).Target(); got.Account != account || got.User != user {
		t.Errorf("reached %q in %q, want %q in %q", got.User, got.Account, user, account)
	}
}

func TestContextIsFoundByNameOrFile(t *testing.T) {
	url := testbroker.Start(t, testbroker.Domain("hub")).URL()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Chdir(t.TempDir())
	for path, domain := range map[string]string{
		home + "/.config/nats/context/prod.json":        "saved",
		home + "/.config/nats/context/dotted.json.json": "dotted",
		home + "/.config/nats/context/prod.json.json":   "shadowed",
		home + "/xdg/nats/context/prod.json":            "xdg",
		home + "/mine.json":                             "home",
		"prod.json":                                     "relative",
		"ci/prod.json":                                  "nested",
	} {
		fields{"jetstream_domain": domain}.saveAs(t, path, url)
	}
	wantDomain := func(name, want string) {
		if got := connect(t, settings{Context: name}).Target().Domain; got != want {
			t.Errorf("%s led to the context %s, want %s", name, got, want)
		}
	}
	wantDomain("prod", "saved")
	wantDomain("dotted.json", "dotted")
	wantDomain("~/mine.json", "home")
	wantDomain("prod.json", "relative")
	wantDomain("./ci/prod.json", "nested")
	if got := broker.ContextNames(); !slices.Equal(got, []string{"dotted.json", "prod", "prod.json"}) {
		t.Errorf("the contexts are %q", got)
	}
	wantRefusal(t, settings{Context: "stage"}, broker.Input, `context "stage"`, "nats context ls")
	wantRefusal(t, settings{Context: "stage.json"}, broker.Input, "from stage.json: no such file")

	t.Setenv("XDG_CONFIG_HOME", home+"/xdg")
	wantDomain("prod", "xdg")
}

func TestEveryReferenceResolvesInEverySecretOfAContext(t *testing.T) {
	operator := testbroker.NewOperator(t)
	account := operator.Account("APP")
	user, bearer := account.User("ci"), account.User("bearer", func(c *jwt.UserClaims) { c.BearerToken = true })
	trusting := testbroker.Start(t, operator.Trusted(user)).URL()
	configured := accounts(t, "{nkey: "+user.PublicKey+"}").URL()
	byToken := tokenServer(t, marker).URL()

	creds, seed, token := references(t, "CREDS", user.Credentials), references(t, "SEED", user.Seed), references(t, "SECRET", marker)
	userJWT, bearerJWT := references(t, "JWT", user.JWT), references(t, "BEARER", bearer.JWT)
	for way := range creds {
		t.Run(way, func(t *testing.T) {
			wantUser(t, settings{Context: fields{"creds": creds[way]}.save(t, trusting)}, account.PublicKey, user.PublicKey)
			wantUser(t, settings{Context: fields{"user_jwt": userJWT[way], "user_seed": seed[way]}.save(t, trusting)}, account.PublicKey, user.PublicKey)
			wantUser(t, settings{Context: fields{"user_jwt": bearerJWT[way]}.save(t, trusting)}, account.PublicKey, bearer.PublicKey)
			wantUser(t, settings{Context: fields{"nkey": seed[way]}.save(t, configured)}, "APP", user.PublicKey)
			wantUser(t, settings{Context: fields{"user": "app", "password": token[way]}.save(t, configured)}, "APP", "app")
			wantUser(t, settings{Context: fields{"token": token[way]}.save(t, byToken)}, "$G", "")
		})
	}
	wantRefusal(t, settings{Context: fields{"user_jwt": user.JWT}.save(t, trusting)}, broker.Policy, "without its seed")

	t.Run("outside a context", func(t *testing.T) {
		at := func(url string, variables ...string) settings {
			return settings{Servers: []string{url}}.WithEnvironment(environment(variables...))
		}
		wantUser(t, at(trusting, "NATS_CREDS", creds["data"]), account.PublicKey, user.PublicKey)
		wantUser(t, at(trusting, "NATS_JWT", userJWT["file"], "NATS_SEED", seed["env"]), account.PublicKey, user.PublicKey)
		wantUser(t, at(configured, "NATS_NKEY", seed["file"]), "APP", user.PublicKey)
		wantRefusal(t, at(byToken, "NATS_TOKEN", token["env"]), broker.Policy, "sent as it stands")
		wantUser(t, at(tokenServer(t, "data:x").URL(), "NATS_TOKEN", "data:x"), "$G", "")
	})
}

func TestContextSecretThatIsNoReferenceStaysAsItIs(t *testing.T) {
	t.Parallel()
	for _, token := range []string{"pa$HOME", "~/x", "vault://x", "env:x"} {
		wantUser(t, settings{Context: fields{"token": token}.save(t, tokenServer(t, token).URL())}, "$G", "")
	}
}

func TestEveryPathOfAContextExpands(t *testing.T) {
	certs, user := testbroker.NewCertificates(t), testbroker.NewOperator(t).Account("unused").User("unused")
	url := testbroker.Start(t, testbroker.TLS(certs, "verify: true"),
		testbroker.Config(`authorization {users: [{user: admin, password: x}, {nkey: `+user.PublicKey+`}]}, no_auth_user: admin`)).URL()
	dir := filepath.Dir(certs.CA.File)
	if err := os.WriteFile(filepath.Join(dir, "user.nk"), []byte(user.Seed), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", dir)
	t.Setenv("KEYS", dir)
	t.Setenv("UNSET", "")
	t.Chdir(dir)
	for _, folder := range []string{"$KEYS", "${KEYS}", "$UNSET$KEYS", "~", ".", "file://$KEYS", "file://~"} {
		paths := fields{"nkey": folder + "/user.nk", "ca": folder + "/ca.pem", "cert": folder + "/client.pem", "key": folder + "/client.key"}
		wantUser(t, settings{Context: paths.save(t, url)}, "$G", user.PublicKey)
	}
}

func TestContextThatCannotBeResolvedIsRefusedByName(t *testing.T) {
	tap := accounts(t, "").Tap(t)
	t.Setenv("UNSET", "")
	t.Setenv("SECRET", marker)
	for _, c := range []struct {
		context fields
		want    string
	}{
		{fields{"token": "op://MARKER/nats/token"}, "its token: op:// needs the 1Password CLI"},
		{fields{"creds": "nsc://MARKER/APP/ci"}, "its creds: nsc:// needs the nsc program"},
		{fields{"nsc": "nsc://MARKER"}, "needs the nsc program"},
		{fields{"windows_cert_store": "user"}, "windows_cert_store is not supported"},
		{fields{"nkey": "vault://MARKER"}, "its nkey: its scheme is unknown"},
		{fields{"user": "app", "password": "env://UNSET"}, "its password: the variable UNSET is not set"},
		{fields{"nkey": "env://$SECRET"}, "the variable that env:// names is not set"},
		{fields{"creds": "$UNSET"}, "its creds: the variable UNSET is not set"},
		{fields{"ca": "${UNSET}/MARKER.pem"}, "its ca: the variable UNSET is not set"},
		{fields{"ca": file(t, "")}, "its ca: it is empty"},
		{fields{"token": "file://" + file(t, "\n")}, "its token: it is empty"},
		{fields{"creds": "$SECRET"}, "its creds: no such file"},
		{fields{"token": "data:,MARKER"}, "write data:;base64,DATA"},
		{fields{"user_seed": "data:;base64,MARKER!"}, "its user_seed: the data: value is malformed"},
		{fields{"user": marker}, "only one of user and password"},
		{fields{"user": "app", "password": marker, "token": marker}, "more than one way"},
	} {
		wantRefusal(t, settings{Context: c.context.save(t, tap.URL())}, broker.Input, "cannot use context", c.want)
	}
	if tap.Connections() != 0 {
		t.Errorf("%d connections were made", tap.Connections())
	}
}

func TestWhatTheEnvironmentReplacesInAContextIsNotRead(t *testing.T) {
	t.Parallel()
	context := fields{"creds": "op://vault/nats/creds"}.save(t, accounts(t, "").URL())
	wantUser(t, settings{}.WithEnvironment(environment("NATS_CONTEXT", context, "NATS_USER", "app", "NATS_PASSWORD", marker)), "APP", "app")
}
