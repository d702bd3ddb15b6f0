// Package preview joins observing to planning: it reads what the planner asks for, and nothing else.
// It holds only the reader.
package preview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard/count"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Options are the settings that shape an observation.
type Options struct {
	// Timeout is the budget of one observation; zero for the default, which grows with the topology.
	Timeout time.Duration
	// Expect names a target that may replace the pinned one.
	Expect history.Expect
	// SkipIdentity says that the account is unknown by choice, not for want of credentials.
	SkipIdentity bool
}

// Budget returns the time for observing a request.
func (o Options) Budget(request plan.Request) time.Duration {
	size := len(request.Definitions.Objects) + len(request.Retire)
	for _, object := range request.Definitions.Objects {
		size += len(object.Seeds)
	}
	return cmp.Or(o.Timeout, observe.DefaultBudget(size))
}

// Preview makes plans from one observation, so they read each object once, and agree on it.
type Preview struct {
	reader   *broker.Reader
	options  Options
	budget   time.Duration
	observer *observe.Observer
	// draft is the last one made, from which a plan may go on.
	draft *plan.Plan
}

// Begin starts a preview with the budget for a request. It sends nothing.
func Begin(reader *broker.Reader, options Options, request plan.Request) *Preview {
	budget := options.Budget(request)
	return &Preview{reader: reader, options: options, budget: budget, observer: observe.Begin(reader, budget)}
}

// Suffices reports whether the budget is enough for another request, give or take some growth.
func (v *Preview) Suffices(request plan.Request) bool {
	return v.options.Budget(request) <= v.budget+v.budget/4
}

// Draft returns a plan.Draft, which is valid until the next plan.
func (v *Preview) Draft(ctx context.Context, request plan.Request) (_ *plan.Plan, err error) {
	v.draft, err = v.build(ctx, request, plan.Draft)
	return v.draft, err
}

// Plan returns the whole plan.
func (v *Preview) Plan(ctx context.Context, request plan.Request) (*plan.Plan, error) {
	if draft := v.draft; draft != nil {
		v.draft = nil
		if p := draft.Finish(request); p != nil && p.Unread.Empty() {
			return p, nil
		}
	}
	return v.build(ctx, request, plan.Build)
}

// build plans until nothing is left unread. A read gives whatever it is asked for a status, so that ends.
func (v *Preview) build(ctx context.Context, request plan.Request, build func(plan.Request, *live.Observation) *plan.Plan) (*plan.Plan, error) {
	observation, err := v.observer.Read(ctx, plan.Scope(request))
	if err == nil {
		request.Memory, err = request.Memory.At(observation, v.options.Expect, v.options.SkipIdentity)
	}
	for err == nil {
		p := build(request, observation)
		if p.Unread.Empty() {
			return p, nil
		}
		_, err = v.observer.Read(ctx, p.Unread)
	}
	return nil, err
}

// Losses counts what the rows would cost, within a budget of its own.
func (v *Preview) Losses(ctx context.Context, p *plan.Plan) map[topology.ID]guard.Loss {
	ctx, cancel := context.WithTimeout(ctx, v.budget)
	defer cancel()
	return count.New(v.reader, p, v.budget).All(ctx)
}

// Inspect plans definitions without any history, and also reads the names of what they do not declare.
func Inspect(ctx context.Context, reader *broker.Reader, options Options, definitions *topology.Definitions) (*plan.Plan, error) {
	p, err := inspect(ctx, reader, options, definitions)
	if err == nil && slices.ContainsFunc(p.Rows, func(row *plan.Row) bool { return row.ID.IsStream() && p.Observation.MayBeStarting(row.ID.Stream()) }) {
		pause(ctx, startPause)
		return inspect(ctx, reader, options, definitions)
	}
	return p, err
}

func inspect(ctx context.Context, reader *broker.Reader, options Options, definitions *topology.Definitions) (*plan.Plan, error) {
	request := plan.Request{Definitions: definitions}
	v := Begin(reader, options, request)
	p, err := v.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	v.readProgress(ctx, p)
	_, err = v.observer.Read(ctx, p.UndeclaredScope())
	return p, err
}

// readProgress adds what the journals say. One that cannot be read leaves its row without.
func (v *Preview) readProgress(ctx context.Context, p *plan.Plan) {
	ctx, cancel := context.WithTimeout(ctx, v.budget)
	defer cancel()
	p.Progress = map[topology.ID]procedure.Progress{}
	for _, row := range p.Where(func(r *plan.Row) bool { return r.Migration != nil && r.UnderWay }) {
		in := row.Migration.Begun
		message, err := v.reader.Message(ctx, p.Observation.Stream(in.JournalName()), broker.MessageQuery{LastBySubject: in.JournalSubject()})
		if err != nil {
			continue
		}
		if progress, err := procedure.DecodeProgress(message.Data); err == nil {
			p.Progress[row.ID] = progress
		}
	}
}

// Count counts what the guarded rows of an inspection would cost.
func Count(ctx context.Context, reader *broker.Reader, options Options, p *plan.Plan) map[topology.ID]guard.Loss {
	return Begin(reader, options, p.Request).Losses(ctx, p)
}

// startPause is long enough for a copy to connect, and flowPause for one that flows to advance or have heartbeats.
const startPause, flowPause = 1500 * time.Millisecond, 4 * time.Second

func pause(ctx context.Context, d time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	<-ctx.Done()
}

// ObserveCopies reads the streams that definitions declare, and then waits until a second read can tell whether
// their copies advance.
func ObserveCopies(ctx context.Context, reader *broker.Reader, options Options, definitions *topology.Definitions) (*live.Observation, error) {
	var scope live.Scope
	for _, o := range definitions.Objects {
		if o.ID.IsStream() {
			scope.Add(o.ID)
		}
	}
	observation, err := observe.Begin(reader, options.Budget(plan.Request{Definitions: definitions})).Read(ctx, scope)
	if err == nil {
		pause(ctx, flowPause)
	}
	return observation, err
}
