package subject

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// MaxTokenLength is the longest value that a Pattern may describe.
const MaxTokenLength = 128

// Alphabet names the characters that may follow a Pattern's prefix.
type Alphabet string

// The alphabets.
const (
	ASCII Alphabet = "ascii" // A-Z a-z 0-9 _ -
	Lower Alphabet = "lower" // a-z 0-9 _ -
	Hex   Alphabet = "hex"   // 0-9 a-f
)

// Pattern describes tokens by their shape. The lengths include the prefix.
type Pattern struct {
	Prefix      string
	Alphabet    Alphabet
	FirstLetter bool // A letter must follow the prefix.
	MinLength   int
	MaxLength   int
}

// Domain is a non-empty set of tokens. The zero Domain holds every valid token.
type Domain struct {
	values  []string // Sorted and distinct.
	pattern *Pattern
}

// Any returns the domain of every valid token.
func Any() Domain { return Domain{} }

// Literal returns the domain of one token, which must be valid.
func Literal(token string) Domain { return Domain{values: []string{token}} }

// Enum returns the domain of the given tokens.
func Enum(values ...string) (Domain, error) {
	if len(values) == 0 {
		return Domain{}, errors.New("an enum needs at least one value")
	}
	for _, value := range values {
		if !ValidToken(value) {
			return Domain{}, fmt.Errorf("%q is not one subject token: it must not be empty or a wildcard, nor hold a dot or whitespace", value)
		}
	}
	return Domain{values: slices.Compact(slices.Sorted(slices.Values(values)))}, nil
}

// Token returns the domain of the tokens that fit p.
func Token(p Pattern) (Domain, error) {
	switch {
	case p.Alphabet.chars() == 0:
		return Domain{}, fmt.Errorf("the alphabet %q is not one of ascii, lower and hex", p.Alphabet)
	case p.MinLength < 1 || p.MaxLength > MaxTokenLength:
		return Domain{}, fmt.Errorf("lengths must lie between 1 and %d", MaxTokenLength)
	case p.MinLength > p.MaxLength:
		return Domain{}, fmt.Errorf("minLength %d is above maxLength %d", p.MinLength, p.MaxLength)
	case p.Prefix != "" && !BaseToken(p.Prefix):
		return Domain{}, fmt.Errorf("the prefix %q may hold only ASCII letters, digits, _ and -", p.Prefix)
	case p.shortest() > p.MaxLength:
		return Domain{}, fmt.Errorf("no value fits: the shortest has %d characters and maxLength is %d", p.shortest(), p.MaxLength)
	}
	return Domain{pattern: &p}, nil
}

// BaseToken reports whether token is made only of ASCII letters, digits, _ and -, and is not empty.
func BaseToken(token string) bool {
	for i := range len(token) {
		if charOf(token[i]) == 0 {
			return false
		}
	}
	return token != ""
}

// IsAny reports whether d holds every valid token.
func (d Domain) IsAny() bool { return d.values == nil && d.pattern == nil }

// Values returns the sorted tokens of an enum or literal, and nil for other domains. Do not modify them.
func (d Domain) Values() []string { return d.values }

// Pattern returns the pattern that d was made from, if any.
func (d Domain) Pattern() (Pattern, bool) {
	if d.pattern == nil {
		return Pattern{}, false
	}
	return *d.pattern, true
}

// Accepts reports whether value is in d.
func (d Domain) Accepts(value string) bool {
	switch {
	case d.values != nil:
		_, found := slices.BinarySearch(d.values, value)
		return found
	case d.pattern != nil:
		return d.pattern.accepts(value)
	}
	return ValidToken(value)
}

// Intersects reports whether some token is in both domains.
func (d Domain) Intersects(other Domain) bool {
	switch {
	case d.IsAny() || other.IsAny():
		return true
	case d.values != nil:
		return slices.ContainsFunc(d.values, other.Accepts)
	case other.values != nil:
		return slices.ContainsFunc(other.values, d.Accepts)
	}
	// A position's characters do not depend on the length, so the shortest common length decides.
	a, b := d.pattern, other.pattern
	length := max(a.shortest(), b.shortest())
	for i := range length {
		if a.charsAt(i)&b.charsAt(i) == 0 {
			return false
		}
	}
	return length <= min(a.MaxLength, b.MaxLength)
}

// Contains reports whether every token of inner is in d.
func (d Domain) Contains(inner Domain) bool {
	switch {
	case d.IsAny():
		return true
	case inner.IsAny():
		return false
	case inner.values != nil:
		return d.countAccepted(inner.values) == len(inner.values)
	case d.values != nil:
		return inner.countAccepted(d.values) == inner.size()
	}
	o, i := d.pattern, inner.pattern
	for at := range i.MaxLength {
		if i.charsAt(at)&^o.charsAt(at) != 0 {
			return false
		}
	}
	return o.shortest() <= i.shortest() && i.MaxLength <= o.MaxLength
}

// Equal reports whether both domains hold the same tokens, however they are described.
func (d Domain) Equal(other Domain) bool { return d.Contains(other) && other.Contains(d) }

// String describes the domain so that it can follow "must be".
func (d Domain) String() string {
	switch {
	case d.values != nil:
		return "one of " + strings.Join(d.values, ", ")
	case d.pattern != nil:
		return d.pattern.describe()
	}
	return "one subject token: not empty or a wildcard, and without dots or whitespace"
}

func (d Domain) countAccepted(values []string) int {
	count := 0
	for _, value := range values {
		if d.Accepts(value) {
			count++
		}
	}
	return count
}

// uncountable stands for any size that no list of values reaches.
const uncountable = math.MaxInt32

func (d Domain) size() int {
	if d.values != nil {
		return len(d.values)
	}
	if d.pattern == nil {
		return uncountable
	}
	total, ofLength := int64(0), int64(1)
	for i := range d.pattern.MaxLength {
		ofLength = min(ofLength*int64(bits.OnesCount64(uint64(d.pattern.charsAt(i)))), uncountable)
		if i+1 >= d.pattern.shortest() {
			total += ofLength
		}
	}
	return int(min(total, uncountable))
}

func (p *Pattern) shortest() int {
	if p.FirstLetter {
		return max(p.MinLength, len(p.Prefix)+1)
	}
	return max(p.MinLength, len(p.Prefix))
}

func (p *Pattern) charsAt(i int) charSet {
	switch {
	case i < len(p.Prefix):
		return charOf(p.Prefix[i])
	case i == len(p.Prefix) && p.FirstLetter:
		return p.Alphabet.chars() & (lowerLetters | upperLetters)
	}
	return p.Alphabet.chars()
}

func (p *Pattern) accepts(value string) bool {
	if len(value) < p.shortest() || len(value) > p.MaxLength {
		return false
	}
	for i := range len(value) {
		if p.charsAt(i)&charOf(value[i]) == 0 {
			return false
		}
	}
	return true
}

func (p *Pattern) describe() string {
	text := strconv.Itoa(p.MaxLength) + " characters long"
	if p.shortest() < p.MaxLength {
		text = strconv.Itoa(p.shortest()) + " to " + text
	}
	text += ", made of "
	if p.Prefix != "" {
		text += strconv.Quote(p.Prefix) + " and then "
	}
	switch p.Alphabet {
	case ASCII:
		text += "A-Z, a-z, 0-9, _ and -"
	case Lower:
		text += "a-z, 0-9, _ and -"
	case Hex:
		text += "0-9 and a-f"
	}
	if p.FirstLetter {
		text += ", a letter first"
	}
	return text
}

// charSet has one bit for each of the 64 base characters.
type charSet uint64

const (
	lowerLetters charSet = 1<<26 - 1
	upperLetters         = lowerLetters << 26
	digits       charSet = (1<<10 - 1) << 52
	underscore   charSet = 1 << 62
	hyphen       charSet = 1 << 63
	hexLetters   charSet = 1<<6 - 1
)

func charOf(c byte) charSet {
	switch {
	case 'a' <= c && c <= 'z':
		return 1 << (c - 'a')
	case 'A' <= c && c <= 'Z':
		return 1 << (c - 'A' + 26)
	case '0' <= c && c <= '9':
		return 1 << (c - '0' + 52)
	case c == '_':
		return underscore
	case c == '-':
		return hyphen
	}
	return 0
}

func (a Alphabet) chars() charSet {
	switch a {
	case ASCII:
		return lowerLetters | upperLetters | digits | underscore | hyphen
	case Lower:
		return lowerLetters | digits | underscore | hyphen
	case Hex:
		return hexLetters | digits
	}
	return 0
}
