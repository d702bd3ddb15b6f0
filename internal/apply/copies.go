package apply

import (
	"context"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// awaitCopies waits a while for the mirrors and sources that a row added, and takes the pins off those that flow.
// The server accepts a copy that can never work, so one that does not connect is reported.
func (r *run) awaitCopies(ctx context.Context, row *plan.Row) error {
	added, giveUp := row.AddedOrigins(), time.Now().Add(r.options.CopyWait)
	var waiting []live.CopyHealth
	var behind bool
	_ = broker.Poll(ctx, func() (bool, error) {
		observation, err := observe.Begin(r.reader, r.budget).Read(ctx, live.Scope{Streams: []string{row.New.Name}})
		if err != nil || observation.Stream(row.New.Name).State != live.Present {
			behind = true
			return true, nil //nolint:nilerr // The copy is written; an unread one only keeps its pins.
		}
		waiting, behind = nil, false
		for _, h := range observation.Health(row.New.Name, nil) {
			if slices.ContainsFunc(added, func(s topology.Source) bool { return s.Name == h.Origin }) {
				if behind = behind || h.Lag > 0; h.Health != live.Flowing {
					waiting = append(waiting, h)
				}
			}
		}
		hopeless := slices.ContainsFunc(waiting, func(h live.CopyHealth) bool { return h.Cause == live.OriginAbsent })
		return len(waiting) == 0 && (!behind || row.Pinned() == nil) || hopeless || time.Now().After(giveUp), nil
	})
	if len(waiting) > 0 {
		r.record(func(o *plan.Outcome) { o.NotFlowing[row.ID] = waiting })
	}
	if len(waiting) > 0 || behind || row.Pinned() == nil {
		return nil
	}
	return r.write(ctx, row.Unpinning())
}

// returnSubjects gives each stream that let go of subjects those back which no successor has taken.
func (r *run) returnSubjects(ctx context.Context) {
	// An interrupt or a timeout must not leave the subjects with nobody.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	o := r.outcome
	for _, handover := range o.Plan.Handovers {
		releaser, claimant := handover[0], handover[1]
		_, written := o.Written[releaser.ID]
		if _, took := o.Written[claimant.ID]; took || !written && o.Begun[releaser.ID] == nil && o.Failed[releaser.ID].Code == "" {
			continue
		}
		var taken []string
		for _, other := range o.Plan.Handovers {
			if _, took := o.Written[other[1].ID]; took && other[0] == releaser {
				taken = append(taken, other[1].New.Subjects...)
			}
		}
		returned, err := r.giveBack(ctx, releaser, taken)
		if err != nil {
			o.Failed[releaser.ID] = reason.SubjectsStranded.About(claimant.ID).With(err.Error())
		} else if returned {
			o.Failed[releaser.ID] = reason.SubjectsReturned.About(claimant.ID)
			delete(o.Written, releaser.ID)
		}
	}
}

func (r *run) giveBack(ctx context.Context, releaser *plan.Row, taken []string) (returned bool, _ error) {
	current, err := r.reader.Object(ctx, releaser.ID)
	if err != nil || releaser.Action == topology.Delete {
		return false, err
	}
	step := releaser.Returning(current, taken)
	if topology.Diff(step.Have, step.Want) == 0 {
		return false, nil
	}
	if _, err := r.sendConfig(ctx, step, current); err != nil {
		return false, err
	}
	_, err = r.readBack(ctx, step)
	return true, err
}
