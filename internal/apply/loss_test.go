package apply_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
)

const shortAge = 100 * time.Millisecond

func (s *site) waitUntilOlder(stream string, age time.Duration) {
	s.Helper()
	testbroker.Eventually(s, "the messages to age", func() error {
		if info := s.info(stream); info.Get("ts").Time().Sub(info.Get("state.last_ts").Time()) <= age {
			return errors.New("the last is still young")
		}
		return nil
	})
}

// fillUnevenly stores 180 messages of many sizes on subjects of many lengths, some with headers, with gaps between.
func (s *site) fillUnevenly() {
	s.Helper()
	for i := range 200 {
		message := &nats.Msg{Subject: "a." + strings.Repeat("x", 1+i*i%7), Data: make([]byte, i*37%300)}
		if i%3 == 0 {
			message.Header = nats.Header{"Trace": {strings.Repeat("t", 1+i%40)}}
		}
		_, err := s.broker.JS.PublishMsg(s.Context(), message)
		must(s, err)
	}
	for i := range 20 {
		s.broker.Must(s, "STREAM.MSG.DELETE.A", fmt.Sprintf(`{"seq":%d,"no_erase":true}`, 3+i*i/4+i))
	}
}

func (s *site) cost(object string) guard.Loss {
	s.Helper()
	_, costs := s.plan()
	cost, counted := costs[id(s, object)]
	if !counted {
		s.Fatalf("%s is not guarded", object)
	}
	return cost
}

func TestCountedLossIsWhatTheServerRemoves(t *testing.T) {
	t.Parallel()
	for _, storage := range []string{"file", "memory"} {
		t.Run(storage, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			stream := func(limits string) string {
				return "stream/A: {subjects: [a.>], storage: " + storage + ", " + limits + "}"
			}
			s.declare(stream("max_msgs_per_subject: 1000")).converge()
			s.fillUnevenly()
			for _, limits := range []string{
				"max_msgs_per_subject: 1000, max_bytes: 33000", "max_msgs_per_subject: 1000, max_msgs: 140", "max_msgs_per_subject: 1000, max_msgs: 130, max_bytes: 20000",
				"max_msgs_per_subject: 1000, max_msgs: 70, max_bytes: 19000", "max_msgs_per_subject: 12", "max_msgs_per_subject: 1",
			} {
				before, removed := s.messages("A"), s.declare(stream(limits)).cost("stream/A").Removed
				s.approve().converge()
				if actual := before - s.messages("A"); actual == 0 || removed != guard.Exact(actual) {
					t.Errorf("%s removed %d messages, and the plan said %+v", limits, actual, removed)
				}
			}
		})
	}
}

func TestLossByAgeIsExactAcrossGaps(t *testing.T) {
	t.Parallel()
	for _, storage := range []string{"file", "memory"} {
		t.Run(storage, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			stream := "stream/A: {subjects: [a.>], storage: " + storage
			s.declare(stream + "}").converge()
			s.fillUnevenly()
			s.waitUntilOlder("A", time.Millisecond)
			cutoff := s.info("A").Get("ts").Time()
			s.fill(30, "a.young")
			s.broker.Must(t, "STREAM.MSG.DELETE.A", `{"seq":201,"no_erase":true}`)
			// The plan takes the time from the server, which here answers as it would an hour after the cutoff.
			s.tap.EditReply(testbroker.Subject("STREAM.INFO.A"), setField("ts", cutoff.Add(time.Hour)))
			s.declare(stream + ", max_age: 1h}").wantPlan("stream/A limit-reduction =180")
			s.wantPlan("stream/A limit-reduction =0")
		})
	}
}

func TestLossThatCannotBeCountedIsALabelledBound(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", denying("$JS.API.STREAM.MSG.GET.>"))...).as("limited")
	s.declare("A{}").converge()
	s.fill(100, "a.1")
	s.waitUntilOlder("A", shortAge)
	s.declare("A{max_age: 100ms}").wantPlan("stream/A limit-reduction <=100")
	s.declare("A{max_age: 1h}").wantPlan("stream/A limit-reduction =0")
	s.declare("A{allow_msg_ttl: true}").wantPlan("stream/A one-way <=100")
	s.declare("A{max_msgs: 10}").wantPlan("stream/A limit-reduction =90")
	s.declare("A{max_bytes: 4000}").wantPlan("stream/A limit-reduction <=7")
	s.approve().converge()
	s.wantMessages("A", 95)
}

func TestLossIsToldForEachConsumer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const consumers = "; consumer/A/billing: {}; consumer/A/done: {}; consumer/A/idle: {}; consumer/A/one: {filter_subject: a.1}"
	s.declare("A{}" + consumers).converge()
	s.fill(100, "a.1", "a.2", "a.3", "a.4")
	s.waitForPending("A")
	s.consume("A", "billing", 80, 70)
	s.consume("A", "done", 95, 95)
	s.createConsumer("A", "undeclared", `"ack_policy":"explicit"`)
	s.consume("A", "undeclared", 1, 1)
	want := []guard.Share{
		{Consumer: "idle", Cost: guard.Exact(90)}, {Consumer: "undeclared", Cost: guard.Exact(89)},
		{Consumer: "one", Cost: guard.AtMost(25)}, {Consumer: "billing", Cost: guard.Exact(20)},
	}
	if got := s.declare("A{max_msgs: 10}" + consumers).cost("stream/A").Unprocessed; !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
