// Package markdown keeps other people's text from becoming markup.
package markdown

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Text returns text as one line that renders as itself, inside a table cell too.
func Text(text string) string {
	var out strings.Builder
	runes := []rune(strings.TrimSpace(text))
	wordAt := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	for i, r := range runes {
		switch {
		case unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			out.WriteByte(' ')
		case r == '_' && wordAt(i-1) && wordAt(i+1):
			out.WriteRune(r)
		case r == '<' || r == '>' || r == '&':
			fmt.Fprintf(&out, "&#%d;", r)
		case r == '@':
			// Hosts find mentions after they have parsed escapes, so only an invisible joiner stops one.
			out.WriteString("@&#8288;")
		case strings.ContainsRune("\\`*_[]|~#$!", r), startsBlock(runes, i):
			out.WriteByte('\\')
			out.WriteRune(r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// startsBlock reports whether the rune at i would make a line that begins with the text a list item or a rule.
func startsBlock(runes []rune, i int) bool {
	switch runes[i] {
	case '-', '+', '=':
		return i == 0
	case '.', ')':
		spaced := i+1 == len(runes) || unicode.IsSpace(runes[i+1])
		return i > 0 && spaced && !slices.ContainsFunc(runes[:i], func(r rune) bool { return !unicode.IsDigit(r) })
	default:
		return false
	}
}
