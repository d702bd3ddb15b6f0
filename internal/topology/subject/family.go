package subject

import (
	"fmt"
	"slices"
	"strings"
)

// Fault classifies an Error.
type Fault int

// The faults of addresses, parameter values and subjects.
const (
	BadAddress      Fault = iota + 1 // The address breaks the grammar.
	WrongParameters                  // A parameter has no value, or a value no parameter.
	BadValue                         // A value is outside its parameter's domain.
	NoMatch                          // The subject is not of this family.
	NotConcrete                      // The address holds a wildcard, so it names no single subject.
)

// Error is the error of every Family operation.
type Error struct {
	Fault Fault
	Text  string
}

func (e *Error) Error() string { return e.Text }

func fail(fault Fault, format string, args ...any) error {
	return &Error{Fault: fault, Text: fmt.Sprintf(format, args...)}
}

// Part is one token of an address: a literal, a parameter or the wildcard *.
type Part struct {
	Text      string // As written.
	Parameter string // Empty unless the token is {Parameter}.
	Domain    Domain
}

// IsLiteral reports whether the part is neither a parameter nor a wildcard.
func (p Part) IsLiteral() bool { return p.Parameter == "" && p.Text != anyToken }

// Family is the set of subjects that a channel address describes.
//
// Comparisons treat positions as independent, even where one parameter is used twice. Render and
// Parse do hold such a parameter to one value.
type Family struct {
	Parts []Part
	Tail  bool // The address ends in >, which is not among Parts.
}

// ParseAddress reads an address such as orders.{region}.*.>. A parameter that domains does not
// name accepts any token.
func ParseAddress(address string, domains map[string]Domain) (Family, error) {
	if err := CheckFilter(address); err != nil {
		return Family{}, fail(BadAddress, "the address %q %v", address, err)
	}
	family := FromFilter(address)
	for i, part := range family.Parts {
		if !strings.ContainsAny(part.Text, "{}") {
			continue
		}
		name, ok := ParameterName(part.Text)
		if !ok {
			return Family{}, fail(BadAddress, "in the address %q, %q is not a whole {parameter}: NATS matches whole tokens, so put dots around each parameter", address, part.Text)
		}
		family.Parts[i] = Part{Text: part.Text, Parameter: name, Domain: domains[name]}
	}
	return family, nil
}

// ParameterName returns name when token is exactly {name}.
func ParameterName(token string) (string, bool) {
	if len(token) < 3 || token[0] != '{' || token[len(token)-1] != '}' || strings.ContainsAny(token[1:len(token)-1], "{}") {
		return "", false
	}
	return token[1 : len(token)-1], true
}

// FromFilter returns the family of a valid filter. Braces in it are ordinary characters.
func FromFilter(filter string) Family {
	tokens := strings.Split(filter, ".")
	family := Family{Tail: hasTail(filter)}
	if family.Tail {
		tokens = tokens[:len(tokens)-1]
	}
	family.Parts = make([]Part, len(tokens))
	for i, token := range tokens {
		family.Parts[i].Text = token
		if token != anyToken {
			family.Parts[i].Domain.values = tokens[i : i+1 : i+1]
		}
	}
	return family
}

// Parameters returns the parameter names in order of first use.
func (f Family) Parameters() []string {
	var names []string
	for _, part := range f.Parts {
		if part.Parameter != "" && !slices.Contains(names, part.Parameter) {
			names = append(names, part.Parameter)
		}
	}
	return names
}

// HasWildcard reports whether the address itself holds * or >.
func (f Family) HasWildcard() bool {
	return f.Tail || slices.ContainsFunc(f.Parts, func(p Part) bool { return p.Text == anyToken })
}

// String returns the address.
func (f Family) String() string { return f.join(func(p Part) string { return p.Text }) }

// Filter returns the address with * for each parameter.
func (f Family) Filter() string {
	return f.join(func(p Part) string {
		if p.Parameter != "" {
			return anyToken
		}
		return p.Text
	})
}

func (f Family) join(text func(Part) string) string {
	tokens := make([]string, 0, 16)
	for _, part := range f.Parts {
		tokens = append(tokens, text(part))
	}
	if f.Tail {
		tokens = append(tokens, anyTail)
	}
	return strings.Join(tokens, ".")
}

// shortest is the token count of the family's shortest subjects.
func (f Family) shortest() int {
	if f.Tail {
		return len(f.Parts) + 1
	}
	return len(f.Parts)
}

func (f Family) hasLength(tokens int) bool {
	return tokens == f.shortest() || f.Tail && tokens > f.shortest()
}

func (f Family) domainAt(i int) Domain {
	if i < len(f.Parts) {
		return f.Parts[i].Domain
	}
	return Any()
}

// Overlaps reports whether some subject is in both families.
func (f Family) Overlaps(other Family) bool {
	if !f.hasLength(other.shortest()) && !other.hasLength(f.shortest()) {
		return false
	}
	for i, part := range f.Parts {
		if !part.Domain.Intersects(other.domainAt(i)) {
			return false
		}
	}
	return true
}

// Contains reports whether every subject of inner is in f.
func (f Family) Contains(inner Family) bool {
	if !f.hasLength(inner.shortest()) || inner.Tail && !f.Tail {
		return false
	}
	for i, part := range f.Parts {
		if !part.Domain.Contains(inner.domainAt(i)) {
			return false
		}
	}
	return true
}

// Equal reports whether both families hold the same subjects. Parameter names play no part.
func (f Family) Equal(other Family) bool { return f.Contains(other) && other.Contains(f) }

// OverlapsFilter reports whether filter matches some subject of f.
func (f Family) OverlapsFilter(filter string) bool { return f.Overlaps(FromFilter(filter)) }

// CoveredBy reports whether every subject of f is matched by one of filters. The filters may share
// the work: orders.eu and orders.us cover orders.{region} when those are the only regions.
func (f Family) CoveredBy(filters ...string) bool {
	var useful []Family
	longest := f.shortest()
	own := f.Filter()
	for _, filter := range filters {
		if Contains(filter, own) {
			return true
		}
		if Overlap(filter, own) {
			useful = append(useful, FromFilter(filter))
			longest = max(longest, tokenCount(filter)+1)
		}
	}
	for length := f.shortest(); length <= longest && f.hasLength(length); length++ {
		fitting := slices.DeleteFunc(slices.Clone(useful), func(c Family) bool { return !c.hasLength(length) })
		if !f.coveredFrom(0, length, fitting) {
			return false
		}
	}
	return true
}

// coveredFrom decides positions at to length, for filters that match the tokens before them.
func (f Family) coveredFrom(at, length int, filters []Family) bool {
	if len(filters) == 0 || at == length {
		return len(filters) > 0
	}
	domain := f.domainAt(at)
	var wild []Family
	named := map[string][]Family{}
	for _, filter := range filters {
		if d := filter.domainAt(at); d.IsAny() {
			wild = append(wild, filter)
		} else if domain.Accepts(d.values[0]) {
			named[d.values[0]] = append(named[d.values[0]], filter)
		}
	}
	if f.coveredFrom(at+1, length, wild) {
		return true
	}
	if len(named) < domain.size() {
		return false
	}
	for _, own := range named {
		if !f.coveredFrom(at+1, length, append(own, wild...)) {
			return false
		}
	}
	return true
}
