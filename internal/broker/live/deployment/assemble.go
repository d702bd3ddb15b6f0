package deployment

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// Assemble joins the servers' reports, of which the first is that of the connected server. The gaps are no one server's.
func Assemble(at time.Time, reports []Report, gaps []Gap) *Deployment {
	d := &Deployment{Format: Format, ObservedAt: at.UTC().Truncate(time.Second), ConnectedTo: reports[0].Name, Entries: []Entry{}}
	reports = slices.SortedStableFunc(slices.Values(reports), func(a, b Report) int { return cmp.Compare(a.Name, b.Name) })
	d.Unseen = append(Silent(reports), gaps...)
	for _, r := range reports {
		r.Tags, r.FeatureFlags = sortedSet(r.Tags), sortedSet(r.FeatureFlags)
		d.Servers, d.Accounts, d.Unseen = append(d.Servers, r.Server), append(d.Accounts, r.Accounts...), append(d.Unseen, r.Gaps...)
	}
	d.Unseen = append(d.Unseen, accountGaps(d.Accounts)...)
	d.Clusters, d.Gateways, d.LeafLinks, d.Streams = clusters(reports), gateways(reports), leafLinks(reports), streams(reports)
	for _, l := range d.LeafLinks {
		if !l.Connected {
			d.Unseen = append(d.Unseen, Gap{Part: PartServer, Cause: Unreached, Reason: text.Word(l.Leaf) + " is not connected to its hub for account " + text.Word(l.LeafAccount)})
		}
	}
	d.Unseen = sortedBy(d.Unseen, func(g Gap) []string { return []string{string(g.Part), g.Name, g.Server, g.Reason} })
	return d
}

// Silent returns the servers and clusters that some report names, and that gave none themselves.
func Silent(reports []Report) []Gap {
	type thing struct {
		part Part
		name string
	}
	known := map[thing]bool{}
	for _, r := range reports {
		known[thing{PartServer, r.Name}], known[thing{PartCluster, r.Gateway}] = true, true
	}
	var gaps []Gap
	expect := func(t thing, gap Gap) {
		if !known[t] {
			gap.Part, gap.Cause = t.part, Unreached
			known[t], gaps = true, append(gaps, gap)
		}
	}
	for _, r := range reports {
		for _, end := range r.Leaves {
			expect(thing{PartServer, end.Peer}, Gap{Server: end.Peer,
				Reason: "it has a leaf link with " + text.Word(r.Name) + " and did not answer; a server answers across a leaf link only if the system account is linked too"})
		}
		for _, peer := range slices.Concat(r.Peers, r.JetStreamPeers) {
			expect(thing{PartServer, peer}, Gap{Server: peer, Reason: "it is a peer of " + text.Word(r.Name) + " and did not answer"})
		}
		for name := range r.Outbound {
			expect(thing{PartCluster, name}, Gap{Name: name, Reason: "it is a gateway of " + text.Word(r.Gateway) + " and none of its servers answered"})
		}
	}
	return gaps
}

// accountGaps lists each failed read of an account. An account need not be on every server, so its absence is
// listed only if no server has it.
func accountGaps(views []AccountView) []Gap {
	seen := map[string]bool{}
	for _, v := range views {
		seen[v.Name] = seen[v.Name] || v.Cause == ""
	}
	var gaps []Gap
	for _, v := range views {
		if v.Cause != "" && (!seen[v.Name] || !v.notHeld()) {
			gaps = append(gaps, Gap{Part: PartAccount, Name: v.Name, Server: v.Server, Cause: v.Cause, Reason: v.Reason})
		}
	}
	return gaps
}

func clusters(reports []Report) []Cluster {
	members := map[string][]string{}
	for _, r := range reports {
		if r.Cluster != "" {
			members[r.Cluster] = slices.Concat(members[r.Cluster], r.Peers, []string{r.Name})
		}
	}
	list := []Cluster{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		list = append(list, Cluster{Name: name, Servers: sortedSet(members[name])})
	}
	return list
}

func gateways(reports []Report) []Gateway {
	own, named := map[string][]Report{}, map[[2]string]bool{}
	for _, r := range reports {
		if r.Outbound != nil {
			own[r.Gateway] = append(own[r.Gateway], r)
		}
		for to := range r.Outbound {
			named[[2]string{r.Gateway, to}] = true
		}
	}
	var list []Gateway
	for pair := range named {
		down := slices.ContainsFunc(own[pair[0]], func(r Report) bool { return !r.Outbound[pair[1]] })
		list = append(list, Gateway{From: pair[0], To: pair[1], Connected: !down})
	}
	return sortedBy(list, func(g Gateway) []string { return []string{g.From, g.To} })
}

// streams joins replicas. Two servers without a cluster hold two streams, whatever their names.
func streams(reports []Report) []Stream {
	byPlace := map[[4]string]Stream{}
	for _, r := range reports {
		for _, replica := range r.Streams {
			place := [4]string{replica.Account, replica.Name, r.Domain, cmp.Or(r.Cluster, r.Name)}
			known := byPlace[place]
			replica.Domain, replica.Cluster, replica.Leader = r.Domain, r.Cluster, cmp.Or(known.Leader, replica.Leader)
			replica.Servers = sortedSet(slices.Concat(known.Servers, replica.Servers, []string{r.Name}))
			byPlace[place] = replica
		}
	}
	return sortedBy(slices.Collect(maps.Values(byPlace)), func(s Stream) []string {
		return []string{s.AccountName, s.Account, s.Name, s.Domain, s.Cluster, s.Servers[0]}
	})
}

func sortedSet(items []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(items)))...)
}

func sortedBy[T any](items []T, key func(T) []string) []T {
	slices.SortStableFunc(items, func(a, b T) int { return slices.Compare(key(a), key(b)) })
	return append([]T{}, items...)
}
