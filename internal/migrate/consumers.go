package migrate

import (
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
		if err := m.bringToRest(ctx, running); err != nil {
			return err
		}
		if consumers, err = m.carried(ctx); err != nil {
			return err
		}
	}
	return m.notePositions(ctx, consumers)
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
