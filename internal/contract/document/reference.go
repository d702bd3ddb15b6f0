package document

import (
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

type reference struct {
	file *File
	text string
}

// Ref returns the text node of a mapping's $ref, or nil if n is not a reference.
func (n *Node) Ref() *Node {
	if ref := n.Get("$ref"); ref.Kind() == String {
		return ref
	}
	return nil
}

// Resolve returns what the text of ref points to, from the file that holds it.
func (s *Set) Resolve(ref *Node) (*Node, *finding.Finding) {
	key := reference{ref.file, ref.text}
	s.mutex.Lock()
	target := s.targets[key]
	s.mutex.Unlock()
	if target != nil {
		return target, nil
	}
	name, pointer, _ := strings.Cut(ref.text, "#")
	if strings.Contains(name, ":") || strings.HasPrefix(name, "//") {
		// A URL may hold a password, so it is not quoted.
		return nil, finding.New(finding.NetworkReference, ref.Position(), "The reference is a URL, and compiling opens no connection.").
			WithFix("Save the file beside the contract and refer to it by a relative path.")
	}
	file := ref.file
	if name != "" {
		var problem *finding.Finding
		if file, problem = s.Open(path.Dir(file.Name), s.unescape(name), ref); problem != nil {
			return nil, problem
		}
	}
	target, problem := file.At("#"+s.unescape(pointer), ref)
	s.mutex.Lock()
	s.targets[key] = target
	s.mutex.Unlock()
	return target, problem
}

func (s *Set) unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil && !s.Strict {
		return plain
	}
	return text
}

// At returns the node that a pointer such as #/a/b names. The pointer is written at the node at.
func (f *File) At(pointer string, at *Node) (*Node, *finding.Finding) {
	n := f.Root
	if pointer == "" || pointer == "#" {
		return n, nil
	}
	if !strings.HasPrefix(pointer, "#/") {
		return nil, finding.New(finding.InvalidPointer, at.Position(), "%q is not a JSON Pointer.", pointer).
			WithFix("Start it with #/, as in #/components/schemas/Order.")
	}
	for _, step := range Steps(pointer[1:]) {
		next := n.Get(step)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(n.Items()) {
			next = n.children[i]
		}
		if next == nil {
			return nil, finding.New(finding.ReferenceNotFound, at.Position(), "%s leads nowhere: %s has no %q there.", pointer, f.Name, step).
				WithFix("%s", finding.Suggest(step, n.Keys(), "define it"))
		}
		n = next
	}
	return n, nil
}

// Steps returns the keys of a JSON Pointer such as /a/b.
func Steps(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return steps
}

// Follow returns n, or where it leads if it is a reference. The node is nil if there is a finding.
func (s *Set) Follow(n *Node) (*Node, *finding.Finding) {
	first := n.Ref()
	// Brent's cycle detection: the mark moves to the current node whenever hops is a power of two.
	for hops, mark := 1, n; n.Ref() != nil; hops++ {
		var problem *finding.Finding
		switch n, problem = s.Resolve(n.Ref()); {
		case problem != nil:
			return nil, problem
		case n == mark:
			return nil, finding.New(finding.ReferenceCycle, first.Position(), "%s leads round a circle of references and never to a value.", first.text).
				WithFix("Replace one of them with the value itself.")
		case hops > MaxReferenceDepth:
			return nil, referencesTooDeep(first)
		case hops&(hops-1) == 0:
			mark = n
		}
	}
	return n, nil
}

func referencesTooDeep(ref *Node) *finding.Finding {
	return finding.New(finding.LimitExceeded, ref.Position(), "More than %d references lie inside one another.", MaxReferenceDepth).
		WithFix("Refer to the innermost value directly.")
}
