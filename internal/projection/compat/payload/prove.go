package payload

import (
	"maps"
	"math/big"
	"reflect"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/schema"
)

// gap is a keyword of the reader that the writer was not shown to satisfy.
type gap struct{ keyword, at string }

func (g *gap) under(step string) *gap {
	if g == nil {
		return nil
	}
	return &gap{g.keyword, "/" + step + g.at}
}

func unless(proven bool, keyword string) *gap {
	if proven {
		return nil
	}
	return &gap{keyword: keyword}
}

// mostSteps bounds the work on unions, whose branches multiply.
const mostSteps = 200_000

type prover struct {
	writer, reader any
	// open holds the pairs being compared, with how deep in the value. One met again further down holds by induction.
	open         map[[2]uintptr]int
	depth, steps int
}

func newProver(writer, reader any) *prover {
	return &prover{writer: writer, reader: reader, open: map[[2]uintptr]int{}}
}

// within returns nil if every value of a is a value of b.
func (p *prover) within(a, b any) *gap {
	if p.steps++; p.steps > mostSteps {
		return &gap{}
	}
	if a == false || b == true || same(a, b) {
		return nil
	}
	w, r := nodeOf(a), nodeOf(b)
	if r == nil {
		return &gap{}
	}
	pair := [2]uintptr{reflect.ValueOf(w).Pointer(), reflect.ValueOf(r).Pointer()}
	if depth, open := p.open[pair]; open {
		return unless(depth < p.depth, "$ref")
	}
	p.open[pair] = p.depth
	defer delete(p.open, pair)

	if w.has("$ref") {
		if to, ok := target(p.writer, w["$ref"]); ok {
			return p.within(to, b)
		}
		return &gap{keyword: "$ref"}
	}
	if values, listed := w.values(); listed && !refers(b) {
		return acceptsAll(w, values, b)
	}
	direct := p.byKeywords(w, r)
	if direct == nil || p.byBranches(w, b) {
		return nil
	}
	return direct
}

// inside is within for a part of the value.
func (p *prover) inside(step string, a, b any) *gap {
	p.depth++
	defer func() { p.depth-- }()
	return p.within(a, b).under(step)
}

func acceptsAll(w node, values []any, b any) *gap {
	reader, err := schema.Compile(b, nil)
	refused := func(value any) bool { return reader.Validate(value) != nil }
	return unless(err == nil && unknownKeywordGap(w, nodeOf(b)) == nil && !slices.ContainsFunc(values, refused), "enum")
}

// byBranches proves it from the writer's combinators alone.
func (p *prover) byBranches(w node, b any) bool {
	if unknownKeywordGap(w, nodeOf(b)) != nil {
		return false
	}
	fails := func(branch any) bool { return p.within(branch, b) != nil }
	for _, union := range []string{"anyOf", "oneOf"} {
		if branches := w.list(union); len(branches) > 0 && !slices.ContainsFunc(branches, fails) {
			return true
		}
	}
	return slices.ContainsFunc(w.list("allOf"), func(part any) bool { return !fails(part) })
}

func (p *prover) byKeywords(w, r node) *gap {
	if g := unknownKeywordGap(w, r); g != nil {
		return g
	}
	for _, keyword := range slices.Sorted(maps.Keys(r)) {
		if rule, known := ruleFor(keyword); known && w.types()&rule.concerns != 0 {
			if g := rule.check(p, keyword, w, r); g != nil {
				return g
			}
		}
	}
	return nil
}

// unknownKeywordGap insists that keywords from outside draft 7, such as nullable, do not change. Other tools may give them a meaning.
func unknownKeywordGap(w, r node) *gap {
	for _, n := range []node{w, r} {
		for _, keyword := range slices.Sorted(maps.Keys(n)) {
			_, known := ruleFor(keyword)
			// These two depend on every keyword around them.
			contextual := keyword == "unevaluatedProperties" || keyword == "unevaluatedItems"
			if !known && (contextual || !w.sameAs(r, keyword)) {
				return &gap{keyword: keyword}
			}
		}
	}
	return nil
}

// rule proves one keyword of the reader, for the types that the keyword restricts.
type rule struct {
	concerns types
	check    func(p *prover, keyword string, w, r node) *gap
}

func ruleFor(keyword string) (rule, bool) {
	switch keyword {
	case "type":
		return rule{anyType, narrowerType}, true
	case "minimum", "exclusiveMinimum":
		return rule{number, bound(+1, "minimum", "exclusiveMinimum")}, true
	case "maximum", "exclusiveMaximum":
		return rule{number, bound(-1, "maximum", "exclusiveMaximum")}, true
	case "multipleOf":
		return rule{number, multiple}, true
	case "minLength":
		return rule{text, atLeast}, true
	case "minItems":
		return rule{array, atLeast}, true
	case "minProperties":
		return rule{object, atLeast}, true
	case "maxLength":
		return rule{text, bound(-1, keyword, "")}, true
	case "maxItems":
		return rule{array, bound(-1, keyword, "")}, true
	case "maxProperties":
		return rule{object, bound(-1, keyword, "")}, true
	case "pattern", "contentEncoding", "contentMediaType":
		return rule{text, unchanged()}, true
	case "format":
		return rule{text | number, unchanged()}, true
	case "const", "enum", "not":
		return rule{anyType, unchangedEvenIfNull}, true
	case "if", "then", "else":
		return rule{anyType, unchanged("if")}, true
	case "uniqueItems":
		return rule{array, unique}, true
	case "contains":
		return rule{array, unchanged()}, true
	case "items", "additionalItems":
		return rule{array, (*prover).items}, true
	case "required":
		return rule{object, required}, true
	case "properties", "patternProperties", "additionalProperties":
		return rule{object, (*prover).properties}, true
	case "dependencies", "propertyNames":
		return rule{object, unchanged()}, true
	case "$ref":
		return rule{anyType, (*prover).reference}, true
	case "allOf":
		return rule{anyType, (*prover).allOf}, true
	case "anyOf", "oneOf":
		return rule{anyType, (*prover).union}, true
	case "definitions", "$defs", "readOnly", "writeOnly":
		return rule{}, true
	default:
		return rule{}, false
	}
}

func narrowerType(_ *prover, keyword string, w, r node) *gap {
	return unless(w.types()&^r.types() == 0, keyword)
}

// bound proves a limit from the writer's limits on the same side: +1 for lower ones, -1 for upper ones.
func bound(side int, inclusive, exclusive string) func(*prover, string, node, node) *gap {
	return func(_ *prover, keyword string, w, r node) *gap {
		limit := r.number(keyword)
		implies := func(have string, equalSuffices bool) bool {
			n := w.number(have)
			return n != nil && limit != nil && (n.Cmp(limit) == side || equalSuffices && n.Cmp(limit) == 0)
		}
		return unless(implies(inclusive, keyword == inclusive) || implies(exclusive, true), keyword)
	}
}

func atLeast(p *prover, keyword string, w, r node) *gap {
	if limit := r.number(keyword); limit != nil && limit.Sign() == 0 {
		return nil
	}
	return bound(+1, keyword, "")(p, keyword, w, r)
}

func multiple(_ *prover, keyword string, w, r node) *gap {
	have, want := w.number(keyword), r.number(keyword)
	return unless(have != nil && want != nil && want.Sign() > 0 && new(big.Rat).Quo(have, want).IsInt(), keyword)
}

func unchanged(also ...string) func(*prover, string, node, node) *gap {
	return func(_ *prover, keyword string, w, r node) *gap {
		return unless(w.sameAs(r, keyword) && w.sameAs(r, also...), keyword)
	}
}

// unchangedEvenIfNull is unchanged for keywords whose value may be null.
func unchangedEvenIfNull(_ *prover, keyword string, w, r node) *gap {
	return unless(w.has(keyword) && w.sameAs(r, keyword), keyword)
}

func unique(_ *prover, keyword string, w, r node) *gap {
	return unless(r[keyword] == false || w[keyword] == true, keyword)
}

func required(_ *prover, keyword string, w, r node) *gap {
	for _, item := range r.list(keyword) {
		if name, _ := item.(string); !w.requires(name) {
			return (&gap{keyword: keyword}).under(name)
		}
	}
	return nil
}

func (p *prover) items(keyword string, w, r node) *gap {
	if w.list("items") != nil || r.list("items") != nil {
		return unless(w.sameAs(r, "items", "additionalItems"), keyword)
	}
	return p.inside("*", w.child("items"), r.child("items"))
}

// properties proves the three keywords together, on behalf of the first that the reader has.
func (p *prover) properties(keyword string, w, r node) *gap {
	if keyword != "additionalProperties" && r.has("additionalProperties") || keyword == "properties" && r.has("patternProperties") {
		return nil
	}
	if r.has("patternProperties") && !w.sameAs(r, "patternProperties") || w.has("patternProperties") && !w.sameAs(r, "patternProperties") && r.has("additionalProperties") {
		return &gap{keyword: "patternProperties"}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(w.propertyNames(), r.propertyNames()...)))) {
		reader := r.property(name)
		if !nodeOf(r["properties"]).has(name) {
			reader = r.child("additionalProperties")
		}
		if g := p.inside(name, w.property(name), reader); g != nil {
			return g
		}
	}
	if g := p.inside("*", w.child("additionalProperties"), r.child("additionalProperties")); g != nil {
		return &gap{keyword: "additionalProperties"}
	}
	return nil
}

func (p *prover) reference(keyword string, w, r node) *gap {
	if to, ok := target(p.reader, r[keyword]); ok {
		return p.within(w.schema(), to)
	}
	return &gap{keyword: keyword}
}

func (n node) schema() any { return map[string]any(n) }

func (p *prover) allOf(keyword string, w, r node) *gap {
	for _, part := range r.list(keyword) {
		if g := p.within(w.schema(), part); g != nil {
			return g
		}
	}
	return nil
}

// union finds a branch of the reader for the writer, or for each of the writer's own branches.
func (p *prover) union(keyword string, w, r node) *gap {
	branches := r.list(keyword)
	fitsNoBranch := func(a any) bool {
		for i, branch := range branches {
			others := slices.Delete(slices.Clone(branches), i, i+1)
			if p.within(a, branch) == nil && (keyword == "anyOf" || !slices.ContainsFunc(others, func(o any) bool { return !disjoint(a, o) })) {
				return false
			}
		}
		return true
	}
	proven := w.sameAs(r, keyword) || !fitsNoBranch(w.schema())
	for _, own := range []string{"anyOf", "oneOf"} {
		proven = proven || len(w.list(own)) > 0 && !slices.ContainsFunc(w.list(own), fitsNoBranch)
	}
	return unless(proven, keyword)
}

// disjoint reports whether two schemas share no value, by their types or by a required property that tells them apart.
func disjoint(a, b any) bool {
	x, y := nodeOf(a), nodeOf(b)
	if x.has("$ref") || y.has("$ref") {
		return false
	}
	if values, listed := x.values(); listed && !refers(b) {
		other, err := schema.Compile(b, nil)
		return err == nil && !slices.ContainsFunc(values, func(value any) bool { return other.Validate(value) == nil })
	}
	shared := x.types() & y.types()
	return shared == 0 || shared == object && slices.ContainsFunc(x.propertyNames(), func(name string) bool {
		return (x.requires(name) || y.requires(name)) && disjoint(x.property(name), y.property(name))
	})
}
