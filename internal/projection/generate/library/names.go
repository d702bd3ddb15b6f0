package library

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// words splits a name at punctuation and changes of case, into lower-case ASCII. Any other letter
// is spelled by its code point, and so is a name that is all punctuation.
func words(name string) []string {
	var spaced strings.Builder
	runes := []rune(name)
	significant := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	allPunctuation := !slices.ContainsFunc(runes, significant)
	for i, r := range runes {
		switch {
		case allPunctuation || r > unicode.MaxASCII && significant(r):
			fmt.Fprintf(&spaced, " u%04x ", r)
		case !significant(r):
			spaced.WriteByte(' ')
		case unicode.IsUpper(r) && i > 0 && (!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])):
			spaced.WriteByte(' ')
			fallthrough
		default:
			spaced.WriteRune(unicode.ToLower(r))
		}
	}
	if spaced.Len() == 0 {
		return []string{"unnamed"}
	}
	return strings.Fields(spaced.String())
}

func snake(name string) string { return undigit(strings.Join(words(name), "_")) }

func screaming(name string) string { return strings.ToUpper(snake(name)) }

func pascal(name string) string { return undigit(capitalized(words(name))) }

func camel(name string) string {
	all := words(name)
	return undigit(all[0] + capitalized(all[1:]))
}

func capitalized(words []string) string {
	var out strings.Builder
	for _, word := range words {
		out.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return out.String()
}

func undigit(identifier string) string {
	if unicode.IsDigit(rune(identifier[0])) {
		return "_" + identifier
	}
	return identifier
}

// origin is what an identifier was made from.
type origin struct {
	kind, name string
	at         finding.Position
}

// scope is a set of identifiers that must differ.
type scope map[string]origin

// claim returns identifier, and records an error if something else in the scope has it.
func (b *builder) claim(in scope, identifier string, by origin) string {
	if first, taken := in[identifier]; taken {
		b.collisions = append(b.collisions, fmt.Errorf("%s: the %s %q and the %s %q (%s) would both be %s in %s; rename one of them",
			by.at, by.kind, by.name, first.kind, first.name, first.at, identifier, b.language.name))
	} else {
		in[identifier] = by
	}
	return identifier
}
