package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// write carries out one step: count again, read again, send, read back.
func (r *run) write(ctx context.Context, step plan.Step) error {
	if step.Action == topology.Migrate {
		return r.migrate(ctx, step)
	}
	for _, row := range step.Counted() {
		if err := r.countAgain(ctx, row); err != nil {
			return err
		}
	}
	// Once a handover has begun, neither an interrupt nor a timeout may leave the subjects with nobody.
	if len(step.Releasers) > 0 || len(step.Claimants) > 0 && ctx.Err() == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), cmp.Or(r.options.WriteTimeout, defaultWriteTimeout)+settleTime)
		defer cancel()
	}
	if step.Row.Key != nil {
		return r.writeKey(ctx, step)
	}
	current, err := r.readAgain(ctx, step)
	if err != nil {
		return err
	}
	reply, sendErr := r.sendConfig(ctx, step, current)
	if sendErr != nil && !errors.Is(sendErr, broker.ErrMayHaveHappened) {
		return sendErr
	}
	seen, err := readBack(ctx, r.reader, step)
	switch {
	case err == nil:
		r.done(step, plan.Written{Object: seen})
		return r.noteChosen(ctx, step, seen)
	case sendErr != nil:
		return sendErr
	default:
		r.done(step, plan.Written{Object: reply})
		return err
	}
}

// countAgain holds a row to its approval just before the write, however long the apply has taken so far.
func (r *run) countAgain(ctx context.Context, row *plan.Row) error {
	giveUp := time.Now().Add(settleTime)
	mayPass := slices.ContainsFunc(row.Guards, func(g guard.Raised) bool { return g.Precondition != nil && g.Precondition.Passing })
	return broker.Poll(ctx, func() (bool, error) {
		switch loss, err := r.counter.Again(ctx, row); {
		case err != nil || r.outcome.Plan.Request.Approvals.Pass(row.ID, row.Reviewed(), loss):
			return true, err
		case len(loss.Obstacles) > 0:
			return !mayPass || time.Now().After(giveUp), loss.Obstacles[0]
		default:
			messages, _ := loss.Total().Messages()
			return true, reason.LossGrew.With(strconv.FormatUint(messages, 10))
		}
	})
}

// readAgain reads an object just before it is overwritten. The server has no compare-and-set on configs, so
// this is what keeps the window to one round trip. A create-only request needs nothing to build on.
func (r *run) readAgain(ctx context.Context, step plan.Step) (*live.Object, error) {
	known := step.Row.Live
	if step.Action == topology.Create {
		return known, nil
	}
	id, carried := step.Row.ID, false
	if step.Row.Migration != nil {
		id = step.Row.Migration.Former
	}
	r.record(func(o *plan.Outcome) {
		known = cmp.Or(o.Written[step.Row.ID].Object, o.Begun[step.Row.ID], known)
		carried = !id.IsStream() && o.Migrated[topology.IDOfStream(id.Parent)].Ending == procedure.Finished
	})
	// While a consumer follows its stream to new replicas, one of them can answer that it does not exist.
	row, giveUp := step.Row, time.Now().Add(settleTime)
	follows := row.ID.Kind == topology.KindConsumer && row.Old != nil && row.New != nil && row.Old.Replicas != row.New.Replicas
	var current *live.Object
	err := broker.Poll(ctx, func() (done bool, err error) {
		current, err = r.reader.Object(ctx, id)
		return !follows || broker.ClassOf(err) != broker.Absent || time.Now().After(giveUp), err
	})
	if err == nil && carried { // Its stream's migration has made it again.
		again := *known
		again.Created, known = current.Created, &again
	}
	if err == nil && step.Overtaken(known, current) {
		err = reason.Overtaken
	}
	return current, err
}

func (r *run) sendConfig(ctx context.Context, step plan.Step, current *live.Object) (reply *live.Object, _ error) {
	body, err := step.Body(current)
	if err != nil {
		return nil, err
	}
	const attempts = 4
	attempt := 0
	err = broker.Poll(ctx, func() (bool, error) {
		reply, _, err = r.send(ctx, write.Request{ID: step.Row.ID, Action: step.Action, Body: body})
		attempt++
		return step.Action != topology.Create || broker.CodeOf(err) != broker.CodeStoreFailed || attempt == attempts, err
	})
	if errors.Is(err, broker.ErrConflict) && step.Row.Alters(topology.OfConsumer.DeliverSubject) {
		err = reason.StillSubscribed
	}
	return reply, err
}

func (r *run) send(ctx context.Context, request write.Request) (*live.Object, uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.options.WriteTimeout, defaultWriteTimeout))
	defer cancel()
	return r.writer.Send(ctx, request)
}

// noteChosen marks the defaults that the server picked by limits of its own, so that no later plan takes them for drift.
func (r *run) noteChosen(ctx context.Context, step plan.Step, seen *live.Object) error {
	if step.Action == topology.Delete || step.Partial || step.Row.Mark == "" {
		return nil
	}
	config, err := step.ChosenRequest(seen.Raw, seen.Config)
	if config != nil {
		_, _, err = r.send(ctx, write.Request{ID: step.Row.ID, Action: topology.Update, Body: config})
	}
	if err != nil {
		return reason.DefaultsNotNoted.With(err.Error())
	}
	return nil
}
