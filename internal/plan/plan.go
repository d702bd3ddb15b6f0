// Package plan turns definitions and observations into classified, ordered rows. It is pure: no I/O
// and no clock. Verdicts follow from configs alone, never from message counts, so that ordinary
// traffic cannot change a plan.
package plan

import (
	"slices"

	txt "github.com/natscontract/terraform-provider-natscontract/internal/report/text"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Request is what the user asks for.
type Request struct {
	Definitions *topology.Definitions
	// Memory is what earlier applies left; the zero value where there were none.
	Memory Memory
	// Approvals maps a token to the most messages that may be lost.
	Approvals map[string]uint64
	// Hold maps an id to the reason for leaving it alone.
	Hold      map[topology.ID]string
	Retire    []topology.ID
	AdoptFrom []string
	// Forced approves every row, whatever it costs. Only Destruction sets it.
	Forced bool
}

// Plan is one row for each object that is declared, released or retired.
type Plan struct {
	Request     Request
	Observation *live.Observation
	// Rows are in the order of their ids.
	Rows []*Row
	// Waves are the writes. Each wave waits for the one before; the steps within one are independent.
	Waves [][]Step
	// Unused holds sentences about inputs that match nothing.
	Unused []string

	byID     map[topology.ID]*Row
	byStream map[string]*Row
	// consumers holds the consumer rows of each stream.
	consumers map[string][]*Row
	// contracts holds the ids that are ours, once owns has needed them.
	contracts map[string]bool
	server    topology.Version
}

// Draft judges each object on its own. The observation must cover Scope(request).
func Draft(request Request, observation *live.Observation) *Plan {
	objects := request.Definitions.Objects
	p := &Plan{
		Request: request, Observation: observation, server: serverVersion(observation), Rows: make([]*Row, 0, len(objects)),
		byID: make(map[topology.ID]*Row, len(objects)), byStream: map[string]*Row{}, consumers: map[string][]*Row{},
	}
	// A consumer's defaults and a key's fate depend on what becomes of their stream.
	for _, o := range objects {
		if o.ID.IsStream() {
			p.add(p.judge(o))
		}
	}
	for _, o := range objects {
		if !o.ID.IsStream() {
			p.add(p.judge(o))
		}
		p.addKeys(o)
	}
	p.addRemovals()
	slices.SortFunc(p.Rows, func(a, b *Row) int { return a.ID.Compare(b.ID) })
	return p
}

// Finish judges the rows against each other and their surroundings, and orders the writes. The
// observation must extend the draft's by Needs.
func (p *Plan) Finish(observation *live.Observation) *Plan {
	p.Observation = observation
	order := newOrder()
	for _, row := range p.Rows {
		if row.Writes() {
			p.checkServer(row)
			p.checkOrigins(row)
			p.checkDroppedOrigins(row)
		}
		p.checkCopiesCanRead(row)
		if row.Writes() && row.Key != nil {
			p.checkKey(row)
		}
	}
	p.checkCycles(order)
	p.checkSubjects(order)
	p.checkStreamsWithConsumers(order)
	p.checkCapacity()
	p.checkRemovals()
	p.passOnToDependents(order)
	for _, row := range p.Rows {
		p.seal(row)
	}
	p.Waves = order.waves(p.Rows)
	p.findUnused()
	return p
}

// Build plans against an observation that already holds everything.
func Build(request Request, observation *live.Observation) *Plan {
	return Draft(request, observation).Finish(observation)
}

func (p *Plan) add(row *Row) {
	if reason, held := p.Request.Hold[row.ID]; held && !row.External() {
		row.hold(reason)
	}
	p.Rows = append(p.Rows, row)
	p.byID[row.ID] = row
	switch {
	case row.ID.Kind == topology.KindConsumer:
		p.consumers[row.ID.Parent] = append(p.consumers[row.ID.Parent], row)
	case row.ID.IsStream() && (p.byStream[row.ID.Stream()] == nil || row.Action == Delete):
		p.byStream[row.ID.Stream()] = row
	}
}

// Row returns the row with an id, or nil.
func (p *Plan) Row(id topology.ID) *Row { return p.byID[id] }

// Rescales reports whether an apply changes the replicas of the stream with a name.
func (p *Plan) Rescales(stream string) bool {
	row := p.byStream[stream]
	return row != nil && row.Writes() && row.changes("num_replicas")
}

// Refused returns the rows that stop an apply before its first write.
func (p *Plan) Refused() []*Row { return p.filter((*Row).Refused) }

// Writing returns the rows that an apply would write.
func (p *Plan) Writing() []*Row { return p.filter((*Row).Writes) }

// HasWork reports whether an apply would write or refuse anything.
func (p *Plan) HasWork() bool {
	return slices.ContainsFunc(p.Rows, func(r *Row) bool { return r.Writes() || r.Refused() })
}

// IDs returns the ids of some rows.
func IDs(rows []*Row) []topology.ID {
	ids := make([]topology.ID, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids
}

func (p *Plan) filter(keep func(*Row) bool) []*Row {
	var rows []*Row
	for _, row := range p.Rows {
		if keep(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (p *Plan) findUnused() {
	used := map[string]bool{}
	for _, row := range p.Rows {
		used[row.Token()] = true
	}
	for token := range p.Request.Approvals {
		if token == "" || !used[token] {
			p.Unused = append(p.Unused, "approvals: "+txt.Quote(token)+" approves nothing in this plan. A token is spent by its apply, and lapses when the object or its contract changes. Remove it.")
		}
	}
	for id := range p.Request.Hold {
		if row := p.byID[id]; row == nil || row.Verdict != verdict.Held {
			p.Unused = append(p.Unused, "hold: "+id.String()+" is not an object that this topology manages. Check the id, or remove it.")
		}
	}
	slices.Sort(p.Unused)
}
