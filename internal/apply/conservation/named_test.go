package conservation_test

import (
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// named reports whether the plan told of a harm, and someone approved it. It is the test's only reading of a plan.
func named(h harm, st step) bool {
	// Whoever approved a change did not approve half of it.
	if !st.outcome.Succeeded() && !undoneForCause(st.outcome) {
		return false
	}
	// The plan says that publishers pause for a stream's migration, and for no consumer's.
	if h.symptom == publishPaused && slices.ContainsFunc(migratedRows(st.outcome), func(row *plan.Row) bool { return row.Migration.Former == h.party }) {
		return true
	}
	var onOwnRow, byLink, stopsPublishes, unlimited, counted bool
	var allowed int64
	for _, row := range approvedRows(st.outcome) {
		// A stream's deletion says that its consumers go with it. A migration names no harm but by its guards and its number.
		own := firstID(row.ID) == h.party && len(row.Guards) > 0 || row.Action == topology.Delete && row.ID.IsStream() && row.ID.Stream() == h.party.Stream()
		linked := slices.ContainsFunc(row.Guards, func(g guard.Raised) bool {
			return g.Reader == h.party || h.party.IsStream() && g.Stream == h.party.Stream()
		})
		onOwnRow, byLink = onOwnRow || own, byLink || linked
		stopsPublishes = stopsPublishes || slices.ContainsFunc(row.Guards, func(g guard.Raised) bool { return g.Stops == guard.Publishes && g.Stream == h.party.Stream() })
		// A stream and its consumers share their messages, so the number on one's row covers the others.
		if linked || firstID(row.ID).Stream() == h.party.Stream() || slices.ContainsFunc(row.Guards, func(g guard.Raised) bool { return g.Stream == h.party.Stream() }) {
			number := st.approved[row.ID].lost
			if h.symptom == backlogMissed {
				number = st.approved[row.ID].unprocessed
			}
			counted = counted || slices.ContainsFunc(row.Guards, func(g guard.Raised) bool { return g.Risk != nil })
			allowed, unlimited = allowed+number, unlimited || number == guard.AnyCost
		}
	}
	switch h.symptom {
	case publishRefused, publishUnanswered, publishPaused:
		return onOwnRow || stopsPublishes
	case storedVanished, storedTwice, historySkipped, backlogMissed, processedTwice:
		return unlimited || int64(len(h.tags)) <= allowed
	case inFlightMissed, inFlightTwice:
		return onOwnRow || byLink || counted
	default:
		return onOwnRow || byLink
	}
}

// approvedRows returns the guarded and migrated rows that an apply wrote.
func approvedRows(outcome *plan.Outcome) []*plan.Row {
	return outcome.Plan.Where(func(row *plan.Row) bool {
		_, written := outcome.Written[row.ID]
		return written && row.NeedsApproval()
	})
}

// foretellsRedelivery reports whether the plan says of a migration that unacknowledged messages come again.
func foretellsRedelivery(outcome *plan.Outcome, row *plan.Row) bool {
	return slices.ContainsFunc(report.Warnings(outcome.Plan, outcome.Losses, report.AllValues), func(n report.Notice) bool {
		return strings.Contains(n.Summary+n.Detail, row.ID.String()) && strings.Contains(n.Detail, "Unacknowledged messages are delivered again")
	})
}
