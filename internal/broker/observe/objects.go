package observe

import (
	"context"
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// request is what a scope wants of one stream, besides the stream itself.
type request struct {
	consumers    []string
	allConsumers bool
	// unnamed is set for a stream that no contract names, and that a role may therefore not ask for.
	unnamed bool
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
	for _, name := range scope.Related {
		todo.of(name).unnamed = true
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
	filters := slices.DeleteFunc(slices.Clone(scope.Capturing), func(filter string) bool { return o.observation.Capturing[filter] != live.Status{} })
	// Past a few filters, reading every stream is cheaper than asking which of them capture each.
	if len(filters) > few || len(filters) > 0 && o.streams.exhausted {
		o.addAllStreams(ctx, todo, false)
	}
	o.readStreams(ctx, todo, len(scope.Consumers) > few)
	o.readCapturing(ctx, filters)
}

func (o *Observer) readStreams(ctx context.Context, todo requests, bulk bool) {
	names := slices.Sorted(maps.Keys(todo))
	unread := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return o.observation.Streams[name] != nil })
	if len(unread) > few {
		o.streams.list(ctx, len(unread))
	}
	each(len(names), func(i int) {
		stream := o.readStream(ctx, names[i])
		o.readConsumers(ctx, names[i], stream, todo[names[i]], bulk)
	})
	for _, name := range unread {
		// LIST shows the streams that this user may not ask about by name, such as another team's.
		if todo[name].unnamed && o.observation.Streams[name].State == live.Denied {
			o.streams.list(ctx, everything)
			if listed := o.streams.listed[name]; listed != nil {
				o.observation.Streams[name] = listed
			}
		}
	}
}

func (o *Observer) addAllStreams(ctx context.Context, todo requests, withConsumers bool) {
	var names []string
	names, o.observation.StreamsListed = o.streams.all(ctx)
	for _, name := range names {
		e := todo.of(name)
		e.allConsumers, e.unnamed = e.allConsumers || withConsumers, true
	}
}

// readCapturing reads the streams that overlap each filter, unless every stream has been seen.
func (o *Observer) readCapturing(ctx context.Context, filters []string) {
	if len(filters) == 0 {
		return
	}
	found, errs := make([][]string, len(filters)), make([]error, len(filters))
	if o.observation.AllStreams() != present {
		each(len(filters), func(i int) {
			found[i], errs[i] = within(ctx, o.timeout(), func(ctx context.Context) ([]string, error) {
				return o.reader.StreamNames(ctx, filters[i])
			})
		})
		todo := requests{}
		for _, name := range slices.Concat(found...) {
			todo.of(name).unnamed = true
		}
		if slices.ContainsFunc(errs, forbidden) {
			o.addAllStreams(ctx, todo, false)
		}
		o.readStreams(ctx, todo, false)
	}
	allSeen := o.observation.AllStreams() == present
	for i, filter := range filters {
		status := present
		if !allSeen {
			status = o.statusOf(errs[i])
		}
		for _, name := range found[i] {
			if seen := o.observation.Stream(name); !seen.Known() {
				status = seen.Status
			}
		}
		o.observation.Capturing[filter] = status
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
