package plan

import (
	"maps"
	"slices"

	txt "github.com/natscontract/terraform-provider-natscontract/internal/report/text"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// addRemovals adds the rows of objects that are retired, or were managed and are no longer declared.
func (p *Plan) addRemovals() {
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
	for id, record := range p.Request.Memory.Objects {
		if declared := p.byID[id]; !record.Released && declared == nil {
			p.add(p.judgeReleased(id))
		}
	}
}

func (p *Plan) retire(id topology.ID) {
	if id.IsStream() && p.byStream[id.Stream()] != nil || p.byID[id] != nil {
		p.Unused = append(p.Unused, "retire: "+id.String()+" is still declared, so it is not deleted. Remove it from the contract first.")
	} else if row := p.judgeRetired(id); row != nil {
		p.add(row)
	}
}

// deletedHolder returns the row that deletes the stream or store in which an object lives, or nil.
func (p *Plan) deletedHolder(id topology.ID) *Row {
	if holder := p.byStream[id.Stream()]; holder != nil && holder.Action == Delete && holder.Writes() {
		return holder
	}
	return nil
}

func (p *Plan) judgeRetired(id topology.ID) *Row {
	row := &Row{ID: id, Verdict: verdict.InSync, Action: Delete, Managed: p.Request.Memory.managed(id) != nil}
	if id.Kind == topology.KindKey {
		key := p.Observation.Key(id)
		row.Status, row.Key = key.Status, &KeyChange{Revision: key.Revision}
		if key.Deleted {
			row.Status.State = live.NotFound
		}
	} else {
		row.Live = p.Observation.Object(id)
		row.Status = row.Live.Status
	}
	switch row.Status.State {
	case live.NotFound:
		p.Unused = append(p.Unused, "retire: "+id.String()+" does not exist, so nothing is deleted. Check the id, or remove it.")
		return nil
	case live.Present:
	default:
		row.unobserved("", row.Status)
		return row
	}
	// A key has no mark of its own, so its bucket's decides.
	if holder := p.Observation.Object(id); holder.State == live.Present && !p.owns(id, topology.Owner(holder.Config)) {
		row.block("it belongs to contract "+txt.Quote(topology.Owner(holder.Config)), "Only its owner's topology can delete it. Remove it from retire.")
		return row
	}
	switch id.Kind {
	case topology.KindKey:
		row.guard(Guard{Kind: Deletion, Risk: Value, Effect: "the key is deleted"})
	case topology.KindConsumer:
		row.Have = topology.Normal(row.Live.Config)
		row.guard(Guard{Kind: Deletion, Risk: Backlog, Effect: "the consumer and its position are deleted"})
		if stream := p.Observation.Stream(id.Parent); stream.State != live.Present {
			row.unobserved("its stream", stream.Status)
		} else if hasRetention(stream.Stream(), topology.RetentionInterest) || hasRetention(p.resultingStream(id.Parent), topology.RetentionInterest) {
			row.guard(Guard{Kind: Deletion, Risk: Unwanted, Effect: unwanted.Effect})
		}
	default:
		row.Have = topology.Normal(row.Live.Config)
		row.guard(Guard{Kind: Deletion, Risk: Deleted, Effect: "it is deleted with its messages and consumers"})
	}
	return row
}

// owns reports whether an owner mark is none, or one of this topology's.
func (p *Plan) owns(id topology.ID, owner string) bool {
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

func (p *Plan) judgeReleased(id topology.ID) *Row {
	row := &Row{ID: id, Verdict: verdict.Release, Managed: true}
	if holder := p.deletedHolder(id); holder != nil {
		row.Reasons = []Reason{{Text: "it is deleted with " + holder.ID.String()}}
		return row
	}
	if id.Kind != topology.KindConsumer || p.Observation.Consumer(id).State != live.Present {
		return row
	}
	switch stream := p.resultingStream(id.Parent); {
	case hasRetention(stream, topology.RetentionInterest):
		row.note("The consumer stays on the broker, and stream %s keeps every message until it is acknowledged there. Name it in retire to delete it.", id.Parent)
	case hasRetention(stream, topology.RetentionWorkQueue):
		row.note("The consumer stays on the broker, and no other consumer of the workqueue %s can take its subjects. Name it in retire to delete it.", id.Parent)
	}
	return row
}

// checkRemovals keeps a stream that is to be deleted from taking along what is not ours to delete.
func (p *Plan) checkRemovals() {
	for _, row := range p.Rows {
		if row.Action != Delete || !row.Writes() || !row.ID.IsStream() {
			continue
		}
		for _, id := range slices.SortedFunc(maps.Keys(p.Request.Hold), topology.ID.Compare) {
			if id.Kind == topology.KindKey && id.Stream() == row.ID.Stream() {
				row.block("its key "+id.Name+" is held", "Take the key out of hold, or hold this row too.")
			}
		}
		consumers, known := ConsumersOf(p.Observation, row.ID.Stream())
		if !known.Known() {
			row.unobserved("its consumers", known)
		}
		for _, name := range slices.Sorted(maps.Keys(consumers)) {
			id := topology.ConsumerID(row.ID.Stream(), name)
			if owner := topology.Owner(consumers[name].Config); !p.owns(id, owner) {
				row.block("its consumer "+name+" belongs to contract "+txt.Quote(owner), "Have that contract's topology retire the consumer first.")
			} else if _, held := p.Request.Hold[id]; held {
				row.block("its consumer "+name+" is held", "Take the consumer out of hold, or hold this row too.")
			}
		}
	}
}

// Destruction returns the request that deletes what a topology manages, held objects apart.
func Destruction(memory Memory, hold map[topology.ID]string) Request {
	request := Request{Definitions: &topology.Definitions{}, Memory: memory, Hold: hold, Forced: true}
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
