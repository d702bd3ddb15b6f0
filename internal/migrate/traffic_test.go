package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/sourcegraph/conc"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

// traffic is a set of unmodified nats.go clients, and what each was told.
type traffic struct {
	*site
	js jetstream.JetStream
	// writing ends first, and reading once the readers have everything.
	writing, reading         context.Context
	stopWriting, stopReading func()
	writers, readers         conc.WaitGroup

	mu sync.Mutex
	// acknowledged holds each publish that the server confirmed, by its text, and refused counts the others.
	acknowledged map[string]uint64
	refused      int
	got          map[string]*received
	faults       []string
	// checks run once the writers have stopped, until they pass.
	checks []func() error
	// flowing, if set, counts the writes of a client that is no publisher.
	flowing func() uint64
}

// received is what one reader was given.
type received struct {
	sequences map[string]uint64
	times     map[uint64]int64
	// done holds the sequences whose acknowledgment was confirmed, or that needed none.
	done map[uint64]bool
}

func (s *site) startTraffic() *traffic {
	s.Helper()
	nc, err := nats.Connect(strings.Join(s.broker.URLs(), ","), nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond),
		nats.ReconnectJitter(0, 0), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	must(s, err)
	tr := &traffic{site: s, acknowledged: map[string]uint64{}, got: map[string]*received{}}
	tr.js, err = jetstream.New(nc, jetstream.WithDefaultTimeout(3*time.Second))
	must(s, err)
	tr.reading, tr.stopReading = context.WithCancel(s.Context())
	tr.writing, tr.stopWriting = context.WithCancel(tr.reading)
	s.Cleanup(func() {
		tr.stopReading()
		nc.Close()
		tr.writers.Wait()
		tr.readers.Wait()
	})
	return tr
}

func (tr *traffic) fault(format string, args ...any) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.faults = append(tr.faults, fmt.Sprintf(format, args...))
}

func pace(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

const publishEvery = 10 * time.Millisecond

// publish sends numbered messages, each once, with the client's default retry.
func (tr *traffic) publish(subject string) {
	send := func(n int) {
		text := subject + "#" + strconv.Itoa(n)
		ack, err := tr.js.PublishMsg(context.Background(), &nats.Msg{Subject: subject, Data: []byte(text), Header: nats.Header{"Note": {text}}})
		tr.mu.Lock()
		defer tr.mu.Unlock()
		if err != nil {
			tr.refused++
		} else {
			tr.acknowledged[text] = ack.Sequence
		}
	}
	send(0)
	tr.writers.Go(func() {
		for n := 1; pace(tr.writing, publishEvery); n++ {
			send(n)
		}
	})
}

// reader returns the handler of a reader that is to get every acknowledged publish once.
func (tr *traffic) reader(name string, acknowledges bool) func(jetstream.Msg) {
	got := &received{sequences: map[string]uint64{}, times: map[uint64]int64{}, done: map[uint64]bool{}}
	tr.mu.Lock()
	tr.got[name] = got
	tr.mu.Unlock()
	return func(msg jetstream.Msg) {
		about, err := msg.Metadata()
		if err != nil {
			tr.fault("%s: %v", name, err)
			return
		}
		text, sequence := string(msg.Data()), about.Sequence.Stream
		tr.mu.Lock()
		repeated, before := got.done[sequence], got.sequences[text]
		got.sequences[text], got.times[sequence] = sequence, about.Timestamp.UnixNano()
		tr.mu.Unlock()
		// A redelivery can be under way while the first delivery is acknowledged.
		if repeated && about.NumDelivered == 1 || before != 0 && before != sequence {
			tr.fault("%s got %s again, at %d, as its delivery %d", name, text, sequence, about.Sequence.Consumer)
		}
		ctx, cancel := context.WithTimeout(tr.reading, time.Second)
		defer cancel()
		if !acknowledges || msg.DoubleAck(ctx) == nil {
			tr.mu.Lock()
			got.done[sequence] = true
			tr.mu.Unlock()
		}
	}
}

// open starts a client. A cluster can lose a request about an object that was only just made.
func open[T any](tr *traffic, start func() (T, error)) (client T) {
	tr.Helper()
	testbroker.Eventually(tr, "a client to start", func() (err error) {
		client, err = start()
		return err
	})
	return client
}

// Pulls are short so that tests are.
const pullExpiry = time.Second

func (tr *traffic) consume(stream, name string) {
	tr.Helper()
	consumer := open(tr, func() (jetstream.Consumer, error) { return tr.js.Consumer(tr.reading, stream, name) })
	_, err := consumer.Consume(tr.reader(name, true), jetstream.PullExpiry(pullExpiry), jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
		if errors.Is(err, jetstream.ErrConsumerDeleted) {
			tr.fault("%s stopped for good", name)
		}
	}))
	must(tr, err)
}

func (tr *traffic) fetch(stream, name string) {
	tr.Helper()
	consumer := open(tr, func() (jetstream.Consumer, error) { return tr.js.Consumer(tr.reading, stream, name) })
	handle := tr.reader(name, true)
	tr.readers.Go(func() {
		for pace(tr.reading, publishEvery) {
			if batch, err := consumer.Fetch(50, jetstream.FetchMaxWait(pullExpiry/5)); err == nil {
				for msg := range batch.Messages() {
					handle(msg)
				}
			}
		}
	})
}

func (tr *traffic) push(stream, name string) {
	tr.Helper()
	consumer := open(tr, func() (jetstream.PushConsumer, error) { return tr.js.PushConsumer(tr.reading, stream, name) })
	_, err := consumer.Consume(tr.reader(name, true))
	must(tr, err)
}

func (tr *traffic) ordered(stream string) {
	tr.Helper()
	consumer := open(tr, func() (jetstream.Consumer, error) {
		return tr.js.OrderedConsumer(tr.reading, stream, jetstream.OrderedConsumerConfig{})
	})
	_, err := consumer.Consume(tr.reader("ordered", false), jetstream.PullExpiry(pullExpiry))
	must(tr, err)
}

// count adds to a key with guarded writes, while a watcher follows it.
func (tr *traffic) count(bucket string) {
	tr.Helper()
	kv := open(tr, func() (jetstream.KeyValue, error) { return tr.js.KeyValue(tr.reading, bucket) })
	revision, err := kv.Create(tr.reading, "count", []byte("0"))
	must(tr, err)
	watcher, err := kv.Watch(tr.reading, "count")
	must(tr, err)
	var written, watched, writtenAt atomic.Uint64
	writtenAt.Store(revision)
	tr.readers.Go(func() {
		for {
			select {
			case entry := <-watcher.Updates():
				if entry != nil && watched.Swap(entry.Revision()) >= entry.Revision() {
					tr.fault("the watcher went back to revision %d", entry.Revision())
				}
			case <-tr.reading.Done():
				return
			}
		}
	})
	tr.writers.Go(func() {
		for unsure := false; pace(tr.writing, publishEvery); {
			n := written.Load() + 1
			revision, err := kv.Update(context.Background(), "count", strconv.AppendUint(nil, n, 10), writtenAt.Load())
			switch conflict := errors.Is(err, jetstream.ErrKeyExists) || errors.Is(err, jetstream.ErrKeyRevisionMismatch); {
			case err == nil:
			case conflict && !unsure:
				tr.fault("the only writer's revision %d was refused: %v", writtenAt.Load(), err)
				return
			case conflict:
				// A write without an answer was stored after all.
				entry, err := kv.Get(context.Background(), "count")
				if err != nil || string(entry.Value()) != strconv.FormatUint(n, 10) {
					continue
				}
				revision = entry.Revision()
			default:
				unsure = true
				continue
			}
			unsure = false
			written.Store(n)
			writtenAt.Store(revision)
		}
	})
	tr.checks = append(tr.checks, func() error {
		entry, err := kv.Get(tr.reading, "count")
		if err != nil {
			return err
		}
		if n, _ := strconv.ParseUint(string(entry.Value()), 10, 64); n < written.Load() || entry.Revision() < writtenAt.Load() || watched.Load() != entry.Revision() {
			return fmt.Errorf("the key is %d at revision %d; %d was written at %d, and %d watched", n, entry.Revision(), written.Load(), writtenAt.Load(), watched.Load())
		}
		return nil
	})
	tr.flowing = written.Load
}

func (tr *traffic) written() uint64 {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.flowing != nil {
		return tr.flowing()
	}
	return uint64(len(tr.acknowledged))
}

// awaitWrites returns once some more writes have been acknowledged.
func (tr *traffic) awaitWrites() {
	tr.Helper()
	before := tr.written()
	testbroker.Eventually(tr, "writes to be acknowledged", func() error {
		tr.mu.Lock()
		faults := tr.faults
		tr.mu.Unlock()
		if len(faults) == 0 && tr.written() < before+10 {
			return errors.New("none is")
		}
		return nil
	})
}

// finish requires that clients still work, and that each reader has had each acknowledged publish as it is stored.
// Keeps is the stream that holds them all, if one does.
func (tr *traffic) finish(keeps string) {
	tr.Helper()
	tr.awaitWrites()
	tr.stopWriting()
	tr.writers.Wait()
	tr.checks = slices.Insert(tr.checks, 0, tr.allReceived)
	for _, check := range tr.checks {
		testbroker.Eventually(tr, "clients to catch up", check)
	}
	var stored map[uint64]storedMessage
	if keeps != "" {
		stored = tr.stored(keeps)
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if len(tr.faults) > 0 {
		tr.Fatal(strings.Join(tr.faults[:min(len(tr.faults), 10)], "\n"))
	}
	at := map[string]uint64{}
	for sequence, m := range stored {
		if at[m.data] != 0 || m.header != m.data {
			tr.Errorf("%+v is stored at %d, and at %d", m, sequence, at[m.data])
		}
		at[m.data] = sequence
	}
	for text, sequence := range tr.acknowledged {
		// What comes through a source was acknowledged by its origin.
		sourced := strings.HasPrefix(text, "up.")
		if keeps != "" && (at[text] == 0 || at[text] != sequence && !sourced) {
			tr.Fatalf("%s was acknowledged at %d, and is stored at %d", text, sequence, at[text])
		}
		for name, got := range tr.got {
			if read := got.sequences[text]; read != sequence && !sourced || keeps != "" && got.times[read] != stored[read].time {
				tr.Fatalf("%s was acknowledged at %d; %s read it at %d, stamped %d, and it is stored as %+v", text, sequence, name, read, got.times[read], stored[read])
			}
		}
	}
}

func (tr *traffic) allReceived() error {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for name, got := range tr.got {
		var lacks []uint64
		for text, sequence := range tr.acknowledged {
			if got.sequences[text] == 0 {
				lacks = append(lacks, sequence)
			}
		}
		if len(lacks) > 0 && len(tr.faults) == 0 {
			return fmt.Errorf("%s lacks %d of %d messages, from %d to %d", name, len(lacks), len(tr.acknowledged), slices.Min(lacks), slices.Max(lacks))
		}
	}
	return nil
}

// wantCopy requires a mirror or source to end with each message of its origin, once and in order.
func (tr *traffic) wantCopy(copied, origin string) {
	tr.checks = append(tr.checks, func() error {
		texts := func(stream string) (all []string) {
			stored := tr.stored(stream)
			for _, sequence := range slices.Sorted(maps.Keys(stored)) {
				all = append(all, stored[sequence].data)
			}
			return all
		}
		if have, want := tr.info(copied).Get("state.messages").Int(), tr.info(origin).Get("state.messages").Int(); have != want || !slices.Equal(texts(copied), texts(origin)) {
			return fmt.Errorf("%s differs from %s, with %d messages against %d", copied, origin, have, want)
		}
		return nil
	})
}
