package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// of returns the value under key, followed, if it is of the kind. One that is absent or null is nil.
func (c *compiler) of(kind document.Kind, parent *node, key string) *node {
	return c.as(kind, key, parent.Get(key))
}

// as is of, for a value that has been looked up.
func (c *compiler) as(kind document.Kind, key string, written *node) *node {
	value := c.follow(written)
	switch {
	case !value.IsSet():
	case value.Kind() == kind, kind == document.String && value.IsScalar():
		return value
	case kind == document.String:
		c.report(finding.AsyncAPIStructure, value, "%q must be text, but is %s.", key, value.Kind()).WithFix("Put text that starts with { or [ in quotes.")
	default:
		c.report(finding.AsyncAPIStructure, value, "%q must be %s, but is %s.", key, kind, value.Kind()).WithFix("Write it as the AsyncAPI specification says.")
	}
	return nil
}

func (c *compiler) mapping(parent *node, key string) *node { return c.of(document.Map, parent, key) }

func (c *compiler) text(parent *node, key string) string {
	return c.of(document.String, parent, key).Text()
}

// prose is text that no subject depends on, so unresolvedIn passes over a reference in its place.
func (c *compiler) prose(parent *node, key string) string {
	last := c.lastUnresolved
	text := c.text(parent, key)
	c.lastUnresolved = last
	return text
}

// layers is an object and its traits, the one that wins first.
type layers []*node

// withTraits lets a later trait win over an earlier one. The object wins over both, except in AsyncAPI 2.
func (c *compiler) withTraits(object *node, v2 bool) layers {
	all := layers{object}
	for _, trait := range slices.Backward(c.of(document.List, object, "traits").Items()) {
		all = append(all, c.follow(trait))
	}
	if v2 && len(all) > 1 {
		return append(all[1:], object)
	}
	return all
}

// layered returns the text at a path in the first layer that has any.
func (c *compiler) layered(all layers, path ...string) string {
	for _, n := range all {
		for _, key := range path[:len(path)-1] {
			n = c.mapping(n, key)
		}
		if text := c.text(n, path[len(path)-1]); text != "" {
			return text
		}
	}
	return ""
}

func (c *compiler) description(all layers) string {
	return cmp.Or(c.layered(all, "description"), c.layered(all, "summary"))
}

// referredName returns the last key of the reference that n is, or "".
func referredName(n *node) string {
	if _, pointer, _ := strings.Cut(n.Ref().Text(), "#"); strings.HasPrefix(pointer, "/") {
		return document.Steps(pointer[strings.LastIndexByte(pointer, '/'):])[0]
	}
	return ""
}

func (c *compiler) readMessages(u *unit, messages *node) []*Message {
	all, ok := c.messages[messages]
	if !ok {
		for key, written := range messages.Entries() {
			definition := c.as(document.Map, key.Text(), written)
			all = append(all, c.readMessage(u, key.Text(), key, written, definition, c.withTraits(definition, false)))
		}
		c.messages[messages] = all
	}
	return all
}

// readMessage takes a message as it is written, and the definition and layers that this leads to.
func (c *compiler) readMessage(u *unit, key string, at, written, definition *node, all layers) *Message {
	var headers *node
	for _, layer := range slices.Backward(all) {
		if over := layer.Get("headers"); headers == nil {
			headers = over
		} else if over != nil {
			headers = c.follow(headers).Patch(cmp.Or(c.follow(over), over))
		}
	}
	payload := definition.Get("payload")
	if definition == nil && written.Ref() != nil {
		payload = written // The payload is not known, which differs from there being none.
	}
	return &Message{
		Key: key, Name: cmp.Or(c.layered(all, "name"), referredName(written), key),
		Title: c.layered(all, "title"), Description: c.description(all), Position: at.Position(),
		ContentType:   cmp.Or(c.layered(all, "contentType"), c.text(u.root, "defaultContentType")),
		CorrelationID: c.layered(all, "correlationId", "location"),
		Payload:       c.schema(payload, c.layered(all, "schemaFormat")), Headers: c.schema(headers, ""),
		node: definition, Examples: c.readExamples(all),
	}
}

// schema reads a schema, or a wrapper that gives its format. AsyncAPI 2 gives the format in the message instead.
func (c *compiler) schema(written *node, format string) *Schema {
	s := &Schema{Name: referredName(written), node: cmp.Or(c.follow(written), written), files: c.files}
	if own, inner := s.node.Get("schemaFormat").Text(), s.node.Get("schema"); own != "" && inner != nil {
		s.Name, s.node, format = cmp.Or(s.Name, referredName(inner)), cmp.Or(c.follow(inner), inner), own
	}
	if !strings.HasPrefix(format, "application/vnd.aai.asyncapi") && !strings.HasPrefix(format, "application/schema+") {
		s.Format = format
	}
	if !s.node.IsSet() {
		return nil
	}
	return s
}

// schemaAt returns the schema that a pointer in the profile names.
func (c *compiler) schemaAt(u *unit, pointer *node) *Schema {
	if pointer == nil {
		return nil
	}
	target, problem := u.file.At(pointer.Text(), pointer)
	c.log.Add(problem)
	s := c.schema(target, "")
	if s == nil || c.require(s.node) == nil {
		return nil
	}
	s.Name = document.Steps(pointer.Text())[2]
	return s
}

// operation is an Operation with the places that findings point to.
type operation struct {
	*Operation
	unit                  *unit
	channel, replyChannel *channel
	replyKey              *node
	// stream is the entry of the stream that it publishes to or reads, once that is known.
	stream *object
	// transportUnknown is set where a mistake in the profile leaves its transport unknown.
	transportUnknown bool
}

func (c *compiler) readOperations(u *unit) {
	u.operations, u.unresolvedOperations = make(map[string]*operation, len(u.channelList)), map[string]*finding.Finding{}
	if u.v2 {
		c.addV2Operations(u)
		return
	}
	var all *node
	u.Unresolved = cmp.Or(u.Unresolved, c.unresolvedIn(func() { all = c.mapping(u.root, "operations") }))
	for key, written := range c.entries(all) {
		var op *operation
		problem := c.unresolvedIn(func() {
			if definition := c.follow(written); definition != nil {
				op = c.readOperation(u, key, definition)
			}
		})
		if u.operations[key.Text()] = op; op == nil {
			u.unresolvedOperations[key.Text()], u.Unresolved = problem, cmp.Or(u.Unresolved, problem)
		}
	}
}

// operationNamed returns the operation with a key that the profile gives.
func (c *compiler) operationNamed(u *unit, key *node, code finding.Code, what string) *operation {
	c.log.Add(u.unresolvedOperations[key.Text()])
	return find(c, u.operations, key, code, what, "the document's operations")
}

func (c *compiler) newOperation(u *unit, name string, at *node, all layers, action Action, ch *channel) *operation {
	ch.operated, ch.sent = true, ch.sent || action == Send
	return &operation{unit: u, channel: ch, Operation: &Operation{
		Contract: u.Contract, Key: name, Title: c.layered(all, "title"), Description: c.description(all), Position: at.Position(),
		Action: action, Channel: ch.Channel, API: Core, Queue: c.bindOpen(c.layered(all, "bindings", "nats", "queue")),
	}}
}

func (c *compiler) readOperation(u *unit, key, definition *node) *operation {
	action := Action(definition.Get("action").Text())
	if action != Send && action != Receive {
		c.report(finding.AsyncAPIStructure, cmp.Or(definition.Get("action"), key), "The operation %q has the action %q.", key.Text(), action).
			WithFix("Write action: send or action: receive.")
		return nil
	}
	ch := c.channelOf(u, definition.Get("channel"), key)
	if ch == nil {
		return nil
	}
	op := c.newOperation(u, key.Text(), key, c.withTraits(definition, false), action, ch)
	op.replyKey, op.Messages = definition.Key("reply"), c.chosenMessages(u, definition, ch.Messages)
	var reply *node
	if c.unresolvedIn(func() { reply = c.mapping(definition, "reply") }) != nil {
		return nil
	}
	if reply != nil {
		op.Reply = &Reply{Location: c.text(c.mapping(reply, "address"), "location")}
		var offered []*Message
		if reference := reply.Get("channel"); reference != nil {
			back := c.channelOf(u, reference, key)
			if back == nil {
				return nil
			}
			op.replyChannel, op.Reply.Channel, offered = back, back.Channel, back.Messages
			back.operated, back.sent = true, back.sent || action == Receive
		}
		op.Reply.Messages = c.chosenMessages(u, reply, offered)
	}
	u.Operations = append(u.Operations, op.Operation)
	return op
}

// chosenMessages returns the messages that an operation or reply lists, or else those offered by its channel.
func (c *compiler) chosenMessages(u *unit, holder *node, offered []*Message) []*Message {
	var chosen []*Message
	for _, written := range c.of(document.List, holder, "messages").Items() {
		target := c.follow(written)
		// One definition may stand under several keys, so the key that the reference names comes first.
		name := referredName(written)
		m := first(offered, func(m *Message) bool { return m.node == target && m.Key == name })
		if m == nil && target != nil {
			m = first(offered, func(m *Message) bool { return m.node == target })
		}
		if m != nil {
			chosen = append(chosen, m)
		} else if target != nil {
			m = c.readMessage(u, "", written, written, target, c.withTraits(target, false))
			m.Key = m.Name
			chosen = append(chosen, m)
		}
	}
	if chosen == nil {
		return offered
	}
	return chosen
}

// channelOf returns the channel that a $ref leads to. Except in the draft, one that the document does not
// list is added to its channels.
func (c *compiler) channelOf(u *unit, reference, holder *node) *channel {
	ref, name := reference.Ref(), referredName(reference)
	local := ref.File() == u.file && strings.HasPrefix(ref.Text(), "#/channels/") && strings.Count(ref.Text(), "/") == 2
	if ref == nil || u.Profile == Draft && !local {
		c.report(finding.ChannelReference, cmp.Or(reference, holder), "%q does not refer to one of the document's channels.", holder.Text()).
			WithFix("Write channel: {$ref: '#/channels/NAME'}.")
		return nil
	}
	if ch := u.channels[name]; ch != nil && local {
		return ch
	}
	target := c.follow(reference)
	if ch := u.channelAt[target]; ch != nil || target == nil {
		return ch
	}
	if _, taken := u.channels[name]; taken || name == "" {
		name = ref.Text()
	}
	return c.readChannel(u, name, ref, target, nil)
}
