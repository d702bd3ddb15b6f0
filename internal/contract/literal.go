package contract

import (
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/schema"
)

// accepts validates a value as draft 7 does. A schema that cannot be used for that refuses nothing.
func (s *Schema) accepts(value *node) bool {
	text, problem := s.canonical()
	decoded, err := schema.Decode(text)
	if problem != nil || err != nil || s.Format != "" {
		return true
	}
	compiled, err := schema.Compile(decoded, compilePattern)
	if err != nil {
		return true
	}
	instance, err := schema.Decode(value.JSON())
	return err == nil && compiled.Validate(instance) == nil
}

// compilePattern reads the profile's end marker, and lets any other lookaround, which Go lacks, match everything.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if compiled, err := regexp.Compile(strings.ReplaceAll(pattern, `(?![\s\S])`, `\z`)); err == nil {
		return compiled, nil
	}
	return regexp.MustCompile(""), nil
}
