package catalog

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// addImports joins the subjects on which messages are sent in one binding to those on which they arrive in another.
func (b *builder) addImports(spaces map[string]*subjectSpace) {
	var joined orderedSet[[2]*Node]
	for _, x := range b.bundle.Crossings {
		sender, receiver := x.Importer, x.Exporter
		switch x.Kind {
		case contract.EventCrossing:
			sender, receiver = receiver, sender
		case contract.RequestCrossing, contract.PublishCrossing:
		default:
			continue
		}
		from, to := spaces[sender.Binding].node(KindFamily, *x.Channel.Family), spaces[receiver.Binding].node(KindFamily, arriving(x))
		if !joined.add([2]*Node{from, to}) {
			continue
		}
		relation := LeafLink
		if x.CrossesAccounts() {
			relation = Import
		}
		if e := b.connect(from, relation, to); x.As.Dest != "" {
			e.Selects = []topology.Transform{x.As}
		}
	}
}

// arriving returns the subjects of an event, request or publish on its far side.
func arriving(x *contract.Crossing) subject.Family {
	return flow.SelectFamilies([]subject.Family{*x.Channel.Family}, []topology.Transform{x.As})[0]
}

// accountsPage is the accounts and domains, with what crosses between them.
type accountsPage struct {
	Places    []placeRow
	Drawing   Drawing
	Crossings []crossingRow
}

type placeRow struct {
	Binding, Account, Domain string
	Applications             []*Node
}

// crossingRow is a crossing in the direction that its messages take.
type crossingRow struct {
	From, To *Node
	Way      string
	// Subjects is what is sent, and As its name on the far side if that is another.
	Subjects, As string
	APIPrefix    string
}

// Place names the account and domain of a node.
func (n *Node) Place() string { return n.place }

// newAccountsPage returns nil where no contract names an account or a domain.
func newAccountsPage(g *Graph, bundle *contract.Bundle) *accountsPage {
	page, v := &accountsPage{}, &view{}
	for _, binding := range ofKind(g.Nodes, KindBinding) {
		if binding.Account != "" || binding.Domain != "" {
			page.Places = append(page.Places, placeRow{binding.Name, binding.Account, binding.Domain, ofKind(binding.From(DeployedIn), KindApplication)})
		}
	}
	if page.Places == nil {
		return nil
	}
	var rows orderedSet[crossingRow]
	for _, x := range bundle.Crossings {
		rows.add(newCrossingRow(g, x))
	}
	page.Crossings = slices.SortedStableFunc(slices.Values(rows.items), func(a, b crossingRow) int {
		return cmp.Or(cmp.Compare(a.From.place, b.From.place), cmp.Compare(a.To.place, b.To.place))
	})
	for _, row := range page.Crossings {
		v.draw(line{from: row.From, to: row.To, label: row.Way})
	}
	page.Drawing = v.fit(ungrouped, func(n *Node) string { return string(n.Kind) + " " + n.Binding }, func(n *Node) string { return string(n.Kind) })
	return page
}

func newCrossingRow(g *Graph, x *contract.Crossing) crossingRow {
	user, row := g.Node(applicationID(x.Contract.ID)), crossingRow{Way: string(x.Kind)}
	var used *Node
	if x.Peer != nil {
		used = g.Node(applicationID(x.Peer.Contract.ID))
	} else {
		used = g.Node(descriptor.InBinding(x.Exporter.Binding, x.Target.ID.String()))
	}
	row.From, row.To = used, user
	switch x.Kind {
	case contract.CopyCrossing:
		row.To, row.Way = g.Node(descriptor.InBinding(x.Importer.Binding, x.Entry.ID.String())), Sourcing.row().Label
		if row.To.Stream().Mirror != nil {
			row.Way = Mirror.row().Label
		}
	case contract.ConsumeCrossing:
		row.Way = Deliver.row().Label
	case contract.StoreCrossing:
		if row.Way = Reads.row().Label; x.Entry.Access == contract.Write {
			row.From, row.To, row.Way = user, used, Writes.row().Label
		}
	default:
		if x.Kind != contract.EventCrossing {
			row.From, row.To = user, used
		}
		if row.Subjects = x.Channel.Address; x.As.Dest != "" {
			row.As = arriving(x).String()
		}
		return row
	}
	row.APIPrefix = x.APIPrefix()
	return row
}
