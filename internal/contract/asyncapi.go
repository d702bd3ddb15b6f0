package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// follow returns nil for a reference that leads nowhere, which the loader has reported.
func (c *compiler) follow(n *node) *node {
	target, _ := c.files.Follow(n)
	return target
}

// of returns the value under key, followed, if it is of the kind. One that is absent or null is nil.
func (c *compiler) of(kind document.Kind, parent *node, key string) *node {
	value := c.follow(parent.Get(key))
	switch {
	case !value.IsSet():
	case value.Kind() == kind, kind == document.String && value.IsScalar():
		return value
	case kind == document.String:
		c.report(finding.AsyncAPIStructure, value, "%q must be text, but is %s.", key, value.Kind()).WithFix("Put text that starts with { or [ in quotes.")
	default:
		c.report(finding.AsyncAPIStructure, value, "%q must be %s, but is %s.", key, kind, value.Kind()).WithFix("Write it as the AsyncAPI 3 specification says.")
	}
	return nil
}

func (c *compiler) mapping(parent *node, key string) *node { return c.of(document.Map, parent, key) }

func (c *compiler) text(parent *node, key string) string {
	return c.of(document.String, parent, key).Text()
}

// layers is an object and then its traits, last first: the order in which AsyncAPI 3 lets them win.
type layers []*node

func (c *compiler) withTraits(object *node) layers {
	all := layers{object}
	for _, trait := range slices.Backward(c.of(document.List, object, "traits").Items()) {
		all = append(all, c.follow(trait))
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
			all = append(all, c.readMessage(u, key, written, c.mapping(messages, key.Text())))
		}
		c.messages[messages] = all
	}
	return all
}

func (c *compiler) readMessage(u *unit, key, written, message *node) *Message {
	all := c.withTraits(message)
	var headers *node
	for _, layer := range slices.Backward(all) {
		if over := layer.Get("headers"); headers == nil {
			headers = over
		} else if over != nil {
			headers = c.follow(headers).Patch(c.follow(over))
		}
	}
	return &Message{
		Key: key.Text(), Name: cmp.Or(c.layered(all, "name"), referredName(written), key.Text()),
		Title: c.layered(all, "title"), Description: c.description(all), Position: key.Position(),
		ContentType:   cmp.Or(c.layered(all, "contentType"), c.text(u.root, "defaultContentType")),
		CorrelationID: c.layered(all, "correlationId", "location"),
		Payload:       c.schema(message.Get("payload")), Headers: c.schema(headers),
		node: message, Examples: c.readExamples(all),
	}
}

func (c *compiler) schema(written *node) *Schema {
	s := &Schema{Name: referredName(written), node: c.follow(written), files: c.files}
	if format, inner := s.node.Get("schemaFormat").Text(), s.node.Get("schema"); format != "" && inner != nil {
		s.Name, s.node = cmp.Or(s.Name, referredName(inner)), c.follow(inner)
		if !strings.HasPrefix(format, "application/vnd.aai.asyncapi") && !strings.HasPrefix(format, "application/schema+") {
			s.Format = format
		}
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
	s := c.schema(target)
	if s != nil {
		s.Name = document.Steps(pointer.Text())[2]
	}
	return s
}

// operation is an Operation with the places that findings point to.
type operation struct {
	*Operation
	unit            *unit
	key, definition *node
	channel         *channel
	// stream is the entry of the stream that it publishes to or reads, once that is known.
	stream *object
	// transportUnknown is set where a mistake in the profile leaves its transport unknown.
	transportUnknown bool
}

func (c *compiler) readOperations(u *unit) {
	all := c.mapping(u.root, "operations")
	u.operations = make(map[string]*operation, all.Len())
	for key, written := range c.entries(all) {
		u.operations[key.Text()] = nil
		if definition := c.follow(written); definition != nil {
			u.operations[key.Text()] = c.readOperation(u, key, definition)
		}
	}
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
	all := c.withTraits(definition)
	op := &operation{unit: u, key: key, definition: definition, channel: ch, Operation: &Operation{
		Contract: u.Contract, Key: key.Text(), Title: c.layered(all, "title"), Description: c.description(all), Position: key.Position(),
		Action: action, Channel: ch.Channel, Messages: c.chosenMessages(u, definition, ch.Messages), API: Core,
		Queue: c.bindOpen(c.layered(all, "bindings", "nats", "queue")),
	}}
	ch.sent = ch.sent || action == Send
	if reply := c.mapping(definition, "reply"); reply != nil {
		op.Reply = &Reply{Location: c.text(c.mapping(reply, "address"), "location")}
		var offered []*Message
		if reference := reply.Get("channel"); reference != nil {
			back := c.channelOf(u, reference, key)
			if back == nil {
				return nil
			}
			op.Reply.Channel, offered, back.sent = back.Channel, back.Messages, back.sent || action == Receive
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
		if m := first(offered, func(m *Message) bool { return m.node == target }); m != nil {
			chosen = append(chosen, m)
		} else if target != nil {
			m = c.readMessage(u, written, written, target)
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
	if ch, ok := u.channels[name]; ok && local {
		return ch
	}
	target := c.follow(reference)
	if ch := u.channelAt[target]; ch != nil || target == nil {
		return ch
	}
	if _, taken := u.channels[name]; taken || name == "" {
		name = ref.Text()
	}
	return c.readChannel(u, name, ref, target)
}
