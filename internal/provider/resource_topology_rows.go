package provider

import (
	"golang.org/x/text/unicode/norm"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// notApplied is the line that a failed apply leaves in state.
const notApplied = "not-applied"

// keyOf is an id as a key of an attribute. Terraform turns every string into Unicode's form C.
func keyOf(id topology.ID) string { return norm.NFC.String(id.String()) }

// plannedRows returns the rows attribute of a plan.
func plannedRows(p *plan.Plan) map[string]string {
	rows := map[string]string{}
	for _, row := range p.Where((*plan.Row).IsWork) {
		rows[keyOf(row.ID)] = norm.NFC.String(report.Line(row))
	}
	return rows
}

// refusedRows returns the refused attribute of a plan.
func refusedRows(p *plan.Plan, readOnly bool) map[string]string {
	refused := map[string]string{}
	for _, row := range p.Rows {
		if row.Refused() {
			refused[keyOf(row.ID)] = report.Refusal(row)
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
