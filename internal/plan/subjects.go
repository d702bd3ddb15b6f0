package plan

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// claimedSubjects returns the subjects that a row's stream does not list yet.
func claimedSubjects(row *Row) []string {
	if !row.writesStream() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(row.New.Subjects), func(s string) bool { return row.Old != nil && slices.Contains(row.Old.Subjects, s) })
}

// checkSubjects finds, for each newly claimed subject, the live stream that captures it. That stream
// must give the subject up in this apply, and do so first.
func (p *planner) checkSubjects() {
	claimants := p.Where(func(r *Row) bool { return len(claimedSubjects(r)) > 0 })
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
		for _, claimed := range claimedSubjects(row) {
			p.requireCapturers(row, claimed)
			for _, i := range index.Overlapping(claimed) {
				if holders[i] != row.ID.Stream() {
					p.claim(row, claimed, holders[i])
				}
			}
		}
	}
}

func (p *planner) claim(row *Row, claimed, holder string) {
	releaser := p.byStream[holder]
	if releaser != nil && releaser.Verdict == verdict.Held && releaser.Alters(stream.Subjects) {
		p.order.needs(row, releaser)
	} else if kept := p.resultingStream(holder); kept != nil && subject.OverlapsAny(kept.Subjects, claimed) {
		row.refuse(reason.SubjectsOverlap.About(topology.StreamID(holder)))
	} else if i := slices.IndexFunc([]*Row{row, releaser}, func(r *Row) bool { return r.Migration != nil }); i >= 0 {
		[]*Row{row, releaser}[i].cannotMigrate(reason.MigrationNotAlone.In(topology.SetOf(stream.Subjects)))
	} else {
		p.order.handOver(releaser, row, claimed)
	}
}
