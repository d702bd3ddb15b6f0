//go:build generated

package library

import (
	"encoding/hex"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// A vector is one call of a generated library, with what package subject answers to the same question.
// Each driver reads a call from a line and prints its answer, with all text in hexadecimal.
type vector struct {
	call      int
	arguments []string
	want      string
}

// call is an entry point of a library. Of Token, Channel and Constant, one is set.
type call struct {
	Kind     string
	Module   *module
	Token    *token
	Channel  *channel
	Filter   filter
	Group    group
	Constant constant
}

// calls lists the entry points in an order that is the same for every language.
func calls(modules []*module) []call {
	var all []call
	for _, m := range modules {
		for _, t := range m.Tokens {
			all = append(all, call{Kind: "token", Module: m, Token: t})
		}
		for _, c := range m.Channels {
			if c.Address == nil {
				continue
			}
			all = append(all, call{Kind: "parse", Module: m, Channel: c}, call{Kind: "filter", Module: m, Channel: c})
			if !c.Address.Family.HasWildcard() {
				all = append(all, call{Kind: "render", Module: m, Channel: c})
			}
			for _, f := range c.Filters {
				all = append(all, call{Kind: "named", Module: m, Channel: c, Filter: f})
			}
		}
		for _, g := range m.Groups {
			for _, c := range g.Constants {
				all = append(all, call{Kind: strings.ToLower(g.Type), Module: m, Group: g, Constant: c})
			}
		}
	}
	return all
}

// omitted is the argument that leaves a parameter out of a filter.
const omitted = "(omitted)"

func answer(err error, values ...string) string {
	if failure, ok := errors.AsType[*subject.Error](err); ok {
		return map[subject.Fault]string{subject.BadValue: "bad-value", subject.NoMatch: "no-match"}[failure.Fault]
	}
	return line("ok", values)
}

func line(first string, values []string) string {
	for _, value := range values {
		first += " x" + hex.EncodeToString([]byte(value))
	}
	return first
}

func vectors(all []call) []vector {
	random := rand.New(rand.NewPCG(1, 2))
	var made []vector
	for i, c := range all {
		add := func(want string, arguments ...string) { made = append(made, vector{i, arguments, want}) }
		switch c.Kind {
		case "token":
			for _, value := range candidates(c.Token.Domain, random) {
				if c.Token.Domain.Accepts(value) {
					add(answer(nil, value), value)
				} else {
					add("bad-value", value)
				}
			}
		case "parse":
			family := c.Channel.Address.Family
			for _, text := range subjects(family, random) {
				values, err := family.Parse(text)
				add(answer(err, inOrder(family, values)...), text)
			}
		case "render":
			family := c.Channel.Address.Family
			for _, values := range assignments(family, random) {
				text, err := family.Render(values)
				add(answer(err, text), inOrder(family, values)...)
			}
		case "filter", "named":
			family := c.Channel.Address.Family
			if c.Kind == "named" {
				family = c.Filter.Address.Family
			}
			for _, values := range assignments(family, random) {
				if c.Kind == "filter" {
					omitSome(family, values, random)
				}
				bound, err := family.Bind(values)
				add(answer(err, bound.Filter()), inOrder(family, values)...)
			}
		default:
			add(answer(nil, summary(c.Constant.Value)...))
		}
	}
	return made
}

func omitSome(family subject.Family, values map[string]string, random *rand.Rand) {
	for _, name := range family.Parameters() {
		if random.IntN(3) == 0 {
			delete(values, name)
		}
	}
}

func inOrder(family subject.Family, values map[string]string) []string {
	var ordered []string
	for _, name := range family.Parameters() {
		value, given := values[name]
		if !given {
			value = omitted
		}
		ordered = append(ordered, value)
	}
	return ordered
}

// candidates returns values in and around a domain: each boundary length, and odd characters at each end.
func candidates(domain subject.Domain, random *rand.Rand) []string {
	values := []string{"", "*", ">", "a*", ">>", "a", "A", "1", "a.b", "{x}", "$x", "é", "😀", "\u00a0", "\v", "constructor", strings.Repeat("a", 129)}
	seeds := slices.Clone(domain.Values())
	if p, ok := domain.Pattern(); ok {
		for _, length := range []int{p.MinLength - 1, p.MinLength, p.MinLength + 1, len(p.Prefix), len(p.Prefix) + 1, p.MaxLength - 1, p.MaxLength, p.MaxLength + 1} {
			seeds = append(seeds, (p.Prefix + strings.Repeat("a", length))[:length])
		}
		for range 20 {
			value := []byte(p.Prefix)
			for range random.IntN(p.MaxLength - len(p.Prefix) + 2) {
				value = append(value, "abcdef0123456789abcdef0123456789gzAZ_-"[random.IntN(38)])
			}
			values = append(values, string(value))
		}
		for c := range rune(128) {
			filler := strings.Repeat("a", max(p.MaxLength-len(p.Prefix)-1, 0))
			values = append(values, p.Prefix+string(c)+filler, p.Prefix+filler+string(c))
		}
	} else if seeds == nil {
		seeds = []string{"ab"}
	}
	for _, seed := range seeds {
		values = append(values, seed, strings.ToUpper(seed))
		for _, odd := range []string{" ", "\t", "\n", "\f", "\r", "\x00", ".", "é", "a"} {
			values = append(values, seed+odd, odd+seed)
		}
	}
	return values
}

// assignments gives each parameter each of its candidates, while the others have good values.
func assignments(family subject.Family, random *rand.Rand) []map[string]string {
	good, choices := map[string]string{}, map[string][]string{}
	for _, part := range family.Parts {
		if part.Parameter != "" {
			all := candidates(part.Domain, random)
			good[part.Parameter], choices[part.Parameter] = all[slices.IndexFunc(all, part.Domain.Accepts)], all
		}
	}
	all := []map[string]string{good}
	for _, name := range family.Parameters() {
		for _, value := range choices[name] {
			values := maps.Clone(good)
			values[name] = value
			all = append(all, values)
		}
	}
	return all
}

// subjects returns a subject of the family with each token in turn replaced, dropped or doubled.
func subjects(family subject.Family, random *rand.Rand) []string {
	good := assignments(family, random)[0]
	var tokens []string
	var domains []subject.Domain
	for _, part := range family.Parts {
		token := "any"
		if part.IsLiteral() {
			token = part.Text
		} else if part.Parameter != "" {
			token = good[part.Parameter]
		}
		tokens, domains = append(tokens, token), append(domains, part.Domain)
	}
	if family.Tail {
		tokens, domains = append(tokens, "rest"), append(domains, subject.Any())
	}
	all := []string{"", ".", strings.Join(tokens, "."), family.Filter()}
	for i, token := range tokens {
		replace := func(with ...string) {
			all = append(all, strings.Join(slices.Concat(tokens[:i], with, tokens[i+1:]), "."))
		}
		replace()
		replace(token, token)
		for _, value := range candidates(domains[i], random) {
			replace(value)
		}
	}
	return all
}
