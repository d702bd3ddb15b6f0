package broker

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Reader can only read. Each method retries transient failures until its context ends, and reports absence as an
// error of class Absent.
type Reader struct {
	conn  *Conn
	eager bool
}

// Eager returns a reader for a few reads that clients wait on. An election loses requests, and it soon sends them again.
func (r *Reader) Eager() *Reader { return &Reader{conn: r.conn, eager: true} }

// Target is where the connection leads.
func (r *Reader) Target() live.Target { return r.conn.target }

// Account reads the account's JetStream limits and use.
func (r *Reader) Account(ctx context.Context) (live.Account, error) {
	var account live.Account
	_, err := r.read(ctx, "INFO", nil, ordinary, func(reply []byte) (err *Error) {
		account, err = decodeAccount(reply)
		return err
	})
	return account, err
}

// Stream reads one stream. One without a leader is a transient failure, since its figures may be stale.
func (r *Reader) Stream(ctx context.Context, name string) (*live.Stream, error) {
	stream, _, err := r.streamInfo(ctx, name, nil, ordinary)
	return stream, err
}

// DeletedSequences reads the sequences, between a stream's first and last, that hold no message.
func (r *Reader) DeletedSequences(ctx context.Context, stream *live.Stream) ([]uint64, error) {
	// The margin allows for deletions since the stream was read.
	listed := (stream.NumDeleted*5/4 + 1000) * uint64(len(strconv.FormatUint(stream.LastSeq, 10))+2)
	_, info, err := r.streamInfo(ctx, stream.Stream().Name, []byte(`{"deleted_details":true}`), bound{bytes: largestInfo + listed, costly: true})
	if err != nil {
		return nil, err
	}
	return info.State.Deleted, nil
}

func (r *Reader) streamInfo(ctx context.Context, name string, body []byte, limit bound) (stream *live.Stream, info *streamInfo, _ error) {
	if !isToken(name) {
		return nil, nil, invalidName()
	}
	_, err := r.read(ctx, "STREAM.INFO."+name, body, limit, func(reply []byte) *Error {
		info = &streamInfo{}
		got := info.describe(decode(reply, info))
		stream = got.value
		return got.settled(name)
	})
	if err != nil {
		return nil, nil, err
	}
	return stream, info, nil
}

// Consumer reads one consumer. CodeOf tells an absent consumer from an absent stream.
func (r *Reader) Consumer(ctx context.Context, stream, name string) (*live.Consumer, error) {
	if !isToken(stream) || !isToken(name) {
		return nil, invalidName()
	}
	var consumer *live.Consumer
	_, err := r.read(ctx, "CONSUMER.INFO."+stream+"."+name, nil, ordinary, func(reply []byte) *Error {
		var info consumerInfo
		got := info.describe(stream, decode(reply, &info))
		consumer = got.value
		return got.settled(name)
	})
	if err != nil {
		return nil, err
	}
	return consumer, nil
}

// Object reads a stream, store or consumer.
func (r *Reader) Object(ctx context.Context, id topology.ID) (*live.Object, error) {
	if id.Kind == topology.KindConsumer {
		consumer, err := r.Consumer(ctx, id.Parent, id.Name)
		if err != nil {
			return nil, err
		}
		return &consumer.Object, nil
	}
	stream, err := r.Stream(ctx, id.Stream())
	if err != nil {
		return nil, err
	}
	return &stream.Object, nil
}

// MessageQuery selects one stored message: by Sequence; by LastBySubject; or the first at or after Sequence or
// StartTime that matches NextBySubject. StartTime alone finds the first message stored at or after it.
type MessageQuery struct {
	Sequence      uint64    `json:"seq,omitempty"`
	NextBySubject string    `json:"next_by_subj,omitempty"`
	StartTime     time.Time `json:"start_time,omitzero"`
	LastBySubject string    `json:"last_by_subj,omitempty"`
}

// Message reads one stored message from the stream's leader. CodeOf tells an absent message from an absent stream.
func (r *Reader) Message(ctx context.Context, stream *live.Stream, query MessageQuery) (*live.Message, error) {
	if !isToken(stream.Stream().Name) {
		return nil, invalidName()
	}
	if !query.StartTime.IsZero() && query.NextBySubject == "" {
		// Otherwise the server loads exactly the sequence that it finds for the time, which may have been deleted.
		query.NextBySubject = ">"
	}
	body, err := json.Marshal(query)
	if err != nil {
		return nil, failure(Input, "the start time is out of range")
	}
	var message *live.Message
	_, err = r.read(ctx, "STREAM.MSG.GET."+stream.Stream().Name, body, r.conn.messageBound(stream, query), func(reply []byte) (err *Error) {
		message, err = decodeMessage(reply)
		return err
	})
	return message, err
}

// read asks until accept, if given, takes the reply, the failure is not transient, or the context ends.
func (r *Reader) read(ctx context.Context, api string, body []byte, limit bound, accept func([]byte) *Error) (reply []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	failed := r.conn.fits(limit)
	if failed != nil {
		return nil, failed
	}
	if r.conn.x.pending.Acquire(ctx, int64(limit.bytes)) != nil {
		return nil, failure(Transient, "no answer to earlier requests came in time").because(ErrNotSent)
	}
	defer r.conn.x.pending.Release(int64(limit.bytes))
	_ = Poll(ctx, func() (bool, error) {
		call := r.conn.apiCall(api, body)
		call.eager = r.eager
		o := r.conn.x.do(ctx, call, !limit.costly && limit.bytes < mostPending/2)
		var err *Error
		if reply, err = r.conn.interpret(call, o); err == nil && accept != nil {
			err = accept(reply)
		}
		done := err == nil || err.Class != Transient || errors.Is(err, ErrClosed)
		if done || !o.cutOff || failed == nil { // What the server said earlier explains more than the deadline does.
			failed = err
		}
		return done, nil
	})
	if failed != nil {
		return nil, failed
	}
	return reply, nil
}
