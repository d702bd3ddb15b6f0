// Package payload decides whether every value of one JSON Schema (draft 7) is a value of another. It never guesses:
// yes rests on rules that compare keywords, no on a value that a real validator has judged, and the rest is unproven.
package payload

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

// Outcome is the answer of Fits. A greater one is worse.
type Outcome int

// The outcomes.
const (
	Proven Outcome = iota
	Unproven
	Broken
)

// Result is an outcome and its evidence.
type Result struct {
	Outcome Outcome
	// Keyword is the reader's keyword that refuses Example, or for which no proof was found. It may be empty.
	Keyword string
	// At is where in a value that keyword applies, such as /lines/0/sku; it is empty for the whole value.
	At string
	// Example is a value that the writer's schema allows and the reader's refuses. It is set when Broken.
	Example json.RawMessage
}

// Fits reports whether a reader accepts everything that a writer may send. Both schemas are self-contained.
func Fits(writer, reader json.RawMessage) Result {
	w, errW := schema.Decode(writer)
	r, errR := schema.Decode(reader)
	if errW != nil || errR != nil {
		return Result{Outcome: Unproven}
	}
	gap := newProver(w, r).within(w, r)
	if gap == nil {
		return Result{Outcome: Proven}
	}
	if refuted, ok := refute(w, r); ok {
		return refuted
	}
	return Result{Outcome: Unproven, Keyword: gap.keyword, At: gap.at}
}

func refute(writer, reader any) (Result, bool) {
	allows, errW := schema.Compile(writer, nil)
	accepts, errR := schema.Compile(reader, nil)
	if errW != nil || errR != nil {
		return Result{}, false
	}
	for _, value := range guesses(writer, reader) {
		refusal, refused := errors.AsType[*jsonschema.ValidationError](accepts.Validate(value))
		if !refused || allows.Validate(value) != nil {
			continue
		}
		example, err := json.Marshal(value)
		keyword, at := cause(refusal)
		return Result{Outcome: Broken, Keyword: keyword, At: at, Example: example}, err == nil
	}
	return Result{}, false
}

// cause picks one of a refusal's causes, the same one on every run.
func cause(e *jsonschema.ValidationError) (keyword, at string) {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		if len(e.Causes) > 0 {
			return cause(slices.MinFunc(e.Causes, func(a, b *jsonschema.ValidationError) int {
				return strings.Compare(fmt.Sprint(cause(a)), fmt.Sprint(cause(b)))
			}))
		}
	}
	if path := e.ErrorKind.KeywordPath(); len(path) > 0 {
		keyword = path[0]
	}
	for _, step := range e.InstanceLocation {
		at += "/" + step
	}
	return keyword, at
}
