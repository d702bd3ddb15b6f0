package document

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// File is one file of a bundle.
type File struct {
	// Name is the path from the bundle's folder, with slashes. Path is the one that it was opened by.
	Name, Path string
	// Digest is the SHA-256 of the bytes, in hexadecimal.
	Digest string
	// Root is nil for a file that could not be parsed.
	Root *Node
	// Numbers holds the nodes of that kind, in document order.
	Numbers []*Node

	// given is the set's.
	given map[string]string
	// raw is the file's bytes, and text the same string unless they had to be decoded.
	raw, text string
	findings  finding.List
	// misses counts the pointers into the file that led nowhere.
	misses atomic.Int64
}

// Digest returns the SHA-256 of content, in hexadecimal.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Parse reads content as JSON if name ends in .json, and else as YAML. The root is nil after a syntax error.
func Parse(name string, content []byte) (*Node, finding.List) {
	f := &File{Name: name, Path: name}
	f.setContent(content)
	f.parse()
	return f.Root, f.findings
}

// Text returns the file's content, decoded.
func (f *File) Text() string { return f.text }

// Missed reports whether a pointer into the file has led nowhere.
func (f *File) Missed() bool { return f.misses.Load() > 0 }

// Findings returns what is wrong with the file itself.
func (f *File) Findings() finding.List { return f.findings }

func (f *File) whole() finding.Position { return finding.Position{File: f.Path} }

func (f *File) read() {
	if f.given != nil {
		f.readGiven()
		return
	}
	content, problem := readFile(f.Path)
	if problem != nil {
		f.findings.Add(problem)
		return
	}
	f.setContent(content)
}

func readFile(name string) ([]byte, *finding.Finding) {
	at := finding.Position{File: name}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, unreadable(name, err)
	case !info.Mode().IsRegular():
		return nil, finding.New(finding.FileRead, at, "This is not a regular file.").WithFix("Name a file.")
	case info.Size() > MaxFileSize:
		return nil, fileTooLarge(name)
	}
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, unreadable(name, err)
	}
	return content, nil
}

// WriteFile replaces a file in one step, so that a failure never leaves half of it. It keeps the file's permissions.
func WriteFile(root *os.Root, name string, content []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	scratch := path.Join(path.Dir(name), "."+rand.Text()+".tmp")
	defer func() { _ = root.Remove(scratch) }() // It is gone once the rename has worked.
	err := root.WriteFile(scratch, content, 0o644)
	if old, absent := root.Stat(name); err == nil && absent == nil {
		err = root.Chmod(scratch, old.Mode().Perm())
	}
	if err != nil {
		return err
	}
	return root.Rename(scratch, name)
}

func unreadable(name string, err error) *finding.Finding {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return finding.New(finding.FileRead, finding.Position{File: name}, "It cannot be read: %v.", err).WithFix("Check the path and its permissions.")
}

func (f *File) setContent(content []byte) {
	f.raw, f.Digest = string(content), Digest(content)
	f.text = f.raw
	// Only a byte order mark, which starts beyond ASCII, calls for decoding. That replaces what it cannot read, and so does not fail.
	if len(content) > 0 && content[0] >= utf8.RuneSelf {
		text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
		f.text = string(text)
	}
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// structured reports whether a file's name says that it holds YAML or JSON.
func structured(name string) bool {
	ext := extension(name)
	return ext == ".yaml" || ext == ".yml" || ext == ".json"
}

func (f *File) parse() {
	switch bad := badByte(f.text); {
	case f.Digest == "":
	case bad >= 0:
		at := (&cursor{text: f.text}).position(f, bad)
		f.findings.Add(finding.New(finding.FileEncoding, at, "The file is not UTF-8 text.").WithFix("Save it as UTF-8."))
	case tooManyValues(f.text):
		f.findings.Add(finding.New(finding.LimitExceeded, f.whole(), "The file has more than %d lines, commas and brackets.", MaxValues).
			WithFix("Split it into several files."))
	case extension(f.Name) == ".json":
		f.Root = parseJSON(f)
	default:
		f.Root = parseYAML(f)
	}
}

// badByte returns the offset of the first NUL or malformed character, or -1.
func badByte(text string) int {
	if utf8.ValidString(text) {
		return strings.IndexByte(text, 0)
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return -1
}

// cursor turns offsets, which must not decrease, into lines and columns.
type cursor struct {
	text         string
	offset       int
	line, column int32 // from 0
}

func (c *cursor) advance(offset int) (line, column int32) {
	for ; c.offset < min(offset, len(c.text)); c.offset++ {
		switch b := c.text[c.offset]; {
		case b == '\n', b == '\r' && !strings.HasPrefix(c.text[c.offset:], "\r\n"):
			c.line, c.column = c.line+1, 0
		case utf8.RuneStart(b):
			c.column++
		}
	}
	return c.line + 1, c.column + 1
}

func (c *cursor) position(f *File, offset int) finding.Position {
	line, column := c.advance(offset)
	return finding.Position{File: f.Path, Line: int(line), Column: int(column)}
}

// builder makes the nodes of one file, many to an allocation.
type builder struct {
	file *File
	free []Node
	made int
	// failed is set once the tree is given up.
	failed bool
}

func (b *builder) node(kind Kind, text string, line, column int32) *Node {
	if len(b.free) == 0 {
		b.free = make([]Node, min(max(b.made, 16), 256))
	}
	n := &b.free[0]
	b.free, b.made = b.free[1:], b.made+1
	*n = Node{file: b.file, kind: kind, text: text, line: line, column: column}
	if kind == Number {
		b.file.Numbers = append(b.file.Numbers, n)
	}
	return n
}

func (b *builder) fail(f *finding.Finding) {
	if !b.failed {
		b.file.findings.Add(f)
	}
	b.failed = true
}

func (b *builder) addOnce(mapping, key, value *Node) {
	first := mapping.Key(key.text)
	if first == nil {
		mapping.add(key, value)
	} else if !b.file.findings.Full() {
		b.file.findings.Add(finding.New(finding.DuplicateKey, key.Position(), "The key %q is already used on line %d.", key.text, first.line).
			WithFix("Remove or rename one of the two."))
	}
}
