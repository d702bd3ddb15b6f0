package apply_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

const (
	ours = plantest.Ours
	// patience is used up only by a failing test.
	patience = time.Minute
)

func id(t testing.TB, text string) topology.ID {
	t.Helper()
	return plantest.ID(t, text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is one topology on one broker: the inputs of its resource, and what it remembers between runs.
type site struct {
	*testing.T
	plan.Request
	broker   *testbroker.Broker
	tap      *testbroker.Tap
	settings broker.Settings
	options  apply.Options
	conn     *broker.Conn
	saved    guard.Review
	// migrates makes approve fill migrate too.
	migrates bool
}

func newSite(t *testing.T, options ...testbroker.Option) *site {
	t.Helper()
	return siteOn(t, testbroker.Start(t, options...))
}

func siteOn(t *testing.T, b *testbroker.Broker) *site {
	t.Helper()
	s := &site{T: t, broker: b, tap: b.Tap(t)}
	s.settings.Servers, s.options.Timeout = []string{s.tap.URL()}, patience
	t.Cleanup(s.disconnect)
	return s
}

// withUsers configures the account APP with the user "admin" and others, each with its name for a password.
func withUsers(jetstream, users string) []testbroker.Option {
	return []testbroker.Option{
		testbroker.Config(fmt.Sprintf(`accounts {
			APP {jetstream: %s, users: [{user: admin, password: admin}, %s]}
			OTHER {jetstream: enabled, users: [{user: other, password: other}]}
			SYS {}
		}
		system_account: SYS`, jetstream, users)),
		testbroker.Admin(nats.UserInfo("admin", "admin")),
	}
}

func denying(subjects ...string) string {
	list, _ := json.Marshal(subjects)
	return fmt.Sprintf("{user: limited, password: limited, permissions: {publish: {deny: %s}}}", strings.ReplaceAll(string(list), `\u003e`, ">"))
}

func (s *site) as(user string) *site {
	s.disconnect()
	s.settings.User, s.settings.Password = user, user
	return s
}

func (s *site) connect() *broker.Conn {
	s.Helper()
	if s.conn == nil {
		var err error
		s.conn, err = broker.Connect(s.Context(), s.settings)
		must(s, err)
	}
	return s.conn
}

func (s *site) disconnect() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

func (s *site) restart() {
	s.Helper()
	s.disconnect()
	must(s, s.broker.Restart())
}

func (s *site) declare(text string) *site {
	s.Helper()
	s.Definitions = plantest.Define(s, text)
	return s
}

func (s *site) retire(ids ...string) *site {
	s.Retire = nil
	for _, text := range ids {
		s.Retire = append(s.Retire, id(s, text))
	}
	return s
}

func (s *site) hold(ids ...string) *site {
	s.Hold = map[topology.ID]string{}
	for _, text := range ids {
		s.Hold[id(s, text)] = "an incident"
	}
	return s
}

func (s *site) plan() (*plan.Plan, map[topology.ID]guard.Loss) {
	s.Helper()
	look := preview.Begin(s.connect().Reader(), s.options.Options, s.Request)
	p, err := look.Plan(s.Context(), s.Request)
	must(s, err)
	return p, look.Losses(s.Context(), p)
}

// approve does what a user does who pastes the lines that a plan prints.
func (s *site) approve() *site {
	s.Helper()
	p, costs := s.plan()
	s.Approvals.Tokens = offered(p, costs)
	if s.migrates {
		s.Approvals.Migrations = s.Approvals.Tokens
	}
	return s
}

// offered returns the lines for approvals that a plan prints.
func offered(p *plan.Plan, losses map[topology.ID]guard.Loss) map[string]int64 {
	tokens := map[string]int64{}
	for id, loss := range losses {
		if messages, counted := loss.Total().Messages(); counted {
			tokens[p.Row(id).Token()] = int64(messages)
		} else {
			tokens[p.Row(id).Token()] = guard.AnyCost
		}
	}
	return tokens
}

// save keeps a plan for the next apply, which otherwise reviews one just before it starts.
func (s *site) save() *site {
	s.Helper()
	p, _ := s.plan()
	s.saved = p.Review()
	return s
}

func (s *site) tryApply() (*plan.Outcome, error) {
	s.Helper()
	reviewed := s.saved
	if s.saved = nil; reviewed == nil {
		// This plan goes around the tap, whose hooks are meant for the apply.
		settings := s.settings
		settings.Servers = []string{s.broker.URL()}
		direct, err := broker.Connect(s.Context(), settings)
		must(s, err)
		defer direct.Close()
		if p, err := preview.Begin(direct.Reader(), s.options.Options, s.Request).Plan(s.Context(), s.Request); err == nil {
			reviewed = p.Review()
		}
	}
	conn := s.connect()
	s.tap.Reset()
	outcome, err := apply.Run(s.Context(), conn, s.Request, reviewed, s.options)
	if err == nil && outcome.Proceeds() {
		s.remember(outcome.Memory())
	}
	return outcome, err
}

func failureOf(o *plan.Outcome, id topology.ID) string {
	if o.Failed[id].Code == "" {
		return ""
	}
	return report.Sentences(id.Kind, o.Failed[id])[0]
}

func (s *site) remember(memory history.Memory) {
	s.Helper()
	encoded, err := memory.Encode()
	must(s, err)
	s.Memory, err = history.Decode(encoded)
	must(s, err)
}

func (s *site) apply() *plan.Outcome {
	s.Helper()
	outcome, err := s.tryApply()
	must(s, err)
	return outcome
}

// converge applies, requires success and an empty second plan, and returns what was written, in order.
func (s *site) converge() []string {
	s.Helper()
	if outcome := s.apply(); !outcome.Succeeded() {
		s.Fatalf("the apply failed: %s", report.Failure(outcome, report.AllValues))
	}
	writes := s.writes()
	s.Approvals.Tokens = nil
	settled := s.wantSettled()
	applied, _ := json.Marshal(s.Memory)
	if refreshed, _ := json.Marshal(settled.Refreshed()); string(refreshed) != string(applied) {
		s.Fatalf("a refresh turns the memory\n%s\ninto\n%s", applied, refreshed)
	}
	return writes
}

func (s *site) writes() (writes []string) {
	for _, subject := range s.tap.Writes() {
		writes = append(writes, strings.TrimPrefix(subject, "$JS.API."))
	}
	return writes
}

func (s *site) wantSettled() *plan.Plan {
	s.Helper()
	p, _ := s.plan()
	if p.HasWork() {
		s.Fatalf("the plan is not empty:\n%s", explain(p))
	}
	return p
}

// wantRefusal applies, and requires that to end before any write.
func (s *site) wantRefusal() *plan.Outcome {
	s.Helper()
	outcome := s.apply()
	if outcome.Proceeds() || len(s.writes()) > 0 {
		s.Fatalf("the apply was not refused, and wrote %v:\n%s", s.writes(), explain(outcome.Plan))
	}
	return outcome
}

// wantPlan compares the rows that are not in sync with lines of an id, a verdict, any guards and, for a
// guarded row, the number to approve: =N where that is exact, <=N where it is a bound, and ? where it is unknown. What
// follows " ~ " must be in the row's explanation or the plan's warnings.
func (s *site) wantPlan(lines ...string) *plan.Plan {
	s.Helper()
	p, costs := s.plan()
	var got, want []string
	for _, row := range p.Rows {
		if row.Verdict != verdict.InSync {
			got = append(got, summary(row, costs[row.ID]))
		}
	}
	for _, line := range lines {
		line, why, _ := strings.Cut(line, " ~ ")
		want = append(want, line)
		if row := p.Row(id(s, strings.Fields(line)[0])); row != nil && !strings.Contains(report.Why(row, report.AllValues)+warnings(p, costs), why) {
			s.Errorf("%s does not say %q:\n%s\n%s", row.ID, why, explain(p), warnings(p, costs))
		}
	}
	if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		s.Fatalf("the plan is\n%s\nwant\n%s\nin full\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), explain(p))
	}
	return p
}

func warnings(p *plan.Plan, losses map[topology.ID]guard.Loss) (text string) {
	for _, notice := range report.Warnings(p, losses, report.AllValues) {
		text += "\n" + notice.Summary + "\n" + notice.Detail
	}
	return text
}

func summary(row *plan.Row, cost guard.Loss) string {
	if row.Verdict != verdict.GuardRequired {
		return fmt.Sprint(row.ID, " ", row.Verdict)
	}
	total, number := cost.Total(), "?"
	if messages, counted := total.Messages(); total.IsExact() {
		number = fmt.Sprint("=", messages)
	} else if counted {
		number = fmt.Sprint("<=", messages)
	}
	return fmt.Sprintf("%s %s %s", row.ID, strings.Join(report.Guards(row), " "), number)
}

func explain(p *plan.Plan) string {
	var lines []string
	for _, row := range p.Rows {
		if row.Verdict != verdict.InSync {
			lines = append(lines, row.ID.String()+" "+report.Explanation(row, report.AllValues))
		}
	}
	return strings.Join(lines, "\n")
}

func (s *site) wantWrites(got []string, want ...string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Fatalf("wrote %q, want %q", got, want)
	}
}

// fill publishes count messages, to each of subjects in turn.
func (s *site) fill(count int, subjects ...string) {
	s.Helper()
	for i := range count {
		s.broker.Fill(s, subjects[i%len(subjects)], 1)
	}
}

// waitForPending returns once the consumers of a stream, which have taken nothing yet, have counted its messages.
// The server acknowledges a publish before they have.
func (s *site) waitForPending(stream string) {
	s.Helper()
	testbroker.Eventually(s, "the consumers of "+stream+" to count their messages", func() error {
		stored := s.broker.Must(s, "STREAM.INFO."+stream, `{"subjects_filter":">"}`).Get("state.subjects").Map()
		for _, c := range s.broker.Must(s, "CONSUMER.LIST."+stream, nil).Get("consumers").Array() {
			var config topology.Consumer
			_, err := topology.Decode(c.Get("config").Raw, &config)
			must(s, err)
			var want uint64
			for name, count := range stored {
				if len(config.Filters()) == 0 || subject.Covers(config.Filters(), name) {
					want += count.Uint()
				}
			}
			if got := c.Get("num_pending").Uint(); got < want && !config.Direct && !config.Sourcing {
				return fmt.Errorf("%s has %d of %d", config.Name, got, want)
			}
		}
		return nil
	})
}

// consume takes messages from a pull consumer and acknowledges the first of them.
func (s *site) consume(stream, name string, taken, acknowledged int) {
	s.Helper()
	consumer, err := s.broker.JS.Consumer(s.Context(), stream, name)
	must(s, err)
	batch, err := consumer.Fetch(taken)
	must(s, err)
	for message := range batch.Messages() {
		if taken--; acknowledged > 0 {
			acknowledged--
			must(s, message.DoubleAck(s.Context()))
		}
	}
	if taken != 0 {
		s.Fatalf("%s delivered %d messages too few", name, taken)
	}
}

func (s *site) info(stream string) gjson.Result {
	s.Helper()
	return s.broker.Must(s, "STREAM.INFO."+stream, nil)
}

// messages counts what a stream holds; one that is absent holds none.
func (s *site) messages(stream string) uint64 {
	reply, _ := s.broker.Request("STREAM.INFO."+stream, nil)
	return reply.Get("state.messages").Uint()
}

// wantMessages waits for a count, since servers copy and remove messages in the background.
func (s *site) wantMessages(stream string, want uint64) {
	s.Helper()
	testbroker.Eventually(s, "the message count of "+stream, func() error {
		if got := s.messages(stream); got != want {
			return fmt.Errorf("it is %d, want %d", got, want)
		}
		return nil
	})
}

// edit changes fields of a live stream or consumer by hand.
func (s *site) edit(object, fields string) {
	s.Helper()
	var config, changes map[string]any
	must(s, yaml.Unmarshal([]byte(fields), &changes))
	id := id(s, object)
	info, update := "STREAM.INFO."+id.Stream(), "STREAM.UPDATE."+id.Stream()
	body := any(&config)
	if !id.IsStream() {
		info, update = "CONSUMER.INFO."+id.Parent+"."+id.Name, "CONSUMER.CREATE."+id.Parent+"."+id.Name
		body = map[string]any{"stream_name": id.Parent, "action": "update", "config": &config}
	}
	must(s, json.Unmarshal([]byte(s.broker.Must(s, info, nil).Get("config").Raw), &config))
	maps.Copy(config, plantest.InNanoseconds(changes).(map[string]any))
	s.broker.Must(s, update, body)
}

func (s *site) createConsumer(stream, name, fields string) {
	s.Helper()
	s.broker.Must(s, "CONSUMER.CREATE."+stream+"."+name, fmt.Sprintf(`{"stream_name":%q,"config":{"durable_name":%q,%s}}`, stream, name, fields))
}

func (s *site) server() topology.Version {
	version, err := topology.ParseVersion(s.broker.Conn.ConnectedServerVersion())
	must(s, err)
	return version
}
