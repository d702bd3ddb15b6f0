package write_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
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

func writer(t *testing.T, url string, s broker.Settings) *write.Writer {
	t.Helper()
	w, err := write.New(connect(t, url, s))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func wantRefused(t *testing.T, err, cause error) {
	t.Helper()
	if !errors.Is(err, cause) || errors.Is(err, broker.ErrMayHaveHappened) {
		t.Errorf("got %v, want a definite %v", err, cause)
	}
}

func TestReadOnlyConnectionHasNoWriter(t *testing.T) {
	t.Parallel()
	if w, err := write.New(connect(t, testbroker.Start(t).URL(), broker.Settings{ReadOnly: true})); w != nil || !errors.Is(err, write.ErrReadOnly) {
		t.Errorf("got %v, %v", w, err)
	}
}

func TestCreateNeverUpdatesAndUpdateNeverCreates(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	w, ctx := writer(t, b.URL(), broker.Settings{}), t.Context()

	if _, err := w.UpdateStream(ctx, "A", []byte(`{"name":"A"}`)); broker.ClassOf(err) != broker.Absent {
		t.Errorf("updating an absent stream: %v", err)
	}
	if s, err := w.CreateStream(ctx, "A", []byte(`{"name":"A","max_msgs":5}`)); err != nil || s.Stream().MaxMsgs != 5 || s.Created.IsZero() {
		t.Fatalf("created %+v, %v", s, err)
	}
	_, err := w.CreateStream(ctx, "A", []byte(`{"name":"A","max_msgs":6}`))
	wantRefused(t, err, broker.ErrConflict)
	if s, err := w.UpdateStream(ctx, "A", []byte(`{"name":"A","max_msgs":6}`)); err != nil || s.Stream().MaxMsgs != 6 {
		t.Errorf("updated %+v, %v", s, err)
	}

	one, two := []byte(`{"durable_name":"c","filter_subject":"A"}`), []byte(`{"durable_name":"c","description":"two"}`)
	if _, err := w.UpdateConsumer(ctx, "A", "c", one); broker.ClassOf(err) != broker.Absent {
		t.Errorf("updating an absent consumer: %v", err)
	}
	if _, err := w.CreateConsumer(ctx, "A", "c", one); err != nil {
		t.Fatal(err)
	}
	_, err = w.CreateConsumer(ctx, "A", "c", two)
	wantRefused(t, err, broker.ErrConflict)
	if c, err := w.UpdateConsumer(ctx, "A", "c", two); err != nil || c.Consumer().Description != "two" {
		t.Errorf("updated %+v, %v", c, err)
	}

	if err := errors.Join(w.DeleteConsumer(ctx, "A", "c"), w.DeleteStream(ctx, "A")); err != nil {
		t.Fatal(err)
	}
	if err := w.DeleteStream(ctx, "A"); broker.ClassOf(err) != broker.Absent {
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
			w := writer(t, c.url, c.settings)
			if revision, err := w.PutKey(t.Context(), bucket, "a.b", []byte("first"), 0); err != nil || revision != 1 {
				t.Fatalf("revision %d, %v", revision, err)
			}
			_, err = w.PutKey(t.Context(), bucket, "a.b", []byte("stale"), 0)
			wantRefused(t, err, broker.ErrConflict)
			if _, err := w.PutKey(t.Context(), bucket, "a.b", []byte("second"), 1); err != nil {
				t.Fatal(err)
			}
			if entry, err := kv.Get(t.Context(), "a.b"); err != nil || string(entry.Value()) != "second" || entry.Revision() != 2 {
				t.Errorf("a client reads %v, %v", entry, err)
			}
			_, err = w.DeleteKey(t.Context(), bucket, "a.b", 1)
			wantRefused(t, err, broker.ErrConflict)
			if _, err := w.DeleteKey(t.Context(), bucket, "a.b", 2); err != nil {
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
			w := writer(t, tap.URL(), broker.Settings{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tap.After(testbroker.Publish.IsWrite, func(testbroker.Publish) {
				interrupt(tap, cancel)
				<-t.Context().Done()
			})
			if _, err := w.CreateStream(ctx, "A", []byte(`{"name":"A"}`)); !errors.Is(err, broker.ErrMayHaveHappened) {
				t.Errorf("got %v", err)
			}
			wantRefused(t, w.DeleteStream(ctx, "A"), broker.ErrNotSent)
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
		w := writer(t, b.URL(), broker.Settings{Auth: broker.Auth{User: user, Password: "pw"}, SkipIdentity: true})
		err := w.DeleteStream(t.Context(), "A")
		if wantRefused(t, err, broker.ErrDenied); errors.Is(err, broker.ErrNotSent) != (user == "deaf") {
			t.Errorf("%s: %v", user, err)
		}
	}
	b.Must(t, "STREAM.INFO.A", nil)
}
