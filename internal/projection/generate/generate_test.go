package generate_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/bench/estate"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/generatetest"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/library"
)

var targets = []generate.Target{generate.Catalog, generate.Rust, generate.TypeScript, generate.XRegistry}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(t testing.TB, bundle *contract.Bundle, target generate.Target) *generate.Output {
	t.Helper()
	return must(generate.Generate(bundle, generate.Request{Target: target}))(t)
}

// crate returns the Rust library of contracts that have one channel each, by name and address.
func crate(t *testing.T, addresses map[string]string) *generate.Output {
	t.Helper()
	contracts := map[string]string{}
	for name, address := range addresses {
		contracts["urn:test:"+name] = "channels: {c: {address: " + address + "}}"
	}
	return output(t, generatetest.Bundle(t, contracts), generate.Rust)
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(must(os.ReadFile(filepath.Join(dir, path)))(t))
		}
		return err
	}))
	return files
}

func put(t *testing.T, dir, name, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
}

func TestOutputIsDeterministicAndNamesItsSources(t *testing.T) {
	again := generatetest.Bundles(t) // The awkward bundle is then in another folder.
	for name, bundle := range generatetest.Bundles(t) {
		for _, target := range targets {
			files := output(t, bundle, target).Files
			if !maps.Equal(files, output(t, again[name], target).Files) {
				t.Errorf("the %s of %s differs between two runs", target, name)
			}
			all := strings.Join(slices.Collect(maps.Values(files)), "")
			sources := []string{bundle.Digest}
			for _, c := range bundle.Contracts {
				sources = append(sources, c.ID, c.Digest)
				for _, i := range c.Interactions {
					sources = append(sources, "interaction/"+c.ID+"/"+i.Key)
				}
			}
			for _, source := range sources {
				if !strings.Contains(all, source) {
					t.Errorf("the %s of %s does not hold %s", target, name, source)
				}
			}
		}
	}
}

func TestWriteUpdatesAndRemovesOnlyItsOwnFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	first := crate(t, map[string]string{"kept": "a", "gone": "b", "edited": "c"})
	must(first.Write(dir))(t)
	if changes := must(first.Write(dir))(t); len(changes.Written)+len(changes.Removed) > 0 {
		t.Errorf("a second run changed %+v", changes)
	}
	for name, content := range first.Files {
		put(t, dir, name, strings.ReplaceAll(content, "\n", "\r\n"))
	}
	mine := map[string]string{"src/contracts/edited.rs": "// Mine now.", "src/contracts/notes.txt": "Mine."}
	for name, content := range mine {
		put(t, dir, name, content)
	}

	second := crate(t, map[string]string{"kept": "changed"})
	changes := must(second.Write(dir))(t)
	if !slices.Equal(changes.Removed, []string{"src/contracts/gone.rs"}) || !slices.Equal(changes.Left, []string{"src/contracts/edited.rs"}) {
		t.Errorf("got %+v", changes)
	}
	maps.Copy(mine, second.Files)
	if got := contents(t, dir); !maps.EqualFunc(got, mine, func(a, b string) bool { return strings.ReplaceAll(a, "\r", "") == b }) {
		t.Errorf("the folder holds %v", slices.Sorted(maps.Keys(got)))
	}
}

func TestTargetsCanShareAFolder(t *testing.T) {
	dir, bundle, want := t.TempDir(), generatetest.Awkward(t), map[string]string{}
	for _, target := range targets {
		out := output(t, bundle, target)
		must(out.Write(dir))(t)
		maps.Copy(want, out.Files)
	}
	if !maps.Equal(contents(t, dir), want) {
		t.Error("one target disturbed another's files")
	}
}

func TestWriteChangesNothingIfAFileIsInTheWay(t *testing.T) {
	const manifest, module = ".natscontract-rust.json", "src/contracts/a.rs"
	earlier, later := crate(t, map[string]string{"a": "old"}), crate(t, map[string]string{"a": "new", "b": "other"})
	for name, c := range map[string]struct {
		disturb func(t *testing.T, dir string)
		want    string
	}{
		"someone else's file": {func(t *testing.T, dir string) { put(t, dir, "src/contracts/b.rs", "// Mine.") }, "b.rs is not on record"},
		"an edited file":      {func(t *testing.T, dir string) { put(t, dir, module, earlier.Files[module]+"// Mine.") }, "a.rs was edited"},
		"no manifest":         {func(t *testing.T, dir string) { check(t, os.Remove(filepath.Join(dir, manifest))) }, "Cargo.toml is not on record"},
		"a broken manifest":   {func(t *testing.T, dir string) { put(t, dir, manifest, "<<<<<<< HEAD") }, "does not say which files"},
		"a folder":            {func(t *testing.T, dir string) { put(t, dir, "src/contracts/b.rs/x", "") }, "b.rs cannot be checked"},
		"a link": {func(t *testing.T, dir string) {
			put(t, dir, "mine", "Mine.")
			check(t, os.Symlink("../../mine", filepath.Join(dir, "src/contracts/b.rs")))
		}, "it is a link"},
		"a manifest that reaches out": {func(t *testing.T, dir string) {
			put(t, dir, manifest, strings.Replace(earlier.Files[manifest], module, "../a.rs", 1))
		}, "outside its folder"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(earlier.Write(dir))(t)
			c.disturb(t, dir)
			before := contents(t, dir)
			if _, err := later.Write(dir); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if !maps.Equal(contents(t, dir), before) {
				t.Error("the folder was changed")
			}
		})
	}
}

func TestRequestsThatMakeNoSenseAreRefused(t *testing.T) {
	bundle := generatetest.Awkward(t)
	for want, request := range map[string]generate.Request{
		`no target "go"`:         {Target: "go"},
		"only a catalog":         {Target: generate.Rust, Inspection: []byte("{}")},
		"only a library":         {Target: generate.Catalog, Package: library.Package{Name: "a"}},
		"has a package name":     {Target: generate.XRegistry, Package: library.Package{Name: "a"}},
		"cannot name a Rust":     {Target: generate.Rust, Package: library.Package{Name: "@acme/subjects"}},
		"cannot name a Type":     {Target: generate.TypeScript, Package: library.Package{Name: `a", "b`}},
		"not a semantic version": {Target: generate.TypeScript, Package: library.Package{Version: "1.0"}},
	} {
		if _, err := generate.Generate(bundle, request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkGenerate compiles 2,000 channels and generates each target.
func BenchmarkGenerate(b *testing.B) {
	for name, shape := range map[string]estate.Shape{
		"one contract": {Seed: 1, Streams: 500, Channels: 4, Consumers: 3},
		"50 contracts": {Seed: 1, Streams: 100, Channels: 20, Consumers: 3, Contracts: 50},
		"one stream":   {Seed: 1, Streams: 1, Channels: 2000, Consumers: 2000},
	} {
		dir := b.TempDir()
		check(b, estate.Generate(shape).Write(dir))
		for _, target := range targets {
			b.Run(name+"/"+string(target), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					output(b, generatetest.Compile(b, dir), target)
				}
			})
		}
	}
}
