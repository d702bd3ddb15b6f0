package plan

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// addRemovals adds the rows of objects that are retired, or were managed and are no longer declared.
func (p *planner) addRemovals() {
	retired := slices.SortedFunc(slices.Values(p.Request.Retire), topology.ID.Compare)
	for _, id := range retired {
		if id.Kind != topology.KindKey {
			p.retire(id)
		}
	}
	for _, id := range retired {
		// A key that goes with its bucket needs no tombstone, which would count against the bucket's approval.
		if id.Kind == topology.KindKey && p.deletedHolder(id) == nil {
			p.retire(id)
		}
	}
	for id := range p.Request.Memory.Objects {
		if p.Request.Memory.Manages(id) && p.byID[id] == nil {
			p.add(p.judgeReleased(id))
		}
	}
}

func (p *planner) retire(id topology.ID) {
	if id.IsStream() && p.byStream[id.Stream()] != nil || p.byID[id] != nil {
		p.Unused = append(p.Unused, reason.RetireDeclared.About(id))
	} else if row := p.judgeRetired(id); row != nil {
		p.add(row)
	}
}

// deletedHolder returns the row that deletes the stream or store in which an object lives, or nil.
func (p *planner) deletedHolder(id topology.ID) *Row {
	if holder := p.byStream[id.Stream()]; holder != nil && holder.Action == topology.Delete && holder.Writes() {
		return holder
	}
	return nil
}

func (p *planner) judgeRetired(id topology.ID) *Row {
	row := p.newRow(id)
	row.Action = topology.Delete
	// A key has no mark of its own, so its bucket's decides.
	holder, destroy := p.Observation.Object(id), p.Request.Approvals.Destroy
	switch {
	case row.Verdict != verdict.InSync:
	case row.Status.State == live.NotFound || row.Key != nil && p.Observation.Key(id).Deleted:
		if p.Request.Memory.Objects[id] != nil {
			p.Unused = append(p.Unused, reason.RetireDone.About(id))
		} else {
			p.Unused = append(p.Unused, reason.RetireAbsent.About(id))
		}
		return nil
	case destroy && (row.Remade || !row.Managed):
		// A token names the object that it deletes. A destroy has only the memory for proof.
		row.refuse(reason.NotTheAppliedOne)
	case !p.owns(id, topology.Owner(holder.Config)):
		if destroy { // Another contract has taken it over, so it is released.
			return nil
		}
		row.refuse(reason.NotOursToDelete.With(topology.Owner(holder.Config)))
	default:
		if row.Key == nil {
			row.Resolution.Have = topology.Normal(holder.Config)
			row.takeConfigs()
		}
		row.write(topology.Delete)
	}
	return row
}

// owns reports whether an owner mark is none, or one of this topology's.
func (p *planner) owns(id topology.ID, owner string) bool {
	if record := p.Request.Memory.Objects[id]; owner == "" || record != nil && record.Contract == owner {
		return true
	}
	if p.contracts == nil {
		p.contracts = map[string]bool{}
		for _, o := range p.Request.Definitions.Objects {
			p.contracts[o.Contract] = p.contracts[o.Contract] || o.Authority == topology.ByContract
		}
		for _, record := range p.Request.Memory.Objects {
			p.contracts[record.Contract] = p.contracts[record.Contract] || !record.Released
		}
	}
	return p.contracts[owner] || slices.Contains(p.Request.AdoptFrom, owner)
}

func (p *planner) judgeReleased(id topology.ID) *Row {
	row := &Row{Change: guard.Change{ID: id, Managed: true}, Verdict: verdict.Release, Reasons: []reason.Reason{reason.Released}}
	switch holder, parent := p.deletedHolder(id), p.resultingStream(id.Parent); {
	case holder != nil:
		row.Reasons[0] = reason.DeletedWith.About(holder.ID)
	case p.Observation.Object(id).State == live.NotFound:
		row.Reasons[0] = reason.ReleasedAbsent
	case id.Kind != topology.KindConsumer || p.Observation.Consumer(id).State != live.Present:
	case parent.Retains(topology.RetentionInterest):
		row.Notes = append(row.Notes, reason.PinsMessages.About(topology.StreamID(id.Parent)))
	case parent.Retains(topology.RetentionWorkQueue):
		row.Notes = append(row.Notes, reason.PinsFilter.About(topology.StreamID(id.Parent)))
	}
	return row
}

// checkRemoval keeps a stream that is to be deleted from taking along what is not ours to delete.
func (p *planner) checkRemoval(row *Row) {
	if row.Action != topology.Delete || !row.ID.IsStream() {
		return
	}
	for _, id := range slices.SortedFunc(maps.Keys(p.Request.Hold), topology.ID.Compare) {
		if !id.IsStream() && id.Stream() == row.ID.Stream() && p.Observation.Object(id).State == live.Present {
			row.refuse(reason.ContentHeld.About(id))
		}
	}
	for _, c := range p.requireConsumers(row) {
		switch owner := topology.Owner(c.Config); {
		case p.owns(c.ID, owner):
		case p.Request.Approvals.Destroy: // Its own topology may be destroyed first.
			row.Obstacles = append(row.Obstacles, reason.ConsumerNotOurs.With(owner).About(c.ID))
		default:
			row.refuseFor(c, reason.ConsumerNotOurs.With(owner))
		}
	}
}

// Destruction returns the request that deletes what a topology manages, held objects apart.
func Destruction(memory history.Memory, hold map[topology.ID]string) Request {
	request := Request{Definitions: &topology.Definitions{}, Memory: memory, Hold: hold, Approvals: guard.Approvals{Destroy: true}}
	// A stream stays for anything held in it, and a held stream keeps its consumers.
	stays, held := map[string]bool{}, map[string]bool{}
	for id := range hold {
		stays[id.Stream()], held[id.Stream()] = true, held[id.Stream()] || id.IsStream()
	}
	deleted := map[string]bool{}
	for id, record := range memory.Objects {
		if id.IsStream() && !record.Released && !stays[id.Stream()] {
			deleted[id.Stream()] = true
			request.Retire = append(request.Retire, id)
		}
	}
	for id, record := range memory.Objects {
		if id.Kind == topology.KindConsumer && !record.Released && !deleted[id.Parent] && !held[id.Parent] {
			request.Retire = append(request.Retire, id)
		}
	}
	return request
}
