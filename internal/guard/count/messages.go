package count

import (
	"errors"
	"iter"
	"math/rand/v2"

	parallel "github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// Some counts read messages one by one. Past these figures they read a sample, for an estimate beside a bound.
const (
	mostBytesRead    = 128 << 20
	mostMessagesRead = 50_000
	samples          = 4_000
	readWindow       = 32
)

// message returns the stored message that a query selects, or nil if there is none.
func (m *meter) message(stream *live.Stream, query broker.MessageQuery) (*live.Message, error) {
	message, err := m.reader.Message(m.ctx, stream, query)
	if errors.Is(err, broker.ErrDenied) {
		m.denied.Store(true)
	}
	if broker.CodeOf(err) == broker.CodeMessageNotFound {
		return nil, nil //nolint:nilnil // That no message matches is an answer.
	}
	return message, err
}

func (m *meter) messages(stream *live.Stream, queries []broker.MessageQuery) ([]*live.Message, error) {
	if m.Denied() {
		return nil, broker.ErrDenied
	}
	return parallel.Mapper[broker.MessageQuery, *live.Message]{MaxGoroutines: readWindow}.MapErr(queries,
		func(query *broker.MessageQuery) (*live.Message, error) { return m.message(stream, *query) })
}

// windowOf is how many messages of a stream to ask for at once, so that they take little memory.
func windowOf(stream *live.Stream) uint64 {
	const bytesAtOnce = 8 << 20
	return min(max(bytesAtOnce/averageSize(stream), 1), readWindow)
}

func averageSize(stream *live.Stream) uint64 { return max(stream.Bytes/max(stream.Messages, 1), 1) }

// oldest yields the messages that a stream held when it was read, in order, for as long as they can be read. It
// yields none if the caller needs more bytes of them than a count may read.
func (m *meter) oldest(stream *live.Stream, needed uint64) iter.Seq[*live.Message] {
	return func(yield func(*live.Message) bool) {
		if stream.Messages == 0 || needed > mostBytesRead || needed/averageSize(stream) > mostMessagesRead {
			return
		}
		for next := stream.FirstSeq; next <= stream.LastSeq; {
			queries := make([]broker.MessageQuery, min(windowOf(stream), stream.LastSeq-next+1))
			for i := range queries {
				queries[i].Sequence = next + uint64(i)
			}
			// Only the last may search on through a gap, which would otherwise be searched once for each.
			queries[len(queries)-1].NextBySubject = ">"
			window, err := m.messages(stream, queries)
			if err != nil {
				return
			}
			for _, message := range window {
				if message != nil && message.Sequence <= stream.LastSeq && !yield(message) {
					return
				}
			}
			last := window[len(window)-1]
			if last == nil {
				return
			}
			next = last.Sequence + 1
		}
	}
}

// sample yields one sequence of each run of so many, from the first on: its message, or nil where it has none.
func (m *meter) sample(stream *live.Stream, run uint64) iter.Seq[*live.Message] {
	return func(yield func(*live.Message) bool) {
		// A fixed place in each run could fall in step with a pattern in the stream.
		random := rand.New(rand.NewPCG(stream.FirstSeq, run))
		for next, asked := stream.FirstSeq, 0; next <= stream.LastSeq && asked < mostMessagesRead; {
			var queries []broker.MessageQuery
			for ; next <= stream.LastSeq && uint64(len(queries)) < windowOf(stream); next, asked = next+run, asked+1 {
				queries = append(queries, broker.MessageQuery{Sequence: next + random.Uint64N(run)})
			}
			window, err := m.messages(stream, queries)
			for _, message := range window {
				if err != nil || !yield(message) {
					return
				}
			}
			if err != nil {
				return
			}
		}
	}
}

// holding estimates how many of the oldest messages hold so many bytes; 0 if none can be read.
func (m *meter) holding(stream *live.Stream, bytes uint64) uint64 {
	average := averageSize(stream)
	run, messages := max(bytes/average/min(samples, max(mostBytesRead/2/average, 1)), 1), uint64(0)
	for message := range m.sample(stream, run) {
		if message == nil {
			continue
		}
		size := storedSize(stream.Stream().Storage, message)
		if size*run >= bytes {
			return messages + bytes/size
		}
		messages, bytes = messages+run, bytes-size*run
	}
	if messages == 0 {
		return 0
	}
	return messages + bytes/average
}

// storedAmong estimates how many of a stream's first sequences hold a message; 0 if they cannot be read.
func (m *meter) storedAmong(stream *live.Stream, sequences uint64) uint64 {
	wanted := min(samples, max(mostBytesRead/2/averageSize(stream), 1), sequences)
	var asked, stored uint64
	for message := range m.sample(stream, max(sequences/max(wanted, 1), 1)) {
		if message != nil {
			stored++
		}
		if asked++; asked >= wanted {
			return sequences * stored / asked
		}
	}
	return 0
}
