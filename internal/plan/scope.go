package plan

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Scope returns what must be observed for a first plan of a request. That plan's Unread says what it needs besides,
// so one without changes pays for nothing more.
func Scope(request Request) (scope live.Scope) {
	for _, o := range request.Definitions.Objects {
		scope.Add(o.ID)
		for _, seed := range o.Seeds {
			scope.Add(topology.KeyID(o.ID.Name, seed.Key))
		}
	}
	for _, id := range request.Retire {
		scope.Add(id)
	}
	// A held stream is not written, so a listing may stand in where it cannot be asked for by name.
	for id := range request.Hold {
		if id.IsStream() {
			scope.Related = append(scope.Related, id.Stream())
		}
	}
	for id := range request.Memory.Objects {
		if id.Kind != topology.KindKey && request.Memory.Manages(id) && request.Definitions.Object(id) == nil {
			scope.Add(id)
		}
	}
	return scope
}
