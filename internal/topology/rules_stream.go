package topology

import (
	"cmp"
	"strconv"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

const shortestInterval = 100 * time.Millisecond

func below(d, least time.Duration) bool { return d > 0 && d < least }

var streamRules = []rule[*Stream]{
	{CodeValue, Refused, "max_age", "max_age is below 100ms", "Use 100ms or more, or leave it out to keep messages for ever.",
		func(s *Stream) bool { return below(s.MaxAge, shortestInterval) }},
	{CodeValue, Refused, "duplicate_window", "duplicate_window is below 100ms", "Use 100ms or more.",
		func(s *Stream) bool {
			return below(s.DuplicateWindow, shortestInterval) && s.DuplicateWindow != s.MaxAge
		}},
	{CodeConflict, Refused, "duplicate_window", "duplicate_window is longer than max_age", "Shorten it, or leave it out to have it follow max_age.",
		func(s *Stream) bool { return s.MaxAge > 0 && s.DuplicateWindow > s.MaxAge }},
	{CodeValue, Refused, "subject_delete_marker_ttl", "subject_delete_marker_ttl is below 1s", "Use 1s or more.",
		func(s *Stream) bool { return below(s.SubjectDeleteMarkerTTL, time.Second) }},
	{CodeConflict, Refused, "deny_purge", "deny_purge excludes allow_rollup_hdrs, because a rollup purges", "Remove one of them.",
		func(s *Stream) bool { return s.DenyPurge && s.AllowRollup }},
	{CodeConflict, Tolerated, "deny_purge", "the server turns deny_purge off when subject_delete_marker_ttl or allow_msg_schedules is set", "Remove one of them.",
		func(s *Stream) bool {
			return s.DenyPurge && !s.AllowRollup && !s.Sealed && (s.SubjectDeleteMarkerTTL > 0 || s.AllowMsgSchedules)
		}},
	{CodeConflict, Refused, "discard_new_per_subject", "discard_new_per_subject needs discard: new and a max_msgs_per_subject", "Set both, or remove it.",
		func(s *Stream) bool {
			return s.DiscardNewPerSubject && (s.Discard != DiscardNew || s.MaxMsgsPerSubject <= 0)
		}},
	{CodeConflict, RefusedOnWrite, "allow_msg_counter", "allow_msg_counter excludes discard: new, and so sealed", "Use discard: old, and do not seal the stream.",
		func(s *Stream) bool { return s.AllowMsgCounter && (s.Discard == DiscardNew || s.Sealed) }},
	{CodeConflict, RefusedOnWrite, "allow_msg_counter", "allow_msg_counter excludes allow_msg_ttl, subject_delete_marker_ttl and allow_msg_schedules", "Keep counters in a stream of their own.",
		func(s *Stream) bool {
			return s.AllowMsgCounter && (s.AllowMsgTTL || s.SubjectDeleteMarkerTTL > 0 || s.AllowMsgSchedules)
		}},
	{CodeConflict, Refused, "allow_msg_counter", "allow_msg_counter needs retention: limits", "Keep counters in a stream of their own.",
		func(s *Stream) bool { return s.AllowMsgCounter && !s.keepsByLimits() }},
	{CodeConflict, RefusedOnWrite, "allow_msg_schedules", "allow_msg_schedules excludes discard: new, and so sealed", "Use discard: old, and do not seal the stream.",
		func(s *Stream) bool { return s.AllowMsgSchedules && (s.Discard == DiscardNew || s.Sealed) }},
	{CodeConflict, Refused, "allow_msg_schedules", "allow_msg_schedules excludes mirror and sources", "Keep schedules in a stream that copies nothing.",
		func(s *Stream) bool { return s.AllowMsgSchedules && !s.primary() }},
	{CodeConflict, Refused, "persist_mode", "persist_mode: async needs file storage, one replica and no allow_atomic", "Remove persist_mode, or meet all three.",
		func(s *Stream) bool {
			return s.PersistMode == "async" && (s.Storage == StorageMemory || s.Replicas > 1 || s.AllowAtomic)
		}},
	{CodeConflict, RefusedOnWrite, "mirror_direct", "mirror_direct needs a mirror", "Remove it.",
		func(s *Stream) bool { return s.MirrorDirect && s.Mirror == nil }},
	notOnMirror("subjects", func(s *Stream) bool { return len(s.Subjects) > 0 }),
	notOnMirror("sources", func(s *Stream) bool { return len(s.Sources) > 0 }),
	notOnMirror("first_seq", func(s *Stream) bool { return s.FirstSeq > 0 }),
	notOnMirror("subject_delete_marker_ttl", func(s *Stream) bool { return s.SubjectDeleteMarkerTTL > 0 }),
	notOnMirror("allow_msg_counter", func(s *Stream) bool { return s.AllowMsgCounter }),
	notOnMirror("allow_atomic", func(s *Stream) bool { return s.AllowAtomic }),
	notOnMirror("allow_batched", func(s *Stream) bool { return s.AllowBatched }),
}

func notOnMirror(field string, set func(*Stream) bool) rule[*Stream] {
	return rule[*Stream]{CodeConflict, Refused, field, "a mirror cannot have " + field, "Remove it, or copy with sources in place of mirror.",
		func(s *Stream) bool { return s.Mirror != nil && set(s) }}
}

func (s *Stream) primary() bool { return s.Mirror == nil && len(s.Sources) == 0 }

func (s *Stream) keepsByLimits() bool { return cmp.Or(s.Retention, RetentionLimits) == RetentionLimits }

// Captured returns the subjects that the stream listens on, its default included.
func (s *Stream) Captured() []string {
	if len(s.Subjects) == 0 && s.primary() {
		return []string{s.Name}
	}
	return s.Subjects
}

// CheckStream returns what is wrong with a stream config taken alone, as declared or as a baseline.
// That a stream cannot be created sealed is left to the planner, which knows whether it exists.
func CheckStream(s *Stream) []Problem {
	var ps problems
	ps.checkName(at("name"), s.Name)
	ps.checkProse(s.Description, s.Metadata)
	ps.checkValues(StreamTable, s)
	applyRules(&ps, streamRules, s, StreamTable, s, nil)
	if ps.checkFilters(CodeSubject, "subjects", s.Subjects) {
		ps.checkSubjects(s)
	}
	ps.checkOrigins(s)
	if t := s.SubjectTransform; t != nil {
		ps.checkTransform(at("subject_transform"), *t)
	}
	if s.Republish != nil {
		ps.checkRepublish(s)
	}
	return ps
}

// The server answers requests on these subjects itself, so a stream may listen only if it stays silent.
var reservedSubjects = []struct{ filter, except string }{
	{"$JS.>", "$JS.EVENT.>"}, {"$JSC.>", ""}, {"$NRG.>", ""}, {"$SYS.>", "$SYS.ACCOUNT.>"},
}

func (ps *problems) checkSubjects(s *Stream) {
	for i, captured := range s.Subjects {
		if captured == ">" && s.Replicas > 1 {
			ps.add(CodeSubject, Refused, at("subjects").item(i), "a stream that captures every subject can have only one replica", "", "Narrow the subject.")
		}
		for _, reserved := range reservedSubjects {
			if !s.NoAck && subject.Overlap(captured, reserved.filter) && !subject.Contains(reserved.except, captured) {
				ps.add(CodeSubject, Refused, at("subjects").item(i), "one of subjects overlaps the server's own "+reserved.filter, strconv.Quote(captured),
					"Start it with a literal token of your own, or set no_ack: true and go without publish acknowledgments.")
				break
			}
		}
	}
	if i, j, found := firstOverlap(s.Subjects, subject.Overlap); found {
		ps.add(CodeSubject, Refused, at("subjects").item(j), "two of subjects overlap", quotePair(s.Subjects[i], s.Subjects[j]), "Keep one subject that covers both.")
	}
}

func (ps *problems) checkRepublish(s *Stream) {
	r := s.Republish
	if r.Dest == "" {
		ps.add(CodeTransform, Tolerated, at("republish"), "republish has no dest", "", "Name the subject to republish on.")
		return
	}
	if ps.checkTransform(at("republish"), Transform{Src: r.Src, Dest: r.Dest}) && overlapsAny(s.Captured(), r.Dest) {
		ps.add(CodeDeliveryCycle, Refused, at("republish").key("dest"), "republish.dest overlaps the stream's own subjects", strconv.Quote(r.Dest), "Republish under another prefix.")
	}
}
