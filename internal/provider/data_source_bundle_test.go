package provider_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

const bundledOrders = `asyncapi: 3.1.0
id: urn:orders
info: {title: Orders, version: 1.0.0}
channels:
  events: {address: '{tenant}.{region}', parameters: {region: {enum: [eu, us]}}}
  reply: {address: null}
x-nats-contract:
  version: natscontract/v1
  streams: {orders: {channels: [events], config: {name: 'ORDERS_{tenant}', max_age: 400d}}}
  buckets: {settings: {seeds: {defaults: {set: {password: hunter2}}}}}
  environments: {prod: {streams: {orders: {num_replicas: 3}}}}
`

const bundledBilling = `asyncapi: 3.1.0
id: urn:billing
channels:
  events: {address: billing.events.all}
  reply: {address: null}
x-nats-contract:
  version: natscontract/v1
  consumers: {billing: {stream: {contract: 'urn:orders', stream: orders}, channels: [{contract: 'urn:orders', channel: events}]}}
  objectStores: {invoices: {}}
`

func TestBundleDescribesContractsWithNoBroker(t *testing.T) {
	t.Parallel()
	w := tftest.New(t)
	w.Write("contracts/orders.yaml", bundledOrders)
	w.Write("contracts/billing.yaml", bundledBilling)
	w.Write("main.tf", `
data "natscontract_bundle" "b" {
  for_each    = { acme = "urn:orders", globex = "urn:billing" }
  path        = "${path.module}/contracts"
  environment = "prod"
  select      = [each.value]
  parameters  = { tenant = each.key }
}
locals {
  acme   = data.natscontract_bundle.b["acme"]
  globex = data.natscontract_bundle.b["globex"]
}
output "seen" {
  value = {
    stream    = local.acme.streams["ORDERS_acme"]
    owners    = [local.globex.streams["ORDERS_globex"].authority, local.globex.object_stores["invoices"].authority]
    filters   = local.globex.consumers["ORDERS_globex/billing"].filters
    backing   = local.acme.buckets["settings"].stream
    channels  = keys(local.acme.channels)
    channel   = local.acme.channels["urn:orders#events"]
    subject   = provider::natscontract::render_subject(local.acme.channels["urn:orders#events"], { region = "eu" })
    file      = local.acme.contracts["urn:billing"].file
    sensitive = issensitive(local.acme.definitions)
  }
}
output "maps" { value = [local.acme.buckets, local.acme.contracts] }`)
	w.Apply().WantNoText("hunter2")
	var got, want any
	w.Output("seen", &got)
	if err := json.Unmarshal([]byte(`{
		"stream": {"name": "ORDERS_acme", "subjects": ["acme.*"], "authority": "contract", "contract": "urn:orders", "config_json":
			"{\"name\":\"ORDERS_acme\",\"subjects\":[\"acme.*\"],\"retention\":\"limits\",\"storage\":\"file\",\"num_replicas\":3,\"max_consumers\":-1,\"max_msgs\":-1,\"max_bytes\":-1,\"max_age\":34560000000000000,\"max_msgs_per_subject\":-1,\"max_msg_size\":-1,\"discard\":\"old\"}"},
		"owners": ["external", "contract"], "filters": ["globex.*"], "backing": "KV_settings",
		"channels": ["reply", "urn:billing#events", "urn:orders#events"],
		"channel": {"address": "acme.{region}", "filter": "acme.*", "parameters": {"region": "enum eu us"}},
		"subject": "acme.eu", "file": "billing.yaml", "sensitive": true}`), &want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	w.WantEmptyPlan()
}

func TestBundleReportsEveryMistakeWithItsPlace(t *testing.T) {
	t.Parallel()
	w := tftest.New(t)
	w.Write("a.yaml", "asyncapi: 3.1.0\nx-nats-contract:\n  version: natscontract/v1\n  streams:\n    s:\n      config: {max_age: 86400, storge: file}\n")
	w.Write("main.tf", `data "natscontract_bundle" "b" { path = "a.yaml" }`)
	w.Run("plan").WantExit(1).WantText("Invalid contracts", "a.yaml:6:25: [AMBIGUOUS_DURATION]", "write 1d", "a.yaml:6:32: [UNKNOWN_FIELD]", `Did you mean "storage"?`)

	// An empty selection must not come to mean every contract.
	w.Write("main.tf", "data \"natscontract_bundle\" \"b\" {\n  path = \"a.yaml\"\n  select = []\n}")
	w.Run("plan").WantExit(1).WantText("at least 1")
}
