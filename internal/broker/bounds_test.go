package broker_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

func TestAReadWhoseReplyCouldPassMaxPendingIsNotSent(t *testing.T) {
	t.Parallel()
	b, tap, reader := tapped(t)
	b.Fill(t, "a.x", 3)
	// The bound follows from the figures that were last read, so the stream itself can stay small.
	stream := streamA(t, reader)
	stream.LastSeq, stream.NumDeleted, stream.NumSubjects, stream.Bytes = 14_000_000, 9_000_000, 2_000_000, 1<<30
	tap.Reset()
	_, deletedErr := reader.DeletedSequences(t.Context(), stream)
	for _, err := range []error{deletedErr, reader.SubjectCounts(t.Context(), stream, func(string, uint64) {})} {
		if !errors.Is(err, broker.ErrTooLarge) || !strings.Contains(err.Error(), "max_pending") {
			t.Errorf("got %v", err)
		}
	}
	if sent := tap.Published(); len(sent) > 0 {
		t.Errorf("it sent %v", sent)
	}
}

func TestRepliesOnTheirWayStayBelowMaxPending(t *testing.T) {
	t.Parallel()
	const size, reads, maxPending = 1_000_000, 70, 64 << 20
	b, tap, reader := tapped(t)
	if _, err := b.JS.Publish(t.Context(), "a.x", make([]byte, size)); err != nil {
		t.Fatal(err)
	}
	stream, gets := streamA(t, reader), testbroker.Subject("MSG.GET")
	// While the first reply is held back, the others wait in the server. The wait is below that for sending again.
	unanswered := make(chan int, 1)
	tap.After(gets, func(testbroker.Publish) {
		time.Sleep(300 * time.Millisecond)
		unanswered <- len(tap.Subjects(gets))
	})
	var reading sync.WaitGroup
	for range reads {
		reading.Go(func() {
			if m, err := reader.Message(t.Context(), stream, broker.MessageQuery{Sequence: 1}); err != nil || len(m.Data) != size {
				t.Errorf("a read failed: %v", err)
			}
		})
	}
	reading.Wait()
	if n := <-unanswered; n*size*4/3 > maxPending {
		t.Errorf("%d replies were on their way at once", n)
	}
}
