package subject

import (
	"maps"
	"slices"
	"strings"
)

// Render returns the subject for the given parameter values, which must name exactly the family's
// parameters. No value can add a token or a wildcard.
func (f Family) Render(values map[string]string) (string, error) {
	if f.HasWildcard() {
		return "", fail(NotConcrete, "the address %q holds a wildcard, so it names no single subject; use a {parameter} in its place", f)
	}
	names := f.Parameters()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(names, name) {
			return "", fail(WrongParameters, "the address %q has no parameter %q", f, name)
		}
	}
	for _, name := range names {
		if _, given := values[name]; !given {
			return "", fail(WrongParameters, "the address %q needs a value for %q", f, name)
		}
	}
	bound, err := f.Bind(values)
	if err != nil {
		return "", err
	}
	return bound.String(), nil
}

// Bind returns the family in which the parameters that values names are literals. Other parameters
// stay, and other values are ignored.
func (f Family) Bind(values map[string]string) (Family, error) {
	f.Parts = slices.Clone(f.Parts)
	for i, part := range f.Parts {
		value, given := values[part.Parameter]
		if part.Parameter == "" || !given {
			continue
		}
		if err := part.check(value); err != nil {
			return Family{}, err
		}
		f.Parts[i] = Part{Text: value, Domain: Literal(value)}
	}
	return f, nil
}

// Expand returns a filter for each combination of the family's enums. An enum that would make more than most
// filters becomes *.
func (f Family) Expand(most int) []string {
	families := []Family{f}
	seen := map[string]bool{"": true}
	for _, part := range f.Parts {
		values := part.Domain.Values()
		if seen[part.Parameter] || len(values) == 0 || len(families)*len(values) > most {
			continue
		}
		seen[part.Parameter] = true
		var bound []Family
		for _, family := range families {
			for _, value := range values {
				one, _ := family.Bind(map[string]string{part.Parameter: value}) // The value is from the parameter's own domain.
				bound = append(bound, one)
			}
		}
		families = bound
	}
	filters := make([]string, len(families))
	for i, family := range families {
		filters[i] = family.Filter()
	}
	return filters
}

// Parse returns the parameter values of a subject of this family.
func (f Family) Parse(subject string) (map[string]string, error) {
	tokens := strings.Split(subject, ".")
	if !f.hasLength(len(tokens)) {
		return nil, fail(NoMatch, "the subject %q has the wrong number of tokens for %q", subject, f)
	}
	for i, part := range f.Parts {
		if part.IsLiteral() && tokens[i] != part.Text {
			return nil, fail(NoMatch, "the subject %q has %q where %q has %q", subject, tokens[i], f, part.Text)
		}
	}
	values := map[string]string{}
	for i, part := range f.Parts {
		if part.Parameter == "" {
			continue
		}
		if err := part.check(tokens[i]); err != nil {
			return nil, err
		}
		if earlier, seen := values[part.Parameter]; seen && earlier != tokens[i] {
			return nil, fail(NoMatch, "the subject %q gives %q two values, %q and %q", subject, part.Parameter, earlier, tokens[i])
		}
		values[part.Parameter] = tokens[i]
	}
	if err := CheckSubject(subject); err != nil {
		return nil, fail(NoMatch, "the subject %q %v", subject, err)
	}
	return values, nil
}

func (p Part) check(value string) error {
	if p.Domain.Accepts(value) {
		return nil
	}
	return fail(BadValue, "%q is not a value of the parameter %q, which must be %s", value, p.Parameter, p.Domain)
}
