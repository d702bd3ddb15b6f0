package broker

import (
	"cmp"
	"encoding/base64"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var present = live.Status{State: live.Present}

// described is a stream or consumer as a reply gave it.
type described[T any] struct {
	value      T
	name       string
	leaderless bool
	unreadable *Error
}

// about fails unless the description is readable and of the named object.
func (d described[T]) about(name string) *Error {
	if d.unreadable == nil && d.name != name {
		return mismatch("the reply is about another object than was asked for")
	}
	return d.unreadable
}

// settled is about for a read, which must also come from a leader.
func (d described[T]) settled(name string) *Error {
	if err := d.about(name); err != nil || !d.leaderless {
		return err
	}
	return failure(Transient, "its replicas have no leader, so what they report may be stale")
}

// DecodeStream reads the reply to a write of the named stream.
func DecodeStream(reply gjson.Result, name string) (*live.Stream, error) {
	return decodeStream(reply).written(name)
}

// DecodeConsumer reads the reply to a write of the named consumer.
func DecodeConsumer(reply gjson.Result, stream, name string) (*live.Consumer, error) {
	return decodeConsumer(reply, stream).written(name)
}

func (d described[T]) written(name string) (value T, _ error) {
	if err := d.about(name); err != nil {
		return value, err.because(ErrMayHaveHappened)
	}
	return d.value, nil
}

func decodeStream(info gjson.Result) described[*live.Stream] {
	stream, config := &live.Stream{}, &topology.Stream{}
	d := described[*live.Stream]{value: stream}
	hasState := false
	d.leaderless, d.unreadable = decodeObject(info, &stream.Object, config, func(key string, value gjson.Result) {
		if key == "state" {
			hasState = decodeState(value, stream)
		}
	})
	if d.name = config.Name; d.unreadable == nil && (!hasState || d.name == "") {
		d.unreadable = malformedReply()
	}
	return d
}

// decodeState reports whether the message count was given, so that its absence is not read as an empty stream.
func decodeState(state gjson.Result, s *live.Stream) (counted bool) {
	state.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "messages":
			s.Messages, counted = value.Uint(), true
		case "bytes":
			s.Bytes = value.Uint()
		case "first_seq":
			s.FirstSeq = value.Uint()
		case "last_seq":
			s.LastSeq = value.Uint()
		case "first_ts":
			s.FirstTime = decodeTime(value)
		case "num_subjects":
			s.NumSubjects = value.Uint()
		case "num_deleted":
			s.NumDeleted = value.Uint()
		case "consumer_count":
			s.ConsumerCount = int(value.Int())
		}
		return true
	})
	return counted
}

func decodeConsumer(info gjson.Result, stream string) described[*live.Consumer] {
	c := &live.Consumer{}
	d := described[*live.Consumer]{value: c}
	var parent string
	d.leaderless, d.unreadable = decodeObject(info, &c.Object, &topology.Consumer{}, func(key string, value gjson.Result) {
		switch key {
		case "name":
			d.name = value.Str
		case "stream_name":
			parent = value.Str
		case "delivered":
			c.Delivered = value.Get("stream_seq").Uint()
		case "ack_floor":
			c.AckFloor = value.Get("stream_seq").Uint()
		case "num_pending":
			c.Pending = value.Uint()
		case "num_ack_pending":
			c.AckPending = value.Uint()
		case "num_redelivered":
			c.Redelivered = value.Uint()
		case "push_bound":
			c.PushBound = value.Bool()
		}
	})
	if d.unreadable == nil && (parent != stream || d.name == "") {
		d.unreadable = mismatch("the reply is about a consumer of another stream")
	}
	return d
}

// decodeObject fills what streams and consumers share, and hands every other member to rest.
func decodeObject(info gjson.Result, o *live.Object, config topology.Config, rest func(string, gjson.Result)) (leaderless bool, _ *Error) {
	info.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "config":
			o.Raw = value.Raw
		case "created":
			o.Created = decodeTime(value)
		case "ts":
			o.At = decodeTime(value)
		case "cluster":
			cluster := decodeCluster(value)
			leaderless = value.IsObject() && cluster.Leader == ""
			if cluster.Name != "" { // A lone server calls itself the leader of a cluster without a name.
				o.Cluster = cluster
			}
		default:
			rest(key.Str, value)
		}
		return true
	})
	if o.Raw == "" {
		return false, malformedReply()
	}
	var err error
	if o.Decoded, err = topology.Decode(o.Raw, config); err != nil {
		return false, mismatch("its configuration cannot be read (%v)", err)
	}
	o.Status, o.Config = present, config
	return leaderless, nil
}

func decodeCluster(from gjson.Result) (c live.Cluster) {
	from.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "name":
			c.Name = value.Str
		case "leader":
			c.Leader = value.Str
		case "desired":
			c.Moving = value.IsObject()
		case "replicas":
			value.ForEach(func(_, replica gjson.Result) bool {
				c.Followers++
				if !replica.Get("current").Bool() || replica.Get("offline").Bool() {
					c.Lagging++
				}
				return true
			})
		}
		return true
	})
	return c
}

func decodeTime(value gjson.Result) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, value.Str)
	return t
}

func decodeAccount(reply gjson.Result) (live.Account, *Error) {
	if !reply.Get("limits").IsObject() {
		return live.Account{}, malformedReply()
	}
	account := live.Account{Status: present, APILevel: int(reply.Get("api.level").Int()), Tiers: map[string]live.Tier{}}
	for name, tier := range reply.Get("tiers").Map() {
		account.Tiers[name] = decodeTier(tier)
	}
	if len(account.Tiers) == 0 {
		account.Tiers[""] = decodeTier(reply)
	}
	return account, nil
}

func decodeTier(tier gjson.Result) live.Tier {
	number := func(path string) int64 { return tier.Get(path).Int() }
	return live.Tier{
		Memory: number("memory"), Storage: number("storage"),
		ReservedMemory: number("reserved_memory"), ReservedStorage: number("reserved_storage"),
		Streams:   number("streams"),
		MaxMemory: number("limits.max_memory"), MaxStorage: number("limits.max_storage"),
		MaxStreams: number("limits.max_streams"), MaxConsumers: number("limits.max_consumers"),
		MaxAckPending:         number("limits.max_ack_pending"),
		MemoryMaxStreamBytes:  number("limits.memory_max_stream_bytes"),
		StorageMaxStreamBytes: number("limits.storage_max_stream_bytes"),
		MaxBytesRequired:      tier.Get("limits.max_bytes_required").Bool(),
	}
}

func decodeMessage(from gjson.Result) (*live.Message, *Error) {
	m := &live.Message{}
	var header []byte
	var headerErr, dataErr error
	from.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "subject":
			m.Subject = value.Str
		case "seq":
			m.Sequence = value.Uint()
		case "time":
			m.Time = decodeTime(value)
		case "hdrs":
			header, headerErr = base64.StdEncoding.DecodeString(value.Str)
		case "data":
			m.Data, dataErr = base64.StdEncoding.DecodeString(value.Str)
		}
		return true
	})
	if m.Sequence == 0 || cmp.Or(headerErr, dataErr) != nil {
		return nil, malformedReply()
	}
	if m.HeaderSize = len(header); m.HeaderSize > 0 {
		var err error
		if m.Header, err = nats.DecodeHeadersMsg(header); err != nil {
			return nil, mismatch("the stored message has malformed headers")
		}
	}
	return m, nil
}
