package write_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func connect(t *testing.T, url string, s broker.Settings) *broker.Conn {
	t.Helper()
	s.Servers = []string{url}
	conn, err := broker.Connect(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// writer may write anything: it asks for a decision on each request.
type writer struct{ conn *broker.Conn }

func permit(id topology.ID, action topology.Action) guard.Decision {
	rows := guard.Review{id: {Verdict: verdict.Update, Action: action}}
	return guard.Decide(rows, rows, nil, guard.Approvals{})
}

func (w writer) send(ctx context.Context, action topology.Action, id topology.ID, body string) (*live.Object, error) {
	object, _, err := write.New(w.conn, permit(id, action)).Send(ctx, write.Request{ID: id, Action: action, Body: []byte(body)})
	return object, err
}

func (w writer) sendKey(ctx context.Context, action topology.Action, bucket, value string, revision uint64) (uint64, error) {
	id := topology.KeyID(bucket, "a.b")
	_, revision, err := write.New(w.conn, permit(id, action)).Send(ctx, write.Request{ID: id, Action: action, Body: []byte(value), Revision: revision})
	return revision, err
}

var stream, consumer = topology.StreamID("A"), topology.ConsumerID("A", "c")

func wantRefused(t *testing.T, err, cause error) {
	t.Helper()
	if !errors.Is(err, cause) || errors.Is(err, broker.ErrMayHaveHappened) {
		t.Errorf("got %v, want a definite %v", err, cause)
	}
}

func TestOnlyWhatTheDecisionPermitsIsSent(t *testing.T) {
	t.Parallel()
	tap := testbroker.Start(t).Tap(t)
	conn, create := connect(t, tap.URL(), broker.Settings{}), write.Request{ID: stream, Action: topology.Create, Body: []byte(`{"name":"A"}`)}
	unknown := topology.ID{Kind: "queue", Name: "A"}
	for name, c := range map[string]struct {
		writer  *write.Writer
		request write.Request
	}{
		"no decision":                 {write.New(conn, guard.Decision{}), create},
		"another object":              {write.New(conn, permit(consumer, topology.Create)), create},
		"a deletion under an update":  {write.New(conn, permit(stream, topology.Update)), write.Request{ID: stream, Action: topology.Delete}},
		"a kind that is not known":    {write.New(conn, permit(unknown, topology.Delete)), write.Request{ID: unknown, Action: topology.Delete}},
		"an action that is not known": {write.New(conn, permit(stream, "purge")), write.Request{ID: stream, Action: "purge"}},
		"a read-only connection":      {write.New(connect(t, tap.URL(), broker.Settings{ReadOnly: true}), permit(stream, topology.Create)), create},
	} {
		if _, _, err := c.writer.Send(t.Context(), c.request); err == nil || len(tap.Writes()) > 0 {
			t.Errorf("%s: got %v after sending %v", name, err, tap.Writes())
		}
	}
}

func TestCreateNeverUpdatesAndUpdateNeverCreates(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	w, ctx := writer{connect(t, b.URL(), broker.Settings{})}, t.Context()

	if _, err := w.send(ctx, topology.Update, stream, `{"name":"A"}`); broker.ClassOf(err) != broker.Absent {
		t.Errorf("updating an absent stream: %v", err)
	}
	if s, err := w.send(ctx, topology.Create, stream, `{"name":"A","max_msgs":5}`); err != nil || s.Config.(*topology.Stream).MaxMsgs != 5 || s.Created.IsZero() {
		t.Fatalf("created %+v, %v", s, err)
	}
	_, err := w.send(ctx, topology.Create, stream, `{"name":"A","max_msgs":6}`)
	wantRefused(t, err, broker.ErrConflict)
	if s, err := w.send(ctx, topology.Update, stream, `{"name":"A","max_msgs":6}`); err != nil || s.Config.(*topology.Stream).MaxMsgs != 6 {
		t.Errorf("updated %+v, %v", s, err)
	}

	one, two := `{"durable_name":"c","filter_subject":"A"}`, `{"durable_name":"c","description":"two"}`
	if _, err := w.send(ctx, topology.Update, consumer, one); broker.ClassOf(err) != broker.Absent {
		t.Errorf("updating an absent consumer: %v", err)
	}
	if _, err := w.send(ctx, topology.Create, consumer, one); err != nil {
		t.Fatal(err)
	}
	_, err = w.send(ctx, topology.Create, consumer, two)
	wantRefused(t, err, broker.ErrConflict)
	if c, err := w.send(ctx, topology.Update, consumer, two); err != nil || c.Config.(*topology.Consumer).Description != "two" {
		t.Errorf("updated %+v, %v", c, err)
	}

	for _, id := range []topology.ID{consumer, stream} {
		if _, err := w.send(ctx, topology.Delete, id, ""); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := w.send(ctx, topology.Delete, stream, ""); broker.ClassOf(err) != broker.Absent {
		t.Errorf("deleting twice: %v", err)
	}
}

func TestKeyIsWrittenOnlyAtTheExpectedRevision(t *testing.T) {
	t.Parallel()
	hub := testbroker.Start(t, testbroker.Hub("hub"))
	leaf := testbroker.Start(t, testbroker.LeafOf(hub, "edge"))
	importing := testbroker.Start(t, testbroker.Admin(nats.UserInfo("owner", "pw")), testbroker.Config(`accounts {
		OWNER {jetstream: on, users: [{user: owner, password: pw}], exports: [{service: "$JS.API.>"}, {service: "$KV.>"}]}
		GUEST {users: [{user: guest, password: pw}], imports: [
			{service: {account: OWNER, subject: "$KV.>"}, to: "owner.API.$KV.>"}
			{service: {account: OWNER, subject: "$JS.API.STREAM.>"}, to: "owner.API.STREAM.>"}]}}`))

	for bucket, c := range map[string]struct {
		home     *testbroker.Broker
		url      string
		settings broker.Settings
	}{
		"direct": {hub, hub.URL(), broker.Settings{}},
		"domain": {hub, leaf.URL(), broker.Settings{Domain: "hub"}},
		"prefix": {importing, importing.URL(), broker.Settings{APIPrefix: "owner.API", Auth: broker.Auth{User: "guest", Password: "pw"}}},
	} {
		t.Run(bucket, func(t *testing.T) {
			kv, err := c.home.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: bucket})
			if err != nil {
				t.Fatal(err)
			}
			w := writer{connect(t, c.url, c.settings)}
			if revision, err := w.sendKey(t.Context(), topology.Update, bucket, "first", 0); err != nil || revision != 1 {
				t.Fatalf("revision %d, %v", revision, err)
			}
			_, err = w.sendKey(t.Context(), topology.Update, bucket, "stale", 0)
			wantRefused(t, err, broker.ErrConflict)
			if _, err := w.sendKey(t.Context(), topology.Update, bucket, "second", 1); err != nil {
				t.Fatal(err)
			}
			if entry, err := kv.Get(t.Context(), "a.b"); err != nil || string(entry.Value()) != "second" || entry.Revision() != 2 {
				t.Errorf("a client reads %v, %v", entry, err)
			}
			_, err = w.sendKey(t.Context(), topology.Delete, bucket, "", 1)
			wantRefused(t, err, broker.ErrConflict)
			if _, err := w.sendKey(t.Context(), topology.Delete, bucket, "", 2); err != nil {
				t.Fatal(err)
			}
			if _, err := kv.Get(t.Context(), "a.b"); !errors.Is(err, jetstream.ErrKeyNotFound) {
				t.Errorf("after the deletion a client gets %v", err)
			}
		})
	}
}

func TestUnansweredWriteMayHaveHappenedAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*testbroker.Tap, context.CancelFunc){
		"connection cut": func(tap *testbroker.Tap, _ context.CancelFunc) { tap.Cut() },
		"time runs out":  func(_ *testbroker.Tap, cancel context.CancelFunc) { cancel() },
	} {
		t.Run(name, func(t *testing.T) {
			b := testbroker.Start(t)
			tap := b.Tap(t)
			w := writer{connect(t, tap.URL(), broker.Settings{})}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tap.After(testbroker.Publish.IsWrite, func(testbroker.Publish) {
				interrupt(tap, cancel)
				<-t.Context().Done()
			})
			if _, err := w.send(ctx, topology.Create, stream, `{"name":"A"}`); !errors.Is(err, broker.ErrMayHaveHappened) {
				t.Errorf("got %v", err)
			}
			_, err := w.send(ctx, topology.Delete, stream, "")
			wantRefused(t, err, broker.ErrNotSent)
			if got := tap.Writes(); !slices.Equal(got, []string{"$JS.API.STREAM.CREATE.A"}) {
				t.Errorf("writes %v", got)
			}
			b.Must(t, "STREAM.INFO.A", nil)
		})
	}
}

// The server carries out a request even when it may not deliver the reply.
func TestNothingIsWrittenWithoutPermission(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t, testbroker.Admin(nats.UserInfo("admin", "pw")), testbroker.Config(`authorization {users: [
		{user: admin, password: pw}
		{user: deaf, password: pw, permissions: {subscribe: {deny: ">"}}}
		{user: reader, password: pw, permissions: {publish: {deny: "$JS.API.STREAM.DELETE.*"}}}]}`))
	b.Must(t, "STREAM.CREATE.A", `{"name":"A"}`)
	for _, user := range []string{"deaf", "reader"} {
		w := writer{connect(t, b.URL(), broker.Settings{Auth: broker.Auth{User: user, Password: "pw"}, SkipIdentity: true})}
		_, err := w.send(t.Context(), topology.Delete, stream, "")
		if wantRefused(t, err, broker.ErrDenied); errors.Is(err, broker.ErrNotSent) != (user == "deaf") {
			t.Errorf("%s: %v", user, err)
		}
	}
	b.Must(t, "STREAM.INFO.A", nil)
}
