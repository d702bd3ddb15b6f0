package guard

import (
	"cmp"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
)

// Cost is a number of messages: Exact, AtMost or Unknown. The zero value was never counted, and nothing approves it.
type Cost struct {
	messages       uint64
	counted, exact bool
	// estimate is the likely number behind a bound; 0 for none.
	estimate uint64
	why      string
}

// Exact is a cost that is right for the instant of reading.
func Exact(messages uint64) Cost { return Cost{messages: messages, counted: true, exact: true} }

// AtMost is an upper bound. One of zero is exact.
func AtMost(messages uint64) Cost {
	return Cost{messages: messages, counted: true, exact: messages == 0}
}

// Unknown is a cost that by its nature has no bound which this connection can see. A read that failed is never one.
func Unknown(why string) Cost { return Cost{why: why} }

// About returns a bound with the likely number beside it.
func (c Cost) About(estimate uint64) Cost {
	if !c.exact && estimate < c.messages {
		c.estimate = estimate
	}
	return c
}

// Estimate returns the likely number behind a bound, and whether there is one.
func (c Cost) Estimate() (uint64, bool) { return c.estimate, c.estimate > 0 }

// Messages returns the number or its bound, and whether there is one.
func (c Cost) Messages() (messages uint64, counted bool) { return c.messages, c.counted }

// IsExact reports whether the cost is Exact.
func (c Cost) IsExact() bool { return c.exact }

// Why returns the reason for an Unknown cost, and nothing for any other.
func (c Cost) Why() string { return c.why }

// Plus is the cost of two sets of messages that are apart.
func (c Cost) Plus(other Cost) Cost {
	switch {
	case c == Cost{} || other == Cost{}:
		return Cost{}
	case !c.counted || !other.counted:
		return Unknown(cmp.Or(c.why, other.why))
	}
	return Cost{messages: c.messages + other.messages, counted: true, exact: c.exact && other.exact}
}

// Larger is the cost of two counted sets of messages, of which one holds the other.
func (c Cost) Larger(other Cost) Cost {
	if other.messages > c.messages || other.messages == c.messages && other.exact {
		return other
	}
	return c
}

// union bounds two counted sets of messages, which may overlap, in a stream that holds so many.
func (c Cost) union(other Cost, stored uint64) Cost {
	switch {
	case other.messages == 0 || c == Exact(stored):
		return c
	case c.messages == 0 || other == Exact(stored):
		other.messages = min(other.messages, stored)
		return other
	}
	return AtMost(min(c.messages+other.messages, stored))
}

// Loss is what a row would cost now. It changes with traffic, so it never goes into a row's line.
type Loss struct {
	// Stored is what the stream holds.
	Stored uint64
	// Removed messages leave the stream, and Skipped ones stay but are never delivered.
	Removed, Skipped Cost
	// Drained messages leave an origin, Repeated ones are copied from it a second time, and Uncopied ones never.
	Drained, Repeated, Uncopied Cost
	// Downstream messages leave a stream that copies this one.
	Downstream Cost
	// Full is set when the stream refuses publishes as soon as it is changed.
	Full bool
	// Unread is set when a bound stands for a count because the user may not read messages.
	Unread bool
	// Remote is Unknown where the change can cost an origin in another account or domain.
	Remote Cost
	// Unprocessed lists the consumers that have yet to process some of the removed messages, worst first.
	Unprocessed []Share
	// Obstacles stop the row, whatever is approved. Unlike a verdict they may come and go with traffic.
	Obstacles []reason.Reason

	// oldest is set when the removed messages are the oldest ones, and consumed when Unprocessed tells the whole of what
	// is still wanted.
	oldest, consumed bool
}

// Share is one consumer's part of the removed messages.
type Share struct {
	Consumer string
	Cost
}

// NoLoss returns the loss of a row that costs nothing, in a stream that holds so many messages.
func NoLoss(stored uint64) Loss {
	return Loss{Stored: stored, Removed: Exact(0), Skipped: Exact(0), Drained: Exact(0), Repeated: Exact(0), Uncopied: Exact(0), Downstream: Exact(0), Remote: Exact(0)}
}

// Total is the cost that an approval must reach.
func (l Loss) Total() Cost {
	here := l.Removed.Larger(l.Skipped)
	here.exact = l.Removed.exact && l.Skipped.exact
	return here.Plus(l.Drained).Plus(l.Repeated).Plus(l.Uncopied).Plus(l.Downstream).Plus(l.Remote)
}

// TotalUnprocessed is the part of Total that someone has yet to process. Only a consumer's position can show that a
// message has been, so where none does it is the whole.
func (l Loss) TotalUnprocessed() Cost {
	if l.consumed {
		owed := Exact(0)
		for _, share := range l.Unprocessed {
			owed = owed.union(share.Cost, l.Removed.messages)
		}
		l.Removed = owed
	}
	return l.Total()
}

func (l *Loss) remove(messages Cost) { l.Removed = l.Removed.union(messages, l.Stored) }

func (l *Loss) skip(messages Cost) { l.Skipped = l.Skipped.union(messages, l.Stored) }
