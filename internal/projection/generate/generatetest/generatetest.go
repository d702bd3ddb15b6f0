// Package generatetest compiles the bundles that the catalog and the libraries are tested with.
package generatetest

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
)

//go:embed testdata
var testdata embed.FS

// Compile returns the bundle at path, with every binding.
func Compile(t testing.TB, path string) *contract.Bundle {
	t.Helper()
	bundle, findings := contract.Compile(contract.Options{Path: path, AnyBinding: true})
	if bundle == nil {
		t.Fatal(findings)
	}
	return bundle
}

// Bundle compiles contracts that are given by id, each as the YAML that follows its info.
func Bundle(t testing.TB, contracts map[string]string) *contract.Bundle {
	t.Helper()
	dir := t.TempDir()
	for i, id := range slices.Sorted(maps.Keys(contracts)) {
		text := fmt.Sprintf("asyncapi: 3.1.0\nid: %q\ninfo: {title: %q, version: 1.0.0}\n%s\n", id, id, contracts[id])
		check(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d.yaml", i)), []byte(text), 0o600))
	}
	return Compile(t, dir)
}

// Awkward returns a bundle of keywords, odd domains and text that looks like markup.
func Awkward(t testing.TB) *contract.Bundle {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, testdata))
	return Compile(t, filepath.Join(dir, "testdata", "awkward"))
}

// Bundles returns, by name, Awkward, the bundle of each example and, if NATSCONTRACT_SHARED names the
// folder that holds it, the public profile's reference bundle.
func Bundles(t testing.TB) map[string]*contract.Bundle {
	t.Helper()
	bundles := map[string]*contract.Bundle{"awkward": Awkward(t)}
	if shared := os.Getenv("NATSCONTRACT_SHARED"); shared != "" {
		bundles["reference"] = Compile(t, filepath.Join(shared, "reference-bundle"))
	}
	checkout, err := tfcli.Checkout()
	check(t, err)
	examples := filepath.Join(checkout, "examples")
	dirs, err := fs.Glob(os.DirFS(examples), "*/contracts")
	check(t, err)
	for _, dir := range dirs {
		name := filepath.Dir(dir)
		bundle, findings := contract.Compile(contract.Options{Path: filepath.Join(examples, dir), AnyBinding: true, Parameters: exampleParameters[name]})
		if bundle == nil {
			t.Fatal(findings)
		}
		bundles[name] = bundle
	}
	if bundles["patterns"] == nil {
		t.Fatalf("found no examples in %s", examples)
	}
	return bundles
}

// exampleParameters holds those that an example needs to name its streams.
var exampleParameters = map[string]map[string]string{"tenants": {"tenant": "acme"}}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
