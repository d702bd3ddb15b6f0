package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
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
	seen := Row(row, AllValues)
	r := DiffRow{
		ID: row.ID.String(), Binding: binding, Verdict: row.Verdict, Guards: seen.Guards, Fields: seen.Fields,
		Reason: seen.Reason, Notes: append([]string{}, row.Notes...),
	}
	switch {
	case row.External() && row.Managed:
		r.Verdict, r.Reason = verdict.Release, "now external; it stays on the broker"
	case row.ID.Kind == topology.KindKey && row.Writes():
		r.Reason = strings.NewReplacer(fmt.Sprintf(" at revision %d", row.Key.Revision), "", fmt.Sprintf(" (revision %d)", row.Key.Revision), "").Replace(r.Reason)
	case !row.Writes():
		r.Reason = strings.NewReplacer("(declared ", "(new ", ", observed ", ", old ", "(observed ", "(old ").Replace(r.Reason)
	}
	return r
}

func (d *Diff) headline() string {
	var counts []string
	for _, c := range compatibilities {
		if n := d.Counts[string(c)]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, c))
		}
	}
	for _, v := range verdict.All {
		if n := d.Counts[string(v)]; n > 0 && v != verdict.InSync {
			counts = append(counts, fmt.Sprintf("%d %s", n, v))
		}
	}
	switch text := strings.Join(counts, ", "); {
	case !d.Changed:
		return "No differences"
	case !d.Complete:
		return "Incomplete: " + text
	default:
		return "Differences: " + text
	}
}

// tables returns the changes and the rows as cells, each table under its heading.
func (d *Diff) tables() [][][]string {
	changes := [][]string{{"Contract", "Item", "Compatibility", "Change"}}
	for _, c := range d.Changes {
		changes = append(changes, []string{c.Contract, c.Item, string(c.Compatibility), strings.TrimSuffix(c.Kind+": "+c.Detail, ": ")})
	}
	rows := [][]string{{"Object", "Verdict", "Reason"}}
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
	return slices.DeleteFunc([][][]string{changes, rows}, func(table [][]string) bool { return len(table) == 1 })
}

func harmless(v string) int {
	return slices.Index([]verdict.Verdict{verdict.Update, verdict.Create}, verdict.Verdict(v))
}

// JSON returns the comparison for programs.
func (d *Diff) JSON() string {
	text, _ := json.MarshalIndent(d, "", "  ") // It holds only strings and numbers.
	return string(text)
}

// Table returns the comparison for a terminal.
func (d *Diff) Table() string {
	var out strings.Builder
	for _, cells := range d.tables() {
		table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, strings.ToUpper(strings.Join(cells[0], "\t")))
		for _, line := range cells[1:] {
			fmt.Fprintln(table, strings.TrimSuffix(joinCells(line, graphic, "\t"), "\t"))
		}
		_ = table.Flush() // Writing to memory cannot fail.
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "%s.\n", d.headline())
	if d.Changed {
		fmt.Fprintf(&out, "\n%s\n", joinCells(d.Limits, graphic, "\n"))
	}
	return out.String()
}

func graphic(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

func joinCells(cells []string, escape func(string) string, separator string) string {
	escaped := make([]string, len(cells))
	for i, cell := range cells {
		escaped[i] = escape(cell)
	}
	return strings.Join(escaped, separator)
}

// mostTableBytes keeps two tables within the 65,536 characters of a pull request comment.
const mostTableBytes = 24_000

// Markdown returns the comparison for a pull request.
func (d *Diff) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### NATS contract changes\n\n**%s.**\n", d.headline())
	for _, cells := range d.tables() {
		start := out.Len()
		fmt.Fprintf(&out, "\n| %s |\n|%s\n", strings.Join(cells[0], " | "), strings.Repeat(" --- |", len(cells[0])))
		for i, line := range cells[1:] {
			text := joinCells(line, markdown.Text, " | ")
			if out.Len()-start+len(text) > mostTableBytes {
				fmt.Fprintf(&out, "\n%s not shown.\n", counted(len(cells)-1-i, "more row"))
				break
			}
			fmt.Fprintf(&out, "| %s |\n", text)
		}
	}
	if d.Changed {
		fmt.Fprintf(&out, "\n- %s\n", joinCells(d.Limits, markdown.Text, "\n- "))
	}
	return out.String()
}
