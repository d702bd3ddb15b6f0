package subject

import "slices"

// CoversAll reports whether filters together match every subject of each of others.
func CoversAll(filters, others []string) bool {
	return !slices.ContainsFunc(others, func(other string) bool { return !Covers(filters, other) })
}

// OverlapsAny reports whether some subject matches both filter and one of filters.
func OverlapsAny(filters []string, filter string) bool {
	return slices.ContainsFunc(filters, func(other string) bool { return Overlap(other, filter) })
}
