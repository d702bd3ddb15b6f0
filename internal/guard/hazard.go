package guard

import "github.com/natscontract/terraform-provider-natscontract/internal/topology"

// A hazard is a state of a stream and one of its readers, not an edit. It needs its guard when it holds after the apply
// and did not before, on whichever of the two rows brings it about: the reader's if both do.

// copyHazard holds where a local origin with a property is copied.
func copyHazard(origin func(*topology.Stream) bool) func(Change, Estate) []Link {
	return func(c Change, estate Estate) []Link {
		links := linksTo(c, c.AddedOrigins(), func(s topology.Source) bool { return s.External == nil && estate.Stream(s.Name).everHas(origin) })
		if !c.ID.IsStream() || !c.gains(origin) {
			return links
		}
		for _, copied := range estate.Copies(c.New.Name) {
			links = append(links, linksTo(copied, copied.KeptOrigins(), func(s topology.Source) bool { return s.External == nil && s.Name == c.New.Name })...)
		}
		return links
	}
}

// consumerHazard holds where a stream with a property has a consumer with a property. A stream that the apply
// creates holds nothing yet, and is spared; so is a new consumer, unless it can harm what is stored.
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
		case has(c.NewConsumer) && !has(c.OldConsumer) && (c.OldConsumer != nil || evenIfNew) && c.everHas(stream):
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
