package guard

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// A plan cannot read an origin in another account or domain, so it goes by what the definitions say of one.

// declaredOrigin returns what is declared of the remote origin of a stream's entry, or nil if not its retention.
func declaredOrigin(c Change, s topology.Source, estate Estate) *topology.RemoteOrigin {
	if origin := estate.Declared(c.ID).RemoteOrigin(s); origin != nil && origin.Retention != "" {
		return origin
	}
	return nil
}

// keepsWhatIsCopied reports whether a remote origin is declared, and not as a workqueue.
func keepsWhatIsCopied(origin *topology.RemoteOrigin) bool {
	return origin != nil && origin.Retention != topology.RetentionWorkQueue
}

// mayDrainRemote holds where a new entry's remote origin is a workqueue, or may be one.
func mayDrainRemote(c Change, estate Estate) []Link {
	return linksTo(c, c.AddedOrigins(), func(s topology.Source) bool { return isRemote(s) && !keepsWhatIsCopied(declaredOrigin(c, s, estate)) })
}

// mayMissRemote holds where a new entry has any of the hazards whose cost is counted on a local origin.
func mayMissRemote(c Change, estate Estate) []Link {
	return linksTo(c, c.AddedOrigins(), func(s topology.Source) bool {
		declared := declaredOrigin(c, s, estate)
		if !keepsWhatIsCopied(declared) {
			return false
		}
		// A copy can hold rollups whatever its config says, by a rule of its own server.
		origin := &topology.Stream{Retention: declared.Retention, AllowRollup: declared.AllowRollup || declared.IsCopy}
		startPassed := c.Old != nil && s.OptStartSeq == 0 && !s.OptStartTime.IsZero()
		rewinds := s.Consumer != nil && !slices.Contains(declared.Consumers, s.Consumer.Name)
		return c.New.MaxMsgSize > 0 || dropsWhenFull(origin, c.New, c.Server) || refusesRollups(origin, c.New, c.Server) ||
			c.New.Mirror != nil && isInterest(c.New) || startPassed || rewinds || mayRepeatRemote(c, declared, estate)
	})
}

// mayRepeatRemote reports whether an old entry can have brought the messages of a new one. Nothing says where a remote
// stream's own origins lead, so only distinct streams that copy nothing are known to be apart.
func mayRepeatRemote(c Change, added *topology.RemoteOrigin, estate Estate) bool {
	return c.Old != nil && slices.ContainsFunc(c.Old.Origins(), func(s topology.Source) bool {
		if !isRemote(s) {
			old := estate.Stream(s.Name).Old
			return added.IsCopy || old == nil || len(old.Origins()) > 0
		}
		old := declaredOrigin(c, s, estate)
		return added.IsCopy || old == nil || old.IsCopy || old.Binding == added.Binding && old.Name == added.Name
	})
}

// deduplicatesRemote holds where a new entry's history passes a window of message ids. Before 2.12 a copy has one even without a setting.
func deduplicatesRemote(c Change, estate Estate) []Link {
	return linksTo(c, c.AddedOrigins(), func(s topology.Source) bool {
		return keepsWhatIsCopied(declaredOrigin(c, s, estate)) && !isStore(&topology.Stream{Name: s.Name}) && (c.New.DuplicateWindow > 0 || c.Server.Before(topology.V2_12))
	})
}
