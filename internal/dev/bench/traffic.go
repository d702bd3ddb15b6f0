package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/sourcegraph/conc"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

const (
	// Each reader's consumer is named as the last token of the subject that it reads.
	relayedStream, subjectPrefix = "BENCH", "bench."
	busyReader, idleReader       = "busy", "idle"

	idBytes = 8
	// clientPatience is longer than a default Consume takes to notice missed heartbeats.
	clientPatience = time.Minute
)

// traffic is the clients of one stream, and what each was told. Every message begins with an id, from which the rest follows.
type traffic struct {
	conn    *nats.Conn
	js      jetstream.JetStream
	seed    uint64
	payload int
	// history is how many messages were stored beforehand. Their ids are their sequences.
	history uint64
	lastID  atomic.Uint64

	publishers     conc.WaitGroup
	stopPublishers func()

	mu sync.Mutex
	// acknowledged holds the sequence that each id was given, and delivered how often a reader got it.
	acknowledged map[uint64]uint64
	delivered    map[uint64]int
	// acks are those of the eager publisher, and deliveries those to the busy reader.
	acks       []ack
	deliveries []time.Time
	// failures are the errors of the publisher with the default retry.
	failures             []error
	idleSent, idleServed time.Time
}

type ack struct {
	at     time.Time
	stream string
}

func newTraffic(b *testbroker.Broker, seed uint64, payload int) (*traffic, error) {
	conn, err := nats.Connect(b.URL(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		return nil, err
	}
	t := &traffic{conn: conn, seed: seed, payload: payload, stopPublishers: func() {}, acknowledged: map[uint64]uint64{}, delivered: map[uint64]int{}}
	t.js, err = jetstream.New(conn)
	return t, err
}

func (t *traffic) close() {
	t.stopPublishers()
	t.conn.Close()
	t.publishers.Wait()
}

// message is random after its id, so that no snapshot can compress it.
func (t *traffic) message(id uint64) []byte {
	data := binary.BigEndian.AppendUint64(make([]byte, 0, t.payload+idBytes), id)
	for random := rand.NewPCG(t.seed, id); len(data) < t.payload; {
		data = binary.BigEndian.AppendUint64(data, random.Uint64())
	}
	return data[:t.payload]
}

// fill stores the history. It waits for one acknowledgment in each window, and verify checks the rest.
func (t *traffic) fill(ctx context.Context, messages uint64) error {
	window := uint64(max(mebibyte/t.payload, 1))
	for id := uint64(1); id <= messages; id++ {
		var err error
		if id%window == 0 || id == messages {
			waiting, cancel := context.WithTimeout(ctx, clientPatience)
			_, err = t.js.Publish(waiting, subjectPrefix+"history", t.message(id))
			cancel()
		} else {
			err = t.conn.Publish(subjectPrefix+"history", t.message(id))
		}
		if err != nil {
			return fmt.Errorf("storing message %d: %w", id, err)
		}
	}
	t.history = messages
	t.lastID.Store(messages)
	return nil
}

// start returns once messages flow.
func (t *traffic) start(ctx context.Context, withIdleReader bool) error {
	ctx, t.stopPublishers = context.WithCancel(ctx)
	err := errors.Join(t.consume(ctx, busyReader, func() { t.deliveries = append(t.deliveries, time.Now()) }), t.publishEagerly(ctx))
	if withIdleReader {
		err = errors.Join(err, t.consume(ctx, idleReader, func() { t.idleServed = time.Now() }), t.probeIdleReader(ctx))
	}
	if err != nil {
		return err
	}
	t.every(ctx, 10*time.Millisecond, func() { t.publish(ctx, busyReader) })
	return t.awaitFlow(ctx)
}

func (t *traffic) every(ctx context.Context, period time.Duration, send func()) {
	t.publishers.Go(func() {
		for ticks := time.Tick(period); ctx.Err() == nil; <-ticks {
			send()
		}
	})
}

// publish sends one message with nats.go's default retry and timeout.
func (t *traffic) publish(ctx context.Context, reader string) {
	id := t.lastID.Add(1)
	reply, err := t.js.Publish(context.WithoutCancel(ctx), subjectPrefix+reader, t.message(id))
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.failures = append(t.failures, err)
		return
	}
	t.acknowledged[id] = reply.Sequence
}

// publishEagerly tries every millisecond and waits for no answer, so that a gap between its acknowledgments is the
// stream's, and no timeout or backoff of its own.
func (t *traffic) publishEagerly(ctx context.Context) error {
	inbox := t.conn.NewInbox() + "."
	_, err := t.conn.Subscribe(inbox+"*", func(msg *nats.Msg) {
		reply := gjson.ParseBytes(msg.Data)
		id, err := strconv.ParseUint(strings.TrimPrefix(msg.Subject, inbox), 10, 64)
		if sequence := reply.Get("seq").Uint(); err == nil && sequence > 0 && !reply.Get("error").Exists() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.acknowledged[id], t.acks = sequence, append(t.acks, ack{time.Now(), reply.Get("stream").Str})
		}
	})
	t.every(ctx, time.Millisecond, func() {
		id := t.lastID.Add(1)
		_ = t.conn.PublishRequest(subjectPrefix+busyReader, inbox+strconv.FormatUint(id, 10), t.message(id)) // A failure shows as a gap.
	})
	return err
}

// consume starts a Consume with no options. It calls note under the lock.
func (t *traffic) consume(ctx context.Context, reader string, note func()) error {
	consumer, err := t.js.Consumer(ctx, relayedStream, reader)
	if err != nil {
		return err
	}
	_, err = consumer.Consume(func(msg jetstream.Msg) {
		t.mu.Lock()
		defer t.mu.Unlock()
		note()
		t.delivered[binary.BigEndian.Uint64(msg.Data())]++
		_ = msg.Ack() // A failure shows as a second delivery.
	})
	return err
}

// probeIdleReader sends the idle reader its only message when its consumer is paused, which is the worst moment.
func (t *traffic) probeIdleReader(ctx context.Context) error {
	advisories, err := t.conn.Subscribe("$JS.EVENT.ADVISORY.CONSUMER.PAUSE."+relayedStream+"."+idleReader, func(*nats.Msg) {
		t.mu.Lock()
		t.idleSent = time.Now()
		t.mu.Unlock()
		t.publish(ctx, idleReader)
	})
	if err != nil {
		return err
	}
	return advisories.AutoUnsubscribe(1)
}

// await polls check, under the lock, until it passes.
func (t *traffic) await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, clientPatience)
	defer cancel()
	return broker.Poll(ctx, func() (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		err := check()
		return err == nil, err
	})
}

// awaitFlow waits for an acknowledgment and a delivery, which end any gap that is open.
func (t *traffic) awaitFlow(ctx context.Context) error {
	since := time.Now()
	return t.await(ctx, func() error {
		if len(t.acks) == 0 || t.acks[len(t.acks)-1].at.Before(since) {
			return errors.New("no publish is acknowledged")
		}
		if len(t.deliveries) == 0 || t.deliveries[len(t.deliveries)-1].Before(since) {
			return errors.New("the busy reader gets nothing")
		}
		return nil
	})
}

// finish stops the publishers, and fails unless the readers get each acknowledged message once.
func (t *traffic) finish(ctx context.Context) error {
	if err := t.awaitFlow(ctx); err != nil {
		return err
	}
	t.stopPublishers()
	t.publishers.Wait()
	return t.await(ctx, func() error {
		for id, sequence := range t.acknowledged {
			if t.delivered[id] != 1 {
				return fmt.Errorf("message %d was delivered %d times", sequence, t.delivered[id])
			}
		}
		return nil
	})
}

// verify reads the whole stream, and fails unless the history and each acknowledged message are there, unchanged and
// at their sequences.
func (t *traffic) verify(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	consumer, err := t.js.OrderedConsumer(ctx, relayedStream, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(8 * mebibyte))
	if err != nil {
		return err
	}
	defer messages.Stop()
	missing := t.history + uint64(len(t.acknowledged))
	for more := true; more && ctx.Err() == nil; {
		msg, err := messages.Next(jetstream.NextMaxWait(clientPatience))
		if err != nil {
			return err
		}
		about, err := msg.Metadata()
		if err != nil {
			return err
		}
		id, sequence := binary.BigEndian.Uint64(msg.Data()), about.Sequence.Stream
		if (id <= t.history && id == sequence || t.acknowledged[id] == sequence) && bytes.Equal(msg.Data(), t.message(id)) {
			missing--
		}
		more = about.NumPending > 0
	}
	if missing > 0 && ctx.Err() == nil {
		return fmt.Errorf("acknowledged messages that are lost, changed or renumbered: %d", missing)
	}
	return ctx.Err()
}

// pauses is what the clients of one relay waited, in seconds.
type pauses struct {
	// handovers has the gap before each acknowledgment from another stream than the last, and longest is that of any gap.
	handovers           []float64
	longest, busy, idle float64
	failures            []error
}

func (t *traffic) pauses() pauses {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := pauses{idle: max(t.idleServed.Sub(t.idleSent).Seconds(), 0), failures: t.failures}
	for i := 1; i < len(t.acks); i++ {
		gap := t.acks[i].at.Sub(t.acks[i-1].at).Seconds()
		if p.longest = max(p.longest, gap); t.acks[i].stream != t.acks[i-1].stream {
			p.handovers = append(p.handovers, gap)
		}
	}
	for i := 1; i < len(t.deliveries); i++ {
		p.busy = max(p.busy, t.deliveries[i].Sub(t.deliveries[i-1]).Seconds())
	}
	return p
}
