package native

import (
	"regexp"
	"strings"
	"sync"
)

var braced = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{+[^{}(]+\}+`) })

// rewriteBraced passes each name in braces to single or, where it has two or more on each side, to double.
// The server's mapping functions, such as {{wildcard(1)}}, hold a parenthesis and so are neither.
func rewriteBraced(text string, single, double func(match string) string) string {
	if !strings.Contains(text, "{") {
		return text
	}
	return braced().ReplaceAllStringFunc(text, func(match string) string {
		switch opens, closes := strings.HasPrefix(match, "{{"), strings.HasSuffix(match, "}}"); {
		case opens && closes:
			return double(match)
		case opens || closes:
			return match
		}
		return single(match)
	})
}

func inner(match string) string { return match[1 : len(match)-1] }

// Bind replaces each {name} in text for which value returns true. {{name}} stands for a literal {name}.
func Bind(text string, value func(name string) (string, bool)) string {
	return rewriteBraced(text, func(match string) string {
		if bound, ok := value(inner(match)); ok {
			return bound
		}
		return match
	}, inner)
}

// Escape returns what to write in a config for a name or subject whose braces are its own.
func Escape(text string) string {
	wrap := func(match string) string { return "{" + match + "}" }
	return rewriteBraced(text, wrap, wrap)
}
