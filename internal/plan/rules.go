package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var stream, consumer = topology.OfStream, topology.OfConsumer

// rule says something of a change to a field, when its test holds.
type rule struct {
	field *topology.Field
	when  func(guard.Change) bool
	// refusal is why such a change cannot be made. A rule without one names a direction in which it is safe.
	refusal reason.Reason
}

// judgeField returns why a change to a field cannot be made. One that no rule calls safe and no guard covers is refused.
func judgeField(f *topology.Field, c guard.Change, guards []guard.Raised) (refusals []reason.Reason) {
	covered := slices.ContainsFunc(guards, func(g guard.Raised) bool { return slices.Contains(g.Fields, f) })
	for _, r := range rules {
		if r.field != f || !r.when(c) {
			continue
		}
		if covered = true; r.refusal.Code != "" {
			refusals = append(refusals, r.refusal.In(topology.SetOf(f)))
		}
	}
	why := reason.NoRule
	switch {
	case f.Effect == topology.Fixed:
		why = reason.FieldFixed
	case f.Effect == topology.OneWay && f.IsZero(c.New):
		why = reason.CannotTurnOff
	case covered:
		return refusals
	}
	return append(refusals, why.In(topology.SetOf(f)))
}

var rules = []rule{
	{field: stream.Description, when: eitherWay},
	{field: stream.Metadata, when: eitherWay},
	{field: stream.Compression, when: eitherWay},
	{field: stream.DuplicateWindow, when: eitherWay},
	{field: stream.NoAck, when: func(c guard.Change) bool { return !c.New.NoAck }},
	{field: stream.AllowDirect, when: func(c guard.Change) bool { return c.New.AllowDirect }},
	{field: stream.MirrorDirect, when: eitherWay},
	{field: stream.AllowRollup, when: func(c guard.Change) bool { return c.New.AllowRollup || c.New.Sealed }},
	{field: stream.Republish, when: not(guard.Change.RepublishesLess)},
	{field: stream.SubjectTransform, when: not(guard.Change.Renames)},
	{field: stream.SubjectDeleteMarkerTTL, when: eitherWay},
	{field: stream.AllowAtomic, when: func(c guard.Change) bool { return c.New.AllowAtomic }},
	{field: stream.AllowBatched, when: func(c guard.Change) bool { return c.New.AllowBatched }},

	{field: stream.Subjects, when: not(guard.Change.CapturesLess)},
	{field: stream.Retention, when: func(c guard.Change) bool {
		return c.Old.Retains(topology.RetentionInterest) && c.New.Retains(topology.RetentionLimits)
	}},
	{field: stream.Retention, when: func(c guard.Change) bool { return c.Retains(topology.RetentionWorkQueue) }, refusal: reason.WorkQueueRetention},
	{field: stream.Retention, when: stillMoving, refusal: reason.StillMoving},
	{field: stream.Replicas, when: func(c guard.Change) bool { return c.New.Replicas > c.Old.Replicas }},
	{field: stream.Replicas, when: stillMoving, refusal: reason.StillMoving},
	{field: stream.Placement, when: not(guard.Change.Moves)},
	{field: stream.Placement, when: stillMoving, refusal: reason.StillMoving},
	{field: stream.Placement, when: func(c guard.Change) bool { return c.Moves() && c.Alters(stream.Replicas, stream.Retention) }, refusal: reason.MoveNotAlone},

	{field: stream.MaxConsumers, when: loosens(stream.MaxConsumers)},
	{field: stream.MaxConsumers, when: serverBefore(topology.V2_12_5), refusal: reason.FixedOnThisServer.With("2.12.5")},
	{field: stream.MaxMsgSize, when: loosens(stream.MaxMsgSize)},
	{field: stream.MaxMsgs, when: loosens(stream.MaxMsgs)},
	{field: stream.MaxBytes, when: loosens(stream.MaxBytes)},
	{field: stream.MaxAge, when: loosens(stream.MaxAge)},
	{field: stream.MaxMsgsPerSubject, when: loosens(stream.MaxMsgsPerSubject)},
	// Whether the stream then refuses publishes is a hazard of its limits together, and guarded as that.
	{field: stream.Discard, when: func(c guard.Change) bool { return c.New.Discard == topology.DiscardNew }},
	{field: stream.DiscardNewPerSubject, when: func(c guard.Change) bool { return c.New.DiscardNewPerSubject || c.New.MaxMsgsPerSubject <= 0 }},

	{field: stream.FirstSeq, when: func(c guard.Change) bool { return c.New.FirstSeq < c.Old.FirstSeq }},
	{field: stream.FirstSeq, when: func(c guard.Change) bool { return c.New.FirstSeq > c.Old.FirstSeq }, refusal: reason.FirstSeqRaised},
	{field: stream.Mirror, when: func(c guard.Change) bool { return c.New.Mirror != nil }, refusal: reason.MirrorEdited},
	{field: stream.Mirror, when: serverBefore(topology.V2_12), refusal: reason.FixedOnThisServer.With("2.12")},
	{field: stream.Sources, when: func(c guard.Change) bool {
		return len(c.DroppedOrigins()) == 0 && (len(c.AddedOrigins()) == 0 || !guard.Evicts(c.New))
	}},
	{field: stream.ConsumerLimits, when: func(c guard.Change) bool {
		return !topology.Tighter(c.Old.ConsumerLimits.InactiveThreshold, c.New.ConsumerLimits.InactiveThreshold)
	}},

	{field: consumer.Description, when: eitherWay},
	{field: consumer.Metadata, when: eitherWay},
	{field: consumer.AckWait, when: eitherWay},
	{field: consumer.Backoff, when: eitherWay},
	{field: consumer.RateLimit, when: eitherWay},
	{field: consumer.SampleFreq, when: eitherWay},
	{field: consumer.MaxAckPending, when: eitherWay},
	{field: consumer.MaxBatch, when: loosens(consumer.MaxBatch)},
	{field: consumer.MaxExpires, when: loosens(consumer.MaxExpires)},
	{field: consumer.MaxBytes, when: loosens(consumer.MaxBytes)},
	{field: consumer.PriorityGroups, when: not(guard.Change.RefusesPulls)},
	{field: consumer.PriorityPolicy, when: not(guard.Change.RefusesPulls)},
	{field: consumer.PriorityTimeout, when: eitherWay},
	{field: consumer.HeadersOnly, when: func(c guard.Change) bool { return !c.NewConsumer.HeadersOnly }},

	{field: consumer.FilterSubject, when: sameSubjects},
	{field: consumer.FilterSubjects, when: sameSubjects},
	{field: consumer.MaxDeliver, when: loosens(consumer.MaxDeliver)},
	{field: consumer.InactiveThreshold, when: loosens(consumer.InactiveThreshold)},
	{field: consumer.Replicas, when: func(c guard.Change) bool { before, after := c.ConsumerReplicas(); return after >= before }},
	{field: consumer.DeliverSubject, when: staysPush},
	{field: consumer.DeliverSubject, when: not(staysPush), refusal: reason.PushOrPull},
	{field: consumer.DeliverSubject, when: func(c guard.Change) bool { return staysPush(c) && c.Subscribed }, refusal: reason.SubscriberBound},
	{field: consumer.DeliverGroup, when: eitherWay, refusal: reason.GroupChanged},
}

func eitherWay(guard.Change) bool { return true }

func not(test func(guard.Change) bool) func(guard.Change) bool {
	return func(c guard.Change) bool { return !test(c) }
}

func loosens(limit *topology.Field) func(guard.Change) bool { return not(guard.Tightens(limit)) }

func serverBefore(version topology.Version) func(guard.Change) bool {
	return func(c guard.Change) bool { return c.Server.Before(version) }
}

func stillMoving(c guard.Change) bool { return c.Cluster.Moving }

func sameSubjects(c guard.Change) bool { return !c.Narrows() && !c.Widens() }

func staysPush(c guard.Change) bool { return c.OldConsumer.Push() && c.NewConsumer.Push() }
