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

// resolve returns what the text of ref points to, from the file that holds it. Nested counts the pointers that are
// waiting for this one, because they pass through it.
func (s *Set) resolve(ref *Node, nested int) (*Node, *finding.Finding) {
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
	target, problem := file.walk("#"+s.unescape(pointer), ref, func(n *Node) (*Node, *finding.Finding) {
		switch {
		case s.Strict:
			return n, nil
		case nested > MaxDepth:
			return nil, circular(ref)
		}
		return s.follow(n, nested+1)
	})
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
	return f.walk(pointer, at, func(n *Node) (*Node, *finding.Finding) { return n, nil })
}

// walk is At, which asks follow where to go on from a reference that lacks the next key.
func (f *File) walk(pointer string, at *Node, follow func(*Node) (*Node, *finding.Finding)) (*Node, *finding.Finding) {
	n := f.Root
	if pointer == "" || pointer == "#" {
		return n, nil
	}
	if !strings.HasPrefix(pointer, "#/") {
		return nil, finding.New(finding.InvalidPointer, at.Position(), "%q is not a JSON Pointer.", pointer).
			WithFix("Start it with #/, as in #/components/schemas/Order.")
	}
	for _, step := range Steps(pointer[1:]) {
		if n.Ref() != nil && n.Get(step) == nil {
			var problem *finding.Finding
			if n, problem = follow(n); problem != nil {
				return nil, problem
			}
		}
		next := n.Get(step)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(n.Items()) {
			next = n.children[i]
		}
		if next == nil {
			var candidates []string
			if f.misses.Add(1) <= maxSuggestions {
				candidates = n.Keys()
			}
			return nil, finding.New(finding.ReferenceNotFound, at.Position(), "%s leads nowhere: %s has no %q there.", pointer, n.file.Name, step).
				WithFix("%s", finding.Suggest(step, candidates, "define it"))
		}
		n = next
	}
	return n, nil
}

// maxSuggestions bounds the search for similar keys, since dangling pointers do not stop a compilation.
const maxSuggestions = 10 * finding.Max

// Steps returns the keys of a JSON Pointer such as /a/b.
func Steps(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return steps
}

// Follow returns n, or where it leads if it is a reference. The node is nil if there is a finding.
func (s *Set) Follow(n *Node) (*Node, *finding.Finding) { return s.follow(n, 0) }

func (s *Set) follow(n *Node, nested int) (*Node, *finding.Finding) {
	first := n.Ref()
	// Brent's cycle detection: the mark moves to the current node whenever hops is a power of two.
	for hops, mark := 1, n; n.Ref() != nil; hops++ {
		var problem *finding.Finding
		switch n, problem = s.resolve(n.Ref(), nested); {
		case problem != nil:
			return nil, problem
		case n == mark:
			return nil, circular(first)
		case hops > MaxReferenceDepth:
			return nil, referencesTooDeep(first)
		case hops&(hops-1) == 0:
			mark = n
		}
	}
	return n, nil
}

func circular(ref *Node) *finding.Finding {
	return finding.New(finding.ReferenceCycle, ref.Position(), "%s leads round a circle of references and never to a value.", ref.text).
		WithFix("Replace one of them with the value itself.")
}

func referencesTooDeep(ref *Node) *finding.Finding {
	return finding.New(finding.LimitExceeded, ref.Position(), "More than %d references lie inside one another.", MaxReferenceDepth).
		WithFix("Refer to the innermost value directly.")
}
