package plan

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Step is one write. A row takes any number of them.
type Step struct {
	Row *Row
	// Action and Resolution are the row's, except where the row takes several steps.
	Action topology.Action
	topology.Resolution
	// Partial marks a step that leaves part of the row's change to a later one.
	Partial bool
	// Trial marks a write that the server may refuse for a cause that no read shows. Trials go before all other writes.
	Trial bool
}

func wholeStep(row *Row) Step { return Step{Row: row, Action: row.Action, Resolution: row.Resolution} }

// idle reports whether one of a row's several steps has nothing left to do.
func (s Step) idle() bool { return s.Action == "" }

// Body returns what the step sends. An update builds on the object as it was just read.
func (s Step) Body(current *live.Object) ([]byte, error) {
	switch row := s.Row; {
	case s.Action == topology.Delete:
		return nil, nil
	case row.Key != nil:
		return row.Key.Value, nil
	case s.Action == topology.Update:
		return s.UpdateRequest(current.Raw, row.Object.Contract)
	case s.Partial:
		return s.UpdateRequest(string(row.Object.CreateRequest()), row.Object.Contract)
	default:
		return row.Object.CreateRequest(), nil
	}
}

// Overtaken reports whether someone else has changed the step's object, which was last known as it is given.
func (s Step) Overtaken(known, current *live.Object) bool {
	now := topology.Normal(current.Config)
	edited := topology.Diff(topology.Normal(known.Config), now)
	if row := s.Row; !row.ID.IsStream() && row.Old != nil && row.New != nil && row.Old.Replicas != row.New.Replicas {
		// The server itself lowers a consumer's replicas to its stream's.
		edited &^= topology.SetOf(consumer.Replicas)
	}
	if s.Action == topology.Update {
		edited &= topology.Diff(now, s.Want)
	}
	return edited != 0 || topology.Owner(current.Config) != topology.Owner(known.Config) ||
		!current.Created.Equal(known.Created) || current.Decoded.UnknownSet != known.Decoded.UnknownSet
}

func (p *planner) stepsOf(row *Row, staged bool) []Step {
	if staged {
		return stagedSteps(row, p.order.given[row])
	}
	// The server keeps a deliver_subject on which anyone listens, and shows only a subscriber that names it exactly.
	if row.Alters(consumer.DeliverSubject) && row.Old != nil {
		moved := *row.OldConsumer
		moved.DeliverSubject = row.NewConsumer.DeliverSubject
		inherits := topology.Diff(&moved, topology.Baseline(&moved, topology.Context{StreamLimits: row.Old.ConsumerLimits})) != 0
		refused := slices.ContainsFunc(topology.CheckConsumer(&moved, row.Old), func(p topology.Problem) bool { return p.Severity != topology.Tolerated })
		if !inherits && !refused {
			steps := stepsThrough(row, &moved)
			steps[0].Trial, steps[0].LeftToServer = true, 0
			return steps
		}
	}
	return []Step{wholeStep(row)}
}

// stepsThrough returns the steps that take a row's object through some configs, in normal form, to the wanted one.
func stepsThrough(row *Row, interim ...topology.Config) []Step {
	whole := row.Resolution
	var steps []Step
	have, action := whole.Have, row.Action
	for _, want := range append(interim, whole.Want) {
		// A create is told by how it differs from the declaration.
		changed := topology.Diff(cmp.Or(have, whole.Want), want)
		step := Step{Row: row, Action: action, Partial: topology.Diff(want, whole.Want) != 0,
			Resolution: topology.Resolution{Have: have, Want: want, Changed: changed, LeftToServer: whole.LeftToServer}}
		if action == topology.Update && changed == 0 {
			step.Action = ""
		}
		steps, have, action = append(steps, step), want, topology.Update
	}
	return steps
}

// stagedSteps writes a stream in two steps. The first gives up the subjects that others claim, and
// takes on no subject, source or interest retention; the second does the rest.
func stagedSteps(row *Row, given []string) []Step {
	interim := *row.New
	interim.Subjects, interim.Sources = nil, nil
	if row.Old != nil {
		interim.Subjects = interimSubjects(row.Old.Subjects, row.New.Subjects, given)
		if row.New.Mirror == nil {
			interim.Sources = row.KeptOrigins()
		}
		if row.New.Retains(topology.RetentionInterest) {
			interim.Retention = row.Old.Retention
		}
	}
	if len(interim.Subjects) == 0 && len(interim.Origins()) == 0 {
		interim.Subjects = []string{topology.ParkingSubject(interim.Name)}
	}
	steps := stepsThrough(row, topology.Normal(&interim))
	// A stream gets a window while it has no sources, so the second step lets the server choose again.
	if window := topology.SetOf(stream.DuplicateWindow); interim.DuplicateWindow == 0 {
		steps[0].LeftToServer |= window
		steps[1].LeftToServer |= window
		steps[1].Changed |= window
	}
	return steps
}

// interimSubjects returns what a stream can go on capturing between its two steps.
func interimSubjects(have, want, given []string) []string {
	kept := slices.DeleteFunc(slices.Clone(want), func(s string) bool { return !subject.Covers(have, s) })
	taken := slices.Concat(kept, given)
	return append(kept, slices.DeleteFunc(slices.Clone(have), func(s string) bool { return subject.OverlapsAny(taken, s) })...)
}
