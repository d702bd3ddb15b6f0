package document

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// Set is the files of one bundle. Each is read once, when first needed. It is safe for concurrent use.
type Set struct {
	// Dir is the bundle's folder, as the user named it.
	Dir string
	// Lock, if not nil, lists the only files that may be opened.
	Lock *Lock
	// Strict refuses ".." in a reference and takes percent signs literally. Set it before resolving anything.
	Strict bool

	// given, if not nil, stands in for the folder.
	given map[string]string

	mutex sync.Mutex
	files map[string]*File
	// unreferenced holds what Discover parsed and passed over, in case something refers to it.
	unreferenced map[string]*File
	// targets remembers where each reference text of a file leads.
	targets map[reference]*Node
	// opened holds the files that each file has led to.
	opened map[*File][]*File
}

// NewSet returns a set with no file read yet.
func NewSet(dir string) *Set {
	return &Set{Dir: dir, files: map[string]*File{}, unreferenced: map[string]*File{}, targets: map[reference]*Node{}, opened: map[*File][]*File{}}
}

func (s *Set) newFile(name string) *File {
	return &File{Name: name, Path: filepath.Join(s.Dir, filepath.FromSlash(name)), given: s.given}
}

// load reads a file that is referred to. One that is not YAML or JSON by its name, such as a Protobuf
// schema, stands for its text.
func (f *File) load() {
	f.read()
	if ext := extension(f.Name); structured(f.Name) || ext == "" || ext == ".avsc" || f.isGivenContract() {
		f.parse()
	} else if f.Digest != "" {
		f.Root = &Node{file: f, kind: String, text: f.text, line: 1, column: 1}
	}
}

// OpenDocument reads a file as YAML or JSON, whatever its name.
func (s *Set) OpenDocument(name string) *File {
	f := s.newFile(name)
	f.read()
	f.parse()
	s.keep(f)
	return f
}

// File returns a file that has been read, or nil.
func (s *Set) File(name string) *File {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.files[name]
}

func (s *Set) keep(files ...*File) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, f := range files {
		s.files[f.Name] = f
	}
}

// Files returns the files read so far, by name.
func (s *Set) Files() []*File {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.SortedFunc(maps.Values(s.files), func(a, b *File) int { return strings.Compare(a.Name, b.Name) })
}

// Open returns the file at a path that is written at the node at, and is relative to the folder base within the
// bundle. The file is nil if it cannot be parsed; the finding then says why.
func (s *Set) Open(base, relative string, at *Node) (*File, *finding.Finding) {
	name := s.nameOf(path.Join(base, relative))
	switch {
	case relative == "" || path.IsAbs(relative) || strings.Contains(relative, `\`):
		return nil, finding.New(finding.BundlePath, at.Position(), "%q is not a relative path.", relative).
			WithFix("Write it with forward slashes, relative to this file.")
	case s.Strict && slices.ContainsFunc(strings.Split(relative, "/"), func(part string) bool { return part == ".." || part == "" }):
		return nil, finding.New(finding.BundlePath, at.Position(), "The path %q has an empty or \"..\" segment, which a 0.2.0-draft bundle does not allow.", relative).
			WithFix("Keep the file in this file's folder or below it.")
	case s.Lock != nil && !filepath.IsLocal(name):
		return nil, outsideBundle(at.Position(), relative)
	case s.Lock != nil && s.Lock.digests[name] == nil && (s.Strict || !s.missing(name)):
		return nil, finding.New(finding.UnlockedReference, at.Position(), "%s is not in %s.", name, LockName).WithFix("Check the path, and run the lock command.")
	}
	f := s.File(name)
	if f == nil && s.unreferenced[name] != nil {
		f = s.unreferenced[name]
		s.keep(f)
	} else if f == nil {
		if f = s.newFile(name); s.given != nil && s.missing(name) {
			return nil, finding.New(finding.ReferenceNotFound, at.Position(), "There is no %s among the documents.", name).
				WithFix("%s", finding.Suggest(name, slices.Sorted(maps.Keys(s.given)), "add it to them"))
		} else if s.missing(name) {
			return nil, finding.New(finding.ReferenceNotFound, at.Position(), "There is no file %s.", f.Path).
				WithFix("Correct the path; it is taken from the folder %q.", filepath.Join(s.Dir, base))
		}
		f.load()
		s.keep(f)
	}
	s.noteOpened(at.File(), f)
	if f.Root == nil {
		return nil, f.findings[0]
	}
	return f, nil
}

func (s *Set) noteOpened(from, f *File) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !slices.Contains(s.opened[from], f) {
		s.opened[from] = append(s.opened[from], f)
	}
}

// OpenedFrom returns the files that the references and paths in a file have led to, readable or not.
func (s *Set) OpenedFrom(f *File) []*File {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.opened[f])
}

func (s *Set) missing(name string) bool {
	if _, ok := s.given[name]; s.given != nil {
		return !ok
	}
	_, err := os.Stat(s.newFile(name).Path)
	return os.IsNotExist(err)
}

// nameOf gives one name to a file that a path reaches by leaving the folder and coming back.
func (s *Set) nameOf(name string) string {
	if !strings.HasPrefix(name, "../") || s.given != nil {
		return name
	}
	dir, err := filepath.Abs(s.Dir)
	if err != nil {
		return name
	}
	if direct, err := filepath.Rel(dir, filepath.Join(dir, name)); err == nil {
		return filepath.ToSlash(direct)
	}
	return name
}

func outsideBundle(at finding.Position, name string) *finding.Finding {
	return finding.New(finding.BundlePath, at, "%s lies outside the bundle's folder, so it cannot be locked.", name).
		WithFix("Move the file into the folder, or lock a folder that holds both.")
}

// each runs work on every file, on all processors.
func each(files []*File, work func(*File)) { iter.ForEach(files, func(f **File) { work(*f) }) }

// Discover parses the YAML and JSON files in and below the folder that are not yet read. It finds, by name, those
// that have one of keys at their top level, or are broken and mention one. The others are no part of the set.
func (s *Set) Discover(keys ...string) (found, others []*File, findings finding.List) {
	w := walk{set: s, visited: map[string]bool{}}
	if s.given != nil {
		w.givenFiles()
	} else {
		w.folder(".")
	}
	each(w.files, (*File).load)
	for _, f := range w.files {
		if f.Digest == "" || slices.ContainsFunc(keys, func(key string) bool { return f.Root.Key(key) != nil || f.Root == nil && f.Mentions(key) }) {
			found = append(found, f)
		} else {
			others = append(others, f)
		}
	}
	if s.Lock == nil {
		s.keep(found...)
		for _, f := range others {
			s.unreferenced[f.Name] = f
		}
	}
	return found, others, w.findings
}

// Mentions reports whether the file's text has key before a colon. NULs are passed over, so that a contract
// in UTF-16 with no byte order mark is refused and not missed.
func (f *File) Mentions(key string) bool { return mentions(f.text, key) }

func mentions(text, key string) bool {
	for _, rest, found := strings.Cut(strings.ReplaceAll(text, "\x00", ""), key); found; _, rest, found = strings.Cut(rest, key) {
		if strings.HasPrefix(strings.TrimLeft(rest, "\"' \t\r\n"), ":") {
			return true
		}
	}
	return false
}

type walk struct {
	set      *Set
	visited  map[string]bool
	files    []*File
	findings finding.List
}

func (w *walk) folder(name string) {
	dir := filepath.Join(w.set.Dir, name)
	actual, err := filepath.EvalSymlinks(dir)
	if err == nil {
		actual, err = filepath.Abs(actual)
	}
	if err != nil || w.visited[actual] {
		return
	}
	w.visited[actual] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		w.findings.Add(unreadable(dir, err))
	}
	for _, entry := range entries {
		child := path.Join(name, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || child == LockName:
		case entry.Name() == LockName:
			w.findings.Add(finding.New(finding.LockNested, finding.Position{File: filepath.Join(dir, LockName)}, "This subfolder is a locked bundle of its own.").
				WithFix("Compile it by itself and keep it outside %s, or remove its lock.", w.set.Dir))
		case isFolder(dir, entry):
			w.folder(child)
		case structured(child) && w.set.File(child) == nil:
			w.files = append(w.files, w.set.newFile(child))
		}
	}
}

func isFolder(dir string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.IsDir()
	}
	info, err := os.Stat(filepath.Join(dir, entry.Name()))
	return err == nil && info.IsDir()
}
