package apply_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
)

func everyGuard() (kinds []string) {
	for _, g := range guard.Table {
		kinds = append(kinds, string(g.Kind))
	}
	return kinds
}

func (s *site) allow(rules ...guard.Allowance) *site {
	s.Approvals.Standing = rules
	return s
}

// Every guarded change of the other tests passes at its count, and not at one less.
func TestAllowLetsThroughNoMessageMoreThanItsBound(t *testing.T) {
	t.Parallel()
	for _, c := range append(append([]change{}, destructiveChanges...), guardedChanges...) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := c.ready(t)
			p, losses := s.plan()
			most, counted := uint64(0), len(p.Waves) > 0
			for _, loss := range losses {
				messages, known := loss.Total().Messages()
				most, counted = max(most, messages), counted && known
			}
			if !counted {
				s.allow(guard.Allowance{Guards: everyGuard(), MaxLost: new(uint64(1 << 62))}).wantRefusal()
				return
			}
			if most > 0 {
				s.allow(guard.Allowance{Guards: everyGuard(), MaxLost: new(most - 1)}).wantRefusal()
			}
			before := s.messages("A")
			s.allow(guard.Allowance{Guards: everyGuard(), MaxLost: new(most)}).converge()
			if left := s.messages("A"); left+most < before {
				t.Errorf("%d of %d messages are left under a bound of %d", left, before, most)
			}
		})
	}
}

func TestAllowNeedsOneRuleForTheIDAndAllGuards(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; c{}").converge()
	s.fill(100, "a.1")
	s.consume("A", "c", 50, 50)
	s.declare("A{max_msgs: 40, deny_purge: true}; c{}")
	both, zero, ten, sixty := []string{"limit-reduction", "flag-turned-on"}, new(uint64(0)), new(uint64(10)), new(uint64(60))
	for _, rules := range [][]guard.Allowance{
		{{Guards: both[:1], MaxLost: sixty}, {Guards: both[1:], MaxLost: sixty}},
		{{Guards: both, IDs: guard.MatchIDs([]string{"stream/B*", "stream/.", "A"}), MaxLost: sixty}},
		{{Guards: both}},
		{{Guards: both, MaxLost: sixty, MaxUnprocessed: new(uint64(9))}},
		{{Guards: both, MaxLost: zero, MaxUnprocessed: ten}},
	} {
		s.allow(rules...).wantRefusal()
	}
	s.allow(guard.Allowance{Guards: both, IDs: guard.MatchIDs([]string{"str*/A"}), MaxLost: sixty, MaxUnprocessed: ten}).converge()
	s.wantMessages("A", 40)
}

func TestWhatNobodyHasBeenOfferedIsUnprocessed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]change{
		"no consumer":      {old: "A{}", new: "A{max_msgs: 90}"},
		"another filter":   {old: "A{}; c{filter_subject: a.9}", new: "A{max_msgs: 90}; c{filter_subject: a.9}"},
		"a workqueue":      {old: "A{retention: workqueue}; c{max_deliver: 1, ack_wait: 100ms}", prepare: acked("c", 100, 0), new: "A{retention: workqueue, max_msgs: 90}; c{max_deliver: 1, ack_wait: 100ms}"},
		"a later start":    {old: "A{}", prepare: func(s *site) { s.createConsumer("A", "c", `"deliver_policy":"new"`) }, new: "A{max_msgs: 90}"},
		"a consumer to be": {old: "A{}; c{}", prepare: acked("c", 100, 100), new: "A{max_msgs: 90}; c{}; d{}"},
		"a subject that was dropped": {old: "stream/A: {subjects: [x, y]}; c{filter_subject: x}", new: "stream/A: {subjects: [x], max_msgs: 90}; c{filter_subject: x}",
			prepare: func(s *site) {
				s.fill(10, "x")
				s.fill(90, "y")
				s.declare("stream/A: {subjects: [x]}; c{filter_subject: x}").approve().converge()
			}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.ready(t).allow(guard.Allowance{Guards: everyGuard(), MaxUnprocessed: new(uint64(9))}).wantRefusal()
		})
	}
}

func TestAllowCountsAgainJustBeforeTheWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; stream/B: {}").converge()
	s.declare("A{max_msgs: 5, sources: [{name: B}]}; stream/B: {description: first}").allow(guard.Allowance{Guards: everyGuard(), MaxLost: new(uint64(0))})
	s.tap.After(testbroker.Subject("STREAM.UPDATE.B"), func(testbroker.Publish) { s.fill(6, "a.1") })
	if s.apply().Succeeded() {
		t.Error("the apply succeeded")
	}
	s.wantMessages("A", 6)
}

func TestATrimOfWhatIsProcessedAppliesAtOnceUnderTraffic(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const reader = "c{ack_policy: all, max_ack_pending: 100000}"
	s.declare("A{}; " + reader).converge()
	s.flood(150_000, func(int) (string, int) { return "a.1", 10 })
	consumer, err := s.broker.JS.Consumer(t.Context(), "A", "c")
	must(t, err)
	consuming, err := consumer.Consume(func(m jetstream.Msg) {
		if meta, _ := m.Metadata(); meta.Sequence.Stream%100 == 0 {
			_ = m.Ack()
		}
	})
	must(t, err)
	defer consuming.Stop()
	s.wantAckFloor("A", "c", 150_000)

	ctx, stop := context.WithCancel(t.Context())
	var publishing sync.WaitGroup
	defer publishing.Wait()
	defer stop()
	publishing.Go(func() {
		// 5,000 a second.
		for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-tick {
			for range 50 {
				_ = s.broker.Conn.Publish("a.1", make([]byte, 10))
			}
		}
	})
	s.allow(guard.Allowance{Guards: []string{"limit-reduction"}, MaxUnprocessed: new(uint64(0))})
	for _, limit := range []string{"max_msgs: 120000", "max_msgs: 120000, max_bytes: 5000000", "max_msgs: 80000, max_bytes: 5000000"} {
		s.declare(fmt.Sprintf("A{%s}; %s", limit, reader)).converge()
	}
}
