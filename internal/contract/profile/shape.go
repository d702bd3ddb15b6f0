// Package profile holds the structure of x-nats-contract as one table, for both versions. The table checks
// a profile, with positions, and gives the JSON Schema for editors.
package profile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

type form int

const (
	textForm form = iota
	integerForm
	booleanForm
	scalarForm
	listForm
	dictForm // any keys, one shape of value
	recordForm
	configForm // native fields, which package native checks
	dataForm   // anything, taken as written
)

// shape describes the values that one place may hold.
type shape struct {
	form form

	// values lists all the text or numbers allowed; else pattern, which example shows, restricts text.
	values     []string
	pattern    *regexp.Regexp
	example    string
	mayBeEmpty bool
	// least and most bound a number; least also bounds the length of a list or dict.
	least, most int64

	unique    bool
	key, elem *shape

	fields []field
	rules  []rule
	// orText lets text stand in place of a record, and keepsRef leaves its $ref for the compiler to match.
	orText, keepsRef bool

	table *topology.Table
}

type field struct {
	name     string
	shape    *shape
	doc      string
	required bool
}

func text() *shape { return &shape{form: textForm} }

func oneOf(values ...string) *shape { return &shape{form: textForm, values: values} }

func matching(pattern, example string) *shape {
	return &shape{form: textForm, pattern: regexp.MustCompile(pattern), example: example, mayBeEmpty: true}
}

func integer(least, most int64) *shape { return &shape{form: integerForm, least: least, most: most} }

func listOf(elem *shape, least int64) *shape { return &shape{form: listForm, elem: elem, least: least} }

func setOf(elem *shape, least int64) *shape {
	return &shape{form: listForm, elem: elem, least: least, unique: true}
}

func dictOf(elem *shape, least int64) *shape {
	return &shape{form: dictForm, key: text(), elem: elem, least: least}
}

func record(fields ...field) *shape { return &shape{form: recordForm, fields: fields} }

func required(name string, s *shape, doc string) field { return field{name, s, doc, true} }

func optional(name string, s *shape, doc string) field { return field{name, s, doc, false} }

func (s *shape) where(rules ...rule) *shape {
	s.rules = append(s.rules, rules...)
	return s
}

func (s *shape) and(fields ...field) *shape {
	s.fields = append(s.fields, fields...)
	return s
}

func (s *shape) field(name string) *field {
	for i := range s.fields {
		if s.fields[i].name == name {
			return &s.fields[i]
		}
	}
	return nil
}

func (s *shape) names() []string {
	names := make([]string, len(s.fields))
	for i, f := range s.fields {
		names[i] = f.name
	}
	return names
}

// rule ties the keys of a record to each other. Its paths are keys joined by dots.
type rule struct {
	// path, values and negated make the condition. Without values it is that path is present.
	path    string
	values  []string
	negated bool

	needs, forbids, empties, exactlyOne []string
	fixed                               [][2]string
}

func always() rule { return rule{} }

func when(path string, values ...string) rule { return rule{path: path, values: values} }

// unless holds where path has another value or, if none is listed, where it is absent.
func unless(path string, values ...string) rule {
	return rule{path: path, values: values, negated: true}
}

func (r rule) need(paths ...string) rule {
	r.needs = paths
	return r
}

func (r rule) forbid(paths ...string) rule {
	r.forbids = paths
	return r
}

func (r rule) empty(paths ...string) rule {
	r.empties = paths
	return r
}

func (r rule) one(paths ...string) rule {
	r.exactlyOne = paths
	return r
}

// fix allows path, where present, one value only.
func (r rule) fix(path, value string) rule {
	r.fixed = append(slices.Clip(r.fixed), [2]string{path, value})
	return r
}

// hint shows the value that the rule fixes a path to, if any.
func (r rule) hint(path string) string {
	for _, fixed := range r.fixed {
		if fixed[0] == path {
			return ": " + fixed[1]
		}
	}
	return ""
}

func (r rule) applies(n *document.Node) bool {
	switch value, _ := lookup(n, r.path); {
	case r.path == "":
		return true
	case len(r.values) == 0:
		return (value != nil) != r.negated
	default:
		return value != nil && slices.Contains(r.values, spelling(value)) != r.negated
	}
}

// lookup returns the value at a path, and the last key on the way that is present.
func lookup(n *document.Node, path string) (value, key *document.Node) {
	for step := range strings.SplitSeq(path, ".") {
		if n.Get(step) == nil {
			return nil, key
		}
		n, key = n.Get(step), n.Key(step)
	}
	return n, key
}
