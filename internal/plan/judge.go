package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// addJudged adds the rows of some objects, of which none depends on another.
func (p *planner) addJudged(objects []*topology.Object) {
	for i, row := range iter.Map(objects, func(o **topology.Object) *Row { return p.judge(*o) }) {
		p.add(cmp.Or(p.judgeRenamed(objects[i]), row))
	}
}

// judge runs for many objects at once, so it only reads the plan.
func (p *Plan) judge(o *topology.Object) *Row {
	row := p.newRow(o.ID)
	row.Object, row.Invariants = o, o.Invariants
	if row.Verdict != verdict.InSync {
		return row
	}
	if in, past := p.context(row, o.ID); row.Status.State == live.Present {
		row.Resolution = o.Resolve(row.Live.Config, in, past)
	} else {
		row.Resolution = o.ResolveAbsent(in)
	}
	row.Changed = row.Resolution.Changed
	if row.takeConfigs(); row.ID.IsStream() {
		tier, _ := p.tier(row.New.Replicas)
		row.Capped, row.Used = tier.Pool(row.New.Storage).Max > 0, p.Observation.Stream(row.ID.Stream()).LastSeq > 0
	}
	switch {
	case row.External():
		judgeExternal(row)
	case row.Status.State == live.NotFound:
		p.judgeAbsent(row)
	default:
		p.judgePresent(row)
		row.offerMigration(o.ID)
	}
	return row
}

// newRow returns the row of an object that is left as it is, unless it cannot even be seen.
func (p *Plan) newRow(id topology.ID) *Row {
	memory := p.Request.Memory
	row := &Row{Change: guard.Change{ID: id, Server: p.server, MinimumServer: p.Request.Definitions.MinimumServer, Managed: memory.Manages(id)}, Verdict: verdict.InSync}
	switch id.Kind {
	case topology.KindStream, topology.KindBucket, topology.KindObjectStore, topology.KindConsumer:
		row.Live = p.Observation.Object(id)
		row.Status, row.Cluster = row.Live.Status, row.Live.Cluster
		applied := memory.Of(id).Created
		row.Remade = applied != 0 && row.Status.State == live.Present && memory.Created(id, row.Live, p.server) != applied
	case topology.KindKey:
		key := p.Observation.Key(id)
		row.Status, row.Key = key.Status, &KeyChange{Revision: key.Revision}
	default:
		row.refuse(reason.UnknownKind)
		return row
	}
	if !id.IsStream() {
		row.Old, row.New = p.Observation.Stream(id.Stream()).Stream(), p.resultingStream(id.Stream())
		row.Subscribed = id.Kind == topology.KindConsumer && p.Observation.Consumer(id).PushBound
	}
	if !row.Status.Known() {
		row.refuse(reason.Unread.After(row.Status))
	}
	return row
}

// takeConfigs fills the change from the resolution.
func (r *Row) takeConfigs() {
	if have, want := r.Resolution.Have, r.Resolution.Want; r.ID.IsStream() {
		r.Old, _ = have.(*topology.Stream)
		if r.New, _ = want.(*topology.Stream); r.Old != nil && r.New != nil {
			r.Old = r.Old.Unpinned(r.New)
		}
	} else {
		r.OldConsumer, _ = have.(*topology.Consumer)
		r.NewConsumer, _ = want.(*topology.Consumer)
	}
}

// context returns what a row's object is resolved in, from what is remembered under an id.
func (p *Plan) context(row *Row, remembered topology.ID) (in topology.Context, past topology.Past) {
	in.Server = p.server
	if record := p.Request.Memory.Of(remembered); row.Managed {
		past.Declared, past.Inherited, past.Chosen = row.Object.Config.Table().Split(record.Declared), record.Inherited, record.Chosen
		past.CaughtUp = record.CaughtUp
	}
	if row.New != nil {
		tier, _ := p.tier(row.New.Replicas)
		in.StreamLimits, in.MaxAckPending = row.New.ConsumerLimits, tier.MaxAckPending
	}
	if row.Old != nil {
		past.StreamLimits = row.Old.ConsumerLimits
	}
	return in, past
}

func judgeExternal(row *Row) {
	if row.Changed |= row.Resolution.Undeclared; row.Status.State == live.NotFound {
		row.refuse(reason.ExternalAbsent)
	} else if row.Changed != 0 {
		row.refuse(reason.ExternalDiffers.In(row.Changed))
	}
	row.refuse(brokenInvariant(row, row.Old, reason.ExternalInvariant)...)
}

func (p *Plan) judgeAbsent(row *Row) {
	// What went with its stream comes back under the stream's approval.
	wentWithStream := !row.ID.IsStream() && p.Observation.Stream(row.ID.Stream()).State == live.NotFound
	row.Vanished = row.Managed && p.Request.Memory.Of(row.ID).Durable && !wentWithStream
	if !row.Object.Unmarked() {
		row.Mark = row.Object.Contract
	}
	row.write(topology.Create)
}

func (p *Plan) judgePresent(row *Row) {
	owner, declared := topology.Owner(row.Live.Config), row.Object
	if owner != "" && owner != declared.Contract {
		if row.NewOwner = slices.Contains(p.Request.AdoptFrom, owner); !row.NewOwner {
			row.refuse(reason.OtherOwner.With(owner))
			return
		}
	}
	// An object without a mark may be one that an application creates, whose call fails on any difference.
	if !declared.Unmarked() && (owner != "" || declared.CreatedBy == topology.ByTerraform) {
		row.Mark = declared.Contract
	}
	if owner == "" && !declared.Unmarked() && row.Managed && p.Request.Memory.Of(row.ID).Marked && !row.Remade {
		row.Notes = append(row.Notes, reason.MarkVanished)
	}
	row.Unmarks = owner == declared.Contract && declared.CreatedBy == topology.ByApplication
	if row.Changed != 0 || row.NewOwner || row.Unmarks {
		row.write(topology.Update)
	}
	if undeclared := row.Resolution.Undeclared; undeclared != 0 {
		row.refuse(reason.UndeclaredField.In(undeclared))
	}
	if n := row.Live.Decoded.UnknownSet; n > 0 {
		row.refuse(reason.UnknownSetting.With(strconv.Itoa(n)))
	}
	row.refuse(brokenInvariant(row, row.New, reason.InvariantBroken)...)
	if !row.Managed && row.Verdict == verdict.Update {
		row.refuse(brokenInvariant(row, row.Old, reason.InvariantWasBroken)...)
	}
}

func brokenInvariant(row *Row, config *topology.Stream, why reason.Reason) []reason.Reason {
	if config == nil || !row.ID.IsStream() {
		return nil
	}
	if broken := topology.CheckInvariants(row.ID.Kind, config, row.Invariants); broken != nil {
		return []reason.Reason{why.With(string(broken.Invariant)).In(broken.Fields)}
	}
	return nil
}

// write is the only way for a row to get a verdict that writes, and it puts the change before the rules and the guards.
func (r *Row) write(action topology.Action) {
	r.Action, r.Verdict = action, verdict.Create
	if action != topology.Create {
		r.Verdict = verdict.Update
	}
	r.raise(guard.OnObject(r.Change))
	if action == topology.Delete && len(r.Guards) == 0 {
		r.refuse(reason.NoRule)
	}
	if action == topology.Update && r.Key == nil {
		for f := range r.Resolution.Want.Table().In(r.Changed) {
			r.refuse(judgeField(f, r.Change, r.Guards)...)
		}
	}
}
