package migrate_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// onEachLayout runs a test on one server, and on three when the run is thorough.
func onEachLayout(t *testing.T, test func(*site)) {
	t.Parallel()
	for _, l := range layouts() {
		if !l.cluster || thorough() {
			t.Run(l.name, func(t *testing.T) {
				t.Parallel()
				test(newSite(t, l.options...))
			})
		}
	}
}

func (s *site) need(version topology.Version) {
	if s.server().Before(version) {
		s.Skipf("needs server %s", version)
	}
}

func (s *site) deleteMessages(stream string, sequences ...int) {
	for _, sequence := range sequences {
		s.broker.Must(s, "STREAM.MSG.DELETE."+stream, fmt.Sprintf(`{"seq":%d}`, sequence))
	}
}

// wantStored requires a stream to hold exactly some messages, and to give the next one a sequence.
func (s *site) wantStored(stream string, want map[uint64]storedMessage, next uint64) {
	s.Helper()
	if got, last := s.stored(stream), s.info(stream).Get("state.last_seq").Uint(); !maps.Equal(got, want) || last+1 != next {
		s.Fatalf("%s ends at %d, want %d, and holds\n%v\nwant\n%v", stream, last, next-1, got, want)
	}
}

// take fetches messages, acknowledges those that keep does not name, and returns the sequences of all.
func (s *site) take(stream, name string, count int, keep ...uint64) (sequences []uint64) {
	s.Helper()
	consumer, err := s.broker.JS.Consumer(s.Context(), stream, name)
	must(s, err)
	batch, err := consumer.Fetch(count, jetstream.FetchMaxWait(20*time.Second))
	must(s, err)
	for msg := range batch.Messages() {
		about, err := msg.Metadata()
		must(s, err)
		if sequences = append(sequences, about.Sequence.Stream); !slices.Contains(keep, about.Sequence.Stream) {
			must(s, msg.DoubleAck(s.Context()))
		}
	}
	return sequences
}

func (s *site) wantNext(stream, name string, want ...uint64) {
	s.Helper()
	if got := s.take(stream, name, len(want)); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		s.Fatalf("%s delivers %v, want %v", name, got, want)
	}
}

func TestGapsHeadersAndTTLsAreKept(t *testing.T) {
	onEachLayout(t, func(s *site) {
		const settings = "allow_msg_ttl: true, first_seq: 11, R!}"
		s.declare("A{deny_purge: true, " + settings).converge()
		s.broker.Fill(s, "a.1", 8)
		for _, ttl := range []string{"1h", "4s", "never"} {
			_, err := s.broker.JS.PublishMsg(s.Context(), &nats.Msg{Subject: "a.2", Header: nats.Header{"Nats-TTL": {ttl}, "Nats-Msg-Id": {ttl}}})
			must(s, err)
		}
		s.deleteMessages("A", 11, 14, 15)
		want := s.stored("A")
		s.declare("A{deny_purge: false, " + settings).approve(0).converge()
		delete(want, 20)
		testbroker.Eventually(s, "one message to expire", func() error {
			if _, stored := s.stored("A")[20]; stored {
				return errors.New("it has not")
			}
			return nil
		})
		s.wantStored("A", want, 22)
		if len(s.broker.Servers) == 1 {
			if ack, err := s.broker.JS.Publish(s.Context(), "a.2", nil, jetstream.WithMsgID("1h")); err != nil || !ack.Duplicate {
				s.Errorf("a message id was forgotten: %+v, %v", ack, err)
			}
		}
		must(s, s.broker.Restart())
		s.wantStored("A", want, 22)
	})
}

func TestTheLastSequenceIsKeptWithoutItsMessage(t *testing.T) {
	for name, deleted := range map[string][]int{"some": {4, 5}, "all": {1, 2, 3, 4, 5}} {
		t.Run(name, func(t *testing.T) {
			onEachLayout(t, func(s *site) {
				s.options.Migration.Patience = 3 * time.Second
				s.declare("A{deny_purge: true, R!}").converge()
				s.broker.Fill(s, "a.1", 5)
				s.deleteMessages("A", deleted...)
				want := s.stored("A")
				s.declare("A{deny_purge: false, R!}").approve(0)
				if name == "some" && !s.server().Before(topology.V2_12) && s.server().Before(topology.V2_15) {
					s.wantFailure("publish one more")
					s.wantNothingLeft()
				} else {
					s.converge()
				}
				s.wantStored("A", want, 6)
			})
		})
	}
}

func TestWhatIsDeletedMeanwhileStaysDeleted(t *testing.T) {
	onEachLayout(t, func(s *site) {
		s.need(topology.V2_12)
		s.declare("A{storage: memory, R!}").converge()
		s.broker.Fill(s, "a.1", 9)
		want := s.stored("A")
		s.at(procedure.VerifyCopy, func() { s.deleteMessages("A", 5) })
		s.at(procedure.StopConsumers, func() {
			s.deleteMessages("A", 7, 9)
			s.broker.Must(s, "STREAM.PURGE.A", `{"seq":3}`)
		})
		s.declare("A{storage: file, R!}").approve(0).converge()
		maps.DeleteFunc(want, func(sequence uint64, _ storedMessage) bool { return sequence%2 == 1 && sequence != 3 || sequence == 2 })
		s.wantStored("A", want, 10)
	})
}

func TestStreamsThatNoRelayCarries(t *testing.T) {
	for name, c := range map[string]struct{ first, old, new, stream string }{
		"unsealed":     {"A{R!}", "A{sealed: true, R!}", "A{sealed: false, R!}", "A"},
		"still sealed": {"A{R!}", "A{sealed: true, R!}", "A{sealed: true, storage: memory, R!}", "A"},
		"a mirror":     {"", "A{R!}; stream/M: {mirror: {name: A}, deny_purge: true, R!}", "A{R!}; stream/M: {mirror: {name: A}, deny_purge: false, R!}", "M"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachLayout(t, func(s *site) {
				if strings.Contains(c.new, "memory") {
					s.need(topology.V2_15)
				}
				s.declare(cmp.Or(c.first, c.old)).converge()
				s.broker.Fill(s, "a.1", 5)
				s.declare(c.old).approve(0).converge()
				s.declare(c.new).approve(0).converge()
				if !strings.Contains(c.new, "sealed: true") {
					s.broker.Fill(s, "a.1", 1)
				}
				want := s.stored("A")
				testbroker.Eventually(s, "its messages", func() error {
					if got := s.stored(c.stream); !maps.Equal(got, want) || len(got) < 5 {
						return fmt.Errorf("it holds %v, want %v", got, want)
					}
					return nil
				})
			})
		})
	}
}

func TestACounterGoesOnCounting(t *testing.T) {
	onEachLayout(t, func(s *site) {
		s.need(topology.V2_12)
		add := func() string {
			ack, err := s.broker.JS.PublishMsg(s.Context(), &nats.Msg{Subject: "a.1", Header: nats.Header{"Nats-Incr": {"+2"}}})
			must(s, err)
			return ack.Value
		}
		s.declare("A{allow_msg_counter: true, deny_purge: true, R!}").approve(0).converge()
		add()
		s.declare("A{allow_msg_counter: true, deny_purge: false, R!}").approve(0).converge()
		if total := add(); total != "4" {
			s.Errorf("the counter is at %s", total)
		}
	})
}

func TestStoresKeepTheirContent(t *testing.T) {
	for name, c := range map[string]struct{ new, bucket, store string }{
		"storage": {"bucket/b: {history: 5, storage: memory, seeds: {seeded: {set: v}}, R!}; object-store/o: {storage: memory, R!}", "b", "o"},
		"name":    {"bucket/c: {history: 5, renamedFrom: b, seeds: {seeded: {set: v}}, R!}; object-store/p: {renamedFrom: o, R!}", "c", "p"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachLayout(t, func(s *site) {
				s.need(topology.V2_15)
				ctx, content := s.Context(), bytes.Repeat([]byte("invoice "), 100_000)
				s.declare("bucket/b: {history: 5, seeds: {seeded: {set: v}}, R!}; object-store/o: {R!}").converge()
				history := func(bucket string) (entries []string) {
					kv, err := s.broker.JS.KeyValue(ctx, bucket)
					must(s, err)
					if bucket == "b" && s.info("KV_b").Get("state.last_seq").Int() == 1 {
						for i := range 8 {
							_, err = kv.Put(ctx, "k", []byte{byte(i)})
							must(s, err)
						}
						must(s, kv.Delete(ctx, "k"))
					}
					all, err := kv.History(ctx, "k")
					must(s, err)
					for _, entry := range all {
						entries = append(entries, fmt.Sprint(entry.Revision(), entry.Created().UnixNano(), entry.Operation(), string(entry.Value())))
					}
					return entries
				}
				want := history("b")
				store, err := s.broker.JS.ObjectStore(ctx, "o")
				must(s, err)
				_, err = store.PutBytes(ctx, "big", content)
				must(s, err)

				s.declare(c.new).approve(0).converge()
				if got := history(c.bucket); !slices.Equal(got, want) || len(got) != 5 {
					s.Errorf("the key's history is %q, want %q", got, want)
				}
				store, err = s.broker.JS.ObjectStore(ctx, c.store)
				must(s, err)
				got, err := store.GetBytes(ctx, "big")
				must(s, err)
				if info, err := store.GetInfo(ctx, "big"); err != nil || info.Bucket != c.store || !bytes.Equal(got, content) {
					s.Errorf("the object is %+v, with %d bytes: %v", info, len(got), err)
				}
				// The seed is still known to be ours, so a new value needs no approval.
				s.declare(strings.Replace(c.new, "set: v", "set: w", 1)).converge()
			})
		})
	}
}

func TestARenameKeepsMessagesAndPositions(t *testing.T) {
	onEachLayout(t, func(s *site) {
		s.need(topology.V2_12)
		s.declare("A{R!}; c{}").converge()
		s.broker.Fill(s, "a.1", 6)
		s.take("A", "c", 2)
		const renamed = "stream/B: {subjects: [a.>], renamedFrom: A, R!}; "
		want := s.stored("A")
		if outcome := s.declare(renamed + "consumer/B/e: {renamedFrom: c}").approve(0).apply(); !outcome.Succeeded() {
			s.Fatal(failure(outcome))
		}
		s.wantStored("B", want, uint64(len(want))+1)
		s.wantNext("B", "c", 3, 4)

		s.approve(0).converge()
		s.wantNext("B", "e", 5, 6)
		if names := s.broker.Must(s, "STREAM.NAMES", nil).Get("streams").Raw + s.broker.Must(s, "CONSUMER.NAMES.B", nil).Get("consumers").Raw; names != `["B"]["e"]` {
			s.Errorf("the broker has %s", names)
		}
	})
}

func TestARenameRollsBackAfterTheOriginalIsGone(t *testing.T) {
	onEachLayout(t, func(s *site) {
		s.need(topology.V2_12)
		s.declare("A{R!}; c{}").converge()
		s.broker.Fill(s, "a.1", 4)
		s.take("A", "c", 2)
		want := s.stored("A")
		s.declare("stream/B: {subjects: [a.>], renamedFrom: A, R!}; consumer/B/c: {}").approve(0).interruptAt(procedure.VerifySuccessor)
		s.forget().declare("A{R!}; c{}").converge()
		s.wantStored("A", want, 5)
		s.wantNext("A", "c", 3, 4)
		if _, err := s.broker.Request("STREAM.INFO.B", nil); err == nil {
			s.Error("the new name is still there")
		}
	})
}

func TestUnacknowledgedMessagesComeAgainAndNoOthersUnasked(t *testing.T) {
	for name, c := range map[string]struct{ old, new string }{
		"stream":    {"A{deny_purge: true, R!}; c{ack_wait: 2s}", "A{deny_purge: false, R!}; c{ack_wait: 2s}"},
		"consumer":  {"A{R!}; c{ack_wait: 2s}", "A{R!}; c{ack_wait: 2s, max_waiting: 5}"},
		"workqueue": {"A{retention: workqueue, R!}; c{ack_wait: 2s}", "A{retention: limits, R!}; c{ack_wait: 2s}"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachLayout(t, func(s *site) {
				s.declare(c.old).converge()
				s.broker.Fill(s, "a.1", 11)
				s.take("A", "c", 10, 5, 8)
				s.declare(c.new).approve(0)
				bySnapshot := s.server().Before(topology.V2_12) || !s.server().Before(topology.V2_15) && len(s.broker.Servers) == 1
				if name == "workqueue" || name == "stream" && bySnapshot {
					s.converge()
					s.wantNext("A", "c", 5, 8, 11)
					return
				}
				s.wantFailure("brings the count to 5")
				s.wantNothingLeft()
				s.approve(5).converge()
				s.wantNext("A", "c", 5, 6, 7, 8, 9, 10, 11)
			})
		})
	}
}

func TestAConsumerKeepsItsPauseAndItsApplicationStillStarts(t *testing.T) {
	onEachLayout(t, func(s *site) {
		if !s.server().Before(topology.V2_12) {
			s.need(topology.V2_14)
		}
		s.declare("A{deny_purge: true, R!}; c{max_expires: 1m}").converge()
		own := jetstream.ConsumerConfig{Durable: "theirs", FilterSubject: "a.1", MaxRequestExpires: time.Minute}
		_, err := s.broker.JS.CreateConsumer(s.Context(), "A", own)
		must(s, err)
		until := time.Now().Add(time.Hour).UTC().Truncate(time.Second)
		_, err = s.broker.JS.PauseConsumer(s.Context(), "A", "c", until)
		must(s, err)
		s.declare("A{deny_purge: false, R!}; c{max_expires: 1m}").approve(0).converge()
		if paused := s.broker.Must(s, "CONSUMER.INFO.A.c", nil).Get("config.pause_until").Time(); !paused.Equal(until) {
			s.Errorf("the pause ends at %s, want %s", paused, until)
		}
		_, err = s.broker.JS.CreateConsumer(s.Context(), "A", own)
		must(s, err)
	})
}

func TestAPinnedConsumerIsInSyncAndCanChangeAgain(t *testing.T) {
	onEachLayout(t, func(s *site) {
		s.declare("A{R!}; c{deliver_policy: new}").converge()
		s.broker.Fill(s, "a.1", 6)
		for i, fields := range []string{"deliver_policy: new, max_waiting: 5", "deliver_policy: new, max_waiting: 5, ack_wait: 1m", "deliver_policy: last, max_waiting: 5, ack_wait: 1m", "deliver_policy: all"} {
			s.wantNext("A", "c", uint64(i+1))
			s.declare("A{R!}; c{" + fields + "}").approve(0).converge()
		}
		must(s, s.broker.Restart())
		s.wantNext("A", "c", 5, 6)
	})
}

// The client's pulls last 30 seconds, and unwoken it would wait as long after being refused.
func TestAClientWithLongPullsIsWoken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; c{}").converge()
	consumer, err := s.broker.JS.Consumer(t.Context(), "A", "c")
	must(t, err)
	got, missed := make(chan struct{}, 9), make(chan error, 9)
	consuming, err := consumer.Consume(func(msg jetstream.Msg) { _ = msg.DoubleAck(t.Context()); got <- struct{}{} }, jetstream.PullMaxMessages(1),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
			if errors.Is(err, jetstream.ErrNoHeartbeat) {
				missed <- err
			}
		}))
	must(t, err)
	defer consuming.Stop()
	go func() { // This message ends the pull that is waiting.
		for s.broker.Must(t, "CONSUMER.INFO.A.c", nil).Get("config.max_expires").Int() == 0 {
			pace(t.Context(), publishEvery)
		}
		s.broker.Fill(t, "a.1", 1)
	}()
	s.declare("A{}; c{max_waiting: 5}").approve(0).converge()
	s.broker.Fill(t, "a.1", 1)
	for range 2 {
		select {
		case <-got:
		case err := <-missed:
			t.Fatal(err)
		}
	}
}

func TestOtherChangesOfTheSameApplyFollow(t *testing.T) {
	onEachLayout(t, func(s *site) {
		s.declare("A{deny_purge: true, R!}; c{}; d{}").converge()
		s.broker.Fill(s, "a.1", 4)
		s.take("A", "c", 1)
		s.take("A", "d", 2)
		s.declare("stream/A: {subjects: [a.>, b], deny_purge: false, description: new, R!}; c{ack_wait: 1m}; d{max_waiting: 5}; consumer/A/e: {}").approve(0).converge()
		s.broker.Fill(s, "b", 1)
		s.wantNext("A", "c", 2, 3, 4, 5)
		s.wantNext("A", "d", 3, 4, 5)
		s.wantNext("A", "e", 1, 2, 3, 4, 5)
	})
}

func TestAnIdleSourceDownstreamRepeatsNothingAfterARestart(t *testing.T) {
	onEachLayout(t, func(s *site) {
		const downstream = "; stream/S: {sources: [{name: A}], R!"
		s.declare("A{deny_purge: true, R!}" + downstream + "}").converge()
		s.broker.Fill(s, "a.1", 3)
		s.declare("A{deny_purge: false, R!}" + downstream + "}").approve(0).converge()
		s.declare("A{deny_purge: false, R!}" + downstream + ", description: new}").converge()
		must(s, s.broker.Restart())
		tr := s.startTraffic()
		tr.publish("a.2")
		tr.wantCopy("S", "A")
		tr.finish("")
	})
}
