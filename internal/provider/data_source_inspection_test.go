package provider_test

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

const (
	topologyBlock   = `resource "natscontract_topology" "shop" { definitions = data.natscontract_bundle.shop.definitions }`
	inspectionBlock = `data "natscontract_inspection" "shop" { definitions = data.natscontract_bundle.shop.definitions }`
)

// stepConfig returns the site's provider, with the settings, and its bundle, followed by the blocks.
func (s *site) stepConfig(settings, blocks string) string {
	return fmt.Sprintf(`
provider "natscontract" {
  servers = [%q]
  %s
}
data "natscontract_bundle" "shop" { path = %q }
%s`, s.tap.URL(), settings, s.Path("contracts"), blocks)
}

func TestInspectionReportsDriftAndUndeclaredObjectsWithoutValues(t *testing.T) {
	s := newSite(t, siteOrders)
	runSteps(t, resource.TestStep{Config: s.stepConfig("", topologyBlock)}, resource.TestStep{
		PreConfig: func() {
			s.byHand("ORDERS", "max_msgs", 54321)
			s.broker.Must(t, "STREAM.CREATE.KV_stray", `{"name":"KV_stray"}`)
			s.broker.Must(t, "CONSUMER.CREATE.ORDERS.extra", `{"stream_name":"ORDERS","config":{"durable_name":"extra"}}`)
			s.broker.Must(t, "CONSUMER.CREATE.ORDERS.passing", `{"stream_name":"ORDERS","config":{"name":"passing","inactive_threshold":600000000000}}`)
			s.tap.Reset()
		},
		Config: s.stepConfig("read_only = true", inspectionBlock),
		ConfigStateChecks: append(expectAttributes("data.natscontract_inspection.shop", map[string]knownvalue.Check{
			"in_sync":  knownvalue.Bool(false),
			"complete": knownvalue.Bool(true),
			"account":  knownvalue.StringExact(""),
			"counts": knownvalue.MapPartial(map[string]knownvalue.Check{
				"in-sync": knownvalue.Int64Exact(1), "guard-required": knownvalue.Int64Exact(1), "create": knownvalue.Int64Exact(0),
			}),
			"rows": knownvalue.MapExact(map[string]knownvalue.Check{
				"stream/ORDERS": knownvalue.ObjectPartial(map[string]knownvalue.Check{
					"observation": knownvalue.StringExact("present"), "guards": knownStrings("limit-reduction"), "fields": knownStrings("max_msgs"),
				}),
			}),
			"undeclared": knownStrings("bucket/stray", "consumer/ORDERS/extra"),
			"summary":    knownPhrases("| stream/ORDERS | guard-required | limit-reduction: max_msgs lowered |", "Reads are not atomic"),
		}), expectNoSecrets("54321", "lowered to")),
	})
	s.wantNoWrites()
}

func TestInspectCommandExitCodesAndFormats(t *testing.T) {
	s := newSite(t, siteOrders)
	inspect := func(flags ...string) tftest.Result {
		return s.Command(append([]string{"inspect", "contracts", "--server", s.tap.URL()}, flags...)...)
	}
	inspect().WantExit(2).WantText("stream/ORDERS create", "Differences: 2 create")
	runSteps(t, resource.TestStep{Config: s.stepConfig("", topologyBlock)}) // The destroy at its end leaves the objects.
	inspect("--markdown").WantExit(0).WantText("**No differences: 2 in-sync.**")
	s.byHand("ORDERS", "description", "secret plans")
	inspect("--json").WantExit(2).WantText(`"verdict": "update"`).WantNoText("secret plans", "to Orders")
	inspect("--show-values").WantExit(2).WantText("description changed from 'secret plans' to Orders")

	s.tap.EditReply(testbroker.Subject("STREAM.INFO.ORDERS"), func([]byte) []byte { return []byte(`{"config":{"name":"OTHER"}}`) })
	inspect().WantExit(1).WantText("Incomplete:", "stream/ORDERS unobserved mismatch")
}
