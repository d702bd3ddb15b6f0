// Package observe reads a scope from a broker into an observation, within one time budget. It holds only the reader.
//
// A failure of one object is recorded as that object's status. Only the server's own word makes anything
// not found.
package observe

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// DefaultBudget is the time for reading so many objects: 5 seconds, and more in proportion above 2,000.
func DefaultBudget(objects int) time.Duration {
	const base, covers = 5 * time.Second, 2000
	return max(base, base*time.Duration(objects)/covers)
}

// Observer makes one observation. Only time spent inside Read counts against its budget.
type Observer struct {
	reader *broker.Reader
	budget time.Duration

	reading sync.Mutex // one Read at a time
	spent   time.Duration
	keys    keyBudget

	mu          sync.Mutex // the maps of observation, during a Read
	observation *live.Observation

	streams *collection[*live.Stream]
	// answered is set once JetStream has described anything, and noJetStream once a request has found none.
	answered    atomic.Bool
	noJetStream atomic.Pointer[error]
	// consumerListDenied stops optional LIST requests, each of which would put a violation in the server's log.
	consumerListDenied atomic.Bool
}

var (
	present   = live.Status{State: live.Present}
	notFound  = live.Status{State: live.NotFound}
	outOfTime = live.Status{State: live.Unvisited, Reason: "the time for reading ran out; raise observation_timeout"}
)

// Begin starts an observation. It sends nothing.
func Begin(reader *broker.Reader, budget time.Duration) *Observer {
	o := &Observer{reader: reader, budget: budget, observation: live.NewObservation(reader.Target())}
	o.observation.At = time.Now()
	o.streams = o.streamCollection()
	return o
}

// Read adds to the observation whatever scope asks for and it does not hold yet. Every call returns the same
// observation, which must not be used while another Read runs.
//
// It fails only for the target as a whole: when there is no JetStream, or ctx ends.
func (o *Observer) Read(ctx context.Context, scope live.Scope) (*live.Observation, error) {
	o.reading.Lock()
	defer o.reading.Unlock()
	began := time.Now()
	budgeted, cancel := context.WithTimeout(ctx, o.budget-o.spent)
	defer cancel()

	var aside conc.WaitGroup
	if o.observation.Account.Status == live.NotRead {
		aside.Go(func() { o.readAccount(budgeted) })
	}
	if scope.Names && o.observation.NamesListed == live.NotRead {
		aside.Go(func() {
			names, err := o.streams.index(budgeted)
			o.observation.Names, o.observation.NamesListed = names, o.statusOf(err)
		})
	}
	o.readObjects(budgeted, scope)
	o.readKeys(budgeted, scope.Keys)
	aside.Wait()
	o.spent += time.Since(began)

	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// An import under api_prefix may cover only some requests, so one unanswered subject does not prove the absence.
	if err := o.noJetStream.Load(); err != nil && !o.answered.Load() {
		return nil, *err
	}
	return o.observation, nil
}

func (o *Observer) readAccount(ctx context.Context) {
	account, err := within(ctx, o.timeout(), o.reader.Account)
	account.Status = o.statusOf(err)
	o.observation.Account = account
}

// timeout bounds one read, so that an object that never answers leaves time for the others.
func (o *Observer) timeout() time.Duration { return o.budget / 2 }

func within[T any](ctx context.Context, limit time.Duration, read func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return read(ctx)
}

// statusOf is the status that the result of a read amounts to.
func (o *Observer) statusOf(err error) live.Status {
	state := live.Failed
	switch {
	case err == nil:
		o.answered.Store(true)
		return present
	case broker.ClassOf(err) == broker.Absent:
		o.answered.Store(true)
		return notFound
	case errors.Is(err, broker.ErrNoJetStream):
		o.noJetStream.Store(&err)
	case errors.Is(err, broker.ErrTooLarge):
		state = live.Mismatch
	case errors.Is(err, broker.ErrDenied):
		state = live.Denied
	case errors.Is(err, broker.ErrMismatch):
		state = live.Mismatch
	case errors.Is(err, broker.ErrNotSent) && broker.ClassOf(err) == broker.Transient && !errors.Is(err, broker.ErrClosed):
		return outOfTime
	}
	return live.Status{State: state, Reason: err.Error()}
}

// each calls do for 0 to n-1, concurrently. There are more workers tha request slots, so that those waiting for an
// object that is down do not hold up the rest.
func each(n int, do func(i int)) {
	if n == 1 {
		do(0)
		return
	}
	iter.Iterator[struct{}]{MaxGoroutines: 2 * broker.MaxInFlight}.ForEachIdx(make([]struct{}, n), func(i int, _ *struct{}) { do(i) })
}
