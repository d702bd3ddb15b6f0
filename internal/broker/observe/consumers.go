package observe

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

func (p *Pass) consumerCollection(stream string) *collection[*live.Consumer] {
	return &collection[*live.Consumer]{
		pass: p,
		page: func(ctx context.Context, offset int) (broker.Page[*live.Consumer], error) {
			return p.reader.ConsumerPage(ctx, stream, offset)
		},
		names: func(ctx context.Context) ([]string, error) { return p.reader.ConsumerNames(ctx, stream) },
		info: func(ctx context.Context, name string) (*live.Consumer, error) {
			return p.reader.Consumer(ctx, stream, name)
		},
	}
}

// consumerSet is the snapshot's entry for one stream.
type consumerSet map[string]*live.Consumer

// lacks returns those of names that are not in the set, once each.
func (s consumerSet) lacks(names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return s[name] != nil })
}

func unseenConsumer(why live.Observation) *live.Consumer {
	return &live.Consumer{Object: live.Object{Observation: why}}
}

// readConsumers carries out an errand. Bulk says that the pass wants enough consumers for LIST to be worth trying.
func (p *Pass) readConsumers(ctx context.Context, name string, stream *live.Stream, e *errand, bulk bool) {
	if len(e.consumers) == 0 && !e.allConsumers {
		return
	}
	p.mu.Lock()
	if p.snapshot.Consumers[name] == nil {
		p.snapshot.Consumers[name] = make(consumerSet, len(e.consumers))
	}
	known := consumerSet(p.snapshot.Consumers[name]) // Only this call writes to it.
	_, hasListed := p.snapshot.ConsumersListed[name]
	p.mu.Unlock()
	setListed := func(listed live.Observation) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.snapshot.ConsumersListed[name] = listed
	}

	wanted, consumers := known.lacks(e.consumers), p.consumerCollection(name)
	switch {
	case stream.State != live.Present && stream.State != live.Denied: // A user may be allowed a consumer and not its stream.
		for _, consumer := range wanted {
			known[consumer] = unseenConsumer(stream.Observation)
		}
		if stream.State == live.NotFound {
			setListed(present)
		} else {
			setListed(stream.Observation)
		}
		return
	case e.allConsumers && !hasListed:
		all, listed := consumers.all(ctx)
		wanted = known.lacks(slices.Concat(wanted, all))
		setListed(listed)
	case bulk && len(wanted) > 0 && stream.ConsumerCount <= len(wanted)*listRatio && !p.consumerListDenied.Load():
		if consumers.list(ctx, len(wanted)); errors.Is(consumers.listErr, broker.ErrDenied) {
			p.consumerListDenied.Store(true)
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
		var observation live.Observation
		if found[i], observation = from.find(ctx, unlisted[i]); observation != present {
			found[i] = unseenConsumer(observation)
		}
	})
	for i, name := range unlisted {
		s[name] = found[i]
	}
}
