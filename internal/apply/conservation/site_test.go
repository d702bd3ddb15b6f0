package conservation_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const (
	requestTimeout = 20 * time.Second
	// connectTimeout is how long a new copy may take to reach its origin.
	connectTimeout = 5 * time.Second
	// reconnectTimeout covers two of the server's checks, ten seconds apart, for an origin that has fallen silent.
	reconnectTimeout = 25 * time.Second
)

// errNotBuilt says that the provider or the server refused a generated estate, which is no fault of either.
var errNotBuilt = errors.New("the estate was refused")

// site is one estate in an account of its own, with the provider and the applications connected to it.
type site struct {
	pace
	estate estate

	provider *broker.Conn
	memory   history.Memory
	// tap is set in the run that has traffic during its change, and times that.
	tap *testbroker.Tap

	client     *nats.Conn
	subjects   []string
	readers    map[topology.ID]*reader
	subscriber *nats.Subscription
	messages   map[position]stamped

	// taken is when readers took the messages that they hold, if they hold any.
	published, applied, taken time.Time
	vanished                  map[string]time.Time
}

// step is everything that was seen around one change, or around the same moment in a twin that is spared it.
type step struct {
	estate estate
	// outcome is nil in a twin. approved holds the numbers that the plan offered for each guarded row.
	outcome  *plan.Outcome
	approved map[topology.ID]approval
	// configsChanged is set if a refused apply left any config other than it was.
	configsChanged bool
	// traces is what migrations left behind.
	traces []string

	// The streams are read before the change, after it, and after the probe round that follows.
	before, after, probed map[topology.ID]holding
	// answers are to the probe round, and inFlight to what was published during the apply.
	answers, inFlight map[tag]answer
	// processed counts what each consumer's reader has finished since the estate was built, and processedBefore until the change.
	processed, processedBefore map[topology.ID]map[tag]int
	republished                map[topology.ID]map[tag]int
}

// abort carries an error out of a site's goroutine, where a test may not call Fatal.
type abort struct{ err error }

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// play builds a sequence's estate. Run n takes it through n of the changes, and then through one step without a change
// if any is left. The busyRun makes the first change only, under traffic.
func play(ctx context.Context, q sequence, run int, server *testbroker.Server, p pace) (steps []step, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			aborted, ok := recovered.(abort)
			if !ok {
				panic(recovered)
			}
			err = aborted.err
		}
	}()
	s := &site{
		pace: p, subjects: subjectsOf(q.estate),
		readers: map[topology.ID]*reader{}, messages: map[position]stamped{}, vanished: map[string]time.Time{},
	}
	url, account := server.URL(), account(q.seed, run)
	s.client = must(nats.Connect(url, nats.UserInfo(account, account), nats.Timeout(requestTimeout), nats.SyncQueueLen(wholeBacklog)))
	defer s.client.Close()
	if run == busyRun {
		s.tap = must(testbroker.NewTap(server))
		defer s.tap.Close()
		url, q.changes = s.tap.URL(), q.changes[:1]
	}
	settings := broker.Settings{Servers: []string{url}}
	settings.User, settings.Password = account, account
	s.provider = must(broker.Connect(ctx, settings))
	defer s.provider.Close()

	s.build(ctx, q.estate)
	s.age()
	for i, c := range q.changes[:min(run+1, len(q.changes))] {
		steps = append(steps, s.step(ctx, i, c, i < run))
	}
	return steps, nil
}

func (s *site) build(ctx context.Context, e estate) {
	if outcome, _ := s.apply(ctx, e); !outcome.Succeeded() {
		check(fmt.Errorf("%w: %s", errNotBuilt, report.Failure(outcome, report.AllValues)))
	}
	for _, id := range sortedIDs(e.undeclared) {
		api, body := "STREAM.CREATE."+id.Name, withName(id, e.undeclared[id])
		if !id.IsStream() {
			api, body = "CONSUMER.CREATE."+id.Parent+"."+id.Name, fields{"stream_name": id.Parent, "config": body}
		}
		if refusal := s.request(api, encode(body)).Get("error"); refusal.Exists() {
			check(fmt.Errorf("%w: %s: %s", errNotBuilt, id, refusal))
		}
	}
	s.subscriber = must(s.client.SubscribeSync("out.>"))
	s.attachReaders()
	s.settle(nil)
}

// age gives the streams a past: messages that were processed, ids that were used, first messages that are gone, and a gap.
func (s *site) age() {
	restore := s.shortenWindows()
	s.publish("old")
	s.drain()
	restore()
	for i, info := range s.streams() {
		// A stream may deny either request, or hold too little. Every third stream keeps its whole past.
		if first := info.Get("state.first_seq").Uint(); (i+len(s.readers))%3 > 0 {
			s.request("STREAM.PURGE."+nameOf(info), fmt.Sprintf(`{"seq":%d}`, first+2))
			s.request("STREAM.MSG.DELETE."+nameOf(info), fmt.Sprintf(`{"seq":%d,"no_erase":true}`, first+3))
		}
	}
}

// shortenWindows stands for the minutes after which A and B have forgotten a round's ids, so that their histories can
// hold an id twice. It spares a server before 2.14, where a copy may stall at that.
func (s *site) shortenWindows() (restore func()) {
	var configs []gjson.Result
	if !must(topology.ParseVersion(s.client.ConnectedServerVersion())).Before(topology.V2_14) {
		for _, info := range s.streams() {
			if config := info.Get("config"); (nameOf(info) == streamA.Name || nameOf(info) == streamB.Name) && config.Get("duplicate_window").Int() > int64(shortWindow) {
				configs = append(configs, config)
				s.update(nameOf(info), encode(with(config.Value().(fields), "duplicate_window", shortWindow)))
			}
		}
	}
	return func() {
		s.outwaitWindows()
		for _, config := range configs {
			s.update(config.Get("name").Str, config.Raw)
		}
	}
}

func (s *site) update(stream, config string) {
	if refusal := s.request("STREAM.UPDATE."+stream, config).Get("error"); refusal.Exists() {
		check(fmt.Errorf("updating %s: %s", stream, refusal))
	}
}

func (s *site) step(ctx context.Context, number int, c change, applies bool) step {
	st := step{estate: s.estate, processed: map[topology.ID]map[tag]int{}}
	s.publish(fmt.Sprint("backlog", number))
	s.leavePending()
	if c.vanishes.Name != "" {
		// What is lost with the stream is not the provider's doing, so nobody is left waiting for any of it.
		if s.drain(); applies {
			s.vanish(c.vanishes.Name)
		}
	}
	if s.retryWait > 0 {
		s.settleCopies()
	}
	st.before, st.processedBefore = s.holdings(), map[topology.ID]map[tag]int{}
	for id, r := range s.readers {
		st.processedBefore[id] = maps.Clone(r.processed)
	}
	st.after = st.before
	if applies {
		s.change(ctx, c, &st)
		st.after = s.holdings()
	}
	s.drain()
	s.republished()

	st.answers = s.publish(fmt.Sprint("probe", number))
	s.settleCopies()
	st.probed = s.holdings()
	s.drain()
	st.republished = s.republished()
	for id, r := range s.readers {
		if id.Parent != c.vanishes.Name || s.estate.declared[id] != nil {
			st.processed[id] = maps.Clone(r.processed)
		}
	}
	return st
}

func (s *site) vanish(stream string) {
	s.request("STREAM.DELETE."+stream, "")
	s.vanished[stream] = time.Now()
	clear(s.messages)
	// A consumer that is made again is another consumer, and starts from nothing.
	for id, r := range s.readers {
		if id.Parent == stream {
			clear(r.processed)
		}
	}
}

func (s *site) change(ctx context.Context, c change, st *step) {
	for id, edit := range c.edits {
		// The server keeps a delivery subject for as long as a subscriber is bound to it.
		if r := s.readers[id]; r != nil && r.pushed() && edit["deliver_subject"] != nil && edit["deliver_subject"] != r.inbox.Subject {
			r.stop()
			s.settle(nil)
		}
	}
	if c.timed {
		// Every stored message is then past the new age, so the plan's count still holds at apply.
		time.Sleep(shortLife)
	}
	configs := s.configs()
	if s.tap != nil {
		traffic := s.startTraffic()
		defer func() { st.inFlight = traffic.stop() }()
	}
	st.outcome, st.approved = s.apply(ctx, s.estate.after(c))
	st.configsChanged = !st.outcome.Proceeds() && s.configs() != configs
	s.followMigrations(st.outcome)
	st.traces = s.traces(ctx, st.outcome)
	s.attachReaders()
	if c.timed {
		time.Sleep(2 * shortLife)
	}
	s.settleCopies()
}

// approval is the most messages that a row may cost, and the most of those that may be unprocessed.
type approval struct{ lost, unprocessed int64 }

// apply does what a user does: it plans, accepts what the plan offers, and applies. About half of the estates do so
// with tokens, and the others with allow.
func (s *site) apply(ctx context.Context, e estate) (*plan.Outcome, map[topology.ID]approval) {
	request := plan.Request{Definitions: e.definitions(), Memory: s.memory, Retire: e.retire}
	options := apply.Options{Options: preview.Options{Timeout: requestTimeout}, CopyWait: 4 * time.Second}
	// No reader acknowledges during an apply, so there is no drain to wait for.
	options.Migration = migrate.Options{Drain: 20 * time.Millisecond, PullWait: requestTimeout}
	look := preview.Begin(s.provider.Reader(), options.Options, request)
	p := must(look.Plan(ctx, request))
	approved := map[topology.ID]approval{}
	request.Approvals.Tokens, request.Approvals.Migrations = map[string]int64{}, map[string]int64{}
	for id, loss := range look.Losses(ctx, p) {
		lost, counted := loss.Total().Messages()
		// Traffic moves a guard's count, and one message too many refuses the apply.
		row := p.Row(id)
		counted = counted && (s.tap == nil || len(row.Guards) == 0)
		unprocessed, _ := loss.TotalUnprocessed().Messages()
		if approved[id] = (approval{int64(lost), int64(unprocessed)}); !counted {
			approved[id] = approval{guard.AnyCost, guard.AnyCost}
		}
		if row.Migration != nil {
			if s.unhurried || len(row.Migration.Mirrors) == 0 {
				request.Approvals.Migrations[row.Token()] = approved[id].lost
			}
			continue
		}
		if !counted || len(request.Definitions.Objects)%2 == 0 {
			request.Approvals.Tokens[row.Token()] = approved[id].lost
			continue
		}
		request.Approvals.Standing = append(request.Approvals.Standing, guard.Allowance{
			Guards: report.Guards(row), IDs: guard.MatchIDs([]string{id.String()}), MaxLost: &lost, MaxUnprocessed: &unprocessed,
		})
	}
	outcome := must(apply.Run(ctx, s.provider, request, p.Review(), options))
	if outcome.Proceeds() {
		s.memory = outcome.Memory()
	}
	if outcome.Succeeded() {
		s.estate = e
	}
	s.applied = time.Now()
	return outcome, approved
}
