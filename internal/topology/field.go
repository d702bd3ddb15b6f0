package topology

import (
	"encoding/json"
	"iter"
	"math/bits"
	"reflect"
	"strings"
)

// Form is how a value is written in a contract and on the wire.
type Form int

// The forms. Count, Size and Duration are integers on the wire; a Duration is in nanoseconds.
const (
	Text Form = iota
	Bool
	Count
	Size
	Duration
	Time   // RFC 3339
	Enum   // one of Type.Values
	List   // of Type.Elem
	Map    // text to text
	Record // with the fields of Type.Table
)

// Type describes the values of a field.
type Type struct {
	Form Form
	// Limit is set on a Count or Size for which -1 means unlimited. An unlimited Duration is 0.
	Limit bool
	// Max is the largest number that the server stores, where that is below the int64 range.
	Max int64
	// Values lists an Enum; ValueSince holds those that are newer than their field.
	Values     []string
	ValueSince map[string]Version
	Elem       *Type
	Table      *Table
}

// Effect is what changing a field does to an object that exists.
type Effect string

// The effects.
const (
	// InPlace changes lose nothing and can be undone.
	InPlace Effect = "in place"
	// Judged changes are safe, guarded or impossible depending on their direction and the rest of the config.
	Judged Effect = "depends"
	// OneWay flags can be turned on under a guard, and never off.
	OneWay Effect = "one-way"
	// Fixed fields keep the value that they were created with.
	Fixed Effect = "fixed"
	// Uncompared fields are sent at creation and then belong to operators.
	Uncompared Effect = "not compared"
)

// Field is one row of the field table.
type Field struct {
	// Name is the wire name.
	Name string
	Type Type
	// Default is the server's default in words, empty where that is the zero value.
	Default string
	// Since is the first server that knows the field; zero for those older than any we support.
	Since  Version
	Effect Effect
	// Internal fields are the server's own, and no contract may set them.
	Internal bool
	// Doc says what the field means and Change what changing it does, both in Markdown.
	Doc, Change string

	index int
}

// Table lists the fields of one struct, in the struct's order.
type Table struct {
	Fields []*Field
	typ    reflect.Type
	byName map[string]*Field
}

// NewTable binds rows to the fields of the struct T. Row i must describe field i, under its JSON name.
func NewTable[T any](rows ...*Field) *Table {
	t := &Table{Fields: rows, typ: reflect.TypeFor[T](), byName: make(map[string]*Field, len(rows))}
	for i, f := range rows {
		if name, _, _ := strings.Cut(t.typ.Field(i).Tag.Get("json"), ","); name != f.Name {
			panic("topology: row " + f.Name + " stands where the struct has " + name)
		}
		f.index = i
		t.byName[f.Name] = f
	}
	return t
}

// Field returns the row with a wire name, or nil.
func (t *Table) Field(name string) *Field { return t.byName[name] }

// Set returns the set of the named fields. A name without a row is left out.
func (t *Table) Set(names ...string) FieldSet {
	var set FieldSet
	for _, name := range names {
		if f := t.byName[name]; f != nil {
			set = set.With(f)
		}
	}
	return set
}

// In yields the rows in a set, in table order.
func (t *Table) In(set FieldSet) iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for rest := uint64(set); rest != 0; rest &= rest - 1 {
			if !yield(t.Fields[bits.TrailingZeros64(rest)]) {
				return
			}
		}
	}
}

// Names returns the wire names of a set, in table order.
func (t *Table) Names(set FieldSet) []string {
	var names []string
	for f := range t.In(set) {
		names = append(names, f.Name)
	}
	return names
}

// FieldSet is a set of one table's rows. Bit positions follow the table, so store names, never the number.
type FieldSet uint64

// Has reports whether f is in the set.
func (s FieldSet) Has(f *Field) bool { return s&(1<<f.index) != 0 }

// With returns the set with f added.
func (s FieldSet) With(f *Field) FieldSet { return s | 1<<f.index }

// In returns the field's value in record, a pointer to the struct that its table describes.
func (f *Field) In(record any) reflect.Value { return reflect.ValueOf(record).Elem().Field(f.index) }

// IsZero reports whether the field is absent from record's JSON.
func (f *Field) IsZero(record any) bool {
	v := f.In(record)
	if f.Type.Form == List || f.Type.Form == Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

// JSON returns the field's wire value in record.
func (f *Field) JSON(record any) json.RawMessage { return marshal(f.In(record).Interface()) }

// Equal reports whether two configs in normal form agree on the field.
func (f *Field) Equal(a, b Config) bool { return f.equal(f.In(a), f.In(b)) }

func (f *Field) equal(a, b reflect.Value) bool {
	switch f.Type.Form {
	case List, Map, Record, Time:
		return reflect.DeepEqual(a.Addr().Interface(), b.Addr().Interface())
	default:
		return a.Equal(b)
	}
}

func (f *Field) copy(to, from Config) { f.In(to).Set(f.In(from)) }

// Diff returns the fields on which two configs of one kind, both in normal form, differ.
func Diff(a, b Config) FieldSet {
	var set FieldSet
	va, vb := reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem()
	for i, f := range a.Table().Fields {
		if f.Effect != Uncompared && !f.equal(va.Field(i), vb.Field(i)) {
			set = set.With(f)
		}
	}
	return set
}
