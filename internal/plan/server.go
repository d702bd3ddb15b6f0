package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// envelope allows for what surrounds a config or value in its request, and for the defaults that may be noted in it.
const envelope = 128

// checkServer refuses a write that this server would refuse, or accept and not honour.
func (p *planner) checkServer(row *Row) {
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
	if body, err := wholeStep(row).Body(row.Live); err != nil {
		row.refuse(reason.InvalidConfig.With(err.Error()))
	} else if limit := p.Observation.Target.MaxPayload; limit > 0 && int64(len(body)+len(row.ID.Parent)+envelope) > limit {
		row.refuse(reason.RequestTooLarge)
	}
	if row.Key != nil {
		return
	}
	if p.server != (topology.Version{}) {
		row.refuseInvalid(topology.CheckVersion(row.Resolution.Want, p.server)...)
	}
	// Ignored fields take their live values, so the result can break rules that the contract alone keeps.
	if row.ID.IsStream() {
		row.refuseInvalid(topology.CheckStream(row.New)...)
		p.checkStream(row)
	} else if row.New != nil {
		problems := topology.CheckConsumer(row.NewConsumer, row.New)
		row.refuseInvalid(problems...)
		// A filter that its stream no longer feeds may be draining a backlog. A new one is a slip.
		if row.PlacesInterest() && !row.Vanished && slices.ContainsFunc(problems, func(p topology.Problem) bool { return p.Code == topology.CodeFilterStream }) {
			row.refuse(reason.FilterUnfed)
		}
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
