// Package subject reasons about NATS subjects: plain filters, the domains that a token may be drawn
// from, and the families of subjects that a channel address describes.
//
// A filter is a subject that may hold the wildcards * (one token) and a final > (one or more tokens).
// Functions that compare filters expect valid ones and do not allocate.
package subject

import (
	"errors"
	"strings"
	"unicode/utf8"
)

const (
	anyToken = "*"
	anyTail  = ">"
)

// The ways in which a filter or subject can be invalid. Each reads as the end of "the subject ...".
var (
	ErrEmpty      = errors.New("is empty")
	ErrEmptyToken = errors.New("has an empty token (a leading, trailing or doubled dot)")
	ErrWhitespace = errors.New("holds whitespace")
	ErrEncoding   = errors.New("holds a NUL or bytes that are not UTF-8")
	ErrTail       = errors.New("has > before its last token")
	ErrWildcard   = errors.New("holds a wildcard")
)

// CheckFilter says why filter is invalid, or returns nil.
func CheckFilter(filter string) error {
	if filter == "" {
		return ErrEmpty
	}
	for filter, more := filter, true; more; {
		var token string
		token, filter, more = strings.Cut(filter, ".")
		if err := checkText(token); err != nil {
			return err
		}
		if token == anyTail && more {
			return ErrTail
		}
	}
	return nil
}

// CheckSubject says why a message cannot be published to subject, or returns nil.
func CheckSubject(subject string) error {
	if err := CheckFilter(subject); err != nil {
		return err
	}
	if HasWildcard(subject) {
		return ErrWildcard
	}
	return nil
}

func checkText(token string) error {
	switch {
	case token == "":
		return ErrEmptyToken
	case strings.ContainsAny(token, " \t\n\f\r"):
		return ErrWhitespace
	case strings.IndexByte(token, 0) >= 0 || !utf8.ValidString(token):
		return ErrEncoding
	}
	return nil
}

// ValidFilter reports whether filter is a subject, with or without wildcards.
func ValidFilter(filter string) bool { return CheckFilter(filter) == nil }

// ValidSubject reports whether a message can be published to subject.
func ValidSubject(subject string) bool { return CheckSubject(subject) == nil }

// ValidToken reports whether token is exactly one token and no wildcard. As on the server, * and >
// are ordinary characters inside a longer token.
func ValidToken(token string) bool {
	return !isWildcard(token) && !strings.Contains(token, ".") && checkText(token) == nil
}

// HasWildcard reports whether filter matches more than one subject.
func HasWildcard(filter string) bool {
	for token := range strings.SplitSeq(filter, ".") {
		if isWildcard(token) {
			return true
		}
	}
	return false
}

func isWildcard(token string) bool { return token == anyToken || token == anyTail }

// Overlap reports whether some subject matches both filters.
func Overlap(a, b string) bool {
	for a != "" && b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, ".")
		y, b, _ = strings.Cut(b, ".")
		if x == anyTail || y == anyTail {
			return true
		}
		if x != y && x != anyToken && y != anyToken {
			return false
		}
	}
	return a == b
}

// Contains reports whether outer matches every subject that inner matches.
func Contains(outer, inner string) bool {
	for outer != "" && inner != "" {
		var o, i string
		o, outer, _ = strings.Cut(outer, ".")
		i, inner, _ = strings.Cut(inner, ".")
		if o == anyTail {
			return true
		}
		if i == anyTail || o != i && o != anyToken {
			return false
		}
	}
	return outer == inner
}

// Covers reports whether every subject that inner matches is matched by one of filters. That can
// hold when no single filter contains inner: a.* and a.*.> together cover a.>.
func Covers(filters []string, inner string) bool {
	shortest, longest := tokenCount(inner), tokenCount(inner)
	if hasTail(inner) {
		// Subjects longer than every filter all behave alike.
		for _, filter := range filters {
			longest = max(longest, tokenCount(filter)+1)
		}
	}
lengths:
	for length := shortest; length <= longest; length++ {
		// No finite set of literals exhausts a wildcard, so at one length a single filter has to do it.
		for _, filter := range filters {
			if Contains(filter, inner) {
				return true
			}
			if containsAtLength(filter, inner, length) {
				continue lengths
			}
		}
		return false
	}
	return true
}

// containsAtLength is Contains for the subjects of inner that have exactly length tokens.
func containsAtLength(outer, inner string, length int) bool {
	for range length {
		var o, i string
		o, outer, _ = strings.Cut(outer, ".")
		i, inner, _ = strings.Cut(inner, ".")
		if o == anyTail {
			return true
		}
		if o == "" || o != i && o != anyToken {
			return false
		}
	}
	return outer == ""
}

func tokenCount(filter string) int { return strings.Count(filter, ".") + 1 }

func hasTail(filter string) bool { return filter == anyTail || strings.HasSuffix(filter, "."+anyTail) }
