package migrate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// heartbeat is a little more than the time between two that a source gets.
const heartbeat = 1200 * time.Millisecond

// awaitCaughtUp waits until a stream has copied what some origins held before the call. No read gives a source's
// position, and its lag leaves out a message on its way, so that must read 0 twice, a heartbeat apart.
func (m *migration) awaitCaughtUp(ctx context.Context, name string, origins []string) error {
	var since time.Time
	return awaitWithin(ctx, m.options.Patience+heartbeat, reason.CopyStalled.About(topology.IDOfStream(name)), func() (lag uint64, _ bool, _ error) {
		stream, err := m.stream(ctx, name)
		if err != nil {
			return 0, false, err
		}
		caughtUp := !slices.ContainsFunc(stream.Copies, func(c live.Copy) bool { return slices.Contains(origins, c.Origin) && c.Active > heartbeat })
		for _, origin := range origins {
			lag, caughtUp = lag+stream.Lag(origin), caughtUp && stream.CaughtUp(origin)
		}
		if caughtUp && since.IsZero() {
			since = time.Now()
		}
		return lag, caughtUp && time.Since(since) > heartbeat, nil
	})
}

// checkReaders finds a source downstream that is stalled while the migration can still be undone. Later, consumers would wait for it.
func (m *migration) checkReaders(ctx context.Context) error {
	return each(m.Intent.Readers, func(name string) error {
		return broker.UnlessAbsent(m.awaitCaughtUp(ctx, name, []string{m.Intent.From.Name}))
	})
}

// detachSources stops the original's own sources, which no fence does. They resume after the last message that they
// brought, or where the stream keeps none, at the pin.
func (m *migration) detachSources(ctx context.Context) error {
	if len(m.Intent.From.Sources) == 0 {
		return m.updateStream(ctx, m.Intent.Detached())
	}
	pins := map[string]uint64{}
	for _, source := range m.Intent.From.Sources {
		origin, err := m.stream(ctx, source.Name)
		if err != nil {
			return err
		}
		pins[source.Name] = origin.LastSeq + 1
	}
	if err := m.awaitCaughtUp(ctx, m.Intent.From.Name, slices.Collect(maps.Keys(pins))); err != nil {
		return err
	}
	if err := m.journal.save(ctx, func(p *procedure.Progress) { p.SourcePins = pins }); err != nil {
		return err
	}
	return m.updateStream(ctx, m.Intent.Detached())
}

// detachReaders takes the sources downstream off the fenced original. Left alone they would copy the successor from
// its start, or from the end of as much as it has when they find it.
func (m *migration) detachReaders(ctx context.Context) error {
	if len(m.journal.DetachedReaders) == 0 && len(m.Intent.Readers) > 0 {
		readers, err := gather(m.Intent.Readers, func(name string) (*topology.Stream, error) {
			if err := m.awaitCaughtUp(ctx, name, []string{m.Intent.From.Name}); err != nil {
				return nil, broker.UnlessAbsent(err)
			}
			reader, err := m.stream(ctx, name)
			if err != nil {
				return nil, err
			}
			return reader.Stream(), nil
		})
		if err == nil {
			readers = slices.DeleteFunc(readers, func(s *topology.Stream) bool { return s == nil })
			err = m.journal.save(ctx, func(p *procedure.Progress) { p.DetachedReaders, p.ReaderPin = readers, p.Verified+1 })
		}
		if err != nil {
			return err
		}
	}
	return each(m.journal.DetachedReaders, func(reader *topology.Stream) error {
		return broker.UnlessAbsent(m.updateStream(ctx, m.Intent.DetachedReader(reader)))
	})
}

func (m *migration) attachReaders(ctx context.Context) error {
	return each(m.journal.DetachedReaders, func(reader *topology.Stream) error {
		if _, role, err := m.look(ctx, topology.StreamID(reader.Name)); err != nil || role != procedure.Reader {
			return err
		}
		return m.reattach(ctx, reader.ResumingAt(map[string]uint64{m.Intent.From.Name: m.journal.ReaderPin}), reader)
	})
}

// reattach writes a config whose sources may be pinned. Before 2.15 the pins come off once the sources have started:
// there a stream that keeps no message of a source would copy from its pin again at each restart.
func (m *migration) reattach(ctx context.Context, pinned, unpinned *topology.Stream) error {
	if err := m.updateStream(ctx, pinned); err != nil || !m.Intent.Server.Before(topology.V2_15) || slices.EqualFunc(pinned.Sources, unpinned.Sources, topology.Source.Equal) {
		return err
	}
	err := m.await(ctx, reason.CopyStalled, func() (uint64, bool, error) {
		stream, err := m.stream(ctx, pinned.Name)
		return 0, err == nil && !slices.ContainsFunc(stream.Copies, func(c live.Copy) bool { return c.Active < 0 }), err
	})
	if isReason(err, reason.CopyStalled) { // It needs its pin for when it does start.
		return nil
	} else if err != nil {
		return err
	}
	return m.updateStream(ctx, topology.WithMark(unpinned, topology.MigrationKey, topology.Mark(pinned, topology.MigrationKey)))
}
