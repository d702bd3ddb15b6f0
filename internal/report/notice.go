package report

import (
	"fmt"
	"slices"
	"strings"

	txt "github.com/natscontract/terraform-provider-natscontract/internal/report/text"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Notice is a warning or an error. Terraform wraps its paragraphs, and leaves indented lines alone.
type Notice struct{ Summary, Detail string }

// Warnings returns what a plan has to say besides its rows. Live figures appear only here.
func Warnings(p *plan.Plan, costs map[topology.ID]plan.Cost, detail Detail) []Notice {
	var notices []Notice
	var stuck, drifted, held, noted []*plan.Row
	for _, row := range p.Rows {
		switch {
		case row.Verdict == verdict.GuardRequired:
			state := "needs approval"
			if row.Passes(costs[row.ID]) {
				state = "is approved"
			}
			summary := fmt.Sprintf("%s %s (%s)", row.ID, state, strings.Join(Guards(row), ", "))
			notices = append(notices, Notice{summary, guardText(row, costs[row.ID], detail)})
		case row.Refused():
			stuck = append(stuck, row)
		case row.External() && row.Verdict != verdict.InSync:
			drifted = append(drifted, row)
		case row.Verdict == verdict.Held:
			held = append(held, row)
		}
		if len(row.Notes) > 0 {
			noted = append(noted, row)
		}
	}
	add := func(present int, summary, text string) {
		if present > 0 {
			notices = append(notices, Notice{summary, text})
		}
	}
	add(len(stuck), counted(len(stuck), "row")+" cannot be applied", "While any row is refused, apply writes nothing at all.\n\n"+explained(stuck, detail))
	add(len(drifted), counted(len(drifted), "external object")+" not seen as declared", explained(drifted, detail))
	add(len(held), counted(len(held), "row")+" on hold", explained(held, detail))
	add(len(noted), "Notes on "+counted(len(noted), "row"), grouped(noted, func(row *plan.Row) (string, string) { return "", strings.Join(row.Notes, " ") }))
	add(len(p.Unused), "Inputs without effect", strings.Join(p.Unused, "\n\n"))
	return notices
}

// Remade returns the warning about objects that were deleted and created again, if there are any.
func Remade(p *plan.Plan) []Notice {
	rows := slices.DeleteFunc(slices.Clone(p.Rows), func(row *plan.Row) bool { return !row.Remade })
	if len(rows) == 0 {
		return nil
	}
	return []Notice{{counted(len(rows), "object") + " made again outside Terraform", grouped(rows, func(*plan.Row) (string, string) {
		return "", "Each was deleted and created again since it was last seen. Whatever its config, it may have lost its messages or its position."
	})}}
}

// Destruction returns the warning that lists what a forced destroy deletes.
func Destruction(rows []*plan.Row, observation *live.Observation) Notice {
	var lines []string
	for _, row := range rows {
		line := "  " + row.ID.String()
		if stored := observation.Stream(row.ID.Stream()).Messages; row.Verdict == verdict.Unobserved {
			line += ", which could not be read"
		} else if row.ID.IsStream() {
			line += fmt.Sprintf(", with its consumers and %s %s", thousands(stored), plural(stored, "message"))
		}
		lines = append(lines, line)
	}
	return Notice{"force_destroy will delete " + counted(len(rows), "object"), "These are deleted from the broker, for good:\n\n" + strings.Join(lines, "\n") +
		"\n\nTo keep them, apply force_destroy = false first. To rename the block, use a moved block."}
}

// Stale returns the error for a broker that is no longer as it was planned against.
func Stale(ids []topology.ID) Notice {
	return Notice{"The broker changed since it was planned against", "Nothing was written. These are no longer as Terraform last saw them:\n\n" +
		indented(ids) + "\n\nPlan again, with refresh on, and review the new plan."}
}

// Adopting returns the warning about changes to objects that the topology did not manage before.
func Adopting(ids []topology.ID) Notice {
	return Notice{"Adopting and changing " + counted(len(ids), "existing object"), "This topology did not manage these before:\n\n" + indented(ids) +
		"\n\nThey are changed only if the plan showed their rows. If it had them as known after apply, Terraform stops on the attribute adopted " +
		"and nothing is written: plan again, now that the inputs are known."}
}

// Unpreviewed returns the error for such changes when the plan is known not to have shown them.
func Unpreviewed(ids []topology.ID) Notice {
	return Notice{"Existing objects are not changed without a preview", "Nothing was written. This topology did not manage these before, " +
		"and the plan could not show what would change in them:\n\n" + indented(ids) + "\n\nPlan again, now that the inputs are known."}
}

// StillDeclared returns the error for a forced destroy of objects that another block declares.
func StillDeclared(ids []topology.ID) Notice {
	return Notice{"force_destroy would delete what another block declares", "One natscontract_topology is being destroyed while another declares:\n\n" +
		indented(ids) + "\n\nIf the block was renamed, add a moved block. Otherwise apply force_destroy = false on the old block first."}
}

// Failure returns the error for an apply that did not succeed.
func Failure(o *plan.Outcome, detail Detail) Notice {
	switch {
	case len(o.Moved) > 0:
		return Stale(o.Moved)
	case len(o.Refused) > 0:
		return refusal(o, detail)
	}
	var done, failed, left []*plan.Row
	for _, row := range o.Plan.Writing() {
		if _, written := o.Written[row.ID]; o.Failed[row.ID] != "" {
			failed = append(failed, row)
		} else if written {
			done = append(done, row)
		} else {
			left = append(left, row)
		}
	}
	action := func(row *plan.Row) (string, string) {
		if slices.Contains(o.Begun, row.ID) && o.Written[row.ID].Object == nil {
			return "written, except for its new subjects, sources or retention", ""
		}
		return string(row.Action), ""
	}
	text := "Failed:\n\n" + grouped(failed, func(row *plan.Row) (string, string) {
		return string(row.Action), txt.Sentence(o.Failed[row.ID])
	})
	if len(done) > 0 {
		text += "\n\nDone:\n\n" + grouped(done, action)
	}
	if len(left) > 0 {
		text += "\n\nNot done:\n\n" + grouped(left, action)
	}
	return Notice{
		fmt.Sprintf("Apply stopped after %d of %s", len(done), counted(len(done)+len(failed)+len(left), "change")),
		text + "\n\nNothing is rolled back. Deal with the cause and apply again: that finishes the job.",
	}
}

func refusal(o *plan.Outcome, detail Detail) Notice {
	var stuck, unwritable []*plan.Row
	var texts []string
	for _, row := range o.Refused {
		switch {
		case row.Writes() && o.ReadOnly:
			unwritable = append(unwritable, row)
		case row.Verdict == verdict.GuardRequired:
			texts = append(texts, fmt.Sprintf("%s: %s: %s", row.ID, row.Verdict, strings.Join(Guards(row), ", "))+": "+guardText(row, o.Costs[row.ID], detail))
		default:
			stuck = append(stuck, row)
		}
	}
	if len(stuck) > 0 {
		texts = slices.Insert(texts, 0, explained(stuck, detail))
	}
	if len(unwritable) > 0 {
		texts = append(texts, grouped(unwritable, func(row *plan.Row) (string, string) {
			return string(row.Action), "The provider has read_only set. Apply with a provider that may write."
		}))
	}
	return Notice{"Apply refused " + counted(len(o.Refused), "row") + "; nothing was written", strings.Join(texts, "\n\n")}
}

// explained lists rows with their reasons, and after them what to do.
func explained(rows []*plan.Row, detail Detail) string {
	return grouped(rows, func(row *plan.Row) (string, string) {
		return Line(row, detail), strings.Join(distinct(row.Reasons, func(r plan.Reason) string { return r.Next }), " ")
	})
}

// grouped lists rows under one another, with each piece of advice once, below all the rows that share it.
func grouped(rows []*plan.Row, describe func(*plan.Row) (line, advice string)) string {
	var order []string
	lines := map[string][]string{}
	for _, row := range rows {
		line, advice := describe(row)
		if lines[advice] == nil {
			order = append(order, advice)
		}
		lines[advice] = append(lines[advice], strings.TrimSuffix("  "+row.ID.String()+": "+line, ": "))
	}
	var blocks []string
	for _, advice := range order {
		blocks = append(blocks, strings.TrimSuffix(strings.Join(lines[advice], "\n")+"\n\n"+advice, "\n\n"))
	}
	return strings.Join(blocks, "\n\n")
}

func indented(ids []topology.ID) string { return "  " + strings.Join(idTexts(ids), "\n  ") }

func idTexts(ids []topology.ID) []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	return texts
}

func counted(n int, noun string) string { return thousands(uint64(max(n, 0))) + " " + plural(n, noun) }
