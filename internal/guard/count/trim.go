package count

import (
	"context"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// trim counts what a config's limits remove from a stream: the oldest messages, by count, size and
// age, and those scattered through it by the limit per subject. It judges every limit of the result,
// changed or not, since a stream can be over a limit that was not being enforced.
func trim(ctx context.Context, reader *broker.Reader, stream *live.Stream, want *topology.Stream) (front, scattered plan.Count) {
	front, scattered = atMost(0), atMost(0)
	if stream.Messages == 0 {
		return front, scattered
	}
	if want.Discard == topology.DiscardOld {
		if want.MaxMsgs > 0 && stream.Messages > uint64(want.MaxMsgs) {
			front = plan.Count{Messages: stream.Messages - uint64(want.MaxMsgs), Exact: true}
		}
		if want.MaxBytes > 0 && stream.Bytes > uint64(want.MaxBytes) {
			front = longer(front, bySize(ctx, reader, stream, stream.Bytes-uint64(want.MaxBytes)))
		}
	}
	// What is about to expire under the present age is no loss of this change's making.
	if plan.Tighter(stream.Stream().MaxAge, want.MaxAge) {
		front = longer(front, byAge(ctx, reader, stream, want.MaxAge))
	}
	if want.MaxMsgsPerSubject > 0 {
		scattered = bySubject(ctx, reader, stream, uint64(want.MaxMsgsPerSubject))
	}
	return front, scattered
}

// longer is the union of two runs that both start at the oldest message.
func longer(a, b plan.Count) plan.Count {
	if b.Messages > a.Messages || b.Messages == a.Messages && b.Exact {
		return b
	}
	return a
}

func bySubject(ctx context.Context, reader *broker.Reader, stream *live.Stream, limit uint64) plan.Count {
	// At worst one subject holds every message but one for each of the others.
	fullest := stream.Messages - min(stream.Messages, max(stream.NumSubjects, 1)) + 1
	if fullest <= limit {
		return atMost(0)
	}
	if limit == 1 || stream.NumSubjects == 1 {
		return plan.Count{Messages: fullest - limit, Exact: true}
	}
	var excess uint64
	_, err := reader.SubjectCounts(ctx, stream.Stream().Name, ">", func(_ string, messages uint64) { excess += messages - min(messages, limit) })
	if err != nil {
		return atMost(fullest - limit)
	}
	return plan.Count{Messages: excess, Exact: true}
}

func byAge(ctx context.Context, reader *broker.Reader, stream *live.Stream, age time.Duration) plan.Count {
	name, cutoff := stream.Stream().Name, stream.At.Add(-age)
	if stream.FirstTime.After(cutoff) {
		return atMost(0)
	}
	// Messages can exempt themselves from the age with a TTL header.
	expired := plan.Count{Messages: stream.Messages, Exact: !stream.Stream().AllowMsgTTL}
	survivor, err := reader.Message(ctx, name, broker.MessageQuery{StartTime: cutoff})
	if broker.CodeOf(err) == broker.CodeMessageNotFound {
		return expired
	} else if err != nil {
		return atMost(stream.Messages)
	}
	older := survivor.Sequence - min(survivor.Sequence, stream.FirstSeq)
	if stream.NumDeleted > 0 {
		_, deleted, err := reader.DeletedSequences(ctx, name)
		expired.Exact = expired.Exact && err == nil
		for _, sequence := range deleted {
			if sequence >= stream.FirstSeq && sequence < survivor.Sequence {
				older--
			}
		}
	}
	expired.Messages = min(older, stream.Messages)
	return expired
}

// Some counts read messages one by one, so past these figures a bound has to do.
const (
	mostBytesRead    = 64 << 20
	mostMessagesRead = 50_000
	readWindow       = 64
)

// bySize counts how many of the oldest messages must go to free so many bytes.
func bySize(ctx context.Context, reader *broker.Reader, stream *live.Stream, excess uint64) plan.Count {
	storage := stream.Stream().Storage
	var removed uint64
	for message := range oldest(ctx, reader, stream, excess) {
		removed++
		size := storedSize(storage, message)
		if size >= excess {
			return plan.Count{Messages: min(removed, stream.Messages), Exact: true}
		}
		excess -= size
	}
	smallest := storedSize(storage, &live.Message{Subject: "x"})
	return atMost(min(removed+excess/smallest+1, stream.Messages))
}

// byHeader bounds the messages that expire once TTL headers are honoured: all but those seen to have none.
func byHeader(ctx context.Context, reader *broker.Reader, stream *live.Stream) plan.Count {
	expiring := stream.Messages
	for message := range oldest(ctx, reader, stream, stream.Bytes) {
		if message.Sequence <= stream.LastSeq && len(message.Header["Nats-TTL"]) == 0 {
			expiring -= min(expiring, 1)
		}
	}
	return atMost(expiring)
}

// oldest yields stored messages in order, for as long as they can be read. It yields none if the
// caller needs more bytes of them than a count may read.
func oldest(ctx context.Context, reader *broker.Reader, stream *live.Stream, needed uint64) iter.Seq[*live.Message] {
	return func(yield func(*live.Message) bool) {
		if stream.Messages == 0 || needed > mostBytesRead || needed/max(stream.Bytes/stream.Messages, 1) > mostMessagesRead {
			return
		}
		for next := stream.FirstSeq; next <= stream.LastSeq; {
			window, err := readFrom(ctx, reader, stream, next)
			if err != nil || len(window) == 0 {
				return
			}
			for _, message := range window {
				if next = message.Sequence + 1; !yield(message) {
					return
				}
			}
		}
	}
}

// readFrom returns consecutive stored messages from a sequence on, asking for a window of them at once.
func readFrom(ctx context.Context, reader *broker.Reader, stream *live.Stream, first uint64) ([]*live.Message, error) {
	answers := make([]*live.Message, min(readWindow, stream.LastSeq-first+1))
	var group errgroup.Group
	for i := range answers {
		group.Go(func() (err error) {
			answers[i], err = reader.Message(ctx, stream.Stream().Name, broker.MessageQuery{Sequence: first + uint64(i), NextBySubject: ">"})
			if broker.CodeOf(err) == broker.CodeMessageNotFound {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	var messages []*live.Message
	for _, message := range answers {
		// Each sequence in a gap answers with the message after it.
		if message != nil && message.Sequence >= first {
			messages, first = append(messages, message), message.Sequence+1
		}
	}
	return messages, err
}

// storedSize is what a message counts for against max_bytes.
func storedSize(storage string, m *live.Message) uint64 {
	const memoryOverhead, fileOverhead, headerLength = 16, 30, 4
	size := uint64(len(m.Subject) + m.HeaderSize + len(m.Data))
	switch {
	case storage == topology.StorageMemory:
		return size + memoryOverhead
	case m.HeaderSize > 0:
		return size + fileOverhead + headerLength
	default:
		return size + fileOverhead
	}
}
