package observe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func bucket(t testing.TB, b *testbroker.Broker, name string) jetstream.KeyValue {
	t.Helper()
	kv, err := b.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: name, Storage: jetstream.MemoryStorage})
	if err != nil {
		t.Fatal(err)
	}
	return kv
}

func fillKeys(t testing.TB, b *testbroker.Broker, name string, count, size int) (scope live.Scope) {
	t.Helper()
	kv := bucket(t, b, name)
	for i := range count {
		key := fmt.Sprintf("k%04d", i)
		if _, err := kv.Put(t.Context(), key, make([]byte, size)); err != nil {
			t.Fatal(err)
		}
		scope.Keys = append(scope.Keys, topology.KeyID(name, key))
	}
	return scope
}

func TestKeysAreToldApart(t *testing.T) {
	t.Parallel()
	b, narrow := restricted(t, `publish: {deny: "$JS.API.STREAM.MSG.GET.KV_secret"}`)
	kv := bucket(t, b, "b")
	bucket(t, b, "secret")
	b.Must(t, "STREAM.CREATE.KV_mirror", `{"name":"KV_mirror","mirror":{"name":"KV_b"}}`)
	store := func(key, value string, header nats.Header) {
		if _, err := b.JS.PublishMsg(t.Context(), &nats.Msg{Subject: "$KV.b." + key, Data: []byte(value), Header: header}); err != nil {
			t.Fatal(err)
		}
	}
	store("set", "old", nil)
	store("set", "new", nil)
	store("empty", "", nil)
	if kv.Delete(t.Context(), "deleted") != nil || kv.Purge(t.Context(), "purged") != nil {
		t.Fatal("cannot write tombstones")
	}
	store("expired", "", nats.Header{"Nats-Marker-Reason": {"MaxAge"}})
	store("largest", strings.Repeat("x", 64<<10), nil)
	store("large", strings.Repeat("x", 64<<10+1), nil)
	store("odd", "x", nats.Header{"KV-Operation": {"SHRED"}})

	type want struct {
		state    live.State
		revision uint64
		deleted  bool
		size     int
	}
	wants := map[topology.ID]want{
		topology.KeyID("b", "set"):      {live.Present, 2, false, 3},
		topology.KeyID("b", "empty"):    {live.Present, 3, false, 0},
		topology.KeyID("b", "deleted"):  {live.Present, 4, true, 0},
		topology.KeyID("b", "purged"):   {live.Present, 5, true, 0},
		topology.KeyID("b", "expired"):  {live.Present, 6, true, 0},
		topology.KeyID("b", "largest"):  {live.Present, 7, false, 64 << 10},
		topology.KeyID("b", "large"):    {state: live.Mismatch},
		topology.KeyID("b", "odd"):      {state: live.Mismatch},
		topology.KeyID("b", "*"):        {state: live.Mismatch},
		topology.KeyID("b", "missing"):  {state: live.NotFound},
		topology.KeyID("absent", "set"): {state: live.NotFound},
		topology.KeyID("mirror", "set"): {state: live.Mismatch},
		topology.KeyID("secret", "set"): {state: live.Denied},
	}
	var scope live.Scope
	for id := range wants {
		scope.Keys = append(scope.Keys, id)
	}
	tap := b.Tap(t)
	observation := read(t, connect(t, tap.URL(), narrow), ample, scope)
	for id, w := range wants {
		if key := observation.Key(id); (want{key.State, key.Revision, key.Deleted, len(key.Value)}) != w {
			t.Errorf("%s: %+v at revision %d with %d bytes, want %+v", id, key.Status, key.Revision, len(key.Value), w)
		}
	}
	if got := string(observation.Key(topology.KeyID("b", "set")).Value); got != "new" {
		t.Errorf("value %q, want the newest", got)
	}
	if direct := tap.Subjects(testbroker.Subject("DIRECT")); direct != nil || tap.Writes() != nil {
		t.Errorf("replica reads %v, writes %v", direct, tap.Writes())
	}
}

func TestKeysPastALimitAreUnvisitedInOrder(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	for name, c := range map[string]struct {
		count, size, read int
		reason            string
	}{
		"many":  {1026, 1, 1024, "1,024 keys"},
		"large": {300, 64 << 10, 128, "8 MiB"},
	} {
		scope := fillKeys(t, b, name, c.count, c.size)
		observation := read(t, connect(t, b.URL()), ample, scope)
		wantStates(t, observation, scope, tally{live.Present: c.read, live.Unvisited: c.count - c.read})
		wantStates(t, observation, live.Scope{Keys: scope.Keys[:c.read]}, tally{live.Present: c.read})
		wantObservation(t, observation.Key(scope.Keys[c.read]).Status, live.Unvisited, c.reason)
	}
}

func TestKeyOfABucketDeletedInThePassIsNotMissing(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	scope := fillKeys(t, b, "b", 1, 1)
	tap := b.Tap(t)
	tap.Before(testbroker.Subject("MSG.GET"), func(testbroker.Publish) { _, _ = b.Request("STREAM.DELETE.KV_b", nil) })
	wantObservation(t, read(t, connect(t, tap.URL()), ample, scope).Key(scope.Keys[0]).Status, live.Failed, "vanished")
}

func BenchmarkKeys(b *testing.B) {
	server := testbroker.Start(b)
	scope, reader := fillKeys(b, server, "b", 1024, 200), connect(b, server.URL())
	for b.Loop() {
		wantStates(b, read(b, reader, ample, scope), scope, tally{live.Present: 1024})
	}
}
