package observe_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/sjson"
	"golang.org/x/sync/errgroup"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// ample is a budget that no healthy pass uses up, however busy the machine.
const ample = 3 * time.Minute

func connect(t testing.TB, url string, edits ...func(*broker.Settings)) *broker.Reader {
	t.Helper()
	settings := broker.Settings{Servers: []string{url}}
	for _, edit := range edits {
		edit(&settings)
	}
	conn, err := broker.Connect(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn.Reader()
}

func read(t testing.TB, reader *broker.Reader, budget time.Duration, scope live.Scope) *live.Observation {
	t.Helper()
	return extend(t, observe.Begin(reader, budget), scope)
}

func extend(t testing.TB, pass *observe.Observer, scope live.Scope) *live.Observation {
	t.Helper()
	observation, err := pass.Read(t.Context(), scope)
	if err != nil {
		t.Fatal(err)
	}
	return observation
}

func streamName(i int) string { return fmt.Sprintf("S%04d", i) }

// scopeOf names the objects that populate makes.
func scopeOf(streams, consumersEach int) (scope live.Scope) {
	for i := range streams {
		scope.Streams = append(scope.Streams, streamName(i))
		for j := range consumersEach {
			scope.Consumers = append(scope.Consumers, topology.ConsumerID(streamName(i), fmt.Sprintf("c%04d", j)))
		}
	}
	return scope
}

func populate(t testing.TB, b *testbroker.Broker, streams, consumersEach int) live.Scope {
	t.Helper()
	scope := scopeOf(streams, consumersEach)
	var group errgroup.Group
	group.SetLimit(16)
	create := func(api, body string) {
		group.Go(func() error {
			_, err := b.Request(api, body)
			return err
		})
	}
	for _, name := range scope.Streams {
		create("STREAM.CREATE."+name, fmt.Sprintf(`{"name":%q,"subjects":["%[1]s.>"],"storage":"memory"}`, name))
	}
	_ = group.Wait()
	for _, id := range scope.Consumers {
		create("CONSUMER.CREATE."+id.Parent+"."+id.Name, fmt.Sprintf(`{"stream_name":%q,"config":{"durable_name":%q,"ack_policy":"explicit"}}`, id.Parent, id.Name))
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	return scope
}

type tally = map[live.State]int

func states(observation *live.Observation, scope live.Scope) tally {
	counts := tally{}
	for _, name := range scope.Streams {
		counts[observation.Stream(name).State]++
	}
	for _, id := range scope.Consumers {
		counts[observation.Consumer(id).State]++
	}
	for _, id := range scope.Keys {
		counts[observation.Key(id).State]++
	}
	return counts
}

func wantStates(t testing.TB, observation *live.Observation, scope live.Scope, want tally) {
	t.Helper()
	if got := states(observation, scope); !maps.Equal(got, want) {
		t.Errorf("observed %v, want %v", got, want)
	}
}

func wantObservation(t *testing.T, got live.Status, state live.State, reason string) {
	t.Helper()
	if got.State != state || !strings.Contains(got.Reason, reason) {
		t.Errorf("observed %+v, want %s with %q", got, state, reason)
	}
}

// wantRequests counts distinct requests, because a stalled machine makes the reader send some of them twice.
func wantRequests(t *testing.T, tap *testbroker.Tap, most int) {
	t.Helper()
	distinct := map[string]bool{}
	for _, p := range tap.Published() {
		distinct[p.Reply] = true
	}
	if len(distinct) > most || tap.Writes() != nil {
		t.Errorf("%d requests with writes %v, want at most %d and no write", len(distinct), tap.Writes(), most)
	}
	tap.Reset()
}

// restricted starts a server with an administrator and a user "narrow" who has the given permissions.
func restricted(t *testing.T, permissions string) (*testbroker.Broker, func(*broker.Settings)) {
	b := testbroker.Start(t, testbroker.Admin(nats.UserInfo("admin", "pw")), testbroker.Config(
		`accounts {APP {jetstream: on, users: [{user: admin, password: pw}, {user: narrow, password: pw, permissions: {`+permissions+`}}]}}`))
	return b, func(s *broker.Settings) { s.User, s.Password, s.SkipIdentity = "narrow", "pw", true }
}

func set(path string, value any) func([]byte) []byte {
	return func(reply []byte) []byte {
		edited, _ := sjson.SetBytes(reply, path, value)
		return edited
	}
}

func TestSnapshotHoldsWhatTheServerReports(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	scope := populate(t, b, 1, 1)
	b.Fill(t, "S0000.x", 5)
	b.Must(t, "STREAM.MSG.DELETE.S0000", `{"seq":3}`)
	if _, err := b.Conn.Request("$JS.API.CONSUMER.MSG.NEXT.S0000.c0000", nil, ample); err != nil {
		t.Fatal(err)
	}
	observation := read(t, connect(t, b.URL()), ample, scope)

	s := observation.Stream("S0000")
	if s.Messages != 4 || s.FirstSeq != 1 || s.LastSeq != 5 || s.NumDeleted != 1 || s.NumSubjects != 1 || s.ConsumerCount != 1 || s.Bytes == 0 ||
		s.Created.IsZero() || s.FirstTime.Before(s.Created) || s.At.Before(s.FirstTime) || s.Cluster != (live.Cluster{}) ||
		!slices.Equal(s.Stream().Subjects, []string{"S0000.>"}) || !strings.Contains(s.Raw, `"storage":"memory"`) {
		t.Errorf("stream: %+v", s)
	}
	if c := observation.Consumer(scope.Consumers[0]); c.Delivered != 1 || c.AckFloor != 0 || c.AckPending != 1 || c.Pending != 3 || c.Consumer().Name != "c0000" {
		t.Errorf("consumer: %+v", c)
	}
	if a := observation.Account; a.State != live.Present || a.APILevel != b.APILevel || a.Tiers[""].Streams != 1 || a.Tiers[""].File.Max != -1 {
		t.Errorf("account: %+v", a)
	}
}

func TestRequestsFitTheTopology(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	whole := populate(t, b, 500, 3)
	tap := b.Tap(t)
	reader := connect(t, tap.URL())

	t.Run("a big topology is listed", func(t *testing.T) {
		wantStates(t, read(t, reader, ample, whole), whole, tally{live.Present: 2000})
		wantRequests(t, tap, 503)
	})
	t.Run("a small topology does not pay for the account", func(t *testing.T) {
		small := scopeOf(2, 2)
		observation := read(t, reader, ample, small)
		wantStates(t, observation, small, tally{live.Present: 6})
		if lists := tap.Subjects(testbroker.Subject(".LIST")); lists != nil {
			t.Errorf("sent %v", lists)
		}
		wantRequests(t, tap, 7)
	})
	t.Run("absent objects cost no request each", func(t *testing.T) {
		bigger := scopeOf(800, 4)
		wantStates(t, read(t, reader, ample, bigger), bigger, tally{live.Present: 2000, live.NotFound: 2000})
		wantRequests(t, tap, 504)
	})
	t.Run("an extension reads only what is new", func(t *testing.T) {
		pass := observe.Begin(reader, ample)
		extend(t, pass, whole)
		tap.Reset()
		observation := extend(t, pass, live.Scope{Streams: whole.Streams, ConsumersOf: whole.Streams, AllConsumers: true, Names: true, Capturing: []string{"S0007.a"}})
		wantRequests(t, tap, 1)
		if !slices.Equal(observation.Names, whole.Streams) || observation.ConsumersListed["S0007"].State != live.Present || observation.Capturing["S0007.a"].State != live.Present {
			t.Errorf("%d names, consumers %v, capturing %v", len(observation.Names), observation.ConsumersListed["S0007"], observation.Capturing["S0007.a"])
		}
	})
	t.Run("capturing streams are found by subject", func(t *testing.T) {
		observation := read(t, reader, ample, live.Scope{Capturing: []string{"S0007.*.x", "nobody.>"}})
		if got := slices.Collect(maps.Keys(observation.Streams)); !slices.Equal(got, []string{"S0007"}) || observation.Capturing["S0007.*.x"].State != live.Present {
			t.Errorf("found %v: %v", got, observation.Capturing["S0007.*.x"])
		}
		wantRequests(t, tap, 4)
	})
	t.Run("a short page hides nothing", func(t *testing.T) {
		tap.EditReply(testbroker.Subject("STREAM.LIST"), set("streams", []any{}))
		tap.EditReply(testbroker.Subject("CONSUMER.LIST.S0001"), set("consumers", []any{}))
		wantStates(t, read(t, reader, ample, whole), whole, tally{live.Present: 2000})
	})
	t.Run("a connection cut in the pass leaves the rest failed", func(t *testing.T) {
		tap.Before(testbroker.Nth(200, testbroker.Subject("CONSUMER.LIST")), func(testbroker.Publish) { tap.Cut() })
		got := states(read(t, reader, ample, whole), whole)
		if got[live.Failed] < 900 || got[live.Failed]+got[live.Present] != 2000 {
			t.Errorf("observed %v, want only present and failed objects", got)
		}
	})
}

func TestOneStreamWithAThousandConsumersIsPaged(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	scope := populate(t, b, 1, 1000)
	scope.Consumers = append(scope.Consumers, topology.ConsumerID("S0000", "absent"))
	tap := b.Tap(t)
	reader := connect(t, tap.URL())
	wantStates(t, read(t, reader, ample, scope), scope, tally{live.Present: 1001, live.NotFound: 1})
	wantRequests(t, tap, 7)

	// Deleting from the first page moves a consumer from the second onto it.
	tap.After(testbroker.Subject("CONSUMER.LIST"), func(testbroker.Publish) { _, _ = b.Request("CONSUMER.DELETE.S0000.c0000", nil) })
	observation := read(t, reader, ample, live.Scope{ConsumersOf: []string{"S0000"}})
	wantObservation(t, observation.Consumer(topology.ConsumerID("S0000", "c0256")).Status, live.Present, "")
	if got := len(observation.Consumers["S0000"]); got != 999 || observation.ConsumersListed["S0000"].State != live.Present {
		t.Errorf("%d consumers, listed %v; want all 999", got, observation.ConsumersListed["S0000"])
	}
}

func TestUserAllowedOnlyInfoObservesEverythingNamed(t *testing.T) {
	t.Parallel()
	b, narrow := restricted(t, `publish: ["$JS.API.STREAM.INFO.*", "$JS.API.CONSUMER.INFO.*.*"]`)
	populate(t, b, 40, 2)
	scope := scopeOf(41, 3)
	scope.Names, scope.ConsumersOf, scope.Capturing = true, []string{"S0000"}, []string{"x"}
	observation := read(t, connect(t, b.URL(), narrow), ample, scope)
	wantStates(t, observation, scope, tally{live.Present: 120, live.NotFound: 44})
	wantObservation(t, observation.Account.Status, live.Denied, "$JS.API.INFO")
	wantObservation(t, observation.NamesListed, live.Denied, "$JS.API.STREAM.NAMES")
	wantObservation(t, observation.Capturing["x"], live.Denied, "$JS.API.STREAM.NAMES")
	wantObservation(t, observation.ConsumersListed["S0000"], live.Denied, "$JS.API.CONSUMER.LIST.S0000")
}

// A denial that was left to run into its timeout would be observed as failed.
func TestDenialNamesItsSubjectWithoutWaiting(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		permissions, subject string
		want                 tally
	}{
		"one stream": {`publish: {deny: "$JS.API.STREAM.INFO.S0000"}`, "publish to $JS.API.STREAM.INFO.S0000", tally{live.Denied: 1, live.Present: 3}},
		"the inbox":  {`subscribe: {deny: "_INBOX.>"}`, "subscribe to _INBOX.>", tally{live.Denied: 4}},
	} {
		t.Run(name, func(t *testing.T) {
			b, narrow := restricted(t, c.permissions)
			scope := populate(t, b, 2, 1)
			observation := read(t, connect(t, b.URL(), narrow), time.Hour, scope)
			wantStates(t, observation, scope, c.want)
			wantObservation(t, observation.Stream("S0000").Status, live.Denied, c.subject)
		})
	}
}

func TestDoubtfulRepliesAreNeitherPresenceNorAbsence(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	scope := populate(t, b, 1, 0)
	replace := func(reply string) func([]byte) []byte { return func([]byte) []byte { return []byte(reply) } }
	absent := replace(`{"error":{"code":404,"err_code":10059}}`)
	type edits = []func([]byte) []byte
	for name, c := range map[string]struct {
		replies edits
		state   live.State
		reason  string
	}{
		"absent once, but named":  {edits{absent}, live.Present, ""},
		"absent twice, but named": {edits{absent, absent}, live.Failed, "both lists it and reports it absent"},
		"briefly without leader":  {edits{set("cluster", map[string]string{"name": "c"}), replace(`{"error":{"err_code":10008}}`)}, live.Present, ""},
		"written by a newer one":  {edits{replace(`{"error":{"err_code":10194,"description":"MARKER"}}`)}, live.Failed, "newer server version"},
		"another stream":          {edits{set("config.name", "OTHER")}, live.Mismatch, "another object"},
		"no state":                {edits{set("state", nil)}, live.Mismatch, "not one that JetStream gives"},
		"unreadable field":        {edits{set("config.max_age", "MARKER")}, live.Mismatch, "max_age"},
		"not JSON":                {edits{replace("MARKER")}, live.Mismatch, "not one that JetStream gives"},
	} {
		t.Run(name, func(t *testing.T) {
			tap := b.Tap(t)
			for _, edit := range c.replies {
				tap.EditReply(testbroker.Subject("STREAM.INFO"), edit)
			}
			got := read(t, connect(t, tap.URL()), ample, scope).Stream("S0000")
			wantObservation(t, got.Status, c.state, c.reason)
			if strings.Contains(got.Reason, "MARKER") || (got.Config != nil) != (c.state == live.Present) {
				t.Errorf("observed %+v", got)
			}
		})
	}
	t.Run("absent, and the confirmation fails", func(t *testing.T) {
		tap := b.Tap(t)
		tap.Before(testbroker.Subject("STREAM.NAMES"), func(testbroker.Publish) { tap.Cut() })
		got := read(t, connect(t, tap.URL()), ample, live.Scope{Streams: []string{"GONE"}}).Stream("GONE")
		wantObservation(t, got.Status, live.Failed, "absence could not be confirmed")
	})
}

func TestWhatTheBudgetDoesNotReachIsUnvisited(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	scope := populate(t, b, 2, 1)
	tap := b.Tap(t)
	pass := observe.Begin(connect(t, tap.URL()), time.Nanosecond)
	extend(t, pass, live.Scope{})
	tap.Reset()
	observation := extend(t, pass, scope)
	wantStates(t, observation, scope, tally{live.Unvisited: 4})
	wantObservation(t, observation.Stream("S0000").Status, live.Unvisited, "observation_timeout")
}

func TestCancellationIsAnError(t *testing.T) {
	t.Parallel()
	tap := testbroker.Start(t).Tap(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tap.Before(testbroker.Subject("STREAM.INFO"), func(testbroker.Publish) { cancel() })
	if _, err := observe.Begin(connect(t, tap.URL()), ample).Read(ctx, scopeOf(1, 0)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
}

func TestMissingJetStreamFailsThePassInThreeWays(t *testing.T) {
	t.Parallel()
	accounts := testbroker.Config(`accounts {PLAIN {users: [{user: u, password: pw}]}}`)
	for want, c := range map[string]struct {
		options  []testbroker.Option
		settings broker.Settings
	}{
		"not enabled on this server":                                 {[]testbroker.Option{testbroker.NoJetStream()}, broker.Settings{}},
		"not enabled for this account":                               {[]testbroker.Option{accounts, testbroker.Admin(nats.UserInfo("u", "pw"))}, broker.Settings{Auth: broker.Auth{User: "u", Password: "pw"}}},
		`in domain "edge" (the connected server is in domain "hub")`: {[]testbroker.Option{testbroker.Domain("hub")}, broker.Settings{Domain: "edge"}},
	} {
		c.settings.Servers = testbroker.Start(t, c.options...).URLs()
		conn, err := broker.Connect(t.Context(), c.settings)
		if err == nil {
			_, err = observe.Begin(conn.Reader(), time.Hour).Read(t.Context(), scopeOf(2, 1))
			conn.Close()
		}
		if !errors.Is(err, broker.ErrNoJetStream) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBudgetGrowsWithTheTopology(t *testing.T) {
	t.Parallel()
	for objects, want := range map[int]time.Duration{0: 5 * time.Second, 2000: 5 * time.Second, 20000: 50 * time.Second} {
		if got := observe.DefaultBudget(objects); got != want {
			t.Errorf("%d objects get %s, want %s", objects, got, want)
		}
	}
}

// BenchmarkPass connects and reads once per iteration, under the default budget.
func BenchmarkPass(b *testing.B) {
	for _, c := range []struct {
		streams, consumers int
		roundTrip          time.Duration
	}{{10, 2, 0}, {500, 3, 0}, {500, 3, 50 * time.Millisecond}, {1, 1000, 0}, {5000, 3, 0}} {
		b.Run(fmt.Sprintf("%dx%d+%s", c.streams, c.consumers, c.roundTrip), func(b *testing.B) {
			server := testbroker.Start(b)
			scope, url := populate(b, server, c.streams, c.consumers), server.URL()
			if c.roundTrip > 0 {
				tap := server.Tap(b)
				tap.SetRoundTrip(c.roundTrip)
				url = tap.URL()
			}
			objects := len(scope.Streams) + len(scope.Consumers)
			b.ReportAllocs()
			for b.Loop() {
				wantStates(b, read(b, connect(b, url), observe.DefaultBudget(objects), scope), scope, tally{live.Present: objects})
			}
		})
	}
}
