package subject

import (
	"slices"
	"strings"
)

// CoversAll reports whether filters together match every subject of each of others.
func CoversAll(filters, others []string) bool {
	return !slices.ContainsFunc(others, func(other string) bool { return !Covers(filters, other) })
}

// OverlapsAny reports whether some subject matches both filter and one of filters.
func OverlapsAny(filters []string, filter string) bool {
	return slices.ContainsFunc(filters, func(other string) bool { return Overlap(other, filter) })
}

// Intersection returns the filter of the subjects that match both a and b, and whether there are any.
func Intersection(a, b string) (string, bool) {
	if !Overlap(a, b) {
		return "", false
	}
	var both []string
	for more := true; more; {
		x, restOfA, moreOfA := strings.Cut(a, ".")
		y, restOfB, _ := strings.Cut(b, ".")
		switch {
		case x == anyTail:
			return strings.Join(append(both, b), "."), true
		case y == anyTail:
			return strings.Join(append(both, a), "."), true
		case x == anyToken:
			x = y
		}
		both, a, b, more = append(both, x), restOfA, restOfB, moreOfA
	}
	return strings.Join(both, "."), true
}
