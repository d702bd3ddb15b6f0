package xregistry

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

var (
	notInID       = regexp.MustCompile(`^[^\w]|[^\w.~:@-]`)
	notInVariable = regexp.MustCompile(`\W`)
)

// validID respells a name as an xRegistry id, which has at most 128 characters. It leaves room for a suffix.
func validID(name string) string {
	const longest = 120
	id := notInID.ReplaceAllString(cmp.Or(name, "unnamed"), "_")
	return id[:min(len(id), longest)]
}

// idScope holds the ids under one parent, which must differ in more than case, with how often each was asked for.
type idScope map[string]int

// claim returns the name's id or, if that is taken, the id with a number.
func (s idScope) claim(name string) string {
	wanted := validID(name)
	id, count := wanted, strings.ToLower(wanted)
	for s[strings.ToLower(id)] > 0 {
		s[count]++
		id = wanted + "-" + strconv.Itoa(s[count])
	}
	s[strings.ToLower(id)]++
	return id
}

// subjectTemplate writes a family as a level 1 URI template, with a variable for each parameter and each *.
// It returns "" where no template can stand for the subjects.
func subjectTemplate(family *subject.Family) string {
	if family == nil || family.Tail || slices.ContainsFunc(family.Parts, unfitForTemplate) {
		return ""
	}
	tokens := make([]string, len(family.Parts))
	variables, taken := map[string]string{}, map[string]bool{}
	for i, part := range family.Parts {
		if part.IsLiteral() {
			tokens[i] = part.Text
			continue
		}
		variable := variables[part.Parameter]
		if variable == "" || part.Parameter == "" {
			variable = notInVariable.ReplaceAllString(cmp.Or(part.Parameter, "token"+strconv.Itoa(i+1)), "_")
			for taken[variable] { // Two tokens with one variable would have to be equal.
				variable += "_"
			}
			variables[part.Parameter], taken[variable] = variable, true
		}
		tokens[i] = "{" + variable + "}"
	}
	return strings.Join(tokens, ".")
}

// unfitForTemplate reports whether expanding a template would percent-encode a literal token, which makes it another subject.
func unfitForTemplate(part subject.Part) bool {
	return part.IsLiteral() && strings.ContainsFunc(part.Text, func(r rune) bool { return r > '~' || strings.ContainsRune("\"'%<>\\^`{|}", r) })
}
