package payload

import (
	"encoding/json"
	"maps"
	"math/big"
	"regexp/syntax"
	"slices"
	"strings"
)

// Limits on the search for an example. Past them the answer is unproven.
const (
	deepest       = 12
	mostSampled   = 5_000
	longestSample = 4096
)

// sampler proposes values of the writer that lie near the reader's limits. They are only guesses: a validator judges each.
type sampler struct {
	writer, reader any
	sampled        int
}

// guesses returns values to try, the smallest first.
func guesses(writer, reader any) []any {
	s := &sampler{writer: writer, reader: reader}
	values := slices.DeleteFunc(s.samples(writer, reader, 0), func(value any) bool { return countParts(value, 0) > 2*longestSample })
	slices.SortStableFunc(values, func(a, b any) int { return countParts(a, 0) - countParts(b, 0) })
	return values
}

// countParts adds the parts of a value to a count. It gives up on a heavy one, since nested minimum sizes multiply.
func countParts(value any, count int) int {
	parts, _ := value.([]any)
	for _, part := range slices.AppendSeq(slices.Clip(parts), maps.Values(nodeOf(value))) {
		if count = countParts(part, count); count > 2*longestSample {
			break
		}
	}
	return count + 1
}

// samples returns guesses at values of a, the likeliest to be valid first.
func (s *sampler) samples(a, b any, depth int) []any {
	if s.sampled++; a == false || depth > deepest || s.sampled > mostSampled {
		return nil
	}
	w, r := flatten(s.writer, a, depth), flatten(s.reader, b, depth)
	if values, listed := w.values(); listed {
		return values
	}
	var values []any
	for _, union := range []string{"anyOf", "oneOf"} {
		for _, branch := range w.list(union) {
			rest := maps.Clone(w)
			delete(rest, union)
			values = append(values, s.samples(map[string]any{"allOf": []any{rest.schema(), branch}}, b, depth+1)...)
		}
	}
	if len(values) > 0 {
		return values
	}
	// Without a type, a schema is taken to mean the one that its keywords are about.
	allowed := w.types()
	if !w.has("type") && (w.has("properties") || w.has("required")) {
		allowed = object
	}
	for _, kind := range []struct {
		types
		samples func() []any
	}{
		{object, func() []any { return s.objects(w, r, depth) }},
		{text, func() []any { return texts(w, r) }},
		{number, func() []any { return numbers(w, r) }},
		{array, func() []any { return s.arrays(w, r, depth) }},
		{boolean, func() []any { return []any{true, false} }},
		{null, func() []any { return []any{nil} }},
	} {
		if allowed&kind.types != 0 {
			values = append(values, kind.samples()...)
		}
	}
	return values
}

// flatten folds references and allOf into one node, roughly.
func flatten(root, schema any, depth int) node {
	n := nodeOf(schema)
	parts := n.list("allOf")
	if to, ok := target(root, n["$ref"]); ok {
		n, parts = nil, []any{to}
	}
	if len(parts) == 0 || depth > deepest {
		return n
	}
	flat := node{}
	maps.Copy(flat, n)
	delete(flat, "allOf")
	for _, part := range parts {
		// Each level halves what is left, so that parts which refer to each other end soon.
		other := flatten(root, part, (depth+deepest)/2+1)
		properties := map[string]any{}
		maps.Copy(properties, nodeOf(flat["properties"]))
		maps.Copy(properties, nodeOf(other["properties"]))
		required := slices.Concat(flat.list("required"), other.list("required"))
		if maps.Copy(flat, other); len(properties)+len(required) > 0 {
			flat["properties"], flat["required"] = properties, required
		}
	}
	return flat
}

// objects varies one property at a time. A property that only the reader names is never tried: a writer that has not
// heard of it may or may not send it, which is not known to be a break.
func (s *sampler) objects(w, r node, depth int) []any {
	names := w.propertyNames()
	for _, item := range w.list("required") {
		if name, ok := item.(string); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	least, options := map[string]any{}, map[string][]any{}
	for _, name := range names {
		if writer, reader := w.property(name), r.property(name); w.requires(name) || reader != true && !same(writer, reader) {
			options[name] = s.samples(writer, reader, depth+1)
		}
		if w.requires(name) && len(options[name]) > 0 {
			least[name] = options[name][0]
		}
	}
	values := []any{least}
	with := func(name string, value any) {
		varied := maps.Clone(least)
		varied[name] = value
		values = append(values, varied)
	}
	for _, name := range names {
		if !same(w.property(name), r.property(name)) {
			for _, value := range options[name] {
				with(name, value)
			}
		}
	}
	if writer, reader := w.child("additionalProperties"), r.child("additionalProperties"); reader != true && !same(writer, reader) {
		for _, value := range s.samples(writer, reader, depth+1) {
			with("extra", value)
		}
	}
	return values
}

func (s *sampler) arrays(w, r node, depth int) []any {
	var items []any
	if w.has("items") || r.has("items") {
		items = s.samples(w.child("items"), r.child("items"), depth+1)
	} else {
		items = []any{"a"}
	}
	lengths := sizes(w, r, "minItems", "maxItems")
	values := []any{}
	for _, length := range append(lengths, 2) {
		if length == 0 || len(items) > 0 {
			values = append(values, append([]any{}, slices.Repeat(items[:min(length, 1)], length)...))
		}
	}
	for _, item := range items {
		values = append(values, slices.Repeat([]any{item}, max(lengths[0], 1)))
	}
	return values
}

// sizes returns the writer's least size, then those just outside the reader's limits.
func sizes(w, r node, least, most string) []int {
	size := func(n *big.Rat, step int) int {
		if n == nil {
			return 0
		}
		f, _ := n.Float64()
		return max(int(min(f, longestSample))+step, 0)
	}
	return []int{size(w.number(least), 0), size(r.number(least), -1), size(r.number(most), +1)}
}

func texts(w, r node) []any {
	var values []any
	if name, _ := w["format"].(string); formatSample(name) != "" {
		values = append(values, formatSample(name))
	}
	if pattern, ok := w["pattern"].(string); ok {
		if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil {
			values = append(values, matching(parsed))
		}
	}
	lengths := sizes(w, r, "minLength", "maxLength")
	values = append(values, strings.Repeat("a", max(lengths[0], 1)), strings.Repeat("?", max(lengths[0], 1)))
	for _, length := range lengths {
		values = append(values, strings.Repeat("a", length))
	}
	return values
}

func formatSample(format string) string {
	switch format {
	case "date-time":
		return "2000-01-01T00:00:00Z"
	case "date":
		return "2000-01-01"
	case "time":
		return "00:00:00Z"
	case "duration":
		return "P1D"
	case "email":
		return "a@example.com"
	case "uuid":
		return "00000000-0000-0000-0000-000000000000"
	case "uri", "iri":
		return "urn:example:a"
	case "ipv4":
		return "192.0.2.1"
	case "ipv6":
		return "2001:db8::1"
	default:
		return ""
	}
}

// matching returns a short text that a pattern is likely to match.
func matching(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		if len(re.Rune) == 0 {
			return ""
		}
		return string(min(max(re.Rune[0], 'a'), re.Rune[1]))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return matching(re.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(matching(re.Sub[0]), re.Min)
	case syntax.OpConcat:
		var whole strings.Builder
		for _, part := range re.Sub {
			whole.WriteString(matching(part))
		}
		return whole.String()
	default:
		return ""
	}
}

// numbers tries the limits of both schemas and their neighbours, those within the writer's range first.
func numbers(w, r node) []any {
	points := []*big.Rat{new(big.Rat)}
	for _, n := range []node{w, r} {
		for _, keyword := range []string{"multipleOf", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} {
			if point := n.number(keyword); point != nil {
				points = append(points, point)
			}
		}
	}
	var values []any
	for _, point := range points {
		for _, halves := range []int64{0, 2, -2, 1, -1} {
			n := new(big.Rat).Add(point, big.NewRat(halves, 2))
			if inRange(w, n) {
				digits, _ := n.FloatPrec()
				values = append(values, json.Number(n.FloatString(digits)))
			}
		}
	}
	return values
}

func inRange(w node, n *big.Rat) bool {
	is := func(keyword string, orders ...int) bool {
		limit := w.number(keyword)
		return limit == nil || slices.Contains(orders, n.Cmp(limit))
	}
	return (n.IsInt() || w.types()&fraction != 0) &&
		is("minimum", 0, 1) && is("exclusiveMinimum", 1) && is("maximum", 0, -1) && is("exclusiveMaximum", -1)
}
