package observe

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// Deployment asks every server about itself and the accounts, and judges their exports and imports. A budget of 0 is
// the default. It fails only if the connected server does not describe itself, or ctx ends.
//
// Nothing says how many servers there are. It ends once every server that another names has answered, and waits a
// fifth of the budget for those that have not.
func Deployment(ctx context.Context, monitor *broker.Monitor, budget time.Duration, accounts []account.Account) (*deployment.Deployment, error) {
	if budget == 0 {
		budget = DefaultBudget(len(accounts))
	}
	began := time.Now()
	budgeted, cancel := context.WithTimeout(ctx, budget)
	defer cancel()

	var own varz
	switch err := monitor.Ask(budgeted, broker.Query{ServerID: monitor.ServerID(), Endpoint: broker.Varz}, &own); {
	case errors.Is(err, broker.ErrNoAnswer):
		return nil, errors.New("the server does not answer monitoring requests; connect as a user of the system account")
	case err != nil:
		return nil, fmt.Errorf("cannot ask the server about itself: %w", err)
	}
	s := &survey{monitor: monitor, accounts: accounts, own: own, asked: map[string]bool{own.Server.ID: true}}
	first := s.readServer(budgeted, own)
	s.reports, s.outbound = []deployment.Report{first}, first.Outbound
	gaps := s.readOthers(budgeted, budget/5)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d := deployment.Assemble(began, s.reports, gaps)
	d.Entries = d.Check(accounts)
	return d, nil
}

// survey is one observation of a deployment.
type survey struct {
	monitor  *broker.Monitor
	accounts []account.Account
	// own describes the connected server, and outbound names the clusters that it has gateways to.
	own      varz
	outbound map[string]bool

	mu      sync.Mutex
	asked   map[string]bool // by server id
	reports []deployment.Report
}

// readOthers reads each server that announces itself within the wait.
func (s *survey) readOthers(ctx context.Context, wait time.Duration) (gaps []deployment.Gap) {
	listening, stop := context.WithTimeout(ctx, wait)
	defer stop()
	if s.whole() {
		return nil
	}
	var reads conc.WaitGroup
	err := s.monitor.Discover(listening, func(decode func(any) error) {
		reads.Go(func() {
			var v varz
			if err := decode(&v); err != nil {
				s.locked(func() { gaps = append(gaps, gapOf(deployment.PartServer, "", err)) })
				return
			}
			known := false
			if s.locked(func() { known, s.asked[v.Server.ID] = s.asked[v.Server.ID], true }); known {
				return
			}
			report := s.readServer(ctx, v)
			s.locked(func() {
				if s.reports = append(s.reports, report); s.whole() {
					stop()
				}
			})
		})
	})
	reads.Wait()
	if err != nil {
		gaps = append(gaps, gapOf(deployment.PartServer, "", err))
	}
	return gaps
}

func (s *survey) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// whole reports whether no further server can answer: each that is known has named its neighbours, and all have answered.
func (s *survey) whole() bool {
	if len(s.reports) < len(s.asked) {
		return false
	}
	for _, r := range s.reports {
		for _, gap := range r.Gaps {
			if gap.Part != deployment.PartStreams {
				return false
			}
		}
	}
	return len(deployment.Silent(s.reports)) == 0
}

func gapOf(part deployment.Part, server string, err error) deployment.Gap {
	gap := deployment.Gap{Part: part, Server: server, Cause: deployment.Failed, Reason: err.Error()}
	switch {
	case errors.Is(err, broker.ErrDenied):
		gap.Cause = deployment.Denied
	case broker.ClassOf(err) == broker.Absent:
		gap.Cause = deployment.Absent
	case errors.Is(err, broker.ErrNotSent) && broker.ClassOf(err) == broker.Transient && !errors.Is(err, broker.ErrClosed):
		gap.Cause, gap.Reason = deployment.Unreached, outOfTime.Reason
	case broker.ClassOf(err) == broker.Transient:
		gap.Cause = deployment.Unreached
	}
	return gap
}
