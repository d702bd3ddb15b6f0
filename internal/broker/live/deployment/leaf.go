package deployment

import (
	"cmp"
	"slices"
)

// leafLinks joins the two ends of each link, and adds the remotes that have no connection.
func leafLinks(reports []Report) []LeafLink {
	type ends struct{ leaf, hub []string }
	pairs, byName := map[[2]string]ends{}, map[string]Report{}
	var links []LeafLink
	for _, r := range reports {
		byName[r.Name] = r
		for _, end := range r.Leaves {
			if pair := [2]string{r.Name, end.Peer}; end.Spoke {
				pairs[pair] = ends{append(pairs[pair].leaf, end.Account), pairs[pair].hub}
			} else {
				pair = [2]string{end.Peer, r.Name}
				pairs[pair] = ends{pairs[pair].leaf, append(pairs[pair].hub, end.Account)}
			}
		}
		links = append(links, r.unconnected()...)
	}
	for pair, accounts := range pairs {
		for _, both := range pairAccounts(accounts.leaf, accounts.hub) {
			remote := byName[pair[0]].remoteOf(both[0])
			links = append(links, LeafLink{
				Leaf: pair[0], Hub: pair[1], LeafAccount: both[0], HubAccount: both[1], Connected: true,
				DenyExports: sortedSet(remote.DenyExports), DenyImports: sortedSet(remote.DenyImports),
			})
		}
	}
	return sortedBy(links, func(l LeafLink) []string { return []string{l.Leaf, l.Hub, l.LeafAccount, l.HubAccount} })
}

// pairAccounts matches the accounts at the two ends of the links between two servers. Neither end reports the
// other's, so they are matched by name, and then only if one is left at each end. Otherwise the hub's stay unknown.
func pairAccounts(leaf, hub []string) (pairs [][2]string) {
	var renamed []string
	for _, name := range leaf {
		if i := slices.Index(hub, name); i >= 0 {
			pairs, hub = append(pairs, [2]string{name, name}), slices.Delete(hub, i, i+1)
		} else {
			renamed = append(renamed, name)
		}
	}
	if len(renamed) == 1 && len(hub) == 1 {
		return append(pairs, [2]string{renamed[0], hub[0]})
	}
	for _, name := range renamed {
		pairs = append(pairs, [2]string{name, ""})
	}
	if len(renamed) == 0 {
		for _, name := range hub {
			pairs = append(pairs, [2]string{"", name})
		}
	}
	return pairs
}

const globalAccount = "$G"

func (r Remote) account() string { return cmp.Or(r.Account, globalAccount) }

// remoteOf returns the denials of an account's remotes. A link does not say which remote it is of, so those of several are joined.
func (r Report) remoteOf(account string) (joined Remote) {
	for _, remote := range r.Remotes {
		if remote.account() == account {
			joined.DenyExports, joined.DenyImports = append(joined.DenyExports, remote.DenyExports...), append(joined.DenyImports, remote.DenyImports...)
		}
	}
	return joined
}

// unconnected returns a link for each remote that an account has beyond its connections.
func (r Report) unconnected() (links []LeafLink) {
	if slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Part == PartLeafLinks }) {
		return nil
	}
	connections := map[string]int{}
	for _, end := range r.Leaves {
		if end.Spoke {
			connections[end.Account]++
		}
	}
	for _, remote := range r.Remotes {
		if connections[remote.account()]--; connections[remote.account()] < 0 {
			denied := r.remoteOf(remote.account())
			links = append(links, LeafLink{Leaf: r.Name, LeafAccount: remote.account(), DenyExports: sortedSet(denied.DenyExports), DenyImports: sortedSet(denied.DenyImports)})
		}
	}
	return links
}
