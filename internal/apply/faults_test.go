package apply_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

func TestAWriteWhoseReplyIsLostIsReadBackAndNotRepeated(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; d{}; bucket/b: {}").converge()
	s.options.WriteTimeout = time.Second
	writes := []string{"STREAM.UPDATE.A", "CONSUMER.CREATE.A.c", "$KV.b.k", "CONSUMER.DELETE.A.d"}
	for _, write := range writes {
		s.tap.DropReply(testbroker.Subject(write))
	}
	s.declare("A{description: new}; c{}; bucket/b: {seeds: {k: {set: v}}}").retire("consumer/A/d").approve()
	if got := s.converge(); len(got) != len(writes) {
		t.Fatalf("wrote %q", got)
	}
}

func TestAWriteThatNeverArrivedIsAFailure(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("bucket/b: {}").converge()
	s.options.WriteTimeout = 50 * time.Millisecond
	s.tap.Drop(testbroker.Subject("$KV.b.k"))
	if outcome := s.declare("bucket/b: {seeds: {k: {set: v}}}").apply(); len(outcome.Failed) != 1 || len(outcome.Written) != 0 {
		t.Fatalf("failed %v, written %v", outcome.Failed, outcome.Written)
	}
	s.options.WriteTimeout = 0
	s.converge()
}

func TestAFailedWriteStopsWhatFollowsAndTheNextApplyFinishes(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", denying("$JS.API.CONSUMER.CREATE.A.d"))...).as("limited")
	s.settings.SkipIdentity = true // The identity would tell of the denial beforehand.
	s.declare("A{retention: interest}; c{}").converge()
	s.fill(10, "a.1")
	s.waitForPending("A")
	outcome := s.declare("A{retention: interest, description: new}; d{}").retire("consumer/A/c").approve().apply()
	if failure := failureOf(outcome, id(t, "consumer/A/d")); !strings.Contains(failure, "Permission denied") || len(outcome.Written) != 1 {
		t.Fatalf("failed %v, written %v", outcome.Failed, outcome.Written)
	}
	s.wantWrites(s.as("admin").converge(), "CONSUMER.CREATE.A.d", "CONSUMER.DELETE.A.c")
	s.wantMessages("A", 10)
}

func TestACutConnectionLosesNothingAndTheNextApplyFinishes(t *testing.T) {
	t.Parallel()
	const old = `
		stream/A: {subjects: [a]}
		stream/B: {subjects: [b], retention: interest}
		consumer/B/old: {}
		stream/L: {consumer_limits: {max_ack_pending: 10}}
		consumer/L/c: {}
		stream/ORIGIN: {}
		stream/EMPTY: {}`
	const changed = `
		stream/A: {subjects: [b], retention: interest}
		consumer/A/c: {}
		stream/B: {subjects: [a], retention: interest}
		consumer/B/successor: {}
		stream/L: {consumer_limits: {max_ack_pending: 20}}
		consumer/L/c: {}
		stream/ORIGIN: {}
		stream/COPY: {retention: interest, sources: [{name: ORIGIN}]}
		consumer/COPY/c: {}
		bucket/b: {seeds: {k: {set: {n: 1}}}}`
	const writes = 14
	for point := range 2 * writes {
		nth, arrives := point/2+1, point%2 == 1
		t.Run(fmt.Sprintf("write %d, which arrives: %t", nth, arrives), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.declare(old).converge()
			s.fill(40, "a", "b", "L", "ORIGIN")
			s.waitForPending("B")
			hook := s.tap.Before
			if arrives {
				hook = s.tap.After
			}
			hook(testbroker.Nth(nth, testbroker.Publish.IsWrite), func(testbroker.Publish) { s.tap.Cut() })
			remembered := s.Memory
			if s.declare(changed).retire("consumer/B/old", "stream/EMPTY").approve().apply().Succeeded() {
				t.Fatalf("the apply got through with %d writes", len(s.writes()))
			}
			if nth%2 == 0 {
				// A provider that is killed saves nothing.
				s.Memory = remembered
			}
			s.disconnect()
			s.waitForWrites()
			s.approve().converge()
			for _, stream := range []string{"A", "B", "L", "COPY"} {
				s.wantMessages(stream, 10)
			}
		})
	}
}

// waitForWrites returns once the server has dealt with every request of a connection that was cut.
func (s *site) waitForWrites() {
	s.Helper()
	previous := ""
	testbroker.Eventually(s, "the broker to come to rest", func() error {
		p, _ := s.plan()
		if now := "plan: " + explain(p); now != previous {
			previous = now
			return fmt.Errorf("it moved to %s", now)
		}
		return nil
	})
}
