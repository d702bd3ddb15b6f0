// Package schema compiles the JSON Schemas of payloads and buckets, offline.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// MaxDigits bounds a number's length and its exponent. Schemas are judged in exact arithmetic, in which 1e-9999999
// has ten million digits. Every float64 is within the bound, even written out.
const MaxDigits = 1100

// ErrExtremeNumber is the error for a number past MaxDigits.
var ErrExtremeNumber = errors.New("a number has too many digits or too large an exponent")

// Extreme reports whether a number, as JSON or YAML spells it, is past MaxDigits.
func Extreme(number string) bool {
	_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	power, _ := strconv.Atoi(strings.ReplaceAll(exponent, "_", "")) // Out of range, it is the nearest int.
	return len(number) > MaxDigits || (power > MaxDigits || power < -MaxDigits) && !strings.ContainsAny(number, "xX")
}

func holdsExtreme(value any) bool {
	switch v := value.(type) {
	case json.Number:
		return Extreme(string(v))
	case []any:
		return slices.ContainsFunc(v, holdsExtreme)
	case map[string]any:
		for _, part := range v {
			if holdsExtreme(part) {
				return true
			}
		}
	}
	return false
}

// Decode reads a schema, or a value to validate, with its numbers exact.
func Decode(text []byte) (any, error) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if holdsExtreme(value) {
		return nil, ErrExtremeNumber
	}
	return value, err
}

// Compile compiles a decoded schema that stands by itself, as draft 7 unless it says otherwise. Patterns are Go's
// where engine is nil.
func Compile(decoded any, engine jsonschema.RegexpEngine) (*jsonschema.Schema, error) {
	const location = "contract:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(engine)
	if err := compiler.AddResource(location, decoded); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}
