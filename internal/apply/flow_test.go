package apply_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func all(steps ...func(*site)) func(*site) {
	return func(s *site) {
		for _, step := range steps {
			step(s)
		}
	}
}

func publish(count int, subject string) func(*site) { return func(s *site) { s.fill(count, subject) } }

func refuses(subject string) func(*site) {
	return func(s *site) {
		if _, err := s.broker.JS.Publish(s.Context(), subject, nil, jetstream.WithRetryAttempts(0)); err == nil {
			s.Fatalf("a publish on %s is acknowledged", subject)
		}
	}
}

// reuseIDs leaves 9 messages with 3 ids in stream B, whose duplicate window is 100ms.
func reuseIDs(s *site) {
	testbroker.Eventually(s, "the window to pass twice", func() error {
		for i := range 3 {
			_, err := s.broker.JS.Publish(s.Context(), "B", nil, jetstream.WithMsgID(fmt.Sprint(i)))
			must(s, err)
			if s.messages("B") == 9 {
				return nil
			}
		}
		return errors.New("it has not")
	})
}

// Each case leaves every stored message where it is. The check shows that what the plan warns of does happen.
var flowChanges = []change{
	{name: "a source added to a stream whose first messages have gone", old: "A{duplicate_window: 1s}; stream/S: {duplicate_window: 1s}",
		prepare: func(s *site) { s.fill(5, "S"); s.broker.Must(s, "STREAM.PURGE.S", `{"keep":2}`) },
		new:     "A{duplicate_window: 1s}; stream/S: {subjects: [S], duplicate_window: 1s, sources: [{name: A}]}",
		want:    lines("stream/S source-change =0"), check: copied("S", 102)},
	{name: "a source with a start time added to a stream with later messages", old: "A{}; stream/S: {}", prepare: publish(1, "S"),
		new:  "A{}; stream/S: {subjects: [S], sources: [{name: A, opt_start_time: '2020-01-01T00:00:00Z'}]}",
		want: lines("stream/S source-change <=100 ~ opt_start_seq")},
	{name: "a source added whose origin reused ids", level: 2, old: "stream/B: {duplicate_window: 100ms}; stream/S: {}", prepare: reuseIDs,
		new: "stream/B: {duplicate_window: 100ms}; stream/S: {subjects: [S], sources: [{name: B}]}", want: lines("stream/S source-change <=6 ~ reuses an id")},
	{name: "a full stream told to refuse", old: "A{max_msgs: 100}", new: "A{max_msgs: 100, discard: new}",
		want: lines("stream/A limit-reduction =0 ~ It is full already"), check: refuses("a.1")},
	{name: "a bucket capped below what it holds", old: "bucket/b: {}", prepare: func(s *site) { s.put("k", strings.Repeat("x", 2000)) },
		new: "bucket/b: {max_bytes: 1024}", want: lines("bucket/b limit-reduction =0 ~ publishes can be refused"), check: refuses("$KV.b.other")},
	{name: "an origin that takes larger messages than its mirror", old: "A{max_msg_size: 100}; stream/M: {mirror: {name: A}, max_msg_size: 100}",
		prepare: copied("M", 100), new: "A{}; stream/M: {mirror: {name: A}, max_msg_size: 100}", want: lines("stream/A source-change =0 ~ stream/M skips")},
	{name: "a new mirror of an origin that holds messages above its limit", old: "A{}", prepare: all(publishLarge, byHand("stream/A", "max_msg_size: 100")),
		new: "A{max_msg_size: 100}; stream/M: {mirror: {name: A}, max_msg_size: 100}", want: lines("stream/M source-change <=101 ~ under an earlier limit"), check: copied("M", 100)},
	{name: "a new mirror of an origin that holds none above its limit", old: "A{max_msg_size: 100}",
		new: "A{max_msg_size: 100}; stream/M: {mirror: {name: A}, max_msg_size: 100}", want: lines("stream/M source-change =0"), check: copied("M", 100)},
	{name: "a transform out of a consumer's filter", old: "A{}; c{filter_subject: a.1}", new: "A{subject_transform: {src: a.1, dest: a.one}}; c{filter_subject: a.1}",
		want: lines("stream/A delivery-change =0 ~ no longer reach consumer/A/c")},
	{name: "a delivery subject moved during last attempts", old: "A{}; c{deliver_subject: out.1, max_deliver: 1, max_ack_pending: 10}", prepare: takeWithoutAcknowledging,
		new: "A{}; c{deliver_subject: out.2, max_deliver: 1, max_ack_pending: 10}", want: lines("consumer/A/c delivery-change <=10 ~ given up")},
	{name: "a source that names an application's consumer", level: 4, old: "A{}; c{}", prepare: acked("c", 40, 40),
		new: "A{}; c{}; stream/S: {sources: [{name: A, consumer: {name: c, deliver_subject: out}}]}", want: lines("stream/S source-change <=100 ~ resets consumer/A/c")},
	{name: "a subject dropped that another team's consumer reads", old: "A{}",
		prepare: func(s *site) { s.createConsumer("A", "theirs", `"ack_policy":"explicit","filter_subject":"a.2"`) },
		new:     "stream/A: {subjects: [a.1]}", want: lines("stream/A subject-removal delivery-change =0 ~ no longer reach consumer/A/theirs"), check: refuses("a.2")},
	{name: "a subject dropped that another team's stream copies", old: "A{}", prepare: undeclared(`{"name":"S","sources":[{"name":"A","filter_subject":"a.2"}]}`),
		new: "stream/A: {subjects: [a.1]}", want: lines("stream/A subject-removal delivery-change =0 ~ no longer reach stream/S")},
	{name: "a subject dropped while its consumer drains", old: "A{}; c{filter_subject: a.2}", new: "stream/A: {subjects: [a.1]}; c{filter_subject: a.2}",
		want: lines("stream/A subject-removal delivery-change =0"), check: acked("c", 25, 25)},
	{name: "a subject dropped while its consumer is retuned to drain", old: "A{}; c{filter_subject: a.2}",
		new:  "stream/A: {subjects: [a.1]}; c{filter_subject: a.2, max_ack_pending: 5000}",
		want: lines("stream/A subject-removal delivery-change =0", "consumer/A/c update"), check: acked("c", 25, 25)},
	{name: "an origin made again under its mirror", level: 2, old: "A{}; stream/M: {mirror: {name: A}}", prepare: all(copied("M", 100), remove("STREAM.DELETE.A")),
		new: "A{}; stream/M: {mirror: {name: A}}", want: lines("stream/A recreate source-change =0 ~ stream/M skips new messages")},
	{name: "an origin made again under its mirror, on an old server", below: 2, old: "A{}; stream/M: {mirror: {name: A}}",
		prepare: all(copied("M", 100), remove("STREAM.DELETE.A")), new: "A{}; stream/M: {mirror: {name: A}}", want: lines("stream/A recreate source-change <=100")},
	{name: "an origin retired under another team's mirror", old: "A{}", prepare: undeclared(`{"name":"M","mirror":{"name":"A"}}`), retire: lines("stream/A"),
		want: lines("stream/A delete delivery-change =100 ~ no longer reach stream/M"), lost: 100},
}

func publishLarge(s *site) { s.flood(1, func(int) (string, int) { return "a.1", 500 }) }

// Each case lies next to one that is guarded, and its check shows that the party which is not named loses nothing.
var unaffectedChanges = []change{
	{name: "a transform of an added subject, beside a filtered source", old: "A{}; stream/S: {subjects: [s], sources: [{name: A, filter_subject: a.1}]}", prepare: copied("S", 25),
		new:  "A{}; stream/S: {subjects: [s, t], sources: [{name: A, filter_subject: a.1}], subject_transform: {src: t, dest: s}}",
		want: lines("stream/S update"), check: func(s *site) {
			s.fill(3, "s", "t", "a.1")
			s.wantMessages("S", 28)
			if held := s.broker.Must(s, "STREAM.INFO.S", `{"subjects_filter":">"}`).Get("state.subjects"); held.Get(`a\.1`).Int() != 26 {
				s.Fatalf("it holds %s", held.Raw)
			}
		}},
	{name: "a subject added that a full mirror does not copy", old: "A{}; " + fullMirror, prepare: copied("M", 25),
		new: "stream/A: {subjects: [a.>, b]}; " + fullMirror, want: streamUpdated, check: copiesOneMoreAfter("b")},
	{name: "a source added that a limited mirror does not copy", old: "A{}; stream/B: {}; " + fullMirror, prepare: all(copied("M", 25), publish(10, "B")),
		new: "A{sources: [{name: B, filter_subject: B}]}; stream/B: {}; " + fullMirror, want: lines("stream/A source-change =0"), check: all(copied("A", 110), copiesOneMoreAfter("B"))},
}

const fullMirror = "stream/M: {mirror: {name: A, filter_subject: a.1}, max_msgs: 26, discard: new}"

func copiesOneMoreAfter(other string) func(*site) {
	return all(publish(10, other), publish(1, "a.1"), copied("M", 26), func(s *site) {
		if last := s.broker.Must(s, "STREAM.MSG.GET.M", `{"last_by_subj":">"}`).Get("message"); last.Get("subject").Str != "a.1" {
			s.Fatalf("the mirror's last message is %s", last.Raw)
		}
	})
}

func TestWhatCannotReachAPartyIsNotGuardedForIt(t *testing.T) {
	t.Parallel()
	for _, c := range unaffectedChanges {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := c.ready(t)
			s.wantPlan(c.want...)
			s.approve().converge()
			c.check(s)
		})
	}
}

func TestAReaderOfACopysOwnSubjectsIsNotNamedWhenItsSourceStalls(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const copying = "stream/B: {}; c{filter_subject: a.>}; d{filter_subject: B}; A{sources: [{name: B, filter_subject: B}]"
	s.declare(copying + "}").converge()
	said := warnings(s.declare(copying + ", max_msg_size: 100}").plan())
	if strings.Contains(said, "consumer/A/c") || !strings.Contains(said, "consumer/A/d") {
		t.Fatalf("the plan says%s", said)
	}
	s.approve().converge()
	s.flood(1, func(int) (string, int) { return "B", 500 })
	s.fill(10, "a.1")
	s.consume("A", "c", 10, 10)
	s.wantMessages("A", 10)
}

func takeWithoutAcknowledging(s *site) {
	subscription, err := s.broker.Conn.SubscribeSync("out.1")
	must(s, err)
	for range 10 {
		_, err = subscription.NextMsg(patience)
		must(s, err)
	}
	must(s, subscription.Unsubscribe())
	testbroker.Eventually(s, "the subscriber to go", func() error {
		if s.broker.Must(s, "CONSUMER.INFO.A.c", nil).Get("push_bound").Bool() {
			return errors.New("it is bound")
		}
		return nil
	})
}

func TestWhatStopsFlowingIsGuardedAndNamed(t *testing.T) {
	t.Parallel()
	runChanges(t, flowChanges)
}

func TestAPinnedSourceIsUnpinnedOnceItHasCopiedEverything(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.options.CopyWait = patience
	s.declare("A{}; stream/S: {}").converge()
	s.fill(100, "a.1")
	s.fill(5, "S")
	s.broker.Must(t, "STREAM.PURGE.S", `{"keep":2}`)
	s.declare("A{}; stream/S: {subjects: [S], sources: [{name: A}]}").approve().converge()
	if source := s.info("S").Get("config.sources.0"); source.Get("opt_start_seq").Exists() {
		t.Errorf("the source is left as %s", source.Raw)
	}
	s.restart()
	s.fill(10, "a.1")
	s.wantMessages("S", 112)
}

func TestAPinThatAnApplyLeftIsTakenOffOnceTheSourceFlows(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const copying = "stream/S: {retention: workqueue, subjects: [S], max_msgs: 500, sources: [{name: A}]}; consumer/S/w: {}"
	s.declare(copying).converge()
	s.declare("A{}; " + copying).approve().converge()
	s.fill(100, "a.1")
	s.wantMessages("S", 100)
	s.consume("S", "w", 100, 100)
	s.wantSettled().NoteCaughtUp(s.Memory)
	s.wantPlan("stream/S update")
	s.converge()
	s.restart()
	s.fill(1, "a.1")
	testbroker.Eventually(t, "the next message", func() error {
		if last := s.info("S").Get("state.last_seq").Int(); last != 101 {
			return fmt.Errorf("it is number %d", last)
		}
		return nil
	})
}

func TestAPinStaysWhileItsSourceIsBehind(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const full = "A{}; stream/S: {subjects: [S], first_seq: 10, discard: new, max_msgs: 5"
	s.declare(full + "}").converge()
	s.fill(5, "S")
	s.fill(100, "a.1")
	s.declare(full + ", sources: [{name: A}]}").approve().converge()
	testbroker.Eventually(t, "the source to connect", func() error {
		if source := s.info("S").Get("sources.0"); source.Get("active").Int() < 0 {
			return errors.New(source.Raw)
		}
		return nil
	})
	s.wantSettled().NoteCaughtUp(s.Memory)
	s.wantSettled()
}

func TestASplitThatHalfFailsStrandsNoSubject(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}").converge()
	s.tap.Before(testbroker.Subject("STREAM.UPDATE.C"), func(testbroker.Publish) { _, _ = s.broker.Request("STREAM.DELETE.C", nil) })
	s.declare("stream/A: {subjects: [old]}; stream/B: {subjects: [a.1]}; stream/C: {subjects: [a.2]}").approve().apply()
	s.fill(2, "a.1", "a.2")
	s.wantMessages("A", 1)
	s.wantMessages("B", 1)
}

func TestAnInterruptLetsAHandoverFinish(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}").converge()
	s.declare("stream/B: {subjects: [a.>]}").retire("stream/A").approve().save()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s.tap.Before(testbroker.Subject("STREAM.DELETE.A"), func(testbroker.Publish) { interrupt() })
	_, err := apply.Run(ctx, s.connect(), s.Request, s.saved, s.options)
	must(t, err)
	s.fill(1, "a.1")
	s.wantMessages("B", 1)
}

func TestNothingIsCountedBetweenAReleaseAndItsClaim(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; stream/B: {}").converge()
	s.fill(10, "a.1")
	s.declare("stream/A: {subjects: [old]}; stream/B: {subjects: [B, a.>], sources: [{name: A}]}").approve().apply()
	sent := strings.Join(s.tap.Subjects(testbroker.Subject("STREAM.")), " ")
	before, gap, _ := strings.Cut(sent, "STREAM.UPDATE.A")
	if gap, _, claimed := strings.Cut(gap, "STREAM.UPDATE.B"); !claimed || strings.Contains(gap, "MSG.GET") || !strings.Contains(before, "MSG.GET") {
		t.Fatalf("it sent %s", sent)
	}
}

func TestASuccessorThatTheServerRefusesLeavesTheSubjectsWhereTheyWere(t *testing.T) {
	t.Parallel()
	for name, refusal := range map[string]func(*site){
		"at its creation": func(s *site) {
			s.declare("stream/A: {subjects: [old]}; stream/B: {subjects: [a.>], max_bytes: 900000000000000}")
		},
		"as it takes them": func(s *site) {
			s.declare("stream/A: {subjects: [old]}; stream/B: {subjects: [a.>]}")
			s.tap.Before(testbroker.Subject("STREAM.UPDATE.B"), func(testbroker.Publish) { _, _ = s.broker.Request("STREAM.DELETE.B", nil) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.declare("A{}").converge()
			refusal(s)
			if s.approve().apply().Succeeded() {
				t.Fatal("the apply succeeded")
			}
			s.fill(1, "a.1")
			s.wantMessages("A", 1)
			s.declare("stream/A: {subjects: [old]}; stream/B: {subjects: [a.>]}").approve().converge()
			s.fill(1, "a.1")
			s.wantMessages("B", 1)
		})
	}
}

func TestSubjectsThatCannotBeGivenBackAreReported(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}").converge()
	s.tap.Before(testbroker.Subject("STREAM.UPDATE.B"), func(testbroker.Publish) {
		_, _ = s.broker.Request("STREAM.CREATE.X", `{"name":"X","subjects":["a.1"]}`)
	})
	outcome := s.declare("stream/A: {subjects: [old]}; stream/B: {subjects: [a.>]}").approve().apply()
	if said := report.Failure(outcome, report.AllValues).Detail; !strings.Contains(said, "NO STREAM CAPTURES THEM") {
		t.Fatalf("the error is\n%s", said)
	}
}

func TestReplicasThatWouldFillTheAccountAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, append(withUsers("{max_file: 1MB}", ""), testbroker.Cluster())...).as("admin")
	s.declare("A{}; stream/B: {}").converge()
	s.flood(25, func(int) (string, int) { return "a.1", 10_000 })
	s.flood(25, func(int) (string, int) { return "B", 10_000 })
	// Either would fit alone.
	s.declare("A{num_replicas: 3}; stream/B: {num_replicas: 3}").wantObstacle("stream/A", "limit")
	s.fill(1, "a.1")
}

func TestACopyThatGetsNothingIsReported(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.options.CopyWait = time.Second
	outcome := s.declare("A{}; stream/M: {mirror: {name: A}}; stream/T: {mirror: {name: typo}}; stream/F: {mirror: {name: A, external: {api: $JS.nowhere.API}}}").approve().apply()
	said := fmt.Sprint(report.Afterwards(outcome))
	if !outcome.Succeeded() || !strings.Contains(said, "stream/T") || !strings.Contains(said, "stream/F") {
		t.Errorf("the apply says %s", said)
	}
	testbroker.Eventually(t, "the health of each copy", func() error {
		p, losses := s.plan()
		for name, want := range map[string]live.Health{"M": live.Flowing, "T": live.NotConnected, "F": live.NotConnected} {
			if got := p.Observation.Health(name, nil)[0].Health; got != want || strings.Contains(warnings(p, losses), "stream/"+name) != want.Dead() {
				return fmt.Errorf("%s is %s, and the plan says%s", name, got, warnings(p, losses))
			}
		}
		if p.HasWork() {
			t.Fatalf("health made work:\n%s", explain(p))
		}
		return nil
	})
}

// startUp makes the calls with which an application would create what applicationObjects declares.
func startUp(s *site, update bool) {
	s.Helper()
	js, ctx := s.broker.JS, s.Context()
	stream, consumer, bucket, store := js.CreateStream, js.CreateConsumer, js.CreateKeyValue, js.CreateObjectStore
	if update {
		stream, consumer, bucket, store = js.CreateOrUpdateStream, js.CreateOrUpdateConsumer, js.CreateOrUpdateKeyValue, js.CreateOrUpdateObjectStore
	}
	_, streamErr := stream(ctx, jetstream.StreamConfig{Name: "A", Subjects: []string{"a.>"}, MaxMsgs: 500})
	_, consumerErr := consumer(ctx, "A", jetstream.ConsumerConfig{Durable: "c", FilterSubject: "a.1"})
	_, bucketErr := bucket(ctx, jetstream.KeyValueConfig{Bucket: "b", History: 5})
	_, mirrorErr := bucket(ctx, jetstream.KeyValueConfig{Bucket: "m", Mirror: &jetstream.StreamSource{Name: "b"}})
	_, storeErr := store(ctx, jetstream.ObjectStoreConfig{Bucket: "o"})
	must(s, errors.Join(streamErr, consumerErr, bucketErr, mirrorErr, storeErr))
}

func applicationObjects(entry string) string {
	return strings.ReplaceAll("A{max_msgs: 500, ENTRY}; c{filter_subject: a.1, ENTRY}; bucket/b: {history: 5, ENTRY}; bucket/m: {mirror: {name: b}, ENTRY}; object-store/o: {ENTRY}", "ENTRY", entry)
}

func TestApplicationsThatCreateTheirObjectsKeepStarting(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(*site){
		"adopted from them": func(s *site) {
			startUp(s, false)
			s.declare(strings.Replace(applicationObjects(""), "a.1,", "a.1, ignore: [max_ack_pending, max_batch],", 1)).converge()
		},
		"made for them":            func(s *site) { s.declare(applicationObjects("createdBy: application")).converge() },
		"made, with metadata left": func(s *site) { s.declare(applicationObjects("ignore: [metadata]")).converge() },
		"marked, and handed to them": func(s *site) {
			s.declare(applicationObjects("")).converge()
			s.declare(applicationObjects("createdBy: application")).converge()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, testbroker.JetStreamConfig("limits {max_ack_pending: 500, max_request_batch: 100}"))
			begin(s)
			for _, update := range []bool{false, true, false} {
				startUp(s, update)
				s.wantSettled()
			}
			for _, o := range s.Definitions.Objects {
				if !s.Memory.Manages(o.ID) {
					t.Errorf("%s is not remembered", o.ID)
				}
			}
		})
	}
}

func TestAMarkThatAnApplicationErasesIsNoDrift(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbroker.JetStreamConfig("limits {max_ack_pending: 500, max_request_batch: 100}"))
	s.declare(applicationObjects("")).converge()
	s.declare(strings.Replace(applicationObjects(""), "500", "600", 1)).save()
	startUp(s, true)
	if p, losses := s.plan(); !strings.Contains(warnings(p, losses), "createdBy") || p.Row(topology.ConsumerID("A", "c")).Verdict != verdict.InSync {
		t.Fatalf("the plan is\n%s\n%s", explain(p), warnings(p, losses))
	}
	s.wantWrites(s.converge(), "STREAM.UPDATE.A")
}
