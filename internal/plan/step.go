package plan

import (
	"encoding/json"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Step is one write.
type Step struct {
	Row *Row
	// Action and Resolution are the row's, except where the row is written in two steps.
	Action Action
	topology.Resolution
	// Partial marks the first of two steps: the whole change, less what the stream must not take in yet.
	Partial bool
}

func wholeStep(row *Row) Step { return Step{Row: row, Action: row.Action, Resolution: row.Resolution} }

// CreateRequest returns the config JSON of a step that creates.
func (s Step) CreateRequest() (json.RawMessage, error) {
	request := s.Row.Object.CreateRequest()
	if !s.Partial {
		return request, nil
	}
	return s.UpdateRequest(string(request), s.Row.Object.Contract)
}

// twoSteps splits the write of a stream. The first step gives up the subjects that others claim, and
// takes on no subject, source or interest retention; the second does the rest.
func twoSteps(row *Row, given []string) (first, second Step) {
	have, want := row.streams()
	interim := *want
	interim.Subjects, interim.Sources = nil, nil
	before := row.Want
	if have != nil {
		before = have
		interim.Subjects = interimSubjects(have.Subjects, want.Subjects, given)
		interim.Sources = sourcesNotIn(want.Sources, sourcesNotIn(want.Sources, have.Sources))
		if want.Retention == topology.RetentionInterest {
			interim.Retention = have.Retention
		}
	}
	if len(interim.Subjects) == 0 && len(interim.Origins()) == 0 {
		interim.Subjects = []string{topology.ParkingSubject(want.Name)}
	}
	normal := topology.Normal(&interim)
	first = Step{Row: row, Action: row.Action, Partial: true,
		Resolution: topology.Resolution{Have: row.Have, Want: normal, Changed: topology.Diff(before, normal), LeftToServer: row.LeftToServer}}
	second = Step{Row: row, Action: Update,
		Resolution: topology.Resolution{Have: normal, Want: want, Changed: topology.Diff(normal, want), LeftToServer: row.LeftToServer}}
	// A stream gets a window while it has no sources, so the second step lets the server choose again.
	if window := topology.StreamTable.Set("duplicate_window"); want.DuplicateWindow == 0 {
		first.LeftToServer |= window
		second.LeftToServer |= window
		second.Changed |= window
	}
	return first, second
}

// interimSubjects returns what a stream can go on capturing between its two steps.
func interimSubjects(have, want, given []string) []string {
	kept := slices.DeleteFunc(slices.Clone(want), func(s string) bool { return !subject.Covers(have, s) })
	taken := slices.Concat(kept, given)
	return append(kept, slices.DeleteFunc(slices.Clone(have), func(s string) bool { return overlapsAny(taken, []string{s}) })...)
}
