package compat

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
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
	p := plan.Build(request, b.Observation)
	for !p.Unread.Empty() {
		b.lack(p.Unread)
		p = plan.Build(request, b.Observation)
	}
	markOriginsUnknown(p)
	return p
}

// markOriginsUnknown tells of each new origin whose retention no contract gives: it may be a workqueue, which a copy drains.
func markOriginsUnknown(p *plan.Plan) {
	for _, row := range p.Writing() {
		for _, source := range row.AddedOrigins() {
			switch id, origin := topology.IDOfStream(source.Name), p.Request.Definitions.Backing(source.Name); {
			case source.External != nil:
			case origin == nil && p.Observation.Stream(source.Name).State != live.Present:
				row.Verdict, row.Reasons, row.Notes = verdict.Unobserved, append(row.Reasons, reason.StreamUnread.About(id).After(unknown)), nil
			case origin != nil && origin.Ignore.Has(topology.OfStream.Retention):
				row.Notes = append(row.Notes, reason.OriginUndeclared.About(id))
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
	seen := live.NewObservation(live.Target{ServerVersion: server.String(), Cluster: "imagined"})
	seen.Account.Status, seen.StreamsListed = present, present
	return broker{server: server, Observation: seen}
}

// hold adds objects as the server would store them. Streams go first, as consumers inherit their limits.
func (b broker) hold(objects []*topology.Object, owners map[topology.ID]string) {
	stored := func(config topology.Config, metadata *map[string]string, o *topology.Object) live.Object {
		if owner := owners[o.ID]; owner != "" && !o.Unmarked() {
			marked := map[string]string{topology.OwnerKey: owner}
			maps.Copy(marked, *metadata)
			*metadata = marked
		}
		return live.Object{Status: present, Config: config, Cluster: live.Cluster{Name: "imagined"}}
	}
	for _, o := range objects {
		if declared := o.Stream(); declared != nil {
			config := topology.Baseline(declared, topology.Context{Server: b.server})
			b.Streams[o.ID.Stream()], b.ConsumersListed[o.ID.Stream()] = &live.Stream{Object: stored(config, &config.Metadata, o)}, present
		}
	}
	for _, o := range objects {
		if declared := o.Consumer(); declared != nil {
			in := topology.Context{Server: b.server}
			if stream := b.Stream(o.ID.Parent).Stream(); stream != nil {
				in.StreamLimits = stream.ConsumerLimits
			}
			config := topology.Baseline(declared, in)
			b.consumersOf(o.ID.Parent)[o.ID.Name] = &live.Consumer{ID: o.ID, Object: stored(config, &config.Metadata, o)}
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
	for _, name := range slices.Concat(scope.Streams, scope.Related) {
		if b.Streams[name] == nil {
			b.Streams[name] = &live.Stream{Object: absent}
		}
	}
	for _, id := range scope.Consumers {
		if b.consumersOf(id.Parent)[id.Name] == nil {
			b.Consumers[id.Parent][id.Name] = &live.Consumer{Object: absent}
		}
	}
	for _, filter := range scope.Capturing {
		b.Capturing[filter] = present
	}
	for _, id := range scope.Keys {
		if b.Keys[id] == nil {
			b.Keys[id] = &live.Key{Status: notFound}
		}
	}
}
