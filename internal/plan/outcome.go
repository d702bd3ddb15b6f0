package plan

import (
	"cmp"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Outcome is what became of an apply.
type Outcome struct {
	// Plan was made afresh before the decision, and Losses counted then.
	Plan   *Plan
	Losses map[topology.ID]guard.Loss
	guard.Decision

	// Written holds the rows whose last step the server accepted, and Begun what an earlier step left of a row.
	Written map[topology.ID]Written
	Begun   map[topology.ID]*live.Object
	// Failed says what went wrong with a row. One that is also written was not seen to take effect.
	Failed map[topology.ID]reason.Reason
	// Migrated says how far each migration got, and After is a draft of the broker once any has finished.
	Migrated map[topology.ID]procedure.Result
	After    *Plan
	// NotFlowing holds the new mirrors and sources that were not seen to connect.
	NotFlowing map[topology.ID][]live.CopyHealth
	// Unproven holds the checks afterwards that could not be completed.
	Unproven []reason.Reason
}

// Written is what a finished write left on the broker: an object as read back, or a key's revision.
type Written struct {
	Object   *live.Object
	Revision uint64
}

// Succeeded reports whether everything planned is in effect.
func (o *Outcome) Succeeded() bool { return o.Proceeds() && len(o.Failed) == 0 }

// Memory returns what to remember of an apply that went ahead.
func (o *Outcome) Memory() history.Memory {
	memory := o.Plan.Applied(o.Written)
	if o.After == nil {
		return memory
	}
	for _, migrated := range o.Plan.Where(func(r *Row) bool { return o.Migrated[r.ID].Ending == procedure.Finished }) {
		for _, row := range o.After.Where(func(r *Row) bool { return r.Object != nil && !r.External() }) {
			if former, moved := FormerID(row.ID, migrated.Migration.Former, migrated.ID); moved {
				o.carry(memory, row, former)
			}
		}
	}
	return memory
}

// carry keeps an object ours that a migration made again, and adopts one that it had in hand.
func (o *Outcome) carry(memory history.Memory, after *Row, former topology.ID) {
	seen, before := o.After.Observation.Object(after.ID), o.Plan.Row(after.ID)
	if seen.State != live.Present {
		return
	}
	if _, written := o.Written[after.ID]; !written && (before.Migration != nil || !before.Remade) {
		record := memory.Objects[after.ID]
		if former != after.ID {
			record = o.Plan.Request.Memory.Objects[former]
		}
		memory.Carry(after.ID, record, seen)
		if after.Verdict == verdict.InSync {
			memory.Manage(after.ID, after.Object, seen, after.durable(), after.Resolution)
		}
		if delete(memory.Seen, after.ID); after.Key == nil {
			memory.Seen[after.ID] = memory.Fingerprint(after.ID, seen, o.After.server)
		}
	}
	if former != after.ID {
		memory.Forget(former)
	}
}

// Refreshed returns the memory after a read of the broker that changes nothing.
func (p *Plan) Refreshed() history.Memory {
	memory := p.Request.Memory.Next(p.Observation.Target)
	fingerprints := iter.Map(p.Rows, func(row **Row) string { return p.watched(*row) })
	for i, row := range p.Rows {
		if fingerprints[i] != "" {
			memory.Seen[row.ID] = fingerprints[i]
		}
		// Only an apply adopts.
		if row.Verdict == verdict.InSync && !row.External() && row.Managed {
			memory.Manage(row.ID, row.Object, p.Observation.Object(row.ID), row.durable(), row.Resolution)
		}
		if p.NewlyRemade(row) {
			memory.FoundRemade(row.ID, row.Live)
		}
	}
	return memory
}

// NoteCaughtUp adds to a refreshed memory the pins that an apply left and that can now come off. A plan takes that from
// the memory and not from the broker, so that traffic cannot change it.
func (p *Plan) NoteCaughtUp(memory history.Memory) {
	for _, row := range p.Where(func(r *Row) bool {
		return r.Managed && r.ID.IsStream() && r.Object != nil && r.Old != nil && !r.External()
	}) {
		for _, s := range row.Object.Stream().Sources {
			if s.Pinnable() && slices.ContainsFunc(row.Old.Sources, s.Pinned().Equal) && p.Observation.Stream(row.ID.Stream()).CaughtUp(s.Name) {
				memory.FoundCaughtUp(row.ID, s.Name)
			}
		}
	}
}

// NewlyRemade reports whether a managed object was deleted and created again since a refresh last said so.
func (p *Plan) NewlyRemade(row *Row) bool {
	memory := p.Request.Memory
	return row.Remade && row.Managed && memory.Created(row.ID, row.Live, p.server) != memory.Of(row.ID).Remade
}

// Applied returns the memory after an apply that finished the given writes, be they all or some.
func (p *Plan) Applied(written map[topology.ID]Written) history.Memory {
	memory := p.Refreshed()
	for _, row := range p.Rows {
		switch done, ok := written[row.ID]; {
		case ok && row.Action == topology.Delete:
			memory.Forget(row.ID)
		case ok && row.Key != nil:
			bucket := cmp.Or(written[row.Object.ID].Object, p.Observation.Object(row.ID))
			memory.Manage(row.ID, row.Object, bucket, row.durable(), row.Resolution)
			memory.Wrote(row.ID, bucket, done.Revision, row.Key.ours)
			delete(memory.Seen, row.ID)
		case ok:
			memory.Manage(row.ID, row.Object, done.Object, row.durable(), row.Resolution)
			memory.Wrote(row.ID, done.Object, 0, nil)
			memory.Seen[row.ID] = memory.Fingerprint(row.ID, done.Object, p.server)
		case row.Verdict == verdict.InSync && !row.External() && !row.Managed:
			memory.Manage(row.ID, row.Object, p.Observation.Object(row.ID), row.durable(), row.Resolution)
		case row.Managed && (row.Verdict == verdict.Release || row.External()):
			memory.Release(row.ID)
		}
	}
	return memory
}

// durable reports whether the object survives a restart of the server.
func (r *Row) durable() bool {
	return (r.NewConsumer == nil || !r.NewConsumer.MemStorage) && (r.New == nil || r.New.Storage == topology.StorageFile)
}
