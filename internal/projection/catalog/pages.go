package catalog

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
)

// pageWriter holds what the page templates are filled from.
type pageWriter struct {
	*Graph
	Bindings []*bindingSection
	// Deployment is nil without an observation of the servers.
	Deployment *deploymentPage
	Accounts   *accountsPage

	routes *routes
	// slugs holds the name of each application's page and of its folder of messages.
	slugs        map[*Node]string
	messagePages []*messagePage
	// currentFolder, with its last slash, holds the page that is being written. If that is an application's, it is currentApp's.
	currentFolder string
	currentApp    *Node
}

// bindingSection is one deployment's part of the pages at the top.
type bindingSection struct {
	Name         string
	Applications []applicationRow
	Overview     Drawing
	// Copies holds the edges of mirrors, sources and republishing.
	Copies     []*Edge
	CopiesView Drawing
	// Transforming holds the streams that change subjects as they store, and Stored all streams and stores.
	Transforming, Stored []*Node
}

type applicationRow struct {
	*Node
	// Upstream and Downstream hold the applications that messages come from and go to.
	Upstream, Downstream []*Node
}

func newPageWriter(g *Graph, bundle *contract.Bundle) *pageWriter {
	s := &pageWriter{Graph: g, routes: g.trace(), slugs: map[*Node]string{}}
	for i, slug := range fileNames(bundle.Contracts, func(c *contract.Contract) (name, id string) { return descriptor.ShortName(c), c.ID }) {
		s.slugs[g.Node(applicationID(bundle.Contracts[i].ID))] = slug
	}
	s.addMessagePages(bundle)
	s.Accounts = newAccountsPage(g, bundle)
	for _, binding := range ofKind(g.Nodes, KindBinding) {
		s.Bindings = append(s.Bindings, s.section(binding))
	}
	return s
}

func (s *pageWriter) section(binding *Node) *bindingSection {
	section := &bindingSection{Name: binding.Name}
	var flows []*Flow
	upstream, downstream := map[*Node][]*Node{}, map[*Node][]*Node{}
	for _, flow := range s.routes.flows {
		if flow.From.Binding == binding.Name || flow.To.Binding == binding.Name {
			flows = append(flows, flow)
			upstream[flow.To], downstream[flow.From] = append(upstream[flow.To], flow.From), append(downstream[flow.From], flow.To)
		}
	}
	for _, n := range binding.From(DeployedIn) {
		if n.Kind == KindApplication {
			section.Applications = append(section.Applications, applicationRow{n, upstream[n], downstream[n]})
		}
		if n.Stream() == nil {
			continue
		}
		section.Stored = append(section.Stored, n)
		if n.Stream().SubjectTransform != nil {
			section.Transforming = append(section.Transforming, n)
		}
		for _, e := range slices.Concat(n.in, n.out) {
			if e.Relation == Republish || e.To == n && (e.Relation == Mirror || e.Relation == Sourcing) {
				section.Copies = append(section.Copies, e)
			}
		}
	}
	section.Overview, section.CopiesView = overview(flows), copiesView(section.Copies)
	return section
}

// applicationPage is what one application declares, sorted into the page's tables.
type applicationPage struct {
	*Node
	Inspection *Inspection
	Drawing    Drawing
	// Declared holds everything; the templates pick kinds from it.
	Declared                                  []*Node
	Families, Filters, Unaddressed            []addressRow
	Sends, Receives, QueueGroups, Links, Keys []*Node
	Messages                                  []*messageRow
}

// addressRow is a channel or one of its named filters.
type addressRow struct {
	Name              string
	Channel, Subjects *Node
}

type messageRow struct {
	*Node
	Channels []*Node
}

func (s *pageWriter) application(app *Node) *applicationPage {
	page := &applicationPage{Node: app, Inspection: s.Inspection, Declared: app.To(Declares), Drawing: applicationView(app, s.routes.edges[app].items)}
	messages := map[*Message]*messageRow{}
	var groups orderedSet[*Node]
	for _, n := range page.Declared {
		switch {
		case n.sends():
			page.Sends = append(page.Sends, n)
		case n.Operation != nil:
			page.Receives = append(page.Receives, n)
			for _, group := range n.From(QueueDeliver) {
				groups.add(group)
			}
		case n.Channel != nil:
			page.addChannel(n, messages)
		}
		if len(n.To(Link)) > 0 {
			page.Links = append(page.Links, n)
		}
		page.Keys = append(page.Keys, n.To(Holds)...)
	}
	page.QueueGroups = groups.items
	return page
}

func (page *applicationPage) addChannel(channel *Node, messages map[*Message]*messageRow) {
	if len(channel.To(Addresses)) == 0 {
		page.Unaddressed = append(page.Unaddressed, addressRow{Name: channel.Name, Channel: channel})
	}
	for _, e := range channel.out {
		switch {
		case e.Relation == Offers:
			page.Filters = append(page.Filters, addressRow{channel.Name + "/" + e.Detail, channel, e.To})
		case e.Relation == Addresses && e.To.Kind == KindFilter:
			page.Filters = append(page.Filters, addressRow{channel.Name, channel, e.To})
		case e.Relation == Addresses:
			page.Families = append(page.Families, addressRow{channel.Name, channel, e.To})
		case e.Relation == Carries:
			if messages[e.To.Message] == nil {
				messages[e.To.Message] = &messageRow{Node: e.To}
				page.Messages = append(page.Messages, messages[e.To.Message])
			}
			messages[e.To.Message].Channels = append(messages[e.To.Message].Channels, channel)
		}
	}
}
