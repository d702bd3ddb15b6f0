package apply_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

func (s *site) bucket(name string) jetstream.KeyValue {
	s.Helper()
	kv, err := s.broker.JS.KeyValue(s.Context(), name)
	must(s, err)
	return kv
}

// put and wantValue are about the bucket b.
func (s *site) put(key, value string) {
	s.Helper()
	_, err := s.bucket("b").PutString(s.Context(), key, value)
	must(s, err)
}

func (s *site) wantValue(key, want string) {
	s.Helper()
	entry, err := s.bucket("b").Get(s.Context(), key)
	if must(s, err); string(entry.Value()) != want {
		s.Fatalf("%s holds %s, want %s", key, entry.Value(), want)
	}
}

func (s *site) wantObstacle(object, part string) {
	s.Helper()
	for token := range s.approve().Approvals.Tokens {
		s.Approvals.Tokens[token] = 1 << 40
	}
	if obstacle := strings.Join(report.Sentences("", s.wantRefusal().Losses[id(s, object)].Obstacles...), " "); !strings.Contains(obstacle, part) {
		s.Fatalf("the obstacle is %q", obstacle)
	}
}

func TestStoresThatAClientMadeAreInSync(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, config := range []jetstream.KeyValueConfig{
		{Bucket: "plain"},
		{Bucket: "rich", History: 5, TTL: time.Minute, LimitMarkerTTL: time.Hour, MaxValueSize: 100, MaxBytes: 9000, Compression: true, Storage: jetstream.FileStorage},
		{Bucket: "mirror", Mirror: &jetstream.StreamSource{Name: "plain"}},
		{Bucket: "merged", Sources: []*jetstream.StreamSource{{Name: "rich"}, {Name: "plain"}}},
	} {
		_, err := s.broker.JS.CreateKeyValue(t.Context(), config)
		must(t, err)
	}
	_, err := s.broker.JS.CreateObjectStore(t.Context(), jetstream.ObjectStoreConfig{Bucket: "o", TTL: time.Minute, MaxBytes: 9000})
	must(t, err)
	s.declare(`
		bucket/plain: {}
		bucket/rich: {history: 5, ttl: 1m, marker_ttl: 1h, max_value_size: 100, max_bytes: 9000, compression: true}
		bucket/mirror: {mirror: {name: plain}}
		bucket/merged: {sources: [{name: plain}, {name: rich}]}
		object-store/o: {ttl: 1m, max_bytes: 9000}`)
	s.wantWrites(s.converge())
	s.restart()
	s.wantSettled()
}

func TestHistoryIsCutOnlyWithApproval(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("bucket/b: {history: 5}").converge()
	for i := range 12 {
		s.put(fmt.Sprint("k", i%3), fmt.Sprint(i))
	}
	s.declare("bucket/b: {history: 1}").wantPlan("bucket/b limit-reduction =9 ~ history")
	s.wantRefusal()
	s.approve().converge()
	s.wantMessages("KV_b", 3)
	s.wantValue("k2", "11")
}

func TestAShorterTTLIsProvenByACanary(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.options.CanaryWait = time.Second
	s.declare("bucket/b: {}").converge()
	s.put("k", "v")
	s.declare("bucket/b: {ttl: 1h}").wantPlan("bucket/b ttl-enforcement =0")
	s.wantRefusal()
	if unproven := s.approve().apply().Unproven; len(unproven) != 1 {
		t.Fatalf("a TTL that was not waited for is not reported: %v", unproven)
	}

	s.waitUntilOlder("KV_b", shortAge)
	s.declare("bucket/b: {ttl: 100ms}").wantPlan("bucket/b ttl-enforcement =2")
	outcome := s.approve().apply()
	s.wantWrites(s.writes(), "STREAM.UPDATE.KV_b", "$KV.b."+seed.CanaryKey)
	if !outcome.Succeeded() || len(outcome.Unproven) > 0 || s.messages("KV_b") > 0 {
		t.Fatalf("failed %v, unproven %v, %d values left", outcome.Failed, outcome.Unproven, s.messages("KV_b"))
	}
	s.wantSettled()
}

func TestAMarkerTTLCanBeRemovedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("bucket/b: {}").converge()
	s.declare("bucket/b: {marker_ttl: 1m}").wantPlan("bucket/b one-way =0")
	s.approve().converge()
	s.declare("bucket/b: {}").wantPlan("bucket/b update")
	s.converge()
	s.wantInspectionInSync()
}

func TestACapChangesOnlyWhereTheObjectsFit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("object-store/o: {max_bytes: 100000}").converge()
	store, err := s.broker.JS.ObjectStore(t.Context(), "o")
	must(t, err)
	_, err = store.PutBytes(t.Context(), "report", make([]byte, 5000))
	must(t, err)

	s.declare("object-store/o: {max_bytes: 1000}").wantObstacle("object-store/o", "more than the new cap")
	for _, options := range []string{"{max_bytes: 10000}", "{}"} {
		s.declare("object-store/o: " + options).wantPlan("object-store/o artifact-cap =0")
		s.wantRefusal()
		s.approve().converge()
	}
	if data, err := store.GetBytes(t.Context(), "report"); len(data) != 5000 {
		t.Fatalf("read %d bytes: %v", len(data), err)
	}
}

func TestAStoreBecomesWriteOnceOnlyIfNoValueIsShadowed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("bucket/b: {history: 5}").converge()
	s.put("clean", "1")
	s.put("shadowed", "1")
	s.put("shadowed", "2")
	s.declare("bucket/b: {invariants: [write-once]}").wantPlan("bucket/b contract-hardening =0")
	s.wantObstacle("bucket/b", "more than one message")

	s.broker.Must(t, "STREAM.PURGE.KV_b", `{"filter":"$KV.b.shadowed","keep":1}`)
	s.approve().converge()
	if _, err := s.bucket("b").PutString(t.Context(), "clean", "2"); err == nil {
		t.Fatal("a second write was accepted")
	}
	s.declare("bucket/b: {invariants: [write-once], seeds: {clean: {set: other}}}").wantPlan("key/b/clean blocked ~ write-once")
}

func TestAStoreThatBreaksAnInvariantIsNotSilentlyAdopted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.broker.Must(t, "STREAM.CREATE.AGED", `{"name":"AGED","max_age":3600000000000}`)
	s.broker.Must(t, "STREAM.CREATE.OPEN", `{"name":"OPEN"}`)
	s.declare("stream/AGED: {invariants: [authority], max_age: 0}").wantPlan("stream/AGED blocked ~ already exists and breaks the authority invariant in max_age")
	s.declare("stream/AGED: {invariants: [authority], ignore: [max_age]}").wantPlan("stream/AGED blocked ~ breaks the authority invariant")
	s.declare("stream/AGED: {invariants: [authority], external: true, max_age: 1h}").wantPlan("stream/AGED external-drift ~ authority")
	s.declare("stream/OPEN: {invariants: [immutable]}").wantPlan("stream/OPEN one-way =0")
	s.wantWrites(s.declare("stream/NEW: {invariants: [immutable, write-once]}").converge(), "STREAM.CREATE.NEW")
}

func holding(value string) func(*site) { return func(s *site) { s.put("k", value) } }

var storeChanges = []change{
	{name: "history lowered", old: "bucket/b: {history: 5}", prepare: func(s *site) { s.put("k", "1"); s.put("k", "2"); s.put("k", "3"); s.put("l", "1") },
		new: "bucket/b: {history: 2}", want: lines("bucket/b limit-reduction =1")},
	{name: "a TTL set", old: "bucket/b: {}", prepare: holding("v"), new: "bucket/b: {ttl: 1h}", want: lines("bucket/b ttl-enforcement =0")},
	{name: "a cap set", old: "object-store/o: {}", new: "object-store/o: {max_bytes: 1000}", want: lines("object-store/o artifact-cap =0")},
	{name: "write-once", old: "bucket/b: {}", prepare: holding("v"), new: "bucket/b: {invariants: [write-once]}", want: lines("bucket/b contract-hardening =0")},
	{name: "a key created", old: "bucket/b: {}", new: seeded("{set: v}"), want: lines("key/b/k create")},
	{name: "a key overwritten", old: "bucket/b: {}", prepare: holding("theirs"), new: seeded("{set: v}"), want: lines("key/b/k key-overwrite =1")},
	{name: "a key retired", old: seeded("{set: v}"), new: "bucket/b: {}", retire: lines("key/b/k"), want: lines("key/b/k delete =1")},
}

func TestStoresChangeUnderTheirGuards(t *testing.T) {
	t.Parallel()
	runChanges(t, storeChanges)
}

func seeded(seed string) string { return "bucket/b: {seeds: {k: " + seed + "}}" }

func TestSeedsMergeIntoWhatIsStored(t *testing.T) {
	t.Parallel()
	const schema = "schema: {type: object, properties: {a: {}, b: {}}}, "
	for _, c := range []struct{ name, options, stored, seed, want, value string }{
		{name: "a missing key", seed: "{set: {a: 1}, fill: {b: 2}}", want: "create", value: `{"a":1,"b":2}`},
		{name: "fill keeps an explicit value", stored: `{"a": 5}`, seed: "{fill: {a: 1}}", value: `{"a": 5}`},
		{name: "fill adds and keeps the rest exactly", stored: `{"z": 1.50}`, seed: "{fill: {a: 1}}", want: "update", value: `{"z": 1.50,"a":1}`},
		{name: "set overwrites under a guard", stored: `{"a":5,"z":0}`, seed: "{set: {a: 1}}", want: "key-overwrite =1", value: `{"a":1,"z":0}`},
		{name: "a string is set", stored: "old", seed: "{set: new}", want: "key-overwrite =1", value: "new"},
		{name: "a string is filled", stored: "old", seed: "{fill: new}", value: "old"},
		{name: "a malformed value", stored: "{broken", seed: "{set: {a: 1}}", want: "blocked ~ not one JSON object"},
		{name: "a value within the schema", options: schema, stored: `{"b":1}`, seed: "{set: {a: 1}}", want: "update", value: `{"b":1,"a":1}`},
		{name: "a value outside the schema", options: schema, stored: `{"z":1}`, seed: "{set: {a: 1}}", want: "blocked ~ does not model"},
		{name: "a merged value too large", options: "max_value_size: 100, ", stored: `{"z":"` + strings.Repeat("z", 60) + `"}`, seed: "{set: {a: 1}}", want: "blocked ~ max_value_size"},
		{name: "a stored value too large to read", stored: strings.Repeat("z", 70000), seed: "{set: new}", want: "unobserved ~ mismatch"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			if s.declare("bucket/b: {" + c.options + "}").converge(); c.stored != "" {
				s.put("k", c.stored)
			}
			var want []string
			if c.want != "" {
				want = lines("key/b/k " + c.want)
			}
			if p := s.declare("bucket/b: {" + c.options + "seeds: {k: " + c.seed + "}}").wantPlan(want...); len(p.Where((*plan.Row).Refused)) > 0 {
				s.wantRefusal()
			}
			if s.approve(); c.value == "" {
				s.wantRefusal()
				return
			}
			s.converge()
			s.wantValue("k", c.value)
		})
	}
}

func TestOnlyWhatTheProviderLastWroteIsOverwrittenUnasked(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(seeded("{set: {a: 1}}")).converge()
	s.declare(seeded("{set: {a: 2}}")).wantPlan("key/b/k update")
	s.converge()
	s.put("k", `{"a":2,"theirs":1}`)
	s.declare(seeded("{set: {a: 2}, fill: {b: 1}}")).converge()
	s.declare(seeded("{set: {a: 2, theirs: 2}}")).wantPlan("key/b/k key-overwrite =1")
	s.approve().put("k", `{"a":2,"theirs":3}`)
	s.wantRefusal()
}

func TestTrafficOnASatisfiedKeyChangesNoMemory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(seeded("{fill: {n: 0}}")).converge()
	s.put("k", `{"n":1}`)
	before, _ := json.Marshal(s.Memory)
	if after, _ := json.Marshal(s.wantSettled().Refreshed()); string(after) != string(before) {
		t.Fatalf("%s became %s", before, after)
	}
}

func TestADeletedKeyComesBackOnlyWithApproval(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*site) error{
		"deleted":             func(s *site) error { return s.bucket("b").Delete(s.Context(), "k") },
		"purged":              func(s *site) error { return s.bucket("b").Purge(s.Context(), "k") },
		"gone without a mark": func(s *site) error { _, err := s.broker.Request("STREAM.PURGE.KV_b", nil); return err },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.declare(seeded("{set: v}")).converge()
			must(t, remove(s))
			s.wantPlan("key/b/k recreate =0")
			s.wantRefusal()
			s.approve().converge()
			s.wantValue("k", "v")
		})
	}
}

func TestARetiredKeyIsDeletedOnlyWithApproval(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(seeded("{set: v}")).converge()
	s.declare("bucket/b: {}").retire("key/b/k").wantPlan("key/b/k delete =1")
	s.wantRefusal()
	s.approve().converge()
	if _, err := s.bucket("b").Get(t.Context(), "k"); !errors.Is(err, jetstream.ErrKeyNotFound) {
		t.Fatalf("got %v", err)
	}
}

func TestAnUnreadableKeyIsNeverWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", denying("$JS.API.STREAM.MSG.GET.KV_b"))...).as("limited")
	s.declare("bucket/b: {}").converge()
	s.declare(seeded("{set: v}")).wantPlan("key/b/k unobserved ~ denied")
	s.wantRefusal()
}

func TestAWriterRacingASeedLosesNoUpdate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("bucket/b: {}").converge()
	s.declare(seeded("{fill: {a: 1}}"))
	for _, theirs := range []string{`{"n":1}`, `{"n":2}`} {
		s.tap.Before(testbroker.Subject("$KV.b.k"), func(testbroker.Publish) { s.put("k", theirs) })
		if failure := failureOf(s.apply(), id(t, "key/b/k")); !strings.Contains(failure, "someone else changed it") {
			t.Fatalf("got %q", failure)
		}
		s.wantValue("k", theirs)
	}
	s.converge()
	s.wantValue("k", `{"n":2,"a":1}`)
}

func TestValuesReachNeitherMemoryNorPlanText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("bucket/b: {}").converge()
	s.put("k", `{"a":"secret-stored","secret-name":1}`)
	p := s.declare(seeded("{set: {a: secret-seeded}}")).wantPlan("key/b/k key-overwrite =1")
	text := explain(p) + fmt.Sprint(report.Failure(s.wantRefusal(), report.AllValues))
	s.approve().converge()
	memory, err := json.Marshal([]any{p.Refreshed(), s.Memory})
	if must(t, err); strings.Contains(text+string(memory), "secret") {
		t.Fatalf("a value leaked:\n%s\n%s", text, memory)
	}
}
