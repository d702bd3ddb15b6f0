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
		if _, known := p.Observation.ConsumersOf(name); !known.Known() && p.Observation.Stream(name).State == live.Present {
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
		consumers, known := p.Observation.ConsumersOf(stream)
		all = all && known.Known()
		for _, seen := range consumers {
			if p.byID[seen.ID] == nil && seen.Consumer().Durable() {
				ids = append(ids, seen.ID)
			}
		}
	}
	slices.SortFunc(ids, topology.ID.Compare)
	return ids, all
}
