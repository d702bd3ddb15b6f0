package contract_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// declared returns an object's authority and its config as the contract gives it.
func declared(t *testing.T, bundle *contract.Bundle, id string) string {
	t.Helper()
	o := object(t, bundle, id)
	return string(o.Authority) + " " + string(topology.Encode(o.Config))
}

const savedInfo = `{
  "type": "io.nats.jetstream.api.v1.stream_info_response",
  "config": {"name": "LEGACY", "subjects": ["legacy.>"], "max_age": 31536000000000001, "max_msgs": -1, "template_owner": "", "placement": null,
    "duplicate_window": 120000000000, "consumer_limits": {}, "metadata": {"_nats.ver": "2.11.0"}},
  "created": "0001-01-01T00:00:00Z", "state": {"messages": 3}
}`

func TestContractsLowerToNativeConfigs(t *testing.T) {
	tenant := map[string]string{"tenant": "acme"}
	platform := v1("urn:platform", "channels: {all: {address: 'shop.>'}}", "streams: {shop: {channels: [all], invariants: [immutable]}}")
	reader := v1("urn:reader", "", "consumers: {audit: {stream: {contract: 'urn:platform', stream: shop}}}")
	for name, c := range map[string]struct {
		files   files
		path    string
		options contract.Options
		id      string
		want    string
	}{
		"a key is the name": {files: only("streams:\n  orders:"), id: "stream/orders", want: `contract {"name":"orders"}`},
		"units": {files: only("streams: {s: {config: {max_age: 1d12h, max_bytes: 1.5GiB, max_msg_size: 500 kB, max_msgs: 1_000, max_consumers: unlimited, duplicate_window: 100000000}}}"),
			id: "stream/s", want: `contract {"name":"s","max_consumers":-1,"max_msgs":1000,"max_bytes":1610612736,"max_age":129600000000000,"max_msg_size":500000,"duplicate_window":100000000}`},
		"unlimited age": {files: only("streams: {s: {config: {max_age: unlimited, allow_direct: yes}}}"), id: "stream/s", want: `contract {"name":"s","allow_direct":true}`},
		"unquoted text": {files: only("streams: {007: {config: {description: 1.10, metadata: {built: 2024-01-02, zip: 01234}}}}"),
			id: "stream/007", want: `contract {"name":"007","description":"1.10","metadata":{"built":"2024-01-02","zip":"01234"}}`},
		"subjects from channels": {files: orders("streams: {s: {channels: [events]}}"), id: "stream/s", want: `contract {"name":"s","subjects":["orders.*.*"]}`},
		"channel by reference":   {files: orders("streams: {s: {channels: [{$ref: '#/channels/events'}]}}"), id: "stream/s", want: `contract {"name":"s","subjects":["orders.*.*"]}`},
		"subjects that share a channel": {files: orders("streams: {s: {channels: [events], config: {subjects: [orders.eu.*, orders.us.>]}}}"),
			id: "stream/s", want: `contract {"name":"s","subjects":["orders.eu.*","orders.us.>"]}`},
		"contained subjects are dropped": {files: files{"a.yaml": v1("a", "channels: {all: {address: 'a.>'}, one: {address: 'a.{x}'}, kv: {address: '$SRV.{peer-id}'}}", "streams: {s: {channels: [one, all, kv]}}")},
			id: "stream/s", want: `contract {"name":"s","subjects":["$SRV.*","a.>"]}`},
		"filter from a channel": {files: orders("streams: {s: {channels: [events]}}\nconsumers: {c: {stream: s, channels: [events]}}"),
			id: "consumer/s/c", want: `contract {"durable_name":"c","ack_policy":"explicit","filter_subject":"orders.*.*"}`},
		"a name alone is durable": {files: only("streams: {s: }\nconsumers: {c: {stream: s, config: {name: n, ack_policy: none}}}"),
			id: "consumer/s/n", want: `contract {"durable_name":"n","name":"n","ack_policy":"none"}`},
		"consumer of a bucket": {files: only("buckets: {b: }\nconsumers: {c: {stream: b}}"), id: "consumer/KV_b/c", want: `contract {"durable_name":"c","ack_policy":"explicit"}`},
		"anchors and merge keys": {files: only("x-base: &base {max_msgs: 1, discard: new}\nx-more: &more {max_msgs: 2, storage: memory, discard: old}\nstreams: {s: {config: {discard: old, <<: [*base, *more]}}}"),
			id: "stream/s", want: `contract {"name":"s","storage":"memory","max_msgs":1,"discard":"old"}`},
		"environment": {files: only("streams: {s: {config: {max_age: 1h, max_msgs: 5, metadata: {a: b}}}}\nenvironments: {prod: {streams: {s: {num_replicas: 3, max_age: null, metadata: {c: d}}}}}"),
			options: contract.Options{Environment: "prod"}, id: "stream/s", want: `contract {"name":"s","num_replicas":3,"max_msgs":5,"metadata":{"a":"b","c":"d"}}`},
		"parameters": {files: files{"a.yaml": v1("a", "channels: {c: {address: 't-{tenant}.{kind}'}}",
			"streams: {s: {channels: [c], config: {name: 'S_{tenant}', description: 'for {tenant}', republish: {src: 't-{tenant}.*', dest: 'out.{{wildcard(1)}}.{{x}}'}}}}")},
			options: contract.Options{Parameters: tenant}, id: "stream/S_acme",
			want: `contract {"name":"S_acme","description":"for {tenant}","subjects":["t-acme.*"],"republish":{"src":"t-acme.*","dest":"out.{{wildcard(1)}}.{x}"}}`},
		"a template that is not selected": {files: files{"p.yaml": platform, "t.yaml": v1("t", "", "buckets: {'b_{tenant}': }\nconsumers: {c: {stream: 'b_{tenant}'}}")},
			options: contract.Options{Select: []string{"urn:platform"}}, id: "stream/shop", want: `contract {"name":"shop","subjects":["shop.>"],"deny_delete":true,"deny_purge":true}`},
		"another contract's stream": {files: files{"p.yaml": platform, "r.yaml": reader}, options: contract.Options{Select: []string{"urn:reader"}},
			id: "stream/shop", want: `external {"name":"shop","subjects":["shop.>"],"deny_delete":true,"deny_purge":true}`},
		"an imported stream": {files: files{"p/p.yaml": platform, "r/r.yaml": reader + "  imports: {p: {path: ../p/p.yaml}}\n"}, path: "r",
			id: "stream/shop", want: `external {"name":"shop","subjects":["shop.>"],"deny_delete":true,"deny_purge":true}`},
		"the owner wins": {files: files{"a.yaml": v1("a", "", "streams: {shop: {authority: external, config: {subjects: ['shop.>']}}}"), "p.yaml": platform},
			id: "stream/shop", want: `contract {"name":"shop","subjects":["shop.>"],"deny_delete":true,"deny_purge":true}`},
		"external descriptions add up": {files: files{"a.yaml": v1("a", "", "streams: {s: {authority: external}}"), "b.yaml": v1("b", "", "streams: {s: {authority: external, config: {max_msgs: 5}}}")},
			id: "stream/s", want: `external {"name":"s","max_msgs":5}`},
		"a name alone claims no subjects": {files: orders("streams: {s: {authority: external}}\nconsumers: {c: {stream: s, channels: [events]}}\noperations: {publish: {publish: {stream: s}}}"),
			id: "stream/s", want: `external {"name":"s"}`},
		"saved stream info": {files: files{"sub/a.yaml": v1("a", "", "streams: {s: {authority: external, artifact: info.json}}"), "sub/info.json": savedInfo},
			id: "stream/LEGACY", want: `external {"name":"LEGACY","subjects":["legacy.>"],"max_msgs":-1,"max_age":31536000000000001,"duplicate_window":120000000000}`},
		"saved config with no name": {files: files{"a.yaml": v1("a", "", "streams: {s: }\nconsumers: {c: {stream: s, authority: external, artifact: {path: c.json}, pointer: '#/0'}}"),
			"c.json": `[{"ack_policy": "all", "ack_wait": 50000000, "pause_until": "0001-01-01T00:00:00Z"}]`},
			id: "consumer/s/c", want: `external {"durable_name":"c","ack_policy":"all","ack_wait":50000000}`},
		"saved backing stream": {files: files{"a.yaml": v1("a", "", "buckets: {b: {authority: external, artifact: kv.json}}"), "kv.json": `{"config": {"name": "KV_flags", "subjects": ["$KV.flags.>"]}}`},
			id: "bucket/flags", want: `external {"name":"KV_flags","subjects":["$KV.flags.>"]}`},
		"references in a subfolder": {path: "teams/a/a.yaml", id: "stream/s", want: `contract {"name":"s","subjects":["x.*"],"max_msgs":7}`, files: files{
			"teams/a/a.yaml":         v1("a", "channels: {c: {$ref: './the%20parts.yaml#/c'}}", "streams: {$ref: 'the parts.yaml#/streams'}"),
			"teams/a/the parts.yaml": "c: {$ref: '../common/x.yaml#/c'}\nstreams: {s: {channels: [c], config: {$ref: '../common/x.yaml#/config'}}}",
			"teams/common/x.yaml":    "c: {address: 'x.{id}'}\nconfig: {max_msgs: {$ref: '#/limit'}}\nlimit: 7"}},
		"other files are no contracts": {files: files{"a.yaml": v1("a", "", "streams: {s: }"), "chart.yaml": "{{ if }}\n---\n", ".hidden/b.yaml": "asyncapi: 2.0.0", "b.json": `{"a": {"asyncapi": 1}}`},
			id: "stream/s", want: `contract {"name":"s"}`},
		"bindings keep equal names apart": {options: contract.Options{Binding: "edge"}, id: "stream/s", want: `contract {"name":"s","max_msgs":2}`, files: files{
			"a.yaml": v1("a", "", "deployment: {binding: hub}\nstreams: {s: }"), "b.yaml": v1("b", "", "deployment: {binding: edge}\nstreams: {s: {config: {max_msgs: 2}}}")}},
		"select chooses the binding": {options: contract.Options{Select: []string{"a"}}, id: "stream/s", want: `contract {"name":"s"}`, files: files{
			"a.yaml": v1("a", "", "deployment: {binding: hub}\nstreams: {s: }"), "b.yaml": v1("b", "", "deployment: {binding: edge}\nstreams: {s: {config: {max_msgs: 2}}}")}},
		"equal channels and a filter": {id: "stream/s", want: `contract {"name":"s","subjects":["orders.>"]}`, files: files{"a.yaml": v1("a", orderChannels, "streams: {}"),
			"b.yaml": v1("b", "channels: {same: {address: 'orders.{r}.{e}', parameters: {r: {enum: [us, eu]}}}, all: {address: 'orders.>'}}", "streams: {s: {channels: [all]}}")}},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.Path = filepath.Join(c.files.write(t), c.path)
			if got := declared(t, compile(t, c.options), c.id); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestBucketsKeepTheirSeedsSchemaAndAccess(t *testing.T) {
	dir := files{"settings.json": `{"properties": {"retries": {"type": "integer"}, "next": {"$ref": "#"}, "$ref": {}, "big": {}}}`, "a.yaml": v1("a", "", `
buckets:
  settings:
    config: {history: 5, ttl: 1h}
    ignore: [ttl]
    schema: {$ref: settings.json}
    seeds: {'defaults.{tenant}': {set: {retries: 0x10, big: 9007199254740993}, fill: {$ref: kept}}}
  flags: {authority: external}
objectStores: {files: {access: none, invariants: [backup]}}`)}.write(t)
	bundle := compile(t, contract.Options{Path: dir, Parameters: map[string]string{"tenant": "acme"}})
	o, entries := object(t, bundle, "bucket/settings"), bundle.Contracts[0].Objects
	got := fmt.Sprintf("%d %v %s %s %v", o.Stream().MaxMsgsPerSubject, topology.StreamTable.Names(o.Ignore), o.Seeds, o.Schema,
		[]contract.Access{entries[0].Access, entries[1].Access, entries[2].Access})
	want := `5 [max_age duplicate_window] [{defaults.acme {"big":9007199254740993,"retries":16} {"$ref":"kept"}}] ` +
		`{"properties":{"$ref":{},"big":{},"next":{"$ref":"#"},"retries":{"type":"integer"}}} [write read none]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestInvariantsHardenStreamsAndStores(t *testing.T) {
	for _, invariant := range topology.Invariants() {
		bundle := compile(t, contract.Options{Path: only(fmt.Sprintf("streams: {s: {invariants: [%s]}}\nbuckets: {b: {invariants: [%[1]s]}}", invariant)).write(t)})
		for _, o := range bundle.Definitions.Objects {
			if v := topology.CheckInvariants(o.ID.Kind, o.Native().(*topology.Stream), []topology.Invariant{invariant}); v != nil {
				t.Errorf("%s: %s", o.ID, v.Cause)
			}
		}
	}
}

func TestPlainAsyncAPIHasChannelsAndNoTopology(t *testing.T) {
	dir := files{"lights.yaml": `
info: {title: Straßenlaternen 💡, version: 1.10}
x-other: {anything: [1]}
channels:
  measured:
    address: '{city-id}.lights.{id}'
    parameters: {id: {$ref: '#/components/parameters/id'}}
    messages: {m: {$ref: '#/components/messages/Measured'}}
  any: {address: '{a}.{b}.c'}
  slashed: {address: 'lights/{id}/on'}
  partial: {address: 'light-{id}'}
  reply: {address: null}
operations:
  read:
    action: receive
    channel: {$ref: '#/channels/measured'}
    summary: Own
    traits: [{$ref: '#/components/operationTraits/queued'}, {title: Later, bindings: {nats: {bindingVersion: 0.1.0}}}]
    reply: {channel: {$ref: '#/channels/reply'}}
  shared: {action: send, channel: {$ref: 'shared.yaml#/alerts'}}
components:
  parameters: {id: {enum: [1, 2], description: Lamp}}
  operationTraits: {queued: {title: Earlier, summary: Trait, bindings: {nats: {queue: workers}}}}
  messages:
    Measured:
      traits: [{contentType: application/cbor, headers: {properties: {a: {}}}}]
      headers: {properties: {b: {}}}
      payload: {$ref: '#/components/schemas/Reading'}
      examples: [{payload: {$ref: 'https://example.com/only-data'}}]
  schemas:
    Reading: {description: A reading, required: [b, a], properties: {title: {$ref: '#/components/schemas/Tree'}}}
    Tree: {items: {$ref: '#/components/schemas/Tree'}}
asyncapi: 3.0.0
`, "shared.yaml": "alerts: {address: alerts, messages: {a: {payload: {schemaFormat: application/vnd.google.protobuf, schema: {$ref: a.proto}}}}}", "a.proto": "message A {}: ["}.write(t)
	bundle := compile(t, contract.Options{Path: dir})
	c := bundle.Contracts[0]
	op, m, shared := c.Operations[0], c.Channels[0].Messages[0], c.Operations[1].Messages[0].Payload
	payload, _ := m.Payload.Canonical()
	headers, _ := m.Headers.JSON()
	proto, _ := shared.JSON()
	got := []any{c.ID, c.Version, len(bundle.Definitions.Objects), len(c.Channels), c.Channels[0].Parameters[1].Domain.Values(), c.Channels[2].Family == nil,
		op.Title, op.Description, op.Queue, op.API, op.Reply.Channel.Key, m.Name, m.ContentType, m.Payload.Name, string(headers), string(payload), shared.Format, string(proto)}
	want := `[Straßenlaternen 💡 1.10 0 6 [1 2] true Later Own workers core reply Measured application/cbor Reading {"properties":{"a":{},"b":{}}} ` +
		`{"definitions":{"recursive1":{"items":{"$ref":"#/definitions/recursive1"}}},"properties":{"title":{"$ref":"#/definitions/recursive1"}},"required":["a","b"]} ` +
		`application/vnd.google.protobuf "message A {}: ["]`
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestASharedChannelBringsItsTokenTypes(t *testing.T) {
	bundle := compile(t, contract.Options{Path: files{
		"a.yaml": v1("a", "channels: {in: {$ref: 'b.yaml#/channels/out'}}", ""),
		"b.yaml": v1("b", "channels: {out: {address: 'b.{id}'}}", "tokenTypes: {Id: {alphabet: hex}}\nchannels: {out: {parameters: {id: Id}, filters: {all: b.*}}}"),
	}.write(t)})
	if ch := bundle.Contract("a").Channels[0]; ch.Parameters[0].TokenType != bundle.Contract("b").TokenTypes[0] || len(ch.Filters) != 1 {
		t.Errorf("got %+v", ch)
	}
}

func TestAnyBindingSelectsTheContractsOfAll(t *testing.T) {
	bundle := compile(t, contract.Options{AnyBinding: true, Path: pair("deployment: {binding: hub}\nstreams: {s: }", "deployment: {binding: edge}").write(t)})
	if !bundle.Contract("a").Selected || !bundle.Contract("b").Selected || len(bundle.Deployments) != 2 {
		t.Errorf("got %+v", bundle)
	}
}

func TestDefinitionsChangeOnlyWithTheTopology(t *testing.T) {
	compiled := func(fs files) *contract.Bundle { return compile(t, contract.Options{Path: fs.write(t)}) }
	base := compiled(only("streams: {s: {config: {max_age: 1d, subjects: [a, b]}}, t: }"))
	respelled := compiled(files{"moved/other.json": `{"asyncapi": "3.0.0", "id": "urn:orders", "channels": {"c": {"address": "c"}}, "x-nats-contract":
		{"version": "natscontract/v1", "streams": {"t": {}, "key": {"config": {"subjects": ["b", "a"], "name": "s", "max_age": 86400000000000}}}}}`})
	if base.Definitions.Encode() != respelled.Definitions.Encode() || base.Digest == respelled.Digest {
		t.Error("another spelling must change the digest and not the definitions")
	}
	if compiled(only("streams: {s: {config: {max_age: 2d, subjects: [a, b]}}, t: }")).Definitions.Encode() == base.Definitions.Encode() {
		t.Error("another max_age must change the definitions")
	}
}

func TestLoadedFilesServeManyTenantsAtOnce(t *testing.T) {
	dir := only("streams: {'S_{tenant}': {config: {subjects: ['{tenant}.>']}}}").write(t)
	loaded := contract.Load(dir, "")
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			name := fmt.Sprint("t", i)
			bundle, findings := loaded.Compile(contract.Options{Path: dir, Parameters: map[string]string{"tenant": name}})
			if bundle == nil || !slices.Equal(bundle.Definitions.Backing("S_"+name).Stream().Subjects, []string{name + ".>"}) {
				t.Errorf("%s: %s", name, cmp.Or(findings.String(), "other subjects"))
			}
		})
	}
	group.Wait()
}

func TestCheckCompilesEveryEnvironment(t *testing.T) {
	options := contract.Options{Path: only("streams: {s: {config: {duplicate_window: 1h}}}\nenvironments: {dev: {streams: {s: {max_age: 1m}}}, prod: }").write(t)}
	compile(t, options)
	bundle, findings := contract.Check(options)
	if bundle != nil || len(findings) != 1 || !strings.HasPrefix(findings[0].Problem, "In the environment dev: ") {
		t.Errorf("got:\n%s", findings)
	}
}

func TestCreatedByReachesTheDefinitionsOfItsOwner(t *testing.T) {
	dir := pair(`
streams: {s: {createdBy: application}, t: , u: {authority: external}}
consumers: {c: {stream: s, createdBy: terraform}}
buckets: {b: {createdBy: application}}
objectStores: {o: {createdBy: application}}`, "streams: {u: {createdBy: application}}").write(t)
	bundle := compile(t, contract.Options{Path: dir, Select: []string{"a"}})
	for id, want := range map[string]topology.Creator{
		"stream/s": topology.ByApplication, "stream/t": "", "consumer/s/c": topology.ByTerraform,
		"bucket/b": topology.ByApplication, "object-store/o": topology.ByApplication, "stream/u": "",
	} {
		if got := object(t, bundle, id).CreatedBy; got != want {
			t.Errorf("%s is created by %q, want %q", id, got, want)
		}
	}
}
