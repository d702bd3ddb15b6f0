package write

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/internal/mutation"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// chunkBytes is small because the server gives a snapshot up when no chunk is acknowledged for 5 seconds, and a
// restore when none arrives.
const chunkBytes = 128 << 10

// windowBytes bounds the unacknowledged chunks. The server's default is no faster, and costs a third more memory here.
const windowBytes = 2 << 20

// ChunkBytes is the size of the chunks that this connection can send and receive.
func (m *Migrator) ChunkBytes() int { return min(chunkBytes, int(m.conn.Target().MaxPayload)/2) }

// Snapshot is a stream's snapshot on its way from the server. Read gives its bytes.
type Snapshot struct {
	// State is the stream's as the snapshot began.
	State json.RawMessage

	ctx      context.Context
	migrator *Migrator
	chunks   chan *nats.Msg
	closed   chan struct{}
	stop     func()
	rest     []byte
	ended    error
}

// Snapshot starts a snapshot, which the caller must close.
func (m *Migrator) Snapshot(ctx context.Context, stream string, withConsumers bool) (_ *Snapshot, err error) {
	s := &Snapshot{ctx: ctx, migrator: m, chunks: make(chan *nats.Msg), closed: make(chan struct{})}
	inbox := m.conn.Inbox()
	s.stop, err = m.conn.Listen(ctx, inbox, func(chunk *nats.Msg) {
		select {
		case s.chunks <- chunk:
		case <-s.closed:
		}
	})
	if err != nil {
		return nil, err
	}
	request := struct {
		DeliverSubject string `json:"deliver_subject"`
		NoConsumers    bool   `json:"no_consumers"`
		ChunkSize      int    `json:"chunk_size"`
		WindowSize     int    `json:"window_size,omitempty"`
	}{DeliverSubject: inbox, NoConsumers: !withConsumers, ChunkSize: m.ChunkBytes()}
	if !m.server.Before(topology.V2_15) { // An older server may refuse a field that it does not know.
		request.WindowSize = windowBytes
	}
	reply, err := m.call(ctx, "STREAM.SNAPSHOT", request, stream)
	if err != nil {
		s.Close()
		return nil, err
	}
	s.State = json.RawMessage(gjson.GetBytes(reply, "state").Raw)
	return s, nil
}

var errSnapshotBroke = errors.New("the server broke a snapshot off")

func (s *Snapshot) Read(into []byte) (int, error) {
	for len(s.rest) == 0 && s.ended == nil {
		s.rest, s.ended = s.next()
	}
	if len(s.rest) == 0 {
		return 0, s.ended
	}
	n := copy(into, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

func (s *Snapshot) next() ([]byte, error) {
	select {
	case chunk := <-s.chunks:
		switch status := chunk.Header.Get("Status"); {
		case len(chunk.Data) == 0 && (status == "" || status == "204"):
			return nil, io.EOF
		case len(chunk.Data) == 0:
			return nil, errSnapshotBroke
		case chunk.Reply == "":
			return chunk.Data, nil
		}
		return chunk.Data, s.migrator.conn.Tell(mutation.Request{Subject: chunk.Reply})
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	case <-time.After(s.migrator.timeout):
		return nil, errSnapshotBroke
	}
}

// Close gives up what is left of the snapshot.
func (s *Snapshot) Close() {
	close(s.closed)
	s.stop()
}

// Restore makes a stream from the snapshot that send writes. A failure can leave part of the stream behind.
func (m *Migrator) Restore(ctx context.Context, config *topology.Stream, state json.RawMessage, send func(io.Writer) error) error {
	reply, err := m.call(ctx, "STREAM.RESTORE", struct {
		Config *topology.Stream `json:"config"`
		State  json.RawMessage  `json:"state"`
	}{config, state}, config.Name)
	if err != nil {
		return err
	}
	to := &chunkWriter{ctx: ctx, migrator: m, subject: gjson.GetBytes(reply, "deliver_subject").Str}
	if err := send(to); err != nil {
		// The empty chunk spares the server its 5 seconds of waiting, during which the stream cannot be made again.
		_ = m.conn.Tell(mutation.Request{Subject: to.subject})
		return err
	}
	if reply, err = to.send(nil); err == nil && !gjson.GetBytes(reply, "config").Exists() {
		return fmt.Errorf("the reply does not confirm the restore: %w", broker.ErrMayHaveHappened)
	}
	return err
}

type chunkWriter struct {
	ctx      context.Context
	migrator *Migrator
	subject  string
}

func (w *chunkWriter) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, w.migrator.ChunkBytes()) {
		if _, err := w.send(chunk); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (w *chunkWriter) send(chunk []byte) ([]byte, error) {
	return w.migrator.send(w.ctx, mutation.Request{Subject: w.subject, Plain: true, Body: chunk})
}
