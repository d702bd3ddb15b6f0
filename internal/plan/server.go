package plan

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// serverVersion is the oldest release that the server running JetStream can be.
func serverVersion(s *live.Observation) topology.Version {
	connected, _ := topology.ParseVersion(s.Target.ServerVersion)
	if s.Account.State != live.Present {
		return connected
	}
	oldest, next := topology.VersionOfLevel(s.Account.APILevel), topology.VersionOfLevel(s.Account.APILevel+1)
	if oldest.Before(connected) && (connected.Before(next) || next == oldest) {
		return connected
	}
	return oldest
}

// A lone server reports a replica group too, under no cluster name or, as a leaf node, under its own name.
func clustered(c live.Cluster) bool { return c.Followers > 0 || c.Name != "" && c.Name != c.Leader }

// checkServer blocks a write that this server would refuse, or accept and not honour.
func (p *Plan) checkServer(row *Row) {
	if row.Action == Delete {
		return
	}
	for _, needed := range []topology.Version{p.Request.Definitions.MinimumServer, topology.V2_11} {
		if p.server != (topology.Version{}) && p.server.Before(needed) {
			row.block("it needs server "+needed.String()+" or newer", "Upgrade the server.")
			return
		}
	}
	if row.Want == nil {
		return
	}
	var problems []topology.Problem
	if p.server != (topology.Version{}) {
		problems = topology.CheckVersion(row.Want, p.server)
	}
	// Ignored fields take their live values, so the result can break rules that the contract alone keeps.
	if have, want := row.streams(); want != nil {
		problems = append(problems, topology.CheckStream(want)...)
		if want.Sealed && want.SubjectDeleteMarkerTTL > 0 {
			row.block("the server refuses every later change to a sealed stream that has subject_delete_marker_ttl", "Remove subject_delete_marker_ttl, and declare allow_msg_ttl: true.")
		}
		if want.Replicas > 1 && (have == nil || want.Replicas > have.Replicas) && p.alone(row) {
			row.block("more than one replica needs a cluster, and this server is not in one",
				"Use one replica here; an entry under environments can set it for one deployment.")
		}
	} else if stream := p.resultingStream(row.ID.Parent); stream != nil {
		_, want := row.consumers()
		problems = append(problems, topology.CheckConsumer(want, stream)...)
	}
	blockFor(row, problems)
}

func blockFor(row *Row, problems []topology.Problem) {
	// A migration changes the object beyond what these rules can judge.
	if row.Verdict == verdict.MigrationRequired {
		return
	}
	for _, problem := range problems {
		if problem.Severity != topology.Tolerated {
			problem = problem.For(row.ID.Kind)
			row.block(problem.Cause, problem.Fix)
		}
	}
}

// alone reports whether JetStream is known to run on a single server.
func (p *Plan) alone(row *Row) bool {
	if row.Action == Update {
		return !clustered(row.Live.Cluster)
	}
	target := p.Observation.Target
	return !target.Remote && (target.Cluster == "" || target.Cluster == target.Server)
}
