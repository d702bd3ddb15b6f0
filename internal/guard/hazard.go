package guard

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// A hazard is a state of a stream and one of its readers, not an edit. It needs its guard when it holds after the apply
// and did not before, on whichever of the two rows brings it about: the reader's if both do.

// copyHazard holds where a copy and its local origin have a property together. Worsens says whether a change of a
// stream can bring that about for its copies, which are then looked for.
func copyHazard(property func(origin, copied *topology.Stream, server topology.Version) bool, worsens func(Change) bool, evenIfNew bool) func(Change, Estate) []Link {
	return func(c Change, estate Estate) []Link {
		if !c.ID.IsStream() || c.New == nil {
			return nil
		}
		holds := func(origin, copied *topology.Stream) bool { return origin != nil && property(origin, copied, c.Server) }
		links := linksTo(c, c.AddedOrigins(), local(estate, func(origin Change) bool {
			// The copy may be written before its origin is.
			return evenIfNew && (holds(origin.Old, c.New) || holds(origin.New, c.New))
		}))
		links = append(links, linksTo(c, c.KeptOrigins(), local(estate, func(origin Change) bool {
			return holds(origin.New, c.New) && !holds(origin.New, c.Old) && !holds(origin.Old, c.Old)
		}))...)
		if !worsens(c) {
			return links
		}
		return append(links, keptCopies(c, estate, func(copied Change) bool {
			return holds(c.New, copied.New) && holds(c.New, copied.Old) && !holds(c.Old, copied.Old)
		})...)
	}
}

func bornOrAlters(f *topology.Field) func(Change) bool {
	return func(c Change) bool { return c.Old == nil || c.Alters(f) }
}

// restartedUnder holds where a stream is created under a copy that has a position in an earlier one of that name.
func restartedUnder(c Change, estate Estate) []Link {
	if !c.ID.IsStream() || c.Action != topology.Create {
		return nil
	}
	return keptCopies(c, estate, func(copied Change) bool {
		return copied.Used && (copied.New.Mirror != nil || c.Server.Before(topology.V2_15))
	})
}

// copiedAgain holds where a new entry brings messages that an old one brought: it is that entry edited, which the server
// takes for a new source, or another road from the same stream. A workqueue has nothing to repeat.
func copiedAgain(c Change, estate Estate) []Link {
	if c.Old == nil {
		return nil
	}
	return linksTo(c, c.AddedOrigins(), func(s topology.Source) bool {
		if isRemote(s) || len(c.Old.Origins()) == 0 || estate.Stream(s.Name).everHas(isWorkQueue) {
			return false
		}
		copied := upstream(c.Old.Origins(), estate)
		return slices.ContainsFunc(upstream([]topology.Source{s}, estate), func(name string) bool { return slices.Contains(copied, name) })
	})
}

// upstream returns the local origins of some entries, and theirs in turn.
func upstream(entries []topology.Source, estate Estate) (names []string) {
	for entries = slices.Clone(entries); len(entries) > 0; entries = entries[1:] {
		if s := entries[0]; !isRemote(s) && !slices.Contains(names, s.Name) {
			if names = append(names, s.Name); estate.Stream(s.Name).Old != nil {
				entries = append(entries, estate.Stream(s.Name).Old.Origins()...)
			}
		}
	}
	return names
}

// refilledUnder holds where a copy is created under copies of an earlier one of its name, which get its origins' history again.
func refilledUnder(c Change, estate Estate) (links []Link) {
	if !c.ID.IsStream() || c.Action != topology.Create || len(c.AddedOrigins()) == 0 {
		return nil
	}
	for _, kept := range keptCopies(c, estate, func(copied Change) bool { return copied.Used }) {
		for _, origin := range linksTo(c, c.AddedOrigins(), local(estate, func(origin Change) bool { return origin.Old != nil })) {
			links = append(links, Link{Stream: origin.Stream, Reader: kept.Reader})
		}
	}
	return links
}

// keptCopies returns the links to those streams that copy a stream both before and after, and pass a test.
func keptCopies(c Change, estate Estate, keep func(copied Change) bool) (links []Link) {
	for _, copied := range estate.Copies(c.New.Name) {
		links = append(links, linksTo(copied, copied.KeptOrigins(), func(s topology.Source) bool { return !isRemote(s) && s.Name == c.New.Name && keep(copied) })...)
	}
	return links
}

// local turns a test of an origin into one of a mirror or source entry, which fails for a remote origin.
func local(estate Estate, test func(origin Change) bool) func(topology.Source) bool {
	return func(s topology.Source) bool { return !isRemote(s) && test(estate.Stream(s.Name)) }
}

func drains(origin, _ *topology.Stream, _ topology.Version) bool { return isWorkQueue(origin) }

// sourceHeader allows for the header that the server adds to a sourced message.
const sourceHeader = 512

// largestCopied returns the size, in its origin, of the largest message that a copy with a max_msg_size is sure to take.
func largestCopied(copied *topology.Stream) int64 {
	if copied.Mirror == nil {
		return copied.MaxMsgSize - sourceHeader
	}
	return copied.MaxMsgSize
}

func takesSmallerMessages(origin, copied *topology.Stream, _ topology.Version) bool {
	return copied.MaxMsgSize > 0 && (origin.MaxMsgSize <= 0 || origin.MaxMsgSize > largestCopied(copied))
}

// meetsOlderMessages holds where a new copy has room for all that its origin takes now. The origin may hold larger
// messages, from before its limit was set.
func meetsOlderMessages(c Change, estate Estate) []Link {
	return linksTo(c, c.AddedOrigins(), local(estate, func(origin Change) bool {
		return origin.Old != nil && c.New.MaxMsgSize > 0 &&
			!origin.everHas(func(s *topology.Stream) bool { return takesSmallerMessages(s, c.New, c.Server) })
	}))
}

func refusesRollups(origin, copied *topology.Stream, server topology.Version) bool {
	// From 2.12 a mirror with replicas stores a rollup whatever its config says.
	holdsRollups := origin.AllowRollup || origin.Mirror != nil && origin.Replicas > 1 && !server.Before(topology.V2_12)
	return server.Before(topology.V2_14) && holdsRollups && !copied.AllowRollup
}

func mayBeginToHoldRollups(c Change) bool {
	return bornOrAlters(stream.AllowRollup)(c) || c.New.Mirror != nil && c.Alters(stream.Replicas)
}

func remembersIDsLonger(origin, copied *topology.Stream, _ topology.Version) bool {
	return copied.Mirror == nil && copied.DuplicateWindow > origin.DuplicateWindow && !isStore(copied)
}

// dropsWhenFull holds where a full copy loses what it refuses. A mirror goes on to the next message, and before
// 2.14 an origin that removes what it has delivered does not wait for a source either.
func dropsWhenFull(origin, copied *topology.Stream, server topology.Version) bool {
	return RefusesWhenFull(copied) && (copied.Mirror != nil || server.Before(topology.V2_14) && !origin.Retains(topology.RetentionLimits))
}

// isStore reports whether a stream backs a bucket or object store, whose clients send no message ids.
func isStore(s *topology.Stream) bool { return topology.IDOfStream(s.Name).Kind != topology.KindStream }

// consumerHazard holds where a stream with a property has a consumer with a property. A stream that the apply
// creates holds nothing yet, and is spared; so is a new consumer, unless it can harm what is stored. One that
// was meant to vanish at a restart was approved when it was first made.
func consumerHazard(stream func(*topology.Stream) bool, consumer func(*topology.Consumer) bool, evenIfNew bool) func(Change, Estate) []Link {
	has := func(config *topology.Consumer) bool { return config != nil && consumer(config) }
	return func(c Change, estate Estate) (links []Link) {
		switch {
		case c.Old == nil:
		case c.ID.IsStream() && c.gains(stream):
			for _, reader := range estate.Consumers(c.New.Name) {
				if has(reader.OldConsumer) && has(reader.NewConsumer) {
					links = append(links, Link{Stream: c.New.Name, Reader: reader.ID})
				}
			}
		case has(c.NewConsumer) && !has(c.OldConsumer) && (c.OldConsumer != nil || evenIfNew && (c.Vanished || !c.Managed)) && c.everHas(stream):
			links = append(links, Link{Stream: c.Old.Name, Reader: c.ID})
		}
		return links
	}
}

// foreignRollups holds where a stream that has messages honours the rollups that it copies.
func foreignRollups(c Change, _ Estate) []Link {
	if !c.ID.IsStream() || c.Old == nil || c.New == nil || !c.New.AllowRollup {
		return nil
	}
	if c.Old.AllowRollup {
		return linksTo(c, c.AddedOrigins(), anySource)
	}
	return linksTo(c, c.New.Origins(), anySource)
}

func (c Change) gains(property func(*topology.Stream) bool) bool {
	return c.New != nil && property(c.New) && (c.Old == nil || !property(c.Old))
}

// everHas also looks at the stream as it was, since a reader may be written before its stream is.
func (c Change) everHas(property func(*topology.Stream) bool) bool {
	return c.New != nil && property(c.New) || c.Old != nil && property(c.Old)
}

func linksTo(copied Change, origins []topology.Source, keep func(topology.Source) bool) (links []Link) {
	for _, origin := range origins {
		if keep(origin) {
			links = append(links, Link{Stream: origin.Name, Reader: copied.ID})
		}
	}
	return links
}

func anySource(topology.Source) bool { return true }

func isRemote(s topology.Source) bool { return s.External != nil }

func isWorkQueue(s *topology.Stream) bool { return s.Retains(topology.RetentionWorkQueue) }

func isInterest(s *topology.Stream) bool { return s.Retains(topology.RetentionInterest) }
