package provider_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

func TestInspectionReportsDriftAndUndeclaredObjectsWithoutValues(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.byHand("ORDERS", "max_msgs", 54321)
	s.broker.Must(t, "STREAM.CREATE.KV_stray", `{"name":"KV_stray"}`)
	s.broker.Must(t, "CONSUMER.CREATE.ORDERS.extra", `{"stream_name":"ORDERS","config":{"durable_name":"extra"}}`)
	s.broker.Must(t, "CONSUMER.CREATE.ORDERS.passing", `{"stream_name":"ORDERS","config":{"name":"passing","inactive_threshold":600000000000}}`)
	s.Write("topology.tf", `data "natscontract_inspection" "shop" { definitions = data.natscontract_bundle.shop.definitions }
		output "inspection" { value = { for name, value in data.natscontract_inspection.shop : name => value if name != "definitions" } }`)
	s.provider("read_only = true")
	s.tap.Reset()
	s.Apply().WantNoText("54321", "lowered to")
	s.wantNoWrites()

	var raw json.RawMessage
	s.Output("inspection", &raw)
	for path, want := range map[string]string{
		"in_sync": "false", "complete": "true", "counts.in-sync": "1", "counts.guard-required": "1", "counts.create": "0",
		"rows.@keys": `["stream/ORDERS"]`, "rows.stream/ORDERS.observation": "present",
		"rows.stream/ORDERS.guards|@ugly": `["limit-reduction"]`, "rows.stream/ORDERS.fields|@ugly": `["max_msgs"]`,
		"undeclared|@ugly": `["bucket/stray","consumer/ORDERS/extra"]`, "account": "",
	} {
		if got := gjson.GetBytes(raw, path).String(); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	summary := gjson.GetBytes(raw, "summary").Str
	for _, want := range []string{"| stream/ORDERS | guard-required | limit-reduction: max_msgs lowered |", "Reads are not atomic"} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q:\n%s", want, summary)
		}
	}
}

func TestInspectCommandExitCodesAndFormats(t *testing.T) {
	s := newSite(t, siteOrders)
	inspect := func(flags ...string) tftest.Result {
		return s.Command(append([]string{"inspect", "contracts", "--server", s.tap.URL()}, flags...)...)
	}
	inspect().WantExit(2).WantText("stream/ORDERS create", "Differences: 2 create")
	s.Apply()
	inspect("--markdown").WantExit(0).WantText("**No differences: 2 in-sync.**")
	s.byHand("ORDERS", "description", "secret plans")
	inspect("--json").WantExit(2).WantText(`"verdict": "update"`).WantNoText("secret plans", "to Orders")
	inspect("--show-values").WantExit(2).WantText("description changed from 'secret plans' to Orders")

	s.tap.EditReply(testbroker.Subject("STREAM.INFO.ORDERS"), func([]byte) []byte { return []byte(`{"config":{"name":"OTHER"}}`) })
	inspect().WantExit(1).WantText("Incomplete:", "stream/ORDERS unobserved mismatch")
}
