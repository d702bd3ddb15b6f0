// Package compat compares two versions of a bundle, offline. The planner judges the topology, against a broker
// imagined to hold the old version; this package judges only what applications promise each other.
package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Options stand in for what a real plan learns from the broker and the resource.
type Options struct {
	// Server is the release to plan for; zero for the newest known.
	Server    topology.Version
	Retire    []topology.ID
	AdoptFrom []string
}

// Compare returns what changes from one bundle to the next.
func Compare(old, next *contract.Bundle, options Options) *report.Diff {
	options.Server = cmp.Or(options.Server, topology.V2_15)
	limits := []string{
		fmt.Sprintf("No broker was read. Rows assume a %d.%d cluster without account limits that holds exactly the old contracts, and external objects as declared.",
			options.Server.Major, options.Server.Minor),
		"Only terraform plan counts the messages at risk and gives approval tokens.",
	}
	var plans []*plan.Plan
	for _, pair := range deployments(old, next) {
		p := planAgainst(pair[0], pair[1], owners(old, pair[0].Binding), options)
		plans, limits = append(plans, p), append(limits, report.Sentences("", p.Unused...)...)
	}
	return report.NewDiff(plans, compareContracts(old, next, replanned(plans)), limits)
}

// AddEnvironment adds to the comparison of the base values what the comparison in one environment says besides.
func AddEnvironment(base *report.Diff, name string, environment *report.Diff) {
	identity := func(r report.DiffRow) [3]string { return [3]string{r.ID, string(r.Verdict), r.Reason} }
	rows, changes := map[[3]string]bool{}, map[report.ContractChange]bool{}
	for _, row := range base.Rows {
		rows[identity(row)] = true
	}
	for _, change := range base.Changes {
		changes[change] = true
	}
	for _, row := range environment.Rows {
		if !rows[identity(row)] {
			row.Reason = strings.TrimSuffix("in the environment "+name+": "+row.Reason, ": ")
			base.Rows = append(base.Rows, row)
			base.Counts[string(row.Verdict)]++
		}
	}
	for _, change := range environment.Changes {
		if !changes[change] {
			base.Changes = append(base.Changes, change)
			base.Counts[string(change.Compatibility)]++
		}
	}
	base.Changed, base.Breaking, base.Complete = base.Changed || environment.Changed, base.Breaking || environment.Breaking, base.Complete && environment.Complete
}

// deployments pairs the old and the new topology of each binding. One that a version lacks is empty there.
func deployments(old, next *contract.Bundle) [][2]*topology.Definitions {
	if a, b := old.Definitions, next.Definitions; a != nil && b != nil && (a.Binding == b.Binding || a.Binding == "" || b.Binding == "") {
		return [][2]*topology.Definitions{{a, b}}
	}
	var bindings []string
	for _, d := range slices.Concat(old.Deployments, next.Deployments) {
		bindings = append(bindings, d.Binding)
	}
	var pairs [][2]*topology.Definitions
	for _, binding := range slices.Compact(slices.Sorted(slices.Values(bindings))) {
		none := &topology.Definitions{Binding: binding}
		pairs = append(pairs, [2]*topology.Definitions{cmp.Or(old.Deployment(binding), none), cmp.Or(next.Deployment(binding), none)})
	}
	return pairs
}

// owners returns the contract that marks each object, selected or not.
func owners(bundle *contract.Bundle, binding string) map[topology.ID]string {
	marks := map[topology.ID]string{}
	for _, c := range bundle.Contracts {
		for _, o := range c.Objects {
			if o.Binding == binding && o.Authority == topology.ByContract {
				marks[o.ID] = c.ID
			}
		}
	}
	return marks
}

// replanned returns the contracts of which an object is created, changed or given up.
func replanned(plans []*plan.Plan) map[string]bool {
	contracts := map[string]bool{}
	for _, p := range plans {
		for _, row := range p.Rows {
			switch record := p.Request.Memory.Objects[row.ID]; {
			case row.Object != nil && row.Action != "":
				contracts[row.Object.Contract] = true
			case record != nil && (row.Object == nil || row.External()):
				contracts[record.Contract] = true
			}
		}
	}
	return contracts
}
