// Package observe reads a scope from a broker into a snapshot, within one time budget. It holds only the reader.
//
// A failure of one object is recorded as that object's observation. Only the server's own word makes anything
// not found.
package observe

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// DefaultBudget is the time for a pass over so many objects: 5 seconds, and more in proportion above 2,000.
func DefaultBudget(objects int) time.Duration {
	const base, covers = 5 * time.Second, 2000
	return max(base, base*time.Duration(objects)/covers)
}

// Pass is one observation. Only time spent inside Read counts against its budget.
type Pass struct {
	reader *broker.Reader
	budget time.Duration

	reading sync.Mutex // one Read at a time
	spent   time.Duration
	// captured holds the filters of Scope.Capturing that were asked for so far.
	captured map[string]bool
	keys     keyBudget

	mu       sync.Mutex // the maps of snapshot, during a Read
	snapshot *live.Snapshot

	streams *collection[*live.Stream]
	// answered is set once JetStream has described anything, and noJetStream once a request has found none.
	answered    atomic.Bool
	noJetStream atomic.Pointer[error]
	// consumerListDenied stops optional LIST requests, each of which would put a violation in the server's log.
	consumerListDenied atomic.Bool
}

var (
	present   = live.Observation{State: live.Present}
	notFound  = live.Observation{State: live.NotFound}
	notAsked  = live.Observation{State: live.Unvisited, Reason: "it was not read"}
	outOfTime = live.Observation{State: live.Unvisited, Reason: "the time for reading ran out; raise observation_timeout"}
)

// Begin starts a pass. It sends nothing.
func Begin(reader *broker.Reader, budget time.Duration) *Pass {
	p := &Pass{reader: reader, budget: budget, captured: map[string]bool{}, snapshot: &live.Snapshot{
		Target:          reader.Target(),
		Account:         live.Account{Observation: notAsked},
		At:              time.Now(),
		Streams:         map[string]*live.Stream{},
		Consumers:       map[string]map[string]*live.Consumer{},
		Keys:            map[topology.ID]*live.Key{},
		ConsumersListed: map[string]live.Observation{},
		CapturingListed: notAsked, NamesListed: notAsked, StreamsListed: notAsked,
	}}
	p.streams = p.streamCollection()
	return p
}

// Read adds to the pass's snapshot whatever scope asks for and it does not hold yet. Every call returns the same
// snapshot, which must not be used while another Read runs.
//
// It fails only for the target as a whole: when there is no JetStream, or ctx ends.
func (p *Pass) Read(ctx context.Context, scope live.Scope) (*live.Snapshot, error) {
	p.reading.Lock()
	defer p.reading.Unlock()
	began := time.Now()
	budgeted, cancel := context.WithTimeout(ctx, p.budget-p.spent)
	defer cancel()

	var aside sync.WaitGroup
	if p.snapshot.Account.Observation == notAsked {
		aside.Go(func() { p.readAccount(budgeted) })
	}
	if scope.Names && p.snapshot.NamesListed == notAsked {
		aside.Go(func() {
			names, err := p.streams.index(budgeted)
			p.snapshot.Names, p.snapshot.NamesListed = names, p.outcome(err)
		})
	}
	p.readObjects(budgeted, scope)
	p.readKeys(budgeted, scope.Keys)
	aside.Wait()
	p.spent += time.Since(began)

	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// An import under api_prefix may cover only some requests, so one unanswered subject does not prove the absence.
	if err := p.noJetStream.Load(); err != nil && !p.answered.Load() {
		return nil, *err
	}
	return p.snapshot, nil
}

func (p *Pass) readAccount(ctx context.Context) {
	account, err := within(ctx, p.patience(), p.reader.Account)
	account.Observation = p.outcome(err)
	p.snapshot.Account = account
}

// patience bounds one read, so that an object that never answers leaves time for the others.
func (p *Pass) patience() time.Duration { return p.budget / 2 }

func within[T any](ctx context.Context, limit time.Duration, read func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return read(ctx)
}

// outcome is the observation that the result of a read amounts to.
func (p *Pass) outcome(err error) live.Observation {
	state := live.Failed
	switch {
	case err == nil:
		p.answered.Store(true)
		return present
	case broker.ClassOf(err) == broker.Absent:
		p.answered.Store(true)
		return notFound
	case errors.Is(err, broker.ErrNoJetStream):
		p.noJetStream.Store(&err)
	case errors.Is(err, broker.ErrDenied):
		state = live.Denied
	case errors.Is(err, broker.ErrMismatch):
		state = live.Mismatch
	case errors.Is(err, broker.ErrNotSent) && broker.ClassOf(err) == broker.Transient && !errors.Is(err, broker.ErrClosed):
		return outOfTime
	}
	return live.Observation{State: state, Reason: err.Error()}
}

// each calls do for 0 to n-1, concurrently. There are more workers than request slots, so that those waiting for an
// object that is down do not hold up the rest.
func each(n int, do func(i int)) {
	if n == 1 {
		do(0)
		return
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, 2*broker.MaxInFlight) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}
