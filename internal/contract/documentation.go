package contract

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// No topology depends on what this file reads, so a value of the wrong type is left out and is never a finding.

// Contact is who answers for a contract. Any part may be empty.
type Contact struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	URL   string `json:"url,omitempty"`
}

func (c *compiler) readContact(info *node) Contact {
	contact := c.follow(info.Get("contact"))
	return Contact{Name: contact.Get("name").Text(), Email: contact.Get("email").Text(), URL: contact.Get("url").Text()}
}

// Example is a sample of a message. Headers and Payload are nil where it gives none.
type Example struct {
	Name, Summary    string
	Headers, Payload *document.Node
}

// readExamples returns those of the first layer that has any, because a list replaces a trait's.
func (c *compiler) readExamples(all layers) []Example {
	var examples []Example
	for _, layer := range all {
		for _, written := range c.follow(layer.Get("examples")).Items() {
			e := c.follow(written)
			examples = append(examples, Example{Name: e.Get("name").Text(), Summary: e.Get("summary").Text(), Headers: e.Get("headers"), Payload: e.Get("payload")})
		}
		if examples != nil {
			break
		}
	}
	return examples
}

// DefinedAt returns where the message is written, which is the same for every channel that refers to it.
func (m *Message) DefinedAt() finding.Position {
	if m.node == nil {
		return m.Position
	}
	return m.node.Position()
}

// File returns the path, from the bundle's folder, of the file in which the message is written.
func (m *Message) File() string {
	if file := m.node.File(); file != nil {
		return file.Name
	}
	return ""
}

// Node returns the schema as it is written: in the author's order, and with its references.
func (s *Schema) Node() *document.Node { return s.node.Redacted() }

// Subschema returns the schema that a node under Node is or refers to. Its Node is nil if the reference leads nowhere.
func (s *Schema) Subschema(written *document.Node) *Schema {
	target, _ := s.files.Follow(written)
	return &Schema{Name: referredName(written), Format: s.Format, node: target, files: s.files}
}
