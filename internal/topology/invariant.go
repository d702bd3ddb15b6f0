package topology

import (
	"slices"
	"strings"
)

// condition is what an invariant asks of one field.
type condition struct {
	field, wanted string
	holds         func(*Stream, Kind) bool
	// harden is set where the default does not meet the condition, on a stream or on a store.
	harden func(*Stream)
}

var (
	noMirror  = condition{field: "mirror", wanted: "absent", holds: func(s *Stream, _ Kind) bool { return s.Mirror == nil }}
	noSources = condition{field: "sources", wanted: "absent", holds: func(s *Stream, _ Kind) bool { return len(s.Sources) == 0 }}
	byLimits  = condition{field: "retention", wanted: "limits", holds: func(s *Stream, _ Kind) bool { return s.keepsByLimits() }}
	// A rollup erases what came before it, and passes a per-subject limit. Markers and schedules turn rollups on.
	noRollups = []condition{
		{"allow_rollup_hdrs", "false", func(s *Stream, _ Kind) bool { return !s.AllowRollup }, func(s *Stream) { s.AllowRollup = false }},
		{"subject_delete_marker_ttl", "absent", func(s *Stream, _ Kind) bool { return s.SubjectDeleteMarkerTTL <= 0 }, nil},
		{"allow_msg_schedules", "false", func(s *Stream, _ Kind) bool { return !s.AllowMsgSchedules }, nil},
	}
)

var invariantConditions = []struct {
	invariant  Invariant
	conditions []condition
}{
	{InvariantAuthority, []condition{
		noMirror, noSources, byLimits,
		{"max_age", "absent", func(s *Stream, _ Kind) bool { return s.MaxAge <= 0 }, nil},
		{"subject_delete_marker_ttl", "absent", func(s *Stream, _ Kind) bool { return s.SubjectDeleteMarkerTTL <= 0 }, nil},
		{"allow_msg_ttl", "false", func(s *Stream, _ Kind) bool { return !s.AllowMsgTTL || s.SubjectDeleteMarkerTTL > 0 }, nil},
		// Under discard: new a full stream refuses messages and evicts none.
		{"max_msgs", "unlimited, or with discard: new", func(s *Stream, _ Kind) bool { return s.MaxMsgs <= 0 || s.Discard == DiscardNew }, nil},
		{"max_bytes", "unlimited, or with discard: new", func(s *Stream, _ Kind) bool { return s.MaxBytes <= 0 || s.Discard == DiscardNew }, nil},
		// A bucket's history drops only values that were replaced.
		{"max_msgs_per_subject", "unlimited, or with discard_new_per_subject", func(s *Stream, kind Kind) bool {
			return s.MaxMsgsPerSubject <= 0 || s.DiscardNewPerSubject || kind == KindBucket
		}, nil},
	}},
	{InvariantImmutable, append([]condition{
		{"deny_delete", "true", func(s *Stream, _ Kind) bool { return s.DenyDelete }, func(s *Stream) { s.DenyDelete = true }},
		{"deny_purge", "true", func(s *Stream, _ Kind) bool { return s.DenyPurge }, func(s *Stream) { s.DenyPurge = true }},
	}, noRollups...)},
	{InvariantWriteOnce, append([]condition{
		{"max_msgs_per_subject", "1", func(s *Stream, _ Kind) bool { return s.MaxMsgsPerSubject == 1 }, func(s *Stream) { s.MaxMsgsPerSubject = 1 }},
		{"discard", "new", func(s *Stream, _ Kind) bool { return s.Discard == DiscardNew }, func(s *Stream) { s.Discard = DiscardNew }},
		{"discard_new_per_subject", "true", func(s *Stream, _ Kind) bool { return s.DiscardNewPerSubject }, func(s *Stream) { s.DiscardNewPerSubject = true }},
	}, noRollups...)},
	{InvariantBackup, []condition{
		{"storage", "file", func(s *Stream, _ Kind) bool { return s.Storage != StorageMemory }, nil},
		byLimits, noMirror, noSources,
	}},
}

// Invariants lists every invariant, in the order in which they are checked.
func Invariants() []Invariant {
	var all []Invariant
	for _, row := range invariantConditions {
		all = append(all, row.invariant)
	}
	return all
}

// Violation is a broken invariant.
type Violation struct {
	Invariant Invariant
	// Fields holds the rows of StreamTable that break it.
	Fields FieldSet
	// Cause says what the invariant needs of those fields, by option name on a store. It holds no value of the config.
	Cause string
}

// CheckInvariants returns the first of invariants that the declared or observed config of a stream or
// store breaks, or nil.
func CheckInvariants(kind Kind, s *Stream, invariants []Invariant) *Violation {
	for _, row := range invariantConditions {
		if !slices.Contains(invariants, row.invariant) {
			continue
		}
		var fields FieldSet
		var needs []string
		for _, c := range row.conditions {
			if !c.holds(s, kind) {
				fields |= StreamTable.Set(c.field)
				needs = append(needs, OptionName(kind, c.field)+" to be "+c.wanted)
			}
		}
		if fields != 0 {
			return &Violation{row.invariant, fields, "the invariant " + string(row.invariant) + " needs " + strings.Join(needs, " and ")}
		}
	}
	return nil
}

// Harden sets and declares the fields that the object's invariants need, so that they are part of its
// creation request. What the author wrote stays as it is, for Check to refuse where it conflicts.
func (o *Object) Harden() {
	if o.Stream() == nil || o.Authority == External || len(o.Invariants) == 0 {
		return
	}
	// The fixed fields of a store are declared without having been written.
	written := o.Declared &^ fixedStoreFields(o.ID.Kind)
	hardened := *o.Stream()
	for _, row := range invariantConditions {
		for _, c := range row.conditions {
			if field := StreamTable.Set(c.field); c.harden != nil && slices.Contains(o.Invariants, row.invariant) && written&field == 0 {
				c.harden(&hardened)
				o.Declared |= field
			}
		}
	}
	o.Config = &hardened
}

func (o *Object) invariantProblems() []Problem {
	var ps problems
	if o.ID.Kind == KindObjectStore && (slices.Contains(o.Invariants, InvariantImmutable) || slices.Contains(o.Invariants, InvariantWriteOnce)) {
		ps.add(CodeInvariant, Refused, at("invariants"), "no client could write to an immutable or write-once object store, because each object is stored with a rollup", "",
			"Use authority and backup here, and keep what must never change in a bucket or stream.")
	} else if v := CheckInvariants(o.ID.Kind, o.Stream(), o.Invariants); v != nil {
		ps.add(CodeInvariant, Refused, at(StreamTable.Names(v.Fields)[0]), v.Cause, "", "Change the config, or remove the invariant.")
	}
	return ps
}
