package apply_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

// pairsVariable names the environment variable that sets how many pairs are tried.
const pairsVariable = "NATSCONTRACT_TEST_PAIRS"

// pair is a random topology, a random change to it, and what is known of both.
type pair struct {
	seed           int
	stream, origin string
	old, new       *topology.Definitions
	retire         []topology.ID
	memory         history.Memory
	filled         time.Time

	before holdings
	// outcome is nil unless the change was applied.
	outcome *plan.Outcome
}

func TestRandomChangesCostNoMoreThanThePlanSays(t *testing.T) {
	t.Parallel()
	const batchSize = 50
	total, err := strconv.Atoi(cmp.Or(os.Getenv(pairsVariable), "300"))
	must(t, err)
	var mu sync.Mutex
	counts := map[string]int{}
	count := func(what string) {
		mu.Lock()
		defer mu.Unlock()
		counts[what]++
	}
	t.Cleanup(func() {
		t.Log(counts)
		if counts["pairs"] < total {
			return
		}
		for what, percent := range map[string]int{"update": 25, "guard-required": 15, "migration-required": 5, "lost messages": 1} {
			if counts[what]*100 < percent*total {
				t.Errorf("%d of %d pairs count as %q, want %d%% or more", counts[what], total, what, percent)
			}
		}
	})
	for first := 0; first < total; first += batchSize {
		t.Run(fmt.Sprint("from ", first), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			var pairs []*pair
			for seed := first; seed < min(first+batchSize, total); seed++ {
				pairs = append(pairs, drawPair(seed, s.server()))
			}
			for _, step := range []func(*pair, *site, func(string)){(*pair).build, (*pair).change, (*pair).verify} {
				for _, p := range pairs {
					step(p, s, count)
				}
				s.letCopiesCatchUp(pairs)
			}
			s.restart()
			for _, p := range pairs {
				if p.outcome != nil && p.new.Backing(p.stream).Stream().Storage != topology.StorageMemory {
					p.verify(s, func(string) {})
				}
			}
		})
	}
}

func drawPair(seed int, server topology.Version) *pair {
	g := topologytest.New(uint64(seed), server)
	p := &pair{seed: seed, stream: fmt.Sprint("S", seed), origin: fmt.Sprint("O", seed)}
	for p.old == nil || len(p.old.Check())+len(p.new.Check()) > 0 {
		if seed%10 == 0 {
			p.drawBuckets(g)
		} else {
			p.drawStreams(g)
		}
	}
	return p
}

func (p *pair) drawBuckets(g *topologytest.Generator) {
	name := fmt.Sprint("b", p.seed)
	bucket := func() *topology.Definitions {
		options := g.Bucket(name)
		options.Storage, options.Mirror, options.Sources = "", nil, nil
		o := &topology.Object{ID: options.ID(), Authority: topology.ByContract, Contract: ours}
		o.Config, o.Declared, _ = topology.Lower(options, topologytest.Written(options))
		return &topology.Definitions{Objects: []*topology.Object{o}}
	}
	p.stream, p.old, p.new = topology.BucketPrefix+name, bucket(), bucket()
}

func (p *pair) drawStreams(g *topologytest.Generator) {
	origin := &topology.Stream{Name: p.origin, Subjects: []string{topologytest.Prefix(p.origin) + ".>"}, AllowDirect: g.IntN(2) == 0,
		Retention: topologytest.Pick(g, topology.RetentionLimits, topology.RetentionLimits, topology.RetentionWorkQueue)}
	stream := g.Stream(p.stream, p.origin)
	consumers := []*topology.Consumer{g.Consumer("c", stream), g.Consumer("d", stream)}[:topologytest.Pick(g, 1, 1, 2)]
	p.old, p.retire = definitionsOf(origin, stream, consumers), nil

	kind, before := g.IntN(20), stream
	if kind < 12 {
		stream = g.ChangedStream(stream, p.origin)
	}
	switch {
	case kind == 0 || kind == 19:
		p.retire = []topology.ID{topology.ConsumerID(p.stream, "c")}
		consumers[0] = g.Consumer("e", stream)
	case kind == 1 || kind == 18:
		consumers = append(consumers, g.Consumer("e", stream))
	case kind >= 10:
		consumers[0] = g.ChangedConsumer(consumers[0], before)
	}
	p.new = definitionsOf(origin, stream, consumers)
	if o := topologytest.Pick(g, p.new.Objects...); g.IntN(5) == 0 {
		// Whatever the old contract declared of this field stays as it is.
		o.Ignore = o.Ignore.With(topologytest.Pick(g, o.Config.Table().Fields[2:]...))
	}
}

func definitionsOf(origin, stream *topology.Stream, consumers []*topology.Consumer) *topology.Definitions {
	d := &topology.Definitions{}
	add := func(id topology.ID, config topology.Config) {
		d.Objects = append(d.Objects, &topology.Object{ID: id, Authority: topology.ByContract, Contract: ours, Config: config, Declared: topologytest.Written(config)})
	}
	add(topology.StreamID(origin.Name), origin)
	add(topology.StreamID(stream.Name), stream)
	for _, c := range consumers {
		add(topology.ConsumerID(stream.Name, c.DurableName), c)
	}
	d.Sort()
	return d
}

func (p *pair) failf(s *site, format string, args ...any) {
	s.Helper()
	lines := []string{fmt.Sprintf(format, args...)}
	for i, d := range []*topology.Definitions{p.old, p.new} {
		for _, o := range d.Objects {
			lines = append(lines, fmt.Sprintf("%s %s, ignoring %v", []string{"old", "new"}[i], topology.Encode(o.Config), o.Config.Table().Names(o.Ignore)))
		}
	}
	s.Errorf("pair %d: %s", p.seed, strings.Join(lines, "\n"))
}

// run applies definitions, with every guard approved whatever it costs.
func (p *pair) run(s *site, d *topology.Definitions, retire []topology.ID) *plan.Outcome {
	s.Request = plan.Request{Definitions: plantest.Stored(s, d), Memory: p.memory, Retire: retire}
	for token := range s.approve().Approvals.Tokens {
		s.Approvals.Tokens[token] = guard.AnyCost
	}
	outcome := s.apply()
	p.memory = s.Memory
	return outcome
}

func (p *pair) build(s *site, _ func(string)) {
	if outcome := p.run(s, p.old, nil); !outcome.Succeeded() {
		p.failf(s, "creating failed: %s", report.Failure(outcome, report.AllValues))
		s.FailNow()
	}
	p.filled = time.Now()
	for _, o := range p.old.Objects {
		if stream := o.Stream(); stream != nil {
			s.publishTo(stream)
		}
	}
	for _, o := range p.old.Objects {
		if consumer := o.Consumer(); consumer != nil {
			s.progress(p.stream, consumer)
		}
	}
}

// publishTo offers a stream 40 messages, of which its limits may refuse some.
func (s *site) publishTo(stream *topology.Stream) {
	subjects := []string{stream.Name}
	for _, tail := range []string{"a.x", "a.y", "b.x", "c", "{a}.z"} {
		subjects = append(subjects, topologytest.Prefix(stream.Name)+"."+tail, "$KV."+strings.TrimPrefix(stream.Name, topology.BucketPrefix)+"."+tail)
	}
	subjects = slices.DeleteFunc(subjects, func(candidate string) bool { return !subject.Covers(stream.Captured(), candidate) })
	for i := 40; i > 0 && len(subjects) > 0; i-- {
		message := &nats.Msg{Subject: subjects[i*i/7%len(subjects)], Data: make([]byte, i*13%90)}
		if stream.AllowMsgCounter {
			message.Header, message.Data = nats.Header{"Nats-Incr": {"+1"}}, nil
		}
		if i > 1 || stream.NoAck {
			must(s, s.broker.Conn.PublishMsg(message))
		} else {
			_, err := s.broker.Conn.RequestMsg(message, patience)
			must(s, err)
		}
	}
}

// progress has a pull consumer take some messages and acknowledge most of them.
func (s *site) progress(stream string, c *topology.Consumer) {
	if c.Push() || !c.PauseUntil.IsZero() || c.ReplayPolicy == "original" {
		return
	}
	request := fmt.Appendf(nil, `{"batch":1,"no_wait":true,"group":%q}`, strings.Join(c.PriorityGroups, ""))
	for i := range 6 {
		message, err := s.broker.Conn.Request("$JS.API.CONSUMER.MSG.NEXT."+stream+"."+c.DurableName, request, 250*time.Millisecond)
		if err != nil || message.Reply == "" {
			return
		}
		if i != 3 && i != 5 && c.AckPolicy != topology.AckNone {
			must(s, message.AckSync(nats.AckWait(patience)))
		}
		if c.PriorityPolicy == "pinned_client" {
			return
		}
	}
}

// letCopiesCatchUp gives mirrors and sources a while to fill. Some never do, and no check depends on it.
func (s *site) letCopiesCatchUp(pairs []*pair) {
	deadline := time.Now().Add(400 * time.Millisecond)
	tick := time.Tick(20 * time.Millisecond)
	for _, p := range pairs {
		for time.Now().Before(deadline) {
			info := s.info(p.stream)
			if !slices.ContainsFunc(append(info.Get("sources").Array(), info.Get("mirror")), func(source gjson.Result) bool {
				return source.Get("name").Str == p.origin && (source.Get("active").Int() < 0 || source.Get("lag").Int() > 0)
			}) {
				break
			}
			<-tick
		}
	}
}

// holdings is what a pair has on the broker.
type holdings struct {
	sequences map[uint64]bool
	last      uint64
	origin    uint64
	// owed holds, by consumer, the messages that it has yet to process.
	owed map[string]uint64
}

func (p *pair) holdings(s *site) holdings {
	info, err := s.broker.Request("STREAM.INFO."+p.stream, `{"deleted_details":true}`)
	if err != nil {
		p.failf(s, "the stream is gone: %v", err)
	}
	h := holdings{sequences: map[uint64]bool{}, last: info.Get("state.last_seq").Uint(), origin: s.messages(p.origin), owed: map[string]uint64{}}
	for sequence := max(info.Get("state.first_seq").Uint(), 1); sequence <= h.last; sequence++ {
		h.sequences[sequence] = true
	}
	for _, deleted := range info.Get("state.deleted").Array() {
		delete(h.sequences, deleted.Uint())
	}
	consumers, _ := s.broker.Request("CONSUMER.LIST."+p.stream, nil)
	for _, c := range consumers.Get("consumers").Array() {
		// A consumer with one attempt gives up on what it delivered as time passes.
		if c.Get("config.max_deliver").Int() != 1 {
			h.owed[c.Get("name").Str] = c.Get("num_ack_pending").Uint()
		}
		// For these consumers the server counts what is pending in one way while it runs, and in another at a restart.
		if c.Get("config.deliver_policy").Str != "last_per_subject" && !c.Get("config.opt_start_seq").Exists() && !strings.Contains(c.Get("config.filter_subjects").Raw, "*.x") {
			h.owed[c.Get("name").Str] += c.Get("num_pending").Uint()
		}
	}
	return h
}

func (p *pair) change(s *site, count func(string)) {
	p.before = p.holdings(s)
	outcome := p.run(s, p.new, p.retire)
	worst := verdict.InSync
	for _, row := range outcome.Plan.Rows {
		rank := []verdict.Verdict{verdict.InSync, verdict.Create, verdict.Update, verdict.GuardRequired, verdict.Blocked, verdict.MigrationRequired, verdict.Unobserved}
		if slices.Index(rank, row.Verdict) > slices.Index(rank, worst) {
			worst = row.Verdict
		}
	}
	count("pairs")
	count(string(worst))
	switch {
	case outcome.Succeeded():
		p.outcome = outcome
	case outcome.Proceeds() || len(s.writes()) > 0 || worst != verdict.Blocked && worst != verdict.MigrationRequired:
		p.failf(s, "the apply failed after %v: %s", s.writes(), report.Failure(outcome, report.AllValues))
	default:
		p.verifyRefusal(s, outcome.Plan, count)
	}
}

// verifyRefusal sends a migration to the server, which must refuse it too, unless it is known to pretend.
func (p *pair) verifyRefusal(s *site, refused *plan.Plan, count func(string)) {
	for _, row := range refused.Where((*plan.Row).Refused) {
		pretends := row.Alters(topology.OfStream.FirstSeq, topology.OfConsumer.MemStorage, topology.OfConsumer.DeliverGroup)
		if row.Verdict == verdict.Blocked {
			count("blocked: " + row.Reasons[0].Code)
		}
		if row.Verdict != verdict.MigrationRequired || pretends {
			continue
		}
		config, err := row.Resolution.UpdateRequest(row.Live.Raw, ours, row.Object)
		must(s, err)
		api, body := "STREAM.UPDATE."+p.stream, string(config)
		if !row.ID.IsStream() {
			api, body = "CONSUMER.CREATE."+p.stream+"."+row.ID.Name, fmt.Sprintf(`{"stream_name":%q,"action":"update","config":%s}`, p.stream, config)
		}
		if _, err := s.broker.Request(api, body); err == nil {
			p.failf(s, "the server accepts what the plan refuses:\n%s", explain(refused))
		}
	}
}

func (p *pair) verify(s *site, count func(string)) {
	if p.outcome == nil {
		return
	}
	s.Request = plan.Request{Definitions: plantest.Stored(s, p.new), Memory: p.memory}
	second, _ := s.plan()
	inMemory := func(name string) bool {
		row := second.Row(topology.ConsumerID(p.stream, name))
		return row != nil && row.Verdict == verdict.Create && row.Object.Consumer().MemStorage
	}
	for _, row := range second.Rows {
		if (row.Writes() || row.Refused()) && !inMemory(row.ID.Name) {
			p.failf(s, "the second plan is not empty:\n%s", explain(second))
			return
		}
	}

	var removed, drained, skipped uint64
	for _, cost := range p.outcome.Losses {
		removed, drained, skipped = removed+messagesOf(cost.Removed), drained+messagesOf(cost.Drained), skipped+messagesOf(cost.Skipped)
	}
	after, old := p.holdings(s), p.old.Backing(p.stream).Stream()
	if len(old.Origins()) == 0 && after.origin+drained < p.before.origin {
		p.failf(s, "the origin went from %d to %d messages, and %d were predicted to go", p.before.origin, after.origin, drained)
	}
	// Limits that the change did not touch go on removing messages as time passes and late copies arrive.
	aged := func(stream *topology.Stream) bool { return stream.MaxAge > 0 && time.Since(p.filled) > stream.MaxAge }
	if after.last > p.before.last && (len(old.Origins()) > 0 || old.NoAck) || aged(old) || aged(p.new.Backing(p.stream).Stream()) {
		count("loss not compared")
		return
	}
	// A consumer kept in memory does not survive the restart, and then nobody wants its messages.
	if p.new.Backing(p.stream).Stream().Retention == topology.RetentionInterest && slices.ContainsFunc([]string{"c", "d", "e"}, inMemory) {
		return
	}
	lost := maps.Clone(p.before.sequences)
	maps.DeleteFunc(lost, func(sequence uint64, _ bool) bool { return after.sequences[sequence] })
	if len(lost) > 0 {
		count("lost messages")
	}
	if uint64(len(lost)) > removed {
		p.failf(s, "%d messages were lost, and %d predicted:\n%s", len(lost), removed, explain(p.outcome.Plan))
	}
	for name, owed := range p.before.owed {
		if after.owed[name]+removed+skipped < owed && !inMemory(name) {
			p.failf(s, "consumer %s had %d messages to process and has %d, and %d were predicted to go:\n%s",
				name, owed, after.owed[name], removed+skipped, explain(p.outcome.Plan))
		}
	}
}

func messagesOf(cost guard.Cost) uint64 {
	messages, _ := cost.Messages()
	return messages
}
