package subject

import (
	"iter"
	"slices"
	"strings"
)

// Index finds the filters that overlap a given one without comparing it with each.
//
// It is a trie that grows only where queries go, so it is not safe for concurrent use.
type Index struct {
	root node
}

// leafSize is the number of filters that are cheaper to compare than to split.
const leafSize = 8

// An entry is what remains of a filter below a node.
type entry struct {
	id   int
	rest string
}

type node struct {
	entries []entry
	literal map[string]*node // Nil until the node is split.
	star    *node
	// merged holds every child's entries, so that a * in a query takes one step, not one per child.
	merged *node
	ended  []int
	tails  []int
}

// NewIndex indexes valid filters. Results are positions in this slice.
func NewIndex(filters []string) *Index {
	entries := make([]entry, len(filters))
	for id, filter := range filters {
		entries[id] = entry{id, filter}
	}
	return &Index{root: node{entries: entries}}
}

// Overlapping returns, in ascending order, the positions of the filters that overlap filter.
func (x *Index) Overlapping(filter string) []int {
	found := x.root.collect(filter, nil)
	slices.Sort(found)
	return found
}

func (n *node) collect(query string, found []int) []int {
	if n == nil {
		return found
	}
	token, rest, _ := strings.Cut(query, ".")
	if len(n.entries) <= leafSize || token == anyTail {
		for _, e := range n.entries {
			if Overlap(e.rest, query) {
				found = append(found, e.id)
			}
		}
		return found
	}
	n.split()
	if query == "" {
		return append(found, n.ended...)
	}
	found = append(found, n.tails...)
	if token == anyToken {
		return n.merge().collect(rest, found)
	}
	return n.star.collect(rest, n.literal[token].collect(rest, found))
}

func (n *node) split() {
	if n.literal != nil {
		return
	}
	n.literal, n.star = map[string]*node{}, &node{}
	for _, e := range n.entries {
		switch token, rest, _ := strings.Cut(e.rest, "."); token {
		case "":
			n.ended = append(n.ended, e.id)
		case anyTail:
			n.tails = append(n.tails, e.id)
		case anyToken:
			n.star.entries = append(n.star.entries, entry{e.id, rest})
		default:
			child := n.literal[token]
			if child == nil {
				child = &node{}
				n.literal[token] = child
			}
			child.entries = append(child.entries, entry{e.id, rest})
		}
	}
}

func (n *node) merge() *node {
	if n.merged == nil {
		n.merged = &node{entries: make([]entry, 0, len(n.entries))}
		for _, e := range n.entries {
			if token, rest, _ := strings.Cut(e.rest, "."); token != "" && token != anyTail {
				n.merged.entries = append(n.merged.entries, entry{e.id, rest})
			}
		}
	}
	return n.merged
}

// OverlappingFilters yields each pair of positions (earlier, later) whose filters overlap, ordered by
// the later one. Many equal filters make very many pairs, so stop once there is enough to report.
func OverlappingFilters(filters []string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		index := NewIndex(filters)
		var found []int
		for later, filter := range filters {
			found = index.root.collect(filter, found[:0])
			slices.Sort(found)
			for _, earlier := range found {
				if earlier >= later {
					break
				}
				if !yield(earlier, later) {
					return
				}
			}
		}
	}
}

// OverlappingFamilies is OverlappingFilters for families.
func OverlappingFamilies(families []Family) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		filters := make([]string, len(families))
		for i, family := range families {
			filters[i] = family.join(func(p Part) string {
				if len(p.Domain.values) == 1 {
					return p.Domain.values[0]
				}
				return anyToken
			})
		}
		for earlier, later := range OverlappingFilters(filters) {
			if families[earlier].Overlaps(families[later]) && !yield(earlier, later) {
				return
			}
		}
	}
}
