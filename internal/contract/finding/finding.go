// Package finding describes a mistake in a user's files: a stable code, a position, the cause and the fix.
package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// Position is a place in a file. Line and Column count from 1, and are 0 for the file as a whole.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Severity says whether a finding stops the compilation.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one mistake. Problem and Fix are whole sentences.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Position
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// New returns an error whose problem is formatted as by fmt.Sprintf.
func New(code Code, at Position, format string, args ...any) *Finding {
	return &Finding{Code: code, Severity: Error, Position: at, Problem: printable(fmt.Sprintf(format, args...))}
}

// WithFix says what to do about the problem, and returns f.
func (f *Finding) WithFix(format string, args ...any) *Finding {
	f.Fix = printable(fmt.Sprintf(format, args...))
	return f
}

// As sets the severity, and returns f.
func (f *Finding) As(severity Severity) *Finding {
	f.Severity = severity
	return f
}

// String reads: orders.yaml:14:7: [CODE] Problem. Fix.
func (f *Finding) String() string {
	warning := ""
	if f.Severity == Warning {
		warning = "warning: "
	}
	return fmt.Sprintf("%s: %s[%s] %s %s", printable(f.Position.String()), warning, f.Code, f.Problem, f.Fix)
}

// printable keeps users' text from starting a line of its own, steering a terminal or flooding it.
func printable(sentence string) string {
	const longest = 1000
	if len(sentence) > longest {
		sentence = strings.ToValidUTF8(sentence[:longest], "") + "..."
	}
	return text.Printable(sentence)
}

// Max is the most findings that a List holds.
const Max = 200

// List is a set of findings.
type List []*Finding

// Add appends the findings that are not nil and not yet listed. Past Max, one last error stands for the rest.
func (l *List) Add(findings ...*Finding) {
	for _, f := range findings {
		switch {
		case f == nil || l.Full() || slices.ContainsFunc(*l, func(listed *Finding) bool { return *listed == *f }):
		case len(*l) < Max:
			*l = append(*l, f)
		case f.Severity == Error:
			*l = append(*l, New(TooManyFindings, Position{File: f.File}, "There are more than %d findings.", Max).WithFix("Fix these and check again."))
		}
	}
}

// Has reports whether a finding with a code is listed at a position.
func (l List) Has(code Code, at Position) bool {
	return slices.ContainsFunc(l, func(f *Finding) bool { return f.Code == code && f.Position == at })
}

// Full reports whether the list takes no more findings.
func (l List) Full() bool { return len(l) > Max }

// Failed reports whether any finding is an error.
func (l List) Failed() bool {
	return slices.ContainsFunc(l, func(f *Finding) bool { return f.Severity == Error })
}

// Sort puts causes before their effects: by the stage of the code, and then by position.
func (l List) Sort() {
	slices.SortStableFunc(l, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(stageOf[a.Code], stageOf[b.Code]), cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
}

// String returns one line for each finding.
func (l List) String() string {
	var out strings.Builder
	for _, f := range l {
		out.WriteString(f.String() + "\n")
	}
	return out.String()
}

// Nearest returns the candidate that word is most likely a slip for, or "".
func Nearest(word string, candidates []string) string {
	const longestName, mostCompared = 200, 2000
	if len(word) > longestName {
		return ""
	}
	fold := strings.NewReplacer("_", "", "-", "")
	word = fold.Replace(strings.ToLower(word))
	nearest, least := "", min(max(len(word)/3, 1), 3)+1
	partial := ""
	for _, candidate := range candidates[:min(len(candidates), mostCompared)] {
		folded := fold.Replace(strings.ToLower(candidate))
		if len(folded) > longestName {
			continue
		}
		if distance := levenshtein.Distance(word, folded, nil); distance < least {
			nearest, least = candidate, distance
		}
		if partial == "" && len(word) > 3 && strings.Contains(folded, word) {
			partial = candidate
		}
	}
	return cmp.Or(nearest, partial)
}

// Suggest returns a fix for a word that is none of the candidates. Otherwise says what else can be done,
// as the end of a sentence, and may be empty.
func Suggest(word string, candidates []string, otherwise string) string {
	const listed = 12
	var choice string
	switch nearest := Nearest(word, candidates); {
	case nearest != "":
		return fmt.Sprintf("Did you mean %q?", nearest)
	case len(candidates) == 0 && otherwise != "":
		return strings.ToUpper(otherwise[:1]) + otherwise[1:] + "."
	case len(candidates) == 0:
		return "Remove it."
	case len(candidates) == 1:
		choice = "Use " + candidates[0]
	case len(candidates) > listed:
		choice = "Use one of " + strings.Join(candidates[:listed], ", ") + " and so on"
	default:
		choice = "Use one of " + strings.Join(candidates, ", ")
	}
	if otherwise != "" {
		choice += ", or " + otherwise
	}
	return choice + "."
}
