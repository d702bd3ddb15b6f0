package observe

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

const (
	// few is the number of objects up to which INFO requests cost no more than the first page of a LIST.
	few = 32
	// listRatio is how many entries of a LIST cost about as much as one INFO request.
	listRatio = 4
	// everything stands for the number of objects wanted when all are.
	everything = math.MaxInt / listRatio
)

// collection finds the streams of an account, or the consumers of a stream. INFO is the request that always has to
// be allowed. LIST only saves time, and NAMES confirms absence; the collection does without either.
type collection[T any] struct {
	observer *Observer
	page     func(ctx context.Context, offset int) (broker.Page[T], error)
	names    func(ctx context.Context) ([]string, error)
	info     func(ctx context.Context, name string) (T, error)

	// What list found. It is not written while find runs.
	listed    map[string]T
	seen      map[string]bool // listed, or named as unsettled
	total     int
	listErr   error
	exhausted bool // every page was read
	whole     bool // one page held everything, so no change between pages can have hidden anything

	indexOnce sync.Once
	indexed   []string
	indexErr  error
}

// list reads the first page, and the others if that is cheaper than asking for the wanted objects one by one.
func (c *collection[T]) list(ctx context.Context, wanted int) {
	if c.exhausted || c.listErr != nil || c.total > wanted*listRatio {
		return
	}
	// A cluster holds a page back for 4 seconds if one object on it is silent. INFO can reach the others sooner.
	ctx, cancel := context.WithTimeout(ctx, c.observer.budget/3)
	defer cancel()
	first, err := c.page(ctx, 0)
	if c.listErr = err; errors.Is(err, broker.ErrTooLarge) || c.observer.statusOf(err) != present {
		return
	}
	c.listed, c.seen, c.total, c.whole = first.Items, make(map[string]bool, len(first.Items)), first.Total, first.Whole()
	c.add(first)
	if !c.whole && c.total > wanted*listRatio {
		return
	}
	rest := make([]broker.Page[T], max(0, c.total-1)/first.Limit)
	errs := make([]error, len(rest))
	each(len(rest), func(i int) { rest[i], errs[i] = c.page(ctx, (i+1)*first.Limit) })
	for i, page := range rest {
		if errs[i] != nil {
			c.listErr = errs[i]
		}
		maps.Copy(c.listed, page.Items)
		c.add(page)
	}
	c.exhausted = c.listErr == nil
}

func (c *collection[T]) add(page broker.Page[T]) {
	for name := range page.Items {
		c.seen[name] = true
	}
	for _, name := range page.Unsettled {
		c.seen[name] = true
	}
}

// index is the sorted answer to NAMES, asked once.
func (c *collection[T]) index(ctx context.Context) ([]string, error) {
	c.indexOnce.Do(func() { c.indexed, c.indexErr = within(ctx, c.observer.timeout(), c.names) })
	return c.indexed, c.indexErr
}

// all names every object, or those that are known and why there may be more.
func (c *collection[T]) all(ctx context.Context) ([]string, live.Status) {
	c.list(ctx, everything)
	seen := slices.Sorted(maps.Keys(c.seen))
	if c.whole {
		return seen, present
	}
	names, err := c.index(ctx)
	switch {
	case err == nil:
		return names, c.observer.statusOf(nil)
	case forbidden(err) && c.exhausted && len(seen) == c.total:
		return seen, present
	case forbidden(err) && c.listErr != nil && !errors.Is(c.listErr, broker.ErrTooLarge):
		err = c.listErr
	}
	if broker.ClassOf(err) == broker.Absent { // The stream is gone, and its consumers with it.
		return nil, live.Status{State: live.Failed, Reason: "the stream vanished while it was being read"}
	}
	return seen, c.observer.statusOf(err)
}

// find observes one object. The value is set only if it is present.
func (c *collection[T]) find(ctx context.Context, name string) (value T, _ live.Status) {
	if listed, ok := c.listed[name]; ok {
		return listed, present
	}
	if c.whole && !c.seen[name] {
		return value, notFound
	}
	if c.exhausted && !c.seen[name] { // Probably absent, and one NAMES request settles that for all such objects.
		if names, err := c.index(ctx); err == nil && !holds(names, name) {
			return value, notFound
		}
	}
	ask := func(ctx context.Context) (T, error) { return c.info(ctx, name) }
	value, err := within(ctx, c.observer.timeout(), ask)
	if status := c.observer.statusOf(err); status != notFound {
		return value, status
	}

	// A cluster member that is still setting an object up says that it does not exist.
	names, err := c.index(ctx)
	switch {
	case err == nil && !holds(names, name), broker.ClassOf(err) == broker.Absent, forbidden(err) && !c.seen[name]:
		return value, notFound
	case err != nil && !forbidden(err):
		unconfirmed := c.observer.statusOf(err)
		unconfirmed.Reason = "its absence could not be confirmed: " + unconfirmed.Reason
		return value, unconfirmed
	}
	value, err = within(ctx, c.observer.timeout(), ask)
	if status := c.observer.statusOf(err); status != notFound {
		return value, status
	}
	return value, live.Status{State: live.Failed, Reason: "the server both lists it and reports it absent, as it does while creating or deleting it"}
}

// forbidden reports a request that this user cannot make: it is denied, or not imported under the API prefix.
func forbidden(err error) bool {
	return errors.Is(err, broker.ErrDenied) || errors.Is(err, broker.ErrNoJetStream)
}

func holds(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}
