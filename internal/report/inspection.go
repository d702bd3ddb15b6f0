package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Inspection is a read-only comparison, as the data source and the inspect command publish it.
type Inspection struct {
	// InSync is set when every declared object was seen, and seen as declared.
	InSync bool `json:"in_sync"`
	// Complete is set when nothing that a verdict rests on went unobserved.
	Complete bool `json:"complete"`
	// Counts has an entry for every verdict.
	Counts map[verdict.Verdict]int `json:"counts"`
	// Rows holds the objects that are not in sync, by id.
	Rows map[string]InspectionRow `json:"rows"`
	// Matching holds the ids of the objects that are in sync.
	Matching []string `json:"matching"`
	// Copies holds the health of each declared mirror and source, and Flowing is set unless one is known to get nothing.
	Copies  []Copy `json:"copies"`
	Flowing bool   `json:"flowing"`
	// Uncompared counts live settings that the provider does not know and that decide no verdict.
	Uncompared int `json:"uncompared"`
	// Undeclared holds the ids of live objects that no contract claims.
	Undeclared []string  `json:"undeclared"`
	ObservedAt time.Time `json:"observed_at"`
	Server     Server    `json:"server"`
	// Account is empty where the server was not asked.
	Account string `json:"account"`
	// Binding and Definitions say what was compared.
	Binding     string `json:"binding"`
	Definitions string `json:"definitions_digest"`
	// Limits are sentences on what the inspection does not show.
	Limits []string `json:"limits"`

	rows table
}

// InspectionRow is one object that is not in sync.
type InspectionRow struct {
	Verdict     verdict.Verdict `json:"verdict"`
	Observation live.State      `json:"observation"`
	Guards      []string        `json:"guards"`
	Fields      []string        `json:"fields"`
	Reason      string          `json:"reason"`
	Reasons     []Reason        `json:"reasons"`
	// Loss is set on a guarded row if losses were counted.
	Loss *Loss `json:"loss,omitempty"`
	// Migration is set on a row whose migration is under way, if its journal could be read.
	Migration *Migration `json:"migration,omitempty"`
}

// Migration is how far a migration has come. Percent is the share of the messages that its step is through.
type Migration struct {
	Procedure procedure.Kind `json:"procedure"`
	Step      procedure.Step `json:"step"`
	Percent   int            `json:"percent"`
}

// Loss is what a guarded row would cost, for programs.
type Loss struct {
	// Kind is exact, at-most or unknown. An unknown loss has -1 for both numbers.
	Kind        string `json:"kind"`
	Messages    int64  `json:"messages"`
	Unprocessed int64  `json:"unprocessed"`
}

func lossOf(loss guard.Loss) *Loss {
	messages, counted := loss.Total().Messages()
	unprocessed, _ := loss.TotalUnprocessed().Messages()
	switch {
	case !counted:
		return &Loss{Kind: "unknown", Messages: guard.AnyCost, Unprocessed: guard.AnyCost}
	case loss.Total().IsExact():
		return &Loss{Kind: "exact", Messages: int64(messages), Unprocessed: int64(unprocessed)}
	default:
		return &Loss{Kind: "at-most", Messages: int64(messages), Unprocessed: int64(unprocessed)}
	}
}

// Inspected is what an inspection has read.
type Inspected struct {
	// Plan has an observation that covers its UndeclaredScope.
	Plan *plan.Plan
	// Earlier is an observation from some seconds before, which shows copies that are stuck, or nil.
	Earlier *live.Observation
	// Others, if set, holds what all contracts declare, those that were not selected too.
	Others *topology.Definitions
	// Losses is nil unless they were counted.
	Losses map[topology.ID]guard.Loss
}

// Reason is a reason or a guard, for programs.
type Reason struct {
	Code string `json:"code"`
	// Object is the id of the other party, and Field the name of a field of the row's own object. Either may be empty.
	Object string `json:"object"`
	Field  string `json:"field"`
}

// Server describes the server that answered.
type Server struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Cluster string `json:"cluster"`
	Domain  string `json:"domain"`
}

// Inspect projects what was read.
func Inspect(read Inspected, showValues bool) *Inspection {
	p := read.Plan
	detail, target := NamesOnly, p.Observation.Target
	if showValues {
		detail = AllValues
	}
	undeclared, listed := p.Undeclared()
	undeclared = slices.DeleteFunc(undeclared, func(id topology.ID) bool {
		return isScaffolding(id, p.Observation) || read.Others != nil && (read.Others.Object(id) != nil || id.IsStream() && read.Others.Backing(id.Stream()) != nil)
	})
	in := &Inspection{
		Counts: map[verdict.Verdict]int{}, Rows: map[string]InspectionRow{}, Matching: []string{}, Undeclared: idTexts(undeclared),
		rows:       table{{"Object", "Verdict", "Reason"}},
		ObservedAt: p.Observation.At.UTC().Truncate(time.Second), Account: target.Account,
		Binding: p.Request.Definitions.Binding, Definitions: p.Request.Definitions.Digest(),
		Server: Server{Name: target.Server, Version: target.ServerVersion, Cluster: target.Cluster, Domain: target.Domain},
	}
	for _, v := range verdict.All {
		in.Counts[v] = 0
	}
	for _, row := range p.Rows {
		in.Counts[row.Verdict]++
		if row.Live != nil {
			in.Uncompared += row.Live.Decoded.UnknownZero
			if row.External() {
				in.Uncompared += row.Live.Decoded.UnknownSet
			}
		}
		if row.Verdict == verdict.InSync {
			in.Matching = append(in.Matching, row.ID.String())
		} else {
			projected := Row(row, detail)
			if onlyForWantOfState(row) {
				projected.Reason += "; if an applied contract declared that, Terraform's state knows it, and plan resets it"
			}
			said := projected.Reason
			if progress, known := p.Progress[row.ID]; known {
				projected.Migration = &Migration{Procedure: row.Migration.Kind, Step: progress.Step, Percent: progress.Percent}
				said = progressText(projected.Migration)
			}
			if read.Losses != nil && row.NeedsApproval() && !row.UnderWay {
				if projected.Loss = lossOf(read.Losses[row.ID]); read.Losses[row.ID].Total() != (guard.Cost{}) {
					said += ". " + lossText(row, read.Losses[row.ID])
				}
			}
			in.Rows[row.ID.String()], in.rows = projected, append(in.rows, []string{row.ID.String(), string(row.Verdict), said})
		}
	}
	in.InSync, in.Complete = len(in.Rows) == 0, in.Counts[verdict.Unobserved] == 0
	in.Copies = copies(p, read.Earlier)
	in.Flowing = len(deadCopies(in.Copies)) == 0
	in.Limits = limits(read, in, listed)
	return in
}

// onlyForWantOfState reports whether a row is blocked by nothing but settings that an earlier contract may have declared.
func onlyForWantOfState(row *plan.Row) bool {
	return row.Verdict == verdict.Blocked && len(row.Reasons) == 1 && row.Reasons[0].Code == reason.UndeclaredField.Code
}

// Row projects one row.
func Row(row *plan.Row, detail Detail) InspectionRow {
	return InspectionRow{
		Verdict: row.Verdict, Observation: row.Status.State, Reason: Why(row, detail),
		Guards: append([]string{}, Guards(row)...), Fields: append([]string{}, Fields(row)...), Reasons: codes(row),
	}
}

// codes returns the reasons for a row's verdict, one for each field.
func codes(row *plan.Row) []Reason {
	reasons := slices.Clone(row.Reasons)
	for _, g := range row.Guards {
		r := reason.Reason{Code: g.Code, Object: g.Reader, Fields: topology.SetOf(g.Fields...) & row.Changed}
		if g.Reader == row.ID {
			r.Object = topology.IDOfStream(g.Stream)
		}
		reasons = append(reasons, r)
	}
	coded := []Reason{}
	for _, r := range reasons {
		fields := fieldNames(row.ID.Kind, r.Fields)
		for _, field := range append(fields, "")[:max(len(fields), 1)] {
			coded = append(coded, Reason{Code: r.Code, Object: strings.TrimPrefix(r.Object.String(), "/"), Field: field})
		}
	}
	return coded
}

func limits(read Inspected, in *Inspection, listed bool) []string {
	p, uncounted := read.Plan, "the loss under guards, "
	if read.Losses != nil {
		uncounted = ""
	}
	sentences := []string{
		"Reads are not atomic: each object is as it was when it was read.",
		"Only configs and seeded keys were compared. Stored messages, " + uncounted + "TTL expiry, replica health and the right to write were not checked.",
		"Terraform state was not consulted, so holds, approvals and vanished objects are not shown as such. This does not say that an apply would succeed.",
	}
	if p.Observation.Account.State != live.Present {
		sentences = append(sentences, "Account limits were not checked: "+p.Observation.Account.Reason+".")
	}
	if !listed {
		sentences = append(sentences, "Not every live object could be listed, so there may be more undeclared ones.")
	}
	if in.Uncompared > 0 {
		sentences = append(sentences, "Not compared: "+text.Count(in.Uncompared, "live setting")+" that this provider does not know.")
	}
	return sentences
}

func (in *Inspection) headline() string {
	if len(in.Rows)+len(in.Matching) == 0 {
		return "Nothing is declared"
	}
	tallies := tally(in.Counts, verdict.All)
	if dead := len(deadCopies(in.Copies)); dead > 0 {
		tallies = append(tallies, fmt.Sprint(dead, " not flowing"))
	}
	return headline(in.Complete, !in.InSync || !in.Flowing, tallies)
}

func (in *Inspection) scope(quote func(string) string) string {
	scope := fmt.Sprintf("Observed at %s on server %s (%s)", in.ObservedAt.Format(time.RFC3339), quote(in.Server.Name), quote(in.Server.Version))
	if in.Account != "" {
		scope += ", account " + quote(in.Account)
	}
	if in.Server.Domain != "" {
		scope += ", domain " + quote(in.Server.Domain)
	}
	return scope + "."
}

// JSON returns the inspection for programs.
func (in *Inspection) JSON() string { return indentedJSON(in) }

// Table returns the inspection for a terminal.
func (in *Inspection) Table() string {
	var out strings.Builder
	if len(in.Rows) > 0 {
		out.WriteString(in.rows.terminal())
	}
	if !in.Flowing {
		out.WriteString(strings.Join(deadCopies(in.Copies), "\n") + "\n\n")
	}
	fmt.Fprintf(&out, "%s.\n", in.headline())
	if len(in.Undeclared) > 0 {
		fmt.Fprintf(&out, "Undeclared: %s.\n", text.Printable(shorten(in.Undeclared)))
	}
	fmt.Fprintf(&out, "%s\n\n%s\n", in.scope(text.Word), strings.Join(in.Limits, "\n"))
	return out.String()
}

// Markdown returns the inspection for a pull request.
func (in *Inspection) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### NATS topology inspection\n\n**%s.** %s\n", in.headline(), in.scope(markdown.Text))
	if len(in.Rows) > 0 {
		out.WriteString(in.rows.markdown())
	}
	if !in.Flowing {
		fmt.Fprintf(&out, "\nNot flowing: %s.\n", markdown.Text(text.Shorten(deadCopies(in.Copies), mostItems, "; ")))
	}
	if len(in.Undeclared) > 0 {
		fmt.Fprintf(&out, "\nUndeclared: %s.\n", markdown.Text(shorten(in.Undeclared)))
	}
	fmt.Fprintf(&out, "\n- %s\n", joinCells(in.Limits, markdown.Text, "\n- "))
	return out.String()
}
