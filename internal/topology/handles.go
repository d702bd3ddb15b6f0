package topology

import "reflect"

// OfStream and OfConsumer name the rows of StreamTable and ConsumerTable, so that a misspelt field does not compile.
var (
	OfStream = handles[struct {
		Name, Description, Subjects, Retention, Storage, Replicas, MaxConsumers, MaxMsgs, MaxBytes, MaxAge,
		MaxMsgsPerSubject, MaxMsgSize, Discard, DiscardNewPerSubject, DuplicateWindow, FirstSeq, Compression, NoAck,
		AllowDirect, AllowRollup, Placement, Mirror, MirrorDirect, Sources, SubjectTransform, Republish, Sealed,
		DenyDelete, DenyPurge, ConsumerLimits, AllowMsgTTL, SubjectDeleteMarkerTTL, AllowMsgCounter, AllowAtomic,
		AllowMsgSchedules, PersistMode, AllowBatched, Metadata *Field
	}](StreamTable)
	OfConsumer = handles[struct {
		DurableName, Name, Description, DeliverPolicy, OptStartSeq, OptStartTime, AckPolicy, AckWait, MaxDeliver,
		Backoff, FilterSubject, FilterSubjects, ReplayPolicy, RateLimit, SampleFreq, MaxWaiting, MaxAckPending,
		FlowControl, HeadersOnly, MaxBatch, MaxExpires, MaxBytes, DeliverSubject, DeliverGroup, IdleHeartbeat,
		InactiveThreshold, Replicas, MemStorage, PriorityGroups, PriorityPolicy, PriorityTimeout, Metadata *Field
	}](ConsumerTable)
)

// FilterFields are the two spellings of a consumer's filters.
var FilterFields = []*Field{OfConsumer.FilterSubject, OfConsumer.FilterSubjects}

// handles fills each member of H with the row for the config's member of the same name.
func handles[H any](t *Table) (filled H) {
	for member, value := range reflect.ValueOf(&filled).Elem().Fields() {
		described, _ := t.typ.FieldByName(member.Name)
		value.Set(reflect.ValueOf(t.Fields[described.Index[0]]))
	}
	return filled
}

// SetOf returns the set of some fields of one table.
func SetOf(fields ...*Field) FieldSet {
	var set FieldSet
	for _, f := range fields {
		set = set.With(f)
	}
	return set
}

// Holds reports whether a set of this table's rows has any of some fields. One of another table is never in it.
func (t *Table) Holds(set FieldSet, fields ...*Field) bool {
	for _, f := range fields {
		if set.Has(f) && f.index < len(t.Fields) && t.Fields[f.index] == f {
			return true
		}
	}
	return false
}
