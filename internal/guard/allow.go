package guard

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Allowance is a standing approval: it passes every change of some kinds whose cost is within its bounds.
type Allowance struct {
	// Guards holds kinds of guard, or the codes of single ones.
	Guards []string
	// IDs matches the ids that it is for; nil for all.
	IDs *regexp.Regexp
	// MaxLost and MaxUnprocessed are nil where there is no such bound. With neither, nothing passes.
	MaxLost, MaxUnprocessed *uint64
}

// MatchIDs returns the expression for some patterns, in which * stands for any text and all else for itself.
func MatchIDs(patterns []string) *regexp.Regexp {
	alternatives := make([]string, len(patterns))
	for i, pattern := range patterns {
		alternatives[i] = strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	}
	return regexp.MustCompile("(?s)^(?:" + strings.Join(alternatives, "|") + ")$")
}

// Named reports whether a name is that of a kind of guard, or the code of one.
func Named(name string) bool {
	return slices.ContainsFunc(Table, func(g *Guard) bool { return g.named(name) })
}

func (g *Guard) named(name string) bool { return name == string(g.Kind) || name == g.Code }

// covers reports whether the allowance is for a row and all its guards. A migration is never covered, nor a cost that is unknown.
func (a Allowance) covers(id topology.ID, row Row) bool {
	return len(row.Needs) > 0 && row.Action != topology.Migrate && (a.IDs == nil || a.IDs.MatchString(norm.NFC.String(id.String()))) &&
		!slices.ContainsFunc(row.Needs, func(g Raised) bool { return g.Risk == RemoteMessages || !slices.ContainsFunc(a.Guards, g.named) })
}

func (a Allowance) bounds(loss Loss) bool {
	within := func(cost Cost, bound *uint64) bool { return cost.counted && (bound == nil || cost.messages <= *bound) }
	return (a.MaxLost != nil || a.MaxUnprocessed != nil) && within(loss.Total(), a.MaxLost) && within(loss.TotalUnprocessed(), a.MaxUnprocessed)
}

// Allows reports whether an allowance is for a row, whatever that costs.
func (a Approvals) Allows(id topology.ID, row Row) bool {
	return slices.ContainsFunc(a.Standing, func(rule Allowance) bool { return rule.covers(id, row) })
}

// AllowsAt reports whether an allowance is for a row, and bounds its loss.
func (a Approvals) AllowsAt(id topology.ID, row Row, loss Loss) bool {
	return slices.ContainsFunc(a.Standing, func(rule Allowance) bool { return rule.covers(id, row) && rule.bounds(loss) })
}
