package count

import (
	"errors"
	"iter"
	"math/rand/v2"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// Some counts read messages one by one. Past these figures they read a sample, for an estimate beside a bound.
const (
	mostBytesRead    = 128 << 20
	mostMessagesRead = 50_000
	samples          = 4_000
)

// message returns the stored message that a query selects, or nil if there is none.
func (m *meter) message(stream *live.Stream, query broker.MessageQuery) (*live.Message, error) {
	found, err := m.messages(stream, []broker.MessageQuery{query})
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func (m *meter) messages(stream *live.Stream, queries []broker.MessageQuery) ([]*live.Message, error) {
	if m.Denied() {
		return nil, broker.ErrDenied
	}
	found, err := m.reader.Messages(m.ctx, stream, queries)
	m.noteDenial(err)
	return found, err
}

func (m *meter) noteDenial(err error) {
	if errors.Is(err, broker.ErrDenied) {
		m.denied.Store(true)
	}
}

// oldest yields the messages that a stream held when it was read, in order, for as long as they can be read. It
// yields none if the caller needs more bytes of them than a count may read.
func (m *meter) oldest(stream *live.Stream, needed uint64) iter.Seq[*live.Message] {
	return func(yield func(*live.Message) bool) {
		if m.Denied() || stream.Messages == 0 || needed > mostBytesRead || needed/stream.AverageSize() > mostMessagesRead {
			return
		}
		for message, err := range m.reader.Scan(m.ctx, stream, stream.FirstSeq, stream.LastSeq) {
			if m.noteDenial(err); err != nil || !yield(message) {
				return
			}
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
			for ; next <= stream.LastSeq && uint64(len(queries)) < broker.WindowOf(stream); next, asked = next+run, asked+1 {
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
	average := stream.AverageSize()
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
	wanted := min(samples, max(mostBytesRead/2/stream.AverageSize(), 1), sequences)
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
