// Package report is the one place where rows become public text. That text ends up in pull requests,
// so it holds observed values only on request, and stored values, seeds and server text never.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Detail says which config values a text may hold.
type Detail int

// The levels of detail.
const (
	NamesOnly Detail = iota
	DeclaredValues
	AllValues
	// Offline is AllValues between two versions of a contract, where nothing was observed.
	Offline
)

// Line returns a row as Terraform shows it: the verdict, and the fields behind that. Nothing in it changes with
// traffic or time, and its digest ties the apply to this very change.
func Line(row *plan.Row) string {
	parts := []string{string(row.Verdict)}
	switch {
	case row.External():
		return string(verdict.Release) + ": " + nowExternal
	case row.Verdict == verdict.InSync:
		parts = append(parts, "adopted as it is")
	case row.Verdict == verdict.Release:
		parts = append(parts, Why(row, NamesOnly))
	case row.Verdict == verdict.GuardRequired:
		parts = append(parts, strings.Join(Guards(row), ", "))
	case row.Migration != nil:
		parts = append(parts, string(row.Migration.Kind))
	}
	var tail string
	switch {
	case row.Verdict == verdict.Update:
		tail = " [" + row.Digest + "]"
	case row.Migration != nil && row.UnderWay:
		tail = "; " + row.Reasons[0].Code + " [" + row.Digest + "]"
	case row.Approved:
		tail = "; approved " + row.Token()
	case row.Allowed:
		tail = "; allowed [" + row.Digest + "]"
	case row.Verdict == verdict.GuardRequired:
		tail = "; approve " + row.Token()
	case row.Migration != nil:
		tail = "; migrate " + row.Token()
	}
	// The fields give way, so that the line fits a reviewer's screen after Terraform's indent and the id.
	const width = 135
	line := strings.Join(parts, ": ")
	if fields := text.Fit(distinct(fieldsBehind(row), text.Word), width-len(row.ID.String()+line+tail)); fields != "" {
		line += ": " + fields
	}
	return line + tail
}

func fieldsBehind(row *plan.Row) []string {
	var fields topology.FieldSet
	switch {
	case row.Verdict.Refuses():
		for _, r := range row.Reasons {
			if r.Verdict == row.Verdict {
				fields |= r.Fields
			}
		}
		if row.Migration != nil && row.UnderWay {
			fields = row.Changed
		}
		if row.Migration != nil && row.Migration.Former != row.ID {
			return append([]string{"name"}, fieldNames(row.ID.Kind, fields)...)
		}
	case row.Action != topology.Update:
	case row.Key != nil:
		return row.Key.Fields
	case row.Changed == 0 && row.Strays:
		return []string{"metadata"}
	case row.Changed == 0:
		return []string{"owner"}
	default:
		for _, g := range row.Guards {
			fields |= topology.SetOf(g.Fields...) & row.Changed
		}
		fields = cmp.Or(fields, row.Changed)
	}
	return fieldNames(row.ID.Kind, fields)
}

// Refusal returns the verdict of a row that an apply refuses, with the codes of its reasons or guards.
func Refusal(row *plan.Row) string {
	codes := distinct(row.Reasons, func(r reason.Reason) string { return r.Code })
	if row.Verdict == verdict.GuardRequired {
		codes = distinct(row.Guards, func(g guard.Raised) string { return g.Code })
	}
	return string(row.Verdict) + ": " + text.Shorten(codes, 3, ", ")
}

// Explanation returns a row's verdict with the reason in words.
func Explanation(row *plan.Row, detail Detail) string {
	return strings.TrimSuffix(string(row.Verdict)+": "+Why(row, detail), ": ")
}

// Why returns what follows the verdict in a row's line.
func Why(row *plan.Row, detail Detail) string {
	switch row.Verdict {
	case verdict.InSync:
		return ""
	case verdict.Create:
		return created(row, detail)
	case verdict.Update:
		return changes(row, detail)
	case verdict.GuardRequired:
		what := changes(row, detail)
		if what == "" {
			what = effects(row)[0]
		}
		return strings.Join(Guards(row), ", ") + ": " + what
	default:
		return reasons(row, detail)
	}
}

func created(row *plan.Row, detail Detail) string {
	if detail < AllValues || row.Key != nil {
		return ""
	}
	return strings.Join(distinct(shownFields(row.Object), func(f *topology.Field) string { return fieldName(row, f) + " " + value(f, row.Object.Config) }), ", ")
}

func reasons(row *plan.Row, detail Detail) string {
	declared, observed := "declared ", "observed "
	if detail == Offline {
		declared, observed = "new ", "old "
	}
	have, want := row.Resolution.Have, row.Resolution.Want
	return strings.Join(distinct(row.Reasons, func(r reason.Reason) string {
		var values []string
		switch {
		case r.Fields == 0 || detail == NamesOnly || r.Code == reason.NoProcedure.Code || r.Code == reason.MigrationNotAlone.Code:
		case r.Verdict == verdict.MigrationRequired:
			for f := range want.Table().In(r.Fields) {
				if values = append(values, declared+value(f, want)); detail >= AllValues {
					values = append(values, observed+value(f, have))
				}
			}
		case detail >= AllValues && (r.Code == reason.UndeclaredField.Code || r.Code == reason.ExternalDiffers.Code):
			for f := range have.Table().In(r.Fields) {
				values = append(values, fieldName(row, f)+" "+value(f, have))
			}
			values[0] = observed + values[0]
		}
		if len(values) == 0 {
			return words(row.ID.Kind, r).Text
		}
		return words(row.ID.Kind, r).Text + " (" + strings.Join(values, ", ") + ")"
	}), "; ")
}

func fieldName(row *plan.Row, f *topology.Field) string {
	return topology.OptionName(row.ID.Kind, f.Name)
}

// Guards returns the names of a row's guards, each once.
func Guards(row *plan.Row) []string {
	return distinct(row.Guards, func(g guard.Raised) string { return string(g.Kind) })
}

// effects returns what a row's guards say of it. A guard that is raised for several readers of one stream names them together.
func effects(row *plan.Row) []string {
	readers := map[guard.Raised][]string{}
	of := func(g guard.Raised) guard.Raised {
		return guard.Raised{Guard: g.Guard, Link: guard.Link{Stream: g.Stream}}
	}
	for _, g := range row.Guards {
		readers[of(g)] = append(readers[of(g)], text.Printable(g.Reader.String()))
	}
	return distinct(row.Guards, func(g guard.Raised) string {
		named := readers[of(g)]
		if delete(readers, of(g)); named == nil {
			return ""
		}
		return strings.NewReplacer("{stream}", text.Word(g.Stream), "{reader}", strings.Join(named, ", ")).Replace(g.Effect)
	})
}

// Fields returns the names of the fields in which a row's object is not as declared.
func Fields(row *plan.Row) []string {
	if row.Key != nil {
		return row.Key.Fields
	}
	return fieldNames(row.ID.Kind, row.Changed|row.Resolution.Undeclared)
}

func distinct[T any](items []T, describe func(T) string) []string {
	var texts []string
	seen := map[string]bool{"": true}
	for _, item := range items {
		if t := describe(item); !seen[t] {
			seen[t], texts = true, append(texts, t)
		}
	}
	return texts
}

func changes(row *plan.Row, detail Detail) string {
	if row.Key != nil {
		return keyChange(row, detail)
	}
	var texts []string
	if row.NewOwner {
		texts = append(texts, "taken over from contract "+text.Quote(topology.Owner(row.Live.Config)))
	}
	if row.Unmarks {
		texts = append(texts, "owner mark removed")
	}
	if row.Strays {
		texts = append(texts, "the mark of a migration that is over removed")
	}
	if row.Remade {
		texts = append(texts, "takes over an object that was made again")
	}
	if row.Action != topology.Update {
		return ""
	}
	if row.Alters(topology.FilterFields...) {
		texts = append(texts, filterChange(row.OldConsumer, row.NewConsumer, detail))
	}
	for f := range row.Resolution.Want.Table().In(row.Changed) {
		if !slices.Contains(topology.FilterFields, f) {
			texts = append(texts, change(row, f, detail))
		}
	}
	return strings.Join(texts, ", ")
}

func keyChange(row *plan.Row, detail Detail) string {
	what := "the value changes"
	switch {
	case row.Action != topology.Update && row.Key.Revision == 0:
		return ""
	case row.Action != topology.Update:
		what = effects(row)[0]
	case len(row.Key.Fields) > 0:
		what = "sets " + strings.Join(distinct(row.Key.Fields, text.Word), ", ")
	}
	if detail == Offline {
		return what
	}
	return fmt.Sprintf("%s at revision %d", what, row.Key.Revision)
}
