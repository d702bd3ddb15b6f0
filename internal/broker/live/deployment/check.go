package deployment

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// Status is what the servers show of an export or import.
type Status string

// The statuses.
const (
	Present Status = "present"
	// Unobserved says nothing of whether the entry is there.
	Unobserved Status = "unobserved"
	// Invalid is an entry that is there and does not do what the contracts need.
	Invalid Status = "invalid"
	Missing Status = "missing"
)

// Statuses lists them from best to worst. An entry has the worst that any server gives it.
var Statuses = []Status{Present, Unobserved, Invalid, Missing}

// Kind tells exports from imports.
type Kind string

// The kinds.
const (
	KindExport Kind = "export"
	KindImport Kind = "import"
)

// Entry is the judgment of one export or import that the contracts need.
type Entry struct {
	Account string       `json:"account" tfsdk:"account"`
	Kind    Kind         `json:"kind" tfsdk:"kind"`
	Type    account.Type `json:"type" tfsdk:"type"`
	Subject string       `json:"subject" tfsdk:"subject"`
	// From is an import's exporter, and LocalSubject its other name, if it has one.
	From         string `json:"from" tfsdk:"from"`
	LocalSubject string `json:"local_subject" tfsdk:"local_subject"`
	Status       Status `json:"status" tfsdk:"status"`
	// Servers names those that give the entry its status.
	Servers []string `json:"servers" tfsdk:"servers"`
	// Reason explains the status, and NeededFor says what in the contracts needs the entry.
	Reason    string `json:"reason" tfsdk:"reason"`
	NeededFor string `json:"needed_for" tfsdk:"needed_for"`
}

type judgment struct {
	status Status
	reason string
}

// Check judges every export and import of the accounts, in their order. The observation must have asked for them.
func (d *Deployment) Check(accounts []account.Account) []Entry {
	c := newChecker(d, accounts)
	entries := []Entry{}
	for _, a := range accounts {
		for _, e := range a.Exports {
			entry := Entry{Account: a.Name, Kind: KindExport, Type: e.Type, Subject: e.Subject, NeededFor: e.Reason}
			entries = append(entries, c.judge(entry, e.Accounts, func(h *holding, importers []string) judgment { return h.judgeExport(e, importers) }))
		}
		for _, i := range a.Imports {
			entry := Entry{Account: a.Name, Kind: KindImport, Type: i.Type, Subject: i.Subject, From: i.Account, LocalSubject: i.LocalSubject, NeededFor: i.Reason}
			entries = append(entries, c.judge(entry, []string{i.Account}, func(h *holding, _ []string) judgment { return h.judgeImport(i) }))
		}
	}
	return entries
}

// checker finds the servers that should have an entry, and joins what they say.
type checker struct {
	servers  map[string]Server
	accounts map[string]account.Account
	holdings map[string][]*holding // by account
	// linked holds, for a site and an account as that site calls it, the sites that a leaf link joins it to.
	linked map[[2]string][]string
	// partial says that some server may be unheard.
	partial bool
}

func newChecker(d *Deployment, accounts []account.Account) *checker {
	c := &checker{servers: map[string]Server{}, accounts: map[string]account.Account{}, holdings: map[string][]*holding{}, linked: map[[2]string][]string{}}
	for _, s := range d.Servers {
		c.servers[s.Name] = s
	}
	for _, a := range accounts {
		c.accounts[a.Name] = a
	}
	for _, view := range d.Accounts {
		server := c.servers[view.Server]
		c.holdings[view.Name] = append(c.holdings[view.Name], newHolding(view, func(name string) string { return c.id(server, name) }))
	}
	for _, l := range d.LeafLinks {
		if leaf, hub := [2]string{c.site(l.Leaf), l.LeafAccount}, [2]string{c.site(l.Hub), l.HubAccount}; l.Connected {
			c.linked[leaf], c.linked[hub] = append(c.linked[leaf], hub[0]), append(c.linked[hub], leaf[0])
		}
	}
	c.partial = slices.ContainsFunc(d.Unseen, func(g Gap) bool { return g.Part != PartAccount && g.Part != PartStreams })
	return c
}

// site names a server's cluster, or the server where it has none or did not answer.
func (c *checker) site(server string) string { return cmp.Or(c.servers[server].Cluster, server) }

func (c *checker) id(server Server, name string) string {
	return server.AccountID(account.Account{Name: name, PublicKey: c.accounts[name].PublicKey})
}

// holds reports whether a server may hold an account; with no name, whether any may.
func (c *checker) holds(server, name string) bool {
	return slices.ContainsFunc(c.holdings[name], func(h *holding) bool { return (server == "" || h.Server == server) && !h.notHeld() })
}

// judge gives an entry its status. The peers are the accounts at its other end.
func (c *checker) judge(entry Entry, peers []string, onServer func(h *holding, peers []string) judgment) Entry {
	var servers []string
	found := map[string]judgment{}
	for _, h := range c.holdings[entry.Account] {
		// A configuration can name only its own accounts, so an entry belongs where both ends are.
		here := slices.DeleteFunc(slices.Clone(peers), func(peer string) bool {
			return !c.servers[h.Server].OperatorMode && !c.holds(h.Server, peer) && c.holds("", peer)
		})
		switch {
		case h.notHeld() || len(here) == 0 && len(peers) > 0:
			continue
		case h.Cause != "":
			found[h.Server] = judgment{Unobserved, h.Reason}
		default:
			found[h.Server] = onServer(h, here)
		}
		servers = append(servers, h.Server)
	}
	worst := judgment{}
	entry.Servers = []string{}
	for _, server := range servers {
		j, counts := c.acrossLinks(entry, peers, server, found)
		switch order := slices.Index(Statuses, j.status) - slices.Index(Statuses, worst.status); {
		case counts && order > 0:
			worst, entry.Servers = j, []string{server}
		case counts && order == 0:
			entry.Servers = append(entry.Servers, server)
		}
	}
	if worst.status == "" {
		worst = c.nowhere(entry.Account)
	}
	entry.Status, entry.Reason = worst.status, worst.reason
	return entry
}

// acrossLinks revises a server's judgment by the sites that share the entry's accounts with it over leaf links.
// Exactly one of two such sites should have the entry.
func (c *checker) acrossLinks(entry Entry, peers []string, server string, found map[string]judgment) (_ judgment, counts bool) {
	j := found[server]
	linkedTo := func(name string) []string { return c.linked[[2]string{c.site(server), c.id(c.servers[server], name)}] }
	for _, site := range linkedTo(entry.Account) {
		unshared := func(peer string) bool { return c.holds(server, peer) && !slices.Contains(linkedTo(peer), site) }
		if slices.ContainsFunc(peers, unshared) {
			continue
		}
		there := false
		for other, theirs := range found {
			there = there || c.site(other) == site && theirs.status == Present
		}
		switch {
		case there && j.status == Missing:
			return j, false
		case there && j.status == Present && entry.Kind == KindImport:
			return judgment{Invalid, "both accounts cross a leaf link and both of its ends have the import, so messages arrive twice; link only one account, or import at one end"}, true
		case j.status == Missing && !c.answered(site):
			j = judgment{Unobserved, "it may be on " + text.Word(site) + ", which shares the account over a leaf link and did not answer"}
		}
	}
	return j, true
}

func (c *checker) answered(site string) bool {
	for name := range c.servers {
		if c.site(name) == site {
			return true
		}
	}
	return false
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

// Count returns the number of entries with a status.
func (d *Deployment) Count(status Status) (n int) {
	for _, e := range d.Entries {
		if e.Status == status {
			n++
		}
	}
	return n
}
