package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func (m *migration) checkReplicas(ctx context.Context) error {
	return m.await(ctx, reason.ReplicaUnhealthy, func() (uint64, bool, error) {
		seen, _, err := m.look(ctx, m.Intent.Former)
		return 0, seen != nil && seen.Cluster.Healthy(0), err
	})
}

// probeRoom has the servers reserve what the copy and the successor will take. Their own limits show in no read, and
// the successor is made only when the original is gone.
func (m *migration) probeRoom(ctx context.Context) error {
	original, err := m.stream(ctx, m.Intent.From.Name)
	if err != nil {
		return err
	}
	account, err := m.session.reader().Account(ctx)
	if err != nil {
		return err
	}
	for _, probe := range m.Intent.Probes(original, account) {
		id := topology.StreamID(probe.Name)
		if err := m.create(ctx, id, probe); err != nil {
			return err
		}
		if err := m.delete(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (m *migration) checkFit(ctx context.Context) error {
	if !m.Intent.MayMisfit() {
		return nil
	}
	original, err := m.stream(ctx, m.Intent.From.Name)
	if err != nil {
		return err
	}
	for message, err := range m.scan(ctx, original, original.LastSeq) {
		if err != nil {
			return err
		}
		if field := m.Intent.Misfit(message); field != nil {
			return reason.MessageDoesNotFit.In(topology.SetOf(field)).With(strconv.FormatUint(message.Sequence, 10))
		}
	}
	return nil
}

func (m *migration) copyOriginal(ctx context.Context) error {
	original, err := m.stream(ctx, m.Intent.From.Name)
	if err != nil {
		return err
	}
	config := m.Intent.FillingCopy(original)
	if m.Intent.Means() == procedure.ByStash {
		return m.stash(ctx, original, config)
	}
	return m.fill(ctx, config, original, nil)
}

// restore makes the successor from the copy. One that an earlier attempt left has served nobody, and may be partial.
func (m *migration) restore(ctx context.Context) error {
	if err := m.deleteUnopened(ctx); err != nil {
		return err
	}
	copied, err := m.stream(ctx, m.Intent.CopyName())
	if err != nil {
		return err
	}
	config := m.journal.FillingSuccessor(copied)
	if m.Intent.Means() == procedure.ByStash {
		err = m.unstash(ctx, config, copied)
	} else {
		err = m.fill(ctx, config, copied, m.journal.Consumers)
	}
	if err != nil {
		return err
	}
	return m.awaitPositions(ctx, config, m.journal.Consumers)
}

func (m *migration) deleteUnopened(ctx context.Context) error {
	id, role, err := m.object(ctx)
	switch {
	case err != nil:
	case role == procedure.SuccessorFilling:
		err = m.delete(ctx, id)
	case role != procedure.Absent:
		err = errMoved
	default:
		err = m.freeName(ctx)
	}
	if err != nil {
		return err
	}
	return m.journal.save(ctx, func(p *procedure.Progress) {
		p.Restoring, p.Back, p.Opened, p.Verified = true, m.Back, time.Time{}, 0
	})
}

// restoreAs makes a stream from the snapshot that send writes.
func (m *migration) restoreAs(ctx context.Context, config *topology.Stream, state json.RawMessage, send func(io.Writer) error) error {
	if err := m.journal.save(ctx, func(p *procedure.Progress) { p.Unconfirmed = config.Name }); err != nil {
		return err
	}
	if err := m.session.writer().Restore(ctx, config, state, send); err != nil {
		return err
	}
	return m.journal.save(ctx, func(p *procedure.Progress) { p.Unconfirmed = "" })
}

// freeName deletes what a restore that broke off has left without showing it. That has served nobody.
func (m *migration) freeName(ctx context.Context) error {
	if m.journal.Unconfirmed == "" {
		return nil
	}
	return m.delete(ctx, topology.StreamID(m.journal.Unconfirmed))
}

// errMoved makes a run look at the broker again.
var errMoved = errors.New("an object of the migration was changed by someone else")

// fill makes a stream with the messages of another, and with some consumers.
func (m *migration) fill(ctx context.Context, config *topology.Stream, from *live.Stream, consumers []procedure.Frozen) error {
	if m.Intent.Means() == procedure.BySnapshot {
		if err := m.pipe(ctx, config, from, consumers); err != nil {
			return err
		}
		return m.proveReplicated(ctx, config)
	}
	if err := m.create(ctx, topology.StreamID(config.Name), config); err != nil {
		return err
	}
	// They are made at once: an application that found its consumer missing would make one that starts from nothing.
	err := each(consumers, func(frozen procedure.Frozen) error { return m.recreate(ctx, config, frozen, frozen.Config) })
	if err == nil {
		_, err = m.awaitMirror(ctx, config.Name, from)
	}
	if err == nil {
		err = each(consumers, func(frozen procedure.Frozen) error { return m.reset(ctx, config, frozen, frozen.Config) })
	}
	if err != nil {
		return err
	}
	_, err = m.awaitReplicas(ctx, config)
	return err
}

// awaitMirror waits until a mirror has what its origin had.
func (m *migration) awaitMirror(ctx context.Context, name string, origin *live.Stream) (mirror *live.Stream, err error) {
	err = m.await(ctx, reason.CopyStalled.About(topology.StreamID(name)), func() (uint64, bool, error) {
		if mirror, err = m.stream(ctx, name); err != nil {
			return 0, false, err
		}
		m.journal.advance(origin, mirror.LastSeq)
		return mirror.LastSeq, mirror.LastSeq >= origin.LastSeq, nil
	})
	return mirror, err
}

// awaitReplicas waits for as long as followers gain on their leader, which takes minutes after a large restore.
func (m *migration) awaitReplicas(ctx context.Context, config *topology.Stream) (seen *live.Stream, err error) {
	var followers procedure.CatchUp
	err = m.await(ctx, reason.ReplicasNotReady, func() (uint64, bool, error) {
		if seen, err = m.stream(ctx, config.Name); err != nil {
			return 0, false, err
		}
		return followers.Progress(seen.Cluster), seen.Cluster.Healthy(config.Replicas), nil
	})
	return seen, err
}

// proveReplicated moves the leadership of a restored stream, so that the comparison which follows reads a second server.
// A restore is not replicated when it replies, even if every replica is reported current.
func (m *migration) proveReplicated(ctx context.Context, config *topology.Stream) error {
	if config.Replicas <= 1 {
		return nil
	}
	// A follower shows as behind only once its request for the messages has arrived. If that is lost it asks again
	// after 5 seconds, and handing it the lead meanwhile costs an election and sets it back further.
	const requestArrives, requestRepeated = 300 * time.Millisecond, 6 * time.Second
	unproven := errors.New("no other replica took the lead of a restored stream")
	for attempt := range attempts {
		if err := sleep(ctx, requestArrives+time.Duration(attempt)*requestRepeated); err != nil {
			return err
		}
		restored, err := m.awaitReplicas(ctx, config)
		if err == nil {
			err = m.insist(ctx, func(ctx context.Context, w *write.Migrator) error {
				return w.StepDown(ctx, topology.StreamID(config.Name))
			})
		}
		if err != nil {
			return err
		}
		err = awaitWithin(ctx, requestArrives, unproven, func() (uint64, bool, error) {
			now, err := m.stream(ctx, config.Name)
			return 0, err == nil && now.Cluster.Leader != restored.Cluster.Leader && now.LastSeq >= restored.LastSeq, err
		})
		if !errors.Is(err, unproven) {
			return err
		}
	}
	return unproven
}

// deleteOriginal is the one step that deletes wanted data. Each check is made again just before it.
func (m *migration) deleteOriginal(ctx context.Context) error {
	known := m.journal.Consumers
	if err := m.stopConsumers(ctx); err != nil {
		return err
	}
	if m.Intent.Kind != procedure.Consumer && m.Intent.Means() == procedure.ByStash && !procedure.SameConsumers(known, m.journal.Consumers) && !m.journal.Deleting {
		return errMoved // The snapshot has them as they were.
	}
	if m.Intent.Kind == procedure.Consumer && len(m.journal.Consumers) == 0 {
		return reason.OriginalVanished
	}
	if m.Intent.Kind != procedure.Consumer {
		if err := m.checkReplaceable(ctx); err != nil {
			return err
		}
	}
	if err := m.journal.save(ctx, func(p *procedure.Progress) { p.Deleting = true }); err != nil {
		return err
	}
	return m.delete(ctx, m.Intent.Former)
}

// checkReplaceable fails unless the original is still behind its fence, and the copy is whole and has all of it.
func (m *migration) checkReplaceable(ctx context.Context) error {
	copied, err := m.awaitReplicas(ctx, m.Intent.ServingCopy(0))
	if err != nil {
		return err
	}
	original, err := m.stream(ctx, m.Intent.From.Name)
	if err != nil {
		return err
	}
	// What was acknowledged or deleted since the comparison would come back. A relay has made that impossible.
	shrank := m.Intent.Kind == procedure.StopAndCopy && !m.journal.Deleting && original.Messages < m.counted && !procedure.Shrinks(m.Intent.From)
	if shrank || !m.journal.Replaceable(original, copied) {
		return procedure.Differs(original.LastSeq)
	}
	return nil
}

// deleteCopy deletes a copy that has served nobody, or whose successor is open.
func (m *migration) deleteCopy(ctx context.Context) error {
	id := topology.StreamID(m.Intent.CopyName())
	switch _, role, err := m.look(ctx, id); {
	case err != nil:
		return err
	case role == procedure.Absent && m.journal.Unconfirmed == id.Name:
		return m.freeName(ctx)
	case role == procedure.Absent:
		return nil
	case m.journal.Lacks != 0:
		return reason.SuccessorLacks.About(id).With(strconv.FormatUint(m.journal.Lacks, 10))
	case role != procedure.CopyFilling && (role != procedure.CopyFenced || m.journal.Opened.IsZero()):
		return errMoved
	}
	if !m.journal.Opened.IsZero() {
		successor, err := m.awaitReplicas(ctx, m.journal.Target())
		if err != nil {
			return err
		}
		// A restart empties a stream in memory.
		if m.journal.RoleOf(&successor.Object) != procedure.SuccessorOpen || successor.LastSeq < m.journal.Verified {
			return errMoved
		}
	}
	return m.delete(ctx, id)
}

// reopen puts the original back as it was.
func (m *migration) reopen(ctx context.Context) error {
	return m.reattach(ctx, m.journal.Reopened(), m.Intent.From)
}

func (m *migration) open(ctx context.Context) error {
	if err := m.noteOpening(ctx); err != nil {
		return err
	}
	return m.updateStream(ctx, m.journal.OpenSuccessor(0))
}

// noteOpening is the last thing done to a successor that serves nobody.
func (m *migration) noteOpening(ctx context.Context) error {
	successor, err := m.stream(ctx, m.journal.Target().Name)
	if err != nil {
		return err
	}
	if err := m.deleteMessages(ctx, m.journal.Target().Name, m.journal.Strays); err != nil {
		return err
	}
	return m.journal.save(ctx, func(p *procedure.Progress) { p.Opened = successor.Created })
}

func (m *migration) settle(ctx context.Context) error {
	return m.reattach(ctx, m.journal.Settled(), m.journal.Target())
}
