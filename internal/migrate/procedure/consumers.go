package procedure

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Frozen is a consumer as it was before the migration stopped it, and where it stands since.
type Frozen struct {
	Name     string             `json:"name"`
	Config   *topology.Consumer `json:"config"`
	Position Position           `json:"position"`
	// Repeats bounds the acknowledged messages that the consumer gets again from that position.
	Repeats uint64 `json:"repeats,omitempty"`
}

// Position is a consumer's state, as a snapshot holds it.
type Position struct {
	Delivered   Sequences          `json:"delivered"`
	AckFloor    Sequences          `json:"ack_floor"`
	Pending     map[uint64]Pending `json:"pending,omitempty"`
	Redelivered map[uint64]uint64  `json:"redelivered,omitempty"`
}

// Sequences is a place in a consumer's deliveries, and in its stream.
type Sequences struct {
	Consumer uint64 `json:"consumer_seq"`
	Stream   uint64 `json:"stream_seq"`
}

// Pending is a delivery that awaits its acknowledgment.
type Pending struct {
	Sequence  uint64
	Timestamp int64
}

// positionOf returns where a stopped consumer goes on, as far as its description tells: that does not say which
// messages are pending, so with any it goes back to its floor.
func positionOf(c *live.Consumer, stream *live.Stream) (_ Position, repeats uint64) {
	delivered, floor := Sequences{c.Deliveries, c.Delivered}, Sequences{c.AckedDeliveries, c.AckFloor}
	switch {
	case stream.Stream().Retains(topology.RetentionWorkQueue):
		// All that a workqueue holds is unacknowledged. From the floor on, the server would remove what was given up.
		return Position{}, 0
	case c.AckPending == 0:
		return Position{Delivered: delivered, AckFloor: floor}, 0
	}
	above := delivered.Stream - min(delivered.Stream, max(floor.Stream, max(stream.FirstSeq, 1)-1))
	// Until its first acknowledgment a consumer may not report where it started.
	if floor.Stream > 0 || c.Consumer().DeliverPolicy == topology.DeliverAll {
		above = min(above, delivered.Consumer-min(delivered.Consumer, floor.Consumer))
	}
	// Any of them but the first can yet be acknowledged without moving the floor.
	return Position{Delivered: floor, AckFloor: floor}, above - min(above, 1)
}

// From returns the position in a stream that holds nothing before a sequence. A restore starts each consumer just
// before its first message, and silently ignores a state whose floor is lower.
func (p Position) From(first uint64) Position {
	start := max(first, 1) - 1
	p.Delivered.Stream, p.AckFloor.Stream = max(p.Delivered.Stream, start), max(p.AckFloor.Stream, start)
	p.Pending, p.Redelivered = maps.Clone(p.Pending), maps.Clone(p.Redelivered)
	maps.DeleteFunc(p.Pending, func(sequence uint64, _ Pending) bool { return sequence < first })
	maps.DeleteFunc(p.Redelivered, func(sequence, _ uint64) bool { return sequence < first })
	return p
}

// Processed reports whether the consumer is done with a sequence.
func (p Position) Processed(sequence uint64) bool {
	_, pending := p.Pending[sequence]
	return sequence <= p.Delivered.Stream && !pending
}

// ShortestPull is the max_expires under which the server refuses pulls. A client whose pull is waiting when its consumer
// is deleted stops for good, while one that is refused asks again.
const ShortestPull = time.Millisecond

// Forever is the end of the pause of a stopped consumer. It must outlast any wait for the next run.
var Forever = time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC)

// NeverInactive stands in for the inactive_threshold of a consumer that refuses pulls. A refused pull is no activity,
// and a pause does not stop that clock.
const NeverInactive = 100 * 365 * 24 * time.Hour

// RefusingPulls returns a consumer that takes no new pull, and does not expire for want of one.
func RefusingPulls(c *topology.Consumer) *topology.Consumer {
	refusing := *c
	if c.Push() {
		return &refusing
	}
	if refusing.MaxExpires = ShortestPull; c.InactiveThreshold > 0 {
		refusing.InactiveThreshold = NeverInactive
	}
	return &refusing
}

// Stopped returns a consumer that delivers nothing and holds no pull.
func Stopped(c *topology.Consumer) *topology.Consumer {
	stopped := RefusingPulls(c)
	stopped.PauseUntil = Forever
	return stopped
}

// AtRest reports whether a consumer is stopped, and can be deleted without a client's noticing.
func AtRest(c *live.Consumer) bool {
	config := c.Consumer()
	return config.PauseUntil.Equal(Forever) && (config.Push() || config.MaxExpires == ShortestPull && c.Waiting == 0)
}

func (p *Progress) frozen(name string) int {
	return slices.IndexFunc(p.Consumers, func(c Frozen) bool { return c.Name == name })
}

// Note records the consumers' settings, which applications can change meanwhile, less what stopping them has set.
func (p *Progress) Note(consumers []*live.Consumer) {
	p.Consumers = slices.Clone(p.Consumers)
	for _, c := range consumers {
		config, i := Stored(c.Consumer()), p.frozen(c.ID.Name)
		if i < 0 {
			// A dead run's write can land after it was undone. No client could use these values, so the defaults stand in.
			i, p.Consumers = len(p.Consumers), append(p.Consumers, Frozen{Name: c.ID.Name, Config: &topology.Consumer{}})
		}
		if config.PauseUntil.Equal(Forever) {
			config.PauseUntil = p.Consumers[i].Config.PauseUntil
		}
		if config.MaxExpires == ShortestPull {
			config.MaxExpires = p.Consumers[i].Config.MaxExpires
		}
		if config.InactiveThreshold == NeverInactive {
			config.InactiveThreshold = p.Consumers[i].Config.InactiveThreshold
		}
		p.Consumers[i].Config = config
	}
}

// SameConsumers reports whether two records have the same consumers with the same settings.
func SameConsumers(a, b []Frozen) bool {
	return slices.EqualFunc(a, b, func(a, b Frozen) bool {
		return topology.Diff(topology.Normal(a.Config), topology.Normal(b.Config)) == 0
	})
}

// ReadsExactPositions reports whether a snapshot would say more of some consumers than their descriptions do.
func (in *Intent) ReadsExactPositions(stream *live.Stream, consumers []*live.Consumer) bool {
	return in.Kind != Consumer && in.Means() == BySnapshot && !stream.Cluster.Clustered() &&
		slices.ContainsFunc(consumers, func(c *live.Consumer) bool { return c.AckPending+c.Redelivered > 0 })
}

// NotePositions records where the stopped consumers stand, and forgets those that are gone.
func (j *Journal) NotePositions(stream *live.Stream, consumers []*live.Consumer, exact map[string]Position) {
	j.Note(consumers)
	noted := make([]Frozen, 0, len(consumers))
	for _, c := range consumers {
		frozen := j.Consumers[j.frozen(c.ID.Name)]
		frozen.Position, frozen.Repeats = positionOf(c, stream)
		if position, known := exact[c.ID.Name]; known {
			frozen.Position, frozen.Repeats = position, 0
		} else if j.Kind != Consumer && j.Means() == ByStash { // The snapshot holds the consumer's own files.
			frozen.Position, frozen.Repeats = Position{Delivered: Sequences{c.Deliveries, c.Delivered}}, 0
		}
		noted = append(noted, frozen)
	}
	// Once the deletion is sent, one that is gone has gone with it.
	for _, frozen := range j.Consumers {
		if j.Deleting && !slices.ContainsFunc(noted, func(c Frozen) bool { return c.Name == frozen.Name }) {
			noted = append(noted, frozen)
		}
	}
	j.Consumers = noted
}

// ConsumersNow returns the stopped consumers, with the names and settings that they are to have, and their stream.
func (j *Journal) ConsumersNow() (stream string, _ []Frozen) {
	switch {
	case !j.Restoring:
		return j.From.Name, j.Consumers
	case j.Kind != Consumer:
		return j.Target().Name, j.Consumers
	}
	successor := j.Consumers[0]
	config := *j.TargetConsumer()
	config.PauseUntil = successor.Config.PauseUntil
	successor.Name, successor.Config = config.DurableName, &config
	return j.From.Name, []Frozen{successor}
}

// StandsAt reports whether a consumer that was made again neither repeats nor skips a message.
func (in *Intent) StandsAt(c *live.Consumer, frozen Frozen, stream *live.Stream) bool {
	want := frozen.Position.Delivered.Stream
	if in.From.Retains(topology.RetentionWorkQueue) && want == 0 {
		return c.Deliveries == 0
	}
	// The server moves a position on past what is no longer stored, and holds it back at the stream's end.
	return c.Delivered >= min(want, stream.LastSeq) && c.Delivered <= max(want, max(stream.FirstSeq, 1)-1, c.Consumer().OptStartSeq-min(c.Consumer().OptStartSeq, 1))
}

// Carries reports whether a stream's migration takes a consumer along. The client of an ordered consumer makes another by itself.
func (in *Intent) Carries(c *topology.Consumer) bool {
	ordered := !c.Push() && c.AckPolicy == topology.AckNone && c.MemStorage
	switch {
	case c.ServerOwned():
		return false
	case c.Durable():
		return true
	}
	return in.Means() == BySnapshot && in.From.Name == in.To.Name && !ordered && !in.To.Retains(topology.RetentionWorkQueue) && c.Replicas <= in.To.Replicas &&
		in.To.ConsumerLimits == in.From.ConsumerLimits && (c.Push() || !CapsInactivity(in.From))
}

// CapsInactivity reports whether a stream refuses NeverInactive.
func CapsInactivity(s *topology.Stream) bool { return s.ConsumerLimits.InactiveThreshold > 0 }

// NeedsPin reports whether only opt_start_seq can put a consumer where an earlier one stood. That stays in its config.
func NeedsPin(from, to *topology.Consumer, stream *topology.Stream, server topology.Version) bool {
	from, to = from.Unpinned(), to.Unpinned()
	// The server resets a consumer to no earlier sequence than the one that it was told to start at.
	resettable := cmp.Or(to.DeliverPolicy, topology.DeliverAll) == topology.DeliverAll ||
		to.DeliverPolicy == topology.DeliverByStartSequence && to.OptStartSeq <= from.OptStartSeq
	return !stream.Retains(topology.RetentionWorkQueue) && (server.Before(topology.V2_14) || !resettable)
}

// Placed returns the config that makes a consumer again, stopped, and the sequence to reset it to, or 0 for none.
func (in *Intent) Placed(frozen Frozen, to *topology.Consumer, stream *topology.Stream) (_ *topology.Consumer, resetTo uint64) {
	next := frozen.Position.Delivered.Stream + 1
	switch to = Stopped(to.Unpinned()); {
	case stream.Retains(topology.RetentionWorkQueue), next == 1 && to.DeliverPolicy == topology.DeliverAll:
		return to, 0
	case NeedsPin(frozen.Config, to, stream, in.Server):
		return to.StartingAt(next), 0
	}
	return to, max(next, to.OptStartSeq)
}

// TargetConsumer returns the final config of the consumer that a consumer's migration makes.
func (j *Journal) TargetConsumer() *topology.Consumer {
	if j.Back {
		return j.FromConsumer
	}
	return j.ToConsumer
}

// ConsumerAs returns a consumer's config with the mark of a role.
func (in *Intent) ConsumerAs(c *topology.Consumer, role Role) *topology.Consumer {
	return marked(in, c, role, 0)
}

// PlaceholderFor returns a consumer that wants every message which another has yet to process, and takes none.
func PlaceholderFor(c *live.Consumer) *topology.Consumer {
	return &topology.Consumer{
		DurableName: Placeholder, AckPolicy: topology.AckExplicit, DeliverPolicy: topology.DeliverByStartSequence, OptStartSeq: c.AckFloor + 1,
		PauseUntil: Forever, FilterSubject: c.Consumer().FilterSubject, FilterSubjects: c.Consumer().FilterSubjects,
	}
}
