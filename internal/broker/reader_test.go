package broker_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
)

func tapped(t *testing.T) (*testbroker.Broker, *testbroker.Tap, *broker.Reader) {
	b := testbroker.Start(t)
	b.Must(t, "STREAM.CREATE.A", `{"name":"A","subjects":["a.>"],"storage":"memory"}`)
	tap := b.Tap(t)
	return b, tap, connect(t, settings{Servers: []string{tap.URL()}}).Reader()
}

func refuseWith(code int) func([]byte) []byte {
	return func([]byte) []byte { return fmt.Appendf(nil, `{"error":{"err_code":%d,"description":"MARKER"}}`, code) }
}

func streamA(t *testing.T, reader *broker.Reader) *live.Stream {
	t.Helper()
	stream, err := reader.Stream(t.Context(), "A")
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func TestMessagesAreFoundInEveryWay(t *testing.T) {
	t.Parallel()
	b, _, reader := tapped(t)
	b.Fill(t, "a.x", 3)
	if _, err := b.JS.PublishMsg(t.Context(), &nats.Msg{Subject: "a.y", Data: []byte{0, 255}, Header: nats.Header{"Nats-Note": {"v"}}}); err != nil {
		t.Fatal(err)
	}
	second, err := reader.Message(t.Context(), streamA(t, reader), broker.MessageQuery{Sequence: 2})
	if err != nil {
		t.Fatal(err)
	}
	b.Must(t, "STREAM.MSG.DELETE.A", `{"seq":2}`)

	for query, want := range map[broker.MessageQuery]uint64{
		{Sequence: 1}:                       1,
		{Sequence: 2, NextBySubject: ">"}:   3,
		{StartTime: second.Time}:            3,
		{LastBySubject: "a.x"}:              3,
		{Sequence: 1, NextBySubject: "a.y"}: 4,
	} {
		if m, err := reader.Message(t.Context(), streamA(t, reader), query); err != nil || m.Sequence != want {
			t.Errorf("%+v gave %+v, %v; want sequence %d", query, m, err, want)
		}
	}
	m, err := reader.Message(t.Context(), streamA(t, reader), broker.MessageQuery{Sequence: 4})
	if err != nil || m.Subject != "a.y" || !slices.Equal(m.Data, []byte{0, 255}) || m.Header["Nats-Note"][0] != "v" || len(m.RawHeader) != len("NATS/1.0\r\nNats-Note: v\r\n\r\n") {
		t.Errorf("got %+v, %v", m, err)
	}
	_, err = reader.Message(t.Context(), streamA(t, reader), broker.MessageQuery{StartTime: second.Time.Add(time.Hour)})
	wantError(t, err, broker.Absent, "10037")

	if deleted, err := reader.DeletedSequences(t.Context(), streamA(t, reader)); err != nil || !slices.Equal(deleted, []uint64{2}) {
		t.Errorf("deleted %v, %v", deleted, err)
	}
	counts := map[string]uint64{}
	err = reader.SubjectCounts(t.Context(), streamA(t, reader), func(subject string, n uint64) { counts[subject] += n })
	if want := map[string]uint64{"a.x": 2, "a.y": 1}; err != nil || !maps.Equal(counts, want) {
		t.Errorf("counts %v, %v", counts, err)
	}
}

func TestSubjectCountsSpanPages(t *testing.T) {
	t.Parallel()
	const subjects = 100_050
	b, _, reader := tapped(t)
	for i := range subjects {
		// Waiting now and then keeps the server's queue from overflowing.
		if subject := fmt.Sprint("a.", i); i%2000 == 0 || i == subjects-1 {
			b.Fill(t, subject, 1)
		} else if err := b.Conn.Publish(subject, nil); err != nil {
			t.Fatal(err)
		}
	}
	var sum uint64
	if err := reader.SubjectCounts(t.Context(), streamA(t, reader), func(_ string, n uint64) { sum += n }); err != nil || sum != subjects {
		t.Errorf("counted %d, %v; want %d", sum, err, subjects)
	}
}

func TestNamesSurviveDeletionsBetweenPages(t *testing.T) {
	t.Parallel()
	b, tap, reader := tapped(t)
	want := []string{"A"}
	for i := range 1100 {
		name := fmt.Sprintf("S%04d", i)
		b.Must(t, "STREAM.CREATE."+name, `{"name":"`+name+`","storage":"memory"}`)
		want = append(want, name)
	}
	tap.After(testbroker.Subject("STREAM.NAMES"), func(testbroker.Publish) {
		for _, name := range want[:50] {
			_, _ = b.Request("STREAM.DELETE."+name, nil)
		}
	})
	if got, err := reader.StreamNames(t.Context(), ""); err != nil || !slices.Equal(got, want) {
		t.Errorf("%d names, %v; want %d", len(got), err, len(want))
	}
}

func TestOnlyTransientFailuresAreRetried(t *testing.T) {
	t.Parallel()
	_, tap, reader := tapped(t)
	info := testbroker.Subject("STREAM.INFO")
	tap.Drop(info)
	tap.EditReply(info, refuseWith(10008))
	if _, err := reader.Stream(t.Context(), "A"); err != nil {
		t.Errorf("after a lost request and a cluster without leader: %v", err)
	}
	// Only the first reply is edited, so a retry would succeed.
	for code, class := range map[int]broker.Class{10003: broker.Input, 10002: broker.Policy, 19999: broker.Policy, 10059: broker.Absent} {
		tap.EditReply(info, refuseWith(code))
		_, err := reader.Stream(t.Context(), "A")
		if wantError(t, err, class); broker.CodeOf(err) != code {
			t.Errorf("code %d, want %d", broker.CodeOf(err), code)
		}
	}
}

func TestNameCannotReachAnotherSubject(t *testing.T) {
	t.Parallel()
	_, tap, reader := tapped(t)
	for _, name := range []string{"", "A.B", "*", "A B", "A\r\nB"} {
		_, err := reader.Stream(t.Context(), name)
		wantError(t, err, broker.Input)
		_, err = reader.Consumer(t.Context(), "A", name)
		wantError(t, err, broker.Input)
	}
	if sent := tap.Published(); len(sent) > 0 {
		t.Errorf("sent %v", sent)
	}
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	t.Parallel()
	_, tap, reader := tapped(t)
	tap.Before(testbroker.Subject("STREAM.INFO"), func(testbroker.Publish) { <-t.Context().Done() })
	// The deadline comes before any request counts as lost and gives up its place.
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	errs := make([]error, 3*broker.MaxInFlight)
	var callers sync.WaitGroup
	for i := range errs {
		callers.Go(func() { _, errs[i] = reader.Stream(ctx, "A") })
	}
	callers.Wait()
	sent := slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, broker.ErrNotSent) })
	if len(sent) > broker.MaxInFlight {
		t.Errorf("%d requests sent with none answered", len(sent))
	}
}

func TestDenialUnderALocalDomainIsAttributed(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t, testbroker.Domain("hub"), testbroker.Admin(nats.UserInfo("u", "pw")),
		testbroker.Config(`authorization {users: [{user: u, password: pw, permissions: {publish: {deny: "$JS.API.STREAM.INFO.>"}}}]}`))
	_, err := connect(t, settings{Servers: b.URLs(), Auth: auth{User: "u", Password: "pw"}, Domain: "hub"}).Reader().Stream(t.Context(), "A")
	wantError(t, err, broker.Policy, "publish to $JS.API.STREAM.INFO.A")
}

func TestLeafNodeIsItsOwnTargetUnlessTheDomainIsSet(t *testing.T) {
	t.Parallel()
	hub := testbroker.Start(t, testbroker.Hub("hub"))
	leaf := testbroker.Start(t, testbroker.LeafOf(hub, "edge"))
	hub.Must(t, "STREAM.CREATE.A", `{"name":"A"}`)

	wantRefusal(t, settings{Servers: leaf.URLs(), Expect: history.Expect{Domain: "hub"}}, broker.Policy, `expected domain "hub", but reached domain "edge"`)
	for _, s := range []settings{{Servers: hub.URLs()}, {Servers: leaf.URLs(), Domain: "hub"}, {Servers: leaf.URLs(), APIPrefix: "$JS.hub.API."}} {
		conn := connect(t, s)
		if _, err := conn.Reader().Stream(t.Context(), "A"); err != nil || conn.Target().Domain != "hub" || conn.Target().APIPrefix != "" ||
			conn.Target().Remote != (s.Servers[0] == leaf.URL()) {
			t.Errorf("reached %+v: %v", conn.Target(), err)
		}
	}
}

func TestLeafNodeWithoutJetStreamReachesItsHub(t *testing.T) {
	t.Parallel()
	hub := testbroker.Start(t, testbroker.Hub("hub"))
	leaf := testbroker.Start(t, testbroker.LeafOf(hub, ""), testbroker.NoJetStream(), testbroker.Config(`default_js_domain {"$G": hub}`))
	testbroker.Eventually(t, "the leaf node link", func() error {
		_, err := leaf.Request("INFO", nil)
		return err
	})
	if got := connect(t, settings{Servers: leaf.URLs()}).Target(); got.Domain != "hub" || !got.Remote {
		t.Errorf("reached %+v", got)
	}
}
