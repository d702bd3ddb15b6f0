// Package topology holds native JetStream definitions: the configs, the field table that describes
// them, their normal form, and the rules that need no broker. It reads no files and opens no connection.
package topology

import (
	"reflect"
	"time"
)

// Config is a *Stream or a *Consumer. Slices, maps and pointers inside one are shared between
// copies, so replace them and never write through them.
type Config interface {
	// Table describes the config's fields.
	Table() *Table
	clone() Config
}

// Stream is a native stream config. A zero field is one that is absent on the wire.
type Stream struct {
	Name                   string            `json:"name,omitempty"`
	Description            string            `json:"description,omitempty"`
	Subjects               []string          `json:"subjects,omitempty"`
	Retention              string            `json:"retention,omitempty"`
	Storage                string            `json:"storage,omitempty"`
	Replicas               int64             `json:"num_replicas,omitempty"`
	MaxConsumers           int64             `json:"max_consumers,omitempty"`
	MaxMsgs                int64             `json:"max_msgs,omitempty"`
	MaxBytes               int64             `json:"max_bytes,omitempty"`
	MaxAge                 time.Duration     `json:"max_age,omitempty"`
	MaxMsgsPerSubject      int64             `json:"max_msgs_per_subject,omitempty"`
	MaxMsgSize             int64             `json:"max_msg_size,omitempty"`
	Discard                string            `json:"discard,omitempty"`
	DiscardNewPerSubject   bool              `json:"discard_new_per_subject,omitempty"`
	DuplicateWindow        time.Duration     `json:"duplicate_window,omitempty"`
	FirstSeq               uint64            `json:"first_seq,omitempty"`
	Compression            string            `json:"compression,omitempty"`
	NoAck                  bool              `json:"no_ack,omitempty"`
	AllowDirect            bool              `json:"allow_direct,omitempty"`
	AllowRollup            bool              `json:"allow_rollup_hdrs,omitempty"`
	Placement              *Placement        `json:"placement,omitempty"`
	Mirror                 *Source           `json:"mirror,omitempty"`
	MirrorDirect           bool              `json:"mirror_direct,omitempty"`
	Sources                []Source          `json:"sources,omitempty"`
	SubjectTransform       *Transform        `json:"subject_transform,omitempty"`
	Republish              *Republish        `json:"republish,omitempty"`
	Sealed                 bool              `json:"sealed,omitempty"`
	DenyDelete             bool              `json:"deny_delete,omitempty"`
	DenyPurge              bool              `json:"deny_purge,omitempty"`
	ConsumerLimits         ConsumerLimits    `json:"consumer_limits,omitzero"`
	AllowMsgTTL            bool              `json:"allow_msg_ttl,omitempty"`
	SubjectDeleteMarkerTTL time.Duration     `json:"subject_delete_marker_ttl,omitempty"`
	AllowMsgCounter        bool              `json:"allow_msg_counter,omitempty"`
	AllowAtomic            bool              `json:"allow_atomic,omitempty"`
	AllowMsgSchedules      bool              `json:"allow_msg_schedules,omitempty"`
	PersistMode            string            `json:"persist_mode,omitempty"`
	AllowBatched           bool              `json:"allow_batched,omitempty"`
	Metadata               map[string]string `json:"metadata,omitempty"`
}

// Placement chooses the servers that hold a stream.
type Placement struct {
	Cluster   string   `json:"cluster,omitempty"`
	Tags      []string `json:"tags,omitempty"`
	Preferred string   `json:"preferred,omitempty"`
}

// Source is the origin of a mirror, or one entry of sources.
type Source struct {
	Name              string          `json:"name,omitempty"`
	OptStartSeq       uint64          `json:"opt_start_seq,omitempty"`
	OptStartTime      time.Time       `json:"opt_start_time,omitzero"`
	FilterSubject     string          `json:"filter_subject,omitempty"`
	SubjectTransforms []Transform     `json:"subject_transforms,omitempty"`
	External          *ExternalOrigin `json:"external,omitempty"`
	Consumer          *SourceConsumer `json:"consumer,omitempty"`
}

// ExternalOrigin reaches an origin in another account or domain.
type ExternalOrigin struct {
	API     string `json:"api,omitempty"`
	Deliver string `json:"deliver,omitempty"`
}

// SourceConsumer names a durable consumer on the origin that a copy reads through.
type SourceConsumer struct {
	Name           string `json:"name,omitempty"`
	DeliverSubject string `json:"deliver_subject,omitempty"`
}

// Transform maps subjects that match Src to Dest.
type Transform struct {
	Src  string `json:"src,omitempty"`
	Dest string `json:"dest,omitempty"`
}

// Republish sends stored messages on to Core subscribers.
type Republish struct {
	Src         string `json:"src,omitempty"`
	Dest        string `json:"dest,omitempty"`
	HeadersOnly bool   `json:"headers_only,omitempty"`
}

// ConsumerLimits are the defaults and ceilings that a stream sets for its consumers.
type ConsumerLimits struct {
	InactiveThreshold time.Duration `json:"inactive_threshold,omitempty"`
	MaxAckPending     int64         `json:"max_ack_pending,omitempty"`
}

// Consumer is a native consumer config. A zero field is one that is absent on the wire.
type Consumer struct {
	DurableName       string            `json:"durable_name,omitempty"`
	Name              string            `json:"name,omitempty"`
	Description       string            `json:"description,omitempty"`
	DeliverPolicy     string            `json:"deliver_policy,omitempty"`
	OptStartSeq       uint64            `json:"opt_start_seq,omitempty"`
	OptStartTime      time.Time         `json:"opt_start_time,omitzero"`
	AckPolicy         string            `json:"ack_policy,omitempty"`
	AckWait           time.Duration     `json:"ack_wait,omitempty"`
	MaxDeliver        int64             `json:"max_deliver,omitempty"`
	Backoff           []time.Duration   `json:"backoff,omitempty"`
	FilterSubject     string            `json:"filter_subject,omitempty"`
	FilterSubjects    []string          `json:"filter_subjects,omitempty"`
	ReplayPolicy      string            `json:"replay_policy,omitempty"`
	RateLimit         uint64            `json:"rate_limit_bps,omitempty"`
	SampleFreq        string            `json:"sample_freq,omitempty"`
	MaxWaiting        int64             `json:"max_waiting,omitempty"`
	MaxAckPending     int64             `json:"max_ack_pending,omitempty"`
	FlowControl       bool              `json:"flow_control,omitempty"`
	HeadersOnly       bool              `json:"headers_only,omitempty"`
	MaxBatch          int64             `json:"max_batch,omitempty"`
	MaxExpires        time.Duration     `json:"max_expires,omitempty"`
	MaxBytes          int64             `json:"max_bytes,omitempty"`
	DeliverSubject    string            `json:"deliver_subject,omitempty"`
	DeliverGroup      string            `json:"deliver_group,omitempty"`
	IdleHeartbeat     time.Duration     `json:"idle_heartbeat,omitempty"`
	InactiveThreshold time.Duration     `json:"inactive_threshold,omitempty"`
	Replicas          int64             `json:"num_replicas,omitempty"`
	MemStorage        bool              `json:"mem_storage,omitempty"`
	Direct            bool              `json:"direct,omitempty"`
	Sourcing          bool              `json:"sourcing,omitempty"`
	PauseUntil        time.Time         `json:"pause_until,omitzero"`
	PriorityGroups    []string          `json:"priority_groups,omitempty"`
	PriorityPolicy    string            `json:"priority_policy,omitempty"`
	PriorityTimeout   time.Duration     `json:"priority_timeout,omitempty"`
	Metadata          map[string]string `json:"metadata,omitempty"`
}

// Values of the enumerated fields that rules depend on.
const (
	RetentionLimits        = "limits"
	RetentionInterest      = "interest"
	RetentionWorkQueue     = "workqueue"
	StorageFile            = "file"
	StorageMemory          = "memory"
	DiscardOld             = "old"
	DiscardNew             = "new"
	DeliverAll             = "all"
	DeliverByStartSequence = "by_start_sequence"
	AckNone                = "none"
	AckAll                 = "all"
	AckExplicit            = "explicit"
	AckFlowControl         = "flow_control"
)

// Unlimited is the wire value of a limit that is not set.
const Unlimited = -1

// Table returns StreamTable.
func (*Stream) Table() *Table { return StreamTable }

// Table returns ConsumerTable.
func (*Consumer) Table() *Table { return ConsumerTable }

func (s *Stream) clone() Config {
	copied := *s
	return &copied
}

func (c *Consumer) clone() Config {
	copied := *c
	return &copied
}

// Origins returns the mirror's origin or the sources.
func (s *Stream) Origins() []Source {
	if s.Mirror != nil {
		return []Source{*s.Mirror}
	}
	return s.Sources
}

// Equal reports whether two entries in normal form are the same.
func (s Source) Equal(other Source) bool { return reflect.DeepEqual(s, other) }

// Pinnable reports whether an entry says nothing of where to start, so that opt_start_seq: 1 means the same.
func (s Source) Pinnable() bool {
	return s.OptStartSeq == 0 && s.OptStartTime.IsZero() && s.Consumer == nil
}

// Filters returns the subjects that a copy takes from its origin; none means all.
func (s Source) Filters() []string {
	if s.FilterSubject != "" {
		return []string{s.FilterSubject}
	}
	var filters []string
	for _, t := range s.SubjectTransforms {
		if t.Src == "" {
			return nil
		}
		filters = append(filters, t.Src)
	}
	return filters
}

// Filters returns the consumer's filters from whichever field holds them; none means all.
func (c *Consumer) Filters() []string {
	if c.FilterSubject != "" {
		return []string{c.FilterSubject}
	}
	return c.FilterSubjects
}

// Push reports whether the server delivers to a subject instead of waiting for pulls.
func (c *Consumer) Push() bool { return c.DeliverSubject != "" }

// ServerOwned reports whether the server made the consumer for a mirror or source to read through.
func (c *Consumer) ServerOwned() bool { return c.Direct || c.Sourcing }

// Durable reports whether the consumer is an application's, and keeps its name from one run of it to the next.
func (c *Consumer) Durable() bool { return c.DurableName != "" && !c.ServerOwned() }

// Delivers returns filters for the subjects that the consumer gets.
func (c *Consumer) Delivers() []string {
	if filters := c.Filters(); len(filters) > 0 {
		return filters
	}
	return []string{">"}
}

// Retains reports whether the stream, which may be nil, has a retention policy.
func (s *Stream) Retains(retention string) bool { return s != nil && s.Retention == retention }

// Tighter reports whether a limit shrinks. Zero and -1 are unlimited, so moving from them to any limit is a cut.
func Tighter[N ~int64](have, want N) bool { return want > 0 && (have <= 0 || want < have) }
