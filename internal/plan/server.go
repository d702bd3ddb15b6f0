package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// serverVersion is the oldest release that the server running JetStream can be.
func serverVersion(s *live.Snapshot) topology.Version {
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
	if row.Verdict == MigrationRequired {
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
	target := p.Snapshot.Target
	return !target.Remote && (target.Cluster == "" || target.Cluster == target.Server)
}

// checkOrigins judges what a new mirror or source does to the stream that it copies.
func (p *Plan) checkOrigins(row *Row) {
	have, want := row.streams()
	if want == nil {
		return
	}
	var before []topology.Source
	if have != nil {
		before = have.Origins()
	}
	for _, source := range want.Origins() {
		if origin := p.resultingStream(source.Name); source.External == nil && origin != nil &&
			want.MaxMsgSize > 0 && want.MaxMsgSize < origin.MaxMsgSize {
			row.block("max_msg_size is below that of its origin "+source.Name, "Make it at least as large as the origin's.")
		}
	}
	for _, source := range sourcesNotIn(want.Origins(), before) {
		if source.External != nil {
			row.guard(Guard{Kind: SourceChange, Risk: Uncountable,
				Effect: "origin " + source.Name + " is in another account or domain, and if it is a workqueue the copy drains it"})
			continue
		}
		seen, origin := p.Snapshot.Stream(source.Name), p.resultingStream(source.Name)
		switch {
		case !seen.Known():
			row.unobserved("its origin "+source.Name, seen.Observation)
		case origin == nil:
			row.note("Its origin %s does not exist. The server accepts that, and copies nothing until it does.", source.Name)
		case origin.Retention == topology.RetentionWorkQueue:
			row.guard(Guard{Kind: SourceChange, Risk: Drained, Origin: source.Name, Effect: "copying drains the workqueue " + source.Name})
		case slices.ContainsFunc(before, func(s topology.Source) bool { return s.Name == source.Name }):
			row.guard(Guard{Kind: SourceChange, Risk: Repeated, Origin: source.Name,
				Effect: "the server takes the entry for a new source, and copies " + source.Name + " again"})
		}
	}
}
