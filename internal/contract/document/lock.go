package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// LockName is the file that makes a folder a locked bundle.
const LockName = "bundle.lock.json"

// Lock pins the bytes of a bundle's files.
type Lock struct {
	File *File
	// Entrypoints and Names are names of files, in the lock's order.
	Entrypoints, Names []string

	digests map[string]*Node
}

const relock = "Run the lock command."

// ReadLock reads the folder's lock without enforcing it. It is nil if there is none or it cannot be parsed.
func (s *Set) ReadLock() (*Lock, finding.List) {
	f := s.newFile(LockName)
	if !s.hasLock() {
		return nil, nil
	}
	f.read()
	if f.parse(); f.Root == nil {
		return nil, f.findings
	}
	lock, findings := &Lock{File: f, digests: map[string]*Node{}}, f.findings
	files, entrypoints := f.Root.Get("files"), f.Root.Get("entrypoints")
	if version, _ := f.Root.Get("version").Int(); version != 1 || f.Root.Len() != 3 || files.Kind() != List || entrypoints.Kind() != List {
		findings.Add(finding.New(finding.LockStructure, f.Root.Position(), "A lock has exactly version 1 and the lists entrypoints and files.").WithFix(relock))
	}
	for _, entry := range files.Items() {
		name, digest := entry.Get("path"), entry.Get("sha256")
		switch {
		case entry.Len() != 2 || name.Kind() != String || digest.Kind() != String:
			findings.Add(finding.New(finding.LockStructure, entry.Position(), "A locked file has exactly a path and a sha256.").WithFix(relock))
		case lock.digests[name.text] != nil:
			findings.Add(finding.New(finding.LockDuplicate, name.Position(), "%s is locked twice.", name.text).WithFix(relock))
		default:
			if problem := s.CheckLockable(name.text, name.Position()); problem != nil {
				findings.Add(problem)
				continue
			}
			lock.digests[name.text], lock.Names = digest, append(lock.Names, name.text)
		}
	}
	for _, name := range entrypoints.Items() {
		if lock.digests[name.Text()] == nil {
			findings.Add(finding.New(finding.LockEntrypoint, name.Position(), "The entry point %q is not among the locked files.", name.Text()).WithFix(relock))
			continue
		}
		lock.Entrypoints = append(lock.Entrypoints, name.text)
	}
	return lock, findings
}

// hasLock counts a link that leads nowhere, which must not unlock the bundle.
func (s *Set) hasLock() bool {
	if s.given != nil {
		return !s.missing(LockName)
	}
	_, err := os.Lstat(s.newFile(LockName).Path)
	return !os.IsNotExist(err)
}

// CheckLockable says why a lock cannot pin the file with a name: its digest must cover bytes inside the folder.
func (s *Set) CheckLockable(name string, at finding.Position) *finding.Finding {
	if strings.HasPrefix(name, "../") {
		return outsideBundle(at, name)
	}
	if !fs.ValidPath(name) || name == "." || strings.Contains(name, `\`) || !filepath.IsLocal(name) {
		return finding.New(finding.BundlePath, at, "%q is not a plain path from the bundle's folder.", name).
			WithFix("Use forward slashes, and no empty, \".\" or \"..\" segment.")
	}
	for part := name; part != "." && s.given == nil; part = path.Dir(part) {
		if info, err := os.Lstat(filepath.Join(s.Dir, part)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return finding.New(finding.BundlePath, at, "%s is a symbolic link, which a locked bundle cannot hold.", part).WithFix("Put a copy in its place.")
		}
	}
	return nil
}

// Enforce reads the locked files, compares their digests, and from then on opens no others.
func (s *Set) Enforce(lock *Lock) finding.List {
	s.Lock = lock
	files := make([]*File, len(lock.Names))
	for i, name := range lock.Names {
		files[i] = s.newFile(name)
	}
	each(files, (*File).load)
	s.keep(files...)
	var findings finding.List
	for _, f := range files {
		digest := lock.digests[f.Name]
		if f.Digest == "" && f.findings[0].Code == finding.FileRead {
			f.findings = finding.List{finding.New(finding.LockHash, digest.Position(), "The locked file %s is missing or unreadable.", f.Name).
				WithFix("Restore it, or run the lock command.")}
		} else if f.Digest != "" {
			findings.Add(f.Verify(finding.LockHash, digest))
		}
	}
	return findings
}

// Verify returns a finding with the code unless the node digest holds the file's digest.
func (f *File) Verify(code finding.Code, digest *Node) *finding.Finding {
	if digest.Text() == f.Digest {
		return nil
	}
	problem := finding.New(code, digest.Position(), "%s has changed since this digest was written.", f.Name)
	if digest.Text() == Digest(bytes.ReplaceAll(f.Content(), []byte("\r\n"), []byte("\n"))) {
		return problem.WithFix("Only its line endings differ: check it out with LF, for instance by \"* -text\" in .gitattributes.")
	}
	return problem.WithFix("If the change is meant, run the lock command.")
}

// Digest returns the node that holds a file's digest, or nil.
func (l *Lock) Digest(name string) *Node { return l.digests[name] }

// EncodeLock returns the content of a new lock.
func EncodeLock(entrypoints, names []string, digest func(name string) string) []byte {
	type entry struct {
		Path   string `json:"path"`
		SHA256 string `json:"sha256"`
	}
	entries := make([]entry, len(names))
	for i, name := range names {
		entries[i] = entry{name, digest(name)}
	}
	content, _ := json.MarshalIndent(struct { // Plain text always encodes.
		Version     int      `json:"version"`
		Entrypoints []string `json:"entrypoints"`
		Files       []entry  `json:"files"`
	}{1, entrypoints, entries}, "", "  ")
	return append(content, '\n')
}

// Content returns the file's bytes.
func (f *File) Content() []byte { return []byte(f.raw) }

// Replace returns the file's bytes with some of its scalars given new text, which must need no escapes.
// Comments, layout and quotes stay as they are.
func (f *File) Replace(texts map[*Node]string) ([]byte, *finding.Finding) {
	var nodes []*Node
	for n, text := range texts {
		if n.text != text {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return int(cmp.Or(a.line-b.line, a.column-b.column)) })
	if len(nodes) == 0 {
		return f.Content(), nil
	}
	mark, isUTF8 := bytes.CutSuffix(f.Content(), []byte(f.text))
	out, c, copied := slices.Clone(mark), cursor{text: f.text}, 0
	for _, n := range nodes {
		for line, column := c.advance(copied); (line < n.line || line == n.line && column < n.column) && c.offset < len(f.text); {
			line, column = c.advance(c.offset + 1)
		}
		start := c.offset + valueOffset(f.text[c.offset:])
		if !isUTF8 || !n.IsScalar() || !strings.HasPrefix(f.text[start:], n.text) {
			return nil, finding.New(finding.FileEncoding, n.Position(), "This value cannot be rewritten in place.").
				WithFix("Save the file as UTF-8, with the value on one line; write '' for one that is not known yet.")
		}
		out = append(append(out, f.text[copied:start]...), texts[n]...)
		copied = start + len(n.text)
	}
	return append(out, f.text[copied:]...), nil
}

// valueOffset skips the anchor, tag, block indicator and quote that may stand before a scalar's text.
func valueOffset(source string) int {
	const space = " \t\r\n"
	rest := source
	for rest != "" && strings.ContainsRune("&!>|", rune(rest[0])) && strings.ContainsAny(rest, space) {
		rest = strings.TrimLeft(rest[strings.IndexAny(rest, space):], space)
	}
	if strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'") {
		rest = rest[1:]
	}
	return len(source) - len(rest)
}
