package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// Diff is an offline comparison of two versions of the contracts. It holds no approval token, since a token is
// bound to one broker's objects.
type Diff struct {
	// Changed is set when there is any row or change.
	Changed bool `json:"changed"`
	// Breaking is set when a change is broken, and Complete when every row could be judged offline.
	Breaking bool `json:"breaking"`
	Complete bool `json:"complete"`
	// Counts has an entry for every verdict and every compatibility.
	Counts  map[string]int   `json:"counts"`
	Rows    []DiffRow        `json:"rows"`
	Changes []ContractChange `json:"changes"`
	// Limits are sentences on what the comparison does not show.
	Limits []string `json:"limits"`
}

// DiffRow is an object that a plan would act on.
type DiffRow struct {
	ID      string          `json:"id"`
	Binding string          `json:"binding"`
	Verdict verdict.Verdict `json:"verdict"`
	Guards  []string        `json:"guards"`
	Fields  []string        `json:"fields"`
	Reason  string          `json:"reason"`
	Reasons []Reason        `json:"reasons"`
	Notes   []string        `json:"notes"`
}

// Compatibility says what a change means for the applications on the other side.
type Compatibility string

// The compatibilities.
const (
	Broken   Compatibility = "broken"
	Unproven Compatibility = "unproven"
	Proven   Compatibility = "proven"
)

var compatibilities = []Compatibility{Broken, Unproven, Proven}

// ContractChange is a difference in what an application promises or expects.
type ContractChange struct {
	Compatibility Compatibility `json:"compatibility"`
	// Kind is a stable name, such as channel-removed.
	Kind     string `json:"kind"`
	Contract string `json:"contract"`
	// Item is the part of the contract, such as channels/orders; it is empty for the whole.
	Item   string `json:"item"`
	Detail string `json:"detail"`
}

// NewDiff projects plans that were made against the old contracts, one for each binding.
func NewDiff(plans []*plan.Plan, changes []ContractChange, limits []string) *Diff {
	d := &Diff{Counts: map[string]int{}, Rows: []DiffRow{}, Changes: append([]ContractChange{}, changes...), Limits: limits}
	for _, v := range verdict.All {
		d.Counts[string(v)] = 0
	}
	for _, c := range compatibilities {
		d.Counts[string(c)] = 0
	}
	for _, p := range plans {
		for _, row := range p.Rows {
			projected := diffRow(row, p.Request.Definitions.Binding)
			if d.Counts[string(projected.Verdict)]++; projected.Verdict != verdict.InSync {
				d.Rows = append(d.Rows, projected)
			}
		}
	}
	slices.SortStableFunc(d.Changes, func(a, b ContractChange) int {
		return slices.Index(compatibilities, a.Compatibility) - slices.Index(compatibilities, b.Compatibility)
	})
	for _, change := range d.Changes {
		d.Counts[string(change.Compatibility)]++
	}
	d.Changed, d.Breaking, d.Complete = len(d.Rows)+len(d.Changes) > 0, d.Counts[string(Broken)] > 0, d.Counts[string(verdict.Unobserved)] == 0
	return d
}

// diffRow gives both values of a field: each comes from a contract, and none from a broker.
func diffRow(row *plan.Row, binding string) DiffRow {
	if row.Verdict == verdict.InSync && (!row.External() || !row.Managed) {
		return DiffRow{Verdict: verdict.InSync}
	}
	seen := Row(row, Offline)
	r := DiffRow{
		ID: row.ID.String(), Binding: binding, Verdict: row.Verdict, Guards: seen.Guards, Fields: seen.Fields,
		Reason: seen.Reason, Reasons: seen.Reasons, Notes: append([]string{}, Sentences(row.ID.Kind, row.Notes...)...),
	}
	if row.Migration != nil {
		r.Notes = append(r.Notes, "The provider can migrate it ("+string(row.Migration.Kind)+").")
	}
	if row.External() && row.Managed {
		r.Verdict, r.Reason = verdict.Release, nowExternal
	}
	return r
}

// nowExternal explains the release of a managed object that its contract has made external.
const nowExternal = "now external; it stays on the broker"

func (d *Diff) headline() string {
	return headline(d.Complete, d.Changed, append(tally(d.Counts, compatibilities), tally(d.Counts, verdict.All[1:])...))
}

// tables returns the changes and the rows as cells, each table under its heading.
func (d *Diff) tables() []table {
	changes := table{{"Contract", "Item", "Compatibility", "Change"}}
	for _, c := range d.Changes {
		changes = append(changes, []string{c.Contract, c.Item, string(c.Compatibility), strings.TrimSuffix(c.Kind+": "+c.Detail, ": ")})
	}
	rows := table{{"Object", "Verdict", "Reason"}}
	several := slices.ContainsFunc(d.Rows, func(r DiffRow) bool { return r.Binding != d.Rows[0].Binding })
	for _, r := range d.Rows {
		id, reason := r.ID, r.Reason
		if several {
			id += " (" + r.Binding + ")"
		}
		if len(r.Notes) > 0 {
			reason = strings.TrimPrefix(reason+". "+strings.Join(r.Notes, " "), ". ")
		}
		rows = append(rows, []string{id, string(r.Verdict), reason})
	}
	// Where a summary is cut short, what is cut should be the harmless rows.
	slices.SortStableFunc(rows[1:], func(a, b []string) int { return harmless(a[1]) - harmless(b[1]) })
	return slices.DeleteFunc([]table{changes, rows}, func(t table) bool { return len(t) == 1 })
}

func harmless(v string) int {
	return slices.Index([]verdict.Verdict{verdict.Update, verdict.Create}, verdict.Verdict(v))
}

// JSON returns the comparison for programs.
func (d *Diff) JSON() string { return indentedJSON(d) }

// Table returns the comparison for a terminal.
func (d *Diff) Table() string {
	var out strings.Builder
	for _, t := range d.tables() {
		out.WriteString(t.terminal())
	}
	fmt.Fprintf(&out, "%s.\n", d.headline())
	if d.Changed {
		fmt.Fprintf(&out, "\n%s\n", joinCells(d.Limits, text.Printable, "\n"))
	}
	return out.String()
}

// Markdown returns the comparison for a pull request.
func (d *Diff) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### NATS contract changes\n\n**%s.**\n", d.headline())
	for _, t := range d.tables() {
		out.WriteString(t.markdown())
	}
	if d.Changed {
		fmt.Fprintf(&out, "\n- %s\n", joinCells(d.Limits, markdown.Text, "\n- "))
	}
	return out.String()
}
