package provider_test

import (
	"archive/zip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

const inspectionOutputs = `
data "natscontract_inspection" "shop" { definitions = data.natscontract_bundle.shop.definitions }
output "json" { value = data.natscontract_inspection.shop.json }
output "summary" { value = data.natscontract_inspection.shop.summary }
`

// newAccountSite has the accounts APP, which admits five connections, and OTHER. Every password is "pw".
func newAccountSite(t *testing.T) *site {
	t.Helper()
	return newSite(t, siteOrders, testbroker.Admin(nats.UserInfo("app", "pw")), testbroker.Config(`
		accounts {
			APP {jetstream: on, limits: {max_connections: 5}, users: [
				{user: app, password: pw}
				{user: blind, password: pw, permissions: {publish: {deny: "$JS.API.STREAM.INFO.>"}}}
				{user: anonymous, password: pw, permissions: {publish: "$JS.>"}}
				{user: boxed, password: pw, permissions: {subscribe: "_TF.>"}}]}
			OTHER {jetstream: on, users: [{user: other, password: pw}]}
			PLAIN {users: [{user: plain, password: pw}]}
		}
		no_auth_user: other`))
}

func (s *site) signIn(user string, settings ...string) {
	s.provider(fmt.Sprintf("user = %q\npassword = \"pw\"\n%s", user, strings.Join(settings, "\n")))
}

func (s *site) providerAt(url, settings string) {
	s.Write("provider.tf", fmt.Sprintf("provider \"natscontract\" {\n  servers = [%q]\n%s\n}\n", url, settings))
}

// wantIncomplete inspects through the command line, and requires that ORDERS is unobserved and nothing absent.
func (s *site) wantIncomplete(observation string, flags ...string) {
	s.t.Helper()
	result := s.Command(append([]string{"inspect", "contracts", "--json", "--server", s.tap.URL()}, flags...)...).WantExit(1)
	got := gjson.Get(result.Stdout, `[complete,in_sync,counts.create,rows.stream/ORDERS.verdict,rows.stream/ORDERS.observation]`).Raw
	if want := `[false,false,0,"unobserved","` + observation + `"]`; got != want {
		s.t.Errorf("got %s, want %s:\n%s", got, want, result.Output())
	}
}

func TestAnotherAccountIsRefusedUntilExpectNamesIt(t *testing.T) {
	s := newAccountSite(t)
	s.signIn("other", `expect = { account = "APP" }`)
	s.TryApply().WantExit(1).WantText(`expected account "APP", but reached account "OTHER"`)
	s.wantNoWrites()

	s.signIn("app")
	s.Apply()
	s.tap.Reset()
	s.signIn("other")
	s.TryApply().WantExit(1).WantText("applied to account 'APP'", "now reaches account 'OTHER'")
	s.TryApply("-refresh=false").WantExit(1).WantText("now reaches account 'OTHER'")
	s.provider("") // The server admits a client without credentials, to OTHER.
	s.TryApply().WantExit(1).WantText("applied to account 'APP'")
	s.wantNoWrites()

	s.signIn("other", `expect = { account = "OTHER" }`)
	s.Apply().WantText(`"create"`)
	s.wantSettled()
}

func TestStateWithoutAnAccountTakesOnOnlyTheOneThatHoldsItsObjects(t *testing.T) {
	s := newAccountSite(t)
	s.Apply() // Without credentials, to OTHER.
	s.tap.Reset()
	s.signIn("app")
	s.TryApply().WantExit(1).WantText("applied to an unidentified account", "now reaches account 'APP'")
	s.wantNoWrites()

	s.signIn("other")
	s.Apply().WantText("account 'OTHER'")
	s.wantNoWrites()
	s.wantSettled()
}

func TestLeafNodeWithItsOwnDomainIsRefused(t *testing.T) {
	s := newSite(t, siteOrders, testbroker.Hub("hub"))
	leaf := testbroker.Start(t, testbroker.LeafOf(s.broker, "edge"))
	s.Apply()
	tap := leaf.Tap(t)
	s.providerAt(tap.URL(), "")
	s.TryApply().WantExit(1).WantText("in domain 'hub'", "in domain 'edge'")
	if writes := tap.Writes(); writes != nil {
		t.Errorf("the leaf received writes: %v", writes)
	}

	s.providerAt(tap.URL(), `domain = "hub"`)
	s.WantEmptyPlan()
	s.edit("description: Orders", "description: Through the leaf")
	s.Apply()
	s.want("ORDERS", "config.description", "Through the leaf")
}

func TestPlanOnlyReadsOnOneConnectionWhateverItFinds(t *testing.T) {
	s := newAccountSite(t)
	s.signIn("app")
	s.Apply()
	s.broker.Fill(t, "orders.new", 20)
	s.edit("max_msgs: 1000", "max_msgs: 5, max_age: 1h, max_bytes: 100")
	s.edit("consumers:", "buckets:\n    settings: {config: {ttl: 1m}, seeds: {defaults: {set: {retries: 3}}}}\n  consumers:")
	s.Write("inspections.tf", `data "natscontract_inspection" "many" {
		count       = 12
		definitions = data.natscontract_bundle.shop.definitions
	}`)
	s.tap.Reset()
	s.Plan().WantExit(2).WantText("guard-required", "key/settings/defaults")
	s.wantNoWrites()
	if s.tap.Connections() != 1 || len(s.tap.Subjects(testbroker.Subject("USER.INFO"))) == 0 {
		t.Errorf("%d connections, want one that asks for its identity", s.tap.Connections())
	}
}

func TestMissingPermissionIsNamed(t *testing.T) {
	s := newAccountSite(t)
	s.signIn("blind")
	s.TryApply().WantExit(1).WantText("unobserved: denied", "publish to $JS.API.STREAM.INFO.ORDERS").WantNoText(`= "create"`)
	s.wantIncomplete("denied", "--user=blind", "--password=pw")

	s.signIn("boxed")
	s.TryApply().WantExit(1).WantText("subscribe to _INBOX.>", "inbox_prefix")
	s.wantIncomplete("denied", "--user=boxed", "--password=pw", "--verify-identity=false")

	s.signIn("anonymous")
	s.TryApply().WantExit(1).WantText("publish to $SYS.REQ.USER.INFO", "verify_identity = false")
	s.wantNoWrites()

	s.signIn("boxed", `inbox_prefix = "_TF"`)
	s.Apply()
	s.signIn("anonymous", "verify_identity = false")
	s.WantEmptyPlan()
}

func TestMissingJetStreamIsOneErrorThatSaysWhere(t *testing.T) {
	s := newAccountSite(t)
	s.signIn("plain")
	s.Run("plan").WantExit(1).WantText("JetStream is not enabled for this account").WantNoText("unobserved")
	s.signIn("app", `domain = "edge"`)
	s.Run("plan").WantExit(1).WantText(`JetStream answers in domain "edge"`).WantNoText("unobserved")
	s.providerAt(testbroker.Start(t, testbroker.NoJetStream()).URL(), "")
	s.Run("plan").WantExit(1).WantText("JetStream is not enabled on this server").WantNoText("unobserved")
}

func TestCutConnectionIsNeitherCreateNorInSync(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.tap.Reset()
	cut := func() { s.tap.Before(testbroker.Subject("STREAM.INFO"), func(testbroker.Publish) { s.tap.Cut() }) }
	cut()
	s.wantIncomplete("failed")
	cut()
	s.Plan("-refresh=false").WantExit(2).WantText("unobserved: failed")
	s.wantNoWrites()
	s.wantSettled()
}

func TestSickClusterIsNeitherCreateNorInSync(t *testing.T) {
	s := newSite(t, strings.Replace(siteOrders, "max_msgs: 1000", `placement: {tags: ["node:3"]}`, 1), testbroker.Cluster())
	s.Apply()
	s.tap.Reset()
	s.provider(`observation_timeout = "1s"`)
	s.broker.Servers[2].Stop()
	s.TryApply().WantExit(1).WantText("unobserved")
	s.broker.Servers[1].Stop()
	s.wantIncomplete("failed", "--observation-timeout=1s")
	s.wantNoWrites()
}

func TestSettingOfANewerServerBlocksItsRow(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.tap.EditReply(testbroker.Subject("STREAM.INFO"), func(reply []byte) []byte {
		reply, _ = sjson.SetBytes(reply, "config.from_the_future", true)
		return reply
	})
	s.Plan().WantExit(2).WantText("blocked").WantNoText("from_the_future")

	s.edit("max_msgs: 1000", "max_msgs: 1000, allow_atomic: true")
	s.tap.EditReply(testbroker.Subject("$JS.API.INFO"), func(reply []byte) []byte {
		reply, _ = sjson.SetBytes(reply, "api.level", 1)
		return reply
	})
	s.Plan().WantExit(2).WantText("blocked", "allow_atomic", "2.12")
}

func TestEphemeralSecretsReachTheServerAndNoFile(t *testing.T) {
	operator, certs := testbroker.NewOperator(t), testbroker.NewCertificates(t)
	account := operator.Account("APP")
	user := account.User("ci")
	s := newSite(t, siteOrders, operator.Trusted(user), testbroker.TLS(certs, "verify: true, handshake_first: true"), testbroker.Admin(nats.TLSHandshakeFirst()))
	s.Write("secrets.tf", "variable \"credentials\" { ephemeral = true }\nvariable \"key\" { ephemeral = true }")
	s.Setenv("TF_VAR_credentials", user.Credentials)
	s.Setenv("TF_VAR_key", certs.ClientKey.Text)
	s.providerAt(s.broker.URL(), fmt.Sprintf(`
		credentials = var.credentials
		tls         = { ca_file = %q, cert_pem = %q, key_pem = var.key, handshake_first = true }
		expect      = { account = %q, user = %q }`, certs.CA.File, certs.ClientCert.Text, account.PublicKey, user.PublicKey))
	s.Plan("-out=saved")
	s.Apply("saved")
	s.want("ORDERS", "config.description", "Orders")

	kept := s.Read("terraform.tfstate") + unzipped(t, s.Path("saved"))
	for _, secret := range []string{user.Seed, user.JWT, strings.Split(certs.ClientKey.Text, "\n")[2]} {
		if strings.Contains(kept, secret) {
			t.Errorf("the state or the saved plan holds %s", secret)
		}
	}
}

func unzipped(t *testing.T, path string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	var all strings.Builder
	for _, member := range archive.File {
		content, err := member.Open()
		if err == nil {
			_, err = io.Copy(&all, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return all.String()
}

func TestEnvironmentCountsOnlyOnceTheBrokerIsNeeded(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Write("provider.tf", "")
	s.Run("plan").WantExit(1).WantText("No server is set")
	s.Setenv("NATS_URL", s.tap.URL())
	s.Plan().WantExit(2)

	s.tap.Reset()
	s.Setenv("NATS_CONTEXT", s.Path("absent.json"))
	s.Run("plan").WantExit(1).WantText("Cannot read context")
	s.Write("topology.tf", "")
	s.Plan()
	if s.tap.Connections() != 0 {
		t.Error("compiling a bundle opened a connection")
	}
}
