package procedure

import (
	"cmp"
	"iter"
	"math"
	"strconv"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Messages yields a stream's messages in order, each valid until the next. It ends after an error.
type Messages = iter.Seq2[*live.Message, error]

// Comparison sets the messages of a stream against those of the one that it copies.
type Comparison struct {
	// First is the sequence from which on messages are judged, and CopyFirst that of the copy's oldest.
	First, CopyFirst uint64
	// Now reads the server's clock.
	Now func() time.Time
	// Gaps gathers what the copy lacks.
	Gaps
	// Counted is how many messages the origin holds, and Extra lists those that only the copy does.
	Counted uint64
	Extra   []uint64
}

// Differs is the failure of a comparison at a sequence.
func Differs(sequence uint64) error { return reason.CopyDiffers.With(strconv.FormatUint(sequence, 10)) }

// Run reads both streams side by side, and fails at a message that is not the same in both.
func (c *Comparison) Run(origin, copied Messages) error {
	next, stop := iter.Pull2(copied)
	defer stop()
	// held is the copy's first message that has not been dealt with; nil before it is read, and at the end.
	var held *live.Message
	more := true
	skipTo := func(sequence uint64) (err error) {
		for more && (held == nil || held.Sequence < sequence) {
			if held != nil && held.Sequence >= c.First {
				c.Extra = append(c.Extra, held.Sequence)
			}
			if held, err, more = next(); err != nil {
				return err
			}
		}
		return nil
	}
	for message, err := range origin {
		// The copy is not read before it is needed: the server gives up a snapshot that is kept waiting.
		if err == nil && message.Sequence >= c.CopyFirst {
			err = skipTo(message.Sequence)
		}
		if err != nil {
			return err
		}
		found := held != nil && held.Sequence == message.Sequence
		if message.Sequence >= c.First {
			switch c.Counted++; {
			case !found:
				c.miss(message, c.Now())
			case !Equal(message, held):
				return Differs(message.Sequence)
			default:
				c.have(held.Subject)
			}
		}
		if found {
			held = nil
		}
	}
	return skipTo(math.MaxUint64)
}

// RestoredAs reports whether a successor is the stream that was stashed, given the number and digest of its messages.
// It can have fewer only where its config removes some.
func (s *Stash) RestoredAs(successor *live.Stream, messages uint64, digest string) bool {
	c := successor.Stream()
	if successor.LastSeq < s.LastSeq || c.Mirror == nil && successor.LastSeq > s.LastSeq {
		return false
	}
	evicts := c.MaxMsgs > 0 || c.MaxBytes > 0 || c.MaxMsgsPerSubject > 0
	removes := Shrinks(c) || c.Retains(topology.RetentionWorkQueue) && !s.WorkQueue || evicts && successor.Messages > 0
	return messages == s.Messages && cmp.Or(s.MessagesDigest, digest) == digest || messages < s.Messages && removes
}

// Shrinks reports whether a stream can lose messages by itself while it is fenced and its consumers are stopped.
func Shrinks(s *topology.Stream) bool { return s.MaxAge > 0 || s.AllowMsgTTL || s.Mirror != nil }

// Replaceable reports whether an original can go: it is still behind its fence, and the copy has all that it has.
func (j *Journal) Replaceable(original, copied *live.Stream) bool {
	if j.RoleOf(&original.Object) != OriginalFenced || original.LastSeq > j.Verified && j.From.Mirror == nil {
		return false
	}
	switch role := j.RoleOf(&copied.Object); {
	case j.Kind == Relay:
		return role == CopyServing && MarkOf(copied.Config).HandedOver == j.Verified && copied.LastSeq >= j.Verified
	case j.Means() == ByStash:
		return role == CopyFilling && j.Stash != nil && j.Stash.LastSeq == j.Verified && copied.Messages == j.Stash.Chunks
	default:
		return role == CopyFilling && copied.LastSeq == j.Verified
	}
}
