package contract

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// accepts validates a value as draft 7 does. A schema that cannot be used for that refuses nothing.
func (s *Schema) accepts(value *node) bool {
	text, problem := s.canonical()
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if problem != nil || err != nil || s.Format != "" {
		return true
	}
	const location = "urn:natscontract:payload"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	_ = compiler.AddResource(location, schema) // Compile fails if this did.
	compiled, err := compiler.Compile(location)
	if err != nil {
		return true
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(value.JSON()))
	return err == nil && compiled.Validate(instance) == nil
}

// compilePattern reads the profile's end marker, and lets any other lookaround, which Go lacks, match everything.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if compiled, err := regexp.Compile(strings.ReplaceAll(pattern, `(?![\s\S])`, `\z`)); err == nil {
		return compiled, nil
	}
	return regexp.MustCompile(""), nil
}
