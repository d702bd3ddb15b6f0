// Package seed merges the wanted content of a key into its stored value, and checks seeds offline.
//
// No error or problem holds a value, seeded or stored, nor the name of a field that only the stored
// value has.
package seed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/schema"
)

// The limits on seeds.
const (
	MaxKeys       = 1024 // In one bucket.
	MaxValueBytes = 64 << 10
)

// Why a seed cannot be merged. Each reads as a clause of plan text.
var (
	ErrMalformed  = errors.New("the stored value is not one JSON object with distinct field names")
	ErrUnmodelled = errors.New("the stored value has fields that the bucket's schema does not model")
	ErrTooLarge   = errors.New("the merged value would be larger than 64 KiB")
)

// Result is the outcome of a merge.
type Result struct {
	// Value is what the key should hold. It is the stored value itself unless Write is set.
	Value []byte
	Write bool
	// Changed names the seed's fields that are added or replaced, and Overwritten those of them that
	// replace a stored value. Both are sorted, and empty for a plain string.
	Changed, Overwritten []string
	// Overwrites is set when something stored is replaced: a field, or a plain string.
	Overwrites bool
}

// Merge applies a seed that passed Check to a key. Exists is false for a key that is missing or deleted.
// Set overwrites, then Fill adds what is still absent, and every other byte of the value is kept. Fields is
// the bucket's schema, or nil.
func Merge(s topology.Seed, stored []byte, exists bool, fields *Schema) (Result, error) {
	set, fill := gjson.ParseBytes(s.Set), gjson.ParseBytes(s.Fill)
	switch {
	case set.Type == gjson.String:
		differs := string(stored) != set.Str
		return Result{Value: []byte(set.Str), Write: !exists || differs, Overwrites: exists && differs}, nil
	case fill.Type == gjson.String && exists:
		return Result{Value: stored}, nil
	case fill.Type == gjson.String:
		return Result{Value: []byte(fill.Str), Write: true}, nil
	case !exists:
		stored = []byte("{}")
	}
	have, ok := parseObject(stored)
	if !ok {
		return Result{}, ErrMalformed
	}
	wantSet, _ := parseObject(s.Set)
	wantFill, _ := parseObject(s.Fill)
	if count := fields.unmodelled(have.names()); count > 0 {
		return Result{}, fmt.Errorf("%w (%d)", ErrUnmodelled, count)
	}
	result := mergeFields(stored, have, wantSet, wantFill)
	result.Write = !exists || len(result.Changed) > 0
	if len(result.Value) > MaxValueBytes {
		return Result{}, ErrTooLarge
	}
	return result, nil
}

func mergeFields(stored []byte, have, set, fill object) Result {
	var r Result
	copied := 0
	for _, old := range have.members {
		if wanted, ok := set.get(old.name); ok && !sameJSON(old.value, wanted.value) {
			r.Value = append(append(r.Value, stored[copied:old.start]...), wanted.value...)
			copied = old.start + len(old.value)
			r.Overwritten = append(r.Overwritten, old.name)
		}
	}
	r.Value = append(r.Value, stored[copied:have.end]...)
	for i, wanted := range slices.Concat(set.members, fill.members) {
		_, present := have.get(wanted.name)
		if _, isSet := set.get(wanted.name); present || isSet && i >= len(set.members) {
			continue
		}
		if len(have.members)+len(r.Changed) > 0 {
			r.Value = append(r.Value, ',')
		}
		r.Value = fmt.Appendf(r.Value, "%s:%s", wanted.key, wanted.value)
		r.Changed = append(r.Changed, wanted.name)
	}
	r.Value = append(r.Value, stored[have.end:]...)
	r.Changed = append(r.Changed, r.Overwritten...)
	slices.Sort(r.Changed)
	slices.Sort(r.Overwritten)
	r.Overwrites = len(r.Overwritten) > 0
	return r
}

// member is one field of an object. Key and value are JSON as written; start is the value's offset.
type member struct {
	name, key, value string
	start            int
}

type object struct {
	members []member
	byName  map[string]int
	// end is the offset just after the last member, or after the opening brace.
	end int
}

// parseObject refuses a repeated name, because readers disagree on which of the two counts.
func parseObject(text []byte) (object, bool) {
	if !utf8.Valid(text) || !json.Valid(text) || !gjson.ParseBytes(text).IsObject() {
		return object{}, false
	}
	open := bytes.IndexByte(text, '{')
	o := object{byName: map[string]int{}, end: open + 1}
	gjson.ParseBytes(text[open:]).ForEach(func(key, value gjson.Result) bool {
		o.byName[key.Str] = len(o.members)
		o.members = append(o.members, member{key.Str, key.Raw, value.Raw, open + value.Index})
		o.end = open + value.Index + len(value.Raw)
		return true
	})
	return o, len(o.byName) == len(o.members)
}

func (o object) get(name string) (member, bool) {
	if i, ok := o.byName[name]; ok {
		return o.members[i], true
	}
	return member{}, false
}

func (o object) names() []string {
	names := make([]string, len(o.members))
	for i, m := range o.members {
		names[i] = m.name
	}
	return names
}

// sameJSON ignores spacing, escapes, the order of fields and how a number is written.
func sameJSON(a, b string) bool { return a == b || sameValue(gjson.Parse(a), gjson.Parse(b)) }

func sameValue(a, b gjson.Result) bool {
	switch {
	case a.Type != b.Type || a.IsArray() != b.IsArray():
		return false
	case a.IsArray():
		return slices.EqualFunc(a.Array(), b.Array(), sameValue)
	case a.IsObject():
		x, y := a.Map(), b.Map()
		for name, value := range x {
			if other, ok := y[name]; !ok || !sameValue(value, other) {
				return false
			}
		}
		return len(x) == len(y)
	case a.Type == gjson.Number:
		return a.Raw == b.Raw || a.Num == b.Num && sameNumber(a.Raw, b.Raw)
	}
	return a.Str == b.Str
}

// sameNumber compares exactly, because floats cannot tell large integers apart.
func sameNumber(a, b string) bool {
	if schema.Extreme(a) || schema.Extreme(b) {
		return false
	}
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	return okX && okY && x.Cmp(y) == 0
}
