package profile

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

type object = map[string]any

func TestEditorSchemaIsUpToDate(t *testing.T) {
	const name = "../../../examples/natscontract.schema.json"
	want, err := editorSchema()
	if err == nil && os.Getenv("UPDATE_GOLDEN") == "1" {
		err = os.WriteFile(name, want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if have, err := os.ReadFile(name); err != nil || !bytes.Equal(have, want) {
		t.Errorf("%s is out of date (%v); run this test with UPDATE_GOLDEN=1", name, err)
	}
}

// editorSchema returns a JSON Schema (draft 7) of a contract, for completion and hints in editors. It accepts
// both versions, and leaves the rules between keys to the compiler.
func editorSchema() ([]byte, error) {
	w := schemaWriter{definitions: object{}, names: map[*topology.Table]string{
		topology.StreamTable: "stream", topology.ConsumerTable: "consumer", topology.BucketTable: "bucket", topology.ObjectStoreTable: "objectStore",
	}}
	profile := w.shape(v1Shape())
	profile["properties"].(object)["version"].(object)["enum"] = []string{Version1, DraftVersion}
	text, err := json.MarshalIndent(object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "AsyncAPI contract with " + Key,
		"type": "object", "required": []string{"asyncapi"}, "properties": object{Key: profile}, "definitions": w.definitions,
	}, "", "  ")
	return append(text, '\n'), err
}

type schemaWriter struct {
	definitions object
	names       map[*topology.Table]string
}

// Any mapping may be a reference, and a section may be left empty.
func mapping(properties object, others any) object {
	properties["$ref"] = object{"type": "string"}
	return object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": others}
}

// Unquoted text such as 1.0 is a number to an editor.
func anyText() object { return object{"type": []string{"string", "number", "boolean"}} }

func (w schemaWriter) shape(s *shape) object {
	switch s.form {
	case textForm:
		if s.values != nil {
			return object{"enum": s.values}
		}
		text := anyText()
		if s.pattern != nil {
			text["pattern"] = s.pattern.String()
		}
		return text
	case integerForm:
		return object{"type": "integer", "minimum": s.least, "maximum": s.most}
	case booleanForm:
		return object{"type": "boolean"}
	case listForm:
		return list(w.shape(s.elem))
	case dictForm:
		return mapping(object{}, w.shape(s.elem))
	case recordForm:
		return w.record(s)
	case configForm:
		name := w.names[s.table]
		w.definitions[name] = w.table(s.table)
		// In draft 7 a description beside $ref is ignored.
		return object{"allOf": []object{{"$ref": "#/definitions/" + name}}}
	default:
		return object{}
	}
}

func list(items object) object {
	return object{"type": []string{"array", "object", "null"}, "items": items, "required": []string{"$ref"}}
}

func (w schemaWriter) record(s *shape) object {
	properties, required := object{}, []string{}
	for _, f := range s.fields {
		property := w.shape(f.shape)
		property["description"], properties[f.name] = f.doc, property
		if f.required {
			required = append(required, f.name)
		}
	}
	record := mapping(properties, false)
	record["patternProperties"] = object{"^x-": true}
	if len(required) > 0 {
		record["if"], record["else"] = object{"required": []string{"$ref"}}, object{"required": required}
	}
	if s.orText {
		record["type"] = []string{"string", "number", "object"}
	}
	return record
}

func (w schemaWriter) table(table *topology.Table) object {
	properties := object{}
	for _, f := range table.Fields {
		if f.Internal {
			continue
		}
		doc := []string{f.Doc}
		if f.Default != "" {
			doc = append(doc, "Default: "+f.Default+".")
		}
		if topology.V2_11.Before(f.Since) {
			doc = append(doc, "Since server "+f.Since.String()+".")
		}
		if f.Effect == topology.Fixed {
			doc = append(doc, "Fixed at creation.")
		}
		property := w.value(&f.Type)
		property["description"], properties[f.Name] = strings.TrimSpace(strings.Join(append(doc, f.Change), " ")), property
	}
	return mapping(properties, false)
}

// value is a value of a type, or a $parameter in its place.
func (w schemaWriter) value(t *topology.Type) object {
	w.definitions["parameter"] = object{"type": "object", "required": []string{"$parameter"}, "additionalProperties": false, "properties": object{
		"$parameter": object{"type": "string", "description": "Name of the entry of parameters that gives this value."},
		"default":    object{"description": "The value where parameters has none."},
	}}
	return object{"anyOf": []object{w.fieldType(t), {"$ref": "#/definitions/parameter"}}}
}

func (w schemaWriter) fieldType(t *topology.Type) object {
	amount := func(pattern string) object {
		return object{"type": []string{"integer", "string", "null"}, "minimum": topology.Unlimited, "pattern": "^(unlimited|-1|[0-9_]+" + pattern + ")$"}
	}
	switch t.Form {
	case topology.Enum:
		values := []any{}
		for _, value := range t.Values {
			values = append(values, value)
		}
		return object{"enum": append(values, nil)}
	case topology.Bool:
		return object{"enum": []any{true, false, nil}}
	case topology.Count:
		return amount("")
	case topology.Size:
		return amount("|[0-9.]+ *([KMGTPkmgtp]([Ii]|[Ii]?[Bb])|[Bb])")
	case topology.Duration:
		return amount("|([0-9.]+ *(ns|us|µs|ms|s|m|h|d|w) *)+")
	case topology.List:
		return list(w.value(t.Elem))
	case topology.Map:
		return mapping(object{}, w.value(&topology.Type{Form: topology.Text}))
	case topology.Record:
		record := w.table(t.Table)
		if t.Table.Field("external") != nil {
			properties := record["properties"].(object)
			properties["contract"] = object{"type": "string", "description": "With stream, in place of name and external: the contract that declares the origin, in any binding."}
			properties["stream"] = object{"type": "string", "description": "Key of the origin in that contract, or in this one."}
		}
		return record
	default:
		return object{"type": []string{"string", "number", "boolean", "null"}}
	}
}
