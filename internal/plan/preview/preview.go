// Package preview joins observation to planning: it reads what the planner asks for, and nothing else.
// It holds only the reader.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard/count"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Options are the settings that shape a look.
type Options struct {
	// Timeout is the budget of one pass; zero for the default, which grows with the topology.
	Timeout time.Duration
	// Expect names a target that may replace the pinned one.
	Expect history.Expect
	// SkipIdentity says that the account is unknown by choice, not for want of credentials.
	SkipIdentity bool
}

// Budget returns the time for one pass over a request.
func (o Options) Budget(request plan.Request) time.Duration {
	size := len(request.Definitions.Objects) + len(request.Retire)
	for _, object := range request.Definitions.Objects {
		size += len(object.Seeds)
	}
	return cmp.Or(o.Timeout, observe.DefaultBudget(size))
}

// Look is one observation. Plans made from the same look read each object once, and agree on it.
type Look struct {
	reader  *broker.Reader
	options Options
	budget  time.Duration
	pass    *observe.Observer
}

// Begin starts a look with the budget for a request. It sends nothing.
func Begin(reader *broker.Reader, options Options, request plan.Request) *Look {
	budget := options.Budget(request)
	return &Look{reader: reader, options: options, budget: budget, pass: observe.Begin(reader, budget)}
}

// Suffices reports whether the look's budget is enough for another request, give or take some growth.
func (l *Look) Suffices(request plan.Request) bool {
	return l.options.Budget(request) <= l.budget+l.budget/4
}

// Draft judges each object on its own, which is enough to tell drift.
func (l *Look) Draft(ctx context.Context, request plan.Request) (*plan.Plan, error) {
	var err error
	if request.Memory, err = l.options.memoryFor(l.reader.Target(), request.Memory); err != nil {
		return nil, err
	}
	observation, err := l.pass.Read(ctx, plan.Scope(request))
	if err != nil {
		return nil, err
	}
	if request.Memory.Elsewhere(observation) {
		if request.Memory, err = l.options.moveTo(observation.Target, request.Memory, true, false); err != nil {
			return nil, err
		}
	}
	return plan.Draft(request, observation), nil
}

// Plan returns the whole plan.
func (l *Look) Plan(ctx context.Context, request plan.Request) (*plan.Plan, error) {
	draft, err := l.Draft(ctx, request)
	if err != nil {
		return nil, err
	}
	observation, err := l.pass.Read(ctx, draft.Needs())
	for err == nil && len(draft.UnreadOrigins()) > 0 {
		_, err = l.pass.Read(ctx, live.Scope{Streams: draft.UnreadOrigins()})
	}
	if err != nil {
		return nil, err
	}
	return draft.Finish(observation), nil
}

// Costs counts what the guarded rows would cost, within a budget of its own.
func (l *Look) Costs(ctx context.Context, p *plan.Plan) map[topology.ID]plan.Cost {
	ctx, cancel := context.WithTimeout(ctx, l.budget)
	defer cancel()
	return count.NewCounter(l.reader, p).CountAll(ctx)
}

// Inspect plans definitions without any history, and also reads the names of what they do not declare.
func Inspect(ctx context.Context, reader *broker.Reader, options Options, definitions *topology.Definitions) (*plan.Plan, error) {
	request := plan.Request{Definitions: definitions}
	look := Begin(reader, options, request)
	p, err := look.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	_, err = look.pass.Read(ctx, p.UndeclaredScope())
	return p, err
}

// memoryFor returns the memory that holds for a target: the same for the pinned one, none for one that
// expect names in its place, and an error for any other.
func (o Options) memoryFor(target live.Target, memory plan.Memory) (plan.Memory, error) {
	account, place := memory.Target.Differs(target)
	// Credentials that went missing lead to the server's default account.
	account = account || !o.SkipIdentity && target.Account == "" && memory.Target != nil && memory.Target.Account != ""
	if !account && !place {
		return memory, nil
	}
	return o.moveTo(target, memory, account, place)
}

// moveTo starts afresh on a target that differs in its account, its place or both, if expect names what differs.
func (o Options) moveTo(target live.Target, memory plan.Memory, account, place bool) (plan.Memory, error) {
	accountNamed := !account || o.Expect.Account != ""
	placeNamed := !place || o.Expect.Domain != ""
	if accountNamed && placeNamed {
		return plan.Memory{}, nil
	}
	way := "name the new target in the provider's expect (account, domain)"
	if account && target.Account == "" || place && target.Domain == "" {
		way = "remove the resource from the state with `terraform state rm`, which deletes nothing"
	}
	return memory, fmt.Errorf("%w: this topology was applied to %s, but the provider now reaches %s. Check the servers, credentials and domain. "+
		"To move on purpose, %s; its history then starts afresh", history.ErrWrongTarget, memory.Target.Describe(), new(plan.PinOf(target)).Describe(), way)
}
