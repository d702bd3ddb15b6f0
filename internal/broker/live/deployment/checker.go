package deployment

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// checker finds the servers that should have an entry, and joins what they say. A site is a cluster, or a server that
// has none or did not answer; the hub of a link that is down is the site without a name.
type checker struct {
	servers  map[string]Server
	accounts map[string]account.Account
	holdings map[string][]*holding // by account
	// held holds each server and account where the server did not say that it lacks the account, and the account with no server.
	held map[[2]string]bool
	// linked holds, for a site and an account as that site calls it, the sites that a leaf link joins it to.
	linked map[[2]string]map[string]bool
	// answered holds the sites that answered, and linksUnread those whose leaf links could not be read.
	answered, linksUnread map[string]bool
	// partial says that some server may be unheard.
	partial bool
}

func newChecker(d *Deployment, accounts []account.Account) *checker {
	c := &checker{
		servers: map[string]Server{}, accounts: map[string]account.Account{}, holdings: map[string][]*holding{}, held: map[[2]string]bool{},
		linked: map[[2]string]map[string]bool{}, answered: map[string]bool{}, linksUnread: map[string]bool{},
	}
	for _, s := range d.Servers {
		c.servers[s.Name] = s
		c.answered[c.site(s.Name)] = true
	}
	for _, a := range accounts {
		c.accounts[a.Name] = a
	}
	for _, view := range d.Accounts {
		c.holdings[view.Name] = append(c.holdings[view.Name], newHolding(view, func(name string) string { return c.id(view.Server, name) }))
		if !view.notHeld() {
			c.held[[2]string{view.Server, view.Name}], c.held[[2]string{"", view.Name}] = true, true
		}
	}
	for _, l := range d.LeafLinks {
		c.link(l.Leaf, l.LeafAccount, l.Hub)
		c.link(l.Hub, l.HubAccount, l.Leaf)
	}
	for _, gap := range d.Unseen {
		c.partial = c.partial || gap.Part != PartAccount && gap.Part != PartStreams
		if gap.Part == PartLeafLinks {
			c.linksUnread[c.site(gap.Server)] = true
		}
	}
	return c
}

func (c *checker) link(server, id, peer string) {
	end := [2]string{c.site(server), id}
	if c.linked[end] == nil {
		c.linked[end] = map[string]bool{}
	}
	c.linked[end][c.site(peer)] = true
}

func (c *checker) site(server string) string { return cmp.Or(c.servers[server].Cluster, server) }

func (c *checker) id(server, name string) string {
	return c.servers[server].AccountID(account.Account{Name: name, PublicKey: c.accounts[name].PublicKey})
}

// holds reports whether a server may hold an account; with no server, whether any may.
func (c *checker) holds(server, name string) bool { return c.held[[2]string{server, name}] }

// judge gives an entry its status. The peers are the accounts at its other end.
func (c *checker) judge(entry Entry, peers []string, onServer func(h *holding, peers []string) judgment) Entry {
	var servers []string
	found, best := map[string]judgment{}, map[string]Status{}
	for _, h := range c.holdings[entry.Account] {
		// A configuration can name only its own accounts, so an entry belongs where both ends are.
		here := slices.DeleteFunc(slices.Clone(peers), func(peer string) bool {
			return !c.servers[h.Server].OperatorMode && !c.holds(h.Server, peer) && c.holds("", peer)
		})
		j := judgment{Unobserved, h.Reason}
		switch {
		case h.notHeld() || len(here) == 0 && len(peers) > 0:
			continue
		case h.Cause == "":
			j = onServer(h, here)
		}
		servers, found[h.Server] = append(servers, h.Server), j
		if site := c.site(h.Server); best[site] == "" || j.status.rank() < best[site].rank() {
			best[site] = j.status
		}
	}
	worst := judgment{}
	entry.Servers = []string{}
	for _, server := range servers {
		switch j, counts := c.acrossLinks(found[server], entry.Kind, c.sharing(server, entry.Account, peers), best); {
		case !counts:
		case j.status == Missing && c.linksUnread[c.site(server)]:
			worst = entry.note(worst, server, judgment{Unobserved, "it may be across a leaf link, and the links could not be read"})
		default:
			worst = entry.note(worst, server, j)
		}
	}
	if worst.status == "" {
		worst = c.nowhere(entry.Account)
	}
	entry.Status, entry.Reason = worst.status, worst.reason
	return entry
}

func (s Status) rank() int { return slices.Index(Statuses, s) }

// note returns the worse of two judgments, and keeps Servers to those that give it.
func (e *Entry) note(worst judgment, server string, j judgment) judgment {
	switch {
	case j.status.rank() > worst.status.rank():
		e.Servers = []string{server}
		return j
	case j.status == worst.status:
		e.Servers = append(e.Servers, server)
	}
	return worst
}

// sharing returns the sites to which leaf links carry an account of a server, and each of the peers that it has.
func (c *checker) sharing(server, name string, peers []string) (sites []string) {
	linkedTo := func(name string) map[string]bool { return c.linked[[2]string{c.site(server), c.id(server, name)}] }
	for site := range linkedTo(name) {
		if !slices.ContainsFunc(peers, func(peer string) bool { return c.holds(server, peer) && !linkedTo(peer)[site] }) {
			sites = append(sites, site)
		}
	}
	return sites
}

// acrossLinks revises a server's judgment by the best status at each site that shares the entry's accounts with it.
// Exactly one of two such sites should have the entry.
func (c *checker) acrossLinks(j judgment, kind Kind, sites []string, best map[string]Status) (_ judgment, counts bool) {
	there := slices.ContainsFunc(sites, func(site string) bool { return best[site] == Present })
	unknown := slices.ContainsFunc(sites, func(site string) bool { return !c.answered[site] || best[site] == Unobserved })
	switch {
	case there && j.status == Missing:
		return j, false
	case there && j.status == Present && kind == KindImport:
		return judgment{Invalid, "both accounts cross a leaf link and both of its ends have the import, so messages arrive twice; link only one account, or import at one end"}, true
	case unknown && j.status == Missing:
		return judgment{Unobserved, "it may be at the other end of leaf links that carry both accounts, which did not answer"}, true
	}
	return j, true
}

// nowhere judges an entry that no server is fit to have.
func (c *checker) nowhere(name string) judgment {
	reason := "no server that answered has the account"
	if c.holds("", name) {
		reason = "no server that answered has the accounts at both ends"
	}
	switch i := slices.IndexFunc(c.holdings[name], func(h *holding) bool { return h.Cause == NotLoaded }); {
	case i >= 0:
		return judgment{Unobserved, c.holdings[name][i].Reason}
	case len(c.holdings[name]) == 0:
		return judgment{Unobserved, "the account was not asked for"}
	case c.partial:
		return judgment{Unobserved, reason + ", and others may not have been reached"}
	}
	return judgment{Missing, reason}
}
