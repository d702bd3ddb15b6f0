package provider_test

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"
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
	dir := tempFolder(t, map[string]string{"orders.yaml": bundledOrders, "billing.yaml": bundledBilling})
	bundle := func(tenant, contract string) string {
		return fmt.Sprintf(`
data "natscontract_bundle" %[1]q {
  path        = %[2]q
  environment = "prod"
  select      = [%[3]q]
  parameters  = { tenant = %[1]q }
}`, tenant, dir, contract)
	}
	const acme, globex = "data.natscontract_bundle.acme", "data.natscontract_bundle.globex"
	at := func(attribute, key string) tfjsonpath.Path { return tfjsonpath.New(attribute).AtMapKey(key) }
	runSteps(t, resource.TestStep{
		Config: bundle("acme", "urn:orders") + bundle("globex", "urn:billing") + `
output "subject" { value = provider::natscontract::render_subject(data.natscontract_bundle.acme.channels["urn:orders#events"], { region = "eu" }) }`,
		ConfigStateChecks: []statecheck.StateCheck{
			statecheck.ExpectKnownValue(acme, at("streams", "ORDERS_acme"), knownvalue.ObjectExact(map[string]knownvalue.Check{
				"name":      knownvalue.StringExact("ORDERS_acme"),
				"subjects":  knownStrings("acme.*"),
				"authority": knownvalue.StringExact("contract"),
				"contract":  knownvalue.StringExact("urn:orders"),
				"config_json": knownvalue.StringExact(`{"name":"ORDERS_acme","subjects":["acme.*"],"retention":"limits","storage":"file","num_replicas":3,` +
					`"max_consumers":-1,"max_msgs":-1,"max_bytes":-1,"max_age":34560000000000000,"max_msgs_per_subject":-1,"max_msg_size":-1,"discard":"old"}`),
			})),
			statecheck.ExpectKnownValue(globex, at("streams", "ORDERS_globex").AtMapKey("authority"), knownvalue.StringExact("external")),
			statecheck.ExpectKnownValue(globex, at("object_stores", "invoices").AtMapKey("authority"), knownvalue.StringExact("contract")),
			statecheck.ExpectKnownValue(globex, at("consumers", "ORDERS_globex/billing").AtMapKey("filters"), knownStrings("globex.*")),
			statecheck.ExpectKnownValue(acme, at("buckets", "settings").AtMapKey("stream"), knownvalue.StringExact("KV_settings")),
			statecheck.ExpectKnownValue(acme, tfjsonpath.New("channels"), knownvalue.MapExact(map[string]knownvalue.Check{
				"reply":              knownvalue.NotNull(),
				"urn:billing#events": knownvalue.NotNull(),
				"urn:orders#events": knownvalue.ObjectExact(map[string]knownvalue.Check{
					"address":    knownvalue.StringExact("acme.{region}"),
					"filter":     knownvalue.StringExact("acme.*"),
					"parameters": knownvalue.MapExact(map[string]knownvalue.Check{"region": knownvalue.StringExact("enum eu us")}),
				}),
			})),
			statecheck.ExpectKnownValue(acme, at("contracts", "urn:billing").AtMapKey("file"), knownvalue.StringExact("billing.yaml")),
			statecheck.ExpectKnownOutputValue("subject", knownvalue.StringExact("acme.eu")),
			statecheck.ExpectSensitiveValue(acme, tfjsonpath.New("definitions")),
			expectNoSecrets("hunter2"),
		},
	})
}

func TestBundleReportsEveryMistakeWithItsPlace(t *testing.T) {
	t.Parallel()
	dir := tempFolder(t, map[string]string{
		"a.yaml": "asyncapi: 3.1.0\nx-nats-contract:\n  version: natscontract/v1\n  streams:\n    s:\n      config: {max_age: 86400, storge: file}\n",
	})
	bundle := func(arguments string) string {
		return fmt.Sprintf("data \"natscontract_bundle\" \"b\" {\n  path = \"%s/a.yaml\"\n  %s\n}", dir, arguments)
	}
	runSteps(t,
		failingPlan(bundle(""), "Invalid contracts", "a.yaml:6:25: [AMBIGUOUS_DURATION]", "write 1d", "a.yaml:6:32: [UNKNOWN_FIELD]", `Did you mean "storage"?`),
		// An empty selection must not come to mean every contract.
		failingPlan(bundle("select = []"), "at least 1"),
	)
}
