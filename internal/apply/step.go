package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var errMoved = errors.New("someone else changed it during this apply, so it was left alone")

// write carries out one step: look again, send, read back.
func (r *run) write(ctx context.Context, step plan.Step) error {
	row := step.Row
	if row.ID.Kind == topology.KindKey {
		return r.writeKey(ctx, step)
	}
	fresh, err := r.lookAgain(ctx, step)
	if err != nil {
		return err
	}
	reply, sendErr := r.sendInTime(ctx, step, fresh)
	if sendErr != nil && !errors.Is(sendErr, broker.ErrMayHaveHappened) {
		return sendErr
	}
	seen, err := r.readBack(ctx, step)
	switch {
	case err == nil:
		r.done(step, plan.Written{Object: seen})
		return r.noteChosen(ctx, step, seen)
	case sendErr != nil:
		return sendErr
	default:
		r.done(step, plan.Written{Object: reply})
		return fmt.Errorf("the server accepted the write, but %w", err)
	}
}

// noteChosen marks the defaults that the server picked by limits of its own, so that no later look takes them for drift.
func (r *run) noteChosen(ctx context.Context, step plan.Step, seen *live.Object) error {
	if step.Action == plan.Delete || step.Partial {
		return nil
	}
	config, err := step.ChosenRequest(seen.Raw, seen.Config)
	if config != nil {
		_, err = r.update(ctx, step.Row.ID, config)
	}
	if err != nil {
		return fmt.Errorf("it is in place, but the defaults that the server chose for it could not be noted in its metadata: %w", err)
	}
	return nil
}

// lookAgain counts a row's guards once more, and reads its object just before it is overwritten. The server has
// no compare-and-set on configs, so this is what keeps the window to one round trip however long the apply takes.
func (r *run) lookAgain(ctx context.Context, step plan.Step) (*live.Object, error) {
	row := step.Row
	if row.Verdict == verdict.GuardRequired {
		if err := r.guardAgain(ctx, row); err != nil {
			return nil, err
		}
	}
	if step.Action == plan.Create {
		return nil, nil //nolint:nilnil // A create-only request needs nothing to build on.
	}
	fresh, err := r.read(ctx, row.ID)
	if err != nil {
		return nil, fmt.Errorf("reading it before the write: %w", err)
	}
	known := row.Live
	r.record(func(*plan.Outcome) { known = cmp.Or(r.begun[row.ID], known) })
	moved := topology.Diff(topology.Normal(known.Config), topology.Normal(fresh.Config))
	if row.ID.Kind == topology.KindConsumer && r.outcome.Plan.Rescales(row.ID.Parent) {
		// The server itself lowers a consumer's replicas to its stream's.
		moved &^= topology.ConsumerTable.Set("num_replicas")
	}
	if step.Action == plan.Update {
		moved &= topology.Diff(topology.Normal(fresh.Config), step.Want)
	}
	if moved != 0 || topology.Owner(fresh.Config) != topology.Owner(known.Config) ||
		!fresh.Created.Equal(known.Created) || fresh.Decoded.UnknownSet != known.Decoded.UnknownSet {
		return nil, errMoved
	}
	return fresh, nil
}

func (r *run) guardAgain(ctx context.Context, row *plan.Row) error {
	giveUp := time.Now().Add(settleTime)
	return broker.Poll(ctx, func() (bool, error) {
		observation, err := observe.Begin(r.reader, r.budget).Read(ctx, r.counter.Scope(row))
		if err != nil {
			return true, err
		}
		switch cost := r.counter.Count(ctx, observation, row); {
		case cost.Obstacle != "":
			// Replicas that were current at the barrier may be catching up with an earlier write.
			return !row.Has(plan.ReplicaChange) || time.Now().After(giveUp), errors.New("it was left alone. " + cost.Obstacle)
		case !row.Passes(cost):
			return true, fmt.Errorf("it was left alone: during this apply its loss grew to %d messages, and %d are approved", cost.Messages(), row.Allowed)
		default:
			return true, nil
		}
	})
}

func (r *run) read(ctx context.Context, id topology.ID) (*live.Object, error) {
	if id.Kind == topology.KindConsumer {
		return consumerObject(r.reader.Consumer(ctx, id.Parent, id.Name))
	}
	return streamObject(r.reader.Stream(ctx, id.Stream()))
}

func (r *run) sendInTime(ctx context.Context, step plan.Step, fresh *live.Object) (reply *live.Object, err error) {
	// After deleting an account's last stream the server removes its folder in the background, which can break a create.
	const storeFailed, attempts = 10049, 4
	attempt := 0
	err = broker.Poll(ctx, func() (bool, error) {
		ctx, cancel := r.writeContext(ctx)
		defer cancel()
		reply, err = r.send(ctx, step, fresh)
		attempt++
		return step.Action != plan.Create || broker.CodeOf(err) != storeFailed || attempt == attempts, err
	})
	return reply, err
}

func (r *run) writeContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(r.options.WriteTimeout, defaultWriteTimeout))
}

func (r *run) send(ctx context.Context, step plan.Step, fresh *live.Object) (*live.Object, error) {
	id := step.Row.ID
	switch consumer := id.Kind == topology.KindConsumer; {
	case step.Action == plan.Delete && consumer:
		return nil, r.writer.DeleteConsumer(ctx, id.Parent, id.Name)
	case step.Action == plan.Delete:
		return nil, r.writer.DeleteStream(ctx, id.Stream())
	case step.Action == plan.Update:
		config, err := step.UpdateRequest(fresh.Raw, step.Row.Object.Contract)
		if err != nil {
			return nil, err
		}
		return r.update(ctx, id, config)
	}
	config, err := step.CreateRequest()
	switch {
	case err != nil:
		return nil, err
	case id.Kind == topology.KindConsumer:
		return consumerObject(r.writer.CreateConsumer(ctx, id.Parent, id.Name, config))
	default:
		return streamObject(r.writer.CreateStream(ctx, id.Stream(), config))
	}
}

func (r *run) update(ctx context.Context, id topology.ID, config []byte) (*live.Object, error) {
	if id.Kind == topology.KindConsumer {
		return consumerObject(r.writer.UpdateConsumer(ctx, id.Parent, id.Name, config))
	}
	return streamObject(r.writer.UpdateStream(ctx, id.Stream(), config))
}

func streamObject(s *live.Stream, err error) (*live.Object, error) {
	if err != nil {
		return nil, err
	}
	return &s.Object, nil
}

func consumerObject(c *live.Consumer, err error) (*live.Object, error) {
	if err != nil {
		return nil, err
	}
	return &c.Object, nil
}
