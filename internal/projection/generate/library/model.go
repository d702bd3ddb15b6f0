package library

import (
	"errors"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// module is one contract, with every identifier chosen for one language.
type module struct {
	Name, File string
	Contract   *descriptor.Contract
	Tokens     []*token
	Channels   []*channel
	Groups     []group
}

// token is a validated type of subject token.
type token struct {
	Name string
	// Kind and Key say what in the contract it came from.
	Kind, Key string
	Domain    subject.Domain
	// Variants is set for an enum and Pattern for a domain described by its shape.
	Variants []variant
	Pattern  *subject.Pattern
}

type variant struct{ Name, Value string }

type channel struct {
	Name       string
	Descriptor *descriptor.Channel
	// Address is nil for a channel that has no NATS subjects.
	Address *address
	Filters []filter
}

type filter struct {
	Name, Key string
	Address   *address
}

// address is a family of subjects. Its last part may be the literal >.
type address struct {
	Family     subject.Family
	Parts      []part
	Parameters []*parameter
}

// part is a parameter, or else a literal or wildcard.
type part struct {
	Text      string
	Parameter *parameter
	// Index is the parameter's place in the address's Parameters.
	Index int
}

type parameter struct {
	Name, Key, Description string
	// Token is nil where any token will do.
	Token *token
}

// group is the operations, interactions or pipelines of a contract.
type group struct {
	Name, Type string
	Constants  []constant
}

type constant struct {
	Name, Key, Title, Description string
	Value                         any
}

type builder struct {
	language   *Language
	collisions []error
}

// modules returns one for each selected contract, or every collision of names.
func modules(language *Language, bundle *contract.Bundle) ([]*module, error) {
	b := &builder{language: language}
	var all []*module
	files, names := scope{}, scope{}
	for _, c := range bundle.Contracts {
		if !c.Selected {
			continue
		}
		short, from := descriptor.ShortName(c), origin{"contract", c.ID, c.Position}
		m := b.module(c, descriptor.For(bundle, c))
		// Two names that differ only in case are one file on some systems.
		m.Name, m.File = language.moduleName(short), snake(short)
		if _, taken := names[m.Name]; !taken {
			b.claim(files, m.File, from)
		}
		b.claim(names, m.Name, from)
		all = append(all, m)
	}
	return all, errors.Join(b.collisions...)
}

func (b *builder) module(c *contract.Contract, describe descriptor.Describer) *module {
	m := &module{Contract: describe.Contract}
	types, named := scope{}, map[[2]string]*token{}
	add := func(name string, domain subject.Domain, from origin) *token {
		t := b.token(b.claim(types, b.language.typeName(name), from), domain, from)
		m.Tokens = append(m.Tokens, t)
		return t
	}
	// A channel that is shared with another contract brings that contract's types, which may repeat this one's.
	ofType := func(t *contract.TokenType) *token {
		key := [2]string{t.Name, t.Domain.Text()}
		if named[key] == nil {
			named[key] = add(t.Name, t.Domain, origin{"token type", t.Name, c.Position})
		}
		return named[key]
	}
	for _, t := range c.TokenTypes {
		ofType(t)
	}
	channels := scope{}
	for _, ch := range c.Channels {
		name := b.claim(channels, b.language.channelName(ch.Key), origin{"channel", ch.Key, ch.Position})
		made := b.channel(ch, func(p contract.Parameter) *token {
			switch {
			case p.TokenType != nil:
				return ofType(p.TokenType)
			case p.Domain.IsAny():
				return nil
			default:
				return add(ch.Key+" "+p.Name, p.Domain, origin{"parameter", ch.Key + "/" + p.Name, ch.Position})
			}
		})
		made.Name, made.Descriptor = name, describe.Channel(ch)
		m.Channels = append(m.Channels, made)
	}
	m.Groups = []group{
		groupOf(b, "Operation", c.Operations, func(o *contract.Operation) (constant, finding.Position) {
			return constant{Key: o.Key, Title: o.Title, Description: o.Description, Value: describe.Operation(o)}, o.Position
		}),
		groupOf(b, "Interaction", c.Interactions, func(i *contract.Interaction) (constant, finding.Position) {
			return constant{Key: i.Key, Value: describe.Interaction(i)}, i.Position
		}),
		groupOf(b, "Pipeline", c.Pipelines, func(p *contract.Pipeline) (constant, finding.Position) {
			return constant{Key: p.Key, Value: describe.Pipeline(p)}, p.Position
		}),
	}
	return m
}

func groupOf[T any](b *builder, typeName string, items []T, describe func(T) (constant, finding.Position)) group {
	kind := strings.ToLower(typeName)
	g, names := group{Name: kind + "s", Type: typeName}, scope{}
	for _, item := range items {
		c, at := describe(item)
		c.Name = b.claim(names, b.language.constantName(c.Key), origin{kind, c.Key, at})
		g.Constants = append(g.Constants, c)
	}
	return g
}

func (b *builder) token(name string, domain subject.Domain, from origin) *token {
	t := &token{Name: name, Kind: from.kind, Key: from.name, Domain: domain}
	if pattern, ok := domain.Pattern(); ok {
		t.Pattern = &pattern
	}
	variants := scope{}
	for _, value := range domain.Values() {
		t.Variants = append(t.Variants, variant{b.claim(variants, b.language.variantName(value), origin{"value", value, from.at}), value})
	}
	return t
}

func (b *builder) channel(c *contract.Channel, tokenOf func(contract.Parameter) *token) *channel {
	if c.Family == nil {
		return &channel{}
	}
	parameters, fields := map[string]*parameter{}, scope{}
	for _, p := range c.Parameters {
		name := b.claim(fields, b.language.memberName(p.Name), origin{"parameter", p.Name, c.Position})
		parameters[p.Name] = &parameter{Name: name, Key: p.Name, Description: p.Description, Token: tokenOf(p)}
	}
	made, methods := &channel{Address: newAddress(*c.Family, parameters)}, scope{}
	for _, f := range c.Filters {
		name := b.claim(methods, b.language.memberName("filter "+strings.Join(words(f.Name), " ")), origin{"filter", f.Name, c.Position})
		made.Filters = append(made.Filters, filter{name, f.Name, newAddress(f.Family, parameters)})
	}
	return made
}

func newAddress(family subject.Family, parameters map[string]*parameter) *address {
	a := &address{Family: family}
	for _, p := range family.Parts {
		made := part{Text: p.Text}
		if p.Parameter != "" {
			made.Parameter = parameters[p.Parameter]
			if !slices.Contains(a.Parameters, made.Parameter) {
				a.Parameters = append(a.Parameters, made.Parameter)
			}
			made.Index = slices.Index(a.Parameters, made.Parameter)
		}
		a.Parts = append(a.Parts, made)
	}
	if family.Tail {
		a.Parts = append(a.Parts, part{Text: ">"})
	}
	return a
}
