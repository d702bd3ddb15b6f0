package contract_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// pinning returns a bundle in which a pins b, and b pins an artifact.
func pinning() files {
	return files{
		"a.yaml": "\ufeff# Größe first\r\n" + strings.ReplaceAll(v1("a", "channels: {c: {$ref: 'parts/c.yaml'}}",
			"imports:\n  b: {x-note: é, path: sub/b.yaml,   sha256: \"\"}  # pinned\nstreams: {own: }"), "\n", "\r\n"),
		"sub/b.yaml":   v1("b", "", "streams:\n  s:\n    authority: external\n    artifact:\n      path: ../s.json\n      sha256: &TODO TODO # TODO stays\n  mine:"),
		"s.json":       savedInfo,
		"parts/c.yaml": "address: c\n",
		"other.yaml":   "not: a contract",
	}
}

func TestLockRewritesDigestsAndNothingElse(t *testing.T) {
	before := pinning()
	dir := before.write(t)
	if written := lock(t, dir); !slices.Equal(written, []string{"b.yaml", "a.yaml", document.LockName}) {
		t.Errorf("wrote %v", written)
	}
	b := strings.Replace(before["sub/b.yaml"], "TODO #", document.Digest([]byte(savedInfo))+" #", 1)
	a := strings.Replace(before["a.yaml"], `""`, `"`+document.Digest([]byte(b))+`"`, 1)
	if gotA, gotB := readFile(t, dir+"/a.yaml"), readFile(t, dir+"/sub/b.yaml"); gotA != a || gotB != b {
		t.Errorf("got:\n%s\n%s", gotA, gotB)
	}
	text := readFile(t, filepath.Join(dir, document.LockName))
	if bundle := compile(t, contract.Options{Path: dir}); !bundle.Locked || bundle.Digest != document.Digest([]byte(text)) || strings.Contains(text, "other.yaml") {
		t.Errorf("locked %v, as:\n%s", bundle.Locked, text)
	}

	compact := strings.Join(strings.Fields(text), "")
	writeFile(t, filepath.Join(dir, document.LockName), compact)
	writeFile(t, dir+"/parts/c.yaml", "address: d\n")
	lock(t, dir)
	want := strings.Replace(compact, document.Digest([]byte("address: c\n")), document.Digest([]byte("address: d\n")), 1)
	if got := readFile(t, filepath.Join(dir, document.LockName)); got != want {
		t.Errorf("the lock's layout changed:\n%s", got)
	}
}

func TestOneFileOfALockedFolderOwnsOnlyItsObjects(t *testing.T) {
	dir := pinning().write(t)
	lock(t, dir)
	bundle := compile(t, contract.Options{Path: dir + "/a.yaml"})
	if !bundle.Locked || object(t, bundle, "stream/own").Authority != topology.ByContract || object(t, bundle, "stream/mine").Authority != topology.External {
		t.Error("want a locked bundle in which only own is owned")
	}
}

func TestALockIsEnforced(t *testing.T) {
	replace := func(name, from, to string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			writeFile(t, filepath.Join(dir, name), strings.Replace(readFile(t, filepath.Join(dir, name)), from, to, 1))
		}
	}
	removed := func(name string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			if err := os.Remove(filepath.Join(dir, name)); err != nil {
				t.Fatal(err)
			}
		}
	}
	for name, c := range map[string]struct {
		change func(t *testing.T, dir string)
		pinned string
		want   []finding.Code
		says   string
	}{
		"edit":         {change: replace("parts/c.yaml", "c", "d"), want: []finding.Code{finding.LockHash}, says: "run the lock command"},
		"line endings": {change: replace("parts/c.yaml", "\n", "\r\n"), want: []finding.Code{finding.LockHash}, says: "line endings"},
		"missing":      {change: removed("parts/c.yaml"), want: []finding.Code{finding.LockHash}, says: "missing"},
		"artifact":     {change: replace("s.json", "3", "4"), want: []finding.Code{finding.LockHash, finding.ArtifactHash}},
		"import":       {change: replace("sub/b.yaml", "stays", "goes"), want: []finding.Code{finding.LockHash, finding.ImportHash}},
		"unlisted":     {change: replace("a.yaml", "parts/c.yaml", "other.yaml"), want: []finding.Code{finding.UnlockedReference, finding.LockHash}},
		"leaving":      {change: replace("a.yaml", "parts/c.yaml", "../c.yaml"), want: []finding.Code{finding.BundlePath, finding.LockHash}},
		"new contract": {change: replace("other.yaml", "not", "asyncapi"), want: []finding.Code{finding.UnlockedContract}, says: "warning"},
		"version":      {change: replace(document.LockName, `"version": 1`, `"version": 2`), want: []finding.Code{finding.LockStructure}},
		"twice":        {change: replace(document.LockName, `"parts/c.yaml"`, `"s.json"`), want: []finding.Code{finding.LockDuplicate}},
		"entry point":  {change: replace(document.LockName, `"a.yaml"`, `"z.yaml"`), want: []finding.Code{finding.LockEntrypoint}},
		"dot":          {change: replace(document.LockName, `"s.json"`, `"./s.json"`), want: []finding.Code{finding.BundlePath}},
		"another lock": {change: func(*testing.T, string) {}, pinned: "00", want: []finding.Code{finding.LockHash}, says: "pinned"},
		"no lock":      {change: removed(document.LockName), pinned: "00", want: []finding.Code{finding.LockMissing}},
		"link": {want: []finding.Code{finding.BundlePath}, says: "symbolic link", change: func(t *testing.T, dir string) {
			removed("s.json")(t, dir)
			if err := os.Symlink("other.yaml", dir+"/s.json"); err != nil {
				t.Skip(err)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := pinning().write(t)
			lock(t, dir)
			c.change(t, dir)
			_, findings := contract.Compile(contract.Options{Path: dir, LockSHA256: c.pinned})
			if wantCodes(t, findings, c.want...); !strings.Contains(findings.String(), c.says) {
				t.Errorf("want %q in %s", c.says, findings)
			}
		})
	}
}

func TestWhatCannotBeLocked(t *testing.T) {
	outside := files{"in/a.yaml": v1("a", "channels: {c: {$ref: ../c.yaml}}", ""), "c.yaml": "address: c"}.write(t)
	itself := files{"a.yaml": v1("a", "x-s: {name: s}", "streams: {s: {authority: external, artifact: {path: a.yaml, sha256: ''}, pointer: '#/x-s'}}")}.write(t)
	nested := files{"a.yaml": v1("a", "", ""), "sub/" + document.LockName: "{}"}.write(t)
	for dir, want := range map[string]finding.Code{outside + "/in": finding.BundlePath, itself: finding.ImportCycle, nested: finding.LockNested, t.TempDir(): finding.NoContract} {
		locking, findings := contract.Lock(dir)
		if wantCodes(t, findings, want); locking != nil {
			t.Errorf("locked despite %s", want)
		}
	}
}

func TestADraftNeedsALock(t *testing.T) {
	dir := referenceBundle(t)
	if err := os.Remove(filepath.Join(dir, document.LockName)); err != nil {
		t.Fatal(err)
	}
	_, findings := contract.Compile(contract.Options{Path: dir})
	wantCodes(t, findings, finding.LockMissing, finding.LockMissing)
	lock(t, dir)
	compile(t, contract.Options{Path: dir})
}
