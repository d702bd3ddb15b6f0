package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// subjectSpace gathers the families and filters of one binding. Channels that describe the same
// subjects share a node, whatever they call their parameters.
type subjectSpace struct {
	*builder
	binding    string
	operations []*contract.Operation
	// byID holds the nodes that would have one id, by their domains.
	byID  map[string]map[string]*Node
	nodes []*Node
}

func (s *subjectSpace) node(kind Kind, family subject.Family) *Node {
	filter := family.Filter()
	id := descriptor.InBinding(s.binding, descriptor.ID(string(kind), filter))
	var domains strings.Builder
	for _, part := range family.Parts {
		if !part.IsLiteral() {
			domains.WriteString(part.Domain.Text() + "\n")
		}
	}
	if known := s.byID[id][domains.String()]; known != nil {
		return known
	}
	n := &Node{ID: id, Kind: kind, Name: family.String(), Binding: s.binding, Subjects: &Subjects{Filter: filter, family: family}}
	if s.byID[id] == nil {
		s.byID[id] = map[string]*Node{}
	}
	s.byID[id][domains.String()], s.nodes = n, append(s.nodes, n)
	return n
}

// addChannels gives each channel of a contract its family or, where it only receives through a wildcard, its filter.
// A channel that is only read through a consumer in another binding has its subjects there.
func addChannels(c *contract.Contract, spaces map[string]*subjectSpace) {
	bindings := map[*contract.Channel]string{}
	received, sent := map[*contract.Channel]bool{}, map[*contract.Channel]bool{}
	for _, o := range c.Operations {
		received[o.Channel] = received[o.Channel] || o.Action == contract.Receive
		sent[o.Channel] = sent[o.Channel] || o.Action == contract.Send
		if o.Action == contract.Send || o.API != contract.JetStream {
			bindings[o.Channel] = c.Binding
		} else if _, placed := bindings[o.Channel]; !placed {
			bindings[o.Channel] = o.StreamBinding
		}
	}
	for _, channel := range c.Channels {
		if channel.Family == nil {
			continue
		}
		s := spaces[cmp.Or(bindings[channel], c.Binding)]
		kind, declared := KindFamily, s.Node(descriptor.ChannelID(channel))
		if channel.Family.HasWildcard() && received[channel] && !sent[channel] {
			kind = KindFilter
		}
		n := s.node(kind, *channel.Family)
		n.Sources = append(n.Sources, declared.Sources...)
		s.connect(declared, Addresses, n)
		for _, f := range channel.Filters {
			n := s.node(KindFilter, f.Family)
			n.Sources = append(n.Sources, declared.Sources...)
			s.connect(declared, Offers, n).Detail = f.Name
		}
	}
}

// addToGraph adds the nodes to the graph. An id names only the literals and the places of the parameters,
// so that it outlives a renamed parameter or a new value. Where that is not enough it names the domains too.
func (s *subjectSpace) addToGraph() {
	for _, sameID := range s.byID {
		for domains, n := range sameID {
			if len(sameID) > 1 {
				n.ID += "/" + shortDigest(domains)
			}
		}
	}
	for _, n := range s.nodes {
		s.add(n)
	}
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
