package migrate

import (
	"context"
	"errors"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
)

// bringToRest stops consumers so that no client notices their deletion.
func (m *migration) bringToRest(ctx context.Context, consumers []*live.Consumer) error {
	turns, err := m.turns(ctx, consumers)
	if err != nil {
		return err
	}
	for _, turn := range turns {
		if err := m.endPulls(ctx, turn); err != nil {
			return err
		}
	}
	return inPhases(ctx, consumers, m.pause, m.drain, m.returnPulls)
}

// inPhases begins each phase for all consumers before any is waited for, so that the waits overlap.
func inPhases(ctx context.Context, consumers []*live.Consumer, phases ...func(context.Context, *live.Consumer) error) error {
	for _, phase := range phases {
		if err := each(consumers, func(c *live.Consumer) error { return broker.UnlessAbsent(phase(ctx, c)) }); err != nil {
			return err
		}
	}
	return nil
}

func (m *migration) endPulls(ctx context.Context, turn []*live.Consumer) error {
	// Applications may have changed their consumers while those waited for their turn.
	turn, err := m.remaining(ctx, turn)
	if err != nil || len(turn) == 0 {
		return err
	}
	if err := m.journal.save(ctx, func(p *procedure.Progress) { p.Note(turn) }); err != nil {
		return err
	}
	if err := inPhases(ctx, turn, m.refusePulls); err != nil {
		return err
	}
	// The wait for pulls counts from this read, however long the refusals took.
	if turn, err = m.remaining(ctx, turn); err != nil {
		return err
	}
	return inPhases(ctx, turn, m.outlastPulls)
}

// remaining is readAgain without the consumers that are gone.
func (m *migration) remaining(ctx context.Context, consumers []*live.Consumer) ([]*live.Consumer, error) {
	now, err := m.readAgain(ctx, consumers)
	return slices.DeleteFunc(now, func(c *live.Consumer) bool { return c == nil }), err
}

// readAgain gives nil for a consumer that is gone.
func (m *migration) readAgain(ctx context.Context, consumers []*live.Consumer) ([]*live.Consumer, error) {
	return gather(consumers, func(c *live.Consumer) (*live.Consumer, error) { return m.consumer(ctx, c.ID) })
}

// turns watches the consumers' pace, where one could keep another waiting.
func (m *migration) turns(ctx context.Context, consumers []*live.Consumer) ([][]*live.Consumer, error) {
	if len(consumers) < 2 || !slices.ContainsFunc(consumers, procedure.OutlastsPulls) {
		return [][]*live.Consumer{consumers}, nil
	}
	if err := sleep(ctx, procedure.PaceSample); err != nil {
		return nil, err
	}
	later, err := m.readAgain(ctx, consumers)
	return procedure.Turns(consumers, later), err
}

func (m *migration) refusePulls(ctx context.Context, c *live.Consumer) error {
	if c.Consumer().Push() {
		return nil
	}
	return m.update(ctx, c.ID, procedure.RefusingPulls(c.Consumer()))
}

// outlastPulls lets a consumer's waiting pulls run out. It still delivers meanwhile, which ends them sooner.
func (m *migration) outlastPulls(ctx context.Context, c *live.Consumer) error {
	return m.awaitPulls(ctx, c, func(now *live.Consumer) bool { return procedure.DoneWithPulls(c, now, m.options.BusyWait) })
}

// returnPulls has a new leader send the waiting pulls back. That loses acknowledgments on their way, so it comes after the drain.
func (m *migration) returnPulls(ctx context.Context, c *live.Consumer) error {
	now, err := m.consumer(ctx, c.ID)
	if now == nil || now.Waiting == 0 {
		return err
	}
	if now.Cluster.Followers > 0 {
		if err := m.insist(ctx, func(ctx context.Context, w *write.Migrator) error { return w.StepDown(ctx, c.ID) }); err != nil {
			return err
		}
	}
	return m.awaitPulls(ctx, c, func(now *live.Consumer) bool { return now.Waiting == 0 })
}

func (m *migration) awaitPulls(ctx context.Context, c *live.Consumer, done func(now *live.Consumer) bool) error {
	return awaitWithin(ctx, m.options.PullWait, reason.PullsOutstanding.About(c.ID), func() (uint64, bool, error) {
		now, err := m.consumer(ctx, c.ID)
		return 0, now == nil || done(now), err
	})
}

func (m *migration) pause(ctx context.Context, c *live.Consumer) error {
	if err := m.insist(ctx, func(ctx context.Context, w *write.Migrator) error { return w.Pause(ctx, c.ID, procedure.Forever) }); err != nil {
		return err
	}
	// On a cluster the reply comes before the consumer has stopped.
	return m.await(ctx, errMoved, func() (uint64, bool, error) {
		now, err := m.consumer(ctx, c.ID)
		return 0, now == nil || now.Consumer().PauseUntil.Equal(procedure.Forever), err
	})
}

var errUndrained = errors.New("a consumer has unacknowledged messages")

// drain waits for as long as a consumer's applications go on acknowledging.
func (m *migration) drain(ctx context.Context, c *live.Consumer) error {
	err := awaitWithin(ctx, min(m.options.Drain, c.Consumer().AckWait), errUndrained, func() (uint64, bool, error) {
		now, err := m.consumer(ctx, c.ID)
		if now == nil {
			return 0, true, err
		}
		return now.AckPending, now.AckPending == 0, nil
	})
	if errors.Is(err, errUndrained) && ctx.Err() == nil { // Its position allows for that.
		return nil
	}
	return err
}
