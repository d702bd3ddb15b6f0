// Package write is the only way to change a broker. No write is ever retried: one that was sent and not answered
// fails with broker.ErrMayHaveHappened, and any other error means that the server refused it or never saw it.
package write

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/internal/mutation"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// ErrReadOnly is returned by New for a connection with read_only set.
var ErrReadOnly = errors.New("read_only is set, so nothing is written")

// Writer changes streams, consumers and keys. It is safe for concurrent use.
type Writer struct{ conn *broker.Conn }

// New returns the writer of a connection.
func New(conn *broker.Conn) (*Writer, error) {
	if conn.ReadOnly() {
		return nil, ErrReadOnly
	}
	return &Writer{conn: conn}, nil
}

// CreateStream creates a stream from its native JSON. If one exists with another configuration, it fails with
// broker.ErrConflict.
func (w *Writer) CreateStream(ctx context.Context, name string, config []byte) (*live.Stream, error) {
	return w.putStream(ctx, "STREAM.CREATE.", name, config)
}

// UpdateStream replaces a stream's whole configuration.
func (w *Writer) UpdateStream(ctx context.Context, name string, config []byte) (*live.Stream, error) {
	return w.putStream(ctx, "STREAM.UPDATE.", name, config)
}

func (w *Writer) putStream(ctx context.Context, api, name string, config []byte) (*live.Stream, error) {
	reply, err := w.conn.Send(ctx, mutation.Request{API: api, Names: []string{name}, Body: config})
	if err != nil {
		return nil, err
	}
	return broker.DecodeStream(reply, name)
}

// DeleteStream deletes a stream with its messages and consumers.
func (w *Writer) DeleteStream(ctx context.Context, name string) error {
	return w.remove(ctx, "STREAM.DELETE.", name)
}

// CreateConsumer creates a consumer from its native JSON. If one exists with another configuration, it fails with
// broker.ErrConflict.
func (w *Writer) CreateConsumer(ctx context.Context, stream, name string, config []byte) (*live.Consumer, error) {
	return w.putConsumer(ctx, "create", stream, name, config)
}

// UpdateConsumer replaces a consumer's whole configuration. It never creates one.
func (w *Writer) UpdateConsumer(ctx context.Context, stream, name string, config []byte) (*live.Consumer, error) {
	return w.putConsumer(ctx, "update", stream, name, config)
}

func (w *Writer) putConsumer(ctx context.Context, action, stream, name string, config []byte) (*live.Consumer, error) {
	body := fmt.Appendf(nil, `{"stream_name":%s,"action":%q,"config":%s}`, gjson.AppendJSONString(nil, stream), action, config)
	reply, err := w.conn.Send(ctx, mutation.Request{API: "CONSUMER.CREATE.", Names: []string{stream, name}, Body: body})
	if err != nil {
		return nil, err
	}
	return broker.DecodeConsumer(reply, stream, name)
}

// DeleteConsumer deletes a consumer.
func (w *Writer) DeleteConsumer(ctx context.Context, stream, name string) error {
	return w.remove(ctx, "CONSUMER.DELETE.", stream, name)
}

func (w *Writer) remove(ctx context.Context, api string, names ...string) error {
	reply, err := w.conn.Send(ctx, mutation.Request{API: api, Names: names})
	if err == nil && !reply.Get("success").Bool() {
		return fmt.Errorf("the reply does not confirm the deletion: %w", broker.ErrMayHaveHappened)
	}
	return err
}

// PutKey stores a value if the key's newest entry still has the expected revision, and returns the new revision.
// Expect 0 for a key without any entry, and the tombstone's revision for a deleted one. Losing a race is
// broker.ErrConflict.
func (w *Writer) PutKey(ctx context.Context, bucket, key string, value []byte, expected uint64) (uint64, error) {
	return w.publish(ctx, bucket, key, nats.Header{}, value, expected)
}

// DeleteKey is PutKey for a tombstone. The key's history stays.
func (w *Writer) DeleteKey(ctx context.Context, bucket, key string, expected uint64) (uint64, error) {
	return w.publish(ctx, bucket, key, nats.Header{"KV-Operation": {"DEL"}}, nil, expected)
}

func (w *Writer) publish(ctx context.Context, bucket, key string, header nats.Header, value []byte, expected uint64) (uint64, error) {
	header.Set(nats.ExpectedLastSubjSeqHdr, strconv.FormatUint(expected, 10))
	reply, err := w.conn.Send(ctx, mutation.Request{Subject: live.KeySubject(bucket, key), Header: header, Body: value})
	if err != nil {
		return 0, err
	}
	if reply.Get("stream").Str != topology.BucketPrefix+bucket {
		return 0, fmt.Errorf("the reply did not come from the bucket: %w", broker.ErrMayHaveHappened)
	}
	return reply.Get("seq").Uint(), nil
}
