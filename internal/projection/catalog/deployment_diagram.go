package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// site is what links join: a cluster, a server on its own, or a group of like leaves.
type site struct {
	id, cluster string
	servers     []string
	// grouped counts the sites that this one stands for besides itself.
	grouped int
}

// siteMap sorts the servers of a deployment into sites.
type siteMap struct {
	*deploymentPage
	answered            map[string]deployment.Server
	sites               []*site
	ofServer, ofCluster map[string]*site
	added               int
}

func (p *deploymentPage) draw() Drawing {
	m := &siteMap{deploymentPage: p, answered: map[string]deployment.Server{}, ofServer: map[string]*site{}, ofCluster: map[string]*site{}}
	for _, c := range p.Clusters {
		m.ofCluster[c.Name] = m.add(c.Name, c.Servers...)
	}
	for _, s := range p.Servers {
		m.answered[s.Name] = s
		m.serverSite(s.Name)
	}
	for _, gap := range p.Unseen {
		if gap.Part == deployment.PartServer && gap.Server != "" {
			m.serverSite(gap.Server)
		}
	}
	crowded := len(m.ofServer) > maxBoxes
	if len(m.sites) > maxSharedBoxes {
		m.groupLeaves()
	}
	// Links may add sites, so they are worded before the boxes.
	links := m.gatewayLines() + m.leafLines()
	var out strings.Builder
	out.WriteString("flowchart BT\n")
	drawing := Drawing{}
	for _, s := range m.sites {
		out.WriteString(m.boxes(s, crowded))
		drawing.Grouped = drawing.Grouped || s.grouped > 0 || crowded && len(s.servers) > 1
	}
	out.WriteString(links)
	for _, class := range [][2]string{{"server", "application"}, {"unseen", "unknown"}} {
		fmt.Fprintf(&out, "  classDef %s %s,color:#1f2328\n", class[0], classDefs[class[1]])
	}
	drawing.Diagrams = []string{out.String()}
	return drawing
}

func (m *siteMap) add(cluster string, servers ...string) *site {
	m.added++
	s := &site{id: fmt.Sprintf("s%d", m.added), cluster: cluster, servers: servers}
	m.sites = append(m.sites, s)
	for _, name := range servers {
		m.ofServer[name] = s
	}
	return s
}

func (m *siteMap) serverSite(name string) *site {
	if s := m.ofServer[name]; s != nil {
		return s
	}
	return m.add("", name)
}

func (m *siteMap) clusterSite(name string) *site {
	if m.ofCluster[name] == nil {
		m.ofCluster[name] = m.add(name)
	}
	return m.ofCluster[name]
}

// groupLeaves joins the sites that are nobody's hub, have the same hubs, and alike answered or did not.
func (m *siteMap) groupLeaves() {
	hubs, isHub := map[*site][]string{}, map[*site]bool{}
	for _, l := range m.LeafLinks {
		leaf, hub := m.ofServer[l.Leaf], m.ofServer[l.Hub]
		hubs[leaf], isHub[hub] = append(hubs[leaf], cmp.Or(hub, &site{id: "down"}).id), true
	}
	for _, g := range m.Gateways {
		isHub[m.ofCluster[g.From]], isHub[m.ofCluster[g.To]] = true, true
	}
	groups := map[string]*site{}
	m.sites = slices.DeleteFunc(m.sites, func(s *site) bool {
		if isHub[s] || hubs[s] == nil {
			return false
		}
		key := fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(hubs[s]))), m.class(s.servers))
		group := groups[key]
		if group == nil {
			groups[key] = s
			return false
		}
		group.grouped, group.servers = group.grouped+1, slices.Concat(group.servers, s.servers)
		for _, name := range s.servers {
			m.ofServer[name] = group
		}
		return true
	})
}

func (m *siteMap) class(servers []string) string {
	if slices.ContainsFunc(servers, func(name string) bool { return m.answered[name].Name != "" }) {
		return "server"
	}
	return "unseen"
}

// boxes draws a cluster as a frame around its servers, unless the diagram is crowded.
func (m *siteMap) boxes(s *site, crowded bool) string {
	box := func(id string, servers []string, titles ...string) string {
		return fmt.Sprintf("  %s[\"%s\"]:::%s\n", id, wrapLabel(append(titles, m.facts(servers)...)...), m.class(servers))
	}
	switch {
	case s.grouped > 0:
		return box(s.id, s.servers, fmt.Sprintf("%d leaves", s.grouped+1))
	case s.cluster == "":
		return box(s.id, s.servers, s.servers...)
	case len(s.servers) == 0:
		return box(s.id, nil, "cluster "+s.cluster)
	case crowded:
		return box(s.id, s.servers, "cluster "+s.cluster, text.Count(len(s.servers), "server"))
	}
	var out strings.Builder
	// Mermaid leaves room for one line above the boxes, and turns a frame's direction to put unlinked boxes side by side.
	title, _, _ := strings.Cut(wrapLabel(s.cluster), "<br>")
	fmt.Fprintf(&out, "  subgraph %s[\"cluster %s\"]\n    direction TB\n", s.id, title)
	for i, name := range s.servers {
		out.WriteString("  " + box(fmt.Sprintf("%s_%d", s.id, i), []string{name}, name))
	}
	return out.String() + "  end\n"
}

// facts returns the lines of a box after its title.
func (m *siteMap) facts(servers []string) []string {
	var versions, domains orderedSet[string]
	stored := 0
	for _, name := range servers {
		if s, answered := m.answered[name]; answered {
			versions.add(s.Version)
			domains.add(s.Domain)
			stored += m.Stored[name]
		}
	}
	if len(versions.items) == 0 {
		return []string{"unreached"}
	}
	lines := []string{text.Shorten(versions.items, 2, ", ")}
	if len(domains.items) == 1 && domains.items[0] != "" {
		lines = append(lines, "domain "+domains.items[0])
	}
	if stored > 0 {
		lines = append(lines, text.Count(stored, "stream replica"))
	}
	return lines
}

// gatewayLines draws one line for a pair of clusters that is connected both ways, and otherwise one for each direction.
func (m *siteMap) gatewayLines() string {
	var out strings.Builder
	for i, g := range m.Gateways {
		stroke := `==>|"gateway"|`
		switch back := slices.Index(m.Gateways, deployment.Gateway{From: g.To, To: g.From, Connected: true}); {
		case !g.Connected:
			stroke = `-.->|"gateway, down"|`
		case back > i:
			stroke = `<==>|"gateway"|`
		case back >= 0:
			continue
		}
		fmt.Fprintf(&out, "  %s %s %s\n", m.clusterSite(g.From).id, stroke, m.clusterSite(g.To).id)
	}
	return out.String()
}

// leafLines draws one arrow from a leaf to each of its hubs, with the accounts that cross.
func (m *siteMap) leafLines() string {
	var pairs orderedSet[[2]*site]
	accounts := map[[2]*site][]string{}
	for _, l := range m.LeafLinks {
		pair := [2]*site{m.serverSite(l.Leaf)}
		if l.Connected {
			pair[1] = m.serverSite(l.Hub)
		}
		pairs.add(pair)
		name := m.AccountName(cmp.Or(l.HubAccount, l.LeafAccount))
		if nkeys.IsValidPublicAccountKey(name) {
			name = name[:8] + "…"
		}
		accounts[pair] = append(accounts[pair], name)
	}
	var out strings.Builder
	for _, pair := range pairs.items {
		names := text.Shorten(slices.Compact(slices.Sorted(slices.Values(accounts[pair]))), 3, ", ")
		if pair[1] == nil {
			fmt.Fprintf(&out, "  %[1]s -.->|\"%[2]s\"| %[1]s_hub[\"unknown hub\"]:::unseen\n", pair[0].id, wrapLabel("leaf link, down", names))
		} else {
			fmt.Fprintf(&out, "  %s -->|\"%s\"| %s\n", pair[0].id, wrapLabel("leaf link", names), pair[1].id)
		}
	}
	return out.String()
}
