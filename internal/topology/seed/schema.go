package seed

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/schema"
)

// Schema is a bucket's JSON Schema. The fields that it names at its top level are the only ones known,
// unless it opens others with additionalProperties or patternProperties. A nil Schema allows everything.
type Schema struct {
	compiled *jsonschema.Schema
}

// CompileSchema reads a self-contained JSON Schema, draft 7 unless it says otherwise. It returns nil for no schema.
func CompileSchema(text json.RawMessage) (*Schema, error) {
	if len(text) == 0 {
		return nil, nil
	}
	decoded, err := schema.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("the schema cannot be read: %w", err)
	}
	compiled, err := schema.Compile(decoded, nil)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			err = leaves(cause)[0]
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the schema is invalid: %w", err)
	}
	return &Schema{compiled}, nil
}

func (s *Schema) unmodelled(names []string) int {
	count := 0
	for _, name := range names {
		if !s.models(name) {
			count++
		}
	}
	return count
}

func (s *Schema) models(name string) bool {
	return s == nil || models(s.compiled, name, map[*jsonschema.Schema]bool{})
}

func models(s *jsonschema.Schema, name string, seen map[*jsonschema.Schema]bool) bool {
	if s == nil || seen[s] {
		return false
	}
	seen[s] = true
	if s.Properties[name] != nil || s.AdditionalProperties != nil && s.AdditionalProperties != false {
		return true
	}
	for pattern := range s.PatternProperties {
		if pattern.MatchString(name) {
			return true
		}
	}
	parts := slices.Concat([]*jsonschema.Schema{s.Ref, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	return slices.ContainsFunc(parts, func(part *jsonschema.Schema) bool { return models(part, name, seen) })
}

// failure is a keyword that a value fails, and where in the value.
type failure struct {
	path  []string
	cause string
}

// failures leaves out the library's messages, which quote values.
func (s *Schema) failures(value any) []failure {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(value))
	if !ok {
		return nil
	}
	var found []failure
	for _, leaf := range leaves(invalid) {
		cause := "fails the schema's " + strings.Join(leaf.ErrorKind.KeywordPath(), " ")
		switch k := leaf.ErrorKind.(type) {
		case *kind.Required:
			cause = "lacks the required " + strings.Join(k.Missing, ", ")
		case *kind.Type:
			cause = "must be of type " + strings.Join(k.Want, " or ")
		case *kind.AdditionalProperties:
			if len(leaf.InstanceLocation) == 0 {
				continue // Reported by name, as fields that are not modelled.
			}
		case *kind.FalseSchema, *kind.Not:
			cause = "is not allowed by the schema"
		}
		found = append(found, failure{leaf.InstanceLocation, cause})
	}
	slices.SortStableFunc(found, func(a, b failure) int { return slices.Compare(a.path, b.path) })
	return found
}

func leaves(e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch e.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return []*jsonschema.ValidationError{e}
	}
	if len(e.Causes) == 0 {
		return []*jsonschema.ValidationError{e}
	}
	var all []*jsonschema.ValidationError
	for _, cause := range e.Causes {
		all = append(all, leaves(cause)...)
	}
	return all
}
