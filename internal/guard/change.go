package guard

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Change is what an apply does to one object. Configs are in normal form.
type Change struct {
	ID topology.ID
	// Action is empty for an object that is left as it is.
	Action topology.Action
	// Changed holds the fields that an update changes.
	Changed topology.FieldSet
	// Old and New are the stream that is, backs or holds the object, before and after the apply; nil where it is absent.
	Old, New *topology.Stream
	// OldConsumer and NewConsumer are the same for a consumer.
	OldConsumer, NewConsumer *topology.Consumer
	Invariants               []topology.Invariant
	// Server is the oldest release that was seen, and MinimumServer the oldest that the contracts vouch for.
	Server, MinimumServer topology.Version
	// Capped is set when the account limits the stream's kind of storage, and Used once the stream has stored anything.
	Capped, Used bool
	Cluster      live.Cluster
	// Subscribed is set when a subscriber is bound to a push consumer.
	Subscribed bool
	// Migrates is set when the object is made again, with its consumers stopped meanwhile.
	Migrates bool
	// Managed is set when an earlier apply of this topology left the object in sync.
	Managed bool
	// Vanished is set when a durable object that was applied is gone, and Remade when another has its name.
	Vanished, Remade bool
	// Tombstoned is set when a key was deleted, and Overwrites when its new value replaces what another wrote.
	Tombstoned, Overwrites bool
}

// Estate is the account as an apply finds it and leaves it, declared or not. Asking for something that
// cannot be seen makes the row unobserved, so a guard need not handle that.
type Estate interface {
	Stream(name string) Change
	// Copies returns the streams that copy a stream before or after the apply, and Consumers its durable consumers.
	Copies(stream string) []Change
	Consumers(stream string) []Change
	// Flow returns the streams as they are.
	Flow() *flow.Graph
	// Declared returns the declaration of an object, or nil.
	Declared(id topology.ID) *topology.Object
}

// Alters reports whether any of some fields changes.
func (c Change) Alters(fields ...*topology.Field) bool {
	if c.ID.Kind == topology.KindConsumer {
		return topology.ConsumerTable.Holds(c.Changed, fields...)
	}
	return c.ID.IsStream() && topology.StreamTable.Holds(c.Changed, fields...)
}

// Retains reports whether the stream has a retention policy at any point of the apply.
func (c Change) Retains(retention string) bool {
	return c.Old.Retains(retention) || c.New.Retains(retention)
}

// CapturesLess reports whether the stream gives up a subject.
func (c Change) CapturesLess() bool {
	return !capturesAllOf(c.New, c.Old)
}

// capturesAllOf reports whether one config of a stream captures all that another does, its parking subject apart.
func capturesAllOf(s, other *topology.Stream) bool {
	return subject.CoversAll(append(slices.Clip(s.Subjects), topology.ParkingSubject(s.Name)), other.Subjects)
}

// Moves reports whether the stream's new placement can take it to other servers.
func (c Change) Moves() bool { return c.New.Placement != nil && c.Cluster.Clustered() }

// Hardens reports whether the stream becomes write-once.
func (c Change) Hardens() bool {
	writeOnce := []topology.Invariant{topology.InvariantWriteOnce}
	return slices.Contains(c.Invariants, writeOnce[0]) && topology.CheckInvariants(c.ID.Kind, c.Old, writeOnce) != nil
}

// ConsumerReplicas returns how many servers hold the consumer's position before and after.
func (c Change) ConsumerReplicas() (before, after int64) {
	if c.Old == nil || c.New == nil {
		return 1, 0
	}
	return cmp.Or(c.OldConsumer.Replicas, c.Old.Replicas), cmp.Or(c.NewConsumer.Replicas, c.New.Replicas)
}

// Narrows reports whether the consumer gives up a subject, and Widens whether it takes one on.
func (c Change) Narrows() bool {
	return !subject.CoversAll(c.NewConsumer.Delivers(), c.OldConsumer.Delivers())
}

// letsGo reports whether a consumer is deleted, or gives up a subject.
func (c Change) letsGo() bool { return c.OldConsumer != nil && (c.NewConsumer == nil || c.Narrows()) }

// Widens is the reverse of Narrows.
func (c Change) Widens() bool {
	return !subject.CoversAll(c.OldConsumer.Delivers(), c.NewConsumer.Delivers())
}

// AddedOrigins returns the mirror and source entries that a stream gains. The server takes an edited entry for a new one.
func (c Change) AddedOrigins() []topology.Source { return c.originsOnlyIn(c.New, c.Old) }

// DroppedOrigins returns the entries that a stream loses.
func (c Change) DroppedOrigins() []topology.Source { return c.originsOnlyIn(c.Old, c.New) }

// KeptOrigins returns the entries that a stream has before and after.
func (c Change) KeptOrigins() []topology.Source {
	if c.New == nil || !c.ID.IsStream() {
		return nil
	}
	return without(c.New.Origins(), c.AddedOrigins())
}

// Backlogged returns the entries that can bring much at once: new ones, and those that a looser limit may set going again.
func (c Change) Backlogged() []topology.Source {
	if c.Action == topology.Update && c.ID.IsStream() && (topology.Tighter(c.New.MaxMsgSize, c.Old.MaxMsgSize) || tighterLimits(refusalLimits(c.New), refusalLimits(c.Old))) {
		return c.New.Origins()
	}
	return c.AddedOrigins()
}

func (c Change) originsOnlyIn(s, other *topology.Stream) []topology.Source {
	switch {
	case s == nil || !c.ID.IsStream():
		return nil
	case other == nil:
		return s.Origins()
	}
	return without(s.Origins(), other.Origins())
}

func without(sources, others []topology.Source) []topology.Source {
	return slices.DeleteFunc(slices.Clone(sources), func(s topology.Source) bool {
		return slices.ContainsFunc(others, s.Equal)
	})
}

// Evicts reports whether a stream's limits let a new message remove a stored one.
func Evicts(s *topology.Stream) bool {
	return s.Discard == topology.DiscardOld && (s.MaxMsgs > 0 || s.MaxBytes > 0) || s.MaxMsgsPerSubject > 0 && !s.DiscardNewPerSubject
}
