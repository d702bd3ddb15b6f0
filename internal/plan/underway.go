package plan

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// While a migration is under way its stream is fenced, absent or half made, and its consumers are stopped. The rows of
// all that are judged from the journal instead.

// mayBeUnderWay reports whether a row has to know of the journals. One whose object is there as usual does not.
func (p *planner) mayBeUnderWay(row *Row) bool {
	inHand := func(seen *live.Object) bool {
		return seen.State == live.NotFound || seen.State == live.Present && procedure.InHand(seen.Config)
	}
	// An application's create-or-update call erases a migration's mark with the owner's.
	erased := slices.Contains(row.Notes, reason.MarkVanished)
	// A cluster fails to describe a stream whose restore broke off.
	failed := row.ID.IsStream() && row.Status.State == live.Failed
	return row.Verdict != verdict.Release && (row.Migration != nil || erased || failed || inHand(&p.Observation.Stream(row.ID.Stream()).Object) ||
		row.ID.Kind == topology.KindConsumer && inHand(p.Observation.Object(row.ID)))
}

// readJournals returns the migrations under way, by the names of the streams that they have in hand.
func (p *planner) readJournals(askers []*Row) map[string]*procedure.Intent {
	read, asked := p.Observation.Capturing[procedure.JournalSubjects]
	if !asked {
		if read = p.everyStream(); !read.Known() {
			read, p.Unread.Capturing = live.NotRead, append(p.Unread.Capturing, procedure.JournalSubjects)
		}
	}
	journals := map[string]*procedure.Intent{}
	for _, seen := range p.Observation.Streams {
		if !procedure.IsJournal(seen.Stream()) {
			continue
		}
		in, err := procedure.IntentOf(seen.Stream())
		if err != nil {
			read = live.Status{State: live.Mismatch, Reason: seen.Stream().Name + ": " + err.Error()}
			continue
		}
		journals[in.From.Name], journals[in.To.Name] = in, in
	}
	for _, row := range askers {
		if row.Status.Known() { // Any other is unobserved as it is.
			p.require(row, read, reason.JournalsUnread)
		}
	}
	return journals
}

// judgeUnderWay sets aside the rows that a migration has in hand. Those that take one up come back in resume.
func (p *planner) judgeUnderWay() {
	askers := p.Where(p.mayBeUnderWay)
	if len(askers) == 0 {
		return
	}
	journals, takers := p.readJournals(askers), map[*procedure.Intent]*Row{}
	for _, name := range slices.Sorted(maps.Keys(journals)) {
		if in := journals[name]; name == in.From.Name {
			takers[in] = p.takeUp(in)
		}
	}
	for _, row := range p.Rows {
		in := journals[row.ID.Stream()]
		if row.ID.IsStream() && row.Status.State == live.Present && in == nil {
			in = journals[procedure.MarkOf(row.Live.Config).Stream]
		}
		switch taker := takers[in]; {
		case row.Verdict == verdict.Release, row == taker:
		case in == nil || in.Kind == procedure.Consumer && row.ID != in.ID && row.ID != in.Former && row.Migration == nil:
			p.judgeStrayMark(row)
		case row.Verdict == verdict.Held:
			row.setAside(row.Reasons[0])
		case p.resumed[taker] != nil:
			row.setAside(reason.MovesWith.About(taker.ID))
		default:
			row.setAside(reason.MigrationUnderWay.About(in.ID))
		}
	}
}

// setAside forgets what a row was taken for.
func (r *Row) setAside(why reason.Reason) {
	*r = Row{
		Change: guard.Change{ID: r.ID, Managed: r.Managed, Server: r.Server}, Object: r.Object, Live: r.Live, Key: r.Key,
		Status: live.Status{State: live.Present}, Verdict: why.Verdict, Reasons: []reason.Reason{why}, UnderWay: true,
	}
}

// judgeStrayMark takes off a mark that a run left just before or after its journal.
func (p *planner) judgeStrayMark(row *Row) {
	if row.Verdict == verdict.InSync && row.Key == nil && !row.External() && procedure.MarkOf(row.Live.Config).Role != procedure.Absent {
		row.Strays = true
		row.write(topology.Update)
	}
}

// takeUp returns the row that declares the object of a migration, if there is one, and judges which way that goes on.
func (p *planner) takeUp(in *procedure.Intent) *Row {
	row := p.byID[in.ID]
	if row == nil || row.Object == nil {
		row = p.byID[in.Former]
	}
	if row == nil || row.Object == nil || row.External() {
		return nil
	}
	if row.Verdict == verdict.Held {
		row.setAside(row.Reasons[0])
		return row
	}
	var from, to topology.Config = in.From, in.To
	probe := &Row{Change: guard.Change{ID: row.ID, Managed: row.Managed}, Object: row.Object}
	if in.Kind == procedure.Consumer {
		from, to, probe.Old, probe.New = in.FromConsumer, in.ToConsumer, in.From, in.From
	}
	context, past := p.context(probe, row.ID)
	declares := func(id topology.ID, config topology.Config) bool {
		r, owner := row.Object.Resolve(config, context, past), topology.Owner(config)
		return id == row.ID && r.Changed|r.Undeclared == 0 && (owner == "" || owner == row.Object.Contract)
	}
	back := !declares(in.ID, to)
	if back && !declares(in.Former, from) {
		row.setAside(reason.MigrationDiffers)
		return row
	}
	row.setAside(reason.MovesWith.About(row.ID))
	resumed := *row
	resumed.Migration, resumed.Reasons = &Migration{Kind: in.Kind, Former: in.Former, Begun: in, Back: back}, []reason.Reason{reason.Unfinished}
	if from = procedure.Renamed(from, in.Former, in.ID); back {
		from, to, resumed.Reasons[0] = procedure.Renamed(to, in.ID, in.Former), procedure.Renamed(from, in.ID, in.Former), reason.RollsBack
	}
	resumed.Resolution = row.Object.Resolve(to, context, past)
	resumed.Resolution.Have, resumed.Resolution.LeftToServer = topology.Normal(from), to.Table().ServerChosen()&^row.Object.Declared
	resumed.Verdict, resumed.Action, resumed.Mark = verdict.MigrationRequired, topology.Update, topology.Owner(to)
	resumed.Changed, resumed.Old, resumed.New = topology.Diff(resumed.Resolution.Have, topology.Normal(to)), in.From, in.From
	if resumed.takeConfigs(); !back {
		resumed.Migrates = true
		// If the migration has to begin again, it counts again, against the number that it began with.
		resumed.Guards = guard.OnObject(resumed.Change)
	}
	resumed.Digest, resumed.Approved = history.Digest(in.Key, resumed.Reasons[0].Code), true
	p.resumed[row] = &resumed
	return row
}

// resume brings back the rows that take a migration up, ahead of all other writes. They were held meanwhile: their
// checks were made when they began, and whatever needs them has to wait.
func (p *planner) resume() {
	var wave []Step
	for _, row := range p.Where(func(r *Row) bool { return p.resumed[r] != nil }) {
		*row = *p.resumed[row]
		wave = append(wave, migrationStep(row))
	}
	if len(wave) > 0 && !slices.ContainsFunc(p.Rows, (*Row).Unapprovable) {
		p.Waves = slices.Insert(p.Waves, 0, wave)
	}
}

// carryAlong holds the consumers and keys that a rename brings to their new ids, where they are absent as yet.
func (p *planner) carryAlong() {
	for _, renamed := range p.Where(func(r *Row) bool { return r.Migration != nil && r.Migration.Former != r.ID }) {
		former := renamed.Migration.Former
		for _, row := range p.Rows {
			was, moves := FormerID(row.ID, former, renamed.ID)
			if !moves {
				continue
			}
			if row.ID.Kind == topology.KindConsumer && row != renamed {
				p.requireConsumersOf(renamed, former.Stream())
				// One that is renamed too moves under its old name, and the next plan renames it.
				if p.Observation.Consumer(was).State != live.Present && row.Object != nil {
					was.Name = row.Object.RenamedFrom
				}
				if p.Observation.Consumer(was).State != live.Present {
					continue
				}
			}
			if row != renamed {
				row.setAside(reason.MovesWith.About(renamed.ID))
			}
			if old := p.byID[was]; old != nil && old.Verdict == verdict.Release {
				old.Reasons, old.Notes = []reason.Reason{reason.RenamedTo.About(row.ID)}, nil
			}
		}
	}
}

// FormerID returns the id that an object had before one was renamed, and whether it is that one or lives in it.
func FormerID(id, former, renamed topology.ID) (topology.ID, bool) {
	switch {
	case id == renamed:
		return former, true
	case !renamed.IsStream() || id.IsStream() || id.Stream() != renamed.Stream():
		return id, false
	case id.Kind == topology.KindKey:
		return topology.KeyID(former.Name, id.Name), true
	}
	return topology.ConsumerID(former.Stream(), id.Name), true
}
