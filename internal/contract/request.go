package contract

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// checkRequests finds the streams that answer a Core request before its responder can. A stream acknowledges
// whatever it captures that has a reply subject.
func (c *compiler) checkRequests() {
	var declared, implied []*operation
	for _, u := range c.units {
		for _, o := range u.Operations {
			switch op := u.operations[o.Key]; {
			case !repliesToInbox(o) || op.transportUnknown || op.channel.broken:
			case o.RequestReply != nil:
				declared = append(declared, op)
			default:
				implied = append(implied, op)
			}
		}
	}
	type capture struct {
		stream  *object
		channel string
	}
	reported := map[capture]bool{}
	// Both ends of a request make one finding, which is the error if there is one.
	for _, op := range append(declared, implied...) {
		streams := c.acknowledgersIn(op.unit.Binding)
		for _, i := range streams.index.Overlapping(op.Channel.Family.Filter()) {
			if found := (capture{streams.owners[i], op.channel.subjectsKey()}); !reported[found] && op.Channel.Family.OverlapsFilter(streams.subjects[i]) {
				reported[found] = true
				c.log.Add(capturedRequest(op, found.stream, streams.subjects[i]))
			}
		}
	}
}

// repliesToInbox reports whether the operation is an end of a Core request that is answered on the message's reply
// subject. A reply with an address or a location needs none, which is how a stored request is answered.
func repliesToInbox(o *Operation) bool {
	if o.API != Core || o.Channel.Family == nil {
		return false
	}
	r := o.Reply
	return o.RequestReply != nil || r != nil && r.Location == "" && (r.Channel == nil || r.Channel.Address == "" && r.Channel.OtherProtocol == "")
}

// acknowledgers indexes the subjects on which streams acknowledge, with the stream of each.
type acknowledgers struct {
	subjects []string
	owners   []*object
	index    *subject.Index
}

func (c *compiler) acknowledgersIn(binding string) *acknowledgers {
	if known := c.acknowledgers[binding]; known != nil {
		return known
	}
	a := &acknowledgers{}
	for _, o := range c.deployments[binding].objects {
		stream := o.Definition.Stream()
		if stream != nil && o.Definition == o.own && !stream.NoAck && o.knows("subjects", "no_ack") && o.wellFormed(stream.Captured()) {
			a.subjects, a.owners = append(a.subjects, stream.Captured()...), append(a.owners, slices.Repeat([]*object{o}, len(stream.Captured()))...)
		}
	}
	a.index, c.acknowledgers[binding] = subject.NewIndex(a.subjects), a
	return a
}

// capturedRequest is a warning where only AsyncAPI's reply is given, since that may describe the acknowledgment itself.
func capturedRequest(op *operation, stream *object, captured string) *finding.Finding {
	at, severity := op.replyKey, finding.Warning
	if op.RequestReply != nil {
		at, severity = op.unit.profile.Get("operations", op.Key).Key("requestReply"), finding.Error
	}
	otherwise := "If the acknowledgment is the reply that is meant, give the operation publish: {stream: KEY} and no requestReply."
	if op.Action == Receive {
		otherwise = "If requests carry the address to answer on, give the reply that location."
	}
	return finding.New(finding.RequestCaptured, at.Position(), "Requests on the channel %q (%s) get an acknowledgment as their reply: %s, at %s, captures %s.",
		op.channel.Key, op.channel.Address, stream.ID, stream.Position, captured).As(severity).
		WithFix("Keep the stream's subjects apart from the channel's, or store the requests in a stream with no_ack: true. %s", otherwise)
}
