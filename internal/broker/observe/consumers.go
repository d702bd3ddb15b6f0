package observe

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

func (o *Observer) consumerCollection(stream string, count int) *collection[*live.Consumer] {
	return &collection[*live.Consumer]{
		observer: o,
		page: func(ctx context.Context, offset int) (broker.Page[*live.Consumer], error) {
			return o.reader.ConsumerPage(ctx, stream, offset, count)
		},
		names: func(ctx context.Context) ([]string, error) { return o.reader.ConsumerNames(ctx, stream) },
		info: func(ctx context.Context, name string) (*live.Consumer, error) {
			return o.reader.Consumer(ctx, stream, name)
		},
	}
}

// consumerSet is the observation's entry for one stream.
type consumerSet map[string]*live.Consumer

// lacks returns those of names that are not in the set, once each.
func (s consumerSet) lacks(names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return s[name] != nil })
}

func unseenConsumer(why live.Status) *live.Consumer {
	return &live.Consumer{Object: live.Object{Status: why}}
}

// readConsumers carries out a request. Bulk says that the scope wants enough consumers for LIST to be worth trying.
func (o *Observer) readConsumers(ctx context.Context, name string, stream *live.Stream, e *request, bulk bool) {
	if len(e.consumers) == 0 && !e.allConsumers {
		return
	}
	o.mu.Lock()
	if o.observation.Consumers[name] == nil {
		o.observation.Consumers[name] = make(consumerSet, len(e.consumers))
	}
	known := consumerSet(o.observation.Consumers[name]) // Only this call writes to it.
	_, hasListed := o.observation.ConsumersListed[name]
	o.mu.Unlock()
	setListed := func(listed live.Status) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.observation.ConsumersListed[name] = listed
	}

	wanted, consumers := known.lacks(e.consumers), o.consumerCollection(name, stream.ConsumerCount)
	switch {
	case stream.State != live.Present && stream.State != live.Denied: // A user may be allowed a consumer and not its stream.
		for _, consumer := range wanted {
			known[consumer] = unseenConsumer(stream.Status)
		}
		if stream.State == live.NotFound {
			setListed(present)
		} else {
			setListed(stream.Status)
		}
		return
	case e.allConsumers && !hasListed:
		all, listed := consumers.all(ctx)
		wanted = known.lacks(slices.Concat(wanted, all))
		setListed(listed)
	case bulk && len(wanted) > 0 && stream.ConsumerCount <= len(wanted)*listRatio && !o.consumerListDenied.Load():
		if consumers.list(ctx, len(wanted)); errors.Is(consumers.listErr, broker.ErrDenied) {
			o.consumerListDenied.Store(true)
		}
		if consumers.whole && len(consumers.seen) == len(consumers.listed) { // It saves a later ConsumersOf its request.
			wanted = known.lacks(slices.AppendSeq(wanted, maps.Keys(consumers.listed)))
			setListed(present)
		}
	}
	known.add(ctx, consumers, wanted)
}

func (s consumerSet) add(ctx context.Context, from *collection[*live.Consumer], names []string) {
	var unlisted []string
	for _, name := range names {
		if s[name] = from.listed[name]; s[name] == nil {
			unlisted = append(unlisted, name)
		}
	}
	found := make([]*live.Consumer, len(unlisted))
	each(len(unlisted), func(i int) {
		var status live.Status
		if found[i], status = from.find(ctx, unlisted[i]); status != present {
			found[i] = unseenConsumer(status)
		}
	})
	for i, name := range unlisted {
		s[name] = found[i]
	}
}
