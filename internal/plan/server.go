package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// envelope allows for what surrounds a config or value in its request, and for the defaults that may be noted in it.
const envelope = 128

// proposal is what a row would send, judged on its own.
type proposal struct {
	bodyBytes int
	unsent    error
	problems  []topology.Problem
}

// propose runs for many rows at once, so it only reads the plan.
func (p *Plan) propose(row *Row) (proposed proposal) {
	body, err := wholeStep(row).Body(row.Live)
	if proposed.bodyBytes, proposed.unsent = len(body), err; row.Action == topology.Delete || row.Key != nil {
		return proposed
	}
	proposed.problems = topology.CheckVersion(row.Resolution.Want, p.server)
	// Ignored fields take their live values, so the result can break rules that the contract alone keeps.
	if row.ID.IsStream() {
		proposed.problems = append(proposed.problems, topology.CheckStream(row.New)...)
	} else if row.New != nil {
		proposed.problems = append(proposed.problems, topology.CheckConsumer(row.NewConsumer, row.New)...)
	}
	return proposed
}

// checkServer refuses a write that this server would refuse, or accept and not honour.
func (p *planner) checkServer(row *Row, proposed proposal) {
	// The account's reply gives its limits, and the server's version.
	p.require(row, p.Observation.Account.Status, reason.AccountUnread)
	if row.Key != nil {
		checkKey(row)
	}
	if row.Action == topology.Delete {
		return
	}
	for _, needed := range []topology.Version{p.Request.Definitions.MinimumServer, topology.V2_11} {
		if p.server != (topology.Version{}) && p.server.Before(needed) {
			row.refuse(reason.ServerTooOld.With(needed.String()))
			return
		}
	}
	if proposed.unsent != nil {
		row.refuse(reason.InvalidConfig.With(proposed.unsent.Error()))
	} else if limit := p.Observation.Target.MaxPayload; limit > 0 && int64(proposed.bodyBytes+len(row.ID.Parent)+envelope) > limit {
		row.refuse(reason.RequestTooLarge)
	}
	if row.refuseInvalid(proposed.problems...); row.ID.IsStream() {
		p.checkStream(row)
	}
	// A filter that its stream no longer feeds may be draining a backlog. A new one is a slip.
	unfed := slices.ContainsFunc(proposed.problems, func(p topology.Problem) bool { return p.Code == topology.CodeFilterStream })
	if unfed && row.PlacesInterest() && !row.Vanished {
		row.refuse(reason.FilterUnfed)
	}
}

func (p *planner) checkStream(row *Row) {
	want, target := row.New, p.Observation.Target
	if want.Sealed && row.Old == nil {
		row.refuse(reason.CreatedSealed)
	}
	if want.Sealed && want.SubjectDeleteMarkerTTL > 0 {
		row.refuse(reason.SealedWithMarkers)
	}
	alone := !row.Cluster.Clustered()
	if row.Old == nil {
		alone = !target.Remote && (target.Cluster == "" || target.Cluster == target.Server)
	}
	if alone && want.Replicas > 1 && (row.Old == nil || want.Replicas > row.Old.Replicas) {
		row.refuse(reason.NoCluster)
	}
}
