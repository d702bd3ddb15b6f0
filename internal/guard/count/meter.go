package count

import (
	"context"
	"errors"
	"iter"
	"time"

	parallel "github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// meter is the guard.Meter of one count.
type meter struct {
	ctx    context.Context
	reader *broker.Reader
}

// Trimmed counts what a config's limits remove from a stream: the oldest messages, by count, size and
// age, and those scattered through it by the limit per subject. It judges every limit of the result,
// changed or not, since a stream can be over a limit that was not being enforced.
func (m meter) Trimmed(stream *live.Stream, want *topology.Stream) (front, scattered guard.Cost) {
	front, scattered = guard.AtMost(0), guard.AtMost(0)
	if stream.Messages == 0 {
		return front, scattered
	}
	if want.Discard == topology.DiscardOld {
		if want.MaxMsgs > 0 && stream.Messages > uint64(want.MaxMsgs) {
			front = guard.Exact(stream.Messages - uint64(want.MaxMsgs))
		}
		if want.MaxBytes > 0 && stream.Bytes > uint64(want.MaxBytes) {
			front = front.Larger(m.bySize(stream, stream.Bytes-uint64(want.MaxBytes)))
		}
	}
	// What is about to expire under the present age is no loss of this change's making.
	if topology.Tighter(stream.Stream().MaxAge, want.MaxAge) {
		front = front.Larger(m.byAge(stream, want.MaxAge))
	}
	if want.MaxMsgsPerSubject > 0 {
		scattered = m.bySubject(stream, uint64(want.MaxMsgsPerSubject))
	}
	return front, scattered
}

func (m meter) bySubject(stream *live.Stream, limit uint64) guard.Cost {
	// At worst one subject holds every message but one for each of the others.
	fullest := stream.Messages - min(stream.Messages, max(stream.NumSubjects, 1)) + 1
	if fullest <= limit {
		return guard.AtMost(0)
	}
	if limit == 1 || stream.NumSubjects == 1 {
		return guard.Exact(fullest - limit)
	}
	var excess uint64
	err := m.reader.SubjectCounts(m.ctx, stream.Stream().Name, ">", func(_ string, messages uint64) { excess += messages - min(messages, limit) })
	if err != nil {
		return guard.AtMost(fullest - limit)
	}
	return guard.Exact(excess)
}

func (m meter) byAge(stream *live.Stream, age time.Duration) guard.Cost {
	name, cutoff := stream.Stream().Name, stream.At.Add(-age)
	if stream.FirstTime.After(cutoff) {
		return guard.AtMost(0)
	}
	expired := guard.Exact
	if stream.Stream().AllowMsgTTL { // Messages can exempt themselves from the age with a TTL header.
		expired = guard.AtMost
	}
	survivor, err := m.reader.Message(m.ctx, name, broker.MessageQuery{StartTime: cutoff})
	if broker.CodeOf(err) == broker.CodeMessageNotFound {
		return expired(stream.Messages)
	} else if err != nil {
		return guard.AtMost(stream.Messages)
	}
	older := survivor.Sequence - min(survivor.Sequence, stream.FirstSeq)
	if stream.NumDeleted > 0 {
		deleted, err := m.reader.DeletedSequences(m.ctx, name)
		if err != nil {
			expired = guard.AtMost
		}
		for _, sequence := range deleted {
			if sequence >= stream.FirstSeq && sequence < survivor.Sequence {
				older--
			}
		}
	}
	return expired(min(older, stream.Messages))
}

// Some counts read messages one by one, so past these figures a bound has to do.
const (
	mostBytesRead    = 64 << 20
	mostMessagesRead = 50_000
	readWindow       = 64
)

// bySize counts how many of the oldest messages must go to free so many bytes.
func (m meter) bySize(stream *live.Stream, excess uint64) guard.Cost {
	storage := stream.Stream().Storage
	var removed uint64
	for message := range m.oldest(stream, excess) {
		removed++
		size := storedSize(storage, message)
		if size >= excess {
			return guard.Exact(min(removed, stream.Messages))
		}
		excess -= size
	}
	smallest := storedSize(storage, &live.Message{Subject: "x"})
	return guard.AtMost(min(removed+excess/smallest+1, stream.Messages))
}

// Expiring bounds the messages that expire once TTL headers are honoured: all but those seen to have none.
func (m meter) Expiring(stream *live.Stream) guard.Cost {
	expiring := stream.Messages
	for message := range m.oldest(stream, stream.Bytes) {
		if message.Sequence <= stream.LastSeq && len(message.Header["Nats-TTL"]) == 0 {
			expiring -= min(expiring, 1)
		}
	}
	return guard.AtMost(expiring)
}

// oldest yields stored messages in order, for as long as they can be read. It yields none if the
// caller needs more bytes of them than a count may read.
func (m meter) oldest(stream *live.Stream, needed uint64) iter.Seq[*live.Message] {
	return func(yield func(*live.Message) bool) {
		if stream.Messages == 0 || needed > mostBytesRead || needed/max(stream.Bytes/stream.Messages, 1) > mostMessagesRead {
			return
		}
		for next := stream.FirstSeq; next <= stream.LastSeq; {
			window, err := m.readFrom(stream, next)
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
func (m meter) readFrom(stream *live.Stream, first uint64) ([]*live.Message, error) {
	answers := make([]*live.Message, min(readWindow, stream.LastSeq-first+1))
	errs := make([]error, len(answers))
	parallel.Iterator[error]{MaxGoroutines: readWindow}.ForEachIdx(errs, func(i int, err *error) {
		answers[i], *err = m.reader.Message(m.ctx, stream.Stream().Name, broker.MessageQuery{Sequence: first + uint64(i), NextBySubject: ">"})
		if broker.CodeOf(*err) == broker.CodeMessageNotFound {
			*err = nil
		}
	})
	var messages []*live.Message
	for _, message := range answers {
		// Each sequence in a gap answers with the message after it.
		if message != nil && message.Sequence >= first {
			messages, first = append(messages, message), message.Sequence+1
		}
	}
	return messages, errors.Join(errs...)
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
