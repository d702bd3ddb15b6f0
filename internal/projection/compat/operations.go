package compat

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// aspect is one thing about an operation, and what a change to it means.
type aspect struct {
	name          string
	compatibility report.Compatibility
	of            func(*contract.Operation) string
}

var aspects = []aspect{
	{"action", report.Broken, func(o *contract.Operation) string { return string(o.Action) }},
	{"channel", report.Broken, func(o *contract.Operation) string { return o.Channel.Key }},
	{"reply", report.Broken, replyRoute},
	{"API", report.Unproven, func(o *contract.Operation) string { return string(o.API) }},
	{"stream", report.Unproven, func(o *contract.Operation) string { return idText(o.Stream) }},
	{"consumer", report.Unproven, func(o *contract.Operation) string { return idText(o.Consumer) }},
	{"queue group", report.Unproven, func(o *contract.Operation) string { return o.Queue }},
	{"timeout", report.Unproven, func(o *contract.Operation) string {
		if o.RequestReply == nil || o.RequestReply.TimeoutMs == 0 {
			return ""
		}
		return strconv.FormatInt(o.RequestReply.TimeoutMs, 10) + "ms"
	}},
}

func idText(id topology.ID) string {
	if id == (topology.ID{}) {
		return ""
	}
	return id.String()
}

func replyRoute(o *contract.Operation) string {
	switch r := o.Reply; {
	case r != nil && r.Location != "":
		return r.Location
	case r != nil && r.Channel != nil && r.Channel.Address != "":
		return "channel " + r.Channel.Key
	case r != nil || o.RequestReply != nil:
		return "the inbox"
	default:
		return ""
	}
}

func (c *comparison) compareOperations(old, next *contract.Contract) {
	for a, b := range paired(old.Operations, next.Operations, func(o *contract.Operation) string { return o.Key }) {
		switch item := "operations/" + cmp.Or(a, b).Key; {
		case a == nil:
			c.add(report.Proven, operationAdded, item, "%s on %s", b.Action, b.Channel.Key)
		case b == nil:
			c.add(report.Broken, operationRemoved, item, "%s on %s%s", a.Action, a.Channel.Key, c.linked(a.Channel))
		default:
			c.compareOperation(item, a, b)
		}
	}
}

func (c *comparison) compareOperation(item string, a, b *contract.Operation) {
	for _, aspect := range aspects {
		if was, is := aspect.of(a), aspect.of(b); was != is {
			c.add(aspect.compatibility, operationChanged, item, "its %s was %s, and is %s", aspect.name, orNone(was), orNone(is))
		}
	}
	if a.Channel.Key == b.Channel.Key {
		c.compareChoice(item, a.Messages, b.Messages, a.Channel, b.Channel, useOf(b.Action))
	}
	if a.Reply == nil || b.Reply == nil {
		return
	}
	if from, to := a.Reply.Channel, b.Reply.Channel; from != nil && to != nil && from.Key == to.Key {
		c.compareChoice(item+"/reply", a.Reply.Messages, b.Reply.Messages, from, to, useOf(b.Action).opposite())
	} else {
		c.compareMessages(item+"/reply", &contract.Channel{Messages: a.Reply.Messages}, &contract.Channel{Messages: b.Reply.Messages}, useOf(b.Action).opposite())
	}
}

// compareChoice compares which of its channel's messages an operation names. One that the channel itself gains or
// loses is reported there.
func (c *comparison) compareChoice(item string, old, next []*contract.Message, from, to *contract.Channel, use use) {
	offers := func(channel *contract.Channel, m *contract.Message) bool {
		return slices.ContainsFunc(channel.Messages, func(other *contract.Message) bool { return other.Key == m.Key })
	}
	for a, b := range paired(old, next, messageKey) {
		if a == nil && offers(from, b) {
			c.addMessage(item+"/messages/"+b.Key, use)
		} else if b == nil && offers(to, a) {
			c.add(report.Broken, messageRemoved, item+"/messages/"+a.Key, "the operation no longer names it%s", c.linked(from))
		}
	}
}
