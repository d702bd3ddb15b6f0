package document

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// NewSetOf returns a set whose files are given as text, by name. It never reads the disk.
func NewSetOf(texts map[string]string) (*Set, finding.List) {
	s := NewSet("")
	s.given = texts
	var findings finding.List
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if !fs.ValidPath(name) || name == "." || strings.Contains(name, `\`) {
			findings.Add(finding.New(finding.BundlePath, finding.Position{File: s.Name()}, "%q is not a plain file name.", name).
				WithFix("Write it as orders.yaml or shared/types.yaml, with no empty, \".\" or \"..\" segment."))
		}
	}
	return s, findings
}

// Name is what a finding about the whole set points to.
func (s *Set) Name() string {
	if s.given != nil {
		return "documents"
	}
	return s.Dir
}

// Given reports whether the file was given as text.
func (f *File) Given() bool { return f.given != nil }

func (f *File) readGiven() {
	switch text, ok := f.given[f.Name]; {
	case !ok:
		f.findings.Add(unreadable(f.Path, fs.ErrNotExist))
	case len(text) > MaxFileSize:
		f.findings.Add(fileTooLarge(f.Path))
	default:
		f.setContent([]byte(text))
	}
}

// isGivenContract keeps a contract that is given under a name such as orders.tftpl from being passed over.
func (f *File) isGivenContract() bool { return mentions(f.given[f.Name], "asyncapi") }

func (w *walk) givenFiles() {
	for _, name := range slices.Sorted(maps.Keys(w.set.given)) {
		if f := w.set.newFile(name); name != LockName && w.set.File(name) == nil && (structured(name) || f.isGivenContract()) {
			w.files = append(w.files, f)
		}
	}
}
