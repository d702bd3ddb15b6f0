package contract

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// Schema is the schema of a payload or an adapter's value. It is expanded only when asked.
type Schema struct {
	// Name is the last key of the reference to the schema, and empty for one written in place.
	Name string
	// Format is the schemaFormat of a schema that is not JSON Schema, such as Avro, and otherwise empty.
	Format string

	node  *document.Node
	files *document.Set
}

// JSON returns the schema with sorted keys and its references written out. A recursive schema still holds some, to
// "#" or into its own definitions, and one that cannot be followed stays. It fails only past the limit on expansion.
func (s *Schema) JSON() (json.RawMessage, error) {
	expanded, problem := s.files.Expand(s.node)
	return textOrError(expanded.JSON(), problem)
}

// Canonical is JSON less what no value depends on: annotations such as description, and the order of
// required, enum and type. Two schemas that give the same text accept the same values.
func (s *Schema) Canonical() (json.RawMessage, error) { return textOrError(s.canonical()) }

func (s *Schema) canonical() (json.RawMessage, *finding.Finding) {
	expanded, problem := s.files.Expand(s.node)
	if s.Format == "" {
		expanded = withoutAnnotations(expanded)
	}
	return expanded.JSON(), problem
}

func textOrError(text json.RawMessage, problem *finding.Finding) (json.RawMessage, error) {
	if text != nil || problem == nil {
		return text, nil
	}
	return nil, errors.New(problem.String())
}

var annotations = []string{"title", "description", "default", "examples", "example", "deprecated", "externalDocs", "$comment", "$schema", "$id"}

func isAnnotation(keyword string) bool {
	return slices.Contains(annotations, keyword) || strings.HasPrefix(keyword, "x-")
}

func withoutAnnotations(schema *document.Node) *document.Node {
	return schema.Rewrite(func(key, value *document.Node) *document.Node {
		switch keyword := key.Text(); keyword {
		case "properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas":
			return value.Rewrite(func(_, named *document.Node) *document.Node { return withoutAnnotations(named) })
		case "required", "enum", "type":
			return sortedItems(value)
		case "const":
			return value
		default:
			if isAnnotation(keyword) {
				return nil
			}
			return withoutAnnotations(value)
		}
	})
}

func sortedItems(list *document.Node) *document.Node {
	if list.Kind() != document.List {
		return list
	}
	items := slices.SortedStableFunc(slices.Values(list.Items()), func(a, b *document.Node) int { return strings.Compare(a.Text(), b.Text()) })
	next := -1
	return list.Rewrite(func(_, _ *document.Node) *document.Node {
		next++
		return items[next]
	})
}
