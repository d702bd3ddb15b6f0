package migrate_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is one topology on one broker.
type site struct {
	*testing.T
	plan.Request
	broker   *testbroker.Broker
	settings broker.Settings
	options  apply.Options
}

func newSite(t *testing.T, options ...testbroker.Option) *site {
	t.Helper()
	s := &site{T: t, broker: testbroker.Start(t, options...)}
	s.settings.Servers = s.broker.URLs()
	s.options.Timeout, s.options.Migration = time.Minute, migrate.Options{Lease: 500 * time.Millisecond, Drain: time.Second}
	s.logSteps()
	return s
}

// logSteps makes a failure tell when each step began.
func (s *site) logSteps() {
	var mu sync.Mutex
	var steps []string
	var last [2]procedure.Step
	began := time.Now()
	s.options.Migration.Observe = func(_ topology.ID, step procedure.Step, _ int) {
		mu.Lock()
		defer mu.Unlock()
		// A run that the test has given up for dead goes on naming its step.
		if step != last[0] && step != last[1] {
			steps, last = append(steps, fmt.Sprintf("%s %.1f", step, time.Since(began).Seconds())), [2]procedure.Step{step, last[0]}
		}
	}
	s.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		s.Log(strings.Join(steps, ", "))
	})
}

func (s *site) server() topology.Version {
	version, err := topology.ParseVersion(s.broker.Conn.ConnectedServerVersion())
	must(s, err)
	return version
}

// declare takes the text of plantest.Define, in which R stands for the number of servers.
func (s *site) declare(text string) *site {
	s.Helper()
	s.Definitions = plantest.Define(s, strings.ReplaceAll(text, "R!", fmt.Sprint("num_replicas: ", len(s.broker.Servers))))
	s.Approvals = guard.Approvals{}
	return s
}

func (s *site) forget() *site {
	s.Memory = history.Memory{}
	return s
}

func (s *site) connect(settings broker.Settings) *broker.Conn {
	s.Helper()
	conn, err := broker.Connect(s.Context(), settings)
	must(s, err)
	return conn
}

func (s *site) plan() (*plan.Plan, map[topology.ID]guard.Loss) {
	s.Helper()
	conn := s.connect(s.settings)
	defer conn.Close()
	view := preview.Begin(conn.Reader(), s.options.Options, s.Request)
	p, err := view.Plan(s.Context(), s.Request)
	must(s, err)
	return p, view.Losses(s.Context(), p)
}

// warnings returns what a plan prints.
func (s *site) warnings() (text string) {
	s.Helper()
	p, losses := s.plan()
	for _, notice := range report.Warnings(p, losses, report.AllValues) {
		text += notice.Summary + "\n" + notice.Detail + "\n"
	}
	return text
}

// approve pastes the lines that a plan prints, each with a number.
func (s *site) approve(limit int64) *site {
	s.Helper()
	p, _ := s.plan()
	s.Approvals = guard.Approvals{Tokens: map[string]int64{}, Migrations: map[string]int64{}}
	for _, row := range p.Where(func(r *plan.Row) bool { return r.NeedsApproval() && !r.UnderWay }) {
		if row.Migration != nil {
			s.Approvals.Migrations[row.Token()] = limit
		} else {
			s.Approvals.Tokens[row.Token()] = guard.AnyCost
		}
	}
	return s
}

// prepare plans, and returns the apply of that plan through some settings.
func (s *site) prepare(settings broker.Settings) func(context.Context) (*plan.Outcome, error) {
	s.Helper()
	p, _ := s.plan()
	conn, request, options := s.connect(settings), s.Request, s.options
	return func(ctx context.Context) (*plan.Outcome, error) {
		defer conn.Close()
		return apply.Run(ctx, conn, request, p.Review(), options)
	}
}

func (s *site) apply() *plan.Outcome {
	s.Helper()
	outcome, err := s.prepare(s.settings)(s.Context())
	must(s, err)
	if outcome.Proceeds() {
		s.Memory = outcome.Memory()
	}
	return outcome
}

func failure(o *plan.Outcome) string {
	notice := report.Failure(o, report.AllValues)
	return notice.Summary + "\n" + notice.Detail
}

// converge requires an apply to succeed, and to leave nothing to do and nothing behind.
func (s *site) converge() *plan.Outcome {
	s.Helper()
	outcome := s.apply()
	if !outcome.Succeeded() {
		s.Fatal(failure(outcome))
	}
	s.wantSettled()
	return outcome
}

func (s *site) wantSettled() {
	s.Helper()
	s.Approvals = guard.Approvals{}
	p, _ := s.plan()
	if busy := p.Where(func(r *plan.Row) bool { return r.IsWork() || r.Remade || r.UnderWay }); len(busy) > 0 {
		s.Fatalf("the plan is not empty: %v\n%s\n%s", plan.IDs(busy), plantest.Rows(p), s.warnings())
	}
	s.wantNothingLeft()
}

func (s *site) wantNothingLeft() {
	s.Helper()
	for _, stream := range s.broker.Must(s, "STREAM.LIST", nil).Get("streams").Array() {
		name := stream.Get("config.name").Str
		configs := append(s.broker.Must(s, "CONSUMER.LIST."+name, nil).Get("consumers.#.config").Array(), stream.Get("config"))
		if i := slices.IndexFunc(configs, func(config gjson.Result) bool {
			return strings.Contains(config.Raw, "NATSCONTRACT_") || strings.Contains(config.Raw, topology.MigrationKey) ||
				config.Get("max_expires").Int() == int64(procedure.ShortestPull) || config.Get("inactive_threshold").Int() == int64(procedure.NeverInactive) ||
				config.Get("pause_until").Time().Equal(procedure.Forever)
		}); i >= 0 {
			s.Fatalf("left over: %s", configs[i].Raw)
		}
	}
}

// wantFailure requires an apply to fail with some words.
func (s *site) wantFailure(words string) *plan.Outcome {
	s.Helper()
	outcome := s.apply()
	if outcome.Succeeded() || !strings.Contains(failure(outcome), words) {
		s.Fatalf("want a failure with %q, got\n%s", words, failure(outcome))
	}
	return outcome
}

// at runs a hook once, as a step begins.
func (s *site) at(step procedure.Step, hook func()) *site {
	var ran atomic.Bool
	earlier := s.options.Migration.Observe
	s.options.Migration.Observe = func(id topology.ID, now procedure.Step, percent int) {
		if earlier != nil {
			earlier(id, now, percent)
		}
		if now == step && !ran.Swap(true) {
			hook()
		}
	}
	return s
}

func (s *site) info(stream string) gjson.Result {
	s.Helper()
	return s.broker.Must(s, "STREAM.INFO."+stream, nil)
}

// stored returns the text of each message of a stream, with its subject, time and headers, by sequence.
func (s *site) stored(stream string) map[uint64]storedMessage {
	s.Helper()
	conn := s.connect(s.settings)
	defer conn.Close()
	seen, err := conn.Reader().Stream(s.Context(), stream)
	must(s, err)
	messages := map[uint64]storedMessage{}
	for m, err := range conn.Reader().Scan(s.Context(), seen, seen.FirstSeq, seen.LastSeq) {
		must(s, err)
		messages[m.Sequence] = storedMessage{m.Subject, string(m.Data), strings.Join(m.Header["Note"], "") + strings.Join(m.Header["Nats-TTL"], ""), m.Time.UnixNano()}
	}
	return messages
}

type storedMessage struct {
	subject, data, header string
	time                  int64
}
