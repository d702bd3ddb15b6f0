package document

import (
	"cmp"
	"regexp"
	"strconv"
	"sync"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// Sweep resolves references and holds them to the limits, without writing anything out.
type Sweep struct {
	// Findings holds the limits that were passed and the slips of syntax.
	Findings finding.List
	// Unresolved says why each of the other references could not be followed.
	Unresolved []*finding.Finding

	set     *Set
	targets map[*Node]*extent
	// depth counts the references being measured. A limit, once passed, ends the sweep.
	depth   int
	stopped bool
}

// extent is how large a tree is with its references written out, and how deep those lie.
type extent struct {
	size, depth     int
	open, recursive bool
}

// NewSweep returns a sweep that visits each target once, however many trees it is given.
func (s *Set) NewSweep() *Sweep { return &Sweep{set: s, targets: map[*Node]*extent{}} }

// Visit checks every reference in and under n.
func (w *Sweep) Visit(n *Node) { w.measure(n) }

// isData reports whether an entry holds sample values, in which $ref is a key like any other.
func isData(key, value *Node) bool {
	return value.kind == List && (key.Text() == "examples" || key.Text() == "enum")
}

func (w *Sweep) measure(n *Node) extent {
	if n == nil || w.stopped || w.Findings.Full() {
		return extent{}
	}
	if n.Ref() != nil {
		return w.reference(n)
	}
	if n.Get("$ref").IsBlank() {
		w.Findings.Add(finding.New(finding.InvalidPointer, n.Key("$ref").Position(), "$ref has no value: YAML reads an unquoted # as a comment.").WithFix("Put the reference in quotes."))
	}
	total := extent{size: valueOverhead + len(n.text)}
	for i, child := range n.inner() {
		var e extent
		if n.kind == Map && i%2 == 1 && isData(n.children[i-1], child) {
			e.size = child.Size()
		} else {
			e = w.measure(child)
		}
		total.size, total.depth = total.size+e.size, max(total.depth, e.depth)
	}
	return total
}

func (w *Sweep) reference(n *Node) extent {
	target, problem := w.set.Follow(n)
	switch {
	case problem == nil:
	case problem.Code == finding.LimitExceeded:
		w.stop(problem)
		return extent{}
	default:
		w.Unresolved = append(w.Unresolved, problem)
		return extent{size: n.Size()}
	}
	e := w.targets[target]
	if e == nil && w.depth < MaxReferenceDepth {
		e = &extent{open: true}
		w.targets[target] = e
		w.depth++
		inner := w.measure(target)
		w.depth--
		e.size, e.depth, e.open = inner.size, inner.depth+1, false
	}
	switch {
	case w.stopped:
	case e == nil || e.depth > MaxReferenceDepth:
		w.stop(referencesTooDeep(n.Ref()))
	case e.size > MaxExpansion:
		w.stop(TooLarge(n.Ref().Position(), "this reference"))
	case e.open || e.recursive:
		// Expand writes a recursive target once, and refers to it.
		e.recursive = true
	default:
		return *e
	}
	return extent{size: valueOverhead}
}

func (w *Sweep) stop(f *finding.Finding) {
	w.Findings.Add(f)
	w.stopped = true
}

// Expand returns a JSON Schema that stands by itself: each reference is replaced by its target, whose
// parts the result may share. Where that would never end, the reference is to "#" or to an entry that is
// added to the root's definitions. A reference that cannot be followed stays, and the finding is then that of
// the first. Past a limit, there is only a finding.
func (s *Set) Expand(schema *Node) (*Node, *finding.Finding) {
	root, problem := s.Follow(schema)
	if root == nil {
		return schema.Redacted(), problem
	}
	sweep := s.NewSweep()
	if sweep.measure(root).size > MaxExpansion {
		sweep.stop(TooLarge(root.Position(), "this schema"))
	}
	if len(sweep.Findings) > 0 {
		return nil, sweep.Findings[0]
	}
	x := expansion{set: s, done: map[*Node]*Node{root: refNode(root, "#")}, names: map[*Node]string{}, definitions: root.empty(Map)}
	expanded := x.inside(root)
	if x.definitions.Len() > 0 {
		expanded = expanded.With("definitions", expanded.Get("definitions").Patch(x.definitions))
	}
	return expanded, cmp.Or(sweep.Unresolved...)
}

type expansion struct {
	set *Set
	// done holds nil for a target that is being expanded.
	done        map[*Node]*Node
	names       map[*Node]string
	definitions *Node
}

func (x *expansion) inside(n *Node) *Node {
	return n.Rewrite(func(key, value *Node) *Node {
		switch {
		case key.Text() == "$id" && value.kind == String:
			return nil // It would change what the local references are relative to.
		case isData(key, value):
			return value
		case value.Ref() != nil:
			return x.reference(value)
		}
		return x.inside(value)
	})
}

func (x *expansion) reference(n *Node) *Node {
	target, _ := x.set.Follow(n) // The sweep has the finding.
	if target == nil {
		return n.Redacted()
	}
	expanded, seen := x.done[target]
	if !seen {
		x.done[target] = nil
		expanded = x.inside(target)
		if name := x.names[target]; name != "" {
			x.definitions.add(textNode(target, name), expanded)
			expanded = refNode(n, "#/definitions/"+name)
		}
		x.done[target] = expanded
	}
	if expanded == nil {
		x.names[target] = cmp.Or(x.names[target], "recursive"+strconv.Itoa(len(x.names)+1))
		return refNode(n, "#/definitions/"+x.names[target])
	}
	return expanded
}

// Redacted returns n as it may be printed: a reference to a URL loses its user and password.
func (n *Node) Redacted() *Node {
	if n.Ref() == nil {
		return n
	}
	return refNode(n, userInfo().ReplaceAllString(n.Ref().text, "//"))
}

var userInfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`//[^/]*@`) })

func refNode(at *Node, pointer string) *Node {
	return at.empty(Map).With("$ref", textNode(at, pointer))
}

func textNode(at *Node, text string) *Node {
	n := at.empty(String)
	n.text = text
	return n
}
