package contract

import (
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// CrossingKind is what one binding does with something of another.
type CrossingKind string

// The kinds of crossing. The importer receives an event, and is the party that acts in all the others.
const (
	EventCrossing   CrossingKind = "event"
	RequestCrossing CrossingKind = "request"
	PublishCrossing CrossingKind = "publish"
	CopyCrossing    CrossingKind = "copy"
	ConsumeCrossing CrossingKind = "consume"
	StoreCrossing   CrossingKind = "store"
)

// Crossing is one use that a contract makes of something in another account or domain.
type Crossing struct {
	Kind CrossingKind
	account.Route
	// Contract is the one that makes the use, and Position the reference or link that says so.
	Contract *Contract
	Position finding.Position
	// Operation is the contract's own, and Peer the other end of a link. A copy or store has Entry in their place.
	Operation, Peer *Operation
	Entry           *Object
	// Target is the stream, store or consumer in the exporter's binding, and nil for a link.
	Target *topology.Object
	// Source is the mirror or source of a copy.
	Source topology.Source
	// Channel has the subjects of an event, request or publish as they are sent, and As renames them on the way.
	Channel *Channel
	As      topology.Transform
}

func (c *compiler) cross(x *Crossing, at *node) {
	x.Position = at.Position()
	c.crossings = append(c.crossings, x)
}

// crossTransport notes an operation's stream or consumer, if that is in another binding.
func (c *compiler) crossTransport(op *operation, kind CrossingKind, target *object, at *node) {
	op.StreamBinding = target.Binding
	route := c.route(op.unit.Binding, target.Binding)
	if !route.Remote() || kind == PublishCrossing && op.Channel.Family == nil {
		return
	}
	c.cross(&Crossing{Kind: kind, Route: route, Contract: op.Contract, Operation: op.Operation, Channel: op.Channel, Target: target.Definition}, at)
	if kind != PublishCrossing {
		return
	}
	own := c.acknowledgersIn(op.unit.Binding)
	for _, i := range own.index.Overlapping(op.Channel.Family.Filter()) {
		if op.Channel.Family.OverlapsFilter(own.subjects[i]) {
			c.report(finding.StreamCapture, at, "%s, at %s, also captures %s, so the publisher may take its acknowledgment for that of %s in %s.",
				own.owners[i].ID, own.owners[i].Position, own.subjects[i], target.ID, route.Exporter).WithFix("Publish to one of the two, and let the other copy it.")
			return
		}
	}
}

// readUsedStores reads the entries that say from: {contract: ID, stream: KEY}. Such an entry declares nothing, and
// its key stands for the other contract's store.
func (c *compiler) readUsedStores(u *unit) {
	for _, s := range sections {
		for key, entry := range c.entries(u.profile.Get(s.key)) {
			if from := entry.Get("from"); from != nil && !u.invalid[entry] {
				c.readUsedStore(u, s, key, entry)
			}
		}
	}
}

func (c *compiler) readUsedStore(u *unit, s section, key, entry *node) {
	from := entry.Get("from")
	holder, name := c.holder(u, from, "stream")
	if holder == nil {
		return
	}
	if holder.profile.Get(s.key, name.Text(), "from") != nil {
		c.report(finding.StoreReference, from, "%q of %s has a from of its own.", name.Text(), holder.ID).WithFix("Name the contract that declares the store.")
		return
	}
	store := c.usable(u, find(c, holder.entries[s.kind], name, finding.StoreReference, string(s.kind)+" with the key", s.key), from)
	if u.entries[s.kind][key.Text()] = store; store == nil || store.unbound != nil {
		return
	}
	used := &Object{
		Contract: u.Contract, Key: key.Text(), Position: key.Position(), ID: store.ID, Binding: store.Binding,
		Selected: c.selects(u, store.Binding), Authority: topology.External, Access: Read,
	}
	if access := entry.Get("access"); access != nil {
		used.Access = Access(access.Text())
	}
	u.Objects, u.usedStores = append(u.Objects, used), append(u.usedStores, usedStore{used, store, from})
}

type usedStore struct {
	*Object
	store *object
	at    *node
}

// crossUsedStores runs once every object has its Definition.
func (c *compiler) crossUsedStores(u *unit) {
	for _, used := range u.usedStores {
		used.Definition = used.store.Definition
		if route := c.route(u.Binding, used.Binding); route.Remote() && used.Access != NoAccess {
			c.cross(&Crossing{Kind: StoreCrossing, Route: route, Contract: u.Contract, Entry: used.Object, Target: used.Definition}, used.at)
		}
	}
}

// readAs returns the transform that a link's as describes, and the sender's subjects under their new names. It
// returns no family after a finding.
func (c *compiler) readAs(as *node, send, receive *operation) (topology.Transform, *subject.Family) {
	sent := send.channel.Family
	switch {
	case !c.route(receive.unit.Binding, send.unit.Binding).CrossesAccounts():
		c.report(finding.LinkMapping, as, "Only an import can rename subjects, and both ends of this link are in one account.").WithFix("Remove as, and give both channels one address.")
		return topology.Transform{}, nil
	case send.API == JetStream && c.places[send.StreamBinding].Account == c.places[receive.arrivesIn()].Account:
		c.report(finding.LinkMapping, as, "%q publishes to a stream of the account where %q receives, so its subjects keep their names.", send.Key, receive.Key).
			WithFix("Remove as. A subject_transform on the stream can rename them.")
		return topology.Transform{}, nil
	case c.subjectsOf(send.channel, as) == nil:
		return topology.Transform{}, nil
	}
	open := slices.DeleteFunc(slices.Clone(sent.Parts), subject.Part.IsLiteral)
	renamed, err := subject.ParseAddress(c.bindOpen(as.Text()), nil)
	valid, placed, dest := err == nil && renamed.Tail == sent.Tail, 0, []string{}
	for i, part := range renamed.Parts {
		token := part.Text
		if n := slices.IndexFunc(open, func(p subject.Part) bool { return p.Text == part.Text }); n >= 0 {
			renamed.Parts[i], open[n], token = open[n], subject.Part{}, "$"+strconv.Itoa(n+1)
			placed++
		} else if !part.IsLiteral() || strings.HasPrefix(token, "$") {
			valid = false
		}
		dest = append(dest, token)
	}
	if !valid || placed != len(open) {
		c.report(finding.LinkMapping, as, "%q is no new name for %s.", as.Text(), send.channel.Address).
			WithFix("Write a subject that holds each parameter and wildcard of that address once, and no token that starts with $, such as partner.%s.", send.channel.Address)
		return topology.Transform{}, nil
	}
	if renamed.Tail {
		dest = append(dest, ">")
	}
	return topology.Transform{Src: sent.Filter(), Dest: strings.Join(dest, ".")}, &renamed
}

// arrivesIn returns the binding in which a message must be published for the operation to receive it.
func (op *operation) arrivesIn() string {
	if op.API == JetStream {
		return op.StreamBinding
	}
	return op.unit.Binding
}

// crossLink notes what a link needs, if its messages leave the sender's account or domain. Arriving holds its subjects on the far side.
func (c *compiler) crossLink(at *node, send, receive *operation, as topology.Transform, arriving *subject.Family) {
	route := c.route(receive.arrivesIn(), send.unit.Binding)
	switch {
	case !route.CrossesAccounts() && route.Importer.Domain == route.Exporter.Domain:
		return
	case !c.checkAccountsNamed(route, finding.LinkMapping, at):
		return
	case send.API == JetStream && c.places[send.StreamBinding].Account == route.Importer.Account:
		return // The publish itself takes the message there.
	case receive.API == JetStream && receive.stream.knows("subjects") && !slices.ContainsFunc(receive.stream.Definition.Stream().Captured(), arriving.OverlapsFilter):
		return // A copy does.
	}
	x := &Crossing{Kind: EventCrossing, Route: route, Contract: receive.Contract, Operation: receive.Operation, Peer: send.Operation, Channel: send.Channel, As: as}
	back := account.Route{Importer: route.Exporter, Exporter: route.Importer}
	if repliesToInbox(send.Operation) && receive.API == Core && (receive.Reply != nil || receive.unit.v2) {
		x.Kind, x.Route, x.Contract, x.Operation, x.Peer = RequestCrossing, back, send.Contract, send.Operation, receive.Operation
	}
	c.cross(x, at)
	if x.Kind == EventCrossing && send.Reply != nil && receive.Reply != nil {
		c.crossReply(at, send, receive)
	}
}

// crossReply notes a reply that is published on a channel of its own, which is an event in the other direction.
func (c *compiler) crossReply(at *node, send, receive *operation) {
	route := c.route(send.unit.Binding, receive.unit.Binding)
	switch awaited, given := send.Reply.Channel, receive.Reply.Channel; {
	case !route.CrossesAccounts():
	case awaited != nil && given != nil && awaited.Family != nil && given.Family != nil && awaited.Family.Equal(*given.Family):
		c.cross(&Crossing{Kind: EventCrossing, Route: route, Contract: send.Contract, Operation: send.Operation, Peer: receive.Operation, Channel: given}, at)
	default:
		c.report(finding.LinkMapping, at, "The reply of %q cannot be imported: it goes neither to the inbox of a Core request nor to a channel that %q awaits.", receive.Key, send.Key).
			WithFix("Give both replies a channel with the same address.")
	}
}
