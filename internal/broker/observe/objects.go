package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// errand is what a scope wants of one stream, besides the stream itself.
type errand struct {
	consumers    []string
	allConsumers bool
}

type errands map[string]*errand

func (e errands) of(stream string) *errand {
	if e[stream] == nil {
		e[stream] = &errand{}
	}
	return e[stream]
}

func (p *Pass) streamCollection() *collection[*live.Stream] {
	return &collection[*live.Stream]{
		pass: p, page: p.reader.StreamPage, info: p.reader.Stream,
		names: func(ctx context.Context) ([]string, error) { return p.reader.StreamNames(ctx, "") },
	}
}

// readObjects reads streams and consumers. Each stream's consumers follow that stream alone, so a slow stream delays
// no other.
func (p *Pass) readObjects(ctx context.Context, scope live.Scope) {
	todo := errands{}
	for _, name := range scope.Streams {
		todo.of(name)
	}
	for _, id := range scope.Keys {
		todo.of(id.Stream())
	}
	for _, name := range scope.ConsumersOf {
		todo.of(name).allConsumers = true
	}
	for _, id := range scope.Consumers {
		e := todo.of(id.Parent)
		e.consumers = append(e.consumers, id.Name)
	}
	if scope.AllStreams || scope.AllConsumers {
		p.addAllStreams(ctx, todo, scope.AllConsumers)
	}
	p.addCapturing(ctx, todo, scope.Capturing)

	names := slices.Sorted(maps.Keys(todo))
	unread := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return p.snapshot.Streams[name] != nil })
	if len(unread) > few {
		p.streams.list(ctx, len(unread))
	}
	bulk := len(scope.Consumers) > few
	each(len(names), func(i int) {
		stream := p.readStream(ctx, names[i])
		p.readConsumers(ctx, names[i], stream, todo[names[i]], bulk)
	})
	if len(scope.Capturing) > 0 {
		p.listDenied(ctx, unread)
	}
}

// listDenied takes from LIST the streams that this user may not ask about by name, such as another team's that
// captures our subjects.
func (p *Pass) listDenied(ctx context.Context, names []string) {
	for _, name := range names {
		if p.snapshot.Streams[name].State == live.Denied {
			p.streams.list(ctx, everything)
			p.snapshot.Streams[name] = cmp.Or(p.streams.listed[name], p.snapshot.Streams[name])
		}
	}
}

func (p *Pass) addAllStreams(ctx context.Context, todo errands, withConsumers bool) {
	var names []string
	names, p.snapshot.StreamsListed = p.streams.all(ctx)
	for _, name := range names {
		e := todo.of(name)
		e.allConsumers = e.allConsumers || withConsumers
	}
}

// addCapturing adds the streams that overlap filters: by asking for each filter, or where that is dearer or not
// allowed, by reading every stream.
func (p *Pass) addCapturing(ctx context.Context, todo errands, asked []string) {
	var filters []string
	for _, filter := range asked {
		if !p.captured[filter] {
			p.captured[filter] = true
			filters = append(filters, filter)
		}
	}
	if len(filters) == 0 {
		return
	}
	if len(filters) > few || p.streams.exhausted {
		p.addAllStreams(ctx, todo, false)
	}
	result := p.snapshot.StreamsListed
	if result != present {
		found, errs := make([][]string, len(filters)), make([]error, len(filters))
		each(len(filters), func(i int) {
			found[i], errs[i] = within(ctx, p.patience(), func(ctx context.Context) ([]string, error) {
				return p.reader.StreamNames(ctx, filters[i])
			})
		})
		for _, name := range slices.Concat(found...) {
			todo.of(name)
		}
		err := cmp.Or(errs...)
		if result = p.outcome(err); forbidden(err) {
			if p.addAllStreams(ctx, todo, false); p.snapshot.StreamsListed == present {
				result = present
			}
		}
	}
	if earlier := p.snapshot.CapturingListed; earlier == notAsked || earlier == present {
		p.snapshot.CapturingListed = result
	}
}

func (p *Pass) readStream(ctx context.Context, name string) *live.Stream {
	p.mu.Lock()
	stream := p.snapshot.Streams[name]
	p.mu.Unlock()
	if stream != nil {
		return stream
	}
	stream, observation := p.streams.find(ctx, name)
	if observation != present {
		stream = &live.Stream{Object: live.Object{Observation: observation}}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.snapshot.Streams[name] = stream
	return stream
}
