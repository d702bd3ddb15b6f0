package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func tenantsSite(t *testing.T, tenants int) (_ *site, inputs func(string)) {
	t.Helper()
	s := newSite(t, "\nstreams:\n  events: {config: {name: 'TENANT_{t}', subjects: ['t.{t}.>'], max_age: 7d}}")
	s.Write("bundle.tf", fmt.Sprintf(`data "natscontract_bundle" "shop" {
		count      = %d
		path       = "contracts"
		parameters = { t = "n${count.index}" }
	}`, tenants))
	inputs = func(text string) {
		s.Write("topology.tf", fmt.Sprintf("resource \"natscontract_topology\" \"shop\" {\ncount = %d\ndefinitions = data.natscontract_bundle.shop[count.index].definitions\n%s\n}\n", tenants, text))
	}
	inputs("")
	return s, inputs
}

func TestOneEditAcrossTwentyTenantsNeedsNoToken(t *testing.T) {
	s, inputs := tenantsSite(t, 20)
	inputs(`allow = [{ guards = ["limit-reduction"], ids = ["stream/TENANT_*"], max_lost = 0 }]`)
	s.Apply()
	s.broker.Fill(t, "t.n3.x", 5)
	s.edit("7d", "1d")
	s.Apply().WantText("20 changed").WantNoText("approvals", "needs approval")
	s.want("TENANT_n19", "config.max_age", "86400000000000")
	s.want("TENANT_n3", "state.messages", "5")
	s.wantSettled()
}

func TestTopologiesThatShareApprovalsLeaveEachOthersTokensAlone(t *testing.T) {
	s, inputs := tenantsSite(t, 3)
	s.Apply()
	s.edit("7d", "1d")
	inputs(approvalsIn(t, s.Plan()))
	s.Apply().WantText("3 changed").WantNoText("approves nothing")
	s.WantEmptyPlan().WantText("approves nothing")
}

func TestAMistakeInAllowIsNamed(t *testing.T) {
	s := newSite(t, siteOrders)
	for rule, want := range map[string]string{
		`{ guards = ["limit-reduction"] }`:                         "max_unprocessed",
		`{ guards = ["limit-reductions"], max_lost = 0 }`:          "'limit-reductions' is no guard",
		`{ guards = ["limit-reduction"], max_lost = -1 }`:          "at least 0",
		`{ guards = ["limit-reduction"], ids = [], max_lost = 0 }`: "at least 1",
	} {
		s.inputs("allow = [" + rule + "]")
		s.Run("validate").WantExit(1).WantText(want)
	}
}

func TestAnotherTeamsChangeLeavesMyPlanEmpty(t *testing.T) {
	s := newSite(t, "\nstreams:\n  ORDERS: {authority: external, config: {max_msgs: 5}}\nconsumers:\n  billing: {stream: ORDERS}")
	s.broker.Must(t, "STREAM.CREATE.ORDERS", `{"name":"ORDERS","max_msgs":5}`)
	s.Apply()
	s.byHand("ORDERS", "max_msgs", 9)
	s.edit("max_msgs: 5", "max_msgs: 9")
	s.wantSettled()
	s.edit("{stream: ORDERS}", "{stream: ORDERS, config: {description: new}}")
	s.Apply().WantText("update: description")
	s.wantSettled()
}

func TestABlindPlanAppliesAnotherTeamsChange(t *testing.T) {
	s := newSite(t, "\nstreams:\n  ORDERS: {authority: external, config: {max_msgs: 5}}\n  AUDIT: {config: {}}")
	delay := func(trigger int) {
		s.Write("delay.tf", fmt.Sprintf("resource \"terraform_data\" \"delay\" {\ninput = \"same\"\ntriggers_replace = %d\n}", trigger))
	}
	s.inputs("after = [terraform_data.delay.output]")
	delay(1)
	s.Apply()
	delay(2)
	s.edit("max_msgs: 5", "max_msgs: 9")
	s.Apply()
	s.wantSettled()
}

func TestPolicyFindsTheLossInThePlansJSON(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.broker.Fill(t, "orders.new", 100)
	s.edit("max_msgs: 1000", "max_msgs: 10")
	s.Write("inspection.tf", `data "natscontract_inspection" "shop" {
		definitions = data.natscontract_bundle.shop.definitions
		count_loss  = true
	}`)
	s.Plan("-out=plan")
	inspection := gjson.Get(s.Run("show", "-json", "plan").Stdout, `prior_state.values.root_module.resources.#(type=="natscontract_inspection").values`)
	if got := inspection.Get("rows.stream/ORDERS.loss").Raw; got != `{"kind":"exact","messages":90,"unprocessed":90}` {
		t.Errorf("the loss is %s", got)
	}
	s.Command("inspect", "contracts", "--count-loss", "--server", s.tap.URL()).WantExit(2).WantText("This removes 90 of 100 messages")
}

func TestInspectCanFailOnUndeclaredObjects(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	inspect := []string{"inspect", "contracts", "--server", s.tap.URL(), "--fail-on-undeclared"}
	s.Command(inspect...).WantExit(0)
	s.broker.Must(t, "STREAM.CREATE.STRAY", `{"name":"STRAY"}`)
	s.Command(inspect[:4]...).WantExit(0)
	s.Command(inspect...).WantExit(2).WantText("Undeclared: stream/STRAY")

	s.edit(", max_msgs: 1000", "")
	s.Command(inspect...).WantText("blocked", "plan resets it")
}

func TestIgnoredInputsDoNotMakeAnApplyStale(t *testing.T) {
	s := newSite(t, siteOrders)
	const ignoring = "\nlifecycle { ignore_changes = [force_destroy, hold] }"
	s.inputs("force_destroy = true" + ignoring)
	s.Apply()
	s.inputs(`hold = { "stream/ORDERS" = "ignored" }` + ignoring)
	s.edit("max_msgs: 1000", "max_msgs: 2000")
	s.Apply()
	s.want("ORDERS", "config.max_msgs", "2000")
}

func TestARefreshAdoptsNothing(t *testing.T) {
	s := newSite(t, "\nstreams:\n  ORDERS: {config: {}}")
	s.inputs("force_destroy = true")
	s.Apply()
	s.edit("ORDERS: {config: {}}", "ORDERS: {config: {}}\n    THEIRS: {config: {}}")
	s.inputs("force_destroy = true\n" + `hold = { "stream/THEIRS" = "later" }`)
	s.Apply()
	s.broker.Must(t, "STREAM.CREATE.THEIRS", `{"name":"THEIRS"}`)
	s.Apply("-refresh-only")
	s.Run("destroy", "-auto-approve").WantExit(0)
	if !s.exists("STREAM.INFO.THEIRS") || s.exists("STREAM.INFO.ORDERS") {
		t.Error("the destroy did not delete exactly what was applied")
	}
}

func TestADestroySaysWhatItCostsAnotherTeamsStream(t *testing.T) {
	s := newSite(t, "\nstreams:\n  JOBS: {authority: external, config: {retention: interest}}\nconsumers:\n  worker: {stream: JOBS}")
	s.broker.Must(t, "STREAM.CREATE.JOBS", `{"name":"JOBS","retention":"interest"}`)
	s.inputs("force_destroy = true")
	s.Apply()
	s.broker.Fill(t, "JOBS", 7)
	if said := s.Plan("-destroy").WantText("messages that no other consumer wants are removed").Output(); !strings.Contains(said, "7") {
		t.Errorf("the plan gives no count:\n%s", said)
	}
}
