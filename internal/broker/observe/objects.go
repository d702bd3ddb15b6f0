package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// request is what a scope wants of one stream, besides the stream itself.
type request struct {
	consumers    []string
	allConsumers bool
}

type requests map[string]*request

func (e requests) of(stream string) *request {
	if e[stream] == nil {
		e[stream] = &request{}
	}
	return e[stream]
}

func (o *Observer) streamCollection() *collection[*live.Stream] {
	return &collection[*live.Stream]{
		observer: o, page: o.reader.StreamPage, info: o.reader.Stream,
		names: func(ctx context.Context) ([]string, error) { return o.reader.StreamNames(ctx, "") },
	}
}

// readObjects reads streams and consumers. Each stream's consumers follow that stream alone, so a slow stream delays
// no other.
func (o *Observer) readObjects(ctx context.Context, scope live.Scope) {
	todo := requests{}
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
		o.addAllStreams(ctx, todo, scope.AllConsumers)
	}
	o.addCapturing(ctx, todo, scope.Capturing)

	names := slices.Sorted(maps.Keys(todo))
	unread := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return o.observation.Streams[name] != nil })
	if len(unread) > few {
		o.streams.list(ctx, len(unread))
	}
	bulk := len(scope.Consumers) > few
	each(len(names), func(i int) {
		stream := o.readStream(ctx, names[i])
		o.readConsumers(ctx, names[i], stream, todo[names[i]], bulk)
	})
	if len(scope.Capturing) > 0 {
		o.listDenied(ctx, unread)
	}
}

// listDenied takes from LIST the streams that this user may not ask about by name, such as another team's that
// captures our subjects.
func (o *Observer) listDenied(ctx context.Context, names []string) {
	for _, name := range names {
		if o.observation.Streams[name].State == live.Denied {
			o.streams.list(ctx, everything)
			o.observation.Streams[name] = cmp.Or(o.streams.listed[name], o.observation.Streams[name])
		}
	}
}

func (o *Observer) addAllStreams(ctx context.Context, todo requests, withConsumers bool) {
	var names []string
	names, o.observation.StreamsListed = o.streams.all(ctx)
	for _, name := range names {
		e := todo.of(name)
		e.allConsumers = e.allConsumers || withConsumers
	}
}

// addCapturing adds the streams that overlap filters: by asking for each filter, or where that is dearer or not
// allowed, by reading every stream.
func (o *Observer) addCapturing(ctx context.Context, todo requests, asked []string) {
	var filters []string
	for _, filter := range asked {
		if !o.captured[filter] {
			o.captured[filter] = true
			filters = append(filters, filter)
		}
	}
	if len(filters) == 0 {
		return
	}
	if len(filters) > few || o.streams.exhausted {
		o.addAllStreams(ctx, todo, false)
	}
	result := o.observation.StreamsListed
	if result != present {
		found, errs := make([][]string, len(filters)), make([]error, len(filters))
		each(len(filters), func(i int) {
			found[i], errs[i] = within(ctx, o.timeout(), func(ctx context.Context) ([]string, error) {
				return o.reader.StreamNames(ctx, filters[i])
			})
		})
		for _, name := range slices.Concat(found...) {
			todo.of(name)
		}
		err := cmp.Or(errs...)
		if result = o.statusOf(err); forbidden(err) {
			if o.addAllStreams(ctx, todo, false); o.observation.StreamsListed == present {
				result = present
			}
		}
	}
	if earlier := o.observation.CapturingListed; earlier == notAsked || earlier == present {
		o.observation.CapturingListed = result
	}
}

func (o *Observer) readStream(ctx context.Context, name string) *live.Stream {
	o.mu.Lock()
	stream := o.observation.Streams[name]
	o.mu.Unlock()
	if stream != nil {
		return stream
	}
	stream, status := o.streams.find(ctx, name)
	if status != present {
		stream = &live.Stream{Object: live.Object{Status: status}}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.observation.Streams[name] = stream
	return stream
}
