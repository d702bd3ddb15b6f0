package subject

import (
	"fmt"
	"strconv"
	"strings"
)

// Text returns the domain in a short form that ParseDomain reads back:
//
//	any token       *
//	an enum         enum eu us
//	a pattern       token lower 1..32 prefix=p- first=letter
func (d Domain) Text() string {
	switch {
	case d.values != nil:
		return "enum " + strings.Join(d.values, " ")
	case d.pattern == nil:
		return anyToken
	}
	p := d.pattern
	text := fmt.Sprintf("token %s %d..%d", p.Alphabet, p.MinLength, p.MaxLength)
	if p.Prefix != "" {
		text += " prefix=" + p.Prefix
	}
	if p.FirstLetter {
		text += " first=letter"
	}
	return text
}

// ParseDomain reads what Domain.Text wrote.
func ParseDomain(text string) (Domain, error) {
	words := strings.Split(text, " ")
	switch {
	case text == anyToken:
		return Any(), nil
	case words[0] == "enum":
		return Enum(words[1:]...)
	case words[0] == "token":
		if p, ok := parsePattern(words[1:]); ok {
			return Token(p)
		}
	}
	return Domain{}, fmt.Errorf(`%q is not a token domain such as "*", "enum eu us" or "token lower 1..32"`, text)
}

func parsePattern(words []string) (Pattern, bool) {
	if len(words) < 2 {
		return Pattern{}, false
	}
	low, high, _ := strings.Cut(words[1], "..")
	minLength, lowErr := strconv.Atoi(low)
	maxLength, highErr := strconv.Atoi(high)
	p := Pattern{Alphabet: Alphabet(words[0]), MinLength: minLength, MaxLength: maxLength}
	for _, word := range words[2:] {
		switch prefix, isPrefix := strings.CutPrefix(word, "prefix="); {
		case isPrefix:
			p.Prefix = prefix
		case word == "first=letter":
			p.FirstLetter = true
		default:
			return Pattern{}, false
		}
	}
	return p, lowErr == nil && highErr == nil
}

// DomainTexts returns each parameter's domain as Domain.Text writes it.
func (f Family) DomainTexts() map[string]string {
	texts := map[string]string{}
	for _, part := range f.Parts {
		if part.Parameter != "" {
			texts[part.Parameter] = part.Domain.Text()
		}
	}
	return texts
}
