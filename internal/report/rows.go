package report

import (
	"maps"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Lines that only state holds. None is a line that a plan can compute, so Terraform always sees a change after one.
const (
	drifted    = "drifted"
	unobserved = "unobserved"
	notApplied = "not-applied"
)

func verdictOf(line string) verdict.Verdict {
	v, _, _ := strings.Cut(line, ":")
	return verdict.Verdict(v)
}

// settledLine is the line of an object that is in sync. It stays as it was applied, since changing it
// would show as drift after every apply.
func settledLine(prior string) string {
	switch verdictOf(prior) {
	case verdict.Create, verdict.Update, verdict.GuardRequired:
		return prior
	default:
		return string(verdict.InSync)
	}
}

func plannedLine(prior map[string]string, row *plan.Row, detail Detail) string {
	if row.Verdict == verdict.InSync {
		return settledLine(prior[row.ID.String()])
	}
	return Line(row, detail)
}

// RefreshedRows returns the rows attribute after a refresh, and whether that changes it.
func RefreshedRows(prior map[string]string, draft *plan.Plan) (rows map[string]string, changed bool) {
	rows = maps.Clone(prior)
	for _, row := range draft.Rows {
		id := row.ID.String()
		switch {
		case row.External(), row.Verdict == verdict.Release, verdictOf(prior[id]) == verdict.Held:
		case row.Verdict == verdict.InSync:
			rows[id] = settledLine(prior[id])
		case prior[id] == notApplied:
		case row.Verdict == verdict.Unobserved:
			rows[id] = unobserved
		default:
			rows[id] = drifted
		}
		changed = changed || rows[id] != prior[id]
	}
	return rows, changed
}

// PlannedRows returns the rows attribute of a plan. The rows of objects that were released or deleted
// stay until there is another change, so that dropping them never makes a plan of its own.
func PlannedRows(prior map[string]string, p *plan.Plan, detail Detail, redefined bool) map[string]string {
	rows := make(map[string]string, len(p.Rows))
	changed := redefined
	for _, row := range p.Rows {
		id := row.ID.String()
		if !row.External() {
			rows[id] = plannedLine(prior, row, detail)
		} else if row.Managed {
			rows[id] = string(verdict.Release) + ": now external; it stays on the broker"
		}
		changed = changed || rows[id] != "" && rows[id] != prior[id]
	}
	for id, line := range prior {
		if _, planned := rows[id]; !planned && !changed && (verdictOf(line) == verdict.Release || verdictOf(line) == verdict.GuardRequired) {
			rows[id] = line
		}
	}
	return rows
}

// RefusedRows returns the refused attribute of a plan.
func RefusedRows(p *plan.Plan, detail Detail, readOnly bool) map[string]string {
	refused := map[string]string{}
	for _, row := range p.Rows {
		if row.Refused() {
			refused[row.ID.String()] = Line(row, detail)
		} else if readOnly && row.Writes() {
			refused[row.ID.String()] = "read_only: the provider may not write"
		}
	}
	return refused
}

// NotAsShown returns the rows of a fresh plan whose lines are not those that Terraform showed. A row
// that could not be observed is not among them: it has not moved, and is refused for its own reason.
func NotAsShown(prior, shown map[string]string, fresh *plan.Plan, detail Detail) []topology.ID {
	var ids []topology.ID
	for _, row := range fresh.Rows {
		if !row.External() && row.Verdict != verdict.Unobserved && row.Verdict != verdict.Blocked && plannedLine(prior, row, detail) != shown[row.ID.String()] {
			ids = append(ids, row.ID)
		}
	}
	return ids
}

// AppliedRows returns the rows attribute after an apply that got as far as writing.
func AppliedRows(shown map[string]string, o *plan.Outcome) map[string]string {
	rows := maps.Clone(shown)
	for _, row := range o.Plan.Writing() {
		if _, written := o.Written[row.ID]; !written || o.Failed[row.ID] != "" {
			rows[row.ID.String()] = notApplied
		}
	}
	return rows
}
