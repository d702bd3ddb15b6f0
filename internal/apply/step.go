package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/loss"
	"github.com/natscontract/terraform-provider-natscontract/internal/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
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
	reply, sendErr := r.send(ctx, step, fresh)
	if sendErr != nil && !errors.Is(sendErr, broker.ErrMayHaveHappened) {
		return sendErr
	}
	seen, err := r.readBack(ctx, step)
	switch {
	case err == nil:
		r.done(step, plan.Written{Object: seen})
		return nil
	case sendErr != nil:
		return sendErr
	default:
		r.done(step, plan.Written{Object: reply})
		return fmt.Errorf("the server accepted the write, but %w", err)
	}
}

// lookAgain reads an object just before it is overwritten, and counts its guards once more. The server has
// no compare-and-set on configs, so this is what keeps the window to one round trip however long the apply takes.
func (r *run) lookAgain(ctx context.Context, step plan.Step) (*live.Object, error) {
	row := step.Row
	if row.Verdict == plan.GuardRequired {
		p := r.outcome.Plan
		snapshot, err := observe.Begin(r.reader, r.options.Budget(p.Request)).Read(ctx, loss.Scope(row))
		if err != nil {
			return nil, err
		}
		if cost := loss.Count(ctx, r.reader, p, snapshot, row); cost.Obstacle != "" {
			return nil, errors.New("it was left alone. " + cost.Obstacle)
		} else if !row.Passes(cost) {
			return nil, fmt.Errorf("it was left alone: during this apply its loss grew to %d messages, and %d are approved", cost.Messages(), row.Allowed)
		}
	}
	if row.Action == plan.Create {
		return nil, nil //nolint:nilnil // A create-only request needs nothing to build on.
	}
	fresh, err := r.read(ctx, row.ID)
	if err != nil {
		return nil, fmt.Errorf("reading it before the write: %w", err)
	}
	moved := topology.Diff(step.Have, topology.Normal(fresh.Config))
	if row.Action == plan.Update {
		// The server itself brings consumers into line with a change to their stream.
		moved &= step.Unmet(fresh.Config)
	}
	owner := topology.Owner(fresh.Config)
	sameOwner := owner == topology.Owner(row.Live.Config) || row.Object != nil && owner == row.Object.Contract
	if moved != 0 || !sameOwner || !fresh.Created.Equal(row.Live.Created) || fresh.Decoded.UnknownSet != row.Live.Decoded.UnknownSet {
		return nil, errMoved
	}
	return fresh, nil
}

func (r *run) read(ctx context.Context, id topology.ID) (*live.Object, error) {
	if id.Kind == topology.KindConsumer {
		return consumerObject(r.reader.Consumer(ctx, id.Parent, id.Name))
	}
	return streamObject(r.reader.Stream(ctx, id.Stream()))
}

func (r *run) send(ctx context.Context, step plan.Step, fresh *live.Object) (*live.Object, error) {
	row := step.Row
	stream, consumer := row.ID.Stream(), row.ID.Kind == topology.KindConsumer
	switch {
	case row.Action == plan.Delete && consumer:
		return nil, r.writer.DeleteConsumer(ctx, stream, row.ID.Name)
	case row.Action == plan.Delete:
		return nil, r.writer.DeleteStream(ctx, stream)
	case row.Action == plan.Create && consumer:
		return consumerObject(r.writer.CreateConsumer(ctx, stream, row.ID.Name, row.Object.CreateRequest()))
	case row.Action == plan.Create:
		return streamObject(r.writer.CreateStream(ctx, stream, row.Object.CreateRequest()))
	}
	config, err := step.UpdateRequest(fresh.Raw, row.Object.Contract)
	switch {
	case err != nil:
		return nil, err
	case consumer:
		return consumerObject(r.writer.UpdateConsumer(ctx, stream, row.ID.Name, config))
	default:
		return streamObject(r.writer.UpdateStream(ctx, stream, config))
	}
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
