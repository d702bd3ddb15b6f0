package xregistry

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
)

// formats maps the start of an AsyncAPI schemaFormat to xRegistry's name, and to the version meant where none is given.
var formats = []struct{ mediaType, name, version string }{
	{"application/vnd.apache.avro", "Avro", "1.9.0"},
	{"application/vnd.google.protobuf", "Protobuf", "3"},
	{"application/vnd.oai.openapi", "OpenAPI", "3.0.0"},
	{"application/raml", "RAML", "1.0"},
}

// formatOf returns a format as NAME/VERSION. A media type that has no row already has that shape.
func formatOf(s *contract.Schema) string {
	for _, f := range formats {
		if strings.HasPrefix(s.Format, f.mediaType) {
			_, version, _ := strings.Cut(s.Format, "version=")
			return f.name + "/" + cmp.Or(version, f.version)
		}
	}
	return cmp.Or(s.Format, "JsonSchema/draft-07")
}

// schemaReference is how a message refers to a schema.
type schemaReference struct {
	format, uri string
	// ambiguous is set where the schema declares several types, and the URI cannot say which is meant.
	ambiguous bool
	// incomplete is set where the schema keeps a reference that could not be followed.
	incomplete bool
}

// schemaSet holds the schemas of one contract, each once.
type schemaSet struct {
	group, version string
	byID           map[string]*schema

	ids idScope
	// byNode saves expanding a schema again. byContent finds one that is written out again, as headers with traits are.
	byNode    map[*document.Node]schemaReference
	byContent map[schemaContent]schemaReference
}

// unfollowedReference matches any reference but those that Schema.JSON writes for recursion.
var unfollowedReference = regexp.MustCompile(`"\$ref":"([^#]|#/components/)`)

type schemaContent struct{ name, format, text string }

func newSchemaSet(group, contractVersion string) *schemaSet {
	return &schemaSet{
		group: group, version: validID(cmp.Or(contractVersion, "1")), byID: map[string]*schema{},
		ids: idScope{}, byNode: map[*document.Node]schemaReference{}, byContent: map[schemaContent]schemaReference{},
	}
}

// add names the schema after the reference to it or, if it is written in place, as given.
func (set *schemaSet) add(s *contract.Schema, name string) (schemaReference, error) {
	if known, ok := set.byNode[s.Node()]; ok {
		return known, nil
	}
	text, err := s.JSON()
	if err != nil {
		return schemaReference{}, err
	}
	content := schemaContent{name: cmp.Or(s.Name, name), format: formatOf(s), text: string(text)}
	reference, ok := set.byContent[content]
	if !ok {
		id := set.ids.claim(content.name)
		set.byID[id] = &schema{Versions: map[string]schemaVersion{set.version: {Format: content.format, Schema: objectOrString(s, text)}}}
		reference = schemaReference{format: content.format, uri: "/schemagroups/" + set.group + "/schemas/" + id, incomplete: unfollowedReference.Match(text)}
		if strings.HasPrefix(content.format, "Protobuf/") {
			reference.pointToProtobufMessage(s.Node().Text(), content.name)
		}
	}
	set.byNode[s.Node()], set.byContent[content] = reference, reference
	return reference, nil
}

// objectOrString respells the schemas that are neither: JSON Schema's true and false, and Avro's unions.
func objectOrString(s *contract.Schema, text json.RawMessage) json.RawMessage {
	switch node := s.Node(); {
	case node.Kind() == document.Map || node.Kind() == document.String:
		return text
	case node.True():
		return json.RawMessage(`{}`)
	case node.Kind() == document.Bool:
		return json.RawMessage(`{"not":{}}`)
	default:
		quoted, _ := json.Marshal(string(text)) // Text always encodes.
		return quoted
	}
}

var protobufMessage = regexp.MustCompile(`\bmessage\s+(\w+)\s*\{`)

// pointToProtobufMessage adds the fragment that xRegistry requires: the only message of the source, or the one with the name.
func (r *schemaReference) pointToProtobufMessage(source, name string) {
	declared := protobufMessage.FindAllStringSubmatch(source, -1)
	for _, match := range declared {
		if len(declared) == 1 || strings.EqualFold(match[1], name) {
			r.uri += "#" + match[1]
			return
		}
	}
	r.ambiguous = true
}
