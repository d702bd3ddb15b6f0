package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// UndeclaredScope returns what must be observed for Undeclared.
func (p *Plan) UndeclaredScope() live.Scope {
	scope := live.Scope{Names: true}
	for name := range p.byStream {
		if _, known := ConsumersOf(p.Observation, name); !known.Known() && p.Observation.Stream(name).State == live.Present {
			scope.ConsumersOf = append(scope.ConsumersOf, name)
		}
	}
	return scope
}

// Undeclared returns the streams of the account, and the durable consumers of declared streams, that
// no contract claims. It also says whether all could be listed.
func (p *Plan) Undeclared() (ids []topology.ID, all bool) {
	all = p.Observation.NamesListed.State == live.Present
	for _, name := range p.Observation.Names {
		if p.byStream[name] == nil {
			ids = append(ids, topology.IDOfStream(name))
		}
	}
	for stream := range p.byStream {
		consumers, known := ConsumersOf(p.Observation, stream)
		all = all && known.Known()
		for name, seen := range consumers {
			id, config := topology.ConsumerID(stream, name), seen.Consumer()
			if p.byID[id] == nil && config.DurableName != "" && !config.Direct && !config.Sourcing {
				ids = append(ids, id)
			}
		}
	}
	slices.SortFunc(ids, topology.ID.Compare)
	return ids, all
}
