package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Notice is a warning or an error. Terraform wraps its paragraphs, and leaves indented lines alone.
type Notice struct{ Summary, Detail string }

// Warnings returns what a plan has to say besides its rows. Live figures appear only here.
func Warnings(p *plan.Plan, losses map[topology.ID]guard.Loss, detail Detail) (notices []Notice) {
	approvals := p.Request.Approvals
	guarded := p.Where(func(r *plan.Row) bool {
		return r.NeedsApproval() && !r.UnderWay && !routine(r, losses[r.ID], approvals)
	})
	notices = guardNotices(p, guarded, losses, detail)
	for _, row := range p.Where(func(r *plan.Row) bool { return r.Migration != nil && r.UnderWay }) {
		notices = append(notices, resumption(row, detail))
	}
	explain := func(row *plan.Row) (string, string) { return explanation(row, detail) }
	add := func(summary, noun, preface string, describe describer, keep func(*plan.Row) bool) {
		if rows := p.Where(keep); len(rows) > 0 {
			notices = append(notices, Notice{Summary: fmt.Sprintf(summary, text.Count(len(rows), noun)), Detail: preface + grouped(rows, describe)})
		}
	}
	add("%s cannot be applied", "row", "While any row is refused, apply writes nothing at all.\n\n", explain, (*plan.Row).Unapprovable)
	add("%s cannot be applied at this moment", "row", "Apply writes nothing at all while this lasts.\n\n",
		func(r *plan.Row) (string, string) { return "", prose(r, r.Obstacles...) },
		func(r *plan.Row) bool { return r.Writes() && !r.NeedsApproval() && len(r.Obstacles) > 0 })
	add("%s not seen as declared", "external object", "", explain, func(r *plan.Row) bool { return r.External() && r.Verdict != verdict.InSync })
	add("%s on hold", "row", "", explain, func(r *plan.Row) bool { return r.Verdict == verdict.Held && !movesWithMigration(r) })
	add("%s carried along by a migration", "object", "", func(r *plan.Row) (string, string) {
		_, advice := explain(r)
		return Why(r, detail), advice
	}, movesWithMigration)
	add("Notes on %s", "row", "", func(r *plan.Row) (string, string) { return "", prose(r, r.Notes...) }, func(r *plan.Row) bool { return len(r.Notes) > 0 })
	notices = append(notices, copyWarnings("Some copies get nothing from their origins", deadCopies(copies(p, nil)))...)
	return append(notices, listed("Inputs without effect", p.Unused)...)
}

func prose(row *plan.Row, reasons ...reason.Reason) string {
	return strings.Join(Sentences(row.ID.Kind, reasons...), " ")
}

func listed(summary string, reasons []reason.Reason) []Notice {
	if len(reasons) == 0 {
		return nil
	}
	return []Notice{{Summary: summary, Detail: strings.Join(Sentences("", reasons...), "\n\n")}}
}

// Afterwards returns the warnings about what an apply wrote and could not see working.
func Afterwards(o *plan.Outcome) []Notice {
	var lines []string
	for _, id := range slices.SortedFunc(maps.Keys(o.NotFlowing), topology.ID.Compare) {
		for _, h := range o.NotFlowing[id] {
			if h.Cause == live.TooEarly { // The apply has waited long enough.
				h.Health, h.Cause = live.NotConnected, live.NeverAnswered
			}
			lines = append(lines, Copy{ID: id.String(), Origin: h.Origin, Health: h.Health, Reason: causes[h.Cause]}.line())
		}
	}
	return append(listed("Expiry is unproven", o.Unproven), copyWarnings("Some new copies get nothing from their origins", lines)...)
}

// Remade returns the warning about objects that were deleted and created again, if there are any.
func Remade(p *plan.Plan) []Notice {
	ids := plan.IDs(p.Where(p.NewlyRemade))
	if len(ids) == 0 {
		return nil
	}
	return []Notice{{text.Count(len(ids), "object") + " made again outside Terraform", indented(ids) +
		"\n\nEach was deleted and created again since it was last seen. Whatever its config, it may have lost its messages or its position, " +
		"unless a migration from another state made it again."}}
}

// Destruction returns the warning that lists what a forced destroy deletes.
func Destruction(p *plan.Plan, losses map[topology.ID]guard.Loss) Notice {
	var lines, besides []string
	for _, row := range p.Writing() {
		line := "  " + row.ID.String()
		if row.ID.IsStream() {
			line += ", with its consumers and " + text.Count(p.Observation.Stream(row.ID.Stream()).Messages, "message")
		}
		lines = append(lines, line)
		// The first guard is the deletion itself.
		if loss := losses[row.ID]; len(row.Guards) > 1 {
			besides = append(besides, "\n\n"+row.ID.String()+": "+strings.Join(effects(row)[1:], "; ")+". "+lossText(row, loss))
		}
		if len(row.Obstacles) > 0 {
			besides = append(besides, "\n\n"+row.ID.String()+" stops the destroy, unless this ends first. "+prose(row, row.Obstacles...))
		}
	}
	return Notice{"force_destroy will delete " + text.Count(len(lines), "object"), "These are deleted from the broker, for good:\n\n" + strings.Join(lines, "\n") +
		strings.Join(besides, "") + "\n\nTo keep them, apply force_destroy = false first. To rename the block, use a moved block."}
}

// Abandonment returns the warning for a destroy that deletes nothing.
func Abandonment(memory history.Memory) Notice {
	var managed int
	for id := range memory.Objects {
		if memory.Manages(id) {
			managed++
		}
	}
	return Notice{"The data stays on the broker", "Terraform forgets this topology and deletes none of its " + text.Count(managed, "object") +
		". To delete them with their messages, apply force_destroy = true first."}
}

// DestructionRefused returns the error for a forced destroy of objects that are not proven to be ours.
func DestructionRefused(rows []*plan.Row, detail Detail) Notice {
	return Notice{"force_destroy refuses to delete " + text.Count(len(rows), "object"),
		"Nothing was deleted.\n\n" + grouped(rows, func(row *plan.Row) (string, string) { return explanation(row, detail) })}
}

// DestructionUnreviewed is the warning for a forced destroy that Terraform planned only during the apply.
var DestructionUnreviewed = Notice{"force_destroy deleted nothing",
	"Terraform dropped a replaced instance, and planned that only during the apply, where nobody could review it. Its objects stay on the broker."}

// Stale returns the error for a broker that is no longer as it was planned against.
func Stale(ids []topology.ID) Notice {
	return Notice{"The broker changed since it was planned against", "Nothing was written. These are no longer as Terraform last saw them:\n\n" +
		indented(ids) + "\n\nPlan again, with refresh on, and review the new plan."}
}

// Adopting returns the warning about changes to objects that the topology did not manage before, and about deletions.
func Adopting(ids []topology.ID) Notice {
	return Notice{"Taking over or deleting " + text.Count(len(ids), "existing object"), indented(ids) +
		"\n\nThese are changed only if the plan showed their rows. Should Terraform report an inconsistent final plan for the attribute adopted, " +
		"the rows were known only after apply, and nothing was written: plan again."}
}

// Unpreviewed returns the error for such changes when the plan is known not to have shown them.
func Unpreviewed(ids []topology.ID) Notice {
	return Notice{"Existing objects are not changed without a preview", "Nothing was written. The plan could not show that these would be " +
		"adopted and changed, or deleted:\n\n" + indented(ids) + "\n\nPlan again, now that the inputs are known."}
}

// StillDeclared returns the error for a forced destroy of objects that another block declares, or may declare.
func StillDeclared(ids []topology.ID) Notice {
	return Notice{"force_destroy would delete what another block declares", "One natscontract_topology is being destroyed while another declares these, " +
		"or has definitions that are not known yet:\n\n" + indented(ids) + "\n\nIf the block was renamed, add a moved block. Otherwise apply force_destroy = false " +
		"on the old block first, or make the two changes in separate applies. If Terraform calls the old one a deposed object, run `terraform state rm` on its " +
		"address, which deletes nothing, and apply again."}
}

// Failure returns the error for an apply that did not succeed.
func Failure(o *plan.Outcome, detail Detail) Notice {
	switch {
	case len(o.Refused) > 0:
		return refusal(o, detail)
	case len(o.Stale) > 0:
		return Stale(o.Stale)
	}
	var done, failed, left []*plan.Row
	for _, row := range o.Plan.Writing() {
		_, written := o.Written[row.ID]
		switch why := o.Failed[row.ID]; {
		case why == reason.StillSubscribed && len(o.Written)+len(o.Begun) == 0:
			return Notice{"Apply refused 1 row; nothing was written", row.ID.String() + ": " + prose(row, why)}
		case why.Code != "":
			failed = append(failed, row)
		case written:
			done = append(done, row)
		default:
			left = append(left, row)
		}
	}
	action := func(row *plan.Row) (string, string) {
		if _, written := o.Written[row.ID]; o.Begun[row.ID] != nil && !written {
			return string(row.Action) + ", begun", ""
		}
		return string(row.Reviewed().Action), ""
	}
	lists := "Failed:\n\n" + grouped(failed, func(row *plan.Row) (string, string) {
		return string(row.Reviewed().Action), prose(row, o.Failed[row.ID]) + aftermath(o.Migrated[row.ID], o.Failed[row.ID])
	})
	if len(done) > 0 {
		lists += "\n\nDone:\n\n" + grouped(done, action)
	}
	if len(left) > 0 {
		lists += "\n\nNot done:\n\n" + grouped(left, action)
	}
	return Notice{
		Summary: fmt.Sprintf("Apply stopped after %d of %s", len(done), text.Count(len(done)+len(failed)+len(left), "change")),
		Detail:  lists + "\n\nWhat was written stays. Deal with the cause and apply again: that finishes the job.",
	}
}

func refusal(o *plan.Outcome, detail Detail) Notice {
	var rows, unapproved []*plan.Row
	for _, id := range o.Refused {
		if row := o.Plan.Row(id); row.NeedsApproval() && !row.UnderWay {
			unapproved = append(unapproved, row)
		} else {
			rows = append(rows, row)
		}
	}
	var guarded []string
	for _, notice := range guardNotices(o.Plan, unapproved, o.Losses, detail) {
		guarded = append(guarded, notice.Summary+". "+notice.Detail)
	}
	unguarded := grouped(rows, func(row *plan.Row) (string, string) {
		if row.Writes() {
			return string(row.Reviewed().Action), prose(row, o.Losses[row.ID].Obstacles...)
		}
		return explanation(row, detail)
	})
	return Notice{"Apply refused " + text.Count(len(o.Refused), "row") + "; nothing was written", strings.Trim(unguarded+"\n\n"+strings.Join(guarded, "\n\n"), "\n")}
}

// describer returns what to say of a row in a list, and the advice that goes below it.
type describer func(*plan.Row) (line, advice string)

func explanation(row *plan.Row, detail Detail) (line, advice string) {
	return Explanation(row, detail), strings.Join(distinct(row.Reasons, func(r reason.Reason) string {
		if r.Code == reason.UndeclaredField.Code && detail < AllValues {
			return words(row.ID.Kind, r).Next + " To see the values, set show_values = true on the provider."
		}
		return words(row.ID.Kind, r).Next
	}), " ")
}

// grouped lists rows, with each explanation and each piece of advice once, below all the rows that share it.
func grouped(rows []*plan.Row, describe describer) string {
	// Terraform does not wrap an indented line.
	const label, widest = 20, 150
	type described struct {
		id           topology.ID
		line, advice string
	}
	all := make([]described, len(rows))
	for i, row := range rows {
		all[i].id = row.ID
		all[i].line, all[i].advice = describe(row)
	}
	var blocks []string
	for _, advised := range groupBy(all, func(d described) string { return d.advice }) {
		var listed, explained []string
		for _, like := range groupBy(advised, func(d described) string { return d.line }) {
			line, ids := like[0].line, []topology.ID(nil)
			for _, d := range like {
				if inline := strings.TrimSuffix("  "+d.id.String()+": "+line, ": "); len(line) <= label || len(like) == 1 && len(inline) <= widest {
					listed = append(listed, inline)
				} else {
					ids = append(ids, d.id)
				}
			}
			if ids != nil {
				explained = append(explained, indented(ids), line+".")
			}
		}
		blocks = slices.Concat(blocks, []string{strings.Join(listed, "\n")}, explained, []string{advised[0].advice})
	}
	return strings.Join(slices.DeleteFunc(blocks, func(block string) bool { return block == "" }), "\n\n")
}

func indented(ids []topology.ID) string { return "  " + strings.Join(idTexts(ids), "\n  ") }

func idTexts(ids []topology.ID) []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	return texts
}
