// Package report is the one place where rows become public text. That text ends up in pull requests,
// so it holds observed values only on request, and stored values, seeds and server text never.
package report

import (
	"fmt"
	"slices"
	"strings"

	txt "github.com/natscontract/terraform-provider-natscontract/internal/report/text"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Detail says which config values a text may hold.
type Detail int

// The levels of detail.
const (
	NamesOnly Detail = iota
	DeclaredValues
	AllValues
)

// Line returns a row as Terraform shows it. Nothing in it changes with traffic or time.
func Line(row *plan.Row, detail Detail) string {
	line := string(row.Verdict)
	if why := Why(row, detail); why != "" {
		line += ": " + why
	}
	switch {
	case row.Verdict == verdict.Update:
		return line + " [" + row.Digest + "]"
	case row.Verdict == verdict.GuardRequired && row.Approved:
		return line + "; approved " + row.Token()
	case row.Verdict == verdict.GuardRequired:
		return line + "; approve " + row.Token()
	default:
		return line
	}
}

// Why returns what follows the verdict in a row's line.
func Why(row *plan.Row, detail Detail) string {
	switch row.Verdict {
	case verdict.InSync, verdict.Create:
		return ""
	case verdict.Release:
		if len(row.Reasons) > 0 {
			return "no longer declared; " + row.Reasons[0].Text
		}
		return "no longer declared; it stays on the broker"
	case verdict.Update:
		return changes(row, detail)
	case verdict.GuardRequired:
		what := changes(row, detail)
		if what == "" {
			what = strings.Join(effects(row), "; ")
		}
		return strings.Join(Guards(row), ", ") + ": " + what
	case verdict.Held:
		return strings.Join(strings.Fields(row.Reasons[0].Text), " ")
	default:
		return reasons(row, detail)
	}
}

func reasons(row *plan.Row, detail Detail) string {
	var texts []string
	for _, reason := range row.Reasons {
		text := reason.Text
		if f := reason.Field; f != nil && detail == DeclaredValues {
			text += fmt.Sprintf(" (declared %s)", value(f, row.Want))
		} else if f != nil && detail == AllValues {
			text += fmt.Sprintf(" (declared %s, observed %s)", value(f, row.Want), value(f, row.Have))
		}
		texts = append(texts, text)
	}
	text := strings.Join(texts, "; ")
	unexplained := row.Undeclared
	if row.External() {
		unexplained = row.Changed
	}
	if detail == AllValues && unexplained != 0 {
		var values []string
		for f := range row.Have.Table().In(unexplained) {
			values = append(values, row.FieldName(f)+" "+value(f, row.Have))
		}
		text += " (observed " + strings.Join(values, ", ") + ")"
	}
	return text
}

// Guards returns the names of a row's guards, each once.
func Guards(row *plan.Row) []string {
	return distinct(row.Guards, func(g plan.Guard) string { return string(g.Kind) })
}

func effects(row *plan.Row) []string {
	return distinct(row.Guards, func(g plan.Guard) string { return g.Effect })
}

// Fields returns the names of the fields in which a row's object is not as declared.
func Fields(row *plan.Row) []string {
	if row.Key != nil {
		return row.Key.Fields
	}
	return row.FieldNames(row.Changed | row.Undeclared)
}

func distinct[T any](items []T, text func(T) string) []string {
	var texts []string
	for _, item := range items {
		if t := text(item); t != "" && !slices.Contains(texts, t) {
			texts = append(texts, t)
		}
	}
	return texts
}

func changes(row *plan.Row, detail Detail) string {
	if row.Key != nil {
		return keyChange(row)
	}
	var texts []string
	if row.NewOwner {
		texts = append(texts, "taken over from contract "+txt.Quote(topology.Owner(row.Live.Config)))
	}
	if row.Action != plan.Update {
		return ""
	}
	if have, ok := row.Have.(*topology.Consumer); ok && row.Changed&filterFields != 0 {
		texts = append(texts, filterChange(have, row.Want.(*topology.Consumer), detail))
	}
	for f := range row.Want.Table().In(row.Changed) {
		if row.ID.IsStream() || !filterFields.Has(f) {
			texts = append(texts, change(row, f, detail))
		}
	}
	return strings.Join(texts, ", ")
}

func keyChange(row *plan.Row) string {
	switch {
	case row.Action != plan.Update && row.Key.Revision == 0:
		return ""
	case row.Action != plan.Update:
		return fmt.Sprintf("%s (revision %d)", effects(row)[0], row.Key.Revision)
	case len(row.Key.Fields) == 0:
		return fmt.Sprintf("the value changes at revision %d", row.Key.Revision)
	default:
		return fmt.Sprintf("sets %s at revision %d", strings.Join(distinct(row.Key.Fields, word), ", "), row.Key.Revision)
	}
}
