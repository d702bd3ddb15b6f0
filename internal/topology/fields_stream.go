package topology

import "math"

var (
	text       = Type{Form: Text}
	flag       = Type{Form: Bool}
	count      = Type{Form: Count}
	countLimit = Type{Form: Count, Limit: true}
	duration   = Type{Form: Duration}
	timestamp  = Type{Form: Time}
	textMap    = Type{Form: Map}
)

const metadataChange = "`_nats.*` keys and the provider's own, such as `" + OwnerKey + "`, are not compared."

func oneOf(values ...string) Type { return Type{Form: Enum, Values: values} }

func listOf(elem Type) Type { return Type{Form: List, Elem: &elem} }

func recordOf[T any](rows ...*Field) Type { return Type{Form: Record, Table: NewTable[T](rows...)} }

var transformType = recordOf[Transform](
	&Field{Name: "src", Type: text, Doc: "Filter for the subjects to map; all when left out."},
	&Field{Name: "dest", Type: text, Doc: "Subject to map them to, with `{{wildcard(1)}}` and the other mapping functions."},
)

var sourceType = recordOf[Source](
	&Field{Name: "name", Type: text, Doc: "Name of the origin."},
	&Field{Name: "opt_start_seq", Type: count, Doc: "First sequence to copy."},
	&Field{Name: "opt_start_time", Type: timestamp, Doc: "Time to start copying from."},
	&Field{Name: "filter_subject", Type: text, Doc: "Copy only these subjects."},
	&Field{Name: "subject_transforms", Type: listOf(transformType), Doc: "Copy only these subjects, and map them."},
	&Field{Name: "external", Doc: "Where the origin is, when in another account or domain.", Type: recordOf[ExternalOrigin](
		&Field{Name: "api", Type: text, Doc: "API prefix of the origin, such as `$JS.hub.API`."},
		&Field{Name: "deliver", Type: text, Doc: "Prefix of the subject that copies arrive on."},
	)},
	&Field{Name: "consumer", Since: V2_14, Doc: "Durable consumer on the origin to copy through.", Type: recordOf[SourceConsumer](
		&Field{Name: "name", Type: text, Doc: "Name of the consumer."},
		&Field{Name: "deliver_subject", Type: text, Doc: "Its delivery subject."},
	)},
)

// StreamTable has one row for each wire field of a stream.
var StreamTable = NewTable[Stream](
	&Field{Name: "name", Type: text, Effect: Fixed,
		Doc: "Name of the stream.", Change: "Another name is another stream, and the old one is released; with `renamedFrom` it is a migration."},
	&Field{Name: "description", Type: text, Effect: InPlace, Doc: "Free text, at most 4 KiB."},
	&Field{Name: "subjects", Type: listOf(text), Default: "the name, unless a mirror or sourced", Effect: Judged,
		Doc: "Subjects that the stream captures.", Change: "Capturing less needs `subject-removal`."},
	&Field{Name: "retention", Type: oneOf(RetentionLimits, RetentionInterest, RetentionWorkQueue), Default: "`limits`", Effect: Judged,
		Doc: "When messages are removed.", Change: "`limits` to `interest` needs `retention-change`; to or from `workqueue` is a migration. Blocked during a move."},
	&Field{Name: "storage", Type: oneOf(StorageFile, StorageMemory), Default: "`file`", Effect: Fixed, Doc: "Where messages are kept."},
	&Field{Name: "num_replicas", Type: Type{Form: Count, Max: 5}, Default: "1", Effect: Judged,
		Doc: "Number of copies.", Change: "Lowering needs `replica-change`, as does raising in an account with a storage limit, or from 1 before server 2.15; blocked during a move, and above 1 without a cluster."},
	&Field{Name: "max_consumers", Type: countLimit, Default: "unlimited", Effect: Judged,
		Doc: "Most consumers.", Change: "Lowering needs `limit-reduction`; any change is a migration before server 2.12.5."},
	&Field{Name: "max_msgs", Type: countLimit, Default: "unlimited", Effect: Judged,
		Doc: "Most messages stored.", Change: "Lowering needs `limit-reduction`." + releasesCopy},
	&Field{Name: "max_bytes", Type: Type{Form: Size, Limit: true}, Default: "unlimited", Effect: Judged,
		Doc: "Most bytes stored.", Change: "Lowering needs `limit-reduction`; any change on an object store needs `artifact-cap`." + releasesCopy},
	&Field{Name: "max_age", Type: duration, Default: "unlimited", Effect: Judged,
		Doc: "Age at which a message is removed.", Change: "Lowering needs `limit-reduction`; any change on a bucket needs `ttl-enforcement`."},
	&Field{Name: "max_msgs_per_subject", Type: countLimit, Default: "unlimited", Effect: Judged,
		Doc: "Most messages stored on one subject.", Change: "Lowering needs `limit-reduction`; becoming write-once needs `contract-hardening`."},
	&Field{Name: "max_msg_size", Type: Type{Form: Size, Limit: true, Max: math.MaxInt32}, Default: "unlimited", Effect: Judged,
		Doc: "Largest message accepted.", Change: "Lowering needs `limit-reduction`; larger stored messages stay. An origin's above its copy's needs `source-change`, as does a new copy with a limit, of a stream that exists, and raising it on a copy with other limits."},
	&Field{Name: "discard", Type: oneOf(DiscardOld, DiscardNew), Default: "`old`", Effect: Judged,
		Doc: "Whether a full stream removes old messages or refuses new ones.", Change: "Needs `limit-reduction`, except from `old` to `new` without a limit." + releasesCopy},
	&Field{Name: "discard_new_per_subject", Type: flag, Effect: Judged,
		Doc: "Refuse new messages on a full subject too.", Change: "Needs `limit-reduction` under a per-subject limit; becoming write-once needs `contract-hardening`." + releasesCopy},
	&Field{Name: "duplicate_window", Type: duration, Default: "the smallest of 2m, `max_age` and the server's limit", Effect: InPlace,
		Doc: "How long message ids are remembered.", Change: "A copy's above its origin's needs `source-change`. Not compared on a mirror, where the server drops it."},
	&Field{Name: "first_seq", Type: count, Effect: Judged,
		Doc: "Sequence of the first message.", Change: "Raising is refused, and no migration does it: the server accepts it and empties the stream at its next restart."},
	&Field{Name: "compression", Type: oneOf("none", "s2"), Default: "`none`", Effect: InPlace, Doc: "Compression of stored blocks."},
	&Field{Name: "no_ack", Type: flag, Effect: Judged, Doc: "Send no publish acknowledgments.",
		Change: "Turning it on needs `delivery-change`."},
	&Field{Name: "allow_direct", Type: flag, Effect: Judged, Doc: "Let any replica answer message reads.",
		Change: "Turning it off needs `delivery-change`."},
	&Field{Name: "allow_rollup_hdrs", Type: flag, Effect: Judged, Doc: "Let a message replace those before it.",
		Change: "Turning it off needs `delivery-change`, and on in a copy `source-change`; `contract-hardening` turns it off too."},
	&Field{Name: "placement", Effect: Judged, Doc: "Servers that may hold the stream.",
		Change: "On a cluster a move needs `replica-change`, and is blocked beside a change of replicas or retention, or another move.",
		Type: recordOf[Placement](
			&Field{Name: "cluster", Type: text, Doc: "Name of the cluster."},
			&Field{Name: "tags", Type: listOf(text), Doc: "Tags that each server must have."},
			&Field{Name: "preferred", Type: text, Internal: true, Doc: "Preferred leader; the server takes it only in a step-down request."},
		)},
	&Field{Name: "mirror", Type: sourceType, Effect: Judged,
		Doc: "Stream that this one is an exact copy of.", Change: "Removing it needs `one-way` and server 2.12; adding or editing is refused, and no migration does it."},
	&Field{Name: "mirror_direct", Type: flag, Default: "the origin's `allow_direct`", Effect: InPlace,
		Doc: "Let the mirror answer direct reads for its origin.", Change: "Not compared where the origin is in the same account and domain: the server derives it."},
	&Field{Name: "sources", Type: listOf(sourceType), Effect: Judged,
		Doc: "Streams that this one copies from.", Change: "Needs `source-change`, unless it only adds a local `limits` or `interest` origin, not yet among them, to a stream that evicts nothing and has no `duplicate_window` or `max_msg_size`."},
	&Field{Name: "subject_transform", Type: transformType, Effect: Judged,
		Doc: "Mapping of subjects before storing.", Change: "New messages only; needs `delivery-change` unless it touches only added subjects."},
	&Field{Name: "republish", Effect: Judged, Doc: "Send stored messages on to Core subscribers.",
		Change: "Removing or editing it needs `delivery-change`.", Type: recordOf[Republish](
			&Field{Name: "src", Type: text, Doc: "Filter for the subjects to republish; all when left out."},
			&Field{Name: "dest", Type: text, Doc: "Subject to republish on."},
			&Field{Name: "headers_only", Type: flag, Doc: "Leave the payload out."},
		)},
	&Field{Name: "sealed", Type: flag, Effect: OneWay,
		Doc: "Accept no more messages, for good.", Change: "Also clears `max_age` and rollups, and sets `discard: new` and both deny flags. Blocked at creation, and with `subject_delete_marker_ttl`."},
	&Field{Name: "deny_delete", Type: flag, Effect: OneWay, Doc: "Refuse requests to delete a message."},
	&Field{Name: "deny_purge", Type: flag, Effect: OneWay, Doc: "Refuse requests to purge."},
	&Field{Name: "consumer_limits", Effect: Judged, Doc: "Defaults and ceilings for the stream's consumers.",
		Change: "Setting or lowering `inactive_threshold` needs `delivery-change`; blocked while a consumer exceeds them. `max_ack_pending` here stops mirrors and sources of a `limits` stream, and before server 2.14 of any, so that is blocked too.",
		Type: recordOf[ConsumerLimits](
			&Field{Name: "inactive_threshold", Type: duration, Doc: "Idle time after which a consumer is deleted."},
			&Field{Name: "max_ack_pending", Type: count, Doc: "Most unacknowledged messages of a consumer."},
		)},
	&Field{Name: "allow_msg_ttl", Type: flag, Since: V2_11, Effect: OneWay,
		Doc: "Honour the `Nats-TTL` header.", Change: "Stored messages that carry the header may expire at once."},
	&Field{Name: "subject_delete_marker_ttl", Type: duration, Since: V2_11, Effect: InPlace,
		Doc: "How long a marker stays where a subject's last message expired.", Change: "Turns on rollups and `allow_msg_ttl`, which is one-way: declare that when removing this."},
	&Field{Name: "allow_msg_counter", Type: flag, Since: V2_12, Effect: Fixed, Doc: "Make each subject a counter."},
	&Field{Name: "allow_atomic", Type: flag, Since: V2_12, Effect: Judged, Doc: "Accept atomic batches.",
		Change: "Turning it off needs `delivery-change`."},
	&Field{Name: "allow_msg_schedules", Type: flag, Since: V2_12, Effect: OneWay, Doc: "Accept scheduled messages.", Change: "Turns on rollups."},
	&Field{Name: "persist_mode", Type: oneOf("default", "async"), Default: "`default`", Since: V2_12, Effect: Fixed,
		Doc: "Whether writes are flushed before they are acknowledged."},
	&Field{Name: "allow_batched", Type: flag, Since: V2_14, Effect: Judged, Doc: "Accept fast batches.",
		Change: "Turning it off needs `delivery-change`."},
	&Field{Name: "metadata", Type: textMap, Effect: InPlace,
		Doc: "Free keys and values.", Change: metadataChange},
)

const releasesCopy = " Letting a full copy take more can need `source-change`."
