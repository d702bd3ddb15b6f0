package conservation_test

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// named reports whether the plan told of a harm, and someone approved it. It is the test's only reading of a plan.
func named(h harm, st step) bool {
	// Whoever approved a change did not approve half of it.
	if !st.outcome.Succeeded() {
		return false
	}
	var onOwnRow, byLink, stopsPublishes, unlimited, counted bool
	var allowed int64
	for _, row := range approvedRows(st.outcome) {
		// A stream's deletion says that its consumers go with it.
		own := row.ID == h.party || row.Action == topology.Delete && row.ID.IsStream() && row.ID.Stream() == h.party.Stream()
		linked := slices.ContainsFunc(row.Guards, func(g guard.Raised) bool {
			return g.Reader == h.party || h.party.IsStream() && g.Stream == h.party.Stream()
		})
		onOwnRow, byLink = onOwnRow || own, byLink || linked
		stopsPublishes = stopsPublishes || slices.ContainsFunc(row.Guards, func(g guard.Raised) bool { return g.Stops == guard.Publishes && g.Stream == h.party.Stream() })
		// A stream and its consumers share their messages, so the number on one's row covers the others.
		if linked || row.ID.Stream() == h.party.Stream() || slices.ContainsFunc(row.Guards, func(g guard.Raised) bool { return g.Stream == h.party.Stream() }) {
			number := st.approved[row.ID].lost
			if h.symptom == backlogMissed {
				number = st.approved[row.ID].unprocessed
			}
			counted = counted || slices.ContainsFunc(row.Guards, func(g guard.Raised) bool { return g.Risk != nil })
			allowed, unlimited = allowed+number, unlimited || number == guard.AnyCost
		}
	}
	switch h.symptom {
	case publishRefused, publishUnanswered:
		return onOwnRow || stopsPublishes
	case storedVanished, storedTwice, historySkipped, backlogMissed, processedTwice:
		return unlimited || int64(len(h.tags)) <= allowed
	case inFlightMissed, inFlightTwice:
		return onOwnRow || byLink || counted
	default:
		return onOwnRow || byLink
	}
}

// approvedRows returns the guarded rows that an apply wrote.
func approvedRows(outcome *plan.Outcome) []*plan.Row {
	return outcome.Plan.Where(func(row *plan.Row) bool {
		_, written := outcome.Written[row.ID]
		return written && row.Verdict == verdict.GuardRequired
	})
}
