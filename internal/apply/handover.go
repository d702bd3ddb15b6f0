package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// mayClaim reports whether a step claims subjects that have been released, and is sound although another row has failed.
// An interest stream may be lacking a consumer.
func (r *run) mayClaim(step plan.Step) bool {
	return len(step.Releasers) > 0 && r.outcome.Failed[step.Row.ID].Code == "" && !step.Row.New.Retains(topology.RetentionInterest) &&
		!slices.ContainsFunc(step.Releasers, func(releaser *plan.Row) bool { return !slices.Contains(r.released, releaser) })
}

// returnSubjects gives each stream that let go of subjects those back which no successor has taken.
func (r *run) returnSubjects(ctx context.Context) {
	// An interrupt or a timeout must not leave the subjects with nobody.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	o := r.outcome
	for _, step := range slices.Concat(o.Plan.Waves...) {
		releaser := step.Row
		if len(step.Claimants) == 0 || !slices.Contains(r.released, releaser) && o.Failed[releaser.ID].Code == "" {
			continue
		}
		var taken, untaken []string
		var failed topology.ID
		for _, claimant := range step.Claimants {
			if r.took(ctx, claimant) {
				taken = append(taken, claimant.New.Subjects...)
			} else {
				failed, untaken = claimant.ID, append(untaken, claimant.New.Subjects...)
			}
		}
		if untaken == nil {
			continue
		}
		if returned, err := r.giveBack(ctx, releaser, taken, untaken); err != nil {
			o.Failed[releaser.ID] = reason.SubjectsStranded.About(failed).With(err.Error())
		} else if returned {
			o.Failed[releaser.ID] = reason.SubjectsReturned.About(failed)
			delete(o.Written, releaser.ID)
		}
	}
}

// took reports whether a claimant has its subjects, even if its write was not seen to succeed.
func (r *run) took(ctx context.Context, claimant *plan.Row) bool {
	if _, written := r.outcome.Written[claimant.ID]; written {
		return true
	}
	current, err := r.reader.Stream(ctx, claimant.New.Name)
	return err == nil && subject.CoversAll(current.Stream().Subjects, claimant.New.Subjects)
}

var errSplit = errors.New("another stream has taken part of them")

func (r *run) giveBack(ctx context.Context, releaser *plan.Row, taken, untaken []string) (returned bool, _ error) {
	current, err := r.reader.Object(ctx, releaser.ID)
	if err != nil || releaser.Action == topology.Delete {
		return false, err
	}
	step := releaser.Returning(current, taken, untaken)
	if returned = topology.Diff(step.Have, step.Want) != 0; returned {
		if _, err = r.sendConfig(ctx, step, current); err == nil {
			_, err = readBack(ctx, r.reader, step)
		}
	}
	left := slices.ContainsFunc(untaken, func(s string) bool {
		return subject.OverlapsAny(releaser.Old.Subjects, s) && !subject.OverlapsAny(step.Want.(*topology.Stream).Subjects, s)
	})
	if err == nil && left {
		err = errSplit
	}
	return returned, err
}
