package contract_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// here marks, in a test's file, where the one finding must point.
const here = "‸"

func unmark(fs files) (files, finding.Position) {
	clean, at := files{}, finding.Position{}
	for name, content := range fs {
		if before, _, ok := strings.Cut(content, here); ok {
			at = finding.Position{File: name, Line: strings.Count(before, "\n") + 1, Column: len([]rune(before[strings.LastIndex(before, "\n")+1:])) + 1}
		}
		clean[name] = strings.Replace(content, here, "", 1)
	}
	return clean, at
}

type mistake struct {
	code    finding.Code
	says    string
	files   files
	options contract.Options
}

func stream(config string) files { return only("streams: {s: {config: {" + config + "}}}") }

func channels(document, profile string) files { return files{"a.yaml": v1("a", document, profile)} }

func pair(a, b string) files { return files{"a.yaml": v1("a", "", a), "b.yaml": v1("b", "", b)} }

func given(name, value string) contract.Options {
	return contract.Options{Parameters: map[string]string{name: value}}
}

var mistakes = map[string]mistake{
	"empty folder":                  {code: finding.NoContract, says: "holds no contract", files: files{"notes.yaml": "a: b"}},
	"missing path":                  {code: finding.NoContract, says: "no such file", options: contract.Options{Path: "gone"}},
	"another document":              {code: finding.NoContract, says: "not an AsyncAPI", files: files{"a.yaml": "‸a: b"}, options: contract.Options{Path: "a.yaml"}},
	"AsyncAPI 1":                    {code: finding.AsyncAPIVersion, says: "npx @asyncapi/cli convert", files: files{"a.yaml": "asyncapi: ‸1.2.0"}},
	"unknown AsyncAPI":              {code: finding.AsyncAPIVersion, says: "2.6.0", files: files{"a.yaml": "asyncapi: ‸2.60.0"}},
	"draft on AsyncAPI 2":           {code: finding.AsyncAPIVersion, says: "natscontract/v1", files: files{"a.yaml": "asyncapi: 2.6.0\nx-nats-contract: {version: ‸0.2.0-draft}"}},
	"AsyncAPI 2 direction":          {code: finding.DirectionMismatch, says: "Write publish here: in AsyncAPI 2", files: v2("channels: {a: {subscribe: {operationId: o}}}", "operations: {o: {‸subscribe: {}}}")},
	"AsyncAPI 2 address":            {code: finding.SubjectGrammar, says: "whole", files: v2("channels:\n  ‸a.b-{id}: {}", "")},
	"AsyncAPI 2 enum":               {code: finding.TokenDomain, says: "single tokens", files: v2("channels: {'a.{x}': {parameters: {x: {schema: {const: ‸b.c}}}}}", "")},
	"AsyncAPI 2 message":            {code: finding.AsyncAPIStructure, says: "a list", files: v2("channels: {a: {publish: {message: {oneOf: ‸{}}}}}", "")},
	"outdented separator":           {code: finding.ProfileStructure, says: "Indent", files: channels("‸separator: /", "")},
	"unquoted key of a channel":     {code: finding.Syntax, says: "Inside [ ]", files: only("streams:\n  s:\n    channels: [lamp/‸{id}/lit]")},
	"version 3 under the name of 2": {code: finding.AsyncAPIStructure, says: "3.0.0", files: v2("channels: {orders: {address: ‸orders.placed}}", "streams: {s: {channels: [orders]}}")},
	"separator":                     {code: finding.ProfileStructure, says: "., /", files: only("separator: ‸slash")},
	"MQTT wildcard":                 {code: finding.ChannelAddress, says: "wildcards + and #", files: v2("channels: {a/+/b: {}}", "separator: /\nstreams: {s: {channels: [‸a/+/b]}}")},
	"only a slash":                  {code: finding.ChannelAddress, says: "not a NATS subject", files: v2("channels: {/: {}}", "separator: /\nstreams: {s: {channels: [‸/]}}")},
	"another's slashes":             {code: finding.ChannelAddress, says: "x-nats-contract in b.yaml", files: files{"a.yaml": v1("a", "channels: {c: {$ref: 'b.yaml#/channels/c'}}", "separator: /\nstreams: {s: {channels: [‸c]}}"), "b.yaml": v1("b", "channels: {c: {address: a/b}}", "")}},
	"first token open":              {code: "STREAM_SUBJECT", says: "enum", files: channels("channels: {c: {address: '{site}.status'}}", "streams: {s: {‸channels: [c]}}")},
	"used Kafka channel":            {code: finding.SubjectGrammar, says: "whole", files: channels("servers: {k: {protocol: kafka}}\nchannels: {c: {address: ‸'a-{id}'}}", "streams: {s: {channels: [c]}}")},
	"hidden parameter":              {code: finding.NetworkReference, says: "no connection", files: channels("channels: {c: {address: 'a.{x}', parameters: {x: {$ref: ‸'https://example.com/x'}}}}", "streams: {s: {channels: [c]}}")},
	"hidden binding":                {code: finding.ReferenceNotFound, says: "no file", files: channels("channels: {c: {address: a, bindings: {$ref: ‸gone.yaml}}}", "streams: {s: {channels: [c]}}")},
	"hidden listed channel":         {code: finding.ReferenceNotFound, says: "no file", files: only("streams: {s: {channels: [{$ref: ‸gone.yaml}]}}")},
	"hidden bucket schema":          {code: finding.NetworkReference, says: "no connection", files: only("buckets: {b: {schema: {properties: {a: {$ref: ‸'https://example.com/x'}}}}}")},
	"hidden title":                  {code: finding.ReferenceNotFound, says: "no file", files: files{"a.yaml": "asyncapi: 3.0.0\ninfo: {$ref: ‸gone.yaml}\nx-nats-contract: {version: natscontract/v1, streams: {s: }}"}},
	"broken file of a channel":      {code: finding.Syntax, says: "quotes", files: files{"a.yaml": v1("a", "channels: {c: {$ref: c.yaml}}", "streams: {s: {channels: [c]}}"), "c.yaml": "address: ‸*.a"}},
	"hidden linked payload":         {code: finding.NetworkReference, says: "no connection", files: v2("channels: {a: {subscribe: {message: {payload: {$ref: ‸'https://example.com/x'}}}, publish: {message: {payload: {}}}}}", "links: [{send: a.subscribe, receive: a.publish}]")},
	"pointer through itself":        {code: finding.ReferenceCycle, says: "circle", files: channels("channels: {c: {$ref: ‸'#/channels/c/d'}}", "streams: {s: {channels: [c]}}")},
	"broken contract":               {code: finding.Syntax, says: "quotes", files: only("streams: {s: {config: {subjects: [‸*.created]}}}")},
	"misspelt profile":              {code: finding.ProfileStructure, says: "top level", files: files{"a.yaml": "asyncapi: 3.0.0\n‸x-nats-contracts: {version: natscontract/v1}"}},
	"indented profile":              {code: finding.ProfileStructure, says: "top level", files: files{"a.yaml": "asyncapi: 3.0.0\ninfo:\n  ‸x-nats-contract: {}"}},
	"outdented streams":             {code: finding.ProfileStructure, says: "Indent", files: channels("‸streams: {s: }", "")},
	"profile version":               {code: finding.ProfileStructure, says: "natscontract/v1", files: files{"a.yaml": "asyncapi: 3.0.0\nx-nats-contract: {version: ‸1}"}},
	"network":                       {code: finding.NetworkReference, says: "no connection", files: channels("channels: {c: {$ref: ‸'https://example.com/c.yaml'}}", "streams: {s: {channels: [c]}}")},
	"dangling":                      {code: finding.ReferenceNotFound, says: `Did you mean "events"?`, files: channels("channels: {events: }\noperations: {o: {action: send, channel: {$ref: ‸'#/channels/event'}}}", "operations: {o: {publish: {api: core}}}")},
	"unquoted pointer":              {code: finding.InvalidPointer, says: "quotes", files: channels("channels:\n  c:\n    ‸$ref: #/components/channels/c", "")},
	"reference cycle":               {code: finding.ReferenceCycle, says: "circle", files: only("streams: {s: {$ref: ‸'#/x-nats-contract/streams/s'}}")},
	"config in itself":              {code: finding.ReferenceCycle, says: "inside itself", files: only("streams: {s: {config: {metadata: {a: &a {$ref: ‸'#/x-nats-contract/streams/s/config/metadata'}}}}}")},
	"beside a $ref":                 {code: finding.ProfileStructure, says: "ignored", files: only("x-a: {}\nstreams: {s: {config: {$ref: ‸'#/x-nats-contract/x-a', max_age: 1h}}}")},
	"one id twice":                  {code: finding.ContractIdentity, says: "a.yaml", files: files{"a.yaml": v1("x", "", ""), "b.yaml": v1("‸x", "", "")}},
	"import cycle":                  {code: finding.ImportCycle, says: "a.yaml imports b.yaml imports a.yaml", files: pair("imports: {b: {path: b.yaml}}", "imports: {‸a: {path: a.yaml}}")},

	"unknown section":          {code: finding.ProfileStructure, says: `Did you mean "objectStores"?`, files: only("‸object_stores: {}")},
	"field out of place":       {code: finding.ProfileStructure, says: "under config", files: only("streams: {s: {‸max_age: 1h}}")},
	"blank authority":          {code: finding.ProfileStructure, says: "empty", files: only("streams:\n  s:\n    authority:‸")},
	"owned artifact":           {code: finding.ProfileStructure, says: "authority", files: files{"a.yaml": v1("a", "", "streams: {‸s: {artifact: s.json}}"), "s.json": savedInfo}},
	"not an artifact":          {code: finding.NativeStream, says: "pointer", files: files{"a.yaml": v1("a", "", "streams: {s: {authority: external, artifact: ‸s.json}}"), "s.json": `{"streams": {}}`}},
	"mirror of a key":          {code: finding.StreamReference, says: "Write S.", files: only("streams: {s: {config: {name: S}}, m: {config: {mirror: {name: ‸s}}}}")},
	"source of a store's key":  {code: finding.StreamReference, says: "Write KV_b.", files: only("buckets: {b: }\nstreams: {m: {config: {sources: [{name: ‸b}]}}}")},
	"bucket's mirror of a key": {code: finding.StreamReference, says: "Write B.", files: only("buckets: {b: {config: {bucket: B}}, m: {config: {mirror: {name: ‸b}}}}")},
	"config in an override":    {code: finding.UnknownField, says: "in its place", files: only("streams: {s: }\nenvironments: {prod: {streams: {s: {‸config: {max_age: 1h}}}}}")},
	"unknown field":            {code: finding.UnknownField, says: `Did you mean "max_age"?`, files: stream("‸maxAge: 1h")},
	"another's name":           {code: finding.UnknownField, says: `Did you mean "ttl"?`, files: only("buckets: {b: {config: {‸max_age: 1h}}}")},
	"nested field":             {code: finding.UnknownField, says: `"cluster"`, files: stream("placement: {‸clutser: a}")},
	"server's field":           {code: finding.UnknownField, says: "server's own", files: only("streams: {s: }\nconsumers: {c: {stream: s, config: {‸direct: true}}}")},
	"ignored field":            {code: finding.UnknownField, says: `"num_replicas"`, files: only("streams: {s: {ignore: [‸replicas]}}")},
	"bare seconds":             {code: finding.AmbiguousDuration, says: "write 1d", files: stream("max_age: ‸86400")},
	"years in seconds":         {code: finding.AmbiguousDuration, says: "seconds, write 2555d;", files: stream("max_age: ‸220752000")},
	"a week in milliseconds":   {code: finding.AmbiguousDuration, says: "milliseconds, write 7d;", files: only("buckets: {b: {config: {ttl: ‸604800000}}}")},
	"a month in milliseconds":  {code: finding.AmbiguousDuration, says: "milliseconds, write 30d;", files: stream("consumer_limits: {inactive_threshold: ‸2592000000}")},
	"years in milliseconds":    {code: finding.AmbiguousDuration, says: "If you mean milliseconds, write 3650d;", files: stream("max_age: ‸'315360000000'")},
	"a wait in milliseconds":   {code: finding.AmbiguousDuration, says: "milliseconds, write 2d;", files: only("streams: {s: }\nconsumers: {c: {stream: s, config: {backoff: [1s, ‸172800000]}}}")},
	"months":                   {code: finding.FieldValue, says: "7d", files: stream("max_age: ‸1M")},
	"too long":                 {code: finding.FieldValue, says: "292 years", files: stream("max_age: ‸200000d")},
	"ambiguous size":           {code: finding.FieldValue, says: "GiB", files: stream("max_bytes: ‸10G")},
	"octal":                    {code: finding.FieldValue, says: "leading zero", files: stream("max_msgs: ‸010")},
	"past 64 bits":             {code: finding.FieldValue, says: "whole number", files: stream("max_msgs: ‸99999999999999999999")},
	"blank value":              {code: finding.FieldValue, says: "no value", files: only("streams:\n  s:\n    config:\n      max_age:‸")},
	"bare tail":                {code: finding.FieldValue, says: "'>'", files: only("streams:\n  s:\n    config:\n      subjects:\n        - ‸>")},
	"enum":                     {code: finding.FieldValue, says: `"workqueue"`, files: stream("retention: ‸WorkQueue")},
	"owner mark":               {code: finding.FieldValue, says: "provider", files: stream("metadata: {‸natscontract.owner: x}")},
	"unlimited wait":           {code: finding.FieldValue, says: "cannot be unlimited", files: only("streams: {s: }\nconsumers: {c: {stream: s, config: {ack_wait: ‸unlimited}}}")},
	"extreme schema number":    {code: finding.LimitExceeded, says: "exponent", files: only("buckets: {b: {schema: {properties: {n: {multipleOf: ‸1e-9999999}}}, seeds: {k: {set: {n: 1}}}}}")},
	"extreme seed":             {code: finding.LimitExceeded, says: "exponent", files: only("buckets: {b: {schema: {properties: {n: {minimum: 0}}}, seeds: {k: {set: {n: ‸1e-9999999}}}}}")},
	"extreme payload number":   {code: finding.LimitExceeded, says: "quotes", files: files{"a.yaml": v1("a", "channels: {c: {messages: {m: {payload: {$ref: s.json}}}}}", ""), "s.json": `{"maximum": ‸1E+9999999}`}},
	"bucket's own text":        {code: "SUBJECT_TRANSFORM", says: `"max_age.*.>"`, files: only("buckets: {b: {config: {republish: {src: '$KV.b.>', ‸dest: 'max_age.*.>'}}}}")},
	"bucket's own amount":      {code: "FIELD_CONFLICT", says: "(marker_ttl is 8d)", files: only("buckets: {b: {config: {mirror: {name: o}, ‸marker_ttl: 8d}}}")},
	"amount as written":        {code: "FIELD_CONFLICT", says: "(duplicate_window is 1w)", files: stream("max_age: 1d, ‸duplicate_window: 1w")},
	"size as written":          {code: finding.FieldValue, says: "(max_value_size is 3000 MB)", files: only("buckets: {b: {config: {‸max_value_size: 3000 MB}}}")},
	"list of durations":        {code: "FIELD_CONFLICT", says: "(backoff is [1s, 8d])", files: only("streams: {s: }\nconsumers: {c: {stream: s, config: {max_deliver: 1, ‸backoff: [1s, 8d]}}}")},
	"bucket name":              {code: "OBJECT_NAME", says: "ASCII", files: only("buckets: {‸a.b: }")},
	"window":                   {code: "FIELD_CONFLICT", says: "max_age", files: stream("max_age: 1m, ‸duplicate_window: 2m")},
	"invariant":                {code: "INVARIANT", says: "authority", files: only("buckets: {b: {config: {‸ttl: 1h}, invariants: [authority]}}")},
	"another's invariant":      {code: "INVARIANT", says: "a.yaml", files: pair("streams: {s: {config: {max_age: 1h}}}", "streams: {s: {authority: external, ‸invariants: [authority]}}")},
	"newer field":              {code: finding.ServerVersion, says: "2.12", files: pair("deployment: {minimumServerVersion: 2.11.0}\nstreams: {s: {config: {‸allow_atomic: true}}}", "deployment: {minimumServerVersion: 2.14.0}")},
	"generated overlap":        {code: "STREAM_OVERLAP", says: "generated from channels", files: orders("streams: {s: {config: {subjects: [orders.eu.>]}}, t: {‸channels: [events]}}")},
	"external creator":         {code: finding.ProfileStructure, says: "authority external", files: only("streams: {s: {authority: external, ‸createdBy: application}}")},
	"unknown creator":          {code: finding.ProfileStructure, says: "application", files: only("buckets: {b: {createdBy: ‸app}}")},
	"external seeds":           {code: "SEED_BUCKET", says: "never written", files: only("buckets: {b: {authority: external, ‸seeds: {k: {set: a}}}}")},

	"stream key":         {code: finding.StreamReference, says: `Did you mean "orders"?`, files: only("streams: {orders: }\nconsumers: {c: {stream: ‸ORDERS}}")},
	"contract id":        {code: finding.ReferenceNotFound, says: "imports", files: only("consumers: {c: {stream: {contract: ‸other, stream: s}}}")},
	"other binding":      {code: finding.StreamReference, says: "deployment.account", options: contract.Options{Binding: "edge"}, files: pair("deployment: {binding: hub}\nstreams: {s: }", "deployment: {binding: edge}\nconsumers: {c: {stream: ‸{contract: a, stream: s}}}")},
	"two owners":         {code: finding.OwnerConflict, says: "already owned by a", files: pair("streams: {s: }", "streams: {‸t: {config: {name: s}}}")},
	"two kinds":          {code: finding.OwnerConflict, says: "one kind", files: only("streams: {KV_b: }\nbuckets: {‸b: }")},
	"externals differ":   {code: finding.ExternalMismatch, says: "in history", files: pair("buckets: {b: {authority: external, config: {history: 2}}}", "buckets: {‸b: {authority: external, config: {history: 3, ttl: 1h}}}")},
	"not captured":       {code: finding.StreamCapture, says: "orders.*.*", files: orders("streams: {s: {config: {subjects: [orders.eu.*]}}}\noperations: {publish: {publish: {stream: ‸s}}}")},
	"never acknowledged": {code: finding.StreamCapture, says: "no_ack", files: orders("streams: {s: {channels: [events], config: {no_ack: true}}}\noperations: {publish: {publish: {stream: ‸s}}}")},
	"not delivered":      {code: finding.ConsumerChannel, says: "orders.asia.>", files: orders("streams: {s: {config: {subjects: [orders.>]}}}\nconsumers: {c: {stream: s, config: {filter_subject: orders.asia.>}}}\noperations: {listen: {subscribe: {consumer: ‸c}}}")},
	"core with a stream": {code: finding.ProfileStructure, says: "api core", files: orders("streams: {s: }\noperations: {publish: {publish: {api: core, ‸stream: s}}}")},
	"slashes":            {code: finding.ChannelAddress, says: `user.{id}.signup, add the line "separator: /" to x-nats-contract.`, files: channels("channels: {c: {address: 'user/{id}/signup'}}", "streams: {s: {channels: [‸c]}}")},
	"slash in a token":   {code: finding.ChannelAddress, says: "user.signup", files: channels("channels: {c: {address: user/signup}}", "streams: {s: {channels: [‸c]}}")},
	"no address":         {code: finding.ChannelAddress, says: "no address", files: channels("channels: {c: {address: null}}", "streams: {s: {channels: [‸c]}}")},
	"part of a token":    {code: finding.SubjectGrammar, says: "whole", files: channels("channels: {c: {address: ‸'a.b-{id}'}}", "streams: {s: {channels: [c]}}")},
	"unquoted address":   {code: finding.AsyncAPIStructure, says: "quotes", files: channels("channels: {c: {address: ‸{tenant}}}", "streams: {s: {channels: [c]}}")},
	"stray parameter":    {code: finding.ParameterMapping, says: `"region"`, files: channels("channels: {c: {address: 'a.{region}', parameters: {‸regoin: {enum: [eu]}}}}", "")},
	"wildcard in enum":   {code: finding.TokenDomain, says: "single tokens", files: channels("channels: {c: {address: 'a.{x}', parameters: {x: {enum: ‸[eu, '*']}}}}", "")},
	"AsyncAPI 2 action":  {code: finding.AsyncAPIStructure, says: "action: send", files: channels("channels: {c: }\noperations: {o: {action: ‸publish, channel: {$ref: '#/channels/c'}}}", "operations: {o: {publish: }}")},
	"partial overlap":    {code: finding.UnlinkedChannelOverlap, says: "a.yaml", files: files{"a.yaml": v1("a", orderChannels, ""), "b.yaml": v1("b", "channels: {c: {address: ‸'orders.eu.{e}'}}", "")}},
	"sent wildcard":      {code: finding.ChannelOverlap, says: "only receives", files: channels("channels: {b: {address: a.b}, c: {address: ‸a.*}}\noperations: {o: {action: send, channel: {$ref: '#/channels/c'}}}", "")},

	"environment":        {code: finding.EnvironmentUnknown, says: `"prod"`, files: only("environments: {prod: }"), options: contract.Options{Environment: "prd"}},
	"unused environment": {code: finding.UnknownField, says: "num_replicas", files: only("streams: {s: }\nenvironments: {prod: {streams: {s: {‸num_replica: 3}}}}")},
	"overridden key":     {code: finding.StreamReference, says: `"orders"`, files: only("streams: {orders: }\nenvironments: {prod: {streams: {‸order: {}}}}")},
	"select":             {code: finding.SelectUnknown, says: `"urn:orders"`, files: only(""), options: contract.Options{Select: []string{"orders"}}},
	"binding":            {code: finding.BindingUnknown, says: "hub", files: only("deployment: {binding: hub}"), options: contract.Options{Binding: "edge"}},
	"two bindings":       {code: finding.BindingAmbiguous, says: "edge, hub", files: pair("deployment: {binding: hub}\nstreams: {s: }", "deployment: {binding: edge}\nstreams: {s: }")},
	"unbound":            {code: finding.ParameterUnbound, says: "--parameter tenant=", files: only("buckets: {b: {config: {bucket: ‸'b_{tenant}'}}}")},
	"unbound and needed": {code: finding.ParameterUnbound, says: "tenant", options: contract.Options{Select: []string{"b"}}, files: pair("streams: {s: {config: {name: ‸'{tenant}'}}}", "consumers: {c: {stream: {contract: a, stream: s}}}")},
	"misspelt parameter": {code: finding.ParameterUnused, says: `"region"`, files: orders(""), options: given("regoin", "eu")},
	"value outside enum": {code: finding.ParameterValue, says: "eu", files: channels("channels: {c: {address: ‸'a.{x}', parameters: {x: {enum: [eu]}}}}", ""), options: given("x", "us")},
}

func TestEachMistakeGivesOneFindingWithItsPlaceAndFix(t *testing.T) { wantEachMistake(t, mistakes) }

func wantEachMistake(t *testing.T, mistakes map[string]mistake) {
	documented := readFile(t, findingsGuide)
	for name, m := range mistakes {
		t.Run(name, func(t *testing.T) {
			clean, at := unmark(m.files)
			dir := clean.write(t)
			m.options.Path = filepath.Join(dir, m.options.Path)
			bundle, findings := contract.Compile(m.options)
			wantCodes(t, findings, m.code)
			if at.File = filepath.Join(dir, at.File); at.Line == 0 {
				at.File = m.options.Path
			}
			f := findings[0]
			if bundle != nil || f.Position != at || f.Fix == "" || !strings.Contains(f.String(), m.says) {
				t.Errorf("want %q at %s, got %s", m.says, at, f)
			}
			if !strings.Contains(documented, "`"+string(f.Code)+"`") {
				t.Errorf("%s is not in the guide", f.Code)
			}
		})
	}
}

func TestMistakesComeAllAtOnce(t *testing.T) {
	_, findings := contract.Compile(contract.Options{Path: orders(`
streams:
  s: {channels: [events], config: {max_age: 1m, duplicate_window: 1h, storge: file}}
  t: {config: {max_bytes: lots}}
consumers:
  c: {stream: gone, config: {idle_heartbeat: 5s}}
operations:
  listen: {publish: {api: core}}`).write(t)})
	wantCodes(t, findings, finding.UnknownField, finding.FieldValue, finding.StreamReference, finding.DirectionMismatch, "FIELD_CONFLICT", "PUSH_PULL")
}

func TestNoParameterValueAddsAWildcardOrToken(t *testing.T) {
	dir := stream("subjects: ['a.{x}'], subject_transform: {src: 'a.*', dest: 'b.{x}'}").write(t)
	for _, value := range []string{"", "*", ">", "a.b", "a b", "a\n", "a*", "{y}", "$1", "{{wildcard(1)}}", "\x00", "\xff"} {
		options := given("x", value)
		options.Path = dir
		_, findings := contract.Compile(options)
		wantCodes(t, findings, finding.ParameterValue)
	}
}

func TestFindingsHoldNoSeedValue(t *testing.T) {
	const schema = "schema: {properties: {a: {enum: [x]}, b: {pattern: '^x'}, c: {type: integer}}}, "
	for _, bucket := range []string{
		schema + "seeds: {k: {set: {a: SECRET, b: SECRET, c: SECRET, d: SECRET}}}", "seeds: {k: SECRET}", "seeds: [SECRET]", "seeds: {k: {put: SECRET}}",
		"seeds: {k: {set: [SECRET]}}", "seeds: {k: {set: SECRET, fill: SECRET}}", "seeds: {k: {set: *SECRET}}", "seeds: {k: {set: !SECRET a}}",
		`seeds: {k: {set: "SECRET\q"}}`, "seeds: {k: {set: {a: SECRET, a: SECRET}}}", "seeds: {'k.*': {set: SECRET}}", "seeds: {k: {set: !!int SECRET, fill: 1}}",
		"config: {max_value_size: 5}, seeds: {k: {set: SECRET}}",
	} {
		_, findings := contract.Compile(contract.Options{Path: only("buckets: {b: {" + bucket + "}}").write(t)})
		if !findings.Failed() || strings.Contains(findings.String(), "SECRET") {
			t.Errorf("%s gives:\n%s", bucket, cmp.Or(findings.String(), "no finding"))
		}
	}
}

func TestWarningsLetTheBundleCompile(t *testing.T) {
	fs := pair("environments: {prod: }\nstreams: {s: {authority: external, artifact: s.json}}", "environments: {production: }")
	fs["s.json"] = `{"name": "s", "newer_field": true}`
	bundle, findings := contract.Compile(contract.Options{Path: fs.write(t), Environment: "prod"})
	if wantCodes(t, findings, finding.UnknownField, finding.EnvironmentUnknown); bundle == nil {
		t.Error("no bundle")
	}
}

func TestFindingsAreCutShort(t *testing.T) {
	var many strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&many, "  s%d: {config: {max_age: 5}}\n", i)
	}
	_, findings := contract.Compile(contract.Options{Path: only("streams:\n" + many.String()).write(t)})
	if len(findings) != finding.Max+1 || findings[finding.Max].Code != finding.TooManyFindings {
		t.Errorf("%d findings", len(findings))
	}
}

func TestNativeDurationsStillLoad(t *testing.T) {
	fs := only(`
streams:
  s: {config: {max_age: 1500000000, duplicate_window: 1000000000}}
  t: {config: {max_age: 31536000000000001, duplicate_window: 120000000000}}
  saved: {authority: external, artifact: saved.json}
consumers:
  c: {stream: s, config: {backoff: [100000000, 337500000, 2700000000, 1111111111], max_expires: 250000000, inactive_threshold: 0}}`)
	fs["saved.json"] = `{"name": "saved", "max_age": 604800000}`
	if got := object(t, compile(t, contract.Options{Path: fs.write(t)}), "stream/saved").Stream().MaxAge; got != 604800*time.Microsecond {
		t.Errorf("max_age is %s", got)
	}
}
