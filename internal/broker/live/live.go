// Package live holds what was seen on a broker, as plain values. It does no I/O, so the planner can
// depend on it.
package live

import (
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// State is the outcome of looking for something. States are never merged, and only NotFound means absent.
type State string

// The states.
const (
	Present  State = "present"
	NotFound State = "not-found"
	Denied   State = "denied"
	// Mismatch is an answer about something else than was asked for, or one that cannot be read.
	Mismatch State = "mismatch"
	Failed   State = "failed"
	// Unvisited was out of scope, or left when the budget ran out.
	Unvisited State = "unvisited"
)

// Observation is a state and, unless present or not found, its cause.
type Status struct {
	State State
	// Reason is one short clause in our own words, fit for plan text: no server text, times or counts,
	// so that it reads the same each time. A denial names the subject to allow.
	Reason string
}

// Known reports whether the thing was seen to be there or seen to be absent.
func (o Status) Known() bool { return o.State == Present || o.State == NotFound }

// Object is what streams and consumers have in common. Beyond the status, it is filled only when present.
type Object struct {
	Status
	// Raw is the config JSON as served, Config its decoding (a *topology.Stream or *topology.Consumer,
	// not in normal form), and Decoded what else the decoder found.
	Raw     string
	Config  topology.Config
	Decoded topology.Decoded
	Created time.Time
	// At is the server's clock when it answered.
	At      time.Time
	Cluster Cluster
}

// Cluster is an object's replica group. It is zero on a server without a cluster.
type Cluster struct {
	Name, Leader string
	// Followers counts the replicas besides the leader, and Lagging those that are Offline or not current.
	Followers, Lagging, Offline int
	// Lag adds up how far the followers are behind.
	Lag uint64
	// Moving is set while the server works toward another set of replicas.
	Moving bool
}

// Clustered reports whether JetStream runs on several servers. A lone leaf node reports a group under its own name.
func (c Cluster) Clustered() bool { return c.Followers > 0 || c.Name != "" && c.Name != c.Leader }

// Healthy reports whether a group has so many replicas, and all are current. Zero stands for any number.
func (c Cluster) Healthy(replicas int64) bool {
	return (replicas == 0 || int64(c.Followers)+1 == replicas) && !c.Moving && c.Lagging == 0
}

// Stream is one stream.
type Stream struct {
	Object
	Messages, Bytes     uint64
	FirstSeq, LastSeq   uint64
	FirstTime, LastTime time.Time
	NumSubjects         uint64
	NumDeleted          uint64
	ConsumerCount       int
	Copies              []Copy
}

// Stream returns the config as served; nil unless present.
func (s *Stream) Stream() *topology.Stream {
	config, _ := s.Config.(*topology.Stream)
	return config
}

// AverageSize is what one of the stream's messages takes, and at least 1.
func (s *Stream) AverageSize() uint64 { return max(s.Bytes/max(s.Messages, 1), 1) }

// Consumer is one consumer.
type Consumer struct {
	Object
	ID topology.ID
	// Delivered and AckFloor are stream sequences.
	Delivered, AckFloor uint64
	// Pending messages have not been delivered; AckPending ones are delivered and unacknowledged.
	Pending, AckPending, Redelivered uint64
	PushBound                        bool
	// Deliveries and AckedDeliveries are the consumer's own sequences that go with Delivered and AckFloor.
	Deliveries, AckedDeliveries uint64
	// Waiting counts the pulls that the server holds.
	Waiting int
}

// Consumer returns the config as served; nil unless present.
func (c *Consumer) Consumer() *topology.Consumer {
	config, _ := c.Config.(*topology.Consumer)
	return config
}

// Key is the newest entry of a key, read from the leader. A key without any entry is NotFound, as is
// every key of a bucket that is not found. A tombstone is Present and Deleted. A value over the size
// limit is a Mismatch.
type Key struct {
	Status
	Revision uint64
	Deleted  bool
	Value    []byte
}
