package migrate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// consumer reads a consumer, and gives nil for one that is absent.
func (m *migration) consumer(ctx context.Context, id topology.ID) (*live.Consumer, error) {
	seen, err := m.session.reader().Consumer(ctx, id.Parent, id.Name)
	return seen, broker.UnlessAbsent(err)
}

// carried reads the consumers of the original that the migration makes again.
func (m *migration) carried(ctx context.Context) ([]*live.Consumer, error) {
	names, single := []string{m.Intent.Former.Name}, m.Intent.Kind == procedure.Consumer
	if !single {
		var err error
		if names, err = m.session.reader().ConsumerNames(ctx, m.Intent.From.Name); err != nil {
			return nil, err
		}
	}
	consumers, err := gather(names, func(name string) (*live.Consumer, error) {
		return m.consumer(ctx, topology.ConsumerID(m.Intent.From.Name, name))
	})
	return slices.DeleteFunc(consumers, func(c *live.Consumer) bool { return c == nil || !single && !m.Intent.Carries(c.Consumer()) }), err
}

// stopConsumers brings the consumers to rest, and notes where each stands. It does nothing to one that is at rest.
func (m *migration) stopConsumers(ctx context.Context) error {
	consumers, err := m.carried(ctx)
	if err != nil {
		return err
	}
	if m.pulls == nil {
		if m.pulls, err = m.session.writer().WatchPulls(ctx); err != nil {
			return err
		}
	}
	running := slices.DeleteFunc(slices.Clone(consumers), procedure.AtRest)
	if len(running) > 0 {
		if err := m.journal.save(ctx, func(p *procedure.Progress) { p.Note(running) }); err != nil {
			return err
		}
		if err := m.bringToRest(ctx, running); err != nil {
			return err
		}
		if consumers, err = m.carried(ctx); err != nil {
			return err
		}
	}
	return m.notePositions(ctx, consumers)
}

func (m *migration) bringToRest(ctx context.Context, consumers []*live.Consumer) error {
	turns, err := m.turns(ctx, consumers)
	if err != nil {
		return err
	}
	for _, turn := range turns {
		if err := inPhases(ctx, turn, m.refusePulls, m.outlastPulls); err != nil {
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

// turns watches the consumers' pace, where one could keep another waiting.
func (m *migration) turns(ctx context.Context, consumers []*live.Consumer) ([][]*live.Consumer, error) {
	if len(consumers) < 2 || !slices.ContainsFunc(consumers, procedure.OutlastsPulls) {
		return [][]*live.Consumer{consumers}, nil
	}
	if err := sleep(ctx, procedure.PaceSample); err != nil {
		return nil, err
	}
	later, err := gather(consumers, func(c *live.Consumer) (*live.Consumer, error) { return m.consumer(ctx, c.ID) })
	return procedure.Turns(consumers, later), err
}

// refusePulls reads the consumer again, since its application may have changed it while it waited for its turn.
func (m *migration) refusePulls(ctx context.Context, c *live.Consumer) error {
	now, err := m.consumer(ctx, c.ID)
	if now == nil || now.Consumer().Push() {
		return err
	}
	refusing := *now.Consumer()
	refusing.MaxExpires = procedure.ShortestPull
	return m.update(ctx, c.ID, &refusing)
}

// outlastPulls lets the waiting pulls of a consumer without replicas run out. It still delivers meanwhile, which ends them sooner.
func (m *migration) outlastPulls(ctx context.Context, c *live.Consumer) error {
	if c.Cluster.Followers > 0 {
		return nil
	}
	return m.awaitPulls(ctx, c)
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
	return m.awaitPulls(ctx, c)
}

func (m *migration) awaitPulls(ctx context.Context, c *live.Consumer) error {
	return awaitWithin(ctx, m.options.PullWait, reason.PullsOutstanding.About(c.ID), func() (uint64, bool, error) {
		now, err := m.consumer(ctx, c.ID)
		return 0, now == nil || now.Waiting == 0, err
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

func (m *migration) notePositions(ctx context.Context, consumers []*live.Consumer) error {
	stream, err := m.stream(ctx, m.Intent.From.Name)
	if err != nil {
		return err
	}
	var exact map[string]procedure.Position
	if m.Intent.ReadsExactPositions(stream, consumers) {
		if exact, err = m.archivedPositions(ctx, m.Intent.From.Name); err != nil {
			return err
		}
	}
	// One that is not at rest was made just now. The ephemeral ones among those are their clients' to make again.
	if slices.ContainsFunc(consumers, func(c *live.Consumer) bool { return !procedure.AtRest(c) && c.Consumer().Durable() }) {
		return errMoved
	}
	consumers = slices.DeleteFunc(consumers, func(c *live.Consumer) bool { return !procedure.AtRest(c) })
	err = m.journal.save(ctx, func(*procedure.Progress) { m.journal.NotePositions(stream, consumers, exact) })
	if broker.ClassOf(err) == broker.Input && exact != nil { // So many pending messages do not fit one of the journal's.
		return m.journal.save(ctx, func(*procedure.Progress) { m.journal.NotePositions(stream, consumers, nil) })
	}
	return err
}

func (m *migration) countLoss(ctx context.Context) error {
	var repeats uint64
	for _, c := range m.journal.Consumers {
		repeats += c.Repeats
	}
	return m.Count(ctx, m.session.reader(), m.Intent.Limit, repeats)
}

// recreate makes a consumer again, stopped. It is at the earlier one's position once it has been reset.
func (m *migration) recreate(ctx context.Context, stream *topology.Stream, frozen procedure.Frozen, config *topology.Consumer) error {
	placed, _ := m.Intent.Placed(frozen, config, stream)
	return m.create(ctx, topology.ConsumerID(stream.Name, config.DurableName), placed)
}

func (m *migration) reset(ctx context.Context, stream *topology.Stream, frozen procedure.Frozen, config *topology.Consumer) error {
	_, resetTo := m.Intent.Placed(frozen, config, stream)
	if resetTo == 0 {
		return nil
	}
	id := topology.ConsumerID(stream.Name, config.DurableName)
	return m.insist(ctx, func(ctx context.Context, w *write.Migrator) error {
		err := w.Reset(ctx, id, resetTo)
		if errors.Is(err, broker.ErrNoJetStream) { // The consumer answers this itself, once it has a leader.
			return errors.Join(errLeaderless, err)
		}
		return err
	})
}

var errLeaderless = errors.New("a consumer has no leader yet")

// ephemeralWait is how long a cluster gets to show a restored ephemeral consumer, which its client may have deleted since.
const ephemeralWait = 2 * time.Second

// awaitPositions fails unless each consumer of a successor answers from where it stood.
func (m *migration) awaitPositions(ctx context.Context, stream *topology.Stream, consumers []procedure.Frozen) error {
	began := time.Now()
	return each(consumers, func(frozen procedure.Frozen) error {
		id := topology.ConsumerID(stream.Name, frozen.Name)
		return m.await(ctx, reason.ConsumerMisplaced.About(id), func() (uint64, bool, error) {
			seen, err := m.consumer(ctx, id)
			if seen == nil {
				return 0, !frozen.Config.Durable() && time.Since(began) > ephemeralWait, err
			}
			successor, err := m.stream(ctx, stream.Name)
			return 0, err == nil && seen.Cluster.Healthy(0) && m.Intent.StandsAt(seen, frozen, successor), err
		})
	})
}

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
	return each(consumers, func(frozen procedure.Frozen) error {
		id := topology.ConsumerID(stream, frozen.Name)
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
	})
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

func (m *migration) placeholder() topology.ID {
	return topology.ConsumerID(m.Intent.From.Name, procedure.Placeholder)
}

// holdMessages keeps an interest stream from dropping what a consumer has yet to process, whatever becomes of that.
func (m *migration) holdMessages(ctx context.Context) error {
	switch {
	case !m.Intent.From.Retains(topology.RetentionInterest):
		return nil
	case m.Intent.Kind == procedure.Consumer:
		return m.addPlaceholder(ctx)
	}
	// The stream keeps everything since it was detached, so what they processed during the copy would count against its limits.
	return m.stopConsumers(ctx)
}

func (m *migration) addPlaceholder(ctx context.Context) error {
	original, err := m.session.reader().Consumer(ctx, m.Intent.Former.Parent, m.Intent.Former.Name)
	if err == nil {
		err = m.create(ctx, m.placeholder(), procedure.PlaceholderFor(original))
	}
	if err != nil {
		return err
	}
	return m.await(ctx, reason.ReplicasNotReady, func() (uint64, bool, error) {
		seen, err := m.consumer(ctx, m.placeholder())
		return 0, seen != nil && seen.Cluster.Healthy(0), err
	})
}

func (m *migration) releaseMessages(ctx context.Context) error {
	if !m.Intent.From.Retains(topology.RetentionInterest) {
		return nil
	}
	return m.delete(ctx, m.placeholder())
}

// placeConsumer makes the successor of a consumer.
func (m *migration) placeConsumer(ctx context.Context) error {
	if err := m.deleteUnopened(ctx); err != nil {
		return err
	}
	frozen := m.journal.Consumers[0]
	config := m.Intent.ConsumerAs(m.journal.TargetConsumer(), procedure.SuccessorFilling)
	if err := m.recreate(ctx, m.Intent.From, frozen, config); err != nil {
		return err
	}
	if err := m.reset(ctx, m.Intent.From, frozen, config); err != nil {
		return err
	}
	_, now := m.journal.ConsumersNow()
	if err := m.awaitPositions(ctx, m.Intent.From, now); err != nil {
		return err
	}
	id := topology.ConsumerID(m.Intent.From.Name, now[0].Name)
	seen, err := m.session.reader().Consumer(ctx, id.Parent, id.Name)
	if err == nil {
		err = m.journal.save(ctx, func(p *procedure.Progress) { p.Opened = seen.Created })
	}
	if err != nil {
		return err
	}
	return m.update(ctx, id, m.Intent.ConsumerAs(seen.Consumer(), procedure.SuccessorOpen))
}
