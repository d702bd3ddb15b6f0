package migrate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// journal keeps a migration's progress on the broker. Each write expects the one before, so a run that has lost the
// lock finds out before its next step.
type journal struct {
	// Journal is changed only by the migration's own goroutine, through save.
	procedure.Journal
	session *session
	percent atomic.Int64
	// renewed is when the last write that was stored had been sent.
	renewed atomic.Pointer[time.Time]

	mu sync.Mutex
	// last is the sequence of the newest message, unless unsure says that a write went unanswered.
	last   uint64
	unsure bool
	// closed is set once the journal may have been deleted.
	closed, dispensable bool
	lose                context.CancelCauseFunc
}

// lock creates the journal, or takes over that of a run which has stopped.
func (m *migration) lock(ctx context.Context) error {
	j := &journal{Journal: procedure.Journal{Intent: *m.Intent}, session: m.session, lose: func(error) {}}
	m.journal = j
	var err error
	if m.Resumes {
		err = j.awaitSilence(ctx, m.options.Lease)
	} else {
		err = m.createJournal(ctx)
	}
	if err != nil {
		return err
	}
	err = j.save(ctx, func(p *procedure.Progress) { p.Holder, p.Lease = rand.Text(), m.options.Lease })
	if err != nil && !m.Resumes && !isReason(err, reason.MigrationLocked) {
		_ = m.unlock(context.WithoutCancel(ctx)) // Failing that, the next run finds the journal.
	}
	return err
}

// createJournal marks the original first, so that there is never a journal which a plan would not look for.
func (m *migration) createJournal(ctx context.Context) error {
	in := m.Intent
	seen, err := m.session.reader().Object(ctx, in.Former)
	if err != nil {
		return err
	}
	if !seen.Created.Equal(in.Created) {
		return reason.Overtaken
	}
	switch procedure.MarkOf(seen.Config).Role {
	case procedure.Original: // Another run may have got this far too, and marking again could take its fence down.
	case procedure.Absent, procedure.SuccessorOpen:
		if err := m.update(ctx, in.Former, in.Marked()); err != nil {
			return err
		}
	default:
		return reason.MigrationLocked
	}
	// The same config again is no conflict, and the intent's key makes every other run's differ.
	err = m.create(context.WithoutCancel(ctx), topology.StreamID(in.JournalName()), in.JournalConfig())
	if errors.Is(err, broker.ErrConflict) {
		return reason.MigrationLocked
	}
	if err != nil && !errors.Is(err, broker.ErrMayHaveHappened) {
		_ = m.unmark(context.WithoutCancel(ctx), in.Former) // Failing that, the next apply takes the mark off.
	}
	return err
}

// awaitSilence reads the progress once its holder has stopped, or been silent for its lease by the server's clock.
func (j *journal) awaitSilence(ctx context.Context, lease time.Duration) error {
	first := true
	return broker.Poll(ctx, func() (bool, error) {
		before := j.last
		stored, silent, err := j.read(ctx)
		switch j.Progress = stored; {
		case err != nil:
			return true, err
		case j.last > 0 && stored.Holder == "":
			return true, nil
		case !first && j.last != before:
			return true, reason.MigrationLocked
		}
		first = false
		return silent > cmp.Or(stored.Lease, lease), nil
	})
}

// read returns the stored progress and its age, and notes its sequence.
func (j *journal) read(ctx context.Context) (_ procedure.Progress, age time.Duration, _ error) {
	reader := j.session.reader()
	stream, err := reader.Stream(ctx, j.JournalName())
	if broker.ClassOf(err) == broker.Absent || err == nil && !slices.Contains(stream.Stream().Subjects, j.JournalSubject()) {
		err = reason.MigrationLocked // Another run has finished it.
	}
	if err != nil {
		return procedure.Progress{}, 0, err
	}
	if stream.LastSeq == 0 {
		return procedure.Progress{}, stream.At.Sub(stream.Created), nil
	}
	message, err := reader.Message(ctx, stream, broker.MessageQuery{LastBySubject: j.JournalSubject()})
	if err != nil {
		return procedure.Progress{}, 0, err
	}
	progress, err := procedure.DecodeProgress(message.Data)
	if err != nil {
		return progress, 0, reason.JournalsUnread.With(err.Error())
	}
	j.last = message.Sequence
	return progress, stream.At.Sub(message.Time), nil
}

// save changes the progress and stores it. After a failure the change stays, since it may have been stored,
// unless it was too large to send.
func (j *journal) save(ctx context.Context, change func(*procedure.Progress)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	before := j.Progress
	if change(&j.Progress); j.closed {
		return nil
	}
	var err error
	// A write that went unanswered can be stored after the read that looks for it, and then meets the next.
	for attempt := range attempts {
		if j.unsure {
			var stored procedure.Progress
			if stored, _, err = j.read(ctx); err == nil && stored.Holder != before.Holder && stored.Holder != j.Holder {
				err = reason.MigrationLocked
			}
			if err != nil {
				break
			}
		}
		wasUnsure := j.unsure
		progress := j.Progress
		progress.Percent = int(j.percent.Load())
		sent := time.Now()
		waiting, cancel := context.WithTimeout(ctx, firstWait<<attempt)
		err = j.session.writer().Append(waiting, j.JournalSubject(), j.last, progress.Encode())
		cancel()
		if j.unsure = err != nil; err == nil {
			j.last++
			j.renewed.Store(&sent)
			return nil
		}
		if conflict := errors.Is(err, broker.ErrConflict); conflict && !wasUnsure {
			err = reason.MigrationLocked
			break
		} else if !conflict && !passes(err) {
			break
		}
	}
	if isReason(err, reason.MigrationLocked) {
		j.lose(err)
	}
	if broker.ClassOf(err) == broker.Input {
		j.Progress = before
	}
	if j.dispensable && lacksRoom(err) {
		return nil
	}
	return err
}

// checkLease renews a lease that is half over. No request carries proof of the lock, so a run that was suspended must
// find out by itself that another has taken over.
func (j *journal) checkLease(ctx context.Context, subject string) error {
	if subject == j.JournalSubject() || time.Since(*j.renewed.Load()) < j.Lease/2 {
		return nil
	}
	return j.save(ctx, func(*procedure.Progress) {})
}

// dispense says whether the steps to come can do without a journal that has no room. It refuses other runs as it does this one.
func (j *journal) dispense(dispensable bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.dispensable = dispensable
}

// hold renews the lease until stop is called. The context ends if another run takes the lock.
func (j *journal) hold(ctx context.Context, renewed func()) (_ context.Context, stop func()) {
	ctx, j.lose = context.WithCancelCause(ctx)
	beats := time.NewTicker(j.Lease / 10)
	var renewing conc.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-beats.C:
				// The next step reports a failure that stays.
				_ = j.save(ctx, func(*procedure.Progress) {})
				renewed()
			}
		}
	})
	return ctx, func() {
		beats.Stop()
		j.lose(nil)
		renewing.Wait()
	}
}

// release lets the next run take over at once. Failing that, it waits for the lease.
func (j *journal) release(ctx context.Context) {
	_ = j.save(ctx, func(p *procedure.Progress) { p.Holder = "" })
}

// forget drops what was noted for the sake of steps that have been undone.
func (j *journal) forget() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Progress = procedure.Progress{Holder: j.Holder, Lease: j.Lease, Step: j.Step}
}

func (j *journal) position() (procedure.Step, int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.Step, int(j.percent.Load())
}

// advance notes how far through a stream the step has come.
func (j *journal) advance(through *live.Stream, sequence uint64) {
	if sequence >= through.FirstSeq && through.LastSeq >= through.FirstSeq {
		j.percent.Store(int64(min(100*(sequence-through.FirstSeq+1)/(through.LastSeq-through.FirstSeq+1), 100)))
	}
}

func (j *journal) step() procedure.Step { return j.Step }

// unlock deletes the journal, and then takes the mark off the object.
func (m *migration) unlock(ctx context.Context) error {
	j := m.journal
	j.mu.Lock()
	j.closed = true
	j.mu.Unlock()
	id := topology.StreamID(j.JournalName())
	switch stream, err := m.session.reader().Stream(ctx, id.Name); {
	case broker.ClassOf(err) == broker.Absent:
	case err != nil:
		return err
	case !slices.Contains(stream.Stream().Subjects, j.JournalSubject()):
		return nil // The next migration has begun, and needs the mark.
	default:
		if err := m.delete(ctx, id); err != nil {
			return err
		}
	}
	object, _, err := m.object(ctx)
	if err != nil {
		return err
	}
	return m.unmark(ctx, object)
}

func (m *migration) unmark(ctx context.Context, id topology.ID) error {
	seen, role, err := m.look(ctx, id)
	if err != nil || role == procedure.Absent || procedure.MarkOf(seen.Config).Stream != m.Intent.From.Name {
		return err
	}
	return m.update(ctx, id, procedure.Unmarked(seen.Config))
}
