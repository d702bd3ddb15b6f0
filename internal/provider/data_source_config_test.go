package provider_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

// definitionsLocal gives configBlock its definitions.
func definitionsLocal(t *testing.T, d *topology.Definitions) string {
	t.Helper()
	return fmt.Sprintf("locals { definitions = file(\"%s/definitions\") }\n", tempFolder(t, map[string]string{"definitions": d.Encode()}))
}

func configBlock(kind, label, arguments string) string {
	return fmt.Sprintf("data \"natscontract_%s\" %q {\n  definitions = local.definitions\n  %s\n}\n", kind, label, arguments)
}

func TestTypedAttributesEqualTheNativeConfig(t *testing.T) {
	t.Parallel()
	g := topologytest.New(1, topology.Version{})
	d := &topology.Definitions{}
	var config strings.Builder
	for i := range 40 {
		s := g.Stream(fmt.Sprint("S", i))
		d.Objects = append(d.Objects,
			&topology.Object{ID: topology.StreamID(s.Name), Contract: "urn:a", Config: s},
			&topology.Object{ID: topology.ConsumerID(s.Name, "c"), Contract: "urn:a", Config: g.Consumer("c", s)})
		config.WriteString(configBlock("stream", s.Name, fmt.Sprintf("name = %q", s.Name)))
		config.WriteString(configBlock("consumer", s.Name, fmt.Sprintf("stream = %q\n  name = \"c\"", s.Name)))
	}
	d.Sort()
	runSteps(t, resource.TestStep{
		Config: definitionsLocal(t, d) + config.String(),
		ConfigStateChecks: []statecheck.StateCheck{stateFunc(func(state *tfjson.StateValues) error {
			if read := len(state.RootModule.Resources); read != len(d.Objects) {
				return fmt.Errorf("%d of %d objects were read", read, len(d.Objects))
			}
			for _, r := range state.RootModule.Resources {
				if err := compareWithNative(d, r.AttributeValues); err != nil {
					return fmt.Errorf("%s: %w", r.Address, err)
				}
			}
			return nil
		})},
	})
}

func compareWithNative(d *topology.Definitions, attributes map[string]any) error {
	id, err := topology.ParseID(attributes["id"].(string))
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(attributes)
	if err != nil {
		return err
	}
	typed, want := topology.NewConfig(id.Kind), string(topology.Encode(d.Object(id).Native()))
	if _, err := topology.Decode(string(encoded), typed); err != nil {
		return err
	}
	if got := string(topology.Encode(topology.Normal(typed))); got != want || attributes["config_json"] != want {
		return fmt.Errorf("it reads as %s with the config_json %s, want %s", got, attributes["config_json"], want)
	}
	return nil
}

func TestConfigDataSourcesFindStoresAndNameTheClosestObject(t *testing.T) {
	t.Parallel()
	bucket, _, _ := topology.Lower(&topology.Bucket{Bucket: "settings", History: 5}, 0)
	d := &topology.Definitions{Objects: []*topology.Object{
		{ID: topology.ID{Kind: topology.KindBucket, Name: "settings"}, Authority: topology.External, Contract: "urn:a", Config: bucket},
		{ID: topology.ConsumerID("KV_settings", "watch"), Contract: "urn:a", Config: &topology.Consumer{DurableName: "watch", FilterSubject: "$KV.settings.a"}},
	}}
	definitions := definitionsLocal(t, d)
	stream := func(name string) string { return configBlock("stream", "s", fmt.Sprintf("name = %q", name)) }
	consumer := func(name string) string {
		return configBlock("consumer", "c", fmt.Sprintf("stream = \"KV_settings\"\n  name = %q", name))
	}
	runSteps(t,
		failingPlan(definitions+stream("settings"), `no stream "settings". The closest is "KV_settings"`),
		failingPlan(definitions+consumer("wach"), `The closest is "watch" on the stream "KV_settings"`),
		resource.TestStep{
			Config: definitions + stream("KV_settings") + consumer("watch"),
			ConfigStateChecks: slices.Concat(
				expectAttributes("data.natscontract_stream.s", map[string]knownvalue.Check{
					"id":                   knownvalue.StringExact("bucket/settings"),
					"authority":            knownvalue.StringExact("external"),
					"contract":             knownvalue.StringExact("urn:a"),
					"max_msgs_per_subject": knownvalue.Int64Exact(5),
					"mirror":               knownvalue.Null(),
				}),
				expectAttributes("data.natscontract_consumer.c", map[string]knownvalue.Check{
					"max_ack_pending": knownvalue.Null(),
					"filter_subjects": knownStrings("$KV.settings.a"),
				}),
			),
		},
	)
}

func TestConfigExamplesAndFunctionsReadACompiledContract(t *testing.T) {
	t.Parallel()
	dir := tempFolder(t, map[string]string{"contracts/orders.yaml": `asyncapi: 3.1.0
info: {title: Orders, version: 1.0.0}
channels:
  orderEvents:
    address: orders.{region}.{event}
    parameters: {region: {enum: [eu, us]}, event: {}}
x-nats-contract:
  version: natscontract/v1
  streams:
    orders: {channels: [orderEvents], config: {name: ORDERS, max_age: 7d}}
  consumers:
    billing: {stream: orders, config: {ack_wait: 45s}}
`})
	runSteps(t, resource.TestStep{
		Config: exampleConfig(t, "data-sources/natscontract_stream/data-source.tf", dir) + `
locals { channel = data.natscontract_bundle.shop.channels["orderEvents"] }
output "subject" { value = provider::natscontract::render_subject(local.channel, { region = "eu", event = "paid" }) }
output "matches" { value = provider::natscontract::subject_matches(local.channel, "orders.uk.paid") }`,
		ConfigStateChecks: []statecheck.StateCheck{
			statecheck.ExpectKnownOutputValue("retention_days", knownvalue.Int64Exact(7)),
			statecheck.ExpectKnownOutputValue("subject", knownvalue.StringExact("orders.eu.paid")),
			statecheck.ExpectKnownOutputValue("matches", knownvalue.Bool(false)),
		},
	}, resource.TestStep{
		Config:            exampleConfig(t, "data-sources/natscontract_consumer/data-source.tf", dir),
		ConfigStateChecks: []statecheck.StateCheck{statecheck.ExpectKnownOutputValue("ack_wait_seconds", knownvalue.Int64Exact(45))},
	})
}
