package catalog

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/fieldlist"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

type builder struct {
	*Graph
	bundle *contract.Bundle
	places map[string]string
	// messages holds the details of the current contract's messages, which its channels share.
	messages map[messageKey]*Message
}

// Build returns the graph of every contract in a bundle, whichever are selected.
func Build(bundle *contract.Bundle) *Graph {
	b := &builder{Graph: &Graph{Digest: bundle.Digest, byID: map[string]*Node{}}, bundle: bundle, places: map[string]string{}}
	for binding, place := range bundle.Places {
		b.places[binding] = place.String()
	}
	for _, c := range bundle.Contracts {
		b.addContract(c)
	}
	for _, c := range bundle.Contracts {
		b.relateContract(c)
	}
	bindings, spaces := ofKind(b.Nodes, KindBinding), map[string]*subjectSpace{}
	for _, n := range bindings {
		spaces[n.Binding] = &subjectSpace{builder: b, binding: n.Binding, byID: map[string]map[string]*Node{}}
	}
	for _, c := range bundle.Contracts {
		addChannels(c, spaces)
		spaces[c.Binding].operations = append(spaces[c.Binding].operations, c.Operations...)
	}
	b.addImports(spaces)
	for _, n := range bindings {
		spaces[n.Binding].addTraffic()
	}
	for _, n := range b.Nodes {
		n.place = b.places[n.Binding]
	}
	return b.Graph
}

func applicationID(contractID string) string { return descriptor.ID("application", contractID) }

func (b *builder) binding(name string) *Node {
	place := b.bundle.Places[name]
	return b.add(&Node{ID: descriptor.ID("binding", name), Kind: KindBinding, Name: name, Binding: name, Account: place.Account, Domain: place.Domain})
}

func (b *builder) object(binding string, id topology.ID) *Node {
	return b.Node(descriptor.InBinding(binding, id.String()))
}

func (b *builder) addContract(c *contract.Contract) {
	describe, binding := descriptor.For(b.bundle, c), b.binding(c.Binding)
	app := b.add(&Node{ID: applicationID(c.ID), Kind: KindApplication, Name: c.Title, Binding: c.Binding, Application: describe.Contract})
	if app.Name == "" {
		app.Name = c.ID
	}
	if c.Contact != (contract.Contact{}) {
		app.Contact = &c.Contact
	}
	b.connect(app, DeployedIn, binding)
	b.messages = map[messageKey]*Message{}
	declare := func(kind Kind, key string) *Node {
		n := b.add(&Node{ID: descriptor.ID(string(kind), c.ID, key), Kind: kind, Name: key, Binding: c.Binding, Sources: []Source{{c.ID, key}}, Owner: app})
		b.connect(app, Declares, n)
		return n
	}
	for _, channel := range c.Channels {
		n := declare(KindChannel, channel.Key)
		n.Channel, n.Parameters = describe.Channel(channel), parametersOf(channel)
		for _, m := range channel.Messages {
			b.connect(n, Carries, b.add(&Node{
				ID: descriptor.MessageID(channel, m), Kind: KindMessage, Name: m.Name, Sources: n.Sources, Message: b.message(m),
			}))
		}
	}
	for _, o := range c.Operations {
		declare(KindOperation, o.Key).Operation = describe.Operation(o)
	}
	for _, a := range c.Adapters {
		declare(KindAdapter, a.Key).Adapter = &Adapter{
			Kind: a.Kind, Version: a.Version, Description: a.Description, Input: schemaName(a.Input), Output: schemaName(a.Output),
		}
	}
	for _, i := range c.Interactions {
		declare(KindInteraction, i.Key).Interaction = describe.Interaction(i)
	}
	for _, p := range c.Pipelines {
		declare(KindPipeline, p.Key).Pipeline = describe.Pipeline(p)
	}
	for _, w := range c.Workflows {
		declare(KindWorkflow, w.Key).Workflow = &Workflow{Adapter: w.Adapter, Artifact: w.Artifact, Digest: w.Digest}
	}
	for _, entry := range c.Objects {
		b.addObject(app, entry)
	}
}

func (b *builder) addObject(app *Node, entry *contract.Object) {
	binding := entry.Binding
	n := b.object(binding, entry.ID)
	if n == nil {
		n = b.addDefinition(binding, entry.Definition)
	}
	n.Sources = append(n.Sources, Source{entry.Contract.ID, entry.Key})
	b.connect(app, Declares, n)
	if entry.Authority == topology.ByContract {
		n.Owner, n.Object.Authority, n.Object.Owner = app, topology.ByContract, entry.Contract.ID
	}
	switch entry.Access {
	case contract.Read:
		b.connect(n, Reads, app)
	case contract.Write:
		b.connect(app, Writes, n)
	default:
	}
}

func (b *builder) addDefinition(binding string, o *topology.Object) *Node {
	n := b.addNamed(binding, o.ID, topology.External)
	n.Object.Invariants, n.Object.Config = o.Invariants, topology.Encode(o.Native())
	n.Object.definition, n.Object.baseline = o, topology.Baseline(o.Config, topology.Context{})
	b.connect(n, DeployedIn, b.binding(binding))
	// A seed's values may be secret, so only its key is shown.
	for _, seed := range o.Seeds {
		b.connect(n, Holds, b.addNamed(binding, topology.KeyID(o.ID.Name, seed.Key), topology.ByContract))
	}
	return n
}

func (b *builder) addNamed(binding string, id topology.ID, authority topology.Authority) *Node {
	return b.add(&Node{ID: descriptor.InBinding(binding, id.String()), Kind: Kind(id.Kind), Name: id.Name, Binding: binding, Object: &Object{ID: id, Authority: authority}})
}

// relateContract adds the edges that may lead into another contract.
func (b *builder) relateContract(c *contract.Contract) {
	use := func(n *Node, role, id string) { b.connect(n, Uses, b.Node(id)).Detail = role }
	adapt := func(n *Node, keys ...string) {
		for _, key := range keys {
			use(n, "adapter", descriptor.ID("adapter", c.ID, key))
		}
	}
	for _, n := range b.Node(applicationID(c.ID)).To(Declares) {
		switch {
		case n.Operation != nil:
			use(n, "channel", n.Operation.Channel)
			if reply := n.Operation.Reply; reply != nil {
				use(n, "reply", reply.Channel)
			}
		case n.Interaction != nil:
			i := n.Interaction
			for _, role := range [][2]string{
				{"request", i.Request}, {"result", i.Result}, {"receiver", i.Receiver}, {"sender", i.Sender}, {"cancel", i.Cancel}, {"cancelResult", i.CancelResult},
			} {
				use(n, role[0], role[1])
			}
			adapt(n, i.Audience.Resolver, i.Audience.Authorization, i.Dispatch.Selector, i.Delivery.Adapter, i.Delivery.StateStore, i.Correlation.Verifier, i.Aggregation)
			if i.Delivery.Ownership != nil {
				adapt(n, i.Delivery.Ownership.Adapter)
			}
		case n.Pipeline != nil:
			for _, step := range n.Pipeline.Steps {
				use(n, "step", step.Interaction+step.Operation)
				adapt(n, step.InputAdapter)
			}
		case n.Workflow != nil:
			adapt(n, n.Workflow.Adapter)
		}
	}
	for _, link := range c.Links {
		send, receive := b.Node(descriptor.OperationID(link.Send)), b.Node(descriptor.OperationID(link.Receive))
		if !slices.Contains(send.To(Link), receive) {
			b.connect(send, Link, receive)
		}
	}
}

func parametersOf(channel *contract.Channel) []Parameter {
	parameters := make([]Parameter, len(channel.Parameters))
	for i, p := range channel.Parameters {
		parameters[i] = Parameter{Name: p.Name, Domain: p.Domain.Text(), Description: p.Description, domain: p.Domain}
		if p.TokenType != nil {
			parameters[i].TokenType = p.TokenType.Name
		}
	}
	return parameters
}

func (b *builder) message(m *contract.Message) *Message {
	key := keyOf(m)
	if b.messages[key] == nil {
		b.messages[key] = &Message{
			Title: m.Title, Description: m.Description, ContentType: m.ContentType, CorrelationID: m.CorrelationID,
			Payload: outline(m.Payload), Headers: outline(m.Headers),
		}
	}
	return b.messages[key]
}

func schemaName(s *contract.Schema) string {
	if s == nil {
		return ""
	}
	return s.Name
}

func outline(s *contract.Schema) *Payload {
	if s == nil {
		return nil
	}
	p := &Payload{Name: s.Name, Format: s.Format}
	if s.Format != "" {
		return p
	}
	p.Type = s.Node().Get("type").Text()
	for _, f := range fieldlist.Properties(s) {
		p.Fields = append(p.Fields, Field{Name: f.Name, Required: f.Presence == fieldlist.Required})
	}
	return p
}
