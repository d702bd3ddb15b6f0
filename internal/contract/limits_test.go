package contract_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// levels returns count lines that each hold, nine times, what use gives for the line before.
func levels(count int, line, use string) string {
	var text strings.Builder
	fmt.Fprintf(&text, line, 0, "end")
	for i := 1; i < count; i++ {
		fmt.Fprintf(&text, line, i, strings.TrimSuffix(strings.Repeat(fmt.Sprintf(use, i-1)+", ", 9), ", "))
	}
	return text.String()
}

func pastLimits() map[string]files {
	const head = "asyncapi: 3.0.0\n"
	references := levels(12, "x-%d: [%s]\n", "{$ref: '#/x-%d'}")
	var chain, nested, aliases, buckets strings.Builder
	for i := range 2 * document.MaxReferenceDepth {
		fmt.Fprintf(&chain, "x-%d: {$ref: '#/x-%d'}\n", i, i+1)
		fmt.Fprintf(&nested, "x-%d: [{$ref: '#/x-%d'}]\n", i+1, i)
		fmt.Fprintf(&aliases, "x-%d: &a%[1]d [*a%d]\n", i+1, i)
		fmt.Fprintf(&buckets, "  b%d: {schema: {$ref: '#/x-schema'}}\n", i)
	}
	return map[string]files{
		"size":               {"a.yaml": head + "#" + strings.Repeat("x", document.MaxFileSize)},
		"values":             {"a.yaml": head + "x-a: [" + strings.Repeat("1,", 7<<20) + "]"},
		"flow nesting":       {"a.yaml": head + "x-a: " + strings.Repeat("[", 1<<20)},
		"block nesting":      {"a.yaml": head + "x-a:\n" + strings.Repeat("- ", 1<<20)},
		"JSON nesting":       {"a.json": `{"asyncapi": ` + strings.Repeat("[", 1<<20)},
		"valid JSON nesting": {"a.json": `{"asyncapi": ` + strings.Repeat("[", 101) + strings.Repeat("]", 101) + "}"},
		"aliases":            {"a.yaml": head + levels(12, "x-%d: &a%[1]d [%[2]s]\n", "*a%d")},
		"long aliases":       {"a.yaml": head + "x-a: &a " + strings.Repeat("x", 1<<20) + "\nx-b: [" + strings.Repeat("*a, ", 100) + "]"},
		"nested aliases":     {"a.yaml": head + "x-0: &a0 []\n" + aliases.String()},
		"references":         {"a.yaml": head + references},
		"reference chain":    {"a.yaml": head + chain.String()},
		"nested references":  {"a.yaml": head + "x-0: []\n" + nested.String()},
		"profile references": {"a.yaml": v1("a", "", "streams: {s: {config: {subjects: {$ref: 'b.yaml#/x-11'}}}}"), "b.yaml": references},
		"bucket schemas":     {"a.yaml": v1("a", "x-schema: {description: "+strings.Repeat("x", 1<<20)+"}", "buckets:\n"+buckets.String())},
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	for name, fs := range pastLimits() {
		t.Run(name, func(t *testing.T) {
			options := contract.Options{Path: fs.write(t)}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, findings := contract.Compile(options)
			runtime.ReadMemStats(&after)
			wantCodes(t, findings, finding.LimitExceeded)
			if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 256 {
				t.Errorf("refusing it allocated %d MiB", allocated)
			}
		})
	}
}

func BenchmarkRefusal(b *testing.B) {
	for name, fs := range pastLimits() {
		b.Run(name, func(b *testing.B) {
			options := contract.Options{Path: fs.write(b)}
			b.ReportAllocs()
			for b.Loop() {
				contract.Compile(options)
			}
		})
	}
}

func TestSchemasThatAllReferToEachOtherStaySmall(t *testing.T) {
	var all, schemas strings.Builder
	for i := range 40 {
		fmt.Fprintf(&all, "{$ref: '#/x-%d'}, ", i)
	}
	for i := range 40 {
		fmt.Fprintf(&schemas, "x-%d: {anyOf: [%s]}\n", i, &all)
	}
	bundle := compile(t, contract.Options{Path: channels(schemas.String()+"channels: {c: {messages: {m: {payload: {$ref: '#/x-0'}}}}}", "").write(t)})
	if text, err := bundle.Contracts[0].Channels[0].Messages[0].Payload.JSON(); err != nil || len(text) > 100_000 {
		t.Errorf("%d bytes, %v", len(text), err)
	}
}

// readerSamples returns contracts of AsyncAPI 2, of several protocols, and with references that cannot be followed.
func readerSamples() []files {
	return []files{v2(lamps, lampsProfile), channels(mixedProtocols, mixedProfile), channels(hiddenPayloads, "streams: {s: {channels: [c]}}")}
}

func FuzzCompile(f *testing.F) {
	for _, m := range mistakes {
		clean, _ := unmark(m.files)
		for _, content := range clean {
			f.Add(content)
		}
	}
	for _, content := range estate(8, 1, "3.1.0") {
		f.Add(content)
	}
	for _, fs := range readerSamples() {
		f.Add(fs["a.yaml"])
	}
	for _, c := range addresses {
		f.Add(addressContract(c.a, c.b, c.profile)["a.yaml"])
	}
	name := filepath.Join(f.TempDir(), "a.yaml")
	f.Fuzz(func(t *testing.T, content string) {
		if strings.Contains(content, "..") || strings.Contains(content, "%") || strings.Contains(content, `\`) {
			t.Skip("a reference must not leave the test's folder")
		}
		writeFile(t, name, content)
		wantAnAnswer(t, contract.Options{Path: name})
	})
}

// wantAnAnswer requires a usable bundle or complete findings, whatever the input.
func wantAnAnswer(t *testing.T, options contract.Options) {
	t.Helper()
	bundle, findings := contract.Check(options)
	if (bundle == nil) != findings.Failed() {
		t.Fatalf("bundle %v with findings:\n%s", bundle != nil, findings)
	}
	for _, found := range findings {
		if found.File == "" || found.Fix == "" || strings.Contains(found.String(), "\n") {
			t.Fatalf("incomplete finding: %s", found)
		}
	}
	if bundle == nil {
		return
	}
	for _, c := range bundle.Contracts {
		for _, ch := range c.Channels {
			for _, m := range ch.Messages {
				if m.Payload != nil {
					if text, err := m.Payload.Canonical(); err == nil && !json.Valid(text) {
						t.Fatalf("the payload of %s is %s", m.Key, text)
					}
				}
			}
		}
	}
	if bundle.Definitions != nil {
		if _, err := topology.DecodeDefinitions(bundle.Definitions.Encode()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnyValueOfAnyKindGetsAnAnswer(t *testing.T) {
	t.Parallel()
	fs := guideFiles(t)
	fs["legacy.json"] = savedInfo
	replaceEachValue(t, contract.Options{Path: fs.write(t), Parameters: map[string]string{"tenant": "acme"}}, "orders.yaml", "billing.yaml", "legacy.json")
	for _, fs := range readerSamples() {
		replaceEachValue(t, contract.Options{Path: fs.write(t)}, "a.yaml")
	}
}

func replaceEachValue(t *testing.T, options contract.Options, names ...string) {
	kinds := decode(t, `[null, -2, "", "a..{b", [], [null, {}], {}, {"a": []}, {"$ref": "#"}, {"$ref": "#/gone"}]`).([]any)
	for _, name := range names {
		name = filepath.Join(options.Path, name)
		original, root := readFile(t, name), readTree(t, name)
		eachMapping(root, "", func(m tree, _ string) {
			for _, key := range slices.Sorted(maps.Keys(m)) {
				value := m[key]
				for _, m[key] = range kinds {
					writeFile(t, name, encode(t, root))
					wantAnAnswer(t, options)
				}
				m[key] = value
			}
		})
		writeFile(t, name, original)
	}
}
