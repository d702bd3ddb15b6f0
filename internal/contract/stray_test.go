package contract_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

func TestADamagedContractIsNeverPassedOver(t *testing.T) {
	whole := v1("urn:b", orderChannels, "streams: {b: }")
	head, profile, _ := strings.Cut(whole, "x-nats-contract:")
	profile = "x-nats-contract:" + profile
	indent := func(text, by string) string {
		return by + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+by) + "\n"
	}
	for name, content := range map[string]string{
		"emptied":                 "",
		"blank":                   "\ufeff \n",
		"zeroed":                  strings.Repeat("\x00", 64),
		"cut in the first key":    whole[:5],
		"cut before a late key":   "info: {title: B, version: 1}\nchannels: {}\n",
		"cut and broken":          "info: {title: B, version: 1}\nchannels: {a: ",
		"commented out":           indent(whole, "# "),
		"both keys mistyped":      strings.NewReplacer("asyncapi", "asyncAPI", "x-nats-contract", "x-nats").Replace(whole),
		"all under one key":       "contract:\n" + indent(whole, "  "),
		"in a list":               "-\n" + indent(whole, "  "),
		"key and version wrong":   strings.NewReplacer("x-nats-contract", "x-nats-contracts", "natscontract/v1", "v1").Replace(whole),
		"key wrong, no version":   head + "X_NATS_CONTRACT: {streams: {b: }}",
		"indented twice":          head + "components:\n  x-a:\n" + indent(profile, "    "),
		"indented into a text":    head + "x-notes: |\n  Some words.\n" + indent(profile, "  "),
		"a second, mistyped":      whole + "x-nats-contrat: {streams: {c: }}",
		"a second, on a channel":  strings.Replace(whole, "    address:", "    x-nats-contract: {stream: b}\n    address:", 1),
		"a profile that is alone": "version: natscontract/v1\nstreams: {b: }",
	} {
		t.Run(name, func(t *testing.T) {
			dir := files{"a.yaml": v1("urn:a", "", "streams: {a: }"), "b.yaml": whole}.write(t)
			locked := files{"a.yaml": v1("urn:a", "", "streams: {a: }"), "b.yaml": whole}.write(t)
			lock(t, locked)
			writeFile(t, filepath.Join(dir, "b.yaml"), content)
			writeFile(t, filepath.Join(locked, "b.yaml"), content)
			if bundle, findings := contract.Compile(contract.Options{Path: dir}); bundle != nil || !strings.Contains(findings.String(), "b.yaml") {
				t.Errorf("compiled, with:\n%s", findings)
			}
			for _, path := range []string{dir, locked} {
				if locking, _ := contract.Lock(path); locking != nil {
					t.Errorf("%s was locked", path)
				}
			}
		})
	}
}

func TestUnrelatedFilesMayShareTheFolder(t *testing.T) {
	compile(t, contract.Options{Path: files{
		"a.yaml":               "asyncapi: 3.1.0\ninfo: {title: A, version: 1}\nx-nats-contract: {$ref: profile.yaml}",
		"profile.yaml":         "version: natscontract/v1\nstreams: {a: }",
		"editor.json":          readFile(t, "../../examples/natscontract.schema.json"),
		"workflow.yml":         readFile(t, "../../examples/pull-request/nats.yml"),
		"package.json":         `{"devDependencies": {"@asyncapi/parser": "3.4.0", "asyncapi": "3.0.0"}}`,
		"tsconfig.json":        "{\n// comment\n\"strict\": true}",
		"openapi.yaml":         "openapi: 3.1.0\nid: x\ninfo: {title: A, version: 1}",
		"values.yaml":          "# Nothing is set here.\n",
		"manifests.yaml":       "kind: A\n---\nkind: B\n",
		"template.yaml":        "name: {{ .Values.name }}\n{{- end }}",
		"asyncapi-common.yaml": "channels: {a: {address: a}}",
		"empty.json":           "[]",
	}.write(t)})
}

func TestADocumentsOwnNamesAreNotTakenForTheProfile(t *testing.T) {
	for _, key := range []string{"correlationId", "parcelCreated", "subscribe.message", "nats-contract", "xNatsContract"} {
		document := "channels: {c: {messages: {" + key + ": {$ref: '#/x-message'}}}}\nx-message: {}\nx-correlation-id: {$ref: '#/x-message'}"
		compile(t, contract.Options{Path: files{"plain.yaml": "asyncapi: 3.0.0\n" + document, "b.yaml": v1("b", document, "")}.write(t)})
	}
}

func TestADamagedContractIsFoundThoughAPayloadRefersToIt(t *testing.T) {
	for _, content := range []string{"", "info: {title: B, version: 1}\nchannels: {}", "info: {title: B, version: 1}\nchannels: {a: "} {
		fs := channels("channels: {c: {messages: {m: {$ref: 'b.yaml#/components/messages/m'}}}}", "")
		fs["b.yaml"] = content
		if bundle, findings := contract.Compile(contract.Options{Path: fs.write(t)}); bundle != nil || !slices.Contains(codes(findings), finding.NoContract) {
			t.Errorf("%q gives:\n%s", content, findings)
		}
	}
}
