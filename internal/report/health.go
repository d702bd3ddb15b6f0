package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

var causes = map[live.Cause]string{
	live.OriginAbsent:    "its origin does not exist",
	live.OriginRefuses:   "its origin refuses to serve it, for a limit on consumers or a filter",
	live.NeverAnswered:   "its origin has never answered; check the domain or prefix, the import of the consumer API, and the leaf link",
	live.Silent:          "nothing arrives; the link is down, the origin was deleted, or the delivery subject is not imported",
	live.FlowControl:     "flow control gets no reply; check the import of $JS.FC subjects, and the link's denies",
	live.CopyFull:        "it is full, and refuses more",
	live.NotAdvancing:    "it is behind and does not advance; it may be full, or a message too large for it, or flow control not imported",
	live.OriginRestarted: "its origin was made again with lower sequences, which it skips",
	live.TooEarly:        "it has not been heard from for a moment",
}

// Copy is the health of one mirror or source.
type Copy struct {
	ID     string      `json:"id"`
	Origin string      `json:"origin"`
	Health live.Health `json:"health"`
	Lag    uint64      `json:"lag"`
	Cause  live.Cause  `json:"cause"`
	Reason string      `json:"reason"`
}

// copies returns the health of every declared copy that exists. Earlier is an observation from some seconds before, or nil.
func copies(p *plan.Plan, earlier *live.Observation) []Copy {
	all := []Copy{}
	for _, row := range p.Where(func(r *plan.Row) bool {
		return r.ID.IsStream() && r.Object != nil && r.Old != nil && len(r.Old.Origins()) > 0
	}) {
		var before *live.Stream
		if earlier != nil && earlier.Stream(row.ID.Stream()).State == live.Present {
			before = earlier.Stream(row.ID.Stream())
		}
		for _, h := range p.Observation.Health(row.ID.Stream(), before) {
			all = append(all, Copy{ID: row.ID.String(), Origin: h.Origin, Health: h.Health, Lag: h.Lag, Cause: h.Cause, Reason: causes[h.Cause]})
		}
	}
	slices.SortStableFunc(all, func(a, b Copy) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Origin, b.Origin)) })
	return all
}

func (c Copy) line() string {
	return fmt.Sprintf("%s from %s: %s: %s", text.Printable(c.ID), text.Word(c.Origin), c.Health, c.Reason)
}

func deadCopies(all []Copy) []string {
	return distinct(all, func(c Copy) string {
		if c.Health.Dead() {
			return c.line()
		}
		return ""
	})
}

func copyWarnings(summary string, lines []string) []Notice {
	if len(lines) == 0 {
		return nil
	}
	return []Notice{{Summary: summary, Detail: "  " + strings.Join(lines, "\n  ") + "\n\nThe server accepts a copy that can never work. inspect --flow shows when it does."}}
}
