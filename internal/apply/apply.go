// Package apply carries a plan out: target, decision, ordered writes, readback. It is the only holder of the writer.
package apply

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard/count"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// writesAtOnce keeps a cluster's meta leader busy without crowding out other clients.
const writesAtOnce = 32

const defaultWriteTimeout = 30 * time.Second

// Options are what an apply needs besides the request.
type Options struct {
	preview.Options
	// CanaryWait is the longest TTL whose expiry is waited for.
	CanaryWait time.Duration
	// CopyWait is how long a new mirror or source is given to connect; with zero it is not looked at, and keeps its pin.
	CopyWait time.Duration
	// WriteTimeout is how long to wait for the answer to a write before looking whether it happened; zero for 30 seconds.
	WriteTimeout time.Duration
	Migration    migrate.Options
	// Progress, if set, is told of each finished row. It is called from several goroutines.
	Progress func(id topology.ID, action topology.Action, done, total int)
}

// Run applies a request, if the broker still gives the rows that the user reviewed. It returns an error only if it
// could not read the broker; anything after that is in the outcome.
func Run(ctx context.Context, conn *broker.Conn, request plan.Request, reviewed guard.Review, options Options) (*plan.Outcome, error) {
	target, err := conn.Verify(ctx)
	if err == nil {
		err = history.StillAt(conn.Target(), target)
	}
	if err != nil {
		return nil, err
	}
	p, err := preview.Begin(conn.Reader(), options.Options, request).Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	counter := count.New(conn.Reader(), p, options.Budget(request))
	outcome := &plan.Outcome{
		Plan: p, Losses: counter.All(ctx),
		Written: map[topology.ID]plan.Written{}, Begun: map[topology.ID]*live.Object{}, Failed: map[topology.ID]reason.Reason{},
		NotFlowing: map[topology.ID][]live.CopyHealth{}, Migrated: map[topology.ID]procedure.Result{},
	}
	addUnwritable(outcome, conn, target)
	if outcome.Decision = guard.Decide(reviewed, p.Review(), outcome.Losses, request.Approvals); !outcome.Proceeds() {
		return outcome, nil
	}
	r := &run{
		conn: conn, reader: conn.Reader(), writer: write.New(conn, outcome.Decision), counter: counter, options: options,
		budget: options.Budget(request), total: len(p.Writing()), outcome: outcome,
	}
	for _, wave := range p.Waves {
		r.each(wave, func(step plan.Step) error { return r.write(ctx, step) })
	}
	if len(outcome.Failed) > 0 {
		r.returnSubjects(ctx)
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(outcome.Migrated)), func(m procedure.Result) bool { return m.Ending == procedure.Finished }) {
		r.readAfter(ctx)
	}
	var copying []plan.Step
	for _, row := range p.Where(func(row *plan.Row) bool {
		return options.CopyWait > 0 && row.Verdict.Writes() && len(row.AddedOrigins()) > 0
	}) {
		copying = append(copying, plan.Step{Row: row})
	}
	r.each(copying, func(step plan.Step) error { return r.awaitCopies(ctx, step.Row) })
	r.each(stepsToProve(p, guard.ExpiryProof), func(step plan.Step) error { return r.proveExpiry(ctx, step.Row) })
	return outcome, nil
}

// addUnwritable makes an obstacle of each write that this connection is known not to be allowed.
func addUnwritable(o *plan.Outcome, conn *broker.Conn, target live.Target) {
	for _, step := range slices.Concat(o.Plan.Waves...) {
		obstacle := reason.ReadOnly
		if !conn.ReadOnly() {
			subject, denied := write.Denied(conn, target.Publish, write.Request{ID: step.Row.ID, Action: step.Action})
			if step.Action == topology.Migrate {
				subject, denied = write.DeniedOf(target.Publish, step.Row.Needs())
			}
			if obstacle = reason.WriteDenied.With(subject); !denied {
				continue
			}
		}
		loss := o.Losses[step.Row.ID]
		loss.Obstacles = append(loss.Obstacles, obstacle)
		o.Losses[step.Row.ID] = loss
	}
}

type run struct {
	conn    *broker.Conn
	reader  *broker.Reader
	writer  *write.Writer
	counter *count.Counter
	options Options
	budget  time.Duration
	total   int

	migrating sync.Mutex

	mu      sync.Mutex
	outcome *plan.Outcome
	// released holds the streams that have given up their subjects.
	released []*plan.Row
}

// each runs steps side by side, and trials one by one. After a failure only claims are started, while those under way
// finish, so that their fate is known.
func (r *run) each(steps []plan.Step, do func(plan.Step) error) {
	workers := iter.Iterator[plan.Step]{MaxGoroutines: writesAtOnce}
	if len(steps) > 0 && steps[0].Trial {
		workers.MaxGoroutines = 1
	}
	workers.ForEach(steps, func(step *plan.Step) {
		var stopped bool
		if r.record(func(o *plan.Outcome) { stopped = len(o.Failed) > 0 && !r.mayClaim(*step) }); stopped {
			return
		}
		if err := do(*step); err != nil {
			r.record(func(o *plan.Outcome) { o.Failed[step.Row.ID] = reasonOf(err) })
		}
	})
}

func reasonOf(err error) reason.Reason {
	why, known := errors.AsType[reason.Reason](err)
	switch {
	case known:
		return why
	case errors.Is(err, broker.ErrMayHaveHappened):
	case errors.Is(err, context.DeadlineExceeded):
		return reason.OutOfTime.With(err.Error())
	case errors.Is(err, context.Canceled):
		return reason.Interrupted
	}
	return reason.RequestFailed.With(err.Error())
}

func (r *run) record(change func(*plan.Outcome)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(r.outcome)
}

func (r *run) done(step plan.Step, written plan.Written) {
	var done int
	var repeated bool
	r.record(func(o *plan.Outcome) {
		if len(step.Claimants) > 0 {
			r.released = append(r.released, step.Row)
		}
		if step.Partial {
			o.Begun[step.Row.ID] = written.Object
		} else {
			_, repeated = o.Written[step.Row.ID]
			o.Written[step.Row.ID] = written
		}
		done = len(o.Written)
	})
	if r.options.Progress != nil && !step.Partial && !repeated {
		r.options.Progress(step.Row.ID, step.Row.Reviewed().Action, done, r.total)
	}
}
