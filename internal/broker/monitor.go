package broker

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"
)

// ErrNoAnswer says that nothing listens for a server's monitoring requests.
var ErrNoAnswer = errors.New("no answer")

// Endpoint is one of a server's monitoring requests. None of them changes anything.
type Endpoint string

// The endpoints.
const (
	Varz     Endpoint = "VARZ"
	Routez   Endpoint = "ROUTEZ"
	Gatewayz Endpoint = "GATEWAYZ"
	Leafz    Endpoint = "LEAFZ"
	Jsz      Endpoint = "JSZ"
	Accountz Endpoint = "ACCOUNTZ"
)

func (e Endpoint) subject(server string) string { return "$SYS.REQ.SERVER." + server + "." + string(e) }

// largestUnpacked bounds a monitoring reply after decompression.
const largestUnpacked = 256 << 20

// Monitor is a verified connection of a system-account user. It can only ask servers about themselves.
type Monitor struct{ conn *Conn }

// ConnectMonitor is Connect for a user of the system account, which has no JetStream.
func ConnectMonitor(ctx context.Context, s Settings) (*Monitor, error) {
	conn, err := connect(ctx, s, true)
	if err != nil {
		return nil, err
	}
	return &Monitor{conn}, nil
}

// Close ends the connection.
func (m *Monitor) Close() { m.conn.Close() }

// ServerID identifies the server that the monitor is connected to.
func (m *Monitor) ServerID() string { return m.conn.x.nc.ConnectedServerId() }

// Query is one monitoring request to one server.
type Query struct {
	ServerID string
	Endpoint Endpoint
	// Options is the body, if any.
	Options any
	// Bytes estimates the compressed reply, where it grows with the deployment.
	Bytes int64
	// LinkLimit is the largest message that a leaf link on the reply's way takes, or 0 if it crosses none.
	LinkLimit int64
}

// Ask decodes a server's whole reply, with its members server and data, into reply.
// An account that the server does not hold is an error of class Absent.
func (m *Monitor) Ask(ctx context.Context, q Query, reply any) error {
	switch {
	case !isToken(q.ServerID):
		return invalidName()
	case q.LinkLimit > 0 && q.Bytes > q.LinkLimit:
		return failure(Policy, "the reply could pass max_payload and cut a leaf link; connect to this server or its cluster").because(ErrTooLarge, ErrNotSent)
	}
	x, reserved := m.conn.x, min(max(q.Bytes, int64(ordinary.bytes)), mostPending)
	if x.pending.Acquire(ctx, reserved) != nil {
		return failure(Transient, "no answer to earlier requests came in time").because(ErrNotSent)
	}
	defer x.pending.Release(reserved)
	c := monitorCall(q.Endpoint.subject(q.ServerID))
	if q.Options != nil {
		c.msg.Data, _ = json.Marshal(q.Options) // Options are numbers, flags and strings.
	}
	switch o := x.do(ctx, c, false); {
	case o.err != nil && errors.Is(o.err, ErrDenied) && o.err.Subject == c.msg.Subject:
		return denied("publish", q.Endpoint.subject("*")) // A server has a new id after each start.
	case o.err != nil && !c.sent:
		return o.err.because(ErrNotSent)
	case o.err != nil && o.cutOff && ended(ctx):
		return failure(Transient, "the server did not answer in time").because(ErrNoAnswer)
	case o.err != nil:
		return o.err
	case o.noResponders:
		return failure(Transient, "the server no longer answers").because(ErrNoAnswer)
	default:
		return decodeMonitorReply(o.body, reply)
	}
}

// Discover asks every server for its VARZ, and passes on a decoder for each reply until the context ends.
// The function found must not block.
func (m *Monitor) Discover(ctx context.Context, found func(decode func(reply any) error)) error {
	c := monitorCall(Varz.subject("PING"))
	c.ignores = func(body []byte) bool {
		found(func(reply any) error { return decodeMonitorReply(body, reply) })
		return true
	}
	if o := m.conn.x.do(ctx, c, false); o.err != nil && (errors.Is(o.err, ErrDenied) || errors.Is(o.err, ErrClosed)) {
		return o.err
	}
	return nil
}

// monitorCall asks for a compressed reply, since a leaf link that meets one above max_payload closes.
func monitorCall(subject string) *call {
	return &call{msg: nats.Msg{Subject: subject, Header: nats.Header{"Accept-Encoding": {"gzip"}}}}
}

func decodeMonitorReply(body []byte, reply any) error {
	unreadable := mismatch("the reply is not one that a server gives")
	if packed, err := gzip.NewReader(bytes.NewReader(body)); err == nil { // Refusals come uncompressed.
		if body, err = io.ReadAll(io.LimitReader(packed, largestUnpacked)); err != nil {
			return unreadable
		}
	}
	switch problem := gjson.GetBytes(body, "error"); {
	case strings.HasSuffix(problem.Get("description").Str, " does not exist"): // The server has no code for this.
		return failure(Absent, "the server does not hold the account")
	case problem.Exists():
		return failure(Policy, "the server refused the request (status %d)", problem.Get("code").Int())
	case !gjson.GetBytes(body, "data").IsObject() || json.Unmarshal(body, reply) != nil:
		return unreadable
	}
	return nil
}
