package contract_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

type files map[string]string

func (fs files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range fs {
		writeFile(t, filepath.Join(dir, name), content)
	}
	return dir
}

func writeFile(t testing.TB, name, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// v1 returns a contract with the given top-level lines, and the given lines inside its profile.
func v1(id, document, profile string) string {
	return "asyncapi: 3.1.0\nid: " + id + "\ninfo: {title: Test, version: 1.0.0}\n" + document +
		"\nx-nats-contract:\n  version: natscontract/v1\n  " + strings.ReplaceAll(strings.TrimSpace(profile), "\n", "\n  ") + "\n"
}

const orderChannels = `channels:
  events:
    address: orders.{region}.{event}
    parameters: {region: {enum: [eu, us]}, event: {}}
operations:
  publish: {action: send, channel: {$ref: '#/channels/events'}}
  listen: {action: receive, channel: {$ref: '#/channels/events'}}`

// orders returns a bundle of one contract with the channel and operations above.
func orders(profile string) files {
	return files{"orders.yaml": v1("urn:orders", orderChannels, profile)}
}

// only returns a bundle of one contract with no channels.
func only(profile string) files { return files{"orders.yaml": v1("urn:orders", "", profile)} }

func compile(t testing.TB, options contract.Options) *contract.Bundle {
	t.Helper()
	bundle, findings := contract.Compile(options)
	if len(findings) > 0 {
		t.Fatalf("findings:\n%s", findings)
	}
	return bundle
}

func object(t testing.TB, bundle *contract.Bundle, id string) *topology.Object {
	t.Helper()
	parsed, err := topology.ParseID(id)
	if err != nil {
		t.Fatal(err)
	}
	o := bundle.Definitions.Object(parsed)
	if o == nil {
		t.Fatalf("there is no %s", id)
	}
	return o
}

func codes(findings contract.Findings) []finding.Code {
	var all []finding.Code
	for _, f := range findings {
		all = append(all, f.Code)
	}
	return all
}

func wantCodes(t testing.TB, findings contract.Findings, want ...finding.Code) {
	t.Helper()
	if !slices.Equal(codes(findings), want) {
		t.Fatalf("want %v, got:\n%s", want, findings)
	}
}

// lock locks a folder as the lock command does, and returns the names of the files that it wrote.
func lock(t testing.TB, dir string) []string {
	t.Helper()
	locking, findings := contract.Lock(dir)
	if locking == nil {
		t.Fatalf("not locked:\n%s", findings)
		return nil
	}
	var written []string
	for _, r := range locking.Rewrites {
		if err := r.Write(); err != nil {
			t.Fatal(err)
		}
		written = append(written, filepath.Base(r.Path))
	}
	return written
}

// referenceBundle returns a copy of the public profile's reference bundle.
func referenceBundle(t testing.TB) string {
	t.Helper()
	shared := os.Getenv("NATSCONTRACT_SHARED")
	if shared == "" {
		t.Skip("NATSCONTRACT_SHARED does not name the folder that holds reference-bundle")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(shared, "reference-bundle"))); err != nil {
		t.Fatal(err)
	}
	return dir
}

// wantFinding requires one finding at the mark in the files, or none for the empty code.
func wantFinding(t *testing.T, run func(contract.Options) (*contract.Bundle, contract.Findings), fs files, code finding.Code, severity finding.Severity, says string) {
	t.Helper()
	clean, at := unmark(fs)
	bundle, findings := run(contract.Options{Path: clean.write(t), AnyBinding: true})
	if code == "" {
		wantCodes(t, findings)
		return
	}
	wantCodes(t, findings, code)
	f := findings[0]
	if f.Severity != severity || (bundle == nil) != (severity == finding.Error) || !strings.Contains(f.String(), says) ||
		!strings.HasSuffix(f.File, at.File) || f.Line != at.Line || f.Column != at.Column {
		t.Errorf("want the %s %q at %s, got %s", severity, says, at, f)
	}
}
