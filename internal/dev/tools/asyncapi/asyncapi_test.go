//go:build asyncapi

// Package asyncapi_test holds our contracts to the AsyncAPI project's own parser. Run it with
// "make test-asyncapi", which provides Node.js and the parser.
package asyncapi_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

var declaresAsyncAPI = regexp.MustCompile(`(?m)^asyncapi:|"asyncapi"\s*:`)

func TestExamplesAreValid(t *testing.T) {
	t.Parallel()
	var contracts []string
	err := filepath.WalkDir("../../../../examples", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			return err
		}
		content, err := os.ReadFile(path)
		if declaresAsyncAPI.Match(content) {
			contracts = append(contracts, path)
		}
		return err
	})
	if err != nil || len(contracts) == 0 {
		t.Fatalf("found %d contracts: %v", len(contracts), err)
	}
	wantValid(t, contracts...)
}

func TestExportIsValid(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	for name, config := range map[string]string{
		"ORDERS":  `{"name": "ORDERS", "subjects": ["orders.*.placed", "orders.*.*.>"], "max_age": 604800000000000, "description": "Say \"hi\": #1 {x}\n- y"}`,
		"odd:{é}": `{"name": "odd:{é}", "subjects": ["$SYSLOG.a-b.*", "a/b.c", "curly.{x}", "what?.#1"]}`,
		"COPY":    `{"name": "COPY", "mirror": {"name": "ORDERS"}}`,
	} {
		b.Must(t, "STREAM.CREATE."+name, config)
	}
	b.Must(t, "CONSUMER.CREATE.ORDERS.billing", `{"stream_name": "ORDERS", "config": {"durable_name": "billing", "ack_policy": "explicit", "filter_subject": "orders.eu.placed"}}`)
	if _, err := b.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "settings", History: 5}); err != nil {
		t.Fatal(err)
	}
	if _, err := b.JS.CreateObjectStore(t.Context(), jetstream.ObjectStoreConfig{Bucket: "invoices"}); err != nil {
		t.Fatal(err)
	}

	w := tftest.With(t, "", nil)
	w.Setenv("NATS_URL", b.URL())
	w.Write("export.yaml", w.Command("export").WantExit(0).WantText("ORDERS", "billing", "settings", "invoices", "channels:").Stdout)
	wantValid(t, w.Path("export.yaml"))
}

func TestParserRejectsAnInvalidDocument(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "untitled.yaml")
	if err := os.WriteFile(file, []byte("asyncapi: 3.1.0\ninfo: {version: 1.0.0}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(validate(t, file)[file], "\n"); !strings.Contains(got, "title") {
		t.Errorf("want an error about the title, got %q", got)
	}
}

func wantValid(t *testing.T, files ...string) {
	t.Helper()
	for file, problems := range validate(t, files...) {
		for _, problem := range problems {
			t.Errorf("%s: %s", file, problem)
		}
	}
}

func validate(t *testing.T, files ...string) map[string][]string {
	t.Helper()
	node := exec.CommandContext(t.Context(), "node", append([]string{"validate.js"}, files...)...)
	node.Stderr = t.Output()
	out, err := node.Output()
	if err != nil {
		t.Fatal(err)
	}
	var problems map[string][]string
	if err := json.Unmarshal(out, &problems); err != nil || len(problems) != len(files) {
		t.Fatalf("want a result for each of %d files, got %s", len(files), out)
	}
	return problems
}
