package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Migration is how a migration-required row can be applied. A row that is refused for any further reason has none.
type Migration struct {
	Kind procedure.Kind
	// Former is the id under which the object is now.
	Former topology.ID
	// Readers names the streams that source it, and Mirrors those that mirror it.
	Readers, Mirrors []string
	// Pinned holds the consumers that will keep an opt_start_seq which their contracts do not have.
	Pinned []topology.ID
	// Begun is set where an earlier run left the migration unfinished, and Back where the contract has the old config again.
	Begun *procedure.Intent
	Back  bool
}

// Needs returns what the user must be allowed for the migration of a row.
func (r *Row) Needs() procedure.Needs {
	if in := r.Migration.Begun; in != nil {
		return procedure.NeedsOf(in.Former, in.ID, in.Readers)
	}
	return procedure.NeedsOf(r.Migration.Former, r.ID, r.Migration.Readers)
}

// Intent returns the migration of a row whose object was just read, under a key that no other has.
func (r *Row) Intent(key string, current, holder *live.Object, limit int64) (*procedure.Intent, error) {
	successor, err := r.Resolution.Successor(current.Raw, r.Mark, r.Object)
	if err != nil {
		return nil, err
	}
	in := &procedure.Intent{
		Key: key, Kind: r.Migration.Kind, ID: r.ID, Former: r.Migration.Former, Server: r.Server, Created: current.Created,
		From: procedure.Stored(holder.Config.(*topology.Stream)), Readers: r.Migration.Readers, Limit: limit,
	}
	if to, isConsumer := successor.(*topology.Consumer); isConsumer {
		in.To, in.FromConsumer, in.ToConsumer = in.From, procedure.Stored(current.Config.(*topology.Consumer)), to
	} else {
		in.To = successor.(*topology.Stream)
	}
	return in, nil
}

// judgeRenamed judges an object that is absent under its name and present under its former one.
func (p *planner) judgeRenamed(o *topology.Object) *Row {
	former, renamed := o.Former()
	if !renamed || o.Authority == topology.External || p.Observation.Object(o.ID).State != live.NotFound {
		return nil
	}
	row := p.newRow(former)
	if row.Status == live.NotRead {
		p.Unread.Add(former)
	}
	if row.ID, row.Object, row.Invariants = o.ID, o, o.Invariants; row.Status.State == live.NotFound {
		return nil
	} else if row.Verdict != verdict.InSync {
		return row
	}
	in, past := p.context(row, former)
	row.Resolution = o.Resolve(procedure.Renamed(row.Live.Config, former, o.ID), in, past)
	row.Changed = row.Resolution.Changed
	row.takeConfigs()
	p.judgePresent(row)
	if row.Action == "" {
		row.write(topology.Update)
	}
	row.refuse(reason.Renamed.About(former))
	row.offerMigration(former)
	return row
}

// offerMigration makes a row a migration, if its configs allow one. checkMigration says whether the rest of the account does.
func (r *Row) offerMigration(former topology.ID) {
	if r.Verdict != verdict.MigrationRequired || slices.ContainsFunc(r.Reasons, func(why reason.Reason) bool { return why.Verdict != r.Verdict }) {
		return
	}
	if i := slices.IndexFunc(r.Reasons, func(why reason.Reason) bool { return why.Code == reason.NoRule.Code }); i >= 0 {
		r.refuse(reason.NoProcedure.In(r.Reasons[i].Fields))
		return
	}
	kind, err := procedure.Consumer, error(nil)
	if r.ID.IsStream() {
		from := *r.Old
		from.Name = former.Stream()
		kind, err = procedure.Choose(r.ID.Kind, &from, r.New, r.Server)
	}
	if why, refused := errors.AsType[reason.Reason](err); refused {
		r.refuse(why)
	} else {
		r.Migration, r.Migrates = &Migration{Kind: kind, Former: former}, true
		r.Guards = guard.OnObject(r.Change)
	}
}

// cannotMigrate refuses a migration.
func (r *Row) cannotMigrate(why reason.Reason) {
	r.refuse(why)
	r.Migration = nil
}

// The checks are asked in turn, and the first that has anything to say ends the row's migration.
var (
	streamMigrationChecks   = []migrationCheck{(*planner).checkGivenUp, (*planner).checkAlone, (*planner).checkOwnOrigins, (*planner).checkReaders, (*planner).checkInactivity, (*planner).checkCarried}
	consumerMigrationChecks = []migrationCheck{(*planner).checkAlone, (*planner).checkWorkqueueUncopied, (*planner).checkInactivity, (*planner).checkConsumerMigration}
)

type migrationCheck func(*planner, *Row) []reason.Reason

func (p *planner) checkMigration(row *Row) {
	checks := streamMigrationChecks
	if !row.ID.IsStream() {
		checks = consumerMigrationChecks
	}
	// A consumer is made again in its stream, so that must have been seen.
	if row.Old == nil || row.New == nil {
		p.requireStream(row, row.ID.Stream())
		row.Migration = nil
		return
	}
	for _, check := range checks {
		for _, why := range check(p, row) {
			row.cannotMigrate(why)
		}
		if row.Migration == nil {
			return
		}
	}
	if p.Observation.Target.Remote {
		row.cannotMigrate(reason.MigrationRemote)
		return
	}
	row.Obstacles = append(row.Obstacles, p.migrationObstacles(row)...)
}

// checkGivenUp takes the guard off a stream none of whose consumers can give a message up.
func (p *planner) checkGivenUp(row *Row) []reason.Reason {
	givesUp := func(c *live.Consumer) bool { return c.Consumer().MaxDeliver > 0 }
	if !slices.ContainsFunc(p.requireConsumersOf(row, row.Migration.Former.Stream()), givesUp) {
		row.Guards = slices.DeleteFunc(row.Guards, func(g guard.Raised) bool { return g.Risk == guard.GivenUpMessages })
	}
	return nil
}

// checkAlone keeps out of a migration the changes that no procedure makes, and those whose cost it could not count.
func (p *planner) checkAlone(row *Row) []reason.Reason {
	var besides topology.FieldSet
	if row.Alters(stream.Sources) {
		besides = besides.With(stream.Sources)
	}
	renamed := row.Migration.Former != row.ID
	for _, g := range row.Guards {
		// A count reads the object under its name.
		if renamed && (g.Risk != nil || g.Stops == guard.Deliveries || g.Kind == guard.SubjectRemoval) {
			besides |= cmp.Or(topology.SetOf(g.Fields...)&row.Changed, row.Changed)
		}
	}
	if former := row.Migration.Former; renamed && slices.ContainsFunc(p.Rows, func(other *Row) bool {
		return other.ID == former && other.Verdict != verdict.Release || other != row && other.Migration != nil && other.Migration.Former == former
	}) {
		return []reason.Reason{reason.FormerNameInUse.About(former)}
	}
	if besides != 0 {
		return []reason.Reason{reason.MigrationNotAlone.In(besides)}
	}
	if renamed && p.hasCost(row.ID) {
		return []reason.Reason{reason.RenameCosts}
	}
	if renamed && row.ID.Kind != topology.KindStream && row.ID.IsStream() {
		return p.checkRenamedStore(row)
	}
	return nil
}

// checkRenamedStore requires that the subjects which come with a store's new name are free.
func (p *planner) checkRenamedStore(row *Row) (refusals []reason.Reason) {
	for _, claimed := range row.New.Subjects {
		p.requireCapturers(row, claimed)
		for _, name := range slices.Sorted(maps.Keys(p.Observation.Streams)) {
			if other := p.Observation.Streams[name].Stream(); other != nil && subject.OverlapsAny(other.Subjects, claimed) {
				refusals = append(refusals, reason.SubjectsOverlap.About(topology.StreamID(name)))
			}
		}
	}
	return refusals
}

// checkOwnOrigins requires that what the stream copies is kept for it while it copies nothing.
func (p *planner) checkOwnOrigins(row *Row) (refusals []reason.Reason) {
	for _, source := range row.KeptOrigins() {
		if source.External == nil {
			p.requireStream(row, source.Name)
		}
		origin := p.Observation.Stream(source.Name).Stream()
		if source.External != nil || source.Consumer != nil || !origin.Retains(topology.RetentionLimits) || !p.resultingStream(source.Name).Retains(topology.RetentionLimits) {
			refusals = append(refusals, reason.OriginCannotWait.About(topology.IDOfStream(source.Name)))
		}
	}
	// A source finds its position in the messages that it brought, and other retentions remove some from among those.
	if len(row.Old.Sources) > 0 && !keepsByLimits(row.Change) {
		refusals = append(refusals, reason.NoProcedure.In(topology.SetOf(stream.Sources, stream.Retention)))
	}
	return refusals
}

func keepsByLimits(c guard.Change) bool {
	return c.Old.Retains(topology.RetentionLimits) && c.New.Retains(topology.RetentionLimits)
}

// checkReaders finds the streams that copy this one. A mirror goes on by its sequences; a source has to be told where.
func (p *planner) checkReaders(row *Row) (refusals []reason.Reason) {
	m, name := row.Migration, row.Migration.Former.Stream()
	for _, copied := range (estate{planner: p, asker: row}).Copies(name) {
		if !slices.Contains(localOrigins(copied.Old), name) {
			continue
		}
		reader, seen := p.byStream[copied.Old.Name], p.Observation.Stream(copied.Old.Name)
		isMirror := copied.Old.Mirror != nil
		throughConsumer := slices.ContainsFunc(copied.Old.Origins(), func(s topology.Source) bool { return s.Name == name && s.Consumer != nil })
		switch {
		case m.Former != row.ID, !keepsByLimits(row.Change), throughConsumer, !isMirror && (row.Old.Mirror != nil || copied.Old.Sealed || guard.RefusesWhenFull(copied.Old)):
			refusals = append(refusals, reason.CopyCannotFollow.About(copied.ID))
		case isMirror:
			m.Mirrors = append(m.Mirrors, copied.Old.Name)
		case reader != nil && reader.Object != nil && !reader.External() && reader.Verdict == verdict.InSync && seen.Decoded.UnknownSet == 0:
			m.Readers = append(m.Readers, copied.Old.Name)
		case reader != nil && reader.Writes():
			refusals = append(refusals, reason.CopyChangesToo.About(copied.ID))
		default:
			refusals = append(refusals, reason.CopyNotOurs.About(copied.ID))
		}
	}
	for _, reader := range row.Object.RemoteReaders {
		if !reader.Mirrors || m.Former != row.ID || !keepsByLimits(row.Change) {
			refusals = append(refusals, reason.CopyElsewhere.About(reader.ID).With(reader.Binding))
		}
	}
	return refusals
}

// checkInactivity requires that a durable consumer can be kept from expiring for as long as it is stopped.
func (p *planner) checkInactivity(row *Row) []reason.Reason {
	durable := func(c *live.Consumer) bool { return c.Consumer().Durable() }
	if (procedure.CapsInactivity(row.Old) || procedure.CapsInactivity(row.New)) && slices.ContainsFunc(p.requireConsumersOf(row, row.Migration.Former.Stream()), durable) {
		return []reason.Reason{reason.ConsumersWouldExpire}
	}
	return nil
}

// checkCarried requires that each durable consumer, anyone's, can be made again on the successor as it is.
func (p *planner) checkCarried(row *Row) (refusals []reason.Reason) {
	m, means := row.Migration, procedure.MeansOf(row.Migration.Kind, p.server)
	var seen []*live.Consumer
	var configs []*topology.Consumer
	for _, c := range p.requireConsumersOf(row, m.Former.Stream()) {
		if c.Consumer().Durable() {
			seen, configs = append(seen, c), append(configs, topology.Normal(c.Consumer()))
		}
	}
	for i, c := range seen {
		config := configs[i]
		misfit := slices.IndexFunc(topology.CheckConsumer(config, row.New), func(p topology.Problem) bool { return p.Severity != topology.Tolerated }) >= 0
		// A pin is no part of the normal form, and a workqueue takes no consumer that has one.
		misfit = misfit || row.New.Retains(topology.RetentionWorkQueue) && c.Consumer().OptStartSeq > 0
		pinned := means == procedure.ByMirror && procedure.NeedsPin(config, config, row.New, p.server)
		dropped := means == procedure.ByStash && (config.MemStorage || config.Replicas > 0 && config.Replicas < row.Old.Replicas)
		switch {
		case misfit || c.Decoded.UnknownSet > 0 || row.Alters(stream.ConsumerLimits) && exceeds(config, row.New.ConsumerLimits, p.server) || m.Former != row.ID && row.ID.Kind != topology.KindStream:
			refusals = append(refusals, reason.ConsumerDoesNotFit.About(c.ID))
		// What a pinned consumer has yet to process can only be bounded, so a count of it could grow past its approval.
		case dropped, pinned && (topology.Owner(c.Config) == "" || p.hasCost(c.ID)):
			refusals = append(refusals, reason.ConsumerCannotMove.About(c.ID).With(topology.V2_15.String()))
		case pinned:
			m.Pinned = append(m.Pinned, c.ID)
		}
	}
	for _, clash := range topology.CheckWorkqueue(row.New, configs) {
		refusals = append(refusals, reason.ConsumerDoesNotFit.About(seen[clash.Index].ID))
	}
	if limit := row.New.MaxConsumers; limit > 0 && int64(len(seen)) > limit {
		refusals = append(refusals, reason.ConsumerDoesNotFit.About(seen[limit].ID))
	}
	return refusals
}

func (p *planner) hasCost(id topology.ID) bool {
	return p.byID[id] != nil && slices.ContainsFunc(p.byID[id].Guards, func(g guard.Raised) bool { return g.Risk != nil })
}

// checkWorkqueueUncopied requires that all which a workqueue holds is unacknowledged, since its consumer starts again at
// the first message. One that is copied keeps a message until each copy has acknowledged it too.
func (p *planner) checkWorkqueueUncopied(row *Row) (refusals []reason.Reason) {
	if !row.New.Retains(topology.RetentionWorkQueue) {
		return nil
	}
	for _, copied := range (estate{planner: p, asker: row}).Copies(row.ID.Parent) {
		if slices.Contains(localOrigins(copied.Old), row.ID.Parent) {
			refusals = append(refusals, reason.CopyHoldsMessages.About(copied.ID))
		}
	}
	return refusals
}

// checkConsumerMigration keeps opt_start_seq out of a consumer that an application creates, whose call would then fail.
func (p *planner) checkConsumerMigration(row *Row) []reason.Reason {
	switch {
	case !procedure.NeedsPin(row.OldConsumer, row.NewConsumer, row.New, p.server):
	case row.Mark != "":
		row.Migration.Pinned = []topology.ID{row.ID}
	case procedure.NeedsPin(row.OldConsumer, row.NewConsumer, row.New, topology.V2_14):
		return []reason.Reason{reason.StartNotOurs}
	default:
		return []reason.Reason{reason.MigrationNeedsServer.With(topology.V2_14.String())}
	}
	return nil
}

// migrationObstacles returns what stands in a migration's way for the moment.
func (p *planner) migrationObstacles(row *Row) (obstacles []reason.Reason) {
	original := p.Observation.Stream(row.Migration.Former.Stream())
	// A replica that is only behind often is so for an instant. The migration waits for it.
	if original.Cluster.Offline+row.Cluster.Offline > 0 || original.Cluster.Moving {
		obstacles = append(obstacles, reason.ReplicaUnhealthy)
	}
	if tier, _ := p.tier(max(row.Old.Replicas, row.New.Replicas)); row.ID.IsStream() {
		if tier.MaxStreams > 0 && tier.Streams+2 > tier.MaxStreams {
			obstacles = append(obstacles, reason.NoRoomToMigrate.With("the account may not have two more streams"))
		}
		room := procedure.Room(original, row.New)
		for _, storage := range slices.Sorted(maps.Keys(room)) {
			if pool := tier.Pool(storage); pool.Max > 0 && max(pool.Used, pool.Reserved)+room[storage]*row.New.Replicas > pool.Max {
				obstacles = append(obstacles, reason.NoRoomToMigrate.With("the account has too little "+storage+" storage left"))
			}
		}
	}
	return obstacles
}
