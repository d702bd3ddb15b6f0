// Package apply carries a plan out: target, barrier, guards, ordered writes, readback. It is the only
// holder of the writer.
package apply

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard/count"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// writesAtOnce keeps a cluster's meta leader busy without crowding out other clients.
const writesAtOnce = 32

const defaultWriteTimeout = 30 * time.Second

// Options are what an apply needs besides the request.
type Options struct {
	preview.Options
	// Moved returns the rows of a fresh plan that are not as the user saw them. Nil accepts any.
	Moved func(*plan.Plan) []topology.ID
	// CanaryWait is the longest TTL whose expiry is waited for.
	CanaryWait time.Duration
	// WriteTimeout is how long to wait for the answer to a write before looking whether it happened; zero for 30 seconds.
	WriteTimeout time.Duration
	// Progress, if set, is told of each finished write. It is called from several goroutines.
	Progress func(id topology.ID, action plan.Action, done, total int)
}

// Run applies a request. It returns an error only if it could not look at the broker; anything
// after that is in the outcome.
func Run(ctx context.Context, conn *broker.Conn, request plan.Request, options Options) (*plan.Outcome, error) {
	if target, err := conn.Verify(ctx); err != nil {
		return nil, err
	} else if plan.PinOf(target) != plan.PinOf(conn.Target()) {
		return nil, errors.New("the connection no longer leads to the account and domain that it was opened to")
	}
	p, err := preview.Begin(conn.Reader(), options.Options, request).Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	outcome := &plan.Outcome{Plan: p, Written: map[topology.ID]plan.Written{}, Failed: map[topology.ID]string{}, ReadOnly: conn.ReadOnly()}
	if options.Moved != nil {
		if outcome.Moved = options.Moved(p); len(outcome.Moved) > 0 {
			return outcome, nil
		}
	}
	counter := count.NewCounter(conn.Reader(), p)
	outcome.Costs = counter.CountAll(ctx)
	for _, row := range p.Rows {
		if row.Refused() || row.Writes() && conn.ReadOnly() || row.Verdict == verdict.GuardRequired && !row.Passes(outcome.Costs[row.ID]) {
			outcome.Refused = append(outcome.Refused, row)
		}
	}
	if len(outcome.Refused) > 0 || len(p.Waves) == 0 {
		return outcome, nil
	}
	writer, err := write.New(conn)
	if err != nil {
		return nil, err
	}
	r := &run{
		reader: conn.Reader(), writer: writer, counter: counter, options: options, budget: options.Budget(request),
		total: len(p.Writing()), outcome: outcome, begun: map[topology.ID]*live.Object{},
	}
	for _, wave := range p.Waves {
		r.each(wave, func(step plan.Step) error { return r.write(ctx, step) })
	}
	r.each(canarySteps(p), func(step plan.Step) error { return r.proveExpiry(ctx, step.Row) })
	return outcome, nil
}

type run struct {
	reader  *broker.Reader
	writer  *write.Writer
	counter *count.Counter
	options Options
	budget  time.Duration
	total   int

	mu      sync.Mutex
	outcome *plan.Outcome
	// begun holds what the first of two steps left.
	begun map[topology.ID]*live.Object
}

// each runs steps side by side. After a failure none is started, while those under way finish, so that their fate is known.
func (r *run) each(steps []plan.Step, do func(plan.Step) error) {
	var group errgroup.Group
	group.SetLimit(writesAtOnce)
	for _, step := range steps {
		group.Go(func() error {
			if r.failed() {
				return nil
			}
			if err := do(step); err != nil {
				r.record(func(o *plan.Outcome) { o.Failed[step.Row.ID] = explain(err) })
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are in the outcome.
}

func explain(err error) string {
	switch {
	case errors.Is(err, broker.ErrMayHaveHappened):
	case errors.Is(err, context.DeadlineExceeded):
		return err.Error() + "; the apply ran out of time, which timeouts can extend"
	case errors.Is(err, context.Canceled):
		return "the apply was interrupted"
	}
	return err.Error()
}

func (r *run) failed() (failed bool) {
	r.record(func(o *plan.Outcome) { failed = len(o.Failed) > 0 })
	return failed
}

func (r *run) record(change func(*plan.Outcome)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(r.outcome)
}

func (r *run) done(step plan.Step, written plan.Written) {
	var done int
	r.record(func(o *plan.Outcome) {
		if step.Partial {
			o.Begun, r.begun[step.Row.ID] = append(o.Begun, step.Row.ID), written.Object
		} else {
			o.Written[step.Row.ID] = written
		}
		done = len(o.Written)
	})
	if r.options.Progress != nil && !step.Partial {
		r.options.Progress(step.Row.ID, step.Row.Action, done, r.total)
	}
}
