package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

const systemLogin = "user = \"sys\"\npassword = \"hunter2\""

// newSystemSite has a system account, and an account SHOP that exports one event, which nobody imports.
func newSystemSite(t *testing.T) *site {
	t.Helper()
	return newSite(t, siteOrders, testbroker.Admin(nats.UserInfo("shop", "hunter2")), testbroker.Config(`system_account: SYS
		accounts {
			SYS {users: [{user: sys, password: hunter2}]}
			SHOP {jetstream: enabled, users: [{user: shop, password: hunter2}], exports: [{stream: "orders.>", accounts: [BILLING]}]}
			BILLING {}
		}`))
}

func deploymentBlock(kind string) string {
	return fmt.Sprintf(`
locals { plain = {public_key = null, jwt_json = null, config = null, exports = [], imports = []} }
data "natscontract_deployment" "estate" {
  accounts = {
    SHOP    = merge(local.plain, {exports = [{subject = "orders.>", type = %q, response_type = null, token_req = true, accounts = ["BILLING"], reason = null}]})
    BILLING = merge(local.plain, {imports = [{account = "SHOP", subject = "orders.>", local_subject = null, type = "stream", reason = "invoicing"}]})
  }
}`, kind)
}

func TestDeploymentNamesWhatIsMissingAndFeedsTheCatalog(t *testing.T) {
	s := newSystemSite(t)
	s.broker.Must(t, "STREAM.CREATE.ORDERS", `{"name": "ORDERS"}`)
	server := s.broker.Servers[0].Name
	object := func(members ...string) knownvalue.Check {
		checks := map[string]knownvalue.Check{}
		for _, member := range members {
			name, value, _ := strings.Cut(member, "=")
			checks[name] = knownvalue.StringExact(value)
		}
		return knownvalue.ObjectPartial(checks)
	}
	checks := expectAttributes("data.natscontract_deployment.estate", map[string]knownvalue.Check{
		"complete": knownvalue.Bool(true), "all_present": knownvalue.Bool(false), "unseen": knownvalue.ListSizeExact(0),
		"servers": knownvalue.ListExact([]knownvalue.Check{object("name="+server, "version="+s.broker.Conn.ConnectedServerVersion())}),
		"streams": knownvalue.ListExact([]knownvalue.Check{object("account=SHOP", "name=ORDERS", "leader="+server)}),
		"entries": knownvalue.ListExact([]knownvalue.Check{object("account=BILLING", "kind=import", "status=missing"), object("account=SHOP", "kind=export", "status=present")}),
		"summary": knownPhrases("1 present, 1 missing", "missing: stream import of 'orders.>' in BILLING, from SHOP", "Needed for: invoicing"),
	})
	checks = append(checks, expectAttributes("data.natscontract_deployment.bare", map[string]knownvalue.Check{"all_present": knownvalue.Null()})...)
	checks = append(checks, expectAttributes("data.natscontract_permissions.system", map[string]knownvalue.Check{"subscribe": knownStrings("_INBOX_system.>")})...)
	checks = append(checks, expectNoSecrets("hunter2"), expectAttributes("data.natscontract_generated.catalog", map[string]knownvalue.Check{
		"files": knownvalue.MapPartial(map[string]knownvalue.Check{"deployment.md": knownPhrases("| `SHOP` | `ORDERS` |", "Present: 1 of the 2")}),
	})[0])
	runSteps(t,
		failingPlan(s.stepConfig(systemLogin, deploymentBlock("event")), "must be stream or service"),
		failingPlan(s.stepConfig("user = \"shop\"\npassword = \"hunter2\"", deploymentBlock("stream")), "connect as a user of the system account"),
		failingPlan(s.stepConfig("", "data \"natscontract_permissions\" \"system\" {\nrole = \"deployment\"\ndomain = \"hub\"\n}"), "domain does not apply to the deployment role"),
		resource.TestStep{ConfigStateChecks: checks, Config: s.stepConfig(systemLogin, deploymentBlock("stream")+fmt.Sprintf(`
data "natscontract_deployment" "bare" {}
data "natscontract_permissions" "system" {
  role         = "deployment"
  inbox_prefix = "_INBOX_system"
}
data "natscontract_generated" "catalog" {
  path       = %q
  target     = "catalog"
  deployment = data.natscontract_deployment.estate.json
}`, s.Path("contracts")))})
	s.wantNoWrites()
}

func TestDeploymentExampleChecksTheDerivedAccounts(t *testing.T) {
	t.Parallel()
	w := tftest.New(t)
	w.Copy(".", "../../examples/data-sources/natscontract_deployment")
	w.Copy("contracts", "../../examples/accounts/contracts")
	w.Setenv("XDG_CONFIG_HOME", w.Dir)
	applyAgainst := func(accounts string) tftest.Result {
		b := testbroker.Start(t, testbroker.NoJetStream(), testbroker.Config("system_account: SYS, no_auth_user: sys, accounts {SYS {users: [{user: sys}]}\n"+accounts+"}"))
		w.Write("nats/context/system.json", fmt.Sprintf(`{"url": %q}`, b.URL()))
		return w.Apply()
	}
	w.Write("outputs.tf", `output "config" { value = join("\n", [for name, a in data.natscontract_accounts.estate.accounts : "${name} {\n${a.config}}"]) }`)
	applyAgainst("ORDERS {}, BILLING {}").WantText("Check block assertion failed", "missing: service export of")
	var derived string
	w.Output("config", &derived)
	applyAgainst(derived).WantNoText("Check block assertion failed")
}
