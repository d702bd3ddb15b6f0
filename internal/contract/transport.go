package contract

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// readTransports gives operations the NATS details that the profile has for them.
func (c *compiler) readTransports(u *unit) {
	for key, entry := range c.entries(u.profile.Get("operations")) {
		if op := c.operationNamed(u, key, finding.OperationReference, "AsyncAPI operation"); op != nil {
			if c.use(op.channel); op.replyChannel != nil {
				c.use(op.replyChannel)
			}
			op.transportUnknown = u.invalid[entry] || !c.readTransport(op, entry)
		}
	}
}

func (c *compiler) readTransport(op *operation, entry *node) bool {
	written, needs, other := "publish", Send, "subscribe"
	if entry.Key(written) == nil {
		written, needs, other = other, Receive, written
	}
	if op.Action != needs {
		fix := fmt.Sprintf("Write %s here, or make the action %s.", other, needs)
		if op.unit.v2 {
			fix = "Write " + other + " here: in AsyncAPI 2, a channel's subscribe is what the application sends, and its publish what it receives."
		}
		c.report(finding.DirectionMismatch, entry.Key(written), "The operation %q has %s, but its action is %s.", op.Key, written, op.Action).WithFix("%s", fix)
		return false
	}
	c.readRequestReply(op, entry)
	if reference := entry.Get("publish", "stream"); reference != nil {
		if op.stream = c.findObject(op.unit, reference, topology.KindStream); op.stream == nil || op.stream.unbound != nil {
			return false
		}
		op.API, op.Stream = JetStream, op.stream.ID
		c.checkAcknowledged(op, reference)
		c.crossTransport(op, PublishCrossing, op.stream, reference)
	}
	if reference := entry.Get("subscribe", "consumer"); reference != nil {
		consumer := c.findObject(op.unit, reference, topology.KindConsumer)
		if consumer == nil || consumer.unbound != nil {
			return false
		}
		op.API, op.stream, op.Stream, op.Consumer = JetStream, consumer.stream, consumer.stream.ID, consumer.ID
		c.checkDelivers(consumer, op.channel, reference)
		c.crossTransport(op, ConsumeCrossing, consumer, reference)
	}
	return true
}

func (c *compiler) readRequestReply(op *operation, entry *node) {
	rules := entry.Key("requestReply")
	switch {
	case rules == nil && op.Action == Send && op.Reply != nil && op.unit.Profile == Draft:
		c.report(finding.RPCReply, op.replyKey, "The operation %q expects a reply, but the profile gives it no requestReply.", op.Key).
			WithFix("Add requestReply, or remove the reply.")
	case rules == nil:
	case op.Reply == nil && !op.unit.v2: // AsyncAPI 2 cannot describe a reply.
		c.report(finding.RPCReply, rules, "The operation %q has requestReply but no reply.", op.Key).WithFix("Give it a reply whose channel has address: null.")
	case op.replyChannel != nil && op.replyChannel.Address != "":
		c.report(finding.RPCReply, rules, "The reply to %q goes to a native inbox, but its channel has an address.", op.Key).WithFix("Give that channel address: null.")
	default:
		op.RequestReply = &RequestReply{TimeoutMs: intOr(entry.Get("requestReply", "timeoutMs"), 0)}
	}
}

// knows reports whether the fields of an object can be relied on: they have no mistake, and no other owner.
func (o *object) knows(fields ...string) bool {
	return !o.incomplete && o.Definition.Ignore&o.Definition.Config.Table().Set(fields...) == 0
}

func (c *compiler) checkAcknowledged(op *operation, at *node) {
	if op.stream.knows("no_ack") && op.stream.Definition.Stream().NoAck {
		c.report(finding.StreamCapture, at, "%s has no_ack, so it never acknowledges what %q publishes.", op.Stream, op.Key).WithFix("Publish with api: core, or remove no_ack.")
	}
	c.checkCaptures(op.stream, op.channel, at)
}

func (c *compiler) checkCaptures(stream *object, ch *channel, at *node) {
	family := c.subjectsOf(ch, at)
	if family == nil || !stream.knows("subjects") {
		return
	}
	if subjects := stream.Definition.Stream().Captured(); stream.wellFormed(subjects) && !family.CoveredBy(stream.near(subjects, family)...) {
		c.report(finding.StreamCapture, at, "%s does not capture every subject of the channel %q (%s); it captures %s.", stream.ID, ch.Key, ch.Address, listed(subjects)).
			WithFix("Give the stream a subject that covers %s.", family.Filter())
	}
}

// wellFormed reports whether the object's subjects or filters are all valid.
func (o *object) wellFormed(filters []string) bool {
	if o.valid == nil {
		o.valid = new(!slices.ContainsFunc(filters, func(filter string) bool { return !subject.ValidFilter(filter) }))
	}
	return *o.valid
}

// near returns those of the object's subjects or filters that may overlap a family. One stream can have
// thousands of subjects, and as many channels to check against them.
func (o *object) near(filters []string, family *subject.Family) []string {
	const few = 8
	if len(filters) <= few {
		return filters
	}
	if o.index == nil {
		o.index = subject.NewIndex(filters)
	}
	var near []string
	for _, i := range o.index.Overlapping(family.Filter()) {
		near = append(near, filters[i])
	}
	return near
}

func listed(filters []string) string {
	return cmp.Or(text.Shorten(filters, 5, ", "), "nothing")
}

// checkDelivers asks only for an overlap: a consumer may take one peer's share of a channel.
func (c *compiler) checkDelivers(consumer *object, ch *channel, at *node) {
	family := c.subjectsOf(ch, at)
	if family == nil || !consumer.knows("filter_subject", "filter_subjects") {
		return
	}
	filters := consumer.Definition.Consumer().Filters()
	unfiltered := len(filters) == 0
	if unfiltered {
		if !consumer.stream.knows(topology.StoringFields...) {
			return
		}
		filters = c.storedBy(consumer.stream)
	}
	if !consumer.wellFormed(filters) || slices.ContainsFunc(consumer.near(filters, family), family.OverlapsFilter) {
		return
	}
	f := finding.New(finding.ConsumerChannel, at.Position(), "%s delivers %s, and so no subject of the channel %q (%s).", consumer.ID, listed(filters), ch.Key, ch.Address)
	if !unfiltered {
		c.log.Add(f.WithFix("Correct the filter, or read through another consumer."))
		return
	}
	severity := c.typoSeverity(consumer)
	if slices.ContainsFunc(consumer.stream.Definition.Stream().Stored(), family.OverlapsFilter) {
		severity = finding.Warning // Only the stream's origins lack the channel.
	}
	c.reportUnstored(consumer, f.WithFix("Add the channel to the stream, or read through another consumer."), severity)
}

func (c *compiler) checkListedChannels(o *object) {
	for _, ch := range o.channels {
		switch {
		case c.log.Full():
		case o.stream != nil:
			c.checkDelivers(o, ch.channel, ch.at)
		case o.Definition.Stream().Mirror == nil:
			c.checkCaptures(o, ch.channel, ch.at)
		}
	}
}
