package contract

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/profile"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/schema"
)

type node = document.Node

// source is a contract's file with its structure checked. No option but the path changes it.
type source struct {
	file    *document.File
	version Profile
	profile *node
	invalid map[*node]bool
	// v2 is set for AsyncAPI 2.
	v2 bool
	// owned is false for a file that is only imported.
	owned bool
	// pinned holds the file that each import and artifact names, by its entry.
	pinned map[*node]*document.File
}

// pin is a digest that a contract holds of another file.
type pin struct {
	digest *node
	file   *document.File
	code   finding.Code
}

// loader reads every file that a path leads to.
type loader struct {
	log     finding.Log
	files   *document.Set
	sources []*source
	byFile  map[*document.File]*source
	pins    []pin
	// nonContracts holds the folder's YAML and JSON files that are not contracts.
	nonContracts []*document.File
	// unreadable holds the contracts that could not be read.
	unreadable []*document.File
	// locking is set if the files are locked, or are about to be.
	locking bool
	// unresolved holds the references that cannot be followed, as warnings. Whatever needs one reports the error.
	unresolved []*finding.Finding
	// surveys holds a function that returns the survey, for each set of options.
	surveys sync.Map
}

func newLoader(dir string) *loader {
	return &loader{files: document.NewSet(dir), byFile: map[*document.File]*source{}}
}

// partial reports whether contracts may name things that are not here, because one could not be read.
func (l *loader) partial() bool { return len(l.unreadable) > 0 }

// openBundle returns a loader that has read nothing yet, and the file to read if the path names one contract.
func openBundle(options Options) (l *loader, only string) {
	if options.Documents != nil {
		var findings Findings
		l = newLoader("")
		l.files, findings = document.NewSetOf(options.Documents)
		l.log.Add(findings...)
		return l, ""
	}
	dir, only, problem := splitPath(options.Path)
	l = newLoader(dir)
	l.log.Add(problem)
	return l, only
}

// splitPath returns the bundle's folder, and the file in it if the path names one contract.
func splitPath(name string) (dir, file string, problem *finding.Finding) {
	switch info, err := os.Stat(name); {
	case err != nil:
		return "", "", finding.New(finding.NoContract, finding.Position{File: cmp.Or(name, `""`)}, "There is no such file or folder, or it cannot be reached.").
			WithFix("Name a contract, or a folder of them.")
	case info.IsDir():
		return name, "", nil
	case filepath.Base(name) == document.LockName:
		return filepath.Dir(name), "", nil
	}
	return filepath.Dir(name), filepath.Base(name), nil
}

// load leaves no sources if there is nothing worth compiling.
func load(options Options) *loader {
	l, only := openBundle(options)
	if l.log.Errors() > 0 {
		return l
	}
	lock, findings := l.files.ReadLock()
	if l.log.Add(findings...); findings.Failed() {
		return l
	}
	l.checkPinnedLock(lock, options)
	l.locking = lock != nil
	switch {
	case lock != nil:
		l.read(l.lockedContracts(lock, only))
	case only != "":
		l.read([]*document.File{l.files.OpenDocument(only)})
	default:
		l.read(l.discover())
	}
	for _, s := range l.sources {
		if lock != nil && only != "" {
			s.owned = s.file.Name == only
		}
		if lock == nil && s.version == Draft {
			l.log.Report(finding.LockMissing, s.profile.Get("version").Position(), "A %s contract needs %s in the bundle's folder.", Draft, document.LockName).
				WithFix("Run the lock command on %s.", cmp.Or(l.files.Dir, "a folder of these files"))
		}
	}
	for _, p := range l.pins {
		l.log.Add(p.file.Verify(p.code, p.digest))
	}
	return l
}

func (l *loader) checkPinnedLock(lock *document.Lock, options Options) {
	switch {
	case options.LockSHA256 == "":
	case lock == nil:
		l.log.Report(finding.LockMissing, l.wholeBundle(options), "A digest of the lock is given, but there is no %s.", document.LockName).
			WithFix("Run the lock command, or give no digest.")
	case !strings.EqualFold(lock.File.Digest, options.LockSHA256):
		l.log.Report(finding.LockHash, finding.Position{File: lock.File.Path}, "The lock is not the one that is pinned: its digest is %s.", lock.File.Digest).
			WithFix("Review what changed, and then pin that digest.")
	}
}

// wholeBundle is the position of a finding that has no place in a file.
func (l *loader) wholeBundle(options Options) finding.Position {
	return finding.Position{File: cmp.Or(options.Path, l.files.Name())}
}

func (l *loader) discover() []*document.File {
	files, others, findings := l.files.Discover("asyncapi", profile.Key)
	l.log.Add(findings...)
	l.nonContracts = others
	return files
}

func (l *loader) lockedContracts(lock *document.Lock, only string) []*document.File {
	l.log.Add(l.files.Enforce(lock)...)
	var contracts []*document.File
	for _, name := range lock.Names {
		f := l.files.File(name)
		if name == only || f.Root.Key(profile.Key) != nil || slices.Contains(lock.Entrypoints, name) {
			contracts = append(contracts, f)
		}
	}
	if only == "" {
		unlisted, _, _ := l.files.Discover("asyncapi", profile.Key) // What is wrong outside the lock is not the bundle's.
		for _, f := range unlisted {
			l.log.Add(finding.New(finding.UnlockedContract, finding.Position{File: f.Path}, "This file is not in %s, so it is left out.", document.LockName).
				WithFix("Run the lock command to add it, or move it out of the folder.").As(finding.Warning))
		}
	} else if lock.Digest(only) == nil {
		l.log.Report(finding.LockEntrypoint, finding.Position{File: lock.File.Path}, "%s is not in its folder's lock.", only).WithFix("Run the lock command.")
		return nil
	}
	return contracts
}

// read checks the structure of contracts and of all that they import, and opens every file that they name.
func (l *loader) read(contracts []*document.File) {
	l.files.Strict = slices.ContainsFunc(contracts, func(f *document.File) bool { return f.Root.Get(profile.Key, "version").Text() == string(Draft) })
	for _, f := range contracts {
		l.add(f, true)
	}
	for opened := 0; opened != len(l.sources); opened++ { // Imports add to the list.
		l.openPinned(l.sources[opened])
	}
	sweep := l.files.NewSweep()
	for _, s := range l.sources {
		s.visitReferences(sweep)
	}
	if l.files.Strict {
		for _, f := range l.files.Files() {
			if l.byFile[f] == nil {
				sweep.Visit(f.Root)
			}
		}
	}
	l.checkNumbers()
	l.checkImportCycles()
	l.checkNonContracts()
	l.log.Add(sweep.Findings...)
	l.sortUnresolved(sweep.Unresolved)
	for _, f := range l.files.Files() {
		// A file that does not parse is the problem of whatever refers to it.
		if _, isContract := l.byFile[f]; isContract || f.Root != nil || l.locking {
			l.log.Add(f.Findings()...)
		}
	}
	if len(l.sources) == 0 && l.log.Errors() == 0 {
		l.log.Report(finding.NoContract, finding.Position{File: l.files.Name()}, "This holds no contract.").
			WithFix("A contract is a .yaml, .yml or .json file with the key asyncapi at its top level.")
	}
	if found := l.log.List(); found.Full() || slices.ContainsFunc(found, func(f *finding.Finding) bool { return f.Code == finding.LimitExceeded }) {
		l.sources = nil
	}
}

func (l *loader) checkNumbers() {
	for _, f := range l.files.Files() {
		for _, n := range f.Numbers {
			if schema.Extreme(n.Text()) {
				l.log.Report(finding.LimitExceeded, n.Position(), "This number has more than %d digits, or an exponent beyond that.", schema.MaxDigits).
					WithFix("Write a shorter number or, if it is text, put it in quotes.")
			}
		}
	}
}

// visitReferences leaves out the profile, whose check follows its references and knows which parts are data.
func (s *source) visitReferences(sweep *document.Sweep) {
	for key, value := range s.file.Root.Entries() {
		if key.Text() != profile.Key {
			sweep.Visit(value)
		}
	}
	for _, section := range sections {
		for _, entry := range s.profile.Get(section.key).Entries() {
			sweep.Visit(entry.Get("schema"))
			sweep.Visit(entry.Get("channels"))
		}
	}
}

func (l *loader) add(f *document.File, owned bool) {
	if _, seen := l.byFile[f]; seen {
		return
	}
	l.byFile[f] = nil
	version, ok := l.versionOf(f)
	if !ok {
		l.unreadable = append(l.unreadable, f)
		return
	}
	for key := range f.Root.Entries() {
		if key.Text() == "environments" || key.Text() == "separator" && version != Plain || slices.ContainsFunc(sections, func(s section) bool { return s.key == key.Text() }) {
			l.log.Report(finding.ProfileStructure, key.Position(), "%s is not read at the top level of the document.", key.Text()).WithFix("Indent it under %s.", profile.Key)
		}
	}
	s := &source{file: f, version: version, v2: isV2(f), owned: owned, pinned: map[*node]*document.File{}}
	if version != Plain {
		checked := profile.Check(l.files, f.Root, string(version), &l.log)
		s.profile, s.invalid = checked.Root, checked.Invalid
	}
	l.byFile[f], l.sources = s, append(l.sources, s)
}

var asyncAPIVersions = []string{"2.0", "2.1", "2.2", "2.3", "2.4", "2.5", "2.6", "3.0", "3.1"}

func (l *loader) versionOf(f *document.File) (Profile, bool) {
	root := f.Root
	switch asyncAPI := root.Get("asyncapi"); {
	case root == nil:
		return Plain, false
	case asyncAPI == nil:
		l.log.Report(finding.NoContract, root.Position(), "The file is not an AsyncAPI document: it has no key asyncapi at its top level.").WithFix("Add asyncapi: 3.1.0 there, or name another file.")
		return Plain, false
	case strings.HasPrefix(asyncAPI.Text(), "1."):
		l.log.Report(finding.AsyncAPIVersion, asyncAPI.Position(), "This is AsyncAPI %s, and only 2.0 to 3.1 are read.", asyncAPI.Text()).
			WithFix("Convert it with: npx @asyncapi/cli convert %s --target-version 3.0.0 --output NEW_FILE", f.Path)
		return Plain, false
	case !slices.ContainsFunc(asyncAPIVersions, func(minor string) bool { return strings.HasPrefix(asyncAPI.Text()+".", minor+".") }):
		l.log.Report(finding.AsyncAPIVersion, asyncAPI.Position(), "AsyncAPI %q is not a version that can be read.", asyncAPI.Text()).
			WithFix("Write the one that the document follows, from 2.0.0 to 2.6.0, 3.0.0 or 3.1.0.")
		return Plain, false
	case !l.checkNoStrayProfile(root):
		return Plain, false
	case root.Key(profile.Key) == nil:
		return Plain, true
	}
	extension, problem := l.files.Follow(root.Get(profile.Key))
	version := extension.Get("version")
	switch found := Profile(version.Text()); {
	case problem != nil:
		l.log.Add(problem)
	case found == Draft && isV2(f):
		l.log.Report(finding.AsyncAPIVersion, version.Position(), "The profile %s is for AsyncAPI 3 only.", Draft).WithFix("Write version: %s.", V1)
	case found == Draft || found == V1:
		return found, true
	default:
		l.log.Report(finding.ProfileStructure, cmp.Or(version, root.Key(profile.Key)).Position(), "%s has no known version.", profile.Key).
			WithFix("Indent version: %s below it, or %s for the public draft.", V1, Draft)
	}
	return Plain, false
}

func (l *loader) openPinned(s *source) {
	for _, entry := range s.profile.Get("imports").Entries() {
		if f := l.open(s, entry, finding.ImportHash); f != nil {
			l.add(f, false)
		}
	}
	for _, section := range []string{"streams", "consumers", "buckets", "objectStores", "workflows"} {
		for _, entry := range s.profile.Get(section).Entries() {
			l.open(s, entry.Get("artifact"), finding.ArtifactHash)
		}
	}
}

// open opens the file of an import or artifact. The draft takes its path from the bundle's folder.
func (l *loader) open(s *source, entry *node, code finding.Code) *document.File {
	name := cmp.Or(entry.Get("path"), entry)
	if name.Text() == "" || s.invalid[name] {
		return nil
	}
	base := "."
	if s.version == V1 {
		base = path.Dir(name.File().Name)
	}
	f, problem := l.files.Open(base, name.Text(), name)
	if problem != nil {
		if problem.Code == finding.UnlockedReference && code == finding.ImportHash {
			problem.Code = finding.ReferenceNotFound
		}
		l.log.Add(problem)
		return nil
	}
	if digest := entry.Get("sha256"); digest != nil {
		l.pins = append(l.pins, pin{digest, f, code})
	}
	s.pinned[entry] = f
	return f
}

func (l *loader) digest() string {
	if lock := l.files.Lock; lock != nil {
		return lock.File.Digest
	}
	var listing bytes.Buffer
	for _, f := range l.files.Files() {
		fmt.Fprintf(&listing, "%s  %s\n", f.Digest, f.Name)
	}
	return document.Digest(listing.Bytes())
}
