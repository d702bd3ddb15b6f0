package contract

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// Rewrite is the new content of one file.
type Rewrite struct {
	Path    string
	Content []byte
}

// Write gives the file its new content.
func (r Rewrite) Write() error {
	root, err := os.OpenRoot(filepath.Dir(r.Path))
	if err != nil {
		return err
	}
	defer root.Close()
	return document.WriteFile(root, filepath.Base(r.Path), r.Content)
}

// Locking is the result of Lock.
type Locking struct {
	// Rewrites holds the files that change: contracts whose digests of other files are stale, and last the lock.
	Rewrites []Rewrite
	// Files is how many files the lock lists, and Digest is the lock's own.
	Files  int
	Digest string
}

// Lock works out the lock of the folder at path, or of the one that holds the file at path. It writes nothing.
// The result is nil if a file cannot be read or locked; other mistakes are for Check to find.
func Lock(path string) (*Locking, Findings) {
	dir, _, problem := splitPath(path)
	if problem != nil {
		return nil, Findings{problem}
	}
	l := newLoader(dir)
	l.locking = true
	old, _ := l.files.ReadLock() // A damaged lock is only replaced.
	if old == nil {
		old = &document.Lock{}
	}
	contracts := l.discover()
	// What the lock already lists stays in it, in its order, even if nothing refers to it.
	names := slices.DeleteFunc(slices.Clone(old.Names), func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return os.IsNotExist(err)
	})
	for _, name := range names {
		f, problem := l.files.Open(".", name, old.Digest(name))
		if l.log.Add(problem); slices.Contains(old.Entrypoints, name) && slices.Contains(l.nonContracts, f) {
			l.checkDamagedContract(f)
		}
	}
	l.read(contracts)
	for _, f := range l.files.Files() {
		if l.log.Add(l.files.CheckLockable(f.Name, finding.Position{File: f.Path})); old.Digest(f.Name) == nil {
			names = append(names, f.Name)
		}
	}
	l.log.Add(l.unresolved...)
	findings := slices.DeleteFunc(l.log.List(), func(f *finding.Finding) bool { return f.Code == finding.ProfileStructure && !l.partial() })
	if findings.Failed() {
		return nil, findings
	}
	r := digestUpdater{pins: map[*document.File][]pin{}, contents: map[*document.File][]byte{}}
	for _, p := range l.pins {
		r.pins[p.digest.File()] = append(r.pins[p.digest.File()], p)
	}
	lock := document.EncodeLock(entrypoints(old, contracts), names, func(name string) string { return document.Digest(r.content(l.files.File(name))) })
	if r.findings.Failed() {
		return nil, r.findings
	}
	lock = keepLayout(old, lock)
	if old.File == nil || !bytes.Equal(lock, old.File.Content()) {
		r.rewrites = append(r.rewrites, Rewrite{filepath.Join(dir, document.LockName), lock})
	}
	return &Locking{Rewrites: r.rewrites, Files: len(names), Digest: document.Digest(lock)}, findings
}

func entrypoints(old *document.Lock, contracts []*document.File) []string {
	var kept, added, all []string
	for _, f := range contracts {
		if all = append(all, f.Name); old.Digest(f.Name) == nil {
			added = append(added, f.Name)
		}
	}
	for _, name := range old.Entrypoints {
		if slices.Contains(all, name) {
			kept = append(kept, name)
		}
	}
	if len(kept) == 0 {
		return all
	}
	return append(kept, added...)
}

// keepLayout returns the old lock with new digests, if that says the same as the new one.
func keepLayout(old *document.Lock, lock []byte) []byte {
	if old.File == nil {
		return lock
	}
	fresh, _ := document.Parse(document.LockName, lock)
	digests := map[*node]string{}
	for _, entry := range fresh.Get("files").Items() {
		if digest := old.Digest(entry.Get("path").Text()); digest != nil {
			digests[digest] = entry.Get("sha256").Text()
		}
	}
	edited, _ := old.File.Replace(digests)
	if root, findings := document.Parse(document.LockName, edited); len(findings) == 0 && bytes.Equal(root.JSON(), fresh.JSON()) {
		return edited
	}
	return lock
}

// digestUpdater rewrites the digests in a file after those in the files that it pins.
type digestUpdater struct {
	pins     map[*document.File][]pin
	contents map[*document.File][]byte
	rewrites []Rewrite
	findings Findings
}

func (r *digestUpdater) content(f *document.File) []byte {
	if content, ok := r.contents[f]; ok {
		return content
	}
	r.contents[f] = nil
	digests := map[*node]string{}
	for _, p := range r.pins[f] {
		if content, open := r.contents[p.file]; open && content == nil && r.pins[p.file] != nil {
			r.findings.Add(finding.New(finding.ImportCycle, p.digest.Position(), "This digest of %s depends on itself.", p.file.Name).
				WithFix("Move what is pinned to a file that pins no other."))
		}
		digests[p.digest] = document.Digest(r.content(p.file))
	}
	content, problem := f.Replace(digests)
	if r.findings.Add(problem); !bytes.Equal(content, f.Content()) {
		r.rewrites = append(r.rewrites, Rewrite{f.Path, content})
	}
	r.contents[f] = content
	return content
}
