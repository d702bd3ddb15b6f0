package contract

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// AsyncAPI 2 keeps a channel's address in its key, and its operations and their messages inside it. The keys that
// it lacks are those that the AsyncAPI project's converter makes, so a profile still fits the converted document.

func isV2(f *document.File) bool {
	return f != nil && strings.HasPrefix(f.Root.Get("asyncapi").Text(), "2.")
}

// v2Actions is not a slip: AsyncAPI 2 names an operation for what others may do, not for what the application does.
var v2Actions = []struct {
	keyword string
	action  Action
}{{"publish", Receive}, {"subscribe", Send}}

// v2Operation is an operation as its channel holds it.
type v2Operation struct {
	// fallbackName is unique, and stands in for an operationId that is absent or taken.
	name, fallbackName string
	keyword            *node
	layers             layers
	action             Action
	messages           []*Message
}

// v2Address returns the key under which an AsyncAPI 2 document holds a channel, or nil.
func v2Address(definition *node) *node {
	if isV2(definition.File()) {
		for key, value := range definition.File().Root.Get("channels").Entries() {
			if value == definition {
				return key
			}
		}
	}
	return nil
}

func (c *compiler) readV2Channel(u *unit, all, key, written *node) {
	name := key.Text()
	if id := c.text(written, "x-channelId"); id != "" && u.channels[id] == nil && all.Key(id) == nil {
		name = id
	}
	ch := c.readChannel(u, name, key, written, key)
	if address := ch.definition.Get("address"); address.IsSet() && address.Text() != key.Text() && ch.OtherProtocol == "" && !ch.fromBinding {
		c.report(finding.AsyncAPIStructure, address, "In AsyncAPI 2 a channel's address is its key, %q, so this one would be ignored.", key.Text()).
			WithFix("Make it the key or, if the document is of version 3, write asyncapi: 3.0.0.")
	}
}

// readV2Operations returns the operations inside a channel, and gives the channel their messages.
func (c *compiler) readV2Operations(ch *channel) []v2Operation {
	var operations []v2Operation
	for _, kind := range v2Actions {
		var definition *node
		ch.unresolvedOperation = cmp.Or(ch.unresolvedOperation, c.unresolvedIn(func() { definition = c.mapping(ch.definition, kind.keyword) }))
		if definition == nil {
			continue
		}
		op := v2Operation{
			fallbackName: ch.Key + "." + kind.keyword, keyword: ch.definition.Key(kind.keyword), layers: c.withTraits(definition, true), action: kind.action,
		}
		op.name = cmp.Or(c.layered(op.layers, "operationId"), op.fallbackName)
		key := op.name[strings.LastIndexByte(op.name, '.')+1:] + ".message"
		c.addV2Messages(ch, &op, key, definition.Key("message"), definition.Get("message"), nil)
		operations = append(operations, op)
	}
	return operations
}

// addV2Messages adds one message, or each of a oneOf. Key is the default key, and opened holds the lists that were
// read, since references can put one inside itself.
func (c *compiler) addV2Messages(ch *channel, op *v2Operation, key string, at, written *node, opened map[*node]bool) {
	if !written.IsSet() {
		return
	}
	definition := c.as(document.Map, "message", written)
	if choices := c.of(document.List, definition, "oneOf"); choices != nil {
		if opened == nil {
			opened = map[*node]bool{}
		}
		if !opened[choices] {
			opened[choices] = true
			for i, choice := range choices.Items() {
				c.addV2Messages(ch, op, key+"."+strconv.Itoa(i), choice, choice, opened)
			}
		}
		return
	}
	all := c.withTraits(definition, true)
	key = cmp.Or(c.layered(all, "messageId"), key)
	m := first(ch.Messages, func(m *Message) bool { return m.Key == key })
	if m == nil || m.node != definition {
		if m != nil {
			key = op.keyword.Text() + "." + key + "." + strconv.Itoa(len(op.messages))
		}
		m = c.readMessage(ch.unit, key, at, written, definition, all)
		ch.Messages = append(ch.Messages, m)
	}
	if !slices.Contains(op.messages, m) {
		op.messages = append(op.messages, m)
	}
}

func (c *compiler) addV2Operations(u *unit) {
	for _, ch := range u.channelList {
		for _, written := range ch.v2Operations {
			name := written.name
			if u.operations[name] != nil {
				name = written.fallbackName
			}
			op := c.newOperation(u, name, written.keyword, written.layers, written.action, ch)
			op.Messages = written.messages
			u.operations[name], u.Operations = op, append(u.Operations, op.Operation)
		}
	}
}

// v2Values returns the place of the only values that the schema of an AsyncAPI 2 parameter allows, and the values.
func (c *compiler) v2Values(schema *node) (*node, []string) {
	if only := c.follow(schema.Get("const")); only.IsScalar() {
		return only, []string{only.Text()}
	}
	enum := c.of(document.List, schema, "enum")
	return enum, texts(enum)
}
