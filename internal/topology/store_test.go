package topology_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

// createWithClient makes the store with nats.go.
func createWithClient(t *testing.T, b *testbroker.Broker, options topology.StoreOptions) (err error) {
	t.Helper()
	switch o := options.(type) {
	case *topology.Bucket:
		config := convert[jetstream.KeyValueConfig](t, o)
		config.LimitMarkerTTL = o.MarkerTTL
		if o.Mirror != nil {
			config.Mirror.Domain = o.Mirror.Domain
		}
		for i, source := range o.Sources {
			config.Sources[i].Domain = source.Domain
		}
		_, err = b.JS.CreateKeyValue(t.Context(), config)
	case *topology.ObjectStore:
		config := convert[jetstream.ObjectStoreConfig](t, o)
		config.TTL = o.TTL
		_, err = b.JS.CreateObjectStore(t.Context(), config)
	}
	return err
}

func takeStream(t *testing.T, b *testbroker.Broker, name string) *topology.Stream {
	t.Helper()
	config := b.Must(t, "STREAM.INFO."+name, nil).Get("config").Raw
	b.Must(t, "STREAM.DELETE."+name, nil)
	return topology.Normal(decodeLike(t, &topology.Stream{}, config))
}

func TestAStoreIsBackedByTheStreamThatTheClientCreates(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	// Deleting an account's last stream removes its folder in the background, which can fail the next create.
	mustCreateStream(t, b, &topology.Stream{Name: "ANCHOR"})
	g := topologytest.New(4, topology.VersionOfLevel(b.APILevel))
	covered := map[*topology.Table]topology.FieldSet{}
	for i := range 200 {
		name := fmt.Sprint("store-", i)
		options := topology.StoreOptions(g.ObjectStore(name))
		if i%4 > 0 {
			bucket := g.Bucket(name, "other")
			if len(bucket.Sources) == 1 && i%2 == 0 && (bucket.Sources[0].External != nil || bucket.Sources[0].Domain != "") {
				bucket.Sources[0].Name = name
			}
			options = bucket
		}
		covered[options.Table()] |= topologytest.Written(options)
		if err := createWithClient(t, b, options); err != nil {
			t.Fatalf("%+v: %v", options, err)
		}
		theirs := takeStream(t, b, options.ID().Stream())

		lowered, declared, _ := topology.Lower(options, topologytest.Written(options))
		object := &topology.Object{ID: options.ID(), Contract: "urn:test", Config: lowered, Declared: declared}
		b.Must(t, "STREAM.CREATE."+lowered.Name, []byte(object.CreateRequest()))
		if ours := takeStream(t, b, lowered.Name); topology.Diff(ours, theirs) != 0 {
			t.Errorf("ours is %s\nthe client's is %s", topology.Encode(ours), topology.Encode(theirs))
		}
		if r := object.Resolve(theirs, topology.Context{Server: g.Server}, topology.Past{}); r.Changed|r.Undeclared != 0 {
			t.Errorf("the client's %s is not in sync: %v", topology.Encode(theirs), topology.StreamTable.Names(r.Changed|r.Undeclared))
		}

		lifted := topology.Lift(theirs)
		if lifted == nil {
			t.Fatalf("%s is not recognised", topology.Encode(theirs))
		}
		if again, _, _ := topology.Lower(lifted, 0); topology.Diff(topology.Baseline(again, topology.Context{}), topology.Baseline(lowered, topology.Context{})) != 0 {
			t.Errorf("%+v lifts to %+v", options, lifted)
		}
	}
	for table, set := range covered {
		if got := table.Names(set); len(got) != len(table.Fields) {
			t.Errorf("only %v were generated", got)
		}
	}
}

func TestEveryOptionOfTheClientHasARow(t *testing.T) {
	renamed := map[string]string{"limit_marker_ttl": "marker_ttl", "max_age": "ttl", "-": "domain"}
	for config, table := range map[reflect.Type]*topology.Table{
		reflect.TypeFor[jetstream.KeyValueConfig]():    topology.BucketTable,
		reflect.TypeFor[jetstream.ObjectStoreConfig](): topology.ObjectStoreTable,
		reflect.TypeFor[jetstream.StreamSource]():      topology.BucketTable.Field("mirror").Type.Table,
	} {
		for field := range config.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if table.Field(name) == nil && table.Field(renamed[name]) == nil {
				t.Errorf("%s.%s has no row", config, field.Name)
			}
		}
	}
}

func TestOnlyExactBackingStreamsAreLifted(t *testing.T) {
	for name, edit := range map[string]func(*topology.Stream){
		"another subject":     func(s *topology.Stream) { s.Subjects = []string{"x"} },
		"a message limit":     func(s *topology.Stream) { s.MaxMsgs = 5 },
		"unlimited history":   func(s *topology.Stream) { s.MaxMsgsPerSubject = -1 },
		"discard old":         func(s *topology.Stream) { s.Discard = topology.DiscardOld },
		"a name without KV_":  func(s *topology.Stream) { s.Name = "settings" },
		"a source of streams": func(s *topology.Stream) { s.Sources = []topology.Source{{Name: "EVENTS"}} },
	} {
		s, _, _ := topology.Lower(&topology.Bucket{Bucket: "settings"}, 0)
		if edit(s); topology.Lift(s) != nil {
			t.Errorf("a stream with %s is taken for a bucket", name)
		}
	}
}

func TestOptionsDeclareTheirStreamFields(t *testing.T) {
	fields := topology.StreamFields(topology.KindBucket, topology.BucketTable.Set("history", "ttl", "marker_ttl"))
	want := []string{"max_age", "max_msgs_per_subject", "duplicate_window", "allow_msg_ttl", "subject_delete_marker_ttl"}
	if got := topology.StreamTable.Names(fields); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	for _, kind := range []topology.Kind{topology.KindBucket, topology.KindObjectStore} {
		table := topology.NewStoreOptions(kind).Table()
		for _, option := range table.Fields {
			if topology.StreamFields(kind, table.Set(option.Name)) == 0 {
				t.Errorf("%s of a %s maps to no field", option.Name, kind)
			}
		}
	}
}

func TestOptionsThatCannotBeMappedAreErrors(t *testing.T) {
	for path, bucket := range map[string]*topology.Bucket{
		"bucket":         {Bucket: "a b"},
		"history":        {Bucket: "a", History: 65},
		"mirror.domain":  {Bucket: "a", Mirror: &topology.BucketSource{Name: "b", Domain: "hub", External: &topology.ExternalOrigin{API: "x"}}},
		"sources.0.name": {Bucket: "a", Sources: []topology.BucketSource{{}}},
		"sources":        {Bucket: "a", Mirror: &topology.BucketSource{Name: "b"}, Sources: []topology.BucketSource{{Name: "c"}}},
		"ttl":            {Bucket: "a", TTL: time.Millisecond},
		"marker_ttl":     {Bucket: "a", MarkerTTL: time.Millisecond},
		"republish.dest": {Bucket: "a", Republish: &topology.Republish{Dest: ">"}},
	} {
		s, _, problems := topology.Lower(bucket, 0)
		if len(problems) == 0 {
			problems = topology.CheckStream(s)
		}
		if len(problems) != 1 {
			t.Fatalf("%s: %+v", path, problems)
		}
		if p := problems[0].For(topology.KindBucket); strings.Join(p.Path, ".") != path || strings.Contains(p.Text()+p.Fix, "max_age") {
			t.Errorf("%s: %+v", path, p)
		}
	}
}

func storeObject(options topology.StoreOptions, invariants ...topology.Invariant) *topology.Object {
	s, declared, _ := topology.Lower(options, topologytest.Written(options))
	o := &topology.Object{ID: options.ID(), Authority: topology.ByContract, Contract: "urn:test", Config: s, Declared: declared, Invariants: invariants}
	o.Harden()
	return o
}

func createHardened(t *testing.T, b *testbroker.Broker, o *topology.Object) {
	t.Helper()
	if problems := (&topology.Definitions{Objects: []*topology.Object{o}}).Check(); len(problems) > 0 {
		t.Fatalf("%+v", problems)
	}
	observed := decodeLike(t, o.Stream(), b.Must(t, "STREAM.CREATE."+o.ID.Stream(), []byte(o.CreateRequest())).Get("config").Raw)
	if v := topology.CheckInvariants(o.ID.Kind, observed, o.Invariants); v != nil {
		t.Fatalf("as created, %s", v.Cause)
	}
}

func TestClientsWorkOnOurStoresAndCannotBreakTheirInvariants(t *testing.T) {
	t.Parallel()
	b, ctx := testbroker.Start(t), t.Context()
	createHardened(t, b, storeObject(&topology.ObjectStore{Bucket: "files", MaxBytes: 1 << 20}, topology.InvariantAuthority, topology.InvariantBackup))
	files, err := b.JS.ObjectStore(ctx, "files")
	if err != nil {
		t.Fatal(err)
	}
	content := bytes.Repeat([]byte("chunks "), 40_000)
	if _, err := files.PutBytes(ctx, "a", content); err != nil {
		t.Fatal(err)
	}
	if got, err := files.GetBytes(ctx, "a"); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("read %d bytes: %v", len(got), err)
	}

	for name, invariants := range map[string][]topology.Invariant{"plain": nil, "once": {topology.InvariantWriteOnce}, "all": topology.Invariants()} {
		createHardened(t, b, storeObject(&topology.Bucket{Bucket: name}, invariants...))
		kv, err := b.JS.KeyValue(ctx, name)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := kv.Create(ctx, "k", []byte("first")); err != nil {
			t.Fatal(err)
		}
		_, putErr := kv.PutString(ctx, "k", "second")
		for action, err := range map[string]error{"put": putErr, "delete": kv.Delete(ctx, "k"), "purge": kv.Purge(ctx, "k")} {
			if (err == nil) != (invariants == nil) {
				t.Errorf("%s on %s: %v", action, name, err)
			}
		}
		if entry, err := kv.Get(ctx, "k"); invariants != nil && (err != nil || string(entry.Value()) != "first") {
			t.Errorf("%s lost its value: %v", name, err)
		}
	}
}

func TestTheFirstBrokenInvariantIsNamedWithItsFields(t *testing.T) {
	all := []topology.Invariant{"backup", "write-once", "immutable", "authority"}
	for _, c := range []struct {
		config     string
		invariants []topology.Invariant
		want       string
	}{
		{`{"max_age":1000000000,"max_msgs":5,"storage":"memory"}`, all, "authority [max_msgs max_age]"},
		{`{"max_bytes":5,"max_msgs_per_subject":2,"allow_msg_ttl":true}`, all, "authority [max_bytes max_msgs_per_subject allow_msg_ttl]"},
		{`{"retention":"interest","sources":[{"name":"A"}]}`, all, "authority [retention sources]"},
		{`{"max_bytes":5,"discard":"new","deny_delete":true,"allow_rollup_hdrs":true}`, all, "immutable [allow_rollup_hdrs deny_purge]"},
		{`{"max_msgs_per_subject":1,"allow_msg_schedules":true}`, all[:2], "write-once [discard discard_new_per_subject allow_msg_schedules]"},
		{`{"storage":"memory","mirror":{"name":"A"}}`, all[:1], "backup [storage mirror]"},
		{`{"max_age":1000000000}`, all[:1], ""},
	} {
		got := ""
		if v := topology.CheckInvariants(topology.KindStream, decodeLike(t, &topology.Stream{}, c.config), c.invariants); v != nil {
			got = fmt.Sprint(v.Invariant, " ", topology.StreamTable.Names(v.Fields))
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.config, got, c.want)
		}
	}
}

func TestHardeningNeverOverridesWhatTheAuthorWrote(t *testing.T) {
	for want, o := range map[string]*topology.Object{
		"needs history to be 1":  storeObject(&topology.Bucket{Bucket: "a", History: 5}, topology.InvariantWriteOnce),
		"needs ttl to be absent": storeObject(&topology.Bucket{Bucket: "a", History: 5, TTL: time.Hour}, topology.InvariantAuthority),
		"no client could write":  storeObject(&topology.ObjectStore{Bucket: "a"}, topology.InvariantImmutable),
	} {
		problems := (&topology.Definitions{Objects: []*topology.Object{o}}).Check()
		if len(problems) != 1 || problems[0].Code != topology.CodeInvariant || !strings.Contains(problems[0].Cause, want) {
			t.Errorf("want %q, got %+v", want, problems)
		}
	}
}

func convert[To any](t *testing.T, from any) (to To) {
	t.Helper()
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, &to)
	}
	if err != nil {
		t.Fatal(err)
	}
	return to
}
