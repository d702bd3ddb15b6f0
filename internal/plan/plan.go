// Package plan turns definitions and an observation into rows with verdicts, and a schedule of writes. It is pure: no
// I/O and no clock. Verdicts follow from configs alone, never from message counts, so that traffic cannot change a plan.
package plan

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
)

// Request is what the user asks for.
type Request struct {
	Definitions *topology.Definitions
	// Memory is what earlier applies left; the zero value where there were none.
	Memory    history.Memory
	Approvals guard.Approvals
	// Hold maps an id to the reason for leaving it alone.
	Hold      map[topology.ID]string
	Retire    []topology.ID
	AdoptFrom []string
}

// Plan is one row for each object that is declared, released or retired.
type Plan struct {
	Request     Request
	Observation *live.Observation
	// Rows are in the order of their ids.
	Rows []*Row
	// Waves are the writes. Each wave waits for the one before; the steps within one are independent.
	Waves [][]Step
	// Unused names the inputs that match nothing.
	Unused []reason.Reason
	// Unread is what some rows rest on and nobody has tried to read. They are unobserved until a plan is built with it.
	Unread live.Scope
	// Progress holds how far the migrations under way have come. Only an inspection reads that.
	Progress map[topology.ID]procedure.Progress

	byID     map[topology.ID]*Row
	byStream map[string]*Row
	// consumers holds the consumer rows of each stream.
	consumers map[string][]*Row
	server    topology.Version
	// unfinished is what made a draft, if every read that it rests on gave an answer.
	unfinished *planner
}

// planner holds what only the making of a plan needs.
type planner struct {
	*Plan
	order order
	// heldWith holds the rows that are held because one that they need is.
	heldWith map[topology.ID]reason.Reason
	// unseen holds, by row, the reads that it rests on and that gave no answer.
	unseen map[*Row][]reason.Reason
	// resumed holds, for a row that takes a migration up, what it becomes once the other rows are judged.
	resumed map[*Row]*Row
	// The rest is worked out on first use.
	contracts   map[string]bool
	copies      map[string][]string
	graph       *flow.Graph
	listings    map[string]listing
	everyStream func() live.Status
}

// Draft judges each object on its own, which is enough to tell drift. It has no waves, so it cannot be applied.
func Draft(request Request, observation *live.Observation) *Plan {
	p := draft(request, observation, map[topology.ID]reason.Reason{})
	if p.refuseUnseen(); len(p.unseen) == 0 && p.Unread.Empty() {
		p.unfinished = p
	}
	return p.Plan
}

// Build also judges the rows against each other and the rest of the account, and schedules the writes.
func Build(request Request, observation *live.Observation) *Plan {
	return draft(request, observation, map[topology.ID]reason.Reason{}).finish()
}

// Finish uses a draft up to give what Build would. It gives nil unless that is the draft of this very request.
func (p *Plan) Finish(request Request) *Plan {
	unfinished := p.unfinished
	if p.unfinished = nil; unfinished == nil || request.Definitions != p.Request.Definitions || !reflect.DeepEqual(request, p.Request) {
		return nil
	}
	return unfinished.finish()
}

func (p *planner) finish() *Plan {
	held := len(p.heldWith)
	// Other rows were judged as if a newly held one were written, so they are judged again.
	if p.checkTogether(); len(p.heldWith) > held {
		return draft(p.Request, p.Observation, p.heldWith).finish()
	}
	p.addDigests()
	p.resume()
	p.findUnused()
	return p.Plan
}

func draft(request Request, observation *live.Observation, heldWith map[topology.ID]reason.Reason) *planner {
	objects := request.Definitions.Objects
	p := &planner{heldWith: heldWith, resumed: map[*Row]*Row{}, Plan: &Plan{
		Request: request, Observation: observation, server: observation.Server(), Rows: make([]*Row, 0, len(objects)),
		byID: make(map[topology.ID]*Row, len(objects)), byStream: map[string]*Row{}, consumers: map[string][]*Row{},
	}}
	p.unseen, p.listings, p.everyStream = map[*Row][]reason.Reason{}, map[string]listing{}, sync.OnceValue(observation.AllStreams)
	p.order = order{needed: map[*Row][]*Row{}, given: map[*Row][]string{}}
	// A consumer's defaults and a key's fate depend on what becomes of their stream.
	var streams, consumers []*topology.Object
	for _, o := range objects {
		if o.ID.IsStream() {
			streams = append(streams, o)
		} else {
			consumers = append(consumers, o)
		}
	}
	p.addJudged(streams)
	p.addJudged(consumers)
	for _, o := range streams {
		p.addKeys(o)
	}
	p.addRemovals()
	slices.SortStableFunc(p.Rows, func(a, b *Row) int { return a.ID.Compare(b.ID) })
	p.judgeUnderWay()
	p.carryAlong()
	return p
}

func (p *planner) checkTogether() {
	writing := p.Writing()
	proposals := iter.Map(writing, func(row **Row) proposal { return p.propose(*row) })
	for i, row := range writing {
		row.raise(guard.OnEstate(row.Change, estate{planner: p, asker: row}))
		p.requireCounted(row)
		p.checkServer(row, proposals[i])
		p.checkRemoval(row)
	}
	for _, row := range p.Where(func(r *Row) bool { return r.Migration != nil }) {
		p.checkMigration(row)
	}
	p.checkOrigins()
	p.checkSubjects()
	p.checkStreamsWithConsumers()
	p.checkCapacity()
	p.refuseUnseen()
	p.linkDependents()
	waves := p.schedule()
	p.passOnToDependents()
	if !slices.ContainsFunc(p.Rows, (*Row).Unapprovable) {
		p.Waves = waves
	}
}

func (p *planner) refuseUnseen() {
	for row, reads := range p.unseen {
		if row.Verdict != verdict.Held {
			row.refuse(reads...)
		}
	}
}

func (p *planner) add(row *Row) {
	if why, held := p.Request.Hold[row.ID]; held && !row.External() {
		row.hold(reason.Held.With(why))
	} else if why, held := p.heldWith[row.ID]; held {
		row.hold(why)
	}
	p.Rows = append(p.Rows, row)
	p.byID[row.ID] = row
	switch {
	case row.ID.Kind == topology.KindConsumer:
		p.consumers[row.ID.Parent] = append(p.consumers[row.ID.Parent], row)
	case row.ID.IsStream() && (p.byStream[row.ID.Stream()] == nil || row.Action == topology.Delete):
		p.byStream[row.ID.Stream()] = row
	}
}

// Row returns the row with an id, or nil.
func (p *Plan) Row(id topology.ID) *Row { return p.byID[id] }

// Writing returns the rows that an apply would write.
func (p *Plan) Writing() []*Row { return p.Where((*Row).Writes) }

// HasWork reports whether an apply would write or refuse anything.
func (p *Plan) HasWork() bool {
	return slices.ContainsFunc(p.Rows, func(r *Row) bool { return r.Writes() || r.Refused() })
}

// Where returns the rows that pass a test.
func (p *Plan) Where(keep func(*Row) bool) (rows []*Row) {
	for _, row := range p.Rows {
		if keep(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// IDs returns the ids of some rows.
func IDs(rows []*Row) []topology.ID {
	ids := make([]topology.ID, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids
}

func (p *planner) findUnused() {
	p.findUnusedTokens(p.Request.Approvals.Tokens, verdict.GuardRequired, reason.UnusedApproval)
	p.findUnusedTokens(p.Request.Approvals.Migrations, verdict.MigrationRequired, reason.UnusedMigration)
	for _, id := range slices.SortedFunc(maps.Keys(p.Request.Hold), topology.ID.Compare) {
		if row := p.byID[id]; row == nil || row.Verdict != verdict.Held {
			p.Unused = append(p.Unused, reason.UnusedHold.About(id))
		}
	}
}

func (p *planner) findUnusedTokens(tokens map[string]int64, serves verdict.Verdict, why reason.Reason) {
	unused := maps.Clone(tokens)
	for _, row := range p.Where(func(r *Row) bool { return r.Verdict == serves }) {
		delete(unused, row.Token())
	}
	for _, token := range slices.Sorted(maps.Keys(unused)) {
		if !p.mayBeAnothers(token) {
			p.Unused = append(p.Unused, why.With(token))
		}
	}
}

// mayBeAnothers reports whether a token can be meant for another topology that shares the approvals: it names an object
// that this one never had, or one for which this one has a token of its own.
func (p *planner) mayBeAnothers(token string) bool {
	id, err := guard.TokenID(token)
	if !strings.Contains(token, "@") {
		return false
	}
	if row := p.byID[id]; row != nil {
		return row.Approved || row.External()
	}
	return err == nil && p.Request.Memory.Objects[id] == nil
}
