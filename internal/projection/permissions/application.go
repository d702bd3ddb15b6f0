package permissions

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Application describes the user of the application that a contract describes.
type Application struct {
	Connection
	Bundle   *contract.Bundle
	Contract *contract.Contract
	// Publisher is the user's own token, for the channels that tie a parameter to who publishes.
	Publisher string
}

// Permissions returns what the application's operations and its access to stores need. It can create or change
// only the objects that its contract says it creates.
func (a Application) Permissions() (Permissions, error) {
	if hidden := a.Contract.Unresolved; hidden != nil {
		return Permissions{}, fmt.Errorf("not all of the application's operations are known: %s", hidden)
	}
	if needed := a.Bundle.InboxPrefix(a.Contract); needed != "" {
		if a.InboxPrefix = cmp.Or(a.InboxPrefix, needed); !strings.HasPrefix(a.InboxPrefix+".", needed+".") {
			return Permissions{}, fmt.Errorf("a store of another account delivers only under %s; make inbox_prefix that, or %s.NAME", needed, needed)
		}
	}
	g := applicationGrants{newGrants(a.Connection), a, newChannelIndex(a.Bundle, a.Contract.Binding)}
	for _, o := range a.Contract.Operations {
		grant := g.receive
		switch {
		case o.Channel.OtherProtocol != "":
			grant = g.replyOnly
		case o.Action == contract.Send:
			grant = g.send
		}
		if err := grant(o); err != nil {
			return Permissions{}, fmt.Errorf("%s: operation %s: %w", o.Position, text.Quote(o.Key), err)
		}
	}
	for _, o := range a.Contract.Objects {
		if o.Access == contract.Read || o.Access == contract.Write {
			g.in(o.Binding).store(o)
		}
		if o.CreatedBy == topology.ByApplication {
			g.create(o.Definition)
		}
	}
	return g.permissions(), nil
}

type applicationGrants struct {
	*grants
	app      Application
	channels channelIndex
}

// in returns grants that add to the same lists, under the API prefix that reaches a binding.
func (g applicationGrants) in(binding string) applicationGrants {
	if route := g.app.Bundle.Route(g.app.Contract.Binding, binding); route.Remote() {
		g.grants = &grants{Connection: Connection{APIPrefix: route.APIPrefix(), InboxPrefix: g.InboxPrefix}, publish: g.publish, subscribe: g.subscribe}
	}
	return g
}

func (g applicationGrants) send(o *contract.Operation) error {
	if o.Channel.Address == "" { // The channel is the inbox of whoever asked.
		g.responses = true
		return nil
	}
	switch reply := addressedReply(o); {
	case reply != nil:
		if err := g.subscribeTo(reply, ""); err != nil {
			return err
		}
	case o.Reply != nil || o.RequestReply != nil:
		g.inbox()
	}
	if o.API == contract.JetStream {
		g.inbox()
	}
	return g.publishOn(o.Channel)
}

func (g applicationGrants) receive(o *contract.Operation) error {
	switch reply := addressedReply(o); {
	case reply != nil:
		if err := g.publishOn(reply); err != nil {
			return err
		}
	case o.Reply != nil && o.API == contract.Core && o.Reply.Location == "":
		g.responses = true
	case o.Reply != nil:
		g.responses = g.responses || o.API == contract.Core
		g.note("Operation %s replies to an address from the message, which is not listed. Give its reply a channel with an address.", text.Quote(o.Key))
	}
	switch {
	case o.API == contract.JetStream:
		return g.in(o.StreamBinding).consume(o)
	case o.Channel.Address == "":
		g.inbox()
		return nil
	default:
		return g.subscribeTo(o.Channel, o.Queue)
	}
}

// replyOnly grants the reply to an operation of another protocol, which may be on NATS.
func (g applicationGrants) replyOnly(o *contract.Operation) error {
	switch reply := addressedReply(o); {
	case reply == nil:
		return nil
	case o.Action == contract.Send:
		return g.subscribeTo(reply, "")
	default:
		return g.publishOn(reply)
	}
}

func addressedReply(o *contract.Operation) *contract.Channel {
	if o.Reply == nil || o.Reply.Channel == nil || o.Reply.Channel.Address == "" {
		return nil
	}
	return o.Reply.Channel
}

// familyOf returns nil for a channel of another protocol, on which nothing is granted.
func (g applicationGrants) familyOf(channel *contract.Channel) (*subject.Family, error) {
	const separator = `If its slashes separate tokens, add the line "separator: /" to x-nats-contract`
	switch slashed := strings.Contains(channel.Address, "/"); {
	case channel.OtherProtocol != "":
	case channel.Family == nil && slashed:
		return nil, fmt.Errorf("the address %s is no NATS subject. %s", text.Quote(channel.Address), separator)
	case channel.Family == nil:
		return nil, fmt.Errorf("the address %s is no NATS subject; make each token a literal or a whole {parameter}", text.Quote(channel.Address))
	case slashed:
		g.note("The address %s is allowed as it is written. %s.", text.Quote(channel.Address), separator)
	}
	return channel.Family, nil
}

func (g applicationGrants) publishOn(channel *contract.Channel) error {
	whole, err := g.familyOf(channel)
	if whole == nil {
		return err
	}
	family := *whole
	if name := channel.PublisherParameter; name != "" && strings.Contains(channel.Address, "{"+name+"}") {
		if g.app.Publisher == "" {
			return fmt.Errorf("its channel ties {%s} to who publishes; set publisher to this user's value", name)
		}
		if family, err = family.Bind(map[string]string{name: g.app.Publisher}); err != nil {
			return fmt.Errorf("publisher does not fit its channel: %w", err)
		}
	}
	for _, filter := range g.narrowest(channel, family) {
		g.publish[filter] = true
	}
	return nil
}

// subscribeTo allows the one wildcard subscription that clients make for a channel, unless that would also take in
// the subjects of another.
func (g applicationGrants) subscribeTo(channel *contract.Channel, queue string) error {
	family, err := g.familyOf(channel)
	if family == nil {
		return err
	}
	filters := []string{family.Filter()}
	// The wildcard might expose a channel that is not seen, and the narrower list might cut off a running client.
	if g.app.Bundle.Partial && family.Expand(mostFilters)[0] != family.Filter() {
		return fmt.Errorf("whether %s may be allowed depends on the channels of every contract, and another has a mistake; correct that first", family.Filter())
	}
	if other := g.channels.unrelatedChannel(*family, filters[0]); other != nil {
		if filters = g.narrowest(channel, *family); filters[0] != family.Filter() {
			g.note("Subscribe to each value of %s, since %s would also take in %s.", channel.Address, family.Filter(), describe(other))
		}
	}
	for _, filter := range filters {
		g.listen(filter, queue)
	}
	return nil
}

// narrowest returns the filters closest to a part of a channel, and notes where they reach another.
func (g applicationGrants) narrowest(channel *contract.Channel, family subject.Family) []string {
	filters := family.Expand(mostFilters)
	for _, filter := range filters {
		if other := g.channels.unrelatedChannel(*channel.Family, filter); other != nil {
			g.note("%s, for %s, also allows %s: a permission cannot tell their tokens apart.", filter, channel.Address, describe(other))
		}
	}
	return filters
}

// consume allows reading through one existing consumer.
func (g applicationGrants) consume(o *contract.Operation) error {
	id := o.Consumer
	declared := g.app.Bundle.Deployment(o.StreamBinding).Object(id)
	if declared == nil {
		return errors.New("it reads from JetStream and names no consumer; declare one")
	}
	config := topology.Baseline(declared.Consumer(), topology.Context{})
	g.api("CONSUMER.INFO", id.Parent, id.Name)
	if config.Push() {
		g.listen(config.DeliverSubject, config.DeliverGroup)
	} else {
		g.api("CONSUMER.MSG.NEXT", id.Parent, id.Name)
	}
	if config.AckPolicy != topology.AckNone {
		g.answer("$JS.ACK", id.Parent, id.Name, ">")
	}
	if config.FlowControl {
		g.answer("$JS.FC", id.Parent, id.Name, "*")
	}
	return nil
}

// answer allows replies to a consumer in both of the server's formats; the newer adds a domain and an account hash.
func (g applicationGrants) answer(prefix, stream, consumer, tail string) {
	for _, format := range []string{prefix, prefix + ".*.*"} {
		g.publish[strings.Join([]string{format, stream, consumer, tail}, ".")] = true
	}
}

func (g applicationGrants) store(o *contract.Object) {
	stream, config := o.ID.Stream(), o.Definition.Stream()
	g.api("STREAM.INFO", stream)
	if config.AllowDirect || o.ID.Kind == topology.KindObjectStore {
		g.api("DIRECT.GET", stream)
		g.api("DIRECT.GET", stream, ">")
	}
	if !config.AllowDirect || o.ID.Kind == topology.KindObjectStore { // An object store is in sync with either setting.
		g.api("STREAM.MSG.GET", stream)
	}
	// Watching, listing and reading an object each make a short-lived consumer with a random name.
	g.api("CONSUMER.CREATE", stream, ">")
	g.api("CONSUMER.INFO", stream, "*")
	g.api("CONSUMER.DELETE", stream, "*")
	g.answer("$JS.FC", stream, "*", "*")

	switch {
	case o.Access != contract.Write:
	case o.ID.Kind == topology.KindObjectStore:
		g.request("$O." + o.ID.Name + ".C.*")
		g.request("$O." + o.ID.Name + ".M.*")
		g.api("STREAM.PURGE", stream) // Replacing or deleting an object purges its chunks.
	case config.Mirror == nil: // Clients send a mirror's writes to its origin, and owning a copy gives no right to that.
		g.put(o.ID.Name, ">")
	}
}

// create allows a client's create and create-or-update calls for one object.
func (g applicationGrants) create(o *topology.Object) {
	if o.ID.Kind == topology.KindConsumer {
		g.createConsumer(o)
		return
	}
	g.api("STREAM.CREATE", o.ID.Stream())
	g.api("STREAM.UPDATE", o.ID.Stream())
	if o.ID.Kind == topology.KindBucket { // Clients read the account first, and the bucket if it exists with another config.
		g.api("INFO")
		g.api("STREAM.INFO", o.ID.Stream())
	}
}

// createConsumer allows one request, which creates and updates. Clients end its subject with filter_subject, if there is one.
func (g applicationGrants) createConsumer(o *topology.Object) {
	switch filter := o.Consumer().FilterSubject; {
	case o.Ignore&topology.SetOf(topology.FilterFields...) != 0:
		g.api("CONSUMER.CREATE", o.ID.Parent, o.ID.Name)
		g.api("CONSUMER.CREATE", o.ID.Parent, o.ID.Name, ">")
	case filter != "":
		g.api("CONSUMER.CREATE", o.ID.Parent, o.ID.Name, filter)
	default:
		g.api("CONSUMER.CREATE", o.ID.Parent, o.ID.Name)
	}
}
