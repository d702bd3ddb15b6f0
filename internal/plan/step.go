package plan

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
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
	// Tidying marks a step after the row's change is made.
	Tidying bool
	// Claimants wait for the subjects that the step gives up, and Releasers give up those that it claims.
	Claimants, Releasers []*Row
}

func wholeStep(row *Row) Step { return Step{Row: row, Action: row.Action, Resolution: row.Resolution} }

func migrationStep(row *Row) Step {
	return Step{Row: row, Action: topology.Migrate, Resolution: row.Resolution}
}

// Counted returns the rows whose loss is counted again before the step. Nothing captures a subject between its release
// and its claim, so a claim is counted before the release.
func (s Step) Counted() []*Row {
	if s.Tidying || len(s.Releasers) > 0 {
		return nil
	}
	return slices.DeleteFunc(append(slices.Clone(s.Claimants), s.Row), func(row *Row) bool { return row.Verdict != verdict.GuardRequired })
}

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
		return s.UpdateRequest(current.Raw, row.Mark, row.Object)
	case s.Changed != 0:
		return s.UpdateRequest(string(row.Object.CreateRequest()), row.Mark, row.Object)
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
	owner := topology.Owner(current.Config)
	return edited != 0 || owner != "" && owner != topology.Owner(known.Config) ||
		!current.Created.Equal(known.Created) || current.Decoded.UnknownSet != known.Decoded.UnknownSet
}

func (p *planner) stepsOf(row *Row, staged bool) []Step {
	if row.Migration != nil {
		return []Step{migrationStep(row)}
	}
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
	if row.Pinned() != nil {
		return stepsThrough(row)
	}
	return []Step{wholeStep(row)}
}

// stepsThrough returns the steps that take a row's object through some configs, in normal form, to the wanted one.
func stepsThrough(row *Row, interim ...topology.Config) []Step {
	whole := row.Resolution
	var steps []Step
	have, action, final := whole.Have, row.Action, whole.Want
	if pinned := row.Pinned(); pinned != nil {
		final = pinned
	}
	for _, want := range append(interim, final) {
		// A create is told by how it differs from the declaration.
		changed := topology.Diff(cmp.Or(have, whole.Want), want)
		step := Step{Row: row, Action: action, Partial: topology.Diff(want, final) != 0,
			Resolution: topology.Resolution{Have: have, Want: want, Changed: changed, LeftToServer: whole.LeftToServer}}
		if action == topology.Update && changed == 0 {
			step.Action = ""
		}
		steps, have, action = append(steps, step), want, topology.Update
	}
	return steps
}

// stagedSteps writes a stream in three steps. The first prepares it, and takes on no subject, source or interest
// retention; the second gives up the subjects that others claim; the third does the rest.
func stagedSteps(row *Row, given []string) []Step {
	prepared, released := *row.New, *row.New
	for stage, interim := range []*topology.Stream{&prepared, &released} {
		interim.Subjects, interim.Sources = nil, nil
		if row.Old != nil {
			if interim.Subjects = row.Old.Subjects; stage > 0 {
				interim.Subjects = interimSubjects(row.Old.Subjects, row.New.Subjects, given)
			}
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
	}
	if len(given) == 0 {
		released = prepared
	}
	steps := stepsThrough(row, topology.Normal(&prepared), topology.Normal(&released))
	// A stream gets a window while it has no sources, so the last step lets the server choose again.
	if window := topology.SetOf(stream.DuplicateWindow); row.New.DuplicateWindow == 0 {
		for i := range steps {
			steps[i].LeftToServer |= window
		}
		steps[2].Changed |= window
	}
	return steps
}

// Pinned returns the wanted config with each new source told to start at the first sequence, or nil if none needs
// that. Left to itself, the server starts a source at the stream's last message once its first has gone.
func (r *Row) Pinned() *topology.Stream {
	if !r.writesStream() || r.Migration != nil || len(r.New.Sources) == 0 || r.Old == nil && len(r.New.Sources) == 1 && len(r.New.Subjects) == 0 && r.New.FirstSeq <= 1 {
		return nil
	}
	pinned, added, needed := *r.New, r.AddedOrigins(), false
	pinned.Sources = slices.Clone(r.New.Sources)
	for i, s := range pinned.Sources {
		if s.Pinnable() && slices.ContainsFunc(added, s.Equal) {
			pinned.Sources[i], needed = s.Pinned(), true
		}
	}
	if !needed {
		return nil
	}
	return topology.Normal(&pinned)
}

// Unpinning returns the step that takes the pins off again once the sources flow. Before 2.15 a pin would make a
// stream that no longer holds any message of a source copy it all again at its next restart.
func (r *Row) Unpinning() Step {
	return Step{Row: r, Action: topology.Update, Tidying: true, Resolution: topology.Resolution{
		Have: r.Pinned(), Want: r.New, Changed: topology.SetOf(stream.Sources), LeftToServer: r.Resolution.LeftToServer,
	}}
}

// Returning returns the step that gives a stream, as it is now, those of its old subjects back that no other has taken.
// Of one that was split, it takes back what the failed claimants wanted.
func (r *Row) Returning(current *live.Object, taken, untaken []string) Step {
	have := topology.Normal(current.Config.(*topology.Stream))
	want := *have
	want.Subjects = slices.DeleteFunc(slices.Clone(r.Old.Subjects), func(s string) bool { return subject.OverlapsAny(taken, s) })
	for _, s := range untaken {
		if subject.Covers(r.Old.Subjects, s) && !subject.OverlapsAny(want.Subjects, s) {
			want.Subjects = append(want.Subjects, s)
		}
	}
	for _, s := range have.Subjects {
		if s != topology.ParkingSubject(have.Name) && !subject.OverlapsAny(want.Subjects, s) {
			want.Subjects = append(want.Subjects, s)
		}
	}
	return Step{Row: r, Action: topology.Update, Partial: true, Resolution: topology.Resolution{Have: have, Want: topology.Normal(&want), Changed: topology.SetOf(stream.Subjects)}}
}

// interimSubjects returns what a stream can go on capturing between its two steps.
func interimSubjects(have, want, given []string) []string {
	kept := slices.DeleteFunc(slices.Clone(want), func(s string) bool { return !subject.Covers(have, s) })
	taken := slices.Concat(kept, given)
	return append(kept, slices.DeleteFunc(slices.Clone(have), func(s string) bool { return subject.OverlapsAny(taken, s) })...)
}
