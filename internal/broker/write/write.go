// Package write is the only way to change a broker. No write is ever retried: one that was sent and not answered
// fails with broker.ErrMayHaveHappened, and any other error means that the server refused it or never saw it.
package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/internal/mutation"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

// ErrNotPermitted is the failure of a write that no decision allows.
var ErrNotPermitted = errors.New("the write was not permitted, so it was not sent")

// Request is one write. A create never updates, and fails with broker.ErrConflict on another config; an update
// replaces the whole config, and never creates.
type Request struct {
	ID     topology.ID
	Action topology.Action
	// Body is the native JSON of a stream or consumer, or the value of a key.
	Body []byte
	// Revision is that which the key's newest entry, a tombstone too, must have; 0 for none. Losing a race is broker.ErrConflict.
	Revision uint64
}

// Writer changes streams, consumers and keys. It is safe for concurrent use.
type Writer struct {
	conn     *broker.Conn
	decision guard.Decision
}

// New returns a writer that sends what a decision permits, and nothing else.
func New(conn *broker.Conn, decision guard.Decision) *Writer {
	return &Writer{conn: conn, decision: decision}
}

// Denied returns the subject of a request, and whether a user's permission is known to rule it out.
func Denied(conn *broker.Conn, permission live.Permission, r Request) (subject string, denied bool) {
	wire, err := r.wire()
	if err != nil {
		return "", false
	}
	return conn.Denied(wire, permission)
}

// Send writes, and returns the object as the reply describes it, or a key's new revision.
func (w *Writer) Send(ctx context.Context, r Request) (object *live.Object, revision uint64, _ error) {
	owner := r.ID
	if r.ID == topology.KeyID(r.ID.Parent, seed.CanaryKey) {
		owner = topology.IDOfStream(r.ID.Stream())
	}
	wire, err := r.wire()
	if err != nil || !w.decision.Permits(owner, r.Action) {
		return nil, 0, cmp.Or(err, ErrNotPermitted)
	}
	reply, err := w.conn.Send(ctx, wire)
	switch key := r.ID.Kind == topology.KindKey; {
	case err != nil:
	case key && gjson.GetBytes(reply, "stream").Str == r.ID.Stream():
		revision = gjson.GetBytes(reply, "seq").Uint()
	case !key && r.Action != topology.Delete:
		object, err = broker.DecodeWritten(reply, r.ID)
	case key || !gjson.GetBytes(reply, "success").Bool():
		err = fmt.Errorf("the reply does not confirm the write: %w", broker.ErrMayHaveHappened)
	}
	return object, revision, err
}

func (r Request) wire() (mutation.Request, error) {
	id := r.ID
	switch deletes := r.Action == topology.Delete; {
	case !deletes && r.Action != topology.Create && r.Action != topology.Update:
	case id.IsStream():
		return mutation.Request{API: "STREAM." + strings.ToUpper(string(r.Action)) + ".", Names: []string{id.Stream()}, Body: r.Body}, nil
	case id.Kind == topology.KindConsumer && deletes:
		return mutation.Request{API: "CONSUMER.DELETE.", Names: []string{id.Parent, id.Name}}, nil
	case id.Kind == topology.KindConsumer:
		body := fmt.Appendf(nil, `{"stream_name":%s,"action":%q,"config":%s}`, gjson.AppendJSONString(nil, id.Parent), r.Action, r.Body)
		return mutation.Request{API: "CONSUMER.CREATE.", Names: []string{id.Parent, id.Name}, Body: body}, nil
	case id.Kind == topology.KindKey:
		header := nats.Header{nats.ExpectedLastSubjSeqHdr: {strconv.FormatUint(r.Revision, 10)}}
		if deletes {
			header.Set("KV-Operation", "DEL")
		}
		return mutation.Request{Subject: live.KeySubject(id.Parent, id.Name), Header: header, Body: r.Body}, nil
	}
	return mutation.Request{}, fmt.Errorf("there is no way to %s %s", r.Action, id)
}
