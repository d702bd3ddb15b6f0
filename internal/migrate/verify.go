package migrate

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// compare fails unless a stream has each message of its origin, from one sequence to another, or has removed it as
// its own config says.
func (m *migration) compare(ctx context.Context, origin, copied *live.Stream, first, last uint64) (*procedure.Comparison, error) {
	began, intoSuccessor := time.Now(), copied.Stream().Name != m.Intent.CopyName()
	var counted uint64
	if piped := m.piped; piped != nil && piped.ReadBack && first <= 1 && piped.Last <= last && piped.Covers(origin, copied) {
		first, counted = piped.Last+1, piped.Messages
	}
	m.piped = nil
	c := &procedure.Comparison{First: first, Counted: counted, CopyFirst: copied.FirstSeq, Now: func() time.Time { return copied.At.Add(time.Since(began)) }}
	if c.Config = copied.Stream(); intoSuccessor {
		c.Consumers = m.journal.Consumers
	}
	scan := m.scanner(origin, max(first, origin.FirstSeq), last)
	wanted := func(yield func(*live.Message, error) bool) {
		for message, err := range scan(ctx, origin, max(first, origin.FirstSeq), last) {
			if err == nil {
				m.journal.advance(origin, message.Sequence)
			}
			if err == nil && intoSuccessor {
				m.journal.Rewrite(message)
			}
			if !yield(message, err) {
				return
			}
		}
	}
	if err := c.Run(wanted, scan(ctx, copied, max(first, copied.FirstSeq), last)); err != nil {
		return nil, err
	}
	return c, m.explain(ctx, copied.Stream().Name, &c.Gaps, last)
}

// readBack takes the digest of what this run has piped. One that differs proves nothing, since a restore may strip
// headers: then the comparison reads both streams.
func (m *migration) readBack(ctx context.Context, origin, copied *live.Stream) error {
	piped := m.piped
	// Many later messages are read from snapshots, which hold the piped ones anyway.
	if piped == nil || !piped.Covers(origin, copied) || !areFew(origin, piped.Last+1, origin.LastSeq) {
		return nil
	}
	digest, err := m.digest(ctx, copied, piped.Last)
	piped.ReadBack = err == nil && digest.String() == piped.String()
	return err
}

func (m *migration) digest(ctx context.Context, stream *live.Stream, last uint64) (*procedure.Digest, error) {
	digest := procedure.NewDigest()
	for message, err := range m.scan(ctx, stream, last) {
		if err != nil {
			return nil, err
		}
		m.journal.advance(stream, message.Sequence)
		digest.Add(message)
	}
	return digest, nil
}

// explain fails unless the stream as it is now accounts for the messages that it lacks.
func (m *migration) explain(ctx context.Context, name string, gaps *procedure.Gaps, compared uint64) error {
	now, err := m.stream(ctx, name)
	if err != nil {
		return err
	}
	reader := m.session.reader()
	oldest, err := reader.Messages(ctx, now, []broker.MessageQuery{{Sequence: 1, NextBySubject: ">"}})
	if err != nil {
		return err
	}
	superseded, lost := gaps.Open(now, oldest[0])
	if lost != 0 {
		return procedure.Differs(lost)
	}
	// The later message can have come after those compared, and have expired by its own TTL.
	if gaps.Config.AllowMsgTTL && now.LastSeq > compared {
		return nil
	}
	return each(superseded, func(gap procedure.Gap) error {
		later, err := reader.Messages(ctx, now, []broker.MessageQuery{{Sequence: gap.Sequence + 1, NextBySubject: gap.Subject}})
		if err == nil && later[0] == nil {
			return procedure.Differs(gap.Sequence)
		}
		return err
	})
}

// caughtUp reads a stream and its copy, once that has all that the stream had.
func (m *migration) caughtUp(ctx context.Context, originName, copyName string) (origin, copied *live.Stream, err error) {
	if origin, err = m.stream(ctx, originName); err != nil {
		return nil, nil, err
	}
	// A mirror takes a moment to start, which this spends well.
	if copied, err = m.stream(ctx, copyName); err == nil {
		err = m.readBack(ctx, origin, copied)
	}
	if err == nil && m.Intent.Kind == procedure.Relay {
		copied, err = m.awaitMirror(ctx, copyName, origin)
	}
	return origin, copied, err
}

// verifyCopy compares what has not been compared yet, as verifySuccessor does.
func (m *migration) verifyCopy(ctx context.Context) error {
	original, copied, err := m.caughtUp(ctx, m.Intent.From.Name, m.Intent.CopyName())
	if err != nil {
		return err
	}
	if m.Intent.Means() == procedure.ByStash {
		return m.verifyStash(ctx, original, copied)
	}
	last := original.LastSeq
	if m.Intent.From.Mirror != nil { // It goes on growing, and its successor fetches the rest again.
		last = min(last, copied.LastSeq)
	}
	if copied.LastSeq < last {
		return procedure.Differs(last)
	}
	counted, err := m.align(ctx, original, copied, m.journal.Verified+1, last)
	m.counted += counted
	return err
}

// align compares the copy with the original, and deletes from it what has been deleted from that: a mirror does not.
func (m *migration) align(ctx context.Context, original, copied *live.Stream, first, last uint64) (counted uint64, err error) {
	// A stream in memory that is empty may have been through a restart, and then only the copy has its messages.
	trusted := original.Messages > 0 || m.Intent.From.Storage == topology.StorageFile || m.journal.Step != procedure.Reconcile
	if below := min(original.FirstSeq, last+1); trusted && copied.Messages > 0 && copied.FirstSeq < below {
		if err := m.insist(ctx, func(ctx context.Context, w *write.Migrator) error {
			return w.PurgeBelow(ctx, m.Intent.CopyName(), below)
		}); err != nil {
			return 0, err
		}
	}
	c, err := m.compare(ctx, original, copied, first, last)
	if err != nil {
		return 0, err
	}
	var strays []uint64
	if !trusted {
		c.Extra = nil
	} else if n := len(c.Extra); n > 0 && c.Extra[n-1] == last && m.Intent.Means() == procedure.ByMirror {
		c.Extra, strays = c.Extra[:n-1], []uint64{last}
	}
	if err := m.deleteMessages(ctx, m.Intent.CopyName(), c.Extra); err != nil {
		return 0, err
	}
	return c.Counted, m.journal.save(ctx, func(p *procedure.Progress) { p.Verified, p.Strays = last, slices.Concat(p.Strays, strays) })
}

func (m *migration) deleteMessages(ctx context.Context, stream string, sequences []uint64) error {
	return each(sequences, func(sequence uint64) error {
		return m.insist(ctx, func(ctx context.Context, w *write.Migrator) error { return w.DeleteMessage(ctx, stream, sequence) })
	})
}

// reconcile compares what the original took and lost between the first comparison and the handover.
func (m *migration) reconcile(ctx context.Context) error {
	if err := m.updateStream(ctx, m.Intent.Retired()); err != nil {
		return err
	}
	original, copied, err := m.caughtUp(ctx, m.Intent.From.Name, m.Intent.CopyName())
	if err != nil {
		return err
	}
	last := procedure.MarkOf(copied.Config).HandedOver
	if original.LastSeq > last {
		return procedure.Differs(original.LastSeq)
	}
	if before := m.counted; before > 0 {
		m.counted = 0
		counted, err := m.align(ctx, original, copied, m.journal.Verified+1, last)
		// Nothing was deleted from among the messages compared earlier, if all are still there or none has a gap before it.
		if err != nil || before+counted == original.Messages || original.LastSeq+1-original.FirstSeq == original.Messages {
			return err
		}
	}
	_, err = m.align(ctx, original, copied, 1, last)
	return err
}

func (m *migration) verifySuccessor(ctx context.Context) error {
	copied, successor, err := m.caughtUp(ctx, m.Intent.CopyName(), m.journal.Target().Name)
	if err != nil {
		return err
	}
	if m.Intent.Means() == procedure.ByStash {
		return m.verifyUnstashed(ctx, successor)
	}
	if successor.LastSeq < copied.LastSeq {
		return procedure.Differs(copied.LastSeq)
	}
	if _, err := m.compare(ctx, copied, successor, m.journal.Verified+1, copied.LastSeq); err != nil {
		return err
	}
	return m.journal.save(ctx, func(p *procedure.Progress) { p.Verified = copied.LastSeq })
}

// verifyTail compares what the copy took since the successor was verified. That is open by now, so a user may have
// deleted what it lacks. Then clients get their stream all the same, and only the copy stays.
func (m *migration) verifyTail(ctx context.Context) error {
	copied, err := m.stream(ctx, m.Intent.CopyName())
	if err != nil {
		return err
	}
	successor, err := m.stream(ctx, m.journal.Target().Name)
	if err != nil {
		return err
	}
	var lacks uint64
	_, err = m.compare(ctx, copied, successor, m.journal.Verified+1, copied.LastSeq)
	if why, refused := errors.AsType[reason.Reason](err); refused && why.Code == reason.CopyDiffers.Code {
		lacks, err = strconv.ParseUint(why.Detail, 10, 64)
	}
	if err != nil {
		return err
	}
	return m.journal.save(ctx, func(p *procedure.Progress) { p.Verified, p.Lacks = copied.LastSeq, lacks })
}
