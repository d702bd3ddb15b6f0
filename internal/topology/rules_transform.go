package topology

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// mappingFunction is a function that a transform's destination can call. Each letter of its
// arguments is w for the position of a * in the source, n for a number or s for a separator.
type mappingFunction struct {
	name      string
	arguments string
	variadic  bool // Any number of w may follow.
	manyToken bool // The result can be several tokens.
	since     Version
}

var mappingFunctions = []mappingFunction{
	{name: "wildcard", arguments: "w"},
	{name: "partition", arguments: "n", variadic: true},
	{name: "split", arguments: "ws", manyToken: true},
	{name: "splitFromLeft", arguments: "wn", manyToken: true},
	{name: "splitFromRight", arguments: "wn", manyToken: true},
	{name: "sliceFromLeft", arguments: "wn", manyToken: true},
	{name: "sliceFromRight", arguments: "wn", manyToken: true},
	{name: "random", arguments: "n", since: V2_12},
	// Streams gained these two in a patch release of 2.14, which no API level tells apart.
	{name: "left", arguments: "wn", since: V2_15},
	{name: "right", arguments: "wn", since: V2_15},
}

// spelled reports whether the server reads text as the function: each word may start in either case.
func (f *mappingFunction) spelled(text string) bool {
	if !strings.EqualFold(text, f.name) || len(text) != len(f.name) {
		return false
	}
	for i := 1; i < len(text); i++ {
		if f.name[i] >= 'a' && text[i] != f.name[i] {
			return false
		}
	}
	return true
}

// mappingCall is a token of a destination that is computed. Its function is nil when unknown.
type mappingCall struct {
	function  *mappingFunction
	arguments []string
}

func parseMappingCall(token string) (mappingCall, bool) {
	if position, ok := strings.CutPrefix(token, "$"); ok {
		_, err := strconv.Atoi(position)
		return mappingCall{&mappingFunctions[0], []string{position}}, err == nil
	}
	if !strings.HasPrefix(token, "{{") || !strings.HasSuffix(token, "}}") {
		return mappingCall{}, false
	}
	name, rest, _ := strings.Cut(strings.Trim(token[2:len(token)-2], " "), "(")
	list, closed := strings.CutSuffix(rest, ")")
	i := slices.IndexFunc(mappingFunctions, func(f mappingFunction) bool { return f.spelled(strings.TrimRight(name, " ")) })
	if i < 0 || !closed {
		return mappingCall{}, true
	}
	return mappingCall{&mappingFunctions[i], strings.Split(list, ",")}, true
}

// fault says what is wrong with the call, for a source with so many *, or returns "".
func (c mappingCall) fault(wildcards int) string {
	if c.function == nil {
		return "calls an unknown mapping function"
	}
	kinds := c.function.arguments
	if c.function.variadic {
		kinds += strings.Repeat("w", len(c.arguments)-1)
	}
	if len(kinds) != len(c.arguments) {
		return "calls a mapping function with the wrong number of arguments"
	}
	for i, argument := range c.arguments {
		number, err := strconv.ParseInt(strings.Trim(argument, " "), 10, 32)
		switch {
		case kinds[i] == 's':
			if !subject.ValidToken("_" + strings.TrimLeft(argument, " ")) {
				return "splits on a separator that holds whitespace"
			}
		case err != nil || number < 0:
			return "passes a mapping function something other than a whole number"
		case kinds[i] == 'w' && (number < 1 || int(number) > wildcards):
			return "refers to a * that src does not have"
		}
	}
	return ""
}

func (c mappingCall) since() Version {
	switch {
	case c.function == nil:
		return Version{}
	case c.function.variadic && len(c.arguments) == 1:
		return V2_12
	}
	return c.function.since
}

func (t Transform) source() string { return cmp.Or(t.Src, ">") }

func (t Transform) destinationFault() string {
	source := strings.Split(t.source(), ".")
	wildcards := len(source) - len(slices.DeleteFunc(slices.Clone(source), func(token string) bool { return token == "*" }))
	tokens := strings.Split(t.Dest, ".")
	for i, token := range tokens {
		call, computed := parseMappingCall(token)
		switch {
		case computed:
			if fault := call.fault(wildcards); fault != "" {
				return fault
			}
		case token == "*":
			return "holds a *, where {{wildcard(1)}} would stand for the first * of src"
		case !subject.ValidToken(token) && (token != ">" || i < len(tokens)-1):
			return "is not a valid subject"
		}
	}
	if (source[len(source)-1] == ">") != (tokens[len(tokens)-1] == ">") {
		return "must end in > exactly when src does, and a src that is left out is >"
	}
	return ""
}

// checkTransform reports whether t is valid. One without a destination only filters.
func (ps *problems) checkTransform(where place, t Transform) bool {
	if !ps.checkFilter(CodeTransform, where.key("src"), t.source()) {
		return false
	}
	if t.Dest == "" {
		return true
	}
	fault := t.destinationFault()
	if fault != "" {
		ps.add(CodeTransform, RefusedOnWrite, where.key("dest"), where.String()+".dest "+fault, strconv.Quote(t.Dest),
			"Follow the form src: orders.*.>, dest: archive.{{wildcard(1)}}.>.")
	}
	return fault == ""
}

// Filters returns the filter of the subjects that a valid transform applies to, and one that matches
// whatever it can make of them.
func (t Transform) Filters() (in, out string) { return t.source(), t.output() }

// output returns a filter that matches whatever the transform can produce.
func (t Transform) output() string { return t.Map(t.source()) }

// Map returns a filter that matches whatever the transform makes of a filter within its source.
func (t Transform) Map(filter string) string {
	if t.Dest == "" {
		return filter
	}
	given := strings.Split(filter, ".")
	var wildcards []string
	tail := ">"
	for i, token := range strings.Split(t.source(), ".") {
		if token == "*" && i < len(given) {
			wildcards = append(wildcards, given[i])
		} else if token == ">" && i < len(given) {
			tail = strings.Join(given[i:], ".")
		}
	}
	tokens := strings.Split(t.Dest, ".")
	for i, token := range tokens {
		switch call, computed := parseMappingCall(token); {
		case token == ">":
			tokens[i] = tail
		case !computed:
		case call.function == nil || call.function.manyToken:
			return strings.Join(append(tokens[:i], ">"), ".")
		default:
			tokens[i] = "*"
			if n, _ := strconv.Atoi(strings.TrimSpace(call.arguments[0])); call.function.name == "wildcard" && n >= 1 && n <= len(wildcards) {
				tokens[i] = wildcards[n-1]
			}
		}
	}
	return strings.Join(tokens, ".")
}

// Select returns what becomes of those subjects of filters that the transform applies to.
func (t Transform) Select(filters []string) (passing []string) {
	for _, filter := range filters {
		if matching, some := subject.Intersection(filter, t.source()); some {
			passing = append(passing, t.Map(matching))
		}
	}
	return passing
}

// Selects returns what a mirror or source takes from its origin.
func (s Source) Selects() []Transform {
	if len(s.SubjectTransforms) > 0 {
		return s.SubjectTransforms
	}
	return []Transform{{Src: s.FilterSubject}}
}

// Store returns the subjects under which the stream stores what reaches it. Its transform lets other subjects through unchanged.
func (s *Stream) Store(filters []string) []string {
	t := s.SubjectTransform
	if t == nil {
		return filters
	}
	untouched := slices.DeleteFunc(slices.Clone(filters), func(filter string) bool { return subject.Contains(t.source(), filter) })
	return append(untouched, slices.Compact(t.Select(filters))...)
}

// StoredFrom returns filters that match every subject under which the stream can store a message, given those of
// each origin. It is one step of package flow, and is here because the rules need it too.
func (s *Stream) StoredFrom(held func(origin Source) []string) []string {
	arriving := slices.Clip(s.Captured())
	for _, origin := range s.Origins() {
		there := held(origin)
		for _, t := range origin.Selects() {
			arriving = append(arriving, t.Select(there)...)
		}
	}
	return s.Store(arriving)
}

// Stored is StoredFrom for a stream taken alone, whose origins may hold any subject.
func (s *Stream) Stored() []string {
	return s.StoredFrom(func(Source) []string { return []string{">"} })
}
