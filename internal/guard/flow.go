package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// cutOff returns the consumers and copies, anyone's, that stop getting subjects which they got. A stream that this
// topology does not declare is named for all its readers, since our roles may not list those.
func cutOff(c Change, estate Estate) (links []Link) {
	if !c.ID.IsStream() || c.Old == nil ||
		c.New != nil && !c.CapturesLess() && len(c.DroppedOrigins()) == 0 && !c.Alters(stream.SubjectTransform, stream.Republish, stream.Sealed) {
		return nil
	}
	estate.Flow().Downstream(c.Old, c.New, func(via flow.Edge, shifts []flow.Shift) (carriesOn bool) {
		reached := estate.Stream(via.To.Name)
		if via.From != nil {
			copies := slices.ContainsFunc(reached.KeptOrigins(), func(s topology.Source) bool { return s.Name == via.From.Name })
			if reached.New == nil || !copies && !via.Republished {
				return false
			}
			declared := estate.Declared(reached.ID) != nil
			if !declared || slices.ContainsFunc(shifts, func(s flow.Shift) bool { return s.Now == "" }) {
				links = append(links, Link{Stream: c.Old.Name, Reader: reached.ID})
			}
			if !declared {
				return true
			}
		}
		if reached.New == nil { // Its consumers are deleted with it.
			return true
		}
		for _, reader := range estate.Consumers(via.To.Name) {
			if old, next := reader.OldConsumer, reader.NewConsumer; old != nil && next != nil &&
				slices.ContainsFunc(shifts, func(s flow.Shift) bool { return s.Cuts(old.Delivers(), next.Delivers()) }) {
				links = append(links, Link{Stream: c.Old.Name, Reader: reader.ID})
			}
		}
		return true
	})
	return links
}

// turnsAwayCopies holds where a copy's own limits come to refuse what its origins send.
func turnsAwayCopies(c Change, _ Estate) []Link {
	return linksTo(c, c.KeptOrigins(), func(topology.Source) bool { return refusesSooner(c) || Tightens(stream.MaxMsgSize)(c) })
}

// readersOfStarved returns the consumers and copies downstream of the reader of each link.
func readersOfStarved(starved []Link, estate Estate) (links []Link) {
	for _, link := range starved {
		name := link.Reader.Stream()
		copied := estate.Stream(name)
		// A new copy has no readers yet. A stream that refuses a publish tells the publisher, so its readers miss
		// nothing that was acknowledged.
		if copied.Old == nil || len(copied.New.Origins()) == 0 {
			continue
		}
		affected := atStakeIn(copied)
		reached := copiesDownstream(name, affected, estate)
		for _, r := range reached {
			links = append(links, Link{Stream: name, Reader: r.ID})
		}
		for _, r := range append(reached, copied) {
			if estate.Declared(r.ID) == nil {
				continue
			}
			for _, reader := range estate.Consumers(r.New.Name) {
				if reader.OldConsumer != nil && reader.NewConsumer != nil && (r.ID != copied.ID || overlap(affected, reader.NewConsumer.Delivers())) {
					links = append(links, Link{Stream: name, Reader: reader.ID})
				}
			}
		}
	}
	return links
}

// atStakeIn returns the subjects of a copy that trouble with its origins can touch: those that they bring, or all where
// a copied message can remove another.
func atStakeIn(copied Change) []string {
	if copied.everHas(Evicts) || copied.everHas(func(s *topology.Stream) bool { return s.AllowRollup }) {
		return everything
	}
	arriving := brought(copied.New.Origins())
	return slices.Concat(copied.Old.Store(arriving), copied.New.Store(arriving))
}

// brought returns the subjects under which some entries can bring messages. A config does not show what an origin once
// captured, so it may hold any subject.
func brought(entries []topology.Source) (filters []string) {
	for _, entry := range entries {
		filters = append(filters, flow.Select(everything, entry.Selects())...)
	}
	return filters
}

var everything = []string{">"}

func overlap(filters, others []string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool { return subject.OverlapsAny(others, filter) })
}

// flooded returns the copies with limits, into which a stream passes on the backlog of a source.
func flooded(c Change, estate Estate) (links []Link) {
	hasHistory := func(s topology.Source) bool { return isRemote(s) || estate.Stream(s.Name).Old != nil }
	if !slices.ContainsFunc(c.Backlogged(), hasHistory) {
		return nil
	}
	for _, copied := range copiesDownstream(c.New.Name, c.New.Store(brought(c.Backlogged())), estate) {
		if Evicts(copied.New) || RefusesWhenFull(copied.New) {
			links = append(links, Link{Stream: copied.New.Name, Reader: copied.ID})
		}
	}
	return links
}

// crowded returns the streams that refuse messages once full, and that a stream's new subjects bring more: itself, and its copies.
func crowded(c Change, estate Estate) (links []Link) {
	if !c.Alters(stream.Subjects) || c.Old == nil || capturesAllOf(c.Old, c.New) {
		return nil
	}
	added := slices.DeleteFunc(slices.Clone(c.New.Subjects), func(s string) bool { return subject.Covers(c.Old.Subjects, s) })
	for _, reached := range append(copiesDownstream(c.New.Name, c.New.Store(added), estate), c) {
		if RefusesWhenFull(reached.New) {
			links = append(links, Link{Stream: c.New.Name, Reader: reached.ID})
		}
	}
	return links
}

// copiesDownstream returns the streams that copy some subjects of a stream, directly or not, both before and after the apply.
func copiesDownstream(name string, subjects []string, estate Estate) (copies []Change) {
	reached := []string{name}
	// Past the first copy the subjects may have been mapped, so any will do.
	for i := 0; i < len(reached); i, subjects = i+1, everything {
		for _, copied := range estate.Copies(reached[i]) {
			keeps := slices.ContainsFunc(copied.KeptOrigins(), func(s topology.Source) bool {
				return s.Name == reached[i] && !isRemote(s) && len(flow.Select(subjects, s.Selects())) > 0
			})
			if keeps && !slices.Contains(reached, copied.New.Name) {
				reached, copies = append(reached, copied.New.Name), append(copies, copied)
			}
		}
	}
	return copies
}

// refusesSooner reports whether a stream can refuse a publish for being full where before it took it.
func refusesSooner(c Change) bool {
	if c.Action != topology.Update || !c.ID.IsStream() || c.ID.Kind == topology.KindObjectStore {
		return false
	}
	before, after := refusalLimits(c.Old), refusalLimits(c.New)
	if c.Hardens() {
		before[2] = after[2]
	}
	// Acknowledgments no longer make room.
	if c.Alters(stream.Retention) && c.New.Retains(topology.RetentionLimits) {
		before = [3]int64{}
	}
	return tighterLimits(before, after)
}

func tighterLimits(before, after [3]int64) bool {
	return topology.Tighter(before[0], after[0]) || topology.Tighter(before[1], after[1]) || topology.Tighter(before[2], after[2])
}

// RefusesWhenFull reports whether a stream has a limit at which it takes no more messages.
func RefusesWhenFull(s *topology.Stream) bool { return refusalLimits(s) != [3]int64{} }

// refusalLimits returns the messages, bytes and messages on a subject at which a stream refuses more; none where it evicts.
func refusalLimits(s *topology.Stream) (limits [3]int64) {
	if s.Discard == topology.DiscardNew {
		limits = [3]int64{max(s.MaxMsgs, 0), max(s.MaxBytes, 0), 0}
	}
	if s.DiscardNewPerSubject {
		limits[2] = max(s.MaxMsgsPerSubject, 0)
	}
	return limits
}

// RepublishesLess reports whether a Core subscriber can miss what the stream republished.
func (c Change) RepublishesLess() bool {
	old, next := c.Old.Republish, c.New.Republish
	if old == nil || next == nil || next.HeadersOnly && !old.HeadersOnly {
		return old != nil
	}
	widened := subject.Contains(cmp.Or(next.Src, ">"), cmp.Or(old.Src, ">")) && !strings.ContainsAny(old.Dest, "*{$") &&
		topology.Transform{Src: next.Src, Dest: next.Dest}.Map(cmp.Or(old.Src, ">")) == old.Dest && !strings.ContainsAny(next.Dest, "*{$")
	return !widened && (old.Src != next.Src || old.Dest != next.Dest)
}

// Renames reports whether an edit of the transform can touch a subject that the stream took in before.
func (c Change) Renames() bool {
	arriving := slices.Concat(c.Old.Captured(), brought(c.Old.Origins()))
	touches := func(t *topology.Transform) bool { return t != nil && subject.OverlapsAny(arriving, cmp.Or(t.Src, ">")) }
	return touches(c.Old.SubjectTransform) || touches(c.New.SubjectTransform)
}

// RefusesPulls reports whether a pull that the consumer served can now be refused, or left waiting.
func (c Change) RefusesPulls() bool {
	old, next := c.OldConsumer, c.NewConsumer
	dropsGroup := slices.ContainsFunc(old.PriorityGroups, func(group string) bool { return !slices.Contains(next.PriorityGroups, group) })
	// The server keeps a pin that it has given out, whatever the policy becomes.
	return old.PriorityPolicy == "pinned_client" && next.PriorityPolicy != old.PriorityPolicy || next.PriorityPolicy != "" && (next.PriorityPolicy != old.PriorityPolicy || dropsGroup)
}

// outrunsCluster reports whether the stream takes up a feature that a server of its cluster may not know. Followers
// cannot be asked for their version, and one that is too old takes the stream offline.
func outrunsCluster(c Change) bool {
	if c.Action != topology.Update || !c.ID.IsStream() || !c.Cluster.Clustered() {
		return false
	}
	needed := c.New.NeedsServer()
	return c.Old.NeedsServer().Before(needed) && c.MinimumServer.Before(needed)
}
