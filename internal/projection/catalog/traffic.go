package catalog

import (
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// addTraffic adds the ways that messages take within the binding, and into it by a reference. The same subject in
// another binding is a different one.
func (s *subjectSpace) addTraffic() {
	objects := s.builder.binding(s.binding).From(DeployedIn)
	for _, n := range objects {
		if stream := n.Stream(); stream != nil {
			s.addCopies(n, stream)
			s.addPlacement(n, stream.Placement)
		} else if consumer := n.Consumer(); consumer != nil {
			s.addConsumer(n, consumer)
		}
	}
	s.addToGraph()

	families := newFamilyIndex(ofKind(s.nodes, KindFamily))
	for _, n := range objects {
		if stream := n.Stream(); stream != nil {
			s.addCaptures(n, stream.Captured(), families)
		}
	}
	for _, filter := range ofKind(s.nodes, KindFilter) {
		for _, family := range families.overlapping(filter.Subjects.family) {
			s.connect(family, Match, filter)
		}
	}
	for _, o := range s.operations {
		s.addOperation(o, families)
	}
}

type familyIndex struct {
	nodes []*Node
	index *subject.Index
}

func newFamilyIndex(nodes []*Node) familyIndex {
	filters := make([]string, len(nodes))
	for i, n := range nodes {
		filters[i] = n.Subjects.Filter
	}
	return familyIndex{nodes, subject.NewIndex(filters)}
}

func (x familyIndex) overlapping(family subject.Family) []*Node {
	var found []*Node
	for _, i := range x.index.Overlapping(family.Filter()) {
		if x.nodes[i].Subjects.family.Overlaps(family) {
			found = append(found, x.nodes[i])
		}
	}
	return found
}

const inPart = "in part"

func (s *subjectSpace) addCaptures(stream *Node, subjects []string, families familyIndex) {
	var captured orderedSet[*Node]
	by := map[*Node][]string{}
	for _, filter := range subjects {
		for _, family := range families.overlapping(subject.FromFilter(filter)) {
			captured.add(family)
			by[family] = append(by[family], filter)
		}
	}
	for _, family := range captured.items {
		if e := s.connect(family, Capture, stream); !family.Subjects.family.CoveredBy(by[family]...) {
			e.Detail, e.Selects = inPart, selecting(by[family])
		}
	}
}

func selecting(filters []string) []topology.Transform {
	var selects []topology.Transform
	for _, filter := range filters {
		selects = append(selects, topology.Transform{Src: filter})
	}
	return selects
}

func (s *subjectSpace) addCopies(n *Node, stream *topology.Stream) {
	relation := Sourcing
	if stream.Mirror != nil {
		relation = Mirror
	}
	for _, origin := range stream.Origins() {
		e := s.connect(s.origin(n, origin), relation, n)
		if selects := origin.Selects(); len(selects) > 1 || selects[0] != (topology.Transform{}) {
			e.Selects = selects
		}
		if n.Object.definition.RemoteOrigin(origin) != nil {
			e.Detail = "from " + s.places[e.From.Binding]
		} else if origin.External != nil && origin.External.API != "" {
			e.Detail = describeAPIPrefix(origin.External.API)
		}
	}
	if selects := flow.Republishes(stream); selects != nil {
		_, subjects := selects[0].Filters()
		e := s.connect(n, Republish, s.node(KindFamily, subject.FromFilter(subjects)))
		e.Selects = selects
		if stream.Republish.HeadersOnly {
			e.Detail = "headers only"
		}
	}
}

// origin returns the stream that a copy reads. One behind an API prefix is never the local one of that name.
func (s *subjectSpace) origin(copied *Node, source topology.Source) *Node {
	if remote := copied.Object.definition.RemoteOrigin(source); remote != nil {
		return s.object(remote.Binding, s.bundle.Deployment(remote.Binding).Backing(remote.Name).ID)
	}
	if source.External != nil && source.External.API != "" {
		id := descriptor.InBinding(s.binding, descriptor.ID(string(KindRemoteStream), source.External.API, source.Name))
		return s.add(&Node{ID: id, Kind: KindRemoteStream, Name: source.Name, Binding: s.binding})
	}
	return s.backing(source.Name)
}

func (s *subjectSpace) backing(stream string) *Node {
	if o := s.bundle.Deployment(s.binding).Backing(stream); o != nil {
		return s.object(s.binding, o.ID)
	}
	return s.addNamed(s.binding, topology.IDOfStream(stream), undeclared)
}

func describeAPIPrefix(apiPrefix string) string {
	if tokens := strings.Split(apiPrefix, "."); len(tokens) == 3 && tokens[0] == "$JS" && tokens[2] == "API" {
		return "from domain " + tokens[1]
	}
	return "from another account, through " + apiPrefix
}

func (s *subjectSpace) addPlacement(n *Node, p *topology.Placement) {
	if p == nil {
		return
	}
	tags := slices.Sorted(slices.Values(p.Tags))
	var name []string
	if p.Cluster != "" {
		name = append(name, "cluster "+p.Cluster)
	}
	if len(tags) > 0 {
		name = append(name, "servers tagged "+strings.Join(tags, ", "))
	}
	if name != nil {
		id := descriptor.InBinding(s.binding, descriptor.ID(append([]string{string(KindPlacement), p.Cluster}, tags...)...))
		s.connect(n, PlacedOn, s.add(&Node{ID: id, Kind: KindPlacement, Name: strings.Join(name, ", "), Binding: s.binding}))
	}
}

func (s *subjectSpace) addConsumer(n *Node, consumer *topology.Consumer) {
	s.connect(s.backing(n.Object.ID.Parent), Consume, n).Selects = selecting(consumer.Filters())
	if consumer.Push() {
		s.connect(n, Push, s.node(KindFamily, subject.FromFilter(consumer.DeliverSubject))).Detail = consumer.DeliverGroup
	}
}

func (s *subjectSpace) addOperation(o *contract.Operation, families familyIndex) {
	n, channel := s.Node(descriptor.OperationID(o)), s.Node(descriptor.ChannelID(o.Channel))
	// A channel with no NATS subjects stands for itself.
	address := append(channel.To(Addresses), channel)[0]
	switch protocol := o.Channel.OtherProtocol; {
	case protocol != "" && o.Action == contract.Send:
		s.connect(n, OtherSend, address).Detail = protocol
	case protocol != "":
		s.connect(address, OtherReceive, n).Detail = protocol
	case o.Action == contract.Send && o.API == contract.JetStream:
		s.connect(n, JetStreamPublish, address)
		s.connect(s.object(o.StreamBinding, o.Stream), StreamAck, n)
	case o.Action == contract.Send:
		s.connect(n, CorePublish, address)
	case o.API == contract.JetStream:
		consumer := s.object(o.StreamBinding, o.Consumer)
		s.connect(consumer, Deliver, n)
		if n.Operation.AckPolicy != topology.AckNone {
			s.connect(n, ConsumerAck, consumer)
		}
	case address.Kind == KindFamily:
		s.subscribe(n, families.overlapping(address.Subjects.family))
	default:
		s.subscribe(n, []*Node{address})
	}
}

func (s *subjectSpace) subscribe(operation *Node, addresses []*Node) {
	name := operation.Operation.QueueGroup
	for _, address := range addresses {
		if name == "" {
			s.connect(address, CoreSubscribe, operation)
			continue
		}
		// One name is often reused on unrelated subjects, whose members never compete, so each address gets a node.
		group := s.add(&Node{ID: address.ID + "/" + descriptor.ID(string(KindQueueGroup), name), Kind: KindQueueGroup, Name: name, Binding: s.binding})
		if len(group.in) == 0 {
			s.connect(address, QueueSubscribe, group)
		}
		group.Sources = append(group.Sources, operation.Sources...)
		s.connect(group, QueueDeliver, operation)
	}
}
