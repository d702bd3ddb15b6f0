// Package text holds the small pieces of wording that every output shares, and keeps other people's text from
// passing for ours.
package text

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Thousands writes a number with commas, such as 1,000.
func Thousands[N int | uint64](n N) string {
	digits := strconv.FormatUint(uint64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural returns a noun as it stands after a number.
func Plural[N int | uint64](n N, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// Count writes a number with its noun, such as "2 rows".
func Count[N int | uint64](n N, noun string) string { return Thousands(n) + " " + Plural(n, noun) }

// Shorten joins at most so many items, and says how many more there are.
func Shorten(items []string, most int, separator string) string {
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return strings.Join(items[:most], separator) + strings.TrimLeft(separator, ",;") + "and " + Thousands(len(items)-most) + " more"
}

// Fit joins as many items as fit a width, with the words on how many more there are; nothing if not even one does.
func Fit(items []string, width int) string {
	for most := min(len(items), width); most > 0; most-- {
		if joined := Shorten(items, most, ", "); len(joined) <= width {
			return joined
		}
	}
	return ""
}

// Sentence capitalises a clause and ends it with one full stop.
func Sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return strings.ToUpper(clause[:1]) + strings.TrimSuffix(clause[1:], ".") + "."
}

// Printable escapes whatever would break a line or steer a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToGraphic(r), "'"))
		}
	}
	return out.String()
}

// Quote makes any text printable and short enough for one line. It uses single quotes, which Terraform does not escape.
func Quote(text string) string {
	const longest = 120
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "..."
	}
	return "'" + Printable(strings.ReplaceAll(text, `\`, `\\`)) + "'"
}

var plainWord = regexp.MustCompile(`^[\w.*>$-]{1,80}$`)

// Word quotes any text that is more than a plain name or subject.
func Word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return Quote(text)
}
