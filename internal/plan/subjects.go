package plan

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// claimedSubjects returns the subjects that a row's stream does not list yet.
func claimedSubjects(row *Row) []string {
	have, want := row.streams()
	if want == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(want.Subjects), func(s string) bool { return have != nil && slices.Contains(have.Subjects, s) })
}

// checkSubjects finds, for each newly claimed subject, the live stream that captures it. That stream
// must give the subject up in this apply, and do so first.
func (p *Plan) checkSubjects(order *order) {
	claimants := p.filter(func(r *Row) bool { return r.Writes() && len(claimedSubjects(r)) > 0 })
	if len(claimants) == 0 {
		return
	}
	var subjects, holders []string
	for _, name := range slices.Sorted(maps.Keys(p.Observation.Streams)) {
		if config := p.Observation.Streams[name].Stream(); config != nil {
			for _, s := range config.Subjects {
				subjects, holders = append(subjects, s), append(holders, name)
			}
		}
	}
	index := subject.NewIndex(subjects)
	for _, row := range claimants {
		switch listed := p.Observation.CapturingListed; listed.State {
		case live.Present:
		case live.Denied:
			// The server refuses an overlap itself, and nothing is lost by that.
			row.note("Its subjects were not checked against undeclared streams: %s.", listed.Reason)
		default:
			row.unobserved("the streams that may capture its subjects", listed)
		}
		for _, claimed := range claimedSubjects(row) {
			for _, i := range index.Overlapping(claimed) {
				if holders[i] != row.ID.Stream() {
					p.claim(row, claimed, holders[i], order)
				}
			}
		}
	}
}

func (p *Plan) claim(row *Row, claimed, holder string, order *order) {
	releaser := p.byStream[holder]
	if releaser != nil && releaser.Verdict == verdict.Held && releaser.changes("subjects") {
		order.needs(row, releaser)
		return
	}
	if kept := p.resultingStream(holder); kept != nil && overlapsAny(kept.Subjects, []string{claimed}) {
		row.block("its subjects overlap those of stream "+holder,
			"Keep "+holder+" declared with other subjects so that it hands these over and keeps its messages, "+
				"or name it in retire to delete it. The Migrations guide shows a rename that carries the messages along.")
		return
	}
	order.handOver(releaser, row, claimed)
}
