package migrate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// startConsumers gives each stopped consumer its own settings back.
func (m *migration) startConsumers(ctx context.Context) error {
	stream, consumers := m.journal.ConsumersNow()
	if m.pulls != nil {
		m.pulls.Stop()
	}
	var names []string
	for _, c := range consumers {
		names = append(names, c.Name)
	}
	err := each(consumers, func(frozen procedure.Frozen) error {
		return m.acceptPulls(ctx, topology.ConsumerID(stream, frozen.Name), frozen)
	})
	if err != nil {
		return err
	}
	if m.pulls != nil {
		m.pulls.Expire(names)
		m.pulls = nil
	}
	err = each(consumers, func(frozen procedure.Frozen) error {
		return m.resume(ctx, topology.ConsumerID(stream, frozen.Name), frozen)
	})
	if err != nil {
		return err
	}
	giveUp := time.Now().Add(m.options.PullWait)
	return each(consumers, func(frozen procedure.Frozen) error {
		return m.restoreThreshold(ctx, topology.ConsumerID(stream, frozen.Name), frozen.Config.InactiveThreshold, giveUp)
	})
}

func (m *migration) resume(ctx context.Context, id topology.ID, frozen procedure.Frozen) error {
	if err := m.wake(ctx, id, frozen.Config); err != nil {
		return broker.UnlessAbsent(err)
	}
	if err := m.liftPause(ctx, id, frozen); err != nil {
		return err
	}
	// Taking the mark off sends the config that is read next, so that must be the one without the pause.
	return m.await(ctx, errMoved, func() (uint64, bool, error) {
		now, err := m.consumer(ctx, id)
		if now != nil && now.Consumer().MaxExpires == procedure.ShortestPull {
			// On a cluster a dead run's write can land late, and a pause can bring back the config from before an update.
			err = cmp.Or(err, m.acceptPulls(ctx, id, frozen))
			return 0, false, cmp.Or(err, m.liftPause(ctx, id, frozen))
		}
		return 0, now == nil || !now.Consumer().PauseUntil.Equal(procedure.Forever), err
	})
}

var errNoPull = errors.New("no client has pulled again")

// restoreThreshold gives a consumer its inactive_threshold back. A short one waits for its client, which may not have been woken.
func (m *migration) restoreThreshold(ctx context.Context, id topology.ID, threshold time.Duration, giveUp time.Time) error {
	seen, err := m.consumer(ctx, id)
	if seen == nil || seen.Consumer().InactiveThreshold != procedure.NeverInactive {
		return err
	}
	if threshold > 0 && threshold < m.options.PullWait {
		before := seen.Deliveries
		err = awaitWithin(ctx, time.Until(giveUp), errNoPull, func() (_ uint64, _ bool, err error) {
			seen, err = m.consumer(ctx, id)
			return 0, seen == nil || seen.Waiting > 0 || seen.Deliveries > before, err
		})
	}
	if seen == nil || err != nil && !errors.Is(err, errNoPull) {
		return err
	}
	restored := *seen.Consumer()
	restored.InactiveThreshold = threshold
	return broker.UnlessAbsent(m.update(ctx, id, &restored))
}

func (m *migration) acceptPulls(ctx context.Context, id topology.ID, frozen procedure.Frozen) error {
	seen, err := m.consumer(ctx, id)
	if seen == nil || seen.Consumer().MaxExpires != procedure.ShortestPull {
		return err
	}
	accepting := *seen.Consumer()
	accepting.MaxExpires = frozen.Config.MaxExpires
	return broker.UnlessAbsent(m.update(ctx, id, &accepting))
}

func (m *migration) liftPause(ctx context.Context, id topology.ID, frozen procedure.Frozen) error {
	return broker.UnlessAbsent(m.insist(ctx, func(ctx context.Context, w *write.Migrator) error { return w.Pause(ctx, id, frozen.Config.PauseUntil) }))
}

// wake lets the pause of a push consumer run out. Before 2.14 one whose pause is lifted sleeps until the next publish.
func (m *migration) wake(ctx context.Context, id topology.ID, config *topology.Consumer) error {
	if !config.Push() || !m.Intent.Server.Before(topology.V2_14) {
		return nil
	}
	stream, err := m.stream(ctx, id.Parent)
	if err != nil || config.PauseUntil.After(stream.At) {
		return err
	}
	const soon = 500 * time.Millisecond
	if err := m.insist(ctx, func(ctx context.Context, w *write.Migrator) error { return w.Pause(ctx, id, stream.At.Add(soon)) }); err != nil {
		return err
	}
	return sleep(ctx, soon+soon/5)
}

func (m *migration) stopWatchingPulls() {
	if m.pulls != nil {
		m.pulls.Stop()
	}
}
