package accounts

import (
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// need is one export and its import.
type need struct {
	*contract.Crossing
	kind account.Type
	// subject is the exporter's filter and local the importer's, which has $1, $2 and so on if it reorders the wildcards.
	subject, local string
	streamed       bool
	// purpose says what the entry does for the crossing, and is empty for a channel. reason adds which crossing that is.
	purpose, reason string
	// api is set on a request to the JetStream API.
	api bool
	// chosen is set on a deliver subject that a contract chose.
	chosen bool
}

// needs collects those of one crossing.
type needs struct {
	*contract.Crossing
	described string
	list      []*need
}

var needsOf = map[contract.CrossingKind]func(*needs){
	contract.EventCrossing:   func(n *needs) { n.channel(account.Stream) },
	contract.RequestCrossing: func(n *needs) { n.channel(account.Service) },
	contract.PublishCrossing: func(n *needs) { n.channel(account.Service) },
	contract.CopyCrossing:    (*needs).copied,
	contract.ConsumeCrossing: (*needs).consumer,
	contract.StoreCrossing:   (*needs).store,
}

func (n *needs) add(kind account.Type, subject, purpose string) *need {
	added := &need{Crossing: n.Crossing, kind: kind, subject: subject, local: subject, purpose: purpose, reason: n.described}
	if purpose != "" {
		added.reason += ": " + purpose
	}
	n.list = append(n.list, added)
	return added
}

// api adds the JetStream request that the tokens spell. The export names the domain, or else a leaf node that also
// has the import would answer from its own JetStream.
func (n *needs) api(purpose string, tokens ...string) *need {
	request := "." + strings.Join(tokens, ".")
	added := n.add(account.Service, n.Exporter.API()+request, purpose)
	added.local, added.api = n.APIPrefix()+request, true
	return added
}

// newerFormat ends the purpose of an entry that only a server with that feature flag uses.
const newerFormat = " under js_ack_fc_v2"

// flowControl adds both of the server's formats; the newer adds a domain and an account hash.
func (n *needs) flowControl(stream, consumer string) {
	n.add(account.Service, "$JS.FC."+stream+"."+consumer+".*", "flow control")
	n.add(account.Service, "$JS.FC.*.*."+stream+"."+consumer+".*", "flow control"+newerFormat)
}

// acknowledgments spells out the number of tokens. With >, one format would overlap the other format of every other
// consumer, and two accounts that read from each other would form a cycle.
func (n *needs) acknowledgments(stream, consumer string) {
	n.add(account.Service, "$JS.ACK."+stream+"."+consumer+".*.*.*.*.*", "acknowledgments")
	n.add(account.Service, "$JS.ACK.*.*."+stream+"."+consumer+".*.*.*.*.>", "acknowledgments"+newerFormat)
}

// mostFilters bounds the entries that one channel's enums are spelled out in.
const mostFilters = 64

func (n *needs) channel(kind account.Type) {
	for _, sent := range n.Channel.Family.Expand(mostFilters) {
		added := n.add(kind, sent, "")
		switch {
		case n.As.Dest == "":
		case kind == account.Stream:
			added.local = n.As.Map(numbered(sent))
		default:
			added.subject, added.local = reversed(sent, n.As)
		}
		if filter := unnumbered(added.local); numbered(filter) == added.local {
			added.local = filter
		}
	}
}

func (n *needs) copied() {
	stream, filters := n.Source.Name, n.Source.Filters()
	if durable := n.Source.Consumer; durable != nil {
		n.api("rewinding its consumer", "CONSUMER.RESET", stream, durable.Name)
		n.add(account.Stream, durable.DeliverSubject, "deliveries").chosen = true
		n.flowControl(stream, durable.Name)
		return
	}
	if len(filters) == 1 && len(n.Source.SubjectTransforms) <= 1 {
		n.api("creating its consumer", "CONSUMER.CREATE", stream, "*", filters[0])
	} else {
		n.api("creating its consumer", "CONSUMER.CREATE", stream)
	}
	n.add(account.Stream, n.DeliverPrefix()+".>", "deliveries")
	n.flowControl(stream, "*")
	// Where acknowledgments remove messages, newer servers read through a durable consumer.
	if n.Entry.Definition.RemoteOrigin(n.Source).Retention != topology.RetentionLimits {
		n.api("deleting its consumer", "CONSUMER.DELETE", stream, "*")
	}
}

func (n *needs) consumer() {
	id, config := n.Target.ID, topology.Baseline(n.Target.Consumer(), topology.Context{})
	n.api("binding", "CONSUMER.INFO", id.Parent, id.Name)
	if config.Push() {
		n.add(account.Stream, config.DeliverSubject, "deliveries").chosen = true
	} else {
		n.api("pulling", "CONSUMER.MSG.NEXT", id.Parent, id.Name).streamed = true
	}
	if config.AckPolicy != topology.AckNone {
		n.acknowledgments(id.Parent, id.Name)
	}
	if config.FlowControl {
		n.flowControl(id.Parent, id.Name)
	}
}

func (n *needs) store() {
	id, config := n.Target.ID, n.Target.Stream()
	stream := id.Stream()
	n.api("binding", "STREAM.INFO", stream)
	switch {
	case !config.AllowDirect:
		n.api("reading", "STREAM.MSG.GET", stream)
	case id.Kind == topology.KindBucket:
		n.api("reading by revision", "DIRECT.GET", stream)
		fallthrough
	default:
		n.api("reading", "DIRECT.GET", stream, ">")
	}
	// Watching, listing and reading an object each make a short-lived consumer with a random name.
	n.api("watching", "CONSUMER.CREATE", stream, ">")
	n.api("ending a watch", "CONSUMER.DELETE", stream, "*")
	n.add(account.Stream, n.InboxPrefix()+".>", "deliveries")
	n.flowControl(stream, "*")

	switch {
	case n.Entry.Access != contract.Write:
	case id.Kind == topology.KindObjectStore:
		n.add(account.Service, "$O."+id.Name+".C.*", "writing chunks")
		n.add(account.Service, "$O."+id.Name+".M.*", "writing descriptions")
		n.api("replacing and deleting", "STREAM.PURGE", stream)
	case config.Mirror == nil: // Clients send a mirror's writes to its origin.
		// Only a domain's prefix is mapped back to the keys' own subjects.
		if put := n.api("writing", topology.KeySubjects(id.Name)); n.Exporter.Domain == "" {
			put.subject = topology.KeySubjects(id.Name)
		}
	}
}

// describe says what a crossing is, as a clause.
func describe(x *contract.Crossing) string {
	who := x.Contract.ID
	switch x.Kind {
	case contract.EventCrossing:
		return who + " receives " + x.Channel.Address + " from " + x.Peer.Contract.ID
	case contract.RequestCrossing:
		return who + " requests " + x.Channel.Address + " of " + x.Peer.Contract.ID
	case contract.PublishCrossing:
		return who + " publishes " + x.Channel.Address + " to " + x.Target.ID.String()
	case contract.CopyCrossing:
		return who + " copies " + x.Target.ID.String() + " into " + x.Entry.ID.String()
	case contract.StoreCrossing:
		return who + " uses " + x.Target.ID.String()
	default:
		return who + " reads through " + x.Target.ID.String()
	}
}
