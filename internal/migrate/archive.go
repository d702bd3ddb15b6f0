package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// A snapshot of server 2.15 holds the stream's state, its consumers, its messages and an empty entry, in that order.
const stateEntry, consumerEntries = "state.json", "consumers/"

// archivedConsumer is the content of a consumer's entry.
type archivedConsumer struct {
	Config *topology.Consumer `json:"config"`
	State  procedure.Position `json:"state"`
}

var errTruncated = errors.New("a snapshot ended early")

// entries yields a snapshot's entries, each as a message that is valid until the next. Those that are no messages have
// no sequence. It ends after an error, which a snapshot that is cut short always gives.
func entries(snapshot io.Reader) procedure.Messages {
	return func(yield func(*live.Message, error) bool) {
		reader := archive.NewReader(s2.NewReader(snapshot))
		var entry live.Message
		var content []byte
		for {
			header, err := reader.Next()
			if err == nil && header.Name == "" && header.Sequence == 0 {
				return
			}
			if err == nil {
				size := int(header.HeaderSize + header.PayloadSize)
				content = slices.Grow(content[:0], size)[:size]
				_, err = io.ReadFull(reader, content)
			}
			if err != nil {
				yield(nil, errors.Join(errTruncated, err))
				return
			}
			entry = live.Message{
				Subject: header.Name, Sequence: header.Sequence, Time: time.Unix(0, header.Timestamp),
				RawHeader: content[:header.HeaderSize], Data: content[header.HeaderSize:],
			}
			if !yield(&entry, nil) {
				return
			}
		}
	}
}

func writeEntry(to *archive.Writer, entry *live.Message) error {
	header := archive.Header{Name: entry.Subject, Sequence: entry.Sequence, HeaderSize: int64(len(entry.RawHeader)), PayloadSize: int64(len(entry.Data))}
	if !entry.Time.IsZero() {
		header.Timestamp = entry.Time.UnixNano()
	}
	err := to.WriteHeader(&header)
	for _, part := range [][]byte{entry.RawHeader, entry.Data} {
		if err == nil {
			_, err = to.Write(part)
		}
	}
	return err
}

// pipe restores a snapshot of one stream as another while it arrives, with some consumers in place of its own.
func (m *migration) pipe(ctx context.Context, config *topology.Stream, from *live.Stream, consumers []procedure.Frozen) error {
	snapshot, err := m.session.writer().Snapshot(ctx, from.Stream().Name, false)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	m.piped = nil
	piped := &procedure.Piped{From: from.Stream().Name, Into: config.Name, Last: gjson.GetBytes(snapshot.State, "last_seq").Uint(), Digest: procedure.NewDigest()}
	err = m.restoreAs(ctx, config, snapshot.State, func(chunks io.Writer) (err error) {
		// A block that fits one chunk lets the server ask for the next before it stores this one.
		const framing, smallestBlock = 8, 4 << 10
		compressed := s2.NewWriter(chunks, s2.WriterBlockSize(max(m.session.writer().ChunkBytes()-framing, smallestBlock)), s2.WriterConcurrency(2))
		defer func() { err = cmp.Or(err, compressed.Close()) }()
		to := archive.NewWriter(compressed)
		for entry, err := range entries(snapshot) {
			switch {
			case err != nil:
			case entry.Sequence == 0:
				err = writeHead(to, entry, consumers)
			default:
				if m.journal.advance(from, entry.Sequence); config.Name != m.Intent.CopyName() {
					m.journal.Rewrite(entry)
				}
				piped.Add(entry)
				err = writeEntry(to, entry)
			}
			if err != nil {
				return err
			}
		}
		return writeEntry(to, &live.Message{})
	})
	if err == nil && piped.Messages == gjson.GetBytes(snapshot.State, "messages").Uint() {
		m.piped = piped
	}
	return err
}

// writeHead writes what comes before the messages.
func writeHead(to *archive.Writer, state *live.Message, consumers []procedure.Frozen) (err error) {
	if state.Subject != stateEntry {
		return errors.New("a snapshot holds an entry that this release does not know")
	}
	first := gjson.GetBytes(state.Data, "first_seq").Uint()
	if state.Data, err = sjson.SetBytes(state.Data, "consumer_count", len(consumers)); err == nil {
		err = writeEntry(to, state)
	}
	for _, c := range consumers {
		entry := &live.Message{Subject: consumerEntries + c.Name, Time: state.Time}
		if err == nil {
			entry.Data, err = json.Marshal(archivedConsumer{Config: procedure.Stopped(c.Config), State: c.Position.From(first)})
		}
		if err == nil {
			err = writeEntry(to, entry)
		}
	}
	return err
}

// archivedPositions reads where a stream's consumers stand from the start of its snapshot. Outside a cluster that
// says which messages are pending, as no other read does.
func (m *migration) archivedPositions(ctx context.Context, stream string) (map[string]procedure.Position, error) {
	snapshot, err := m.session.writer().Snapshot(ctx, stream, true)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	positions := map[string]procedure.Position{}
	for entry, err := range entries(snapshot) {
		if err != nil {
			return nil, err
		}
		if entry.Sequence > 0 {
			break
		}
		if name, isConsumer := strings.CutPrefix(entry.Subject, consumerEntries); isConsumer {
			var position procedure.Position
			if err := json.Unmarshal([]byte(gjson.GetBytes(entry.Data, "state").Raw), &position); err != nil {
				return nil, err
			}
			positions[name] = position
		}
	}
	return positions, nil
}

// fewMessages is the share of a stream below which asking for each message is faster than a snapshot of all.
const fewMessages = 50

func areFew(stream *live.Stream, first, last uint64) bool {
	return first > last || last-first < stream.Messages/fewMessages
}

// scanner returns the faster way to read so many of a stream's last sequences. Either can begin before the first asked for.
func (m *migration) scanner(stream *live.Stream, first, last uint64) func(context.Context, *live.Stream, uint64, uint64) procedure.Messages {
	if m.Intent.Means() != procedure.BySnapshot || areFew(stream, first, last) {
		return m.session.reader().Scan
	}
	return m.scanSnapshot
}

// scan yields all of a stream's messages up to a sequence.
func (m *migration) scan(ctx context.Context, stream *live.Stream, last uint64) procedure.Messages {
	return m.scanner(stream, stream.FirstSeq, last)(ctx, stream, stream.FirstSeq, last)
}

func (m *migration) scanSnapshot(ctx context.Context, stream *live.Stream, _, last uint64) procedure.Messages {
	return func(yield func(*live.Message, error) bool) {
		snapshot, err := m.session.writer().Snapshot(ctx, stream.Stream().Name, false)
		if err != nil {
			yield(nil, err)
			return
		}
		defer snapshot.Close()
		for entry, err := range entries(snapshot) {
			if err == nil && entry.Sequence == 0 {
				continue
			}
			if err == nil && entry.Sequence > last || !yield(entry, err) {
				return
			}
		}
	}
}
