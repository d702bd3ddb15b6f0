package history

import (
	"math/rand/v2"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/pack"
)

// The samples stand for what users have in their state. They are never regenerated.
func TestStoredMemoryKeepsItsMeaningAndItsText(t *testing.T) {
	t.Parallel()
	consumer := topology.ConsumerID("ORDERS", "billing")
	want := Memory{
		Target: &Pin{Account: "APP", Domain: "hub", APIPrefix: "other.API"},
		Objects: map[topology.ID]*Record{
			consumer: {Contract: "urn:acme:billing", Declared: "durable_name ack_policy", Inherited: map[string]int64{"max_ack_pending": 200},
				Created: 1800000000000000001, Durable: true, Applied: 2},
			topology.StreamID("OLD"):            {Contract: "urn:acme:orders", Released: true},
			topology.KeyID("settings", "a/b.c"): {Contract: "urn:acme:orders", Revision: 7, Written: []string{"", "retries"}},
		},
		Seen: map[topology.ID]string{consumer: "3fa9c1d27be0"},
	}
	var sample string
	for _, name := range []string{"memory.1.txt", "memory.2.txt"} {
		file, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		sample = strings.TrimSpace(string(file))
		if got, err := Decode(sample); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s opens as %+v, %v", name, got, err)
		}
	}
	if got, err := want.Encode(); err != nil || got != sample {
		t.Errorf("the same memory now encodes as %s, %v", got, err)
	}
}

func TestAnyMemoryOpensAsItWasStored(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		m := Memory{}.Next(live.Target{Account: "APP"})
		for i := range random.IntN(20) {
			id := topology.ConsumerID("A", strconv.Itoa(i))
			if random.IntN(4) > 0 {
				m.Objects[id] = &Record{Applied: random.IntN(2), Created: int64(random.Uint64()) * random.Int64N(2)}
			}
			if random.IntN(4) > 0 {
				m.Seen[id] = []string{Digest(id.Name), "7", "123456789012", string(live.NotFound)}[random.IntN(4)]
			}
		}
		stored, err := m.Encode()
		if got, unread := Decode(stored); err != nil || unread != nil || !reflect.DeepEqual(got, m) {
			t.Fatalf("%+v opens as %+v: %v, %v", m, got, err, unread)
		}
	}
}

func TestAnEditedMemoryIsAnError(t *testing.T) {
	t.Parallel()
	for document, format := range map[string]string{
		`{"objects":{"stream/A":null}}`:                                               firstFormat,
		`{"records":[{}],"ids":["stream/A"],"record":[1],"created":[0],"seen":[""]}`:  columnsFormat,
		`{"records":[{}],"ids":["stream/A"],"record":[0],"created":[0],"seen":[]}`:    columnsFormat,
		`{"records":[7],"ids":["stream/A"],"record":[0],"created":[0],"seen":[""]}`:   columnsFormat,
		`{"records":[{}],"ids":["stream/A"],"record":[0],"created":[0],"seen":["#"]}`: columnsFormat,
		`{}`: "natscontract.memory.3",
	} {
		if _, err := Decode(pack.Encode(format, []byte(document))); err == nil {
			t.Errorf("%s was accepted", document)
		}
	}
}

func TestAConsumerIsItselfAfterItsCreationTimeSlips(t *testing.T) {
	t.Parallel()
	consumer, stream, created := topology.ConsumerID("A", "c"), topology.StreamID("A"), time.Unix(1800000000, 0)
	memory := Memory{Objects: map[topology.ID]*Record{consumer: {Created: created.UnixNano()}, stream: {Created: created.UnixNano()}}}
	for _, c := range []struct {
		id     topology.ID
		server topology.Version
		slip   time.Duration
		same   bool
	}{
		{consumer, topology.V2_11, 300 * time.Millisecond, true},
		{consumer, topology.V2_11, 2 * time.Second, false},
		{consumer, topology.V2_11, -time.Millisecond, false},
		{consumer, topology.V2_15, 13 * time.Millisecond, true},
		{consumer, topology.V2_15, 300 * time.Millisecond, false},
		{stream, topology.V2_11, time.Millisecond, false},
	} {
		if got := memory.Created(c.id, &live.Object{Created: created.Add(c.slip)}, c.server); (got == created.UnixNano()) != c.same {
			t.Errorf("%+v gives %d", c, got)
		}
	}
}

func TestEqualSeesEveryPartOfAMemory(t *testing.T) {
	t.Parallel()
	id := topology.StreamID("A")
	memory := func(edit func(*Memory)) Memory {
		m := Memory{Target: &Pin{Account: "APP"}, Objects: map[topology.ID]*Record{id: {CaughtUp: []string{"B"}}}, Seen: map[topology.ID]string{id: "1"}}
		edit(&m)
		return m
	}
	base := memory(func(*Memory) {})
	if !base.Equal(memory(func(*Memory) {})) {
		t.Error("a memory differs from its copy")
	}
	for name, edit := range map[string]func(*Memory){
		"target":      func(m *Memory) { m.Target.Domain = "hub" },
		"record":      func(m *Memory) { m.Objects[id].CaughtUp[0] = "C" },
		"new record":  func(m *Memory) { m.Forget(topology.StreamID("B")) },
		"fingerprint": func(m *Memory) { m.Seen[id] = "2" },
	} {
		if base.Equal(memory(edit)) {
			t.Errorf("another %s goes unnoticed", name)
		}
	}
}
