package provider_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

func configBlock(kind, label, arguments string) string {
	return fmt.Sprintf("data \"natscontract_%s\" %q {\n  definitions = file(\"definitions\")\n  %s\n}\n", kind, label, arguments)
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
	w := tftest.New(t)
	w.Write("definitions", d.Encode())
	w.Write("main.tf", config.String())
	w.Apply()

	resources := gjson.Get(w.Read("terraform.tfstate"), "resources.#.instances.0.attributes").Array()
	if len(resources) != len(d.Objects) {
		t.Fatalf("%d of %d objects were read", len(resources), len(d.Objects))
	}
	for _, attributes := range resources {
		id, err := topology.ParseID(attributes.Get("id").Str)
		if err != nil {
			t.Fatal(err)
		}
		typed, want := topology.NewConfig(id.Kind), topology.Encode(d.Object(id).Native())
		if _, err := topology.Decode(attributes.Raw, typed); err != nil {
			t.Fatal(err)
		}
		if got := topology.Encode(topology.Normal(typed)); string(got) != string(want) || attributes.Get("config_json").Str != string(want) {
			t.Errorf("%s reads as %s, want %s", id, got, want)
		}
	}
}

func TestConfigDataSourcesFindStoresAndNameTheClosestObject(t *testing.T) {
	t.Parallel()
	bucket, _, _ := topology.Lower(&topology.Bucket{Bucket: "settings", History: 5}, 0)
	d := &topology.Definitions{Objects: []*topology.Object{
		{ID: topology.ID{Kind: topology.KindBucket, Name: "settings"}, Authority: topology.External, Contract: "urn:a", Config: bucket},
		{ID: topology.ConsumerID("KV_settings", "watch"), Contract: "urn:a", Config: &topology.Consumer{DurableName: "watch", FilterSubject: "$KV.settings.a"}},
	}}
	w := tftest.New(t)
	w.Write("definitions", d.Encode())
	w.Write("main.tf", configBlock("stream", "s", `name = "KV_settings"`)+configBlock("consumer", "c", "stream = \"KV_settings\"\n  name = \"watch\"")+`
locals {
  s = data.natscontract_stream.s
  c = data.natscontract_consumer.c
}
output "read" {
  value = [local.s.id, local.s.authority, local.s.contract, local.s.max_msgs_per_subject, local.s.mirror, local.c.max_ack_pending, local.c.filter_subjects]
}`)
	w.Apply()
	var read []any
	w.Output("read", &read)
	if got, _ := json.Marshal(read); string(got) != `["bucket/settings","external","urn:a",5,null,null,["$KV.settings.a"]]` {
		t.Errorf("read %s", got)
	}

	w.Write("main.tf", configBlock("stream", "s", `name = "settings"`)+configBlock("consumer", "c", "stream = \"KV_settings\"\n  name = \"wach\""))
	w.Run("plan").WantExit(1).WantText(`no stream "settings". The closest is "KV_settings"`, `The closest is "watch" on the stream "KV_settings"`)
}

func TestConfigExamplesAndFunctionsReadACompiledContract(t *testing.T) {
	t.Parallel()
	w := tftest.New(t)
	for _, kind := range []string{"stream", "consumer"} {
		w.Copy(kind, "../../examples/data-sources/natscontract_"+kind)
		w.Write(kind+"/versions.tf", w.Read("versions.tf"))
		w.Write(kind+"/contracts/orders.yaml", `asyncapi: 3.1.0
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
`)
	}
	w.Write("stream/channel.tf", `output "channel" { value = data.natscontract_bundle.shop.channels["orderEvents"] }`)
	w.Write("main.tf", `
module "stream" { source = "./stream" }
module "consumer" { source = "./consumer" }
output "read" {
  value = [
    module.stream.retention_days,
    module.consumer.ack_wait_seconds,
    provider::natscontract::render_subject(module.stream.channel, { region = "eu", event = "paid" }),
    provider::natscontract::subject_matches(module.stream.channel, "orders.uk.paid"),
  ]
}`)
	w.Run("get").WantExit(0)
	w.Apply()
	var read []any
	w.Output("read", &read)
	if got, _ := json.Marshal(read); string(got) != `[7,45,"orders.eu.paid",false]` {
		t.Errorf("read %s", got)
	}
}
