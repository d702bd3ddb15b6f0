package migrate

import (
	"context"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const (
	// catchUpWait keeps a gap within the half second for which nats.go retries a publish.
	catchUpWait = 300 * time.Millisecond
	// gapTimeout bounds one request in a gap. One that is lost is not worth the publishers' wait.
	gapTimeout = 3 * time.Second
	// closeEnough is the delay of a mirror at which a gap may begin.
	closeEnough = 25 * time.Millisecond
)

func (m *migration) handOver(ctx context.Context) error {
	if err := m.verifyCopy(ctx); err != nil {
		return err
	}
	return m.handSubjects(ctx, m.Intent.Detached(), m.Intent.ServingCopy)
}

func (m *migration) handBack(ctx context.Context) error {
	copied, err := m.servingCopy(ctx)
	if err == nil {
		err = m.verifySuccessor(ctx)
	}
	if err == nil {
		err = m.noteOpening(ctx)
	}
	if err != nil {
		return err
	}
	return m.handSubjects(ctx, copied, m.journal.OpenSuccessor)
}

func (m *migration) servingCopy(ctx context.Context) (*topology.Stream, error) {
	copied, err := m.stream(ctx, m.Intent.CopyName())
	if err != nil {
		return nil, err
	}
	return m.Intent.ServingCopy(procedure.MarkOf(copied.Config).HandedOver), nil
}

func (m *migration) reopenCopy(ctx context.Context) error {
	serving, err := m.servingCopy(ctx)
	if err != nil {
		return err
	}
	return m.updateStream(ctx, serving)
}

var errBehind = errors.New("a mirror did not reach the last message of its origin in time")

// handSubjects moves the subjects from a stream to its mirror, which promoted gives the config for.
func (m *migration) handSubjects(ctx context.Context, serving *topology.Stream, promoted func(last uint64) *topology.Stream) (err error) {
	for range attempts {
		if err = m.closeIn(ctx, serving.Name, promoted(0).Name); err != nil {
			return err
		}
		// Publishers are not served from here on, so no interrupt may end this.
		gap := context.WithoutCancel(ctx)
		if err = m.crossGap(gap, serving, promoted); err == nil {
			return nil
		}
		// The server refuses this if the mirror has taken the subjects after all.
		if m.updateStream(gap, serving) != nil || !errors.Is(err, errBehind) {
			break
		}
	}
	return err
}

// closeIn waits until a mirror is about as fast as its origin.
func (m *migration) closeIn(ctx context.Context, origin, mirror string) error {
	for range 2 * attempts {
		seen, err := m.stream(ctx, origin)
		began := time.Now()
		if err == nil {
			_, err = m.awaitMirror(ctx, mirror, seen)
		}
		if err != nil || time.Since(began) < closeEnough {
			return err
		}
	}
	return nil
}

func (m *migration) crossGap(ctx context.Context, serving *topology.Stream, promoted func(last uint64) *topology.Stream) error {
	ctx, cancel := context.WithTimeout(ctx, gapTimeout)
	defer cancel()
	last, err := m.fence(ctx, serving)
	if err != nil {
		return err
	}
	config := promoted(last)
	for giveUp := time.Now().Add(catchUpWait); ; time.Sleep(time.Millisecond) {
		mirror, err := m.stream(ctx, config.Name)
		switch {
		case err != nil:
			return err
		case mirror.LastSeq == last:
			return m.promote(ctx, serving.Name, mirror, config)
		case mirror.LastSeq > last:
			return errMoved
		case time.Now().After(giveUp):
			return errBehind
		}
	}
}

// promote makes a mirror that has reached its fenced origin's end a stream of its own. A mirror that fails to store a
// message can pass over it, and after this it cannot be made again.
func (m *migration) promote(ctx context.Context, originName string, mirror *live.Stream, config *topology.Stream) error {
	origin, err := m.stream(ctx, originName)
	if err == nil && mirror.Messages < origin.Messages {
		_, err = m.compare(ctx, origin, mirror, m.journal.Verified+1, origin.LastSeq)
	}
	if err == nil {
		// A lone server checks two updates at once against the configs before both. So the origin may not be reopened
		// while this one can still arrive, and the gap's timeout does not end it.
		err = m.updateStream(context.WithoutCancel(ctx), config)
	}
	return err
}

// fence stops a stream from taking messages, and returns its last sequence. Publishers find no responders, which
// they retry. The last sequence that a read gives just after that is often too low; the barrier's is not.
func (m *migration) fence(ctx context.Context, serving *topology.Stream) (last uint64, err error) {
	writer, id, fenced := m.session.writer(), topology.StreamID(serving.Name), m.Intent.Fenced(serving)
	if _, err := writer.Put(ctx, topology.Update, id, fenced); err != nil || fenced.Mirror != nil {
		return 0, err
	}
	// On a cluster the new subject reaches the other servers a moment after the reply.
	err = m.insist(ctx, func(ctx context.Context, w *write.Migrator) error {
		last, err = w.Barrier(ctx, m.Intent.PrivateSubject(fenced))
		return err
	})
	if err != nil {
		return 0, err
	}
	reply, err := writer.Put(ctx, topology.Update, id, m.Intent.Locked(fenced))
	return max(last, gjson.GetBytes(reply, "state.last_seq").Uint()), err
}

func (m *migration) fenceOriginal(ctx context.Context) error {
	_, err := m.fence(ctx, m.Intent.Detached())
	return err
}
