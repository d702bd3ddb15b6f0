package topology

import (
	"cmp"
	"time"
)

// The server's built-in defaults.
const (
	defaultDuplicateWindow = 2 * time.Minute
	defaultAckWait         = 30 * time.Second
	defaultMaxAckPending   = 1000
	defaultMaxWaiting      = 512
	defaultPriorityTimeout = 2 * time.Minute
	flowControlHeartbeat   = time.Second
)

// Context is what a default can depend on outside the config itself. The zero value stands for the
// newest server with no limits.
type Context struct {
	Server Version
	// StreamLimits are the consumer_limits of a consumer's stream.
	StreamLimits ConsumerLimits
	// MaxAckPending is the account's limit, if above 0.
	MaxAckPending int64
}

// Baseline returns, in normal form, what the server stores when it is sent config: defaults filled
// in and implied fields rewritten.
func Baseline[C Config](config C, in Context) C {
	baseline := Normal(config)
	switch c := Config(baseline).(type) {
	case *Stream:
		c.fill(in)
	case *Consumer:
		c.fill(in)
	}
	return baseline
}

func (s *Stream) fill(in Context) {
	s.Retention = cmp.Or(s.Retention, RetentionLimits)
	s.Storage = cmp.Or(s.Storage, StorageFile)
	s.Discard = cmp.Or(s.Discard, DiscardOld)
	s.Replicas = cmp.Or(s.Replicas, 1)
	if len(s.Subjects) == 0 && s.Mirror == nil && len(s.Sources) == 0 {
		s.Subjects = []string{s.Name}
	}
	sourcedGetsWindow := in.Server != Version{} && in.Server.Before(V2_14)
	if s.DuplicateWindow == 0 && s.Mirror == nil && (len(s.Sources) == 0 || sourcedGetsWindow) {
		s.DuplicateWindow = DefaultDuplicateWindow(s.MaxAge)
	}
	if s.SubjectDeleteMarkerTTL > 0 {
		s.AllowMsgTTL = true
	}
	if (s.SubjectDeleteMarkerTTL > 0 || s.AllowMsgSchedules) && !s.AllowRollup {
		s.AllowRollup, s.DenyPurge = true, false
	}
	if s.Sealed {
		s.MaxAge, s.Discard = 0, DiscardNew
		s.DenyDelete, s.DenyPurge, s.AllowRollup = true, true, false
	}
}

// DefaultDuplicateWindow is the window of a stream that declares none.
func DefaultDuplicateWindow(maxAge time.Duration) time.Duration {
	if maxAge > 0 {
		return min(maxAge, defaultDuplicateWindow)
	}
	return defaultDuplicateWindow
}

func (c *Consumer) fill(in Context) {
	c.DeliverPolicy = cmp.Or(c.DeliverPolicy, DeliverAll)
	c.AckPolicy = cmp.Or(c.AckPolicy, AckNone)
	c.ReplayPolicy = cmp.Or(c.ReplayPolicy, "instant")
	if !c.Push() {
		c.MaxWaiting = cmp.Or(c.MaxWaiting, defaultMaxWaiting)
	}
	if c.AckPolicy == AckExplicit || c.AckPolicy == AckAll {
		c.AckWait = cmp.Or(c.AckWait, defaultAckWait)
	}
	if len(c.Backoff) > 0 {
		c.AckWait = c.Backoff[0]
	}
	c.InactiveThreshold = cmp.Or(c.InactiveThreshold, in.StreamLimits.InactiveThreshold)
	c.MaxAckPending = cmp.Or(c.MaxAckPending, in.StreamLimits.MaxAckPending)
	if c.MaxAckPending == 0 && c.AckPolicy != AckNone {
		c.MaxAckPending = defaultMaxAckPending
		if in.MaxAckPending > 0 {
			c.MaxAckPending = min(in.MaxAckPending, defaultMaxAckPending)
		}
	}
	if c.PriorityPolicy == "pinned_client" {
		c.PriorityTimeout = cmp.Or(c.PriorityTimeout, defaultPriorityTimeout)
	}
	if c.AckPolicy == AckFlowControl {
		c.FlowControl, c.IdleHeartbeat = true, flowControlHeartbeat
	}
}

// ServerChosen returns the fields whose default depends on limits of the stream, account or server.
// A request leaves them out unless they are declared.
func (t *Table) ServerChosen() FieldSet {
	return t.Set("duplicate_window", "max_ack_pending", "max_batch")
}
