package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
	"github.com/natscontract/terraform-provider-natscontract/internal/provider"
)

func TestTopologyAttributesThroughItsLife(t *testing.T) {
	tftest.PluginTesting(t)
	b, contract := testbroker.Start(t), filepath.Join(t.TempDir(), "shop.yaml")
	declare := func(profile string) func() {
		return func() {
			if err := os.WriteFile(contract, []byte(siteContract("urn:test:shop", profile)), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	const address = "natscontract_topology.shop"
	config := fmt.Sprintf(`provider "natscontract" { servers = [%q] }
		data "natscontract_bundle" "shop" { path = %q }
		resource "natscontract_topology" "shop" { definitions = data.natscontract_bundle.shop.definitions }`, b.URL(), contract)
	created := knownvalue.StringExact("create")
	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"natscontract": func() (tfprotov6.ProviderServer, error) { return provider.Server("test"), nil },
		},
		Steps: []resource.TestStep{{
			PreConfig: declare(siteOrders), Config: config,
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownValue(address, tfjsonpath.New("rows"),
					knownvalue.MapExact(map[string]knownvalue.Check{"stream/ORDERS": created, "consumer/ORDERS/billing": created})),
				statecheck.ExpectKnownValue(address, tfjsonpath.New("refused"), knownvalue.MapSizeExact(0)),
			},
		}, {
			PreConfig: declare(strings.Replace(siteOrders, "max_deliver: 10", "max_deliver: 20", 1)), Config: config,
			ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
				plancheck.ExpectResourceAction(address, plancheck.ResourceActionUpdate),
				plancheck.ExpectUnknownValue(address, tfjsonpath.New("revision")),
				plancheck.ExpectKnownValue(address, tfjsonpath.New("rows"), knownvalue.MapSizeExact(1)),
			}},
		}},
	})
	if got := b.Must(t, "CONSUMER.INFO.ORDERS.billing", nil).Get("config.max_deliver").Int(); got != 20 {
		t.Errorf("after destroy the consumer has max_deliver %d, want it still there with 20", got)
	}
}

func TestReferenceBundleAppliesOnAClusterAndSettles(t *testing.T) {
	shared := os.Getenv("NATSCONTRACT_SHARED")
	if shared == "" {
		t.Skip("NATSCONTRACT_SHARED does not name the folder that holds reference-bundle")
	}
	s := newSite(t, siteOrders, testbroker.Cluster())
	s.Copy("reference", filepath.Join(shared, "reference-bundle"))
	s.Write("bundle.tf", `data "natscontract_bundle" "shop" { path = "reference" }`)
	for _, config := range gjson.Get(s.Read("reference/review-native.json"), "streams").Map() {
		s.broker.Must(t, "STREAM.CREATE."+config.Get("name").Str, config.Raw)
	}

	s.Apply().WantText(`"stream/REVIEW_COMPLETED" = "create"`, `"consumer/REVIEW_REQUESTS/review_alfa" = "create"`)
	if rows := s.attribute("rows").Map(); len(rows) != 6 {
		t.Errorf("rows are %v, want one stream and five consumers", rows)
	}
	s.want("REVIEW_COMPLETED", "cluster.replicas.#", "2")
	s.wantSettled()

	s.byHand("REVIEW_RESULTS", "max_msgs", 5)
	s.tap.Reset()
	s.WantEmptyPlan().WantText("1 external object not seen as declared", "stream/REVIEW_RESULTS: external-drift: it differs in max_msgs")
	s.Apply()
	s.wantNoWrites()
	s.want("REVIEW_RESULTS", "config.max_msgs", "5")
}

func TestHandEditShowsAndIsRepairedTwiceInARow(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	for range 2 {
		s.byHand("ORDERS", "description", "edited by hand")
		s.Plan("-refresh-only").WantExit(2).WantText(`description = "Orders" -> "(drifted)"`)
		s.Apply().WantText(`description = "(drifted)" -> "Orders"`, `"stream/ORDERS" = "update: description [`).WantNoText("edited by hand")
		s.want("ORDERS", "config.description", "Orders")
		s.wantSettled()
	}
}

func TestDriftRecordedByARefreshIsStillRepaired(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.byHand("ORDERS", "description", "edited")
	s.Apply("-refresh-only")
	s.Apply("-refresh=false")
	s.want("ORDERS", "config.description", "Orders")
	s.WantEmptyPlan("-refresh=false")
}

func TestOneRefusedRowStopsEveryWrite(t *testing.T) {
	s := newSite(t, siteOrders)
	s.broker.Must(t, "STREAM.CREATE.AUDIT", `{"name":"AUDIT"}`)
	s.edit("streams:", "streams:\n    AUDIT: {config: {first_seq: 100}}")

	s.Plan("-out=plan").WantText(`"stream/AUDIT" = "migration-required: first_seq"`, "(declared 100)", "1 row cannot be applied")
	refused := s.ShowPlan("plan").ResourceChanges[0].Change.After.(map[string]any)["refused"].(map[string]any)
	if len(refused) != 1 || refused["stream/AUDIT"] != "migration-required: first-seq-raised, no-procedure" {
		t.Errorf("refused is %v, want only stream/AUDIT", refused)
	}
	s.TryApply("plan").WantExit(1).WantText("Apply refused 1 row; nothing was written", "stream/AUDIT migration-required", "no procedure migrates it")
	s.wantNoWrites()
}

func TestRefusalNamesEveryRowAndLeavesStateAlone(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	definitions := s.attribute("definitions").Str
	s.broker.Must(t, "STREAM.CREATE.THEIRS", `{"name":"THEIRS","metadata":{"natscontract.owner":"urn:test:other"}}`)
	s.edit("streams:", "streams:\n    THEIRS: {config: {}}")
	s.edit("max_msgs: 1000", "max_msgs: 10")
	s.edit("max_deliver: 10", "max_deliver: 10, ack_policy: all")
	s.tap.Reset()

	s.TryApply().WantExit(1).WantText("Apply refused 3 rows", "stream/THEIRS: blocked: it belongs to contract 'urn:test:other'", "adopt_from",
		"consumer/ORDERS/billing needs approval (migration)", "add to migrate", "stream/ORDERS needs approval (limit-reduction)", "add to approvals")
	s.wantNoWrites()
	if s.attribute("definitions").Str != definitions || len(s.attribute("refused").Map()) != 0 {
		t.Errorf("a refused apply changed the state: %s", s.attribute("@this"))
	}
}

func TestAdoptingAnEqualObjectSendsNoWrite(t *testing.T) {
	s := newSite(t, "\nstreams:\n  ORDERS: {config: {}}")
	s.broker.Must(t, "STREAM.CREATE.ORDERS", `{"name":"ORDERS"}`)
	s.Apply().WantText(`"stream/ORDERS" = "in-sync: adopted as it is"`)
	s.wantNoWrites()
	s.wantSettled()
}

func TestDroppedFieldReturnsToItsDefault(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.edit(", max_msgs: 1000", "")
	s.Apply().WantText("- max_msgs = 1000", "update: max_msgs [")
	s.want("ORDERS", "config.max_msgs", "-1")

	s.byHand("ORDERS", "max_msgs", 7777)
	s.Plan().WantText("blocked: undeclared and not at the default: max_msgs", "show_values").WantNoText("7777")
	s.provider("show_values = true")
	s.Plan().WantText("(observed max_msgs 7777)")
}

func TestAReleaseIsWorkOnce(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.edit("billing:", "shipping:")
	s.Apply().WantText(`+ "consumer/ORDERS/billing" = "release: no longer declared`)
	s.wantSettled()

	s.edit("description: Orders", "description: All orders")
	s.Apply()
	if row := s.attribute("rows.consumer/ORDERS/billing"); row.Exists() {
		t.Errorf("the release row is still there: %s", row)
	}
	if !s.exists("CONSUMER.INFO.ORDERS.billing") {
		t.Error("the released consumer was deleted")
	}
}

func TestObjectMadeAgainIsInSyncWithAWarning(t *testing.T) {
	s := newSite(t, "\nstreams:\n  ORDERS: {config: {}}")
	s.Apply()
	s.broker.Must(t, "STREAM.DELETE.ORDERS", nil)
	s.Plan().WantText("guard-required: recreate")
	s.broker.Must(t, "STREAM.CREATE.ORDERS", `{"name":"ORDERS"}`)
	s.WantEmptyPlan().WantText("1 object made again outside Terraform", "stream/ORDERS")
}

func TestBrokerDownGivesOneErrorAndLeavesStateWhole(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	before := s.attribute("@this").Raw
	s.tap.Close()
	result := s.TryApply().WantExit(1).WantText("Cannot use the NATS broker")
	if n := strings.Count(result.Output(), "Error:"); n != 1 {
		t.Errorf("%d errors, want one:\n%s", n, result.Output())
	}
	if after := s.attribute("@this").Raw; after != before {
		t.Errorf("state changed from %s to %s", before, after)
	}
}

func TestBadContractGivesFileLineAndFix(t *testing.T) {
	s := newSite(t, siteOrders)
	s.edit("max_msgs: 1000", "max_age: 86400")
	s.Run("plan").WantExit(1).WantText("shop.yaml:8:", "max_age", "1d")
	if n := s.tap.Connections(); n != 0 {
		t.Errorf("compiling opened %d connections", n)
	}
}

func TestReadOnlyProviderRefusesEveryWrite(t *testing.T) {
	s := newSite(t, siteOrders)
	s.provider("read_only = true")
	s.TryApply().WantExit(1).WantText("Apply refused 2 rows", "read_only")
	s.wantNoWrites()
}

func TestNoChangePlanOfTwoThousandObjectsIsOneConnectionAndFewRequests(t *testing.T) {
	var streams, consumers strings.Builder
	for i := range 500 {
		fmt.Fprintf(&streams, "\n  S%d: {config: {storage: memory}}", i)
		for j := range 3 {
			fmt.Fprintf(&consumers, "\n  c%d_%d: {stream: S%d, config: {}}", i, j, i)
		}
	}
	s := newSite(t, "\nstreams:"+streams.String()+"\nconsumers:"+consumers.String())
	s.provider(`observation_timeout = "1m"`)
	s.Apply()
	s.tap.Reset()
	s.WantEmptyPlan()
	if connections, requests := s.tap.Connections(), len(s.tap.Published()); connections != 1 || requests > 520 {
		t.Errorf("the plan made %d connections and %d requests, want 1 and at most 520", connections, requests)
	}
	s.wantNoWrites()
}

func TestManyResourcesShareOneConnection(t *testing.T) {
	s := newSite(t, "\nstreams:\n  s: {config: {name: 'S_{tenant}'}}")
	s.Write("bundle.tf", `data "natscontract_bundle" "shop" {
		count      = 12
		path       = "contracts"
		parameters = { tenant = "t${count.index}" }
	}`)
	s.Write("topology.tf", `resource "natscontract_topology" "shop" {
		count       = 12
		definitions = data.natscontract_bundle.shop[count.index].definitions
	}`)
	s.Apply()
	s.tap.Reset()
	s.WantEmptyPlan()
	if n := s.tap.Connections(); n != 1 {
		t.Errorf("the plan made %d connections, want 1", n)
	}
}
