package plan

import (
	"fmt"
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// addDigests gives each row that overwrites or needs approval its digest, and looks up its approval.
func (p *planner) addDigests() {
	memory, approvals := p.Request.Memory, p.Request.Approvals
	for _, row := range p.Rows {
		if row.Verdict != verdict.Update && !row.NeedsApproval() {
			continue
		}
		// What has vanished is known by when it was made, and a key by when its bucket was.
		record := memory.Of(row.ID)
		if holder := p.Observation.Object(row.ID); holder.State == live.Present {
			record.Created = memory.Created(row.ID, holder, p.server)
		}
		parts := []string{fmt.Sprint(history.PinOf(p.Observation.Target), row.Action, record.Created, record.Applied), row.ID.String(), p.fingerprint(row)}
		if row.Key != nil {
			parts = append(parts, string(row.Key.seed.Set), string(row.Key.seed.Fill))
		} else if row.Resolution.Want != nil {
			parts = append(parts, string(topology.Encode(row.Resolution.Want)))
		}
		// A guard's code stands for its risk too.
		cost := guard.Exact(0)
		for _, g := range row.Guards {
			if approvals.Destroy {
				row.destroyGuards = append(row.destroyGuards, history.Digest(g.Code, g.Stream, g.Reader.String()))
			} else {
				parts = append(parts, g.Code, g.Stream, g.Reader.String())
			}
			if g.Risk == guard.RemoteMessages {
				cost = guard.Unknown(g.Risk.Name)
			}
		}
		if m := row.Migration; m != nil {
			parts = append(parts, fmt.Sprint(m.Kind, m.Former, m.Readers, m.Pinned))
		}
		row.Digest = history.Digest(parts...)
		limit, approved := approvals.Limit(row.ID, row.Reviewed())
		row.Approved = row.NeedsApproval() && approved && guard.Within(cost, limit)
		row.Allowed = row.Verdict == verdict.GuardRequired && approvals.Allows(row.ID, row.Reviewed())
	}
}

// fingerprint identifies what a row would overwrite. It is empty where that was not observed.
func (p *Plan) fingerprint(row *Row) string {
	switch {
	case row.Key != nil && row.Status.Known():
		return strconv.FormatUint(row.Key.Revision, 10)
	case row.Live != nil:
		return p.Request.Memory.Fingerprint(row.ID, row.Live, p.server)
	default:
		return ""
	}
}

// Reviewed returns what a decision needs of the row.
func (r *Row) Reviewed() guard.Row {
	row := guard.Row{Verdict: r.Verdict, Action: r.Action, Digest: r.Digest, Guards: r.destroyGuards, Needs: r.Guards}
	if r.Migration != nil {
		row.Action, row.Resumes = topology.Migrate, r.Migration.Begun != nil
	}
	return row
}

// Review returns the plan as a decision takes it.
func (p *Plan) Review() guard.Review {
	review := make(guard.Review, len(p.Rows))
	for _, row := range p.Rows {
		if !row.External() {
			review[row.ID] = row.Reviewed()
		}
	}
	return review
}

// StaleSinceRefresh returns the objects that have changed on the broker since the memory last saw them.
func (p *Plan) StaleSinceRefresh() []topology.ID {
	return IDs(p.Where(func(row *Row) bool {
		before := p.Request.Memory.Seen[row.ID]
		if before == "" || row.Verdict == verdict.Held {
			return false
		}
		now := p.watched(row)
		return now != "" && now != before
	}))
}

// watched returns the fingerprint that a refresh keeps of a row. Writing to a key is ordinary traffic as
// long as it leaves the seed satisfied, so that has none.
func (p *Plan) watched(row *Row) string {
	if row.External() || row.UnderWay || row.Key != nil && row.Verdict == verdict.InSync {
		return ""
	}
	return p.fingerprint(row)
}
