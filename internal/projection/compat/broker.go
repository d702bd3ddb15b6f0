package compat

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

var (
	present  = live.Status{State: live.Present}
	notFound = live.Status{State: live.NotFound}
	unknown  = live.Status{State: live.Unvisited, Reason: "no contract declares it, so declare it and its retention with authority: external"}
)

const seededRevision = 1

// planAgainst plans the next definitions against what applying the old ones would have left.
func planAgainst(old, next *topology.Definitions, owners map[topology.ID]string, options Options) *plan.Plan {
	b := newBroker(options.Server)
	b.hold(old.Objects, owners)

	// Planning the old definitions before their keys exist tells the memory which fields the seeds wrote.
	first := plan.Request{Definitions: old}
	b.lack(plan.Scope(first))
	applied, written := plan.Draft(first, b.Observation), map[topology.ID]plan.Written{}
	for _, row := range applied.Writing() {
		written[row.ID] = plan.Written{Object: row.Live, Revision: seededRevision}
	}
	request := plan.Request{Definitions: next, Memory: applied.Applied(written), Retire: options.Retire, AdoptFrom: options.AdoptFrom}

	assumed := slices.DeleteFunc(slices.Clone(next.Objects), func(o *topology.Object) bool {
		return o.Authority != topology.External || b.Object(o.ID).State == live.Present
	})
	b.hold(assumed, nil)
	b.seed(slices.Concat(old.Objects, assumed))
	b.lack(plan.Scope(request))
	b.doubtOrigins(next.Objects)
	p := plan.Build(request, b.Observation)
	noteUnknownRetention(p)
	return p
}

// noteUnknownRetention warns of a copy whose origin is taken to keep its messages only because no contract says otherwise.
func noteUnknownRetention(p *plan.Plan) {
	for _, row := range p.Writing() {
		want, _ := row.Want.(*topology.Stream)
		if want == nil || row.Action == plan.Update && row.Changed&topology.StreamTable.Set("mirror", "sources") == 0 {
			continue
		}
		for _, source := range want.Origins() {
			if origin := p.Request.Definitions.Backing(source.Name); origin != nil && origin.Ignore&topology.StreamTable.Set("retention") != 0 {
				row.Notes = append(row.Notes, "No contract gives the retention of its origin "+source.Name+". If that is a workqueue, copying drains it.")
			}
		}
	}
}

// broker is an imagined one: a cluster without limits, of which everything was seen.
type broker struct {
	*live.Observation
	server topology.Version
}

func newBroker(server topology.Version) broker {
	return broker{server: server, Observation: &live.Observation{
		Target:  live.Target{ServerVersion: server.String(), Remote: true},
		Streams: map[string]*live.Stream{}, Consumers: map[string]map[string]*live.Consumer{}, Keys: map[topology.ID]*live.Key{},
		ConsumersListed: map[string]live.Status{}, CapturingListed: present,
	}}
}

// hold adds objects as the server would store them. Streams go first, as consumers inherit their limits.
func (b broker) hold(objects []*topology.Object, owners map[topology.ID]string) {
	stored := func(config topology.Config, metadata *map[string]string, id topology.ID) live.Object {
		if owner := owners[id]; owner != "" {
			marked := map[string]string{topology.OwnerKey: owner}
			maps.Copy(marked, *metadata)
			*metadata = marked
		}
		return live.Object{Status: present, Config: config, Cluster: live.Cluster{Name: "imagined"}}
	}
	for _, o := range objects {
		if declared := o.Stream(); declared != nil {
			config := topology.Baseline(declared, topology.Context{Server: b.server})
			b.Streams[o.ID.Stream()], b.ConsumersListed[o.ID.Stream()] = &live.Stream{Object: stored(config, &config.Metadata, o.ID)}, present
		}
	}
	for _, o := range objects {
		if declared := o.Consumer(); declared != nil {
			in := topology.Context{Server: b.server}
			if stream := b.Stream(o.ID.Parent).Stream(); stream != nil {
				in.StreamLimits = stream.ConsumerLimits
			}
			config := topology.Baseline(declared, in)
			b.consumersOf(o.ID.Parent)[o.ID.Name] = &live.Consumer{Object: stored(config, &config.Metadata, o.ID)}
		}
	}
}

func (b broker) consumersOf(stream string) map[string]*live.Consumer {
	if b.Consumers[stream] == nil {
		b.Consumers[stream] = map[string]*live.Consumer{}
	}
	return b.Consumers[stream]
}

func (b broker) seed(objects []*topology.Object) {
	for _, o := range objects {
		for _, s := range o.Seeds {
			// A seed that compiled merges into nothing without fail.
			merged, _ := seed.Merge(s, nil, false, nil)
			b.Keys[topology.KeyID(o.ID.Name, s.Key)] = &live.Key{Status: present, Revision: seededRevision, Value: merged.Value}
		}
	}
}

// lack records as absent whatever of a scope the broker does not hold.
func (b broker) lack(scope live.Scope) {
	absent := live.Object{Status: notFound}
	for _, name := range scope.Streams {
		if b.Streams[name] == nil {
			b.Streams[name] = &live.Stream{Object: absent}
		}
	}
	for _, id := range scope.Consumers {
		if b.consumersOf(id.Parent)[id.Name] == nil {
			b.Consumers[id.Parent][id.Name] = &live.Consumer{Object: absent}
		}
	}
	for _, id := range scope.Keys {
		if b.Keys[id] == nil {
			b.Keys[id] = &live.Key{Status: notFound}
		}
	}
}

// doubtOrigins leaves an origin that no contract declares unobserved: it may be a workqueue, which a copy drains.
func (b broker) doubtOrigins(objects []*topology.Object) {
	for _, o := range objects {
		if o.Stream() == nil {
			continue
		}
		for _, origin := range o.Stream().Origins() {
			if b.Streams[origin.Name] == nil {
				b.Streams[origin.Name] = &live.Stream{Object: live.Object{Status: unknown}}
			}
		}
	}
}
