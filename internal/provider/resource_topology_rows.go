package provider

import (
	"maps"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Lines that only state holds. None is a line that a plan can compute, so Terraform always sees a change after one.
const (
	drifted    = "drifted"
	unobserved = "unobserved"
	notApplied = "not-applied"
)

// keyOf is an id as a key of an attribute. Terraform turns every string into Unicode's form C.
func keyOf(id topology.ID) string { return norm.NFC.String(id.String()) }

func verdictOf(line string) verdict.Verdict {
	v, _, _ := strings.Cut(line, ":")
	return verdict.Verdict(v)
}

// settledLine is the line of an object that is in sync. It stays as it was applied, since changing it
// would show as drift after every apply.
func settledLine(prior string) string {
	if verdictOf(prior).Writes() {
		return prior
	}
	return string(verdict.InSync)
}

// refreshedRows returns the rows attribute after a refresh.
func refreshedRows(prior map[string]string, draft *plan.Plan) map[string]string {
	rows := maps.Clone(prior)
	for _, row := range draft.Rows {
		switch id := keyOf(row.ID); {
		case row.External(), row.Verdict == verdict.Release, verdictOf(prior[id]) == verdict.Held:
		case row.Verdict == verdict.InSync:
			rows[id] = settledLine(prior[id])
		case prior[id] == notApplied:
		case row.Verdict == verdict.Unobserved:
			rows[id] = unobserved
		default:
			rows[id] = drifted
		}
	}
	return rows
}

// plannedRows returns the rows attribute of a plan. The rows of objects that were released or deleted
// stay until there is another change, so that dropping them never makes a plan of its own.
func plannedRows(prior map[string]string, p *plan.Plan, detail report.Detail, redefined bool) map[string]string {
	rows := make(map[string]string, len(p.Rows))
	changed := redefined
	for _, row := range p.Rows {
		id := keyOf(row.ID)
		switch {
		case row.External() && row.Managed:
			rows[id] = string(verdict.Release) + ": " + report.NowExternal
		case row.External():
			continue
		case row.Verdict == verdict.InSync:
			rows[id] = settledLine(prior[id])
		default:
			rows[id] = norm.NFC.String(report.Line(row, detail))
		}
		changed = changed || rows[id] != prior[id]
	}
	for id, line := range prior {
		if _, planned := rows[id]; !planned && !changed && (verdictOf(line) == verdict.Release || verdictOf(line) == verdict.GuardRequired) {
			rows[id] = line
		}
	}
	return rows
}

// refusedRows returns the refused attribute of a plan.
func refusedRows(p *plan.Plan, detail report.Detail, readOnly bool) map[string]string {
	refused := map[string]string{}
	for _, row := range p.Rows {
		if row.Refused() {
			refused[keyOf(row.ID)] = report.Line(row, detail)
		} else if readOnly && row.Writes() {
			refused[keyOf(row.ID)] = "read_only: the provider may not write"
		}
	}
	return refused
}

// appliedRows returns the rows attribute after an apply that got as far as writing.
func appliedRows(shown map[string]string, o *plan.Outcome) map[string]string {
	for _, row := range o.Plan.Writing() {
		if _, written := o.Written[row.ID]; !written || o.Failed[row.ID].Code != "" {
			shown[keyOf(row.ID)] = notApplied
		}
	}
	return shown
}
