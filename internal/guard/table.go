package guard

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var stream, consumer = topology.OfStream, topology.OfConsumer

// Table holds every guard, in the order in which a row names them.
var Table = []*Guard{
	{Code: "stream-deleted", Kind: Deletion, Risk: StoredMessages, Effect: "it is deleted with its messages and consumers",
		When: func(c Change) bool { return c.Action == topology.Delete && c.ID.IsStream() }},
	{Code: "consumer-deleted", Kind: Deletion, Risk: UnprocessedMessages, Effect: "the consumer and its position are deleted",
		When: deletes(topology.KindConsumer)},
	{Code: "interest-deleted", Kind: Deletion, Risk: UnwantedMessages, Effect: unwantedRemoved,
		When: func(c Change) bool { return deletes(topology.KindConsumer)(c) && c.everHas(isInterest) }},
	{Code: "key-deleted", Kind: Deletion, Risk: KeyValue, Effect: "the key is deleted", When: deletes(topology.KindKey)},
	{Code: "remade-deleted", Kind: Deletion, Effect: "it is not the object that this topology applied, but a later one of the same name",
		When: func(c Change) bool { return c.Action == topology.Delete && c.Remade }},

	{Code: "vanished", Kind: Recreate, Effect: "it was applied before and has vanished, and a new one starts from nothing",
		When: func(c Change) bool { return c.Vanished }},
	{Code: "key-tombstoned", Kind: Recreate, Effect: "the key was deleted, or has expired", When: func(c Change) bool { return c.Tombstoned }},
	{Code: "value-overwritten", Kind: KeyOverwrite, Risk: OverwrittenValue, Effect: "it replaces a value that this provider did not last write",
		When: func(c Change) bool { return c.Overwrites }},

	{Code: "subjects-dropped", Kind: SubjectRemoval, Fields: on(stream.Subjects), When: Change.CapturesLess, Stops: Publishes,
		Effect: "messages on the dropped subjects are no longer stored here; those already stored stay"},
	{Code: "interest-begins", Kind: RetentionChange, Fields: on(stream.Retention), When: func(c Change) bool { return isInterest(c.New) },
		Risk: UnwantedMessages, Effect: "messages that no consumer still wants are removed"},

	{Code: "workqueue-begins", Kind: RetentionChange, Fields: on(stream.Retention), When: func(c Change) bool { return isWorkQueue(c.New) },
		Risk: UnwantedMessages, Effect: "messages that a consumer has acknowledged are removed"},
	{Code: "given-up-removed", Kind: RetentionChange, Risk: GivenUpMessages, Effect: "messages that are kept only because a consumer gave them up are removed",
		When: func(c Change) bool {
			return c.Migrates && isInterest(c.New) && (c.OldConsumer == nil || c.OldConsumer.MaxDeliver > 0)
		}},
	{Code: "interest-suspended", Kind: RetentionChange, Risk: EvictableMessages,
		When: func(c Change) bool {
			return c.Migrates && c.ID.IsStream() && isInterest(c.Old) && (Evicts(c.Old) || Evicts(c.New))
		},
		Effect: "during the migration it keeps processed messages too, and should those fill it, its limits remove the oldest, processed or not"},
	{Code: "kept-in-memory", Kind: RetentionChange, Fields: on(stream.Storage), When: func(c Change) bool { return c.New.Storage == topology.StorageMemory },
		Effect: "its messages no longer outlast their servers' restart"},

	{Code: "replicas-lowered", Kind: ReplicaChange, Fields: on(stream.Replicas), When: func(c Change) bool { return c.New.Replicas < c.Old.Replicas },
		Precondition: replicasCurrent, Effect: "fewer servers hold the messages"},
	{Code: "replicas-fill-account", Kind: ReplicaChange, Fields: on(stream.Replicas), Precondition: accountHasRoom,
		When:   func(c Change) bool { return c.Capped && c.New.Replicas > c.Old.Replicas },
		Effect: "each replica counts against the account's storage, and a full account refuses every publish"},
	{Code: "replication-begins", Kind: ReplicaChange, Fields: on(stream.Replicas), Stops: Publishes,
		When: func(c Change) bool {
			return !c.Migrates && c.Server.Before(topology.V2_15) && c.Old.Replicas == 1 && c.New.Replicas > 1 && c.New.Mirror == nil
		},
		Effect: "before server 2.15, publishes time out unstored while the new replicas elect a leader, usually for a tenth of a second"},
	{Code: "api-level-raised", Kind: ReplicaChange, When: outrunsCluster,
		Effect: "a server of the cluster that is too old for this takes the stream offline; minimumServerVersion vouches that none is"},
	{Code: "stream-moved", Kind: ReplicaChange, Fields: on(stream.Placement), When: Change.Moves,
		Precondition: replicasCurrent, Effect: "the stream moves to other servers"},
	{Code: "consumer-replicas-lowered", Kind: ReplicaChange, Fields: on(consumer.Replicas),
		When:         func(c Change) bool { before, after := c.ConsumerReplicas(); return after < before },
		Precondition: replicasCurrent, Effect: "fewer servers hold the consumer's position"},

	{Code: "max-consumers-lowered", Kind: LimitReduction, Fields: on(stream.MaxConsumers), When: Tightens(stream.MaxConsumers),
		Effect: "consumers past the limit stay, but cannot be created again"},
	{Code: "max-msg-size-lowered", Kind: LimitReduction, Fields: on(stream.MaxMsgSize), When: Tightens(stream.MaxMsgSize), Stops: Publishes,
		Effect: "larger messages are refused from now on; those already stored stay"},
	{Code: "max-msgs-lowered", Kind: LimitReduction, Fields: on(stream.MaxMsgs), When: Tightens(stream.MaxMsgs), Risk: TrimmedMessages, Effect: keepsLess},
	{Code: "max-bytes-lowered", Kind: LimitReduction, Fields: on(stream.MaxBytes), Risk: TrimmedMessages, Effect: keepsLess,
		When: func(c Change) bool { return c.ID.Kind != topology.KindObjectStore && Tightens(stream.MaxBytes)(c) }},
	{Code: "larger-on-disk", Kind: LimitReduction, Fields: on(stream.Storage), Risk: TrimmedMessages,
		When:   func(c Change) bool { return c.New.Storage == topology.StorageFile && c.New.MaxBytes > 0 },
		Effect: "on disk each message counts up to 18 bytes more against max_bytes"},
	{Code: "max-age-lowered", Kind: LimitReduction, Fields: on(stream.MaxAge), Risk: TrimmedMessages, Effect: keepsLess,
		When: func(c Change) bool { return c.ID.Kind != topology.KindBucket && Tightens(stream.MaxAge)(c) }},
	{Code: "history-lowered", Kind: LimitReduction, Fields: on(stream.MaxMsgsPerSubject), Risk: TrimmedMessages, Effect: keepsLess,
		When: func(c Change) bool { return !c.Hardens() && Tightens(stream.MaxMsgsPerSubject)(c) }},
	{Code: "discards-old", Kind: LimitReduction, Fields: on(stream.Discard), When: func(c Change) bool { return c.New.Discard == topology.DiscardOld },
		Risk: TrimmedMessages, Effect: "a full stream removes old messages instead of refusing new ones"},
	{Code: "refuses-when-full", Kind: LimitReduction, When: refusesSooner, Risk: TrimmedMessages, Stops: Publishes,
		Effect: "once it is full, it refuses new messages, and a bucket new keys"},
	{Code: "subjects-fill", Kind: LimitReduction, Links: crowded, Starves: true, Stops: Publishes,
		Effect: "the added subjects count against the limits of {reader}, which refuses messages once it is full"},
	{Code: "subject-discards-old", Kind: LimitReduction, Fields: on(stream.DiscardNewPerSubject),
		When:   func(c Change) bool { return !c.New.DiscardNewPerSubject && c.New.MaxMsgsPerSubject > 0 },
		Effect: "a full subject loses its oldest message instead of refusing the next"},

	{Code: "ttl-changed", Kind: TTLEnforcement, Fields: on(stream.MaxAge), When: func(c Change) bool { return c.ID.Kind == topology.KindBucket },
		Risk: TrimmedMessages, Afterwards: ExpiryProof, Effect: "every key, stored ones too, expires by the new TTL"},
	{Code: "cap-changed", Kind: ArtifactCap, Fields: on(stream.MaxBytes), When: func(c Change) bool { return c.ID.Kind == topology.KindObjectStore },
		Risk: TrimmedMessages, Precondition: objectsFit, Stops: Publishes, Effect: "the store's size cap changes, and uploads past it are refused"},
	{Code: "becomes-write-once", Kind: ContractHardening, Fields: on(stream.MaxMsgsPerSubject, stream.DiscardNewPerSubject, stream.AllowRollup), When: Change.Hardens,
		Precondition: nothingShadowed, Stops: Publishes, Effect: "each subject takes one message and refuses a second"},

	{Code: "mirror-promoted", Kind: OneWay, Fields: on(stream.Mirror), When: func(c Change) bool { return c.New.Mirror == nil }, Stops: Deliveries,
		Effect: "the stream stops following its origin and can never be a mirror again"},
	{Code: "flag-turned-on", Kind: OneWay, Fields: oneWayFlags, Effect: "that can never be turned off again",
		When: func(c Change) bool {
			return slices.ContainsFunc(oneWayFlags, func(f *topology.Field) bool { return c.Alters(f) && !f.IsZero(c.New) })
		}},
	{Code: "sealed", Kind: OneWay, When: func(c Change) bool { return c.Alters(stream.Sealed) && c.New.Sealed }, Stops: Publishes,
		Effect: "the stream refuses every message"},
	// Such messages arrive by copying, and a config does not show that a stream was once a copy.
	{Code: "ttl-headers-honoured", Kind: OneWay, Fields: on(stream.AllowMsgTTL), When: func(c Change) bool { return c.New.AllowMsgTTL },
		Risk: ExpiringMessages, Effect: "any stored message that carries a TTL header expires"},

	{Code: "source-dropped", Kind: SourceChange, Fields: on(stream.Sources), When: func(c Change) bool { return len(c.DroppedOrigins()) > 0 }, Stops: Deliveries,
		Effect: "a source stops being copied as it was; what it brought stays"},
	{Code: "source-evicts", Kind: SourceChange,
		Fields: on(stream.Sources, stream.MaxMsgSize, stream.MaxMsgs, stream.MaxBytes, stream.Discard, stream.DiscardNewPerSubject),
		When:   func(c Change) bool { return len(c.Backlogged()) > 0 && Evicts(c.New) },
		Risk:   EvictableMessages, Effect: "copies from a new source, or one that a limit had stalled, can push stored messages past the limits"},
	{Code: "foreign-rollups", Kind: SourceChange, Links: foreignRollups,
		Risk: EvictableMessages, Effect: "a rollup copied from {stream} erases the messages stored here"},
	{Code: "workqueue-copied", Kind: SourceChange, Links: copyHazard(drains, func(c Change) bool { return c.gains(isWorkQueue) }, true),
		Risk: DrainedMessages, Effect: "copying by {reader} drains the workqueue {stream}"},
	{Code: "copy-takes-smaller-messages", Kind: SourceChange, Stops: Deliveries,
		Links: copyHazard(takesSmallerMessages, bornOrAlters(stream.MaxMsgSize), true), Starves: true,
		Risk: UncopiedMessages, Effect: "{reader} skips, or stalls at, a message of {stream} that is above its own max_msg_size"},
	{Code: "history-too-large", Kind: SourceChange, Links: meetsOlderMessages, Starves: true, Risk: OversizedMessages,
		Effect: "{reader} skips, or stalls at, any message above its max_msg_size that {stream} stored under an earlier limit"},
	{Code: "copy-drops-when-full", Kind: SourceChange, Stops: Deliveries,
		Links: copyHazard(dropsWhenFull, bornOrAlters(stream.Retention), true), Starves: true, Risk: UncopiedMessages,
		Effect: "once {reader} is full, it loses what {stream} sends it"},
	{Code: "copy-deduplicates", Kind: SourceChange, Stops: Deliveries,
		Links: copyHazard(remembersIDsLonger, bornOrAlters(stream.DuplicateWindow), false), Starves: true,
		Effect: "{reader} remembers message ids for longer than {stream}, and drops a message that reuses one"},
	{Code: "history-deduplicated", Kind: SourceChange, Risk: DeduplicatedMessages,
		Effect: "the history of {stream} arrives within one duplicate_window, so a message that reuses an id is dropped",
		Links: func(c Change, estate Estate) []Link {
			return linksTo(c, c.AddedOrigins(), local(estate, func(origin Change) bool {
				// Before 2.12 a copy remembers ids even without a window.
				return origin.Old != nil && !isStore(origin.Old) && (c.New.DuplicateWindow > 0 || c.Server.Before(topology.V2_12))
			}))
		}},
	{Code: "start-time-passed", Kind: SourceChange, Risk: UncopiedMessages,
		Effect: "the server starts no earlier than this stream's last message, whatever opt_start_time says; opt_start_seq does not skip that part of {stream}",
		Links: func(c Change, _ Estate) []Link {
			return linksTo(c, c.AddedOrigins(), func(s topology.Source) bool {
				return c.Old != nil && !isRemote(s) && s.OptStartSeq == 0 && !s.OptStartTime.IsZero()
			})
		}},
	{Code: "interest-mirror", Kind: SourceChange, Risk: UncopiedMessages,
		Effect: "a mirror copies {stream} before its consumers exist, and under interest retention drops that; with sources, copying waits for them",
		Links: func(c Change, estate Estate) []Link {
			return linksTo(c, c.AddedOrigins(), local(estate, func(origin Change) bool { return origin.Old != nil && c.New.Mirror != nil && isInterest(c.New) }))
		}},
	{Code: "origin-restarts", Kind: SourceChange, Stops: Deliveries,
		Effect: "sequences start again, so {reader} skips new messages up to its old position, unless first_seq is above that",
		Links:  restartedUnder, Starves: true},
	{Code: "mirror-emptied", Kind: SourceChange, Risk: DownstreamMessages, Effect: "before server 2.12, {reader} drops what it holds when its origin starts again",
		Links: func(c Change, estate Estate) (links []Link) {
			for _, link := range restartedUnder(c, estate) {
				if c.Server.Before(topology.V2_12) && estate.Stream(link.Reader.Stream()).New.Mirror != nil {
					links = append(links, Link{Stream: link.Reader.Stream(), Reader: link.Reader})
				}
			}
			return links
		}},
	{Code: "copy-refuses-rollups", Kind: SourceChange, Risk: UncopiedMessages, Stops: Deliveries,
		Links: copyHazard(refusesRollups, mayBeginToHoldRollups, true), Starves: true,
		Effect: "before server 2.14, {reader} stalls at a rollup in {stream}, unless it has allow_rollup_hdrs too"},
	{Code: "source-fills", Kind: SourceChange, Fields: on(stream.Sources, stream.MaxMsgSize), Stops: Publishes,
		When:   func(c Change) bool { return len(c.Backlogged()) > 0 && RefusesWhenFull(c.New) },
		Effect: "copies from a new source, or one that max_msg_size had stalled, can fill the stream, which then refuses messages"},
	{Code: "history-floods-copy", Kind: SourceChange, Links: flooded, Starves: true, Risk: DownstreamMessages, Stops: Deliveries,
		Effect: "a source's backlog is copied on into {reader}, and can push it to its limits"},
	{Code: "consumer-rewound", Kind: SourceChange, Risk: RepeatedMessages, Stops: Deliveries,
		Effect: "the copy resets {reader}, which no contract declares with ack_policy: flow_control, and takes its deliveries",
		Links: func(c Change, estate Estate) (links []Link) {
			for _, s := range c.AddedOrigins() {
				if s.Consumer == nil || isRemote(s) {
					continue
				}
				id := topology.ConsumerID(s.Name, s.Consumer.Name)
				if declared := estate.Declared(id); declared == nil || declared.Consumer().AckPolicy != topology.AckFlowControl {
					links = append(links, Link{Stream: s.Name, Reader: id})
				}
			}
			return links
		}},
	{Code: "origin-copied-again", Kind: SourceChange, Risk: RepeatedMessages, Effect: "the server takes the entry for a new source, and copies {stream} again",
		Links: copiedAgain, Starves: true},
	{Code: "copy-refilled", Kind: SourceChange, Links: refilledUnder, Starves: true, Risk: RepeatedMessages,
		Effect: "the history of {stream} is copied afresh, and so reaches {reader} a second time"},
	{Code: "interest-origin-dropped", Kind: SourceChange, Risk: DrainedMessages, Effect: "origin {stream} drops what it keeps only for this copy",
		Links: func(c Change, estate Estate) []Link {
			return linksTo(c, c.DroppedOrigins(), local(estate, func(origin Change) bool { return origin.everHas(isInterest) }))
		}},
	{Code: "remote-origin-added", Kind: SourceChange, Links: mayDrainRemote,
		Risk: RemoteMessages, Effect: "origin {stream} is in another account or domain, and if it is a workqueue the copy drains it"},
	{Code: "remote-copy-misses", Kind: SourceChange, Links: mayMissRemote, Risk: RemoteMessages, Stops: Deliveries,
		Effect: "by its limits, retention, start, consumer or earlier sources, {reader} can skip or repeat messages of {stream}, in another account or domain"},
	{Code: "remote-history-deduplicated", Kind: SourceChange, Links: deduplicatesRemote, Risk: RemoteMessages, Stops: Deliveries,
		Effect: "the history of {stream}, which cannot be read from here, arrives within one duplicate_window, so a message that reuses an id is dropped"},
	{Code: "remote-origin-dropped", Kind: SourceChange, Links: func(c Change, _ Estate) []Link { return linksTo(c, c.DroppedOrigins(), isRemote) },
		Risk: RemoteMessages, Effect: "origin {stream} is in another account or domain, and under interest retention it drops what it keeps only for this copy"},

	{Code: "subjects-renamed", Kind: DeliveryChange, Fields: on(stream.SubjectTransform), When: Change.Renames, Stops: Deliveries,
		Effect: "new messages get other subjects, which decide who gets them and what this stream keeps"},
	{Code: "republishes-less", Kind: DeliveryChange, Fields: on(stream.Republish), When: Change.RepublishesLess, Stops: Deliveries,
		Effect: "subscribers to the republished subjects stop getting those messages"},
	{Code: "reader-cut-off", Kind: DeliveryChange, Links: cutOff, Stops: Deliveries, Effect: "some new messages no longer reach {reader}"},
	{Code: "copy-readers-cut-off", Kind: DeliveryChange, Links: turnsAwayCopies, Starves: true, Downstream: true, Stops: Deliveries,
		Effect: "what {stream} misses or repeats, {reader} does too"},
	{Code: "workqueue-fills", Kind: DeliveryChange, Stops: Publishes, Effect: "messages that no consumer takes stay, and once the workqueue {stream} is full it refuses more",
		Links: func(c Change, _ Estate) []Link {
			if !c.letsGo() || !isWorkQueue(c.New) || !RefusesWhenFull(c.New) {
				return nil
			}
			return []Link{{Stream: c.New.Name, Reader: c.ID}}
		}},
	{Code: "republish-needs-interest", Kind: DeliveryChange, Stops: Deliveries, Effect: "{stream} republishes only the messages that some consumer wants",
		Links: func(c Change, _ Estate) []Link {
			if !c.letsGo() || !isInterest(c.New) || c.New.Republish == nil {
				return nil
			}
			return []Link{{Stream: c.New.Name, Reader: c.ID}}
		}},
	{Code: "publishes-unacknowledged", Kind: DeliveryChange, Fields: on(stream.NoAck), When: func(c Change) bool { return c.New.NoAck }, Stops: Publishes,
		Effect: "JetStream publishers get no acknowledgment, and time out"},
	{Code: "publish-feature-off", Kind: DeliveryChange, Fields: publishFeatures, Stops: Publishes,
		When: func(c Change) bool {
			return turnsOff(stream.AllowAtomic, stream.AllowBatched, stream.AllowMsgTTL, stream.AllowMsgCounter)(c) || turnsOff(stream.AllowRollup)(c) && !c.New.Sealed && !c.Hardens()
		},
		Effect: "publishes that use the feature are refused"},
	{Code: "counters-only", Kind: DeliveryChange, Fields: on(stream.AllowMsgCounter), When: func(c Change) bool { return c.New.AllowMsgCounter }, Stops: Publishes,
		Effect: "publishes that increment no counter are refused"},
	{Code: "direct-reads-off", Kind: DeliveryChange, Fields: on(stream.AllowDirect), When: turnsOff(stream.AllowDirect), Stops: Deliveries,
		Effect: "running clients that read messages directly get no answer"},
	{Code: "pulls-limited", Kind: DeliveryChange, Fields: pullLimits, Stops: Deliveries, Effect: "a client that asks for more than the limit gets nothing",
		When: func(c Change) bool {
			return slices.ContainsFunc(pullLimits, func(f *topology.Field) bool { return Tightens(f)(c) })
		}},
	{Code: "pulls-need-group", Kind: DeliveryChange, Fields: on(consumer.PriorityGroups, consumer.PriorityPolicy), When: Change.RefusesPulls, Stops: Deliveries,
		Effect: "a client that does not pull as the groups, the policy or an earlier pin require gets nothing"},
	{Code: "payloads-withheld", Kind: DeliveryChange, Fields: on(consumer.HeadersOnly), When: func(c Change) bool { return c.NewConsumer.HeadersOnly },
		Risk: UnprocessedMessages, Stops: Deliveries, Effect: "messages are delivered without their payloads"},
	{Code: "last-attempts-given-up", Kind: DeliveryChange, Fields: on(consumer.DeliverSubject), Risk: UnacknowledgedMessages,
		When: func(c Change) bool {
			return c.OldConsumer.Push() && c.NewConsumer.Push() && c.NewConsumer.MaxDeliver > 0
		},
		Effect: "the move counts as an attempt, so messages on their last one are given up"},
	{Code: "threshold-inherited", Kind: DeliveryChange, Fields: on(stream.ConsumerLimits), Risk: EveryConsumersMessages,
		When: func(c Change) bool {
			return topology.Tighter(c.Old.ConsumerLimits.InactiveThreshold, c.New.ConsumerLimits.InactiveThreshold)
		},
		Effect: "consumers inherit the threshold, and are then deleted when idle"},
	{Code: "filter-narrowed", Kind: DeliveryChange, Fields: topology.FilterFields, When: Change.Narrows, Stops: Deliveries,
		Risk: UnmatchedMessages, Effect: "waiting messages on the dropped subjects are never delivered"},
	{Code: "filter-widened", Kind: DeliveryChange, Fields: topology.FilterFields, When: Change.Widens,
		Risk: SkippedMessages, Effect: "the position is not rewound, so older messages on the added subjects are never delivered"},
	// Any new filter makes the server sweep an interest stream.
	{Code: "interest-refiltered", Kind: DeliveryChange, Fields: topology.FilterFields, When: func(c Change) bool { return c.everHas(isInterest) },
		Risk: UnwantedMessages, Effect: unwantedRemoved},
	{Code: "max-deliver-lowered", Kind: DeliveryChange, Fields: on(consumer.MaxDeliver), When: Tightens(consumer.MaxDeliver),
		Risk: UnacknowledgedMessages, Effect: "messages already tried that often are given up"},
	{Code: "expires-sooner", Kind: DeliveryChange, Fields: on(consumer.InactiveThreshold), When: Tightens(consumer.InactiveThreshold),
		Risk: UnprocessedMessages, Effect: "the server deletes the consumer when it is idle that long"},
	{Code: "interest-expires-sooner", Kind: DeliveryChange, Fields: on(consumer.InactiveThreshold), Risk: UnwantedMessages, Effect: unwantedRemoved,
		When: func(c Change) bool {
			return expires(c.OldConsumer) && Tightens(consumer.InactiveThreshold)(c) && c.everHas(isInterest)
		}},
	{Code: "interest-can-expire", Kind: DeliveryChange, Links: consumerHazard(isInterest, expires, false),
		Risk: UnwantedMessages, Effect: "when {reader} is deleted for being idle, " + unwantedRemoved},
	{Code: "interest-in-memory", Kind: DeliveryChange, Links: consumerHazard(isInterest, func(c *topology.Consumer) bool { return c.MemStorage }, true),
		Stops: Deliveries, Effect: "{reader} may not survive a restart, and the stream then drops the messages that only it wanted"},
	{Code: "interest-payloads-withheld", Kind: DeliveryChange, Links: consumerHazard(isInterest, headersOnly, false), Risk: UnprocessedMessages, Effect: payloadsWithheld},
	{Code: "workqueue-payloads-withheld", Kind: DeliveryChange, Links: consumerHazard(isWorkQueue, headersOnly, true), Risk: UnprocessedMessages, Effect: payloadsWithheld},
}

const (
	keepsLess        = "the stream keeps less"
	unwantedRemoved  = "messages that no other consumer wants are removed"
	payloadsWithheld = "{reader} acknowledges messages, which removes them, without getting their payloads"
)

var (
	oneWayFlags     = on(stream.Sealed, stream.DenyDelete, stream.DenyPurge, stream.AllowMsgTTL, stream.AllowMsgSchedules)
	publishFeatures = on(stream.AllowRollup, stream.AllowAtomic, stream.AllowBatched, stream.AllowMsgTTL, stream.AllowMsgCounter)
	pullLimits      = on(consumer.MaxBatch, consumer.MaxExpires, consumer.MaxBytes)
)

func turnsOff(flags ...*topology.Field) func(Change) bool {
	return func(c Change) bool {
		return slices.ContainsFunc(flags, func(f *topology.Field) bool { return c.Alters(f) && f.IsZero(c.New) })
	}
}

func on(fields ...*topology.Field) []*topology.Field { return fields }

func deletes(kind topology.Kind) func(Change) bool {
	return func(c Change) bool { return c.Action == topology.Delete && c.ID.Kind == kind }
}

// Tightens returns the test of whether a limit shrinks.
func Tightens(limit *topology.Field) func(Change) bool {
	return func(c Change) bool {
		if c.ID.IsStream() {
			return topology.Tighter(limit.In(c.Old).Int(), limit.In(c.New).Int())
		}
		return topology.Tighter(limit.In(c.OldConsumer).Int(), limit.In(c.NewConsumer).Int())
	}
}

func expires(c *topology.Consumer) bool { return c.InactiveThreshold > 0 }

func headersOnly(c *topology.Consumer) bool { return c.HeadersOnly }
