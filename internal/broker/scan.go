package broker

import (
	"context"
	"iter"

	parallel "github.com/sourcegraph/conc/iter"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// Messages reads what some queries select, side by side. Where no message matches, the result is nil.
func (r *Reader) Messages(ctx context.Context, stream *live.Stream, queries []MessageQuery) ([]*live.Message, error) {
	return parallel.Mapper[MessageQuery, *live.Message]{MaxGoroutines: readWindow}.MapErr(queries, func(query *MessageQuery) (*live.Message, error) {
		message, err := r.Message(ctx, stream, *query)
		if CodeOf(err) == CodeMessageNotFound {
			return nil, nil //nolint:nilnil // That no message matches is an answer.
		}
		return message, err
	})
}

const readWindow = 32

// WindowOf is how many messages of a stream to ask for at once, so that they take little memory.
func WindowOf(stream *live.Stream) uint64 {
	const bytesAtOnce = 8 << 20
	return min(max(bytesAtOnce/stream.AverageSize(), 1), readWindow)
}

// Scan yields the stored messages from one sequence to another, in order. It ends after an error.
func (r *Reader) Scan(ctx context.Context, stream *live.Stream, first, last uint64) iter.Seq2[*live.Message, error] {
	return func(yield func(*live.Message, error) bool) {
		for next := max(first, 1); next <= last; {
			queries := make([]MessageQuery, min(WindowOf(stream), last-next+1))
			for i := range queries {
				queries[i].Sequence = next + uint64(i)
			}
			// Only the last may search on through a gap, which would otherwise be searched once for each.
			queries[len(queries)-1].NextBySubject = ">"
			window, err := r.Messages(ctx, stream, queries)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, message := range window {
				if message != nil && message.Sequence <= last && !yield(message, nil) {
					return
				}
			}
			newest := window[len(window)-1]
			if newest == nil {
				return
			}
			next = newest.Sequence + 1
		}
	}
}
