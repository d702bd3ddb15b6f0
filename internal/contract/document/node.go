// Package document reads YAML and JSON files into trees with positions, resolves the references between
// them and enforces their lock. It knows nothing of what the files describe, and opens no connection.
package document

import (
	"iter"
	"math/big"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// Kind is the JSON type of a node.
type Kind uint8

// The kinds. Absent is the kind of a nil node.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	List
	Map
)

// String describes the kind so that it can follow "is".
func (k Kind) String() string {
	return [...]string{"missing", "empty", "true or false", "a number", "text", "a list", "a mapping"}[k]
}

// Node is one value. Nodes never change, and aliases share them. Every method accepts a nil node,
// which stands for a value that is absent, so lookups chain.
type Node struct {
	file *File
	text string
	// branch is nil in a scalar. Most nodes are scalars, and a large file's nodes are most of the provider's memory.
	*branch
	line, column int32
	kind         Kind
	folded       bool
}

type branch struct {
	// children holds a list's items, or a mapping's keys and values in turn.
	children []*Node
	index    map[string]int // of a wide mapping's keys in children
}

// become gives a new node its kind, and a list or mapping room for some children.
func (n *Node) become(kind Kind, children int) *Node {
	if n.kind = kind; kind >= List {
		n.branch = &branch{children: make([]*Node, 0, children)}
	}
	return n
}

// inner returns the children of any node.
func (n *Node) inner() []*Node {
	if n.branch == nil {
		return nil
	}
	return n.children
}

// wideMap is the number of entries from which an index beats a scan.
const wideMap = 16

// Kind returns the node's type.
func (n *Node) Kind() Kind {
	if n == nil {
		return Absent
	}
	return n.kind
}

// IsSet reports whether the node is neither absent nor null.
func (n *Node) IsSet() bool { return n.Kind() > Null }

// IsScalar reports whether the node is text, a number or a boolean.
func (n *Node) IsScalar() bool { return n.IsSet() && n.kind < List }

// IsBlank reports whether nothing at all was written where the value belongs, not even null.
func (n *Node) IsBlank() bool { return n.Kind() == Null && n.text == "" }

// IsBareFold reports whether the node is an unquoted ">", which YAML reads as empty text.
func (n *Node) IsBareFold() bool { return n != nil && n.folded && n.text == "" }

// Text returns a scalar as it was written, so that version 1.10 keeps its zero. It is empty for other nodes.
func (n *Node) Text() string {
	if !n.IsScalar() {
		return ""
	}
	return n.text
}

// True reports whether the node is the boolean true.
func (n *Node) True() bool { return n.Kind() == Bool && strings.EqualFold(n.text, "true") }

// Int returns the value of a number that is whole and fits 64 bits.
func (n *Node) Int() (int64, bool) {
	if n.Kind() != Number {
		return 0, false
	}
	return ParseInt(n.text)
}

// ParseInt reads a whole number exactly, however YAML or JSON spells it: 1000, 1_000, 0x3e8, 1e3 or 1000.0.
func ParseInt(text string) (int64, bool) {
	if leadingZero(text) {
		return 0, false
	}
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return n, true
	}
	// The float bounds the exponent before exact arithmetic meets it.
	const longest, largest = 64, 1e19
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || len(text) > longest || f > largest || f < -largest {
		return 0, false
	}
	if f == 0 {
		return 0, strings.Trim(text, "+-.0") == ""
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return exact.Num().Int64(), true
}

// leadingZero finds digits such as 010, which are eight in YAML 1.1, ten in 1.2, and usually meant as text.
func leadingZero(text string) bool {
	digits := strings.TrimLeft(text, "+-")
	return len(digits) > 1 && digits[0] == '0' && (digits[1] == '_' || '0' <= digits[1] && digits[1] <= '9')
}

// Len returns the number of a list's items or a mapping's entries.
func (n *Node) Len() int {
	if n.Kind() == Map {
		return len(n.children) / 2
	}
	return len(n.Items())
}

// Items returns a list's items. Do not modify them.
func (n *Node) Items() []*Node {
	if n.Kind() != List {
		return nil
	}
	return n.children
}

// Entries yields a mapping's keys and values in document order.
func (n *Node) Entries() iter.Seq2[*Node, *Node] {
	return func(yield func(key, value *Node) bool) {
		if n.Kind() != Map {
			return
		}
		for i := 0; i < len(n.children) && yield(n.children[i], n.children[i+1]); i += 2 {
		}
	}
}

// Keys returns a mapping's keys in document order.
func (n *Node) Keys() []string {
	keys := make([]string, 0, n.Len())
	for key := range n.Entries() {
		keys = append(keys, key.text)
	}
	return keys
}

// Get returns the value under a path of keys.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		i := n.find(key)
		if i < 0 {
			return nil
		}
		n = n.children[i+1]
	}
	return n
}

// Key returns the node of a mapping's key, which is where a finding about the whole entry points.
func (n *Node) Key(key string) *Node {
	if i := n.find(key); i >= 0 {
		return n.children[i]
	}
	return nil
}

func (n *Node) find(key string) int {
	if n.Kind() != Map {
		return -1
	}
	if n.index != nil {
		if i, ok := n.index[key]; ok {
			return i
		}
		return -1
	}
	for i := 0; i < len(n.children); i += 2 {
		if n.children[i].text == key {
			return i
		}
	}
	return -1
}

// add appends an entry to a mapping that is being built.
func (n *Node) add(key, value *Node) {
	n.children = append(n.children, key, value)
	if n.index == nil && len(n.children) < 2*wideMap {
		return
	}
	if n.index == nil {
		n.index = make(map[string]int, cap(n.children)/2)
	}
	for i := 2 * len(n.index); i < len(n.children); i += 2 {
		n.index[n.children[i].text] = i
	}
}

// File returns the file that holds the node.
func (n *Node) File() *File {
	if n == nil {
		return nil
	}
	return n.file
}

// Position returns where the node starts.
func (n *Node) Position() finding.Position {
	if n.File() == nil {
		return finding.Position{}
	}
	return finding.Position{File: n.file.Path, Line: int(n.line), Column: int(n.column)}
}

// Rewrite returns the list or mapping with each value replaced by what change returns for it, where nil
// drops it. Key is nil in a list. If nothing changes, the result is n itself.
func (n *Node) Rewrite(change func(key, value *Node) *Node) *Node {
	if n.Kind() < List {
		return n
	}
	width := 1
	if n.kind == Map {
		width = 2
	}
	result := n
	for i := 0; i < len(n.children); i += width {
		var key *Node
		if n.kind == Map {
			key = n.children[i]
		}
		value := n.children[i+width-1]
		changed := change(key, value)
		if result == n && changed != value {
			result = n.empty(n.kind)
			result.children = append(make([]*Node, 0, len(n.children)), n.children[:i]...)
		}
		switch {
		case result == n || changed == nil:
		case key != nil:
			result.add(key, changed)
		default:
			result.children = append(result.children, changed)
		}
	}
	return result
}

// With returns the mapping with key set to value.
func (n *Node) With(key string, value *Node) *Node {
	patch := value.empty(Map)
	patch.add(textNode(value, key), value)
	return n.merge(patch, func(_, value *Node) *Node { return value })
}

// Patch returns n with the entries of patch laid over it: mappings are merged, and other values and parameters replaced.
func (n *Node) Patch(patch *Node) *Node {
	if patch == nil {
		return n
	}
	if n.Kind() != Map || patch.kind != Map || n.IsParameter() || patch.IsParameter() {
		return patch
	}
	return n.merge(patch, (*Node).Patch)
}

func (n *Node) merge(patch *Node, combine func(old, value *Node) *Node) *Node {
	merged := n.empty(Map)
	for key, value := range n.Entries() {
		if over := patch.Key(key.text); over != nil {
			key, value = over, combine(value, patch.Get(key.text))
		}
		merged.add(key, value)
	}
	for key, value := range patch.Entries() {
		if n.find(key.text) < 0 {
			merged.add(key, value)
		}
	}
	return merged
}

// empty returns a new node at n's position.
func (n *Node) empty(kind Kind) *Node {
	if n == nil {
		return new(Node).become(kind, 0)
	}
	return (&Node{file: n.file, line: n.line, column: n.column}).become(kind, 0)
}
