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
	left, right := strings.Split(a, "."), strings.Split(b, ".")
	for i, token := range left {
		switch {
		case token == ">":
			return strings.Join(append(left[:i], right[i:]...), "."), true
		case right[i] == ">":
			return strings.Join(left, "."), true
		case token == "*":
			left[i] = right[i]
		}
	}
	return strings.Join(left, "."), true
}
