package apply_test

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const (
	// scaleVariable gives the size of BenchmarkScale in percent of the figures below. Unset, it is 1.
	scaleVariable = "NATSCONTRACT_TEST_SCALE"

	fullKeys, fullStored, fullDeleted = 2_000_000, 5_000_000, 9_000_000

	// scalePatience allows for a server that purges or trims millions of messages.
	scalePatience = 10 * time.Minute
)

// BenchmarkScale plans and applies guarded changes to a large bucket and a large stream under a live writer, directly
// and through a leaf link. The server is a process of its own, so the memory is the provider's and the harness's.
//
//	NATSCONTRACT_TEST_SERVER=$(which nats-server) NATSCONTRACT_TEST_SCALE=100 \
//		go test ./internal/apply -run '^$' -bench Scale -benchtime 1x -timeout 1h
//
// Each change is made once, to what the one before it left. It fails if it does not apply, if more messages go than
// its bound, or if the link drops. The figures are only reported:
//
//	plan-ms        planning and counting, each of which has the default budget
//	apply-ms       the whole apply
//	read-wait-ms   the writer's longest wait during the plan, and during the apply until its first write
//	trim-wait-ms   the same from that write until the server has removed what it is going to
//	peak-MiB       the most memory that the Go runtime held during the plan
//	bound          the number to approve
//	estimate       the likely number beside it, or the bound where there is none
//	went           the messages that left the stream, with the few that the writer pushed out
func BenchmarkScale(b *testing.B) {
	if os.Getenv(testbroker.BinaryVariable) == "" {
		b.Skipf("%s must name a nats-server binary", testbroker.BinaryVariable)
	}
	percent, err := strconv.Atoi(cmp.Or(os.Getenv(scaleVariable), "1"))
	must(b, err)
	for _, route := range []string{"direct", "leaf"} {
		b.Run(route, func(b *testing.B) {
			s := newLargeSite(b, percent, route == "leaf")
			for _, change := range largeChanges {
				var figures map[string]float64
				b.Run(change.name, func(b *testing.B) {
					if figures == nil {
						figures = s.measure(b, change)
					}
					b.ReportMetric(0, "ns/op")
					for unit, figure := range figures {
						b.ReportMetric(figure, unit)
					}
				})
			}
			if route == "leaf" {
				s.wantDropSeen(b)
			}
		})
	}
}

// largeChange gives one object new fields. They stay for the later changes, unless the change is undone.
type largeChange struct {
	name, object string
	fields       func(*testing.B, *largeSite) string
	undone       bool
}

func fixedFields(text string) func(*testing.B, *largeSite) string {
	return func(*testing.B, *largeSite) string { return text }
}

// percentOfState sets a limit of stream A to a share of a figure of its state.
func percentOfState(field, figure string, percent, among int64) func(*testing.B, *largeSite) string {
	return func(b *testing.B, s *largeSite) string {
		return fmt.Sprintf("%s, %s: %d", largeStream, field, s.state(b, "A").Get(figure).Int()*percent/100/among)
	}
}

const (
	largeStream   = "subjects: [a.>], duplicate_window: 1s"
	largeSubjects = 1000
)

var largeChanges = []largeChange{
	{name: "history", object: "bucket/b", fields: fixedFields("history: 3")},
	{name: "ttl", object: "bucket/b", fields: fixedFields("history: 3, ttl: 720h")},
	{name: "narrow", object: "consumer/A/c", fields: fixedFields("filter_subjects: [a.0.*, a.1.*]")},
	{name: "widen", object: "consumer/A/d", fields: fixedFields("filter_subjects: [a.0.*, a.1.*, a.2.*]")},
	{name: "source", object: "stream/S", fields: fixedFields("subjects: [S], sources: [{name: A, filter_subject: a.0.0}]")},
	// Left in place, the age would go on to empty the stream.
	{name: "max_age", object: "stream/A", undone: true, fields: func(_ *testing.B, s *largeSite) string {
		return fmt.Sprintf("%s, max_age: %s", largeStream, time.Since(s.pause).Truncate(time.Millisecond))
	}},
	{name: "max_bytes", object: "stream/A", undone: true, fields: percentOfState("max_bytes", "bytes", 90, 1)},
	{name: "max_msgs", object: "stream/A", undone: true, fields: percentOfState("max_msgs", "messages", 95, 1)},
	{name: "max_msgs_per_subject", object: "stream/A", undone: true, fields: percentOfState("max_msgs_per_subject", "messages", 98, largeSubjects)},
	{name: "allow_msg_ttl", object: "stream/A", fields: fixedFields(largeStream + ", allow_msg_ttl: true")},
}

// largeSite is a topology on a hub, which the provider reaches through a tap on the hub or on a leaf.
type largeSite struct {
	plan.Request
	hub      *testbroker.Broker
	tap      *testbroker.Tap
	settings broker.Settings
	options  apply.Options
	// declared holds each object's fields, and position those that every consumer has besides.
	declared map[string]string
	position string
	// pause is when the oldest tenth of the stream had been written, and nothing more was for a while.
	pause time.Time
	// monitor is the address of the hub's monitoring port.
	monitor string
}

func newLargeSite(b *testing.B, percent int, throughLeaf bool) *largeSite {
	b.Helper()
	port, err := testbroker.FreePort()
	must(b, err)
	s := &largeSite{monitor: fmt.Sprint("127.0.0.1:", port)}
	s.hub = testbroker.Start(b, testbroker.Hub("hub"), testbroker.Config(fmt.Sprintf("http: %q", s.monitor)))
	entry := s.hub
	if throughLeaf {
		entry = testbroker.Start(b, testbroker.LeafOf(s.hub, "edge"))
	}
	s.tap = entry.Tap(b)
	s.settings.Servers, s.settings.Domain, s.options.Expect.Domain = []string{s.tap.URL()}, "hub", "hub"
	s.options.CopyWait = 15 * time.Second
	s.declared = map[string]string{"bucket/b": "history: 5", "stream/A": largeStream, "stream/S": "subjects: [S]"}
	s.converge(b)
	s.fill(b, percent)

	// The consumers start two thirds through.
	s.position = fmt.Sprintf("deliver_policy: by_start_sequence, opt_start_seq: %d", s.state(b, "A").Get("last_seq").Int()*2/3)
	s.declared["consumer/A/c"], s.declared["consumer/A/d"] = "filter_subjects: [a.0.*, a.1.*, a.2.*]", "filter_subjects: [a.0.*, a.1.*]"
	s.converge(b)
	return s
}

// fill gives every tenth key five revisions, and the stream messages of mixed sizes with deleted ones among them.
func (s *largeSite) fill(b *testing.B, percent int) {
	b.Helper()
	payload, sent := make([]byte, 4096), 0
	send := func(subject string, size int) {
		// Waiting for one in so many keeps the server's queue below the length at which it drops messages.
		if sent++; sent%5000 == 0 {
			_, err := s.hub.Conn.Request(subject, payload[:size], scalePatience)
			must(b, err)
		} else if err := s.hub.Conn.Publish(subject, payload[:size]); err != nil {
			b.Fatal(err)
		}
	}
	drain := func(subject string) {
		_, err := s.hub.Conn.Request(subject, nil, scalePatience)
		must(b, err)
	}
	keys, stored, deleted := fullKeys/100*percent, fullStored/100*percent, fullDeleted/100*percent
	random, kept := rand.New(rand.NewPCG(1, 2)), 0
	write := func(from, to int) {
		for i := from; i < to; i++ {
			if random.IntN(stored+deleted-i) >= stored-kept {
				send("a.deleted", 0)
				continue
			}
			// The older messages are the smaller, so that the stream's average misleads; a few are far larger.
			size := random.IntN(20 + 200*kept/stored)
			if random.IntN(100) == 0 {
				size = random.IntN(len(payload))
			}
			send(fmt.Sprintf("a.%d.%d", kept%10, kept%largeSubjects/10), size)
			kept++
		}
		drain("a.deleted")
	}
	write(0, (stored+deleted)/10)
	s.pause = time.Now()
	for key := range keys {
		for revision := 0; revision == 0 || key%10 == 0 && revision < 5; revision++ {
			send("$KV.b.customer-"+strconv.Itoa(key), 16)
		}
	}
	drain("$KV.b.live")
	// The pause outlasts a plan and an apply, so that a cut in age removes what it was counted to.
	time.Sleep(time.Until(s.pause.Add(5*time.Second + time.Duration(percent)*250*time.Millisecond)))
	write((stored+deleted)/10, stored+deleted)
	s.request(b, "STREAM.PURGE.A", `{"filter":"a.deleted"}`)
	if stream, bucket := s.state(b, "A"), s.state(b, "KV_b"); stream.Get("messages").Int() != int64(stored) || bucket.Get("num_subjects").Int() <= int64(keys) {
		b.Fatalf("the stream holds %s, and the bucket %s", stream.Raw, bucket.Raw)
	}
}

func (s *largeSite) request(b *testing.B, api, body string) gjson.Result {
	b.Helper()
	reply, err := s.hub.Conn.Request("$JS.API."+api, []byte(body), scalePatience)
	must(b, err)
	if gjson.GetBytes(reply.Data, "error").Exists() {
		b.Fatalf("%s: %s", api, reply.Data)
	}
	return gjson.ParseBytes(reply.Data)
}

func (s *largeSite) state(b *testing.B, stream string) gjson.Result {
	b.Helper()
	return s.request(b, "STREAM.INFO."+stream, "").Get("state")
}

// gone counts the messages that have left a stream, once that has stopped growing by more than a writer accounts for.
func (s *largeSite) gone(b *testing.B, stream string) int64 {
	b.Helper()
	const pause = 300 * time.Millisecond
	for before, lastBefore := int64(-1), int64(0); ; time.Sleep(pause) {
		state := s.state(b, stream)
		last := state.Get("last_seq").Int()
		gone := last - state.Get("messages").Int()
		if before >= 0 && gone-before <= 10*(last-lastBefore) {
			return gone
		}
		before, lastBefore = gone, last
	}
}

func (s *largeSite) plan(b *testing.B) (*broker.Conn, *plan.Plan, map[topology.ID]guard.Loss) {
	b.Helper()
	var text strings.Builder
	for object, fields := range s.declared {
		if strings.HasPrefix(object, "consumer/") {
			fields += ", " + s.position
		}
		fmt.Fprintf(&text, "%s: {%s}\n", object, fields)
	}
	s.Definitions = plantest.Define(b, text.String())
	conn, err := broker.Connect(b.Context(), s.settings)
	must(b, err)
	b.Cleanup(conn.Close)
	look := preview.Begin(conn.Reader(), s.options.Options, s.Request)
	p, err := look.Plan(b.Context(), s.Request)
	must(b, err)
	losses := look.Losses(b.Context(), p)
	// The margin is for what the writer adds before the apply counts again.
	s.Approvals.Tokens = offered(p, losses)
	for token, messages := range s.Approvals.Tokens {
		if messages != guard.AnyCost {
			s.Approvals.Tokens[token] = messages + 50_000
		}
	}
	return conn, p, losses
}

func (s *largeSite) apply(b *testing.B, conn *broker.Conn, p *plan.Plan) {
	b.Helper()
	outcome, err := apply.Run(b.Context(), conn, s.Request, p.Review(), s.options)
	must(b, err)
	if outcome.Proceeds() {
		s.Memory = outcome.Memory()
	}
	if !outcome.Succeeded() {
		b.Errorf("the apply failed: %s", report.Failure(outcome, report.AllValues))
	}
}

func (s *largeSite) converge(b *testing.B) {
	b.Helper()
	conn, p, _ := s.plan(b)
	s.apply(b, conn, p)
}

func (s *largeSite) measure(b *testing.B, change largeChange) map[string]float64 {
	b.Helper()
	stream := id(b, change.object).Stream()
	subject := "a.live"
	if stream == "KV_b" {
		subject = "$KV.b.live"
	}
	link, goneBefore, before := s.link(b), s.gone(b, stream), s.declared[change.object]
	s.tap.Reset()
	debug.FreeOSMemory()
	s.declared[change.object] = change.fields(b, s)
	stopWriter := s.write(b, subject)
	defer stopWriter()

	began, stopWatching := time.Now(), watchMemory()
	conn, p, losses := s.plan(b)
	planned, peak := time.Now(), stopWatching()
	loss, guarded := losses[id(b, change.object)]
	if !guarded {
		b.Fatalf("the change is not guarded:\n%s", explain(p))
	}
	var firstWrite atomic.Pointer[time.Time]
	s.tap.Before(testbroker.Publish.IsWrite, func(testbroker.Publish) { firstWrite.Store(new(time.Now())) })
	s.apply(b, conn, p)
	applied := time.Now()
	went := s.gone(b, stream) - goneBefore
	publishes := stopWriter()
	written := *cmp.Or(firstWrite.Load(), &applied)

	if now := s.link(b); now != link {
		b.Errorf("the leaf link dropped: it was connection %s, and is %s", link, now)
	}
	bound, _ := loss.Total().Messages()
	estimate, _ := loss.Total().Estimate()
	for _, part := range []guard.Cost{loss.Removed, loss.Skipped} {
		if likely, has := part.Estimate(); has {
			estimate = likely
		}
	}
	// Each of the writer's messages can push out a few small ones.
	if went > int64(bound)+int64(2*len(publishes)) {
		b.Errorf("%d messages went, and the bound was %d", went, bound)
	}
	if change.undone {
		s.declared[change.object] = before
		s.converge(b)
	}
	ms := func(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
	return map[string]float64{
		"plan-ms": ms(planned.Sub(began)), "apply-ms": ms(applied.Sub(planned)), "peak-MiB": float64(peak) / (1 << 20),
		"read-wait-ms": ms(longestWait(publishes, began, written)), "trim-wait-ms": ms(longestWait(publishes, written, time.Now())),
		"bound": float64(bound), "estimate": float64(cmp.Or(estimate, bound)), "went": float64(went),
	}
}

// timedPublish is when a publish was sent and when it was acknowledged.
type timedPublish struct{ sent, acknowledged time.Time }

// longestWait returns the longest part of any one publish that falls in a period.
func longestWait(publishes []timedPublish, from, to time.Time) (longest time.Duration) {
	for _, p := range publishes {
		longest = max(longest, min(p.acknowledged.Sub(from), to.Sub(from))-max(p.sent.Sub(from), 0))
	}
	return longest
}

// write publishes to the hub on a connection of its own, one message after another, until it is stopped.
func (s *largeSite) write(b *testing.B, subject string) (stop func() []timedPublish) {
	b.Helper()
	conn, err := nats.Connect(s.hub.URL())
	must(b, err)
	var publishes []timedPublish
	stopWriting := repeat(5*time.Millisecond, func() {
		sent := time.Now()
		if reply, err := conn.Request(subject, nil, scalePatience); err != nil {
			b.Errorf("a publish failed: %v", err)
		} else if !gjson.GetBytes(reply.Data, "seq").Bool() {
			b.Errorf("a publish was refused: %s", reply.Data)
		}
		publishes = append(publishes, timedPublish{sent, time.Now()})
	})
	return func() []timedPublish {
		stopWriting()
		conn.Close()
		return publishes
	}
}

// watchMemory samples what the runtime holds of the system's memory. Stopping returns the most, in bytes.
func watchMemory() (stop func() uint64) {
	var peak uint64
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	stopSampling := repeat(2*time.Millisecond, func() {
		metrics.Read(samples)
		peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
	})
	return func() uint64 {
		stopSampling()
		return peak
	}
}

// repeat runs a function in the background, with a pause after each run. Stopping waits for the last.
func repeat(pause time.Duration, do func()) (stop func()) {
	var stopped atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for do(); !stopped.Load(); do() {
			time.Sleep(pause)
		}
	})
	return func() {
		stopped.Store(true)
		running.Wait()
	}
}

// link returns the ids of the hub's leaf connections. A link that drops comes back with another.
func (s *largeSite) link(b *testing.B) string {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, "http://"+s.monitor+"/leafz", http.NoBody)
	must(b, err)
	response, err := http.DefaultClient.Do(request)
	must(b, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	must(b, err)
	return gjson.GetBytes(body, "leafs.#.id").Raw
}

// wantDropSeen cuts the link with a reply above max_payload, to show that a drop would have been noticed.
func (s *largeSite) wantDropSeen(b *testing.B) {
	b.Helper()
	link := s.link(b)
	s.hub.Must(b, "STREAM.CREATE.large", `{"name":"large"}`)
	_, err := s.hub.JS.Publish(b.Context(), "large", make([]byte, 900_000))
	must(b, err)
	conn, err := nats.Connect(s.tap.URL())
	must(b, err)
	defer conn.Close()
	_, _ = conn.Request("$JS.hub.API.STREAM.MSG.GET.large", []byte(`{"seq":1}`), time.Second)
	testbroker.Eventually(b, "the link to drop", func() error {
		if s.link(b) == link {
			return fmt.Errorf("it is still connection %s", link)
		}
		return nil
	})
}
