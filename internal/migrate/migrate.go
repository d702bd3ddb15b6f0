// Package migrate carries a procedure out. Package procedure decides each step; this one only reads, writes and waits.
//
// An error and a crash are mended the same way: by looking at the broker again, and deciding again.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Options are the waits of a migration, and who hears of it. A zero duration stands for its default.
type Options struct {
	// Lease is how long a run may be silent before another takes its lock.
	Lease time.Duration
	// Patience is how long to wait for an answer, or for anything that should be advancing to advance.
	Patience time.Duration
	// Drain is how long applications get for their next acknowledgment, once their consumer is stopped.
	Drain time.Duration
	// PullWait is how long a waiting pull may take to end.
	PullWait time.Duration
	// BusyWait is how long the pulls of a busy consumer with replicas get to run out, before a new leader sends them back.
	BusyWait time.Duration
	// Observe, if set, is told when a step begins, and of its progress about once a second.
	Observe func(id topology.ID, step procedure.Step, percent int)
}

// WithDefaults fills in the waits that are not set.
func (o Options) WithDefaults() Options {
	o.Lease, o.Patience = cmp.Or(o.Lease, 10*time.Second), cmp.Or(o.Patience, 15*time.Second)
	// Clients' pulls last 30 seconds by default.
	o.Drain, o.PullWait = cmp.Or(o.Drain, 10*time.Second), cmp.Or(o.PullWait, 65*time.Second)
	o.BusyWait = cmp.Or(o.BusyWait, 2*time.Second)
	return o
}

// Job is one migration to carry out.
type Job struct {
	Intent *procedure.Intent
	// Resumes is set where the intent comes from a journal, and Back where the object is to end as it began.
	Resumes, Back bool
	// Count fails unless what the change would lose now, and so many repeated messages, are within a limit.
	Count func(ctx context.Context, reader *broker.Reader, limit int64, repeats uint64) error
}

// attempts is how often a run decides again after an error that may pass.
const attempts = 4

type migration struct {
	Job
	options Options
	// interrupt is the caller's context. It ends only the steps at which a run may stop.
	interrupt context.Context
	session   *session
	journal   *journal
	pulls     *write.Pulls
	// counted is how many messages of the original the comparison found up to Progress.Verified, unless that was in another run.
	counted uint64
	// piped is the last snapshot that this run restored, until a comparison has used it.
	piped *procedure.Piped
}

// Run takes the lock and migrates. Where it fails before the original has been replaced, it leaves that as it was.
func Run(ctx context.Context, writer *write.Migrator, job Job, options Options) (procedure.Result, error) {
	m := &migration{Job: job, options: options.WithDefaults(), interrupt: ctx, session: newSession(writer)}
	defer m.session.close()
	result := procedure.Result{Kind: job.Intent.Kind, Ending: procedure.Undone}
	if job.Resumes {
		result.Ending = procedure.Unfinished
	}
	if err := m.lock(ctx); err != nil {
		if isReason(err, reason.MigrationLocked) {
			result.Ending = procedure.Locked
		}
		return result, refusalOfRoom(err)
	}
	m.session.guard(m.journal.checkLease)
	ctx, stop := m.journal.hold(context.WithoutCancel(ctx), m.report)
	defer stop()
	defer m.stopWatchingPulls()

	err := refusalOfRoom(m.persevere(ctx))
	switch result.Step = m.journal.step(); {
	case err == nil && m.journal.closed && m.journal.Restoring && m.journal.Back != m.Back:
		result.Ending, err = procedure.Finished, reason.MigrationCompleted
	case err == nil:
		result.Ending = procedure.Finished
	case ctx.Err() != nil:
		result.Ending, err = procedure.Locked, context.Cause(ctx)
	case m.abandon(ctx, err):
		result.Ending = procedure.Undone
	default:
		result.Ending = procedure.Unfinished
		m.journal.release(ctx)
	}
	return result, err
}

// persevere follows the course to its end, and decides again after an error that may pass.
func (m *migration) persevere(ctx context.Context) (err error) {
	for attempt := 1; ; attempt++ {
		var course procedure.Course
		if course, err = m.decide(ctx); err == nil {
			err = m.follow(ctx, course, attempt == 1 && !m.Resumes)
		}
		if err == nil || attempt == attempts || !m.mayPass(err) || ctx.Err() != nil {
			return err
		}
		if m.session.mend(ctx, m.options.Patience) != nil {
			return err
		}
	}
}

func (m *migration) mayPass(err error) bool {
	switch why, refused := errors.AsType[reason.Reason](err); {
	case m.interrupt.Err() != nil && m.Intent.Kind.MayStopAt(m.journal.step()), errors.Is(err, broker.ErrDenied):
		return false
	case refused:
		return why.Code == reason.CopyDiffers.Code
	}
	// Beginning again costs clients another pause, which a refusal that will be repeated is not worth.
	class := broker.ClassOf(err)
	return m.journal.Deleting || class != broker.Policy && class != broker.Input || broker.CodeOf(err) == broker.CodeStoreFailed
}

func (m *migration) follow(ctx context.Context, course procedure.Course, untouched bool) error {
	if course.Undo != nil && !untouched {
		if err := m.undo(ctx, course.Undo); err != nil {
			return err
		}
		if m.Back {
			return m.do(ctx, procedure.Unlock)
		}
	}
	for _, step := range course.Steps {
		if err := m.do(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// undo takes no note of its steps: it must work when the journal has no room, and Decide needs none.
func (m *migration) undo(ctx context.Context, steps []procedure.Step) error {
	m.journal.dispense(true)
	if err := m.journal.save(ctx, func(*procedure.Progress) {}); err != nil {
		return err
	}
	for _, step := range steps {
		if err := effects[step](m, ctx); err != nil {
			return err
		}
	}
	m.counted = 0
	m.journal.forget()
	return nil
}

// abandon leaves clients served after an error that stays, and reports whether the migration is gone without a trace.
func (m *migration) abandon(ctx context.Context, cause error) bool {
	for range attempts {
		if m.session.mend(ctx, m.options.Patience) != nil {
			return false
		}
		course, err := m.decide(ctx)
		switch {
		case isReason(err, reason.OriginalVanished), isReason(cause, reason.NameTaken) && !m.Resumes && m.journal.step() == "":
			// There is nothing of ours to put back. What was copied may be all that is left, so it stays.
			err = nil
		case isReason(err, reason.NameTaken):
			return false
		case err != nil:
		case course.Undo != nil:
			err = m.undo(ctx, course.Undo)
		case course.Steps[0] == procedure.ReopenCopy:
			if m.reopenCopy(ctx) == nil {
				return false
			}
			continue
		default:
			return false
		}
		if err == nil && m.unlock(ctx) == nil {
			return true
		}
	}
	return false
}

func isReason(err error, want reason.Reason) bool {
	why, known := errors.AsType[reason.Reason](err)
	return known && why.Code == want.Code
}

// do notes a step in the journal, which proves that the lock is still ours, and carries it out.
func (m *migration) do(ctx context.Context, step procedure.Step) error {
	m.journal.percent.Store(0)
	m.journal.dispense(step.Tidies())
	if err := m.journal.save(ctx, func(p *procedure.Progress) { p.Step = step }); err != nil {
		return err
	}
	m.report()
	if !m.Intent.Kind.MayStopAt(step) {
		return effects[step](m, ctx)
	}
	if err := m.interrupt.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.interrupt, cancel)()
	if err := effects[step](m, ctx); err != nil {
		return cmp.Or(m.interrupt.Err(), err)
	}
	return nil
}

func (m *migration) report() {
	if step, percent := m.journal.position(); m.options.Observe != nil {
		m.options.Observe(m.Intent.ID, step, percent)
	}
}

var effects = map[procedure.Step]func(*migration, context.Context) error{
	procedure.CheckReplicas:   (*migration).checkReplicas,
	procedure.CheckReaders:    (*migration).checkReaders,
	procedure.ProbeRoom:       (*migration).probeRoom,
	procedure.CheckFit:        (*migration).checkFit,
	procedure.DetachSources:   (*migration).detachSources,
	procedure.Copy:            (*migration).copyOriginal,
	procedure.VerifyCopy:      (*migration).verifyCopy,
	procedure.StopConsumers:   (*migration).stopConsumers,
	procedure.CountLoss:       (*migration).countLoss,
	procedure.Fence:           (*migration).fenceOriginal,
	procedure.HandOver:        (*migration).handOver,
	procedure.Reconcile:       (*migration).reconcile,
	procedure.DetachReaders:   (*migration).detachReaders,
	procedure.HoldMessages:    (*migration).holdMessages,
	procedure.DeleteOriginal:  (*migration).deleteOriginal,
	procedure.Restore:         (*migration).restore,
	procedure.VerifySuccessor: (*migration).verifySuccessor,
	procedure.HandBack:        (*migration).handBack,
	procedure.VerifyTail:      (*migration).verifyTail,
	procedure.Open:            (*migration).open,
	procedure.Settle:          (*migration).settle,
	procedure.PlaceConsumer:   (*migration).placeConsumer,
	procedure.ReleaseMessages: (*migration).releaseMessages,
	procedure.StartConsumers:  (*migration).startConsumers,
	procedure.AttachReaders:   (*migration).attachReaders,
	procedure.DeleteCopy:      (*migration).deleteCopy,
	procedure.Unlock:          (*migration).unlock,
	procedure.Reopen:          (*migration).reopen,
	procedure.ReopenCopy:      (*migration).reopenCopy,
}

// decide reads what the migration's names hold.
func (m *migration) decide(ctx context.Context) (procedure.Course, error) {
	if m.journal.closed {
		return procedure.Course{Steps: []procedure.Step{procedure.Unlock}}, nil
	}
	var seen procedure.Seen
	var err error
	if _, seen.Object, err = m.object(ctx); err == nil && m.Intent.Kind != procedure.Consumer {
		_, seen.Copy, err = m.look(ctx, topology.StreamID(m.Intent.CopyName()))
	}
	if err != nil {
		return procedure.Course{}, err
	}
	return procedure.Decide(&m.journal.Journal, seen)
}

// object returns the original or its successor, under whichever name it is.
func (m *migration) object(ctx context.Context) (topology.ID, procedure.Role, error) {
	_, role, err := m.look(ctx, m.Intent.Former)
	if err != nil || m.Intent.ID == m.Intent.Former || role != procedure.Absent && role != procedure.Foreign {
		return m.Intent.Former, role, err
	}
	// A stranger under the old name is in the way only of a successor that is not there yet.
	if _, renamed, err := m.look(ctx, m.Intent.ID); err != nil || renamed != procedure.Absent {
		return m.Intent.ID, renamed, err
	}
	return m.Intent.Former, role, nil
}

// look reads an object and tells its role. The object is nil where it is absent.
func (m *migration) look(ctx context.Context, id topology.ID) (*live.Object, procedure.Role, error) {
	seen, err := m.session.reader().Object(ctx, id)
	switch {
	case broker.ClassOf(err) == broker.Absent:
		return nil, procedure.Absent, nil
	case err != nil:
		return nil, procedure.Absent, err
	}
	return seen, m.journal.RoleOf(seen), nil
}
