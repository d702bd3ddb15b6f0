package broker

import (
	"cmp"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/segmentio/encoding/json" // Replies decode several times faster than with the standard library.
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var present = live.Status{State: live.Present}

// objectInfo is what the descriptions of streams and consumers share. The config stays text: an update sends it back
// with whatever we do not know of it.
type objectInfo struct {
	Config  json.RawMessage        `json:"config"`
	Created time.Time              `json:"created"`
	At      time.Time              `json:"ts"`
	Cluster *jetstream.ClusterInfo `json:"cluster"`
}

type streamInfo struct {
	objectInfo
	State   *jetstream.StreamState        `json:"state"`
	Mirror  *jetstream.StreamSourceInfo   `json:"mirror"`
	Sources []*jetstream.StreamSourceInfo `json:"sources"`
	// Total counts the subjects on all pages of State.Subjects.
	Total int `json:"total"`
}

type consumerInfo struct {
	objectInfo
	Name        string                  `json:"name"`
	Stream      string                  `json:"stream_name"`
	Delivered   *jetstream.SequenceInfo `json:"delivered"`
	AckFloor    jetstream.SequenceInfo  `json:"ack_floor"`
	Pending     uint64                  `json:"num_pending"`
	AckPending  uint64                  `json:"num_ack_pending"`
	Redelivered uint64                  `json:"num_redelivered"`
	PushBound   bool                    `json:"push_bound"`
	Waiting     int                     `json:"num_waiting"`
}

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

// DecodeWritten reads the reply to a write of a stream or consumer.
func DecodeWritten(reply []byte, id topology.ID) (*live.Object, error) {
	var object *live.Object
	var err *Error
	if id.Kind == topology.KindConsumer {
		var info consumerInfo
		got := info.describe(id.Parent, decode(reply, &info))
		object, err = &got.value.Object, got.about(id.Name)
	} else {
		var info streamInfo
		got := info.describe(decode(reply, &info))
		object, err = &got.value.Object, got.about(id.Stream())
	}
	if err != nil {
		return nil, err.because(ErrMayHaveHappened)
	}
	return object, nil
}

func decode(reply []byte, into any) *Error {
	if json.Unmarshal(reply, into) != nil {
		return malformedReply()
	}
	return nil
}

// describe takes the failure to decode the reply, if there was one.
func (info *streamInfo) describe(undecoded *Error) described[*live.Stream] {
	stream, config := &live.Stream{}, &topology.Stream{}
	d := described[*live.Stream]{value: stream, leaderless: info.leaderless(), unreadable: cmp.Or(undecoded, info.fill(&stream.Object, config))}
	// A missing state must not read as an empty stream.
	if d.name = config.Name; info.State == nil || d.name == "" {
		d.unreadable = cmp.Or(d.unreadable, malformedReply())
		return d
	}
	state := info.State
	stream.Messages, stream.Bytes, stream.FirstSeq, stream.LastSeq, stream.FirstTime = state.Msgs, state.Bytes, state.FirstSeq, state.LastSeq, state.FirstTime
	stream.NumSubjects, stream.NumDeleted, stream.ConsumerCount = state.NumSubjects, uint64(state.NumDeleted), state.Consumers
	stream.LastTime = state.LastTime
	for _, source := range append(info.Sources, info.Mirror) {
		if source == nil {
			continue
		}
		copied := live.Copy{Origin: source.Name, Remote: source.External != nil, Lag: source.Lag, Active: source.Active}
		if source.Error != nil {
			copied.Error = int(source.Error.ErrorCode)
		}
		stream.Copies = append(stream.Copies, copied)
	}
	// The server lists sources in the order of a map.
	slices.SortStableFunc(stream.Copies, func(a, b live.Copy) int { return cmp.Compare(a.Origin, b.Origin) })
	return d
}

func (info *consumerInfo) describe(stream string, undecoded *Error) described[*live.Consumer] {
	c := &live.Consumer{
		ID: topology.ConsumerID(stream, info.Name), AckFloor: info.AckFloor.Stream,
		Pending: info.Pending, AckPending: info.AckPending, Redelivered: info.Redelivered, PushBound: info.PushBound,
		AckedDeliveries: info.AckFloor.Consumer, Waiting: info.Waiting,
	}
	d := described[*live.Consumer]{value: c, name: info.Name, leaderless: info.leaderless(), unreadable: cmp.Or(undecoded, info.fill(&c.Object, &topology.Consumer{}))}
	if info.Stream != stream || info.Name == "" || info.Delivered == nil {
		d.unreadable = cmp.Or(d.unreadable, mismatch("the reply is about no consumer of this stream"))
		return d
	}
	c.Delivered, c.Deliveries = info.Delivered.Stream, info.Delivered.Consumer
	return d
}

func (info *objectInfo) leaderless() bool { return info.Cluster != nil && info.Cluster.Leader == "" }

func (info *objectInfo) fill(o *live.Object, config topology.Config) *Error {
	if info.Config == nil || info.Created.IsZero() {
		return malformedReply()
	}
	*o = live.Object{Status: present, Raw: string(info.Config), Config: config, Created: info.Created, At: info.At}
	var err error
	if o.Decoded, err = topology.Decode(o.Raw, config); err != nil {
		return mismatch("its configuration cannot be read (%v)", err)
	}
	// A lone server calls itself the leader of a cluster without a name.
	if group := info.Cluster; group != nil && group.Name != "" {
		o.Cluster = live.Cluster{Name: group.Name, Leader: group.Leader, Followers: len(group.Replicas), Moving: group.Desired != nil}
		for _, replica := range group.Replicas {
			if replica == nil || !replica.Current || replica.Offline {
				o.Cluster.Lagging++
			}
			if replica == nil || replica.Offline {
				o.Cluster.Offline++
			} else {
				o.Cluster.Lag += replica.Lag
			}
		}
	}
	return nil
}

func decodeAccount(reply []byte) (live.Account, *Error) {
	var info jetstream.AccountInfo
	if decode(reply, &info) != nil || !gjson.GetBytes(reply, "limits").IsObject() {
		return live.Account{}, malformedReply()
	}
	if len(info.Tiers) == 0 {
		info.Tiers = map[string]jetstream.Tier{"": info.Tier}
	}
	account := live.Account{Status: present, APILevel: info.API.Level, Tiers: map[string]live.Tier{}}
	for name, tier := range info.Tiers {
		limits := tier.Limits
		account.Tiers[name] = live.Tier{
			Memory:  live.Pool{Used: int64(tier.Memory), Reserved: int64(tier.ReservedMemory), Max: limits.MaxMemory, MaxPerStream: limits.MemoryMaxStreamBytes},
			File:    live.Pool{Used: int64(tier.Store), Reserved: int64(tier.ReservedStore), Max: limits.MaxStore, MaxPerStream: limits.StoreMaxStreamBytes},
			Streams: int64(tier.Streams), MaxStreams: int64(limits.MaxStreams), MaxConsumers: int64(limits.MaxConsumers),
			MaxAckPending: int64(limits.MaxAckPending), MaxBytesRequired: limits.MaxBytesRequired,
		}
	}
	return account, nil
}

func decodeMessage(reply []byte) (*live.Message, *Error) {
	var stored struct {
		Message struct {
			Subject    string
			Seq        uint64
			Time       time.Time
			Hdrs, Data []byte
		}
	}
	from := &stored.Message
	if decode(reply, &stored) != nil || from.Seq == 0 {
		return nil, malformedReply()
	}
	m := &live.Message{Subject: from.Subject, Sequence: from.Seq, Time: from.Time, RawHeader: from.Hdrs, Data: from.Data}
	if len(m.RawHeader) > 0 {
		var err error
		if m.Header, err = nats.DecodeHeadersMsg(from.Hdrs); err != nil {
			return nil, mismatch("the stored message has malformed headers")
		}
	}
	return m, nil
}
