package descriptor

import (
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

// ID joins the parts of a stable identity with slashes. Different parts never give the same id.
func ID(parts ...string) string {
	var id strings.Builder
	for i, part := range parts {
		if i > 0 {
			id.WriteByte('/')
		}
		id.WriteString(strings.ReplaceAll(strings.ReplaceAll(part, "%", "%25"), "/", "%2F"))
	}
	return id.String()
}

// InBinding returns the id of something that exists once in each binding. The binding with no name adds
// nothing, so an object's id is then the one that a plan shows.
func InBinding(binding, id string) string {
	if binding == "" {
		return id
	}
	return ID("binding", binding) + "/" + id
}

// MessageID returns the identity of a message on a channel.
func MessageID(c *contract.Channel, m *contract.Message) string {
	return ID("message", c.Contract.ID, c.Key, m.Key)
}

// ChannelID returns the identity of a channel, and nothing for nil.
func ChannelID(c *contract.Channel) string {
	if c == nil {
		return ""
	}
	return ID("channel", c.Contract.ID, c.Key)
}

// OperationID returns the identity of an operation, and nothing for nil.
func OperationID(o *contract.Operation) string {
	if o == nil {
		return ""
	}
	return ID("operation", o.Contract.ID, o.Key)
}

// InteractionID returns the identity of an interaction, and nothing for nil.
func InteractionID(i *contract.Interaction) string {
	if i == nil {
		return ""
	}
	return ID("interaction", i.Contract.ID, i.Key)
}

// ShortName returns a contract's id without the scheme and namespace that an organisation's ids
// share: orders for urn:acme:orders and for https://acme.example/orders.
func ShortName(c *contract.Contract) string {
	var name string
	if rest, ok := strings.CutPrefix(c.ID, "urn:"); ok {
		_, name, _ = strings.Cut(rest, ":")
	} else if _, rest, ok := strings.Cut(c.ID, "://"); ok {
		_, name, _ = strings.Cut(rest, "/")
	}
	if name == "" {
		return c.ID
	}
	return name
}
