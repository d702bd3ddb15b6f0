package compat_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/compat"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const orders = `asyncapi: 3.1.0
id: urn:orders
info: {title: Orders, version: 1.0.0}
channels:
  events:
    address: orders.{region}
    parameters: {region: {enum: [eu, us]}}
    messages:
      placed:
        payload:
          type: object
          required: [id]
          properties:
            id: {type: string}
            total: {type: integer}
      voided: {payload: {type: string}}
  spare: {address: spare}
operations:
  publish: {action: send, channel: {$ref: '#/channels/events'}}
  idle: {action: send, channel: {$ref: '#/channels/spare'}}
x-nats-contract:
  version: natscontract/v1
  operations:
    publish: {publish: {stream: orders}}
  streams:
    orders: {channels: [events], config: {name: ORDERS, max_msgs: 1000, description: Orders}}
    jobs: {config: {name: JOBS, subjects: [jobs.*], retention: workqueue, consumer_limits: {max_ack_pending: 50}}}
  consumers:
    worker: {stream: jobs, config: {filter_subject: jobs.a}}
  buckets:
    settings:
      config: {history: 5}
      seeds:
        defaults: {set: {secret: hunter2}}
`

const billing = `asyncapi: 3.1.0
id: urn:billing
info: {title: Billing, version: 1.0.0}
channels:
  events: {$ref: 'orders.yaml#/channels/events'}
operations:
  bill: {action: receive, channel: {$ref: '#/channels/events'}}
x-nats-contract:
  version: natscontract/v1
`

func compile(t testing.TB, options contract.Options, files map[string]string) *contract.Bundle {
	t.Helper()
	options.Path, options.AnyBinding = t.TempDir(), true
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(options.Path, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	bundle, findings := contract.Compile(options)
	if bundle == nil {
		t.Fatal(findings)
	}
	return bundle
}

func one(t testing.TB, text string) *contract.Bundle {
	t.Helper()
	return compile(t, contract.Options{}, map[string]string{"orders.yaml": text})
}

// edited applies pairs of old and new text.
func edited(t testing.TB, text string, edits ...string) string {
	t.Helper()
	for pair := range slices.Chunk(edits, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the contract does not hold %q", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

func released(t testing.TB, edits ...string) string {
	t.Helper()
	return edited(t, orders, append(edits, "version: 1.0.0", "version: 1.1.0")...)
}

func lines(d *report.Diff) []string {
	var all []string
	for _, c := range d.Changes {
		all = append(all, fmt.Sprintf("%s %s %s %s: %s", c.Compatibility, c.Kind, c.Contract, c.Item, c.Detail))
	}
	for _, r := range d.Rows {
		all = append(all, fmt.Sprintf("%s %s: %s %s", r.Verdict, r.ID, r.Reason, r.Notes))
	}
	return all
}

// wantLines requires one line for each prefix, and no other.
func wantLines(t *testing.T, d *report.Diff, prefixes ...string) {
	t.Helper()
	if got := lines(d); !slices.EqualFunc(got, prefixes, strings.HasPrefix) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(prefixes, "\n"))
	}
}

type diffCase struct {
	edits, want []string
	options     compat.Options
}

func runCases(t *testing.T, cases map[string]diffCase) {
	t.Helper()
	old := one(t, orders)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			wantLines(t, compat.Compare(old, one(t, released(t, c.edits...)), c.options), c.want...)
		})
	}
}

func TestThePlannerJudgesTheTopology(t *testing.T) {
	const newStream = "  consumers:\n"
	renamed := []string{"worker: {", "successor: {"}
	runCases(t, map[string]diffCase{
		"nothing":       {},
		"safe":          {edits: []string{"max_msgs: 1000", "max_msgs: 2000, num_replicas: 3"}, want: []string{"update stream/ORDERS: num_replicas raised from 1 to 3, max_msgs raised from 1000 to 2000"}},
		"lower limit":   {edits: []string{"history: 5", "history: 1"}, want: []string{"guard-required bucket/settings: limit-reduction: history lowered from 5 to 1 []"}},
		"dropped field": {edits: []string{", description: Orders", ""}, want: []string{"update stream/ORDERS: description removed"}},
		"fixed field":   {edits: []string{"max_msgs: 1000", "max_msgs: 1000, storage: memory"}, want: []string{"migration-required stream/ORDERS: storage is fixed at creation (new memory, old file)"}},
		"seed":          {edits: []string{"hunter2", "hunter3"}, want: []string{"update key/settings/defaults: sets secret []"}},
		"now external":  {edits: []string{"orders: {channels", "orders: {authority: external, channels"}, want: []string{"release stream/ORDERS: now external"}},
		"renamed stream": {edits: []string{"name: ORDERS", "name: SALES"}, want: []string{
			"unproven operation-changed urn:orders operations/publish: its stream was stream/ORDERS, and is stream/SALES",
			"release stream/ORDERS", "blocked stream/SALES: its subjects overlap those of stream ORDERS",
		}},
		"renamed worker": {edits: renamed, want: []string{
			"blocked consumer/JOBS/successor: on a workqueue", "release consumer/JOBS/worker: no longer declared; it stays on the broker [The consumer stays",
		}},
		"retired worker": {
			edits: renamed, options: compat.Options{Retire: []topology.ID{topology.ConsumerID("JOBS", "worker")}},
			want: []string{"create consumer/JOBS/successor", "guard-required consumer/JOBS/worker: delete"},
		},
		"older server": {
			edits: []string{"max_msgs: 1000", "max_msgs: 1000, allow_atomic: true"}, options: compat.Options{Server: topology.V2_11},
			want: []string{"blocked stream/ORDERS: allow_atomic"},
		},
		"copy of a workqueue": {
			edits: []string{newStream, "    copy: {config: {mirror: {name: JOBS}}}\n" + newStream},
			want:  []string{"guard-required stream/copy: source-change: copying by stream/copy drains the workqueue JOBS"},
		},
		"copy of the undeclared": {
			edits: []string{newStream, "    copy: {config: {mirror: {name: OTHER}}}\n" + newStream},
			want:  []string{"unobserved stream/copy: unvisited: stream/OTHER: no contract declares it"},
		},
		"new external stream": {
			edits: []string{newStream, "    OTHER: {authority: external}\n    copy: {config: {mirror: {name: OTHER}}}\n" + newStream + "    reader: {stream: OTHER}\n"},
			want:  []string{"create consumer/OTHER/reader", "create stream/copy: mirror {name: OTHER} [No contract gives the retention of its origin stream/OTHER"},
		},
	})
}

func TestContractChangesAreJudged(t *testing.T) {
	const events, placed = "urn:orders channels/events", "payload-changed urn:orders channels/events/messages/placed: "
	const idle = "  idle: {action: send, channel: {$ref: '#/channels/spare'}}\n"
	runCases(t, map[string]diffCase{
		"channel removed": {edits: []string{idle, "", "  spare: {address: spare}\n", ""}, want: []string{
			"broken channel-removed urn:orders channels/spare", "broken operation-removed urn:orders operations/idle",
		}},
		"channel added":     {edits: []string{"  spare:", "  more: {address: more}\n  spare:"}, want: []string{"proven channel-added urn:orders channels/more"}},
		"address changed":   {edits: []string{"address: spare", "address: other"}, want: []string{"broken address-changed urn:orders channels/spare: from spare to other"}},
		"parameter renamed": {edits: []string{"{region}", "{area}", "{region:", "{area:"}, want: []string{"proven address-changed " + events}},
		"domain narrowed":   {edits: []string{"[eu, us]", "[eu, asia]"}, want: []string{"broken token-domain-narrowed " + events}},
		"domain widened":    {edits: []string{"{enum: [eu, us]}", "{}"}, want: []string{"proven token-domain-widened " + events}},
		"action reversed":   {edits: []string{"idle: {action: send", "idle: {action: receive"}, want: []string{"broken operation-changed urn:orders operations/idle: its action"}},
		"message removed":   {edits: []string{"      voided: {payload: {type: string}}\n", ""}, want: []string{"broken message-removed " + events + "/messages/voided"}},
		"message added":     {edits: []string{"      voided:", "      paid: {}\n      voided:"}, want: []string{"unproven message-added " + events + "/messages/paid"}},
		"message no longer sent": {
			edits: []string{"publish: {action: send,", "publish: {action: send, messages: [{$ref: '#/channels/events/messages/placed'}],"},
			want:  []string{"broken message-removed urn:orders operations/publish/messages/voided"},
		},
		"sender promises more": {edits: []string{"[id]", "[id, total]"}, want: []string{"proven " + placed}},
		"sender promises less": {edits: []string{"[id]", "[]"}, want: []string{"broken " + placed + "existing receivers refuse '{}' (required)"}},
		"property dropped":     {edits: []string{"            total: {type: integer}\n", ""}, want: []string{"unproven " + placed + "no proof that existing receivers accept every message (type at /total)"}},
		"other schema language": {
			edits: []string{"{payload: {type: string}}", "{payload: {schemaFormat: 'application/vnd.apache.avro;version=1.9.0', schema: {type: string}}}"},
			want:  []string{"unproven payload-changed " + events + "/messages/voided: only JSON Schema"},
		},
		"headers": {edits: []string{"      placed:\n", "      placed:\n        headers: {type: object}\n"}, want: []string{"unproven headers-changed"}},
		"access":  {edits: []string{"config: {history", "access: read\n      config: {history"}, want: []string{"unproven access-changed urn:orders bucket/settings"}},
		"adapter": {
			edits: []string{"  buckets:", "  adapters:\n    sum: {kind: aggregation, version: '1', description: Sums., inputSchema: &id '#/components/schemas/Sum', outputSchema: *id}\n  buckets:",
				"x-nats-contract:", "components: {schemas: {Sum: {type: integer}}}\nx-nats-contract:"},
			want: []string{"proven behaviour-added urn:orders adapters/sum"},
		},
	})
}

func TestALinkedPayloadIsJudgedForEachSide(t *testing.T) {
	old := compile(t, contract.Options{}, map[string]string{"orders.yaml": orders, "billing.yaml": billing})
	next := compile(t, contract.Options{}, map[string]string{"orders.yaml": released(t, "[id]", "[id, total]"), "billing.yaml": billing})
	wantLines(t, compat.Compare(old, next, compat.Options{}),
		`broken payload-changed urn:billing channels/events/messages/placed: updated receivers refuse '{"id":"a"}' (required); linked with urn:orders`,
		"broken version-reused urn:billing",
		"proven payload-changed urn:orders channels/events/messages/placed: existing receivers accept all that is sent now; linked with urn:billing")

	ours := contract.Options{Select: []string{"urn:orders"}}
	old = compile(t, ours, map[string]string{"orders.yaml": orders, "billing.yaml": billing})
	wantLines(t, compat.Compare(old, compile(t, ours, map[string]string{"orders.yaml": orders}), compat.Options{}))
}

func TestAVersionStandsForOneContent(t *testing.T) {
	old := one(t, orders)
	resaved := "\ufeff# A comment.\n" + edited(t, orders, "id: {type: string}", "id: {description: Its id., type: string}", "[eu, us]", "[us, eu]")
	if d := compat.Compare(old, one(t, strings.ReplaceAll(resaved, "\n", "\r\n")), compat.Options{}); d.Changed {
		t.Errorf("prose and layout count as changes: %q", lines(d))
	}
	d := compat.Compare(old, one(t, edited(t, orders, "max_msgs: 1000", "max_msgs: 2000")), compat.Options{})
	if wantLines(t, d, "broken version-reused urn:orders info/version", "update stream/ORDERS"); !d.Breaking {
		t.Error("the diff is not breaking")
	}
}

func TestANewIDDoesNotTakeObjectsOver(t *testing.T) {
	const small = "asyncapi: 3.1.0\nid: urn:a\ninfo: {title: A, version: 1.0.0}\nx-nats-contract: {version: natscontract/v1, streams: {S: {}}}\n"
	old, next := one(t, small), one(t, edited(t, small, "urn:a", "urn:b"))
	contracts := []string{"broken contract-removed urn:a", "proven contract-added urn:b"}
	wantLines(t, compat.Compare(old, next, compat.Options{}), append(contracts, "blocked stream/S: it belongs to contract 'urn:a'")...)
	wantLines(t, compat.Compare(old, next, compat.Options{AdoptFrom: []string{"urn:a"}}), append(contracts, "update stream/S: taken over")...)
}

func TestEachBindingIsItsOwnBroker(t *testing.T) {
	in := func(id, binding string) string {
		return "asyncapi: 3.1.0\nid: " + id + "\ninfo: {title: A, version: " + binding + "}\n" +
			"x-nats-contract: {version: natscontract/v1, deployment: {binding: " + binding + "}, streams: {S: {}}}\n"
	}
	old := compile(t, contract.Options{}, map[string]string{"a.yaml": in("urn:a", "east"), "b.yaml": in("urn:b", "west")})
	next := compile(t, contract.Options{}, map[string]string{"a.yaml": in("urn:a", "east"), "b.yaml": in("urn:b", "north")})
	d := compat.Compare(old, next, compat.Options{})
	wantLines(t, d, "create stream/S", "release stream/S")
	if text := d.Table(); !strings.Contains(text, "stream/S (north)") || !strings.Contains(text, "stream/S (west)") {
		t.Errorf("the rows do not name their bindings:\n%s", text)
	}
}

func TestReportsHoldNoTokenSeedOrMarkup(t *testing.T) {
	next := one(t, released(t, "max_msgs: 1000", "max_msgs: 1", "hunter2", "hunter3",
		"  spare:", "  \"a|b\\n<img>\\e[31m\": {address: '@all'}\n  spare:"))
	d := compat.Compare(one(t, orders), next, compat.Options{})
	for _, text := range []string{d.Table(), d.JSON(), d.Markdown()} {
		if strings.Contains(text, "ORDERS@") || strings.Contains(text, "hunter") || strings.Contains(text, "\x1b") || !strings.Contains(text, "limit-reduction") {
			t.Errorf("unfit to publish:\n%s", text)
		}
	}
	if text := d.Markdown(); strings.Contains(text, "<img>") || strings.Contains(text, "@all") || !strings.Contains(text, `a\|b `) {
		t.Errorf("text became markup:\n%s", text)
	}
}

func TestALongSummaryFitsAComment(t *testing.T) {
	var streams strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&streams, "    A_STREAM_WITH_A_LONG_NAME_%d: {}\n", i)
	}
	next := one(t, released(t, "  consumers:\n", streams.String()+"  consumers:\n", "max_msgs: 1000", "max_msgs: 1"))
	text := compat.Compare(one(t, orders), next, compat.Options{}).Markdown()
	if len(text) > 30_000 || !strings.Contains(text, "more rows not shown") || !strings.Contains(text, "limit-reduction") {
		t.Errorf("the summary has %d bytes, and begins:\n%s", len(text), text[:500])
	}
}
