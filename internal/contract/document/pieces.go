package document

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/conc/iter"
)

// The YAML library builds a tree of some thirty times a file's size, on one processor. So a large file is cut between
// the entries of its block mappings, and the library parses each piece as a document. A cut in the wrong place leaves
// a quote or bracket open. After that or any other doubt the file is parsed whole, which also words every finding.

const pieceSize = 32 << 10

// span is whole lines of a file, and the number of the first.
type span struct {
	text string
	line int32
}

// piece is some entries of one mapping, under the lines of the keys that lead to it.
type piece struct {
	keys []span
	body span
}

// parseInPieces returns nil where the file must be parsed whole.
func parseInPieces(f *File, size int) *Node {
	if len(f.text) <= size || !canCut(f.text) {
		return nil
	}
	parts := iter.Map(cut(piece{body: span{f.text, 1}}, size), func(p *piece) *File { return p.parse(f) })
	var numbers []*Node
	for i, part := range parts {
		if part == nil || i > 0 && !parts[0].Root.join(part.Root) {
			return nil
		}
		numbers = append(numbers, part.Numbers...)
	}
	f.Numbers = numbers
	return parts[0].Root
}

// canCut refuses what reaches across entries (documents, merge keys, most aliases), and line breaks other than LF and CRLF.
func canCut(text string) bool {
	marks := []string{"\n---", "\n...", "<<", ": *", "\u0085", "\u2028", "\u2029", "\ufeff"}
	return strings.Count(text, "\r") == strings.Count(text, "\r\n") && !slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

var keyAlone = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A *[A-Za-z][\w-]*: *\r?\n`) })

// cut divides a piece into pieces of about a size, as far as its entries allow.
func cut(p piece, size int) (pieces []piece) {
	for _, group := range groupEntries(p.body, size) {
		// Only a group of one entry is that large.
		if key := keyAlone().FindString(group.text); key != "" && len(group.text) > size && len(p.keys) < MaxDepth {
			inner := piece{append(slices.Clip(p.keys), span{key, group.line}), span{group.text[len(key):], group.line + 1}}
			pieces = append(pieces, cut(inner, size)...)
		} else {
			pieces = append(pieces, piece{p.keys, group})
		}
	}
	return pieces
}

// groupEntries joins neighbouring entries up to a size.
func groupEntries(mapping span, size int) []span {
	var groups []span
	start, end := 0, 0
	for _, entry := range entriesOf(mapping) {
		if groups == nil || end+len(entry.text)-start > size {
			groups, start = append(groups, span{line: entry.line}), end
		}
		end += len(entry.text)
		groups[len(groups)-1].text = mapping.text[start:end]
	}
	return groups
}

// entriesOf cuts before each line that starts with a letter at the indentation of the first. It returns one span
// for text that starts otherwise, has an explicit key, or goes on into an outer mapping.
func entriesOf(mapping span) []span {
	var entries []span
	indent, start, offset, first, number := -1, 0, 0, mapping.line, mapping.line
	for line := range strings.Lines(mapping.text) {
		content := strings.TrimLeft(line, " ")
		switch depth := len(line) - len(content); {
		case strings.TrimSpace(content) == "" || content[0] == '#' || number == 1 && strings.TrimSpace(line) == "---":
		case indent < 0 && !isLetter(content[0]), depth < indent, content[0] == '?':
			return []span{mapping}
		case indent < 0:
			indent = depth
		case depth == indent && isLetter(content[0]):
			entries = append(entries, span{mapping.text[start:offset], first})
			start, first = offset, number
		}
		offset, number = offset+len(line), number+1
	}
	return append(entries, span{mapping.text[start:], first})
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

// parse returns the piece with its nodes placed in the whole file, or nil unless it is a faultless mapping.
func (p piece) parse(whole *File) *File {
	var text strings.Builder
	for _, key := range p.keys {
		text.WriteString(key.text)
	}
	part := &File{text: text.String() + p.body.text}
	part.Root = parseWholeYAML(part)
	if part.Root.Kind() != Map || len(part.findings) > 0 || !p.place(part.Root, whole) {
		return nil
	}
	for _, n := range part.Numbers {
		p.place(n, whole) // One that is a key is not in the tree.
	}
	return part
}

// place gives nodes their file and line. It reports false on meeting one that has them, as it does through an alias.
func (p piece) place(n *Node, whole *File) bool {
	if n.file == whole {
		return false
	}
	if n.file = whole; int(n.line) <= len(p.keys) {
		n.line = p.keys[n.line-1].line
	} else {
		n.line += p.body.line - int32(len(p.keys)) - 1
	}
	return !slices.ContainsFunc(n.inner(), func(child *Node) bool { return !p.place(child, whole) })
}

// join adds the entries of the next piece to a mapping. Only the keys that lead to that piece may be in both.
func (n *Node) join(next *Node) bool {
	if n.kind != Map || next.kind != Map {
		return false
	}
	for key, value := range next.Entries() {
		if known := n.Key(key.text); known == nil {
			n.add(key, value)
		} else if known.line != key.line || !n.Get(key.text).join(value) {
			return false
		}
	}
	return true
}
