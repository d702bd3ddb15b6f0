package markdown

import (
	"strconv"
	"strings"
	"unicode"
)

// Code returns text as inline code that renders as itself, inside a table cell too.
func Code(text string) string {
	switch {
	case strings.TrimSpace(text) == "":
		return ""
	case strings.ContainsAny(text, "`|") || strings.ContainsFunc(text, unicode.IsControl):
		// A code span has no escapes, and an escaped pipe in one shows its backslash outside a table.
		return "<code>" + Text(text) + "</code>"
	default:
		return "`" + text + "`"
	}
}

// Label returns text as it must stand between the double quotes of a Mermaid label, which Mermaid
// reads as Markdown and then as HTML.
func Label(text string) string {
	var out strings.Builder
	previous := ' '
	for _, r := range text {
		inWord := unicode.IsLetter(previous) || unicode.IsDigit(previous)
		switch {
		case unicode.IsSpace(r) || unicode.IsControl(r):
			out.WriteByte(' ')
		case r == '$' && previous == '$':
			// Mermaid looks for the $$ of a formula after it has read escapes.
			out.WriteString("#8288;#36;")
		case unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("{},/", r),
			inWord && (r == '_' || r == '-'),
			r == '.' && unicode.IsLetter(previous) && previous != 'w': // "1." begins a list and "www." a link.
			out.WriteRune(r)
		default:
			out.WriteString("#" + strconv.Itoa(int(r)) + ";")
		}
		previous = r
	}
	return out.String()
}
