package count

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// The server locks a stream while it lists these, so past so many a bound has to do.
const (
	mostSubjects      = 100_000
	mostSubjectsByRow = 10_000
	mostDeletedListed = 200_000
)

// meter is the guard.Meter of one count.
type meter struct {
	ctx    context.Context
	reader *broker.Reader
	denied atomic.Bool
}

func (m *meter) Denied() bool { return m.denied.Load() }

// Trimmed counts what a config's limits remove from a stream. Limits on count and size cost no read, or none unless
// the stream is over them, so they are judged even where unchanged: the stream may not have been enforcing them.
func (m *meter) Trimmed(stream *live.Stream, want *topology.Stream) (oldest, scattered guard.Cost) {
	oldest, scattered = guard.Exact(0), guard.Exact(0)
	if stream.Messages == 0 {
		return oldest, scattered
	}
	if want.Discard == topology.DiscardOld {
		if want.MaxMsgs > 0 && stream.Messages > uint64(want.MaxMsgs) {
			oldest = guard.Exact(stream.Messages - uint64(want.MaxMsgs))
		}
		if bytes := procedure.RoomFor(stream, want.Storage); want.MaxBytes > 0 && bytes > want.MaxBytes {
			trimmed := m.bySize(stream, uint64(bytes-want.MaxBytes))
			if n, _ := trimmed.Messages(); uint64(bytes) > stream.Bytes { // What a move to disk adds is only a bound.
				trimmed = guard.AtMost(n)
			}
			oldest = oldest.Larger(trimmed)
		}
	}
	// What is about to expire under the present age is no loss of this change's making.
	if topology.Tighter(stream.Stream().MaxAge, want.MaxAge) {
		oldest = oldest.Larger(m.byAge(stream, want.MaxAge))
	}
	if topology.Tighter(stream.Stream().MaxMsgsPerSubject, want.MaxMsgsPerSubject) {
		scattered = m.bySubject(stream, uint64(want.MaxMsgsPerSubject))
	}
	return oldest, scattered
}

func (m *meter) bySubject(stream *live.Stream, limit uint64) guard.Cost {
	// At worst one subject holds every message but one for each of the others.
	spare := stream.Messages - min(stream.Messages, max(stream.NumSubjects, 1))
	if spare < limit {
		return guard.Exact(0)
	}
	bound := spare + 1 - limit
	if limit == 1 || stream.NumSubjects == 1 {
		return guard.Exact(bound)
	}
	var excess uint64
	if stream.NumSubjects <= mostSubjects && m.reader.SubjectCounts(m.ctx, stream, func(_ string, messages uint64) { excess += messages - min(messages, limit) }) == nil {
		return guard.Exact(excess)
	}
	// Under a present limit, the worst is as many full subjects as there can be. An old server enforces a new limit late.
	if present := stream.Stream().MaxMsgsPerSubject; present > 1 && !m.mayExceedItsLimit(stream) {
		full, rest := spare/uint64(present-1), spare%uint64(present-1)
		bound = full*(uint64(present)-limit) + rest + 1 - min(rest+1, limit)
	}
	return guard.AtMost(bound).About(stream.Messages - min(stream.Messages, stream.NumSubjects*limit))
}

func (m *meter) mayExceedItsLimit(stream *live.Stream) bool {
	version, said := topology.ServedBy(stream.Config)
	if !said {
		version, _ = topology.ParseVersion(m.reader.Target().ServerVersion)
	}
	return version.Before(topology.V2_15)
}

func (m *meter) OnSubjects(stream *live.Stream, filters, except []string) guard.Cost {
	var on uint64
	add := func(name string, messages uint64) {
		if subject.OverlapsAny(filters, name) && !subject.OverlapsAny(except, name) {
			on += messages
		}
	}
	if stream.NumSubjects > mostSubjectsByRow || m.reader.SubjectCounts(m.ctx, stream, add) != nil {
		return guard.AtMost(stream.Messages)
	}
	return guard.Exact(on)
}

func (m *meter) byAge(stream *live.Stream, age time.Duration) guard.Cost {
	cutoff := stream.At.Add(-age)
	if stream.FirstTime.After(cutoff) {
		return guard.Exact(0)
	}
	expired := guard.Exact
	if stream.Stream().AllowMsgTTL { // Messages can exempt themselves from the age with a TTL header.
		expired = guard.AtMost
	}
	survivor, err := m.message(stream, broker.MessageQuery{StartTime: cutoff})
	switch {
	case err != nil:
		return guard.AtMost(stream.Messages)
	case survivor == nil:
		return expired(stream.Messages)
	}
	older := survivor.Sequence - min(survivor.Sequence, stream.FirstSeq)
	if stream.NumDeleted > 0 {
		deleted, err := []uint64(nil), broker.ErrTooLarge
		if stream.NumDeleted <= mostDeletedListed {
			deleted, err = m.reader.DeletedSequences(m.ctx, stream)
		}
		if err != nil {
			// The survivor is stored, and at worst every deleted sequence comes after it.
			return guard.AtMost(min(older, stream.Messages-1)).About(m.storedAmong(stream, older))
		}
		for _, sequence := range deleted {
			if sequence >= stream.FirstSeq && sequence < survivor.Sequence {
				older--
			}
		}
	}
	return expired(min(older, stream.Messages))
}

// bySize counts how many of the oldest messages must go to free so many bytes.
func (m *meter) bySize(stream *live.Stream, excess uint64) guard.Cost {
	storage := stream.Stream().Storage
	var removed uint64
	left := excess
	for message := range m.oldest(stream, excess) {
		removed++
		size := storedSize(storage, message)
		if size >= left {
			return guard.Exact(min(removed, stream.Messages))
		}
		left -= size
	}
	smallest := storedSize(storage, &live.Message{Subject: "x"})
	return guard.AtMost(min(removed+left/smallest+1, stream.Messages)).About(m.holding(stream, excess))
}

// Expiring bounds the messages that expire once TTL headers are honoured.
func (m *meter) Expiring(stream *live.Stream) guard.Cost {
	return m.allBut(stream, func(message *live.Message) bool { return len(message.Header["Nats-TTL"]) == 0 })
}

func (m *meter) Larger(stream *live.Stream, size int64) guard.Cost {
	return m.allBut(stream, func(message *live.Message) bool { return int64(len(message.RawHeader)+len(message.Data)) <= size })
}

// allBut bounds a cost by all of a stream's messages but those that are seen to be spared.
func (m *meter) allBut(stream *live.Stream, spared func(*live.Message) bool) guard.Cost {
	left := stream.Messages
	for message := range m.oldest(stream, stream.Bytes) {
		if spared(message) {
			left -= min(left, 1)
		}
	}
	return guard.AtMost(left)
}

// Deduplicated bounds the messages of an origin that a copy drops: all but those seen to have no id, or a new one.
func (m *meter) Deduplicated(origin, copied *live.Stream) guard.Cost {
	const header = "Nats-Msg-Id"
	dropped, ids := origin.Messages, map[string]bool{}
	for message := range m.oldest(origin, origin.Bytes) {
		id := strings.Join(message.Header[header], "")
		if id == "" || !ids[id] {
			dropped -= min(dropped, 1)
		}
		ids[id] = true
	}
	if delete(ids, ""); len(ids) == 0 {
		return guard.AtMost(dropped)
	}
	unseen := copied.Messages + recentlyRemoved(copied)
	for message := range m.oldest(copied, copied.Bytes) {
		if !ids[strings.Join(message.Header[header], "")] {
			unseen -= min(unseen, 1)
		}
	}
	return guard.AtMost(min(dropped+min(unseen, uint64(len(ids))), origin.Messages))
}

// recentlyRemoved bounds the messages that a stream no longer holds, and whose ids it may still remember.
func recentlyRemoved(s *live.Stream) uint64 {
	if s.LastSeq == 0 {
		return 0
	}
	recent := func(t time.Time) bool {
		return s.At.Sub(t) <= cmp.Or(s.Stream().DuplicateWindow, topology.DefaultDuplicateWindow(0))
	}
	switch {
	case !recent(s.LastTime):
		return 0
	case s.Messages > 0 && !recent(s.FirstTime):
		return s.LastSeq - min(s.LastSeq, s.FirstSeq-1+s.Messages)
	}
	return s.LastSeq - s.Messages
}

// storedSize is what a message counts for against max_bytes.
func storedSize(storage string, m *live.Message) uint64 {
	const memoryOverhead, fileOverhead, headerLength = 16, 30, 4
	size := uint64(len(m.Subject) + len(m.RawHeader) + len(m.Data))
	switch {
	case storage == topology.StorageMemory:
		return size + memoryOverhead
	case len(m.RawHeader) > 0:
		return size + fileOverhead + headerLength
	default:
		return size + fileOverhead
	}
}
