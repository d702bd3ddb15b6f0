package procedure

import "github.com/natscontract/terraform-provider-natscontract/internal/broker/live"

// CatchUp tells followers that gain on their leader from those whose lag only wavers or grows.
type CatchUp struct {
	lagging            int
	worstLag, bestGain uint64
	advances           uint64
}

// Progress takes the next look at a group, and returns a figure that moves only when its followers advance.
func (c *CatchUp) Progress(group live.Cluster) uint64 {
	if group.Lagging != c.lagging {
		*c = CatchUp{lagging: group.Lagging, advances: c.advances + 1}
	}
	// A follower's real lag can show later than its first.
	if c.worstLag = max(c.worstLag, group.Lag); c.worstLag-group.Lag > c.bestGain {
		c.bestGain = c.worstLag - group.Lag
		c.advances++
	}
	return c.advances
}
