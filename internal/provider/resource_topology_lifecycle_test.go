package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

func TestDestroyDeletesNothingAndNeedsNoBroker(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.tap.Close()
	s.Run("destroy", "-auto-approve").WantExit(1).WantText("run destroy with -refresh=false")
	s.Run("destroy", "-auto-approve", "-refresh=false").WantExit(0)
	if !s.exists("CONSUMER.INFO.ORDERS.billing") || s.attribute("rows").Exists() {
		t.Error("want the consumer on the broker and the resource gone from the state")
	}
}

func TestForceDestroyDeletesWhatItsPlanListsAndNothingElse(t *testing.T) {
	s := newSite(t, siteOrders)
	s.edit("streams:", "streams:\n    TAKEN: {config: {}}\n    DROPPED: {config: {}}")
	s.inputs("force_destroy = true")
	s.Apply()
	s.edit("\n    DROPPED: {config: {}}", "")
	s.Apply()
	s.broker.Fill(t, "orders.new", 3)
	s.byHand("TAKEN", `metadata.natscontract\.owner`, "urn:test:other")

	s.Plan("-destroy", "-out=plan").WantText("force_destroy will delete 1 object", "stream/ORDERS, with its consumers and 3 messages")
	s.Apply("plan")
	if orders, taken, dropped := s.exists("STREAM.INFO.ORDERS"), s.exists("STREAM.INFO.TAKEN"), s.exists("STREAM.INFO.DROPPED"); orders || !taken || !dropped {
		t.Errorf("ORDERS exists: %t, another contract's: %t, a released one: %t; want false, true, true", orders, taken, dropped)
	}
}

func TestForceDestroyCountsOnlyOnceApplied(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.inputs("force_destroy = true")
	s.tap.Reset()
	s.Run("destroy", "-auto-approve").WantExit(0)
	s.wantNoWrites()
}

func TestReplaceDeletesNothingEvenWithForceDestroy(t *testing.T) {
	s := newSite(t, siteOrders)
	s.inputs("force_destroy = true")
	s.Apply()
	s.broker.Fill(t, "orders.new", 3)
	s.tap.Reset()
	s.Apply("-replace=natscontract_topology.shop")
	s.wantNoWrites()
	s.wantSettled()
}

func TestRenamedBlockKeepsEveryMessage(t *testing.T) {
	for inputs, exit := range map[string]int{"": 0, "force_destroy = true": 1} {
		t.Run(inputs, func(t *testing.T) {
			s := newSite(t, siteOrders)
			s.inputs(inputs)
			s.Apply()
			s.tap.Reset()
			s.Write("topology.tf", strings.Replace(s.Read("topology.tf"), `"shop" {`, `"store" {`, 1))
			if result := s.TryApply().WantExit(exit); exit == 1 {
				result.WantText("add a moved block")
			}
			s.wantNoWrites()
		})
	}
}

func TestFailedCreateLeavesNoStateAndTheNextRunAdopts(t *testing.T) {
	s := newSite(t, siteOrders)
	s.inputs("force_destroy = true")
	s.tap.Before(testbroker.Subject("CONSUMER.CREATE"), func(testbroker.Publish) { s.tap.Cut() })
	s.TryApply().WantExit(1).WantText("Apply stopped after 1 of 2 changes")
	if s.attribute("rows").Exists() {
		t.Errorf("a failed create left state: %s", s.attribute("@this"))
	}
	s.broker.Fill(t, "orders.new", 3)
	s.Apply().WantText(`"stream/ORDERS" = "in-sync: adopted as it is"`, `"consumer/ORDERS/billing" = "create"`).WantNoText("tainted")
	s.want("ORDERS", "state.messages", "3")
}

func TestImportSaysThatNoneIsNeeded(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Run("import", "natscontract_topology.shop", "ORDERS").WantExit(1).WantText("No import is needed")
}

// unknownAtPlan holds the ways to make an input known only at apply.
var unknownAtPlan = map[string]func(*site){
	"definitions": func(s *site) {
		s.Write("bundle.tf", `resource "terraform_data" "late" { input = "contracts" }
			data "natscontract_bundle" "shop" { path = terraform_data.late.output }`)
	},
	"provider": func(s *site) {
		s.Write("provider.tf", fmt.Sprintf(`resource "terraform_data" "late" { input = %q }
			provider "natscontract" { servers = [terraform_data.late.output] }`, s.tap.URL()))
	},
}

func TestUnknownInputsLeaveRowsUnknownAndStillApply(t *testing.T) {
	for name, delay := range unknownAtPlan {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, siteOrders)
			delay(s)
			s.Apply().WantText("rows = (known after apply)")
			s.want("ORDERS", "state.consumer_count", "1")
			s.wantSettled()
		})
	}
}

func TestUnmanagedObjectIsNeverChangedWithoutAPreview(t *testing.T) {
	for name, delay := range unknownAtPlan {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, siteOrders)
			s.broker.Must(t, "STREAM.CREATE.ORDERS", `{"name":"ORDERS","subjects":["orders.>"],"max_msgs":1000}`)
			delay(s)
			s.TryApply().WantExit(1).WantText("changed only if the plan showed their rows", "plan again")
			s.wantNoWrites()
			s.Apply().WantText("update: description [")
			s.wantSettled()
		})
	}
}

func TestGuardsHoldWhenRowsWereUnknown(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.edit("max_msgs: 1000", "max_msgs: 1")
	unknownAtPlan["definitions"](s)
	s.tap.Reset()
	s.TryApply().WantExit(1).WantText("} -> (known after apply)", "Apply refused 1 row")
	s.wantNoWrites()
}

func TestAfterWaitsForAnotherTopologyAndPreviewsWhatItWouldAdopt(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Write("first/first.yaml", siteContract("urn:test:first", "\nstreams:\n  FIRST: {config: {}}"))
	s.Write("first.tf", `data "natscontract_bundle" "first" { path = "first" }
		resource "natscontract_topology" "first" { definitions = data.natscontract_bundle.first.definitions }`)
	s.inputs("after = [natscontract_topology.first.revision]")
	s.broker.Must(t, "STREAM.CREATE.ORDERS", `{"name":"ORDERS","subjects":["orders.>"],"max_msgs":1000}`)

	s.TryApply().WantExit(1).WantText("rows = (known after apply)", "Existing objects are not changed without a preview").WantNoText("inconsistent")
	s.want("ORDERS", "config.description", "")
	s.Apply()
	s.wantSettled()
}

func TestTimeoutStopsAnApplyThatHangs(t *testing.T) {
	s := newSite(t, siteOrders)
	s.inputs(`timeouts { create = "3s" }`)
	s.tap.Drop(testbroker.Subject("CONSUMER.CREATE"))
	s.TryApply().WantExit(1).WantText("Apply stopped after 1 of 2 changes", "may or may not have happened")
}

func TestSavedPlanIsNotAppliedToAnotherAccount(t *testing.T) {
	s := newAccountSite(t)
	s.Setenv("NATS_PASSWORD", "pw")
	s.Setenv("NATS_USER", "app")
	s.Plan("-out=saved")
	s.Setenv("NATS_USER", "other")
	s.TryApply("saved").WantExit(1).WantText("account 'APP'", "account 'OTHER'")
	s.wantNoWrites()
}
