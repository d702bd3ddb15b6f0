package contract_test

import (
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func TestParameterCompilesAsItsValueWrittenInPlace(t *testing.T) {
	const stream, seed = "streams: {s: {config: {%}}}", "buckets: {b: {seeds: {k: {set: %}}}}"
	const typed = "buckets: {b: {schema: {properties: {n: {type: integer}, s: {type: string}, e: {enum: [1, 2]}, l: {items: {type: boolean}}}}, seeds: {k: {set: %}}}}"
	for _, c := range []struct{ in, written, value, literal string }{
		{stream, "max_age: {$parameter: p, default: 1h}", "7d", "max_age: 7d"},
		{stream, "max_age: {$parameter: p, default: 1h}", "", "max_age: 1h"},
		{stream, "max_age: {$parameter: p, default: null}", "", ""},
		{stream, "max_bytes: {$parameter: p}", "1.5GiB", "max_bytes: 1.5GiB"},
		{stream, "deny_purge: {$parameter: p}", "true", "deny_purge: true"},
		{stream, "name: {$parameter: p}", "N", "name: N"},
		{stream, "description: {$parameter: p}", "a: {b} #c", "description: 'a: {b} #c'"},
		{stream, "subjects: {$parameter: p, default: [a]}", `["a.>", "b"]`, "subjects: [a.>, b]"},
		{stream, "subjects: [a, {$parameter: p}]", "b.*", "subjects: [a, b.*]"},
		{stream, "metadata: {team: {$parameter: p}}", "007", "metadata: {team: '007'}"},
		{stream, "placement: {$parameter: p}", `{"tags": ["ssd"]}`, "placement: {tags: [ssd]}"},
		{stream, "sources: [{name: O, opt_start_seq: {$parameter: p}}]", "5", "sources: [{name: O, opt_start_seq: 5}]"},
		{"streams: {s: }\nconsumers: {c: {stream: s, config: {%}}}", "name: {$parameter: p}", "n", "name: n"},
		{"buckets: {b: {config: {%}}}", "history: {$parameter: p}", "9", "history: 9"},
		{seed, "{a: {$parameter: p}}", "5", "{a: '5'}"},
		{seed, "{a: {$parameter: p, default: 1}}", "5", "{a: 5}"},
		{seed, "{$parameter: p}", "some text", "some text"},
		{seed, "{$parameter: p, default: {a: 1}}", `{"b": [true]}`, "{b: [true]}"},
		{typed, "{n: {$parameter: p}, s: {$parameter: p}, e: {$parameter: p}}", "2", "{n: 2, s: '2', e: 2}"},
		{typed, "{l: [{$parameter: p}]}", "true", "{l: [true]}"},
	} {
		t.Run(c.written, func(t *testing.T) {
			got := compile(t, contract.Options{Documents: only(strings.Replace(c.in, "%", c.written, 1)), Parameters: map[string]string{"p": c.value}})
			want := compile(t, contract.Options{Documents: only(strings.Replace(c.in, "%", c.literal, 1))})
			if got.Definitions.Encode() != want.Definitions.Encode() {
				t.Errorf("with %q it differs from %s", c.value, c.literal)
			}
		})
	}
}

func TestEnvironmentReplacesAParameterWhole(t *testing.T) {
	fs := only(`
streams: {s: {config: {max_msgs: {$parameter: base, default: 1}}}}
environments: {prod: {streams: {s: {max_msgs: {$parameter: prod}}}}}`)
	options := contract.Options{Documents: fs, Environment: "prod", Parameters: map[string]string{"base": "2"}}
	_, findings := contract.Compile(options)
	wantCodes(t, findings, finding.ParameterUnbound)
	options.Parameters["prod"] = "3"
	for options.Environment = range map[string]bool{"": true, "prod": true} {
		want := map[string]int64{"": 2, "prod": 3}[options.Environment]
		if got := object(t, compile(t, options), "stream/s").Stream().MaxMsgs; got != want {
			t.Errorf("in %q, max_msgs is %d", options.Environment, got)
		}
	}
}

func TestMistakeInAParameterHasItsPlaceAndNeverQuotesASeed(t *testing.T) {
	for _, c := range []struct {
		fs          files
		value, want string
	}{
		{stream("max_age: {$parameter: p}"), "soon", `[FIELD_VALUE] max_age takes a duration of up to 292 years, but this is "soon". The value is that of the parameter p.`},
		{stream("max_age: {$parameter: p}"), "", "[PARAMETER_UNBOUND] The parameter p has no value and no default."},
		{stream("max_age: {$parameter: p, default: soon}"), "1h", `[FIELD_VALUE] max_age takes a duration of up to 292 years, but this is "soon". Write`},
		{stream("max_age: {$parameter: p, defaults: 1h}"), "1h", `Did you mean "default"?`},
		{stream("max_age: {$parameter: p, default: {$parameter: q}}"), "1h", "holds another $parameter"},
		{only("buckets: {b: {config: {history: {$parameter: p}}}}"), "100", "(history is 100). The value is that of the parameter p."},
		{stream("subjects: {$parameter: p}"), "a,b", "[PARAMETER_VALUE] The parameter p must be a list here"},
		{stream("name: 'S_{p}', description: {$parameter: p}"), "a b", "not one plain token"},
		{only("buckets: {b: {seeds: {k: {set: {a: {$parameter: p, default: 1}}}}}}"), "hunter2", "[PARAMETER_VALUE] The parameter p must be a number here"},
		{only("buckets: {b: {schema: {properties: {a: {enum: [x]}}}, seeds: {k: {set: {a: {$parameter: p}}}}}}"), "hunter2", "[SEED_SCHEMA]"},
	} {
		bundle, findings := contract.Compile(contract.Options{Documents: c.fs, Parameters: map[string]string{"p": c.value}})
		if text := findings.String(); bundle != nil || len(findings) != 1 || !strings.Contains(text, c.want) || strings.Contains(text, "hunter2") {
			t.Errorf("want %s, got:\n%s", c.want, findings)
		}
	}
}

func TestAnotherTeamsParameterIsLeftUncompared(t *testing.T) {
	options := selectBilling(t, teams(files{"orders.yaml": v1("urn:orders", "", `
streams: {ORDERS: {config: {max_age: {$parameter: age, default: 1d}, max_msgs: {$parameter: count}, storage: memory}}}
buckets: {b: {seeds: {k: {set: {$parameter: secret}}}}}`)}))
	if ignored := object(t, compile(t, options), "stream/ORDERS").Ignore; ignored != topology.StreamTable.Set("max_age", "max_msgs") {
		t.Errorf("it ignores %v", topology.StreamTable.Names(ignored))
	}
}
