package plan

import (
	"reflect"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

type streamChange struct {
	row        *Row
	have, want *topology.Stream
	server     topology.Version
}

type sc = streamChange

var trims = Guard{Kind: LimitReduction, Risk: Trimmed, Effect: "the stream keeps less"}

var streamRules = []rule[sc]{
	{field: "subjects"},
	{field: "subjects", when: sc.capturesLess,
		guard: Guard{Kind: SubjectRemoval, Effect: "messages on the dropped subjects are no longer stored here; those already stored stay"}},

	{field: "retention", when: sc.involvesWorkQueue, refuse: verdict.MigrationRequired, text: "cannot change to or from workqueue"},
	{field: "retention", when: func(c sc) bool { return c.want.Retention == topology.RetentionLimits }},
	{field: "retention", when: func(c sc) bool { return c.want.Retention == topology.RetentionInterest },
		guard: Guard{Kind: RetentionChange, Risk: Unwanted, Effect: "messages that no consumer still wants are removed"}},

	{field: "num_replicas"},
	{field: "num_replicas", when: func(c sc) bool { return c.want.Replicas < c.have.Replicas },
		guard: Guard{Kind: ReplicaChange, Effect: "fewer servers hold the messages"}},
	{field: "placement"},
	{field: "placement", when: sc.moves, guard: Guard{Kind: ReplicaChange, Effect: "the stream moves to other servers"}},
	{field: "placement", when: func(c sc) bool { return c.moves() && c.row.changes("num_replicas", "retention") },
		refuse: verdict.Blocked, text: "cannot change together with replicas or retention", next: "Make the two changes in separate applies."},
	{field: "placement", when: sc.stillMoving, refuse: verdict.Blocked, text: whileMoving, next: "Plan again once it has."},
	{field: "num_replicas", when: sc.stillMoving, refuse: verdict.Blocked, text: whileMoving, next: "Plan again once it has."},
	{field: "retention", when: sc.stillMoving, refuse: verdict.Blocked, text: whileMoving, next: "Plan again once it has."},

	{field: "max_consumers"},
	{field: "max_consumers", when: func(c sc) bool { return c.server.Before(topology.V2_12_5) },
		refuse: verdict.MigrationRequired, text: "is fixed at creation before server 2.12.5"},
	{field: "max_consumers", when: func(c sc) bool { return Tighter(c.have.MaxConsumers, c.want.MaxConsumers) },
		guard: Guard{Kind: LimitReduction, Effect: "consumers past the limit stay, but cannot be created again"}},
	{field: "max_msg_size"},
	{field: "max_msg_size", when: func(c sc) bool { return Tighter(c.have.MaxMsgSize, c.want.MaxMsgSize) },
		guard: Guard{Kind: LimitReduction, Effect: "larger messages are refused from now on; those already stored stay"}},
	{field: "max_msgs"},
	{field: "max_msgs", when: func(c sc) bool { return Tighter(c.have.MaxMsgs, c.want.MaxMsgs) }, guard: trims},
	{field: "max_bytes"},
	{field: "max_bytes", guard: trims,
		when: func(c sc) bool { return !c.is(topology.KindObjectStore) && Tighter(c.have.MaxBytes, c.want.MaxBytes) }},
	{field: "max_bytes", when: func(c sc) bool { return c.is(topology.KindObjectStore) },
		guard: Guard{Kind: ArtifactCap, Risk: Trimmed, Effect: "the store's size cap changes, and uploads past it are refused"}},
	{field: "max_age"},
	{field: "max_age", guard: trims,
		when: func(c sc) bool { return !c.is(topology.KindBucket) && Tighter(c.have.MaxAge, c.want.MaxAge) }},
	{field: "max_age", when: func(c sc) bool { return c.is(topology.KindBucket) },
		guard: Guard{Kind: TTLEnforcement, Risk: Trimmed, Effect: "every key, stored ones too, expires by the new TTL"}},
	{field: "max_msgs_per_subject"},
	{field: "max_msgs_per_subject", guard: trims,
		when: func(c sc) bool { return !c.hardens() && Tighter(c.have.MaxMsgsPerSubject, c.want.MaxMsgsPerSubject) }},
	{field: "max_msgs_per_subject", when: sc.hardens, guard: hardening},
	{field: "discard"},
	{field: "discard", when: func(c sc) bool { return c.want.Discard == topology.DiscardOld },
		guard: Guard{Kind: LimitReduction, Risk: Trimmed, Effect: "a full stream removes old messages instead of refusing new ones"}},
	{field: "discard_new_per_subject"},
	{field: "discard_new_per_subject", when: sc.hardens, guard: hardening},
	{field: "discard_new_per_subject", when: func(c sc) bool { return !c.want.DiscardNewPerSubject && c.want.MaxMsgsPerSubject > 0 },
		guard: Guard{Kind: LimitReduction, Effect: "a full subject loses its oldest message instead of refusing the next"}},

	{field: "first_seq"},
	{field: "first_seq", when: func(c sc) bool { return c.want.FirstSeq > c.have.FirstSeq },
		refuse: verdict.MigrationRequired, text: "cannot be raised: the server accepts that, and empties the stream at its next restart"},

	{field: "mirror", when: func(c sc) bool { return c.want.Mirror != nil }, refuse: verdict.MigrationRequired, text: "cannot be added or edited"},
	{field: "mirror", when: func(c sc) bool { return c.want.Mirror == nil && c.server.Before(topology.V2_12) },
		refuse: verdict.MigrationRequired, text: "cannot be removed before server 2.12"},
	{field: "mirror", when: func(c sc) bool { return c.want.Mirror == nil },
		guard: Guard{Kind: OneWay, Effect: "the stream stops following its origin and can never be a mirror again"}},
	// What a new source does to its origin is judged with the origin in view, by checkOrigins.
	{field: "sources"},
	{field: "sources", when: func(c sc) bool { return len(sourcesNotIn(c.have.Sources, c.want.Sources)) > 0 },
		guard: Guard{Kind: SourceChange, Effect: "a source stops being copied as it was; what it brought stays"}},
	{field: "sources", when: func(c sc) bool { return len(sourcesNotIn(c.want.Sources, c.have.Sources)) > 0 && evicts(c.want) },
		guard: Guard{Kind: SourceChange, Risk: Exposed, Effect: "copies from a new source can push stored messages past the limits"}},

	{field: "subject_transform"},
	{field: "subject_transform",
		when:  func(c sc) bool { return c.want.Retention == topology.RetentionInterest || c.want.MaxMsgsPerSubject > 0 },
		guard: Guard{Kind: DeliveryChange, Effect: "new messages get other subjects, which decide what this stream keeps"}},
	{field: "consumer_limits"},
	{field: "consumer_limits",
		when: func(c sc) bool {
			return Tighter(c.have.ConsumerLimits.InactiveThreshold, c.want.ConsumerLimits.InactiveThreshold)
		},
		guard: Guard{Kind: DeliveryChange, Risk: Backlogs, Effect: "consumers inherit the threshold, and are then deleted when idle"}},
	// Such messages arrive by copying, and a config does not show that a stream was once a copy.
	{field: "allow_msg_ttl", when: func(c sc) bool { return c.want.AllowMsgTTL },
		guard: Guard{Kind: OneWay, Risk: Expiring, Effect: "any stored message that carries a TTL header expires"}},
}

const whileMoving = "cannot change until the stream has finished moving"

var hardening = Guard{Kind: ContractHardening, Effect: "each subject takes one message and refuses a second"}

func (c streamChange) is(kind topology.Kind) bool { return c.row.ID.Kind == kind }

func (c streamChange) capturesLess() bool {
	kept := append(slices.Clip(c.want.Subjects), topology.ParkingSubject(c.want.Name))
	return slices.ContainsFunc(c.have.Subjects, func(s string) bool { return !subject.Covers(kept, s) })
}

func (c streamChange) involvesWorkQueue() bool {
	return c.have.Retention == topology.RetentionWorkQueue || c.want.Retention == topology.RetentionWorkQueue
}

func (c streamChange) moves() bool { return c.want.Placement != nil && clustered(c.row.Live.Cluster) }

func (c streamChange) stillMoving() bool { return c.row.Live.Cluster.Moving }

func (c streamChange) hardens() bool {
	writeOnce := []topology.Invariant{topology.InvariantWriteOnce}
	return slices.Contains(c.row.Object.Invariants, writeOnce[0]) && topology.CheckInvariants(c.row.ID.Kind, c.have, writeOnce) != nil
}

// evicts reports whether a new message can remove a stored one.
func evicts(s *topology.Stream) bool {
	return s.Discard == topology.DiscardOld && (s.MaxMsgs > 0 || s.MaxBytes > 0) ||
		s.MaxMsgsPerSubject > 0 && !s.DiscardNewPerSubject || s.AllowRollup
}

func sourcesNotIn(sources, others []topology.Source) []topology.Source {
	return slices.DeleteFunc(slices.Clone(sources), func(s topology.Source) bool {
		return slices.ContainsFunc(others, func(o topology.Source) bool { return reflect.DeepEqual(s, o) })
	})
}
