package migrate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	parallel "github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// passes reports whether sending a write again can help.
func passes(err error) bool {
	return !errors.Is(err, broker.ErrClosed) && (broker.ClassOf(err) == broker.Transient || errors.Is(err, errLeaderless) || broker.CodeOf(err) == broker.CodeStoreFailed)
}

// firstWait is how long a write may go unanswered before it is taken for lost in an election. It doubles each time.
const firstWait = 2 * time.Second

// insist repeats a write that does the same however often it is done, while its failure may pass.
func (m *migration) insist(ctx context.Context, send func(context.Context, *write.Migrator) error) error {
	giveUp, wait := time.Now().Add(m.options.Patience), firstWait
	return broker.Poll(ctx, func() (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		err := send(attempt, m.session.writer())
		if attempt.Err() != nil {
			wait *= 2
		}
		return err == nil || !passes(err) || time.Now().After(giveUp), err
	})
}

func (m *migration) put(ctx context.Context, action topology.Action, id topology.ID, config topology.Config) error {
	return m.insist(ctx, func(ctx context.Context, w *write.Migrator) error {
		_, err := w.Put(ctx, action, id, config)
		return err
	})
}

func (m *migration) create(ctx context.Context, id topology.ID, config topology.Config) error {
	return m.put(ctx, topology.Create, id, config)
}

func (m *migration) update(ctx context.Context, id topology.ID, config topology.Config) error {
	return m.put(ctx, topology.Update, id, config)
}

func (m *migration) updateStream(ctx context.Context, config *topology.Stream) error {
	return m.update(ctx, topology.StreamID(config.Name), config)
}

// delete returns once an object is seen to be gone.
func (m *migration) delete(ctx context.Context, id topology.ID) error {
	// This one gets all the time there is: sent twice, the first could arrive when the successor has the name.
	if err := m.insist(ctx, func(_ context.Context, w *write.Migrator) error { return w.Delete(ctx, id) }); err != nil {
		return err
	}
	return m.await(ctx, reason.StillThere, func() (uint64, bool, error) {
		seen, _, err := m.look(ctx, id)
		return 0, seen == nil, err
	})
}

func (m *migration) stream(ctx context.Context, name string) (*live.Stream, error) {
	return m.session.reader().Stream(ctx, name)
}

// await polls until check is done. It fails with late once the figure that check gives has stood still for too long.
func (m *migration) await(ctx context.Context, late error, check func() (figure uint64, done bool, err error)) error {
	return awaitWithin(ctx, m.options.Patience, late, check)
}

func awaitWithin(ctx context.Context, patience time.Duration, late error, check func() (figure uint64, done bool, err error)) error {
	var last uint64
	moved := time.Now()
	return broker.PollClosely(ctx, func() (bool, error) {
		figure, done, err := check()
		if err != nil || done {
			return true, err
		}
		if figure != last {
			last, moved = figure, time.Now()
		}
		return time.Since(moved) > patience, late
	})
}

// requestsAtOnce bounds the requests about single objects and messages that are under way together.
const requestsAtOnce = 32

func each[T any](items []T, do func(item T) error) error {
	_, err := gather(items, func(item T) (struct{}, error) { return struct{}{}, do(item) })
	return err
}

// gather returns the results in the order of the items, and the first of the errors.
func gather[T, R any](items []T, get func(item T) (R, error)) ([]R, error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	parallel.Iterator[T]{MaxGoroutines: requestsAtOnce}.ForEachIdx(items, func(i int, item *T) { results[i], errs[i] = get(*item) })
	return results, cmp.Or(errs...)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// lacksRoom reports whether a refusal says that the account or its servers are full.
func lacksRoom(err error) bool {
	return slices.Contains([]int{10002, 10005, 10023, 10026, 10027, 10028, 10047, 10120, 10122}, broker.CodeOf(err))
}

func refusalOfRoom(err error) error {
	if lacksRoom(err) {
		return reason.NoRoomToMigrate.With(err.Error())
	}
	return err
}
