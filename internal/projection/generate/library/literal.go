package library

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
)

// syntax is how a language writes the types and values of descriptors. A pair stands before and after
// what it holds.
type syntax struct {
	text, integer, boolean string
	listType, optionalType pair
	contractType, contract string

	list, some pair
	// none is the value of an absent field. Where it is empty the field is left out.
	none string
	// recordPrefix goes before the name of a record's type in a value. Where it is empty the name is left out.
	recordPrefix string
}

type pair struct{ open, close string }

// record is the declaration of a descriptor's type.
type record struct {
	Name   string
	Fields []field
}

type field struct {
	Name, Type, Doc string
	Optional        bool

	index []int
}

var (
	contractType = reflect.TypeFor[*descriptor.Contract]()
	jsonType     = reflect.TypeFor[json.RawMessage]()
)

// records declares descriptors and writes their values.
type records struct {
	language *Language
	Declared []*record
	byType   map[reflect.Type]*record
}

func newRecords(language *Language) *records {
	r := &records{language: language, byType: map[reflect.Type]*record{}}
	for _, root := range []any{descriptor.Contract{}, descriptor.Channel{}, descriptor.Operation{}, descriptor.Interaction{}, descriptor.Pipeline{}} {
		r.declare(reflect.TypeOf(root))
	}
	return r
}

func (r *records) declare(t reflect.Type) {
	if r.byType[t] != nil {
		return
	}
	declared := &record{Name: t.Name()}
	r.byType[t], r.Declared = declared, append(r.Declared, declared)
	for _, f := range reflect.VisibleFields(t) {
		if f.Anonymous {
			continue
		}
		made := field{Name: r.language.memberName(f.Name), Type: r.typeOf(f.Type), Doc: f.Tag.Get("doc"), index: f.Index}
		if strings.HasSuffix(f.Tag.Get("json"), ",omitempty") {
			made.Optional = true
			made.Type = r.language.optionalType.open + made.Type + r.language.optionalType.close
		}
		if f.Type == jsonType {
			made.Doc = "JSON text."
		}
		declared.Fields = append(declared.Fields, made)
	}
}

func (r *records) typeOf(t reflect.Type) string {
	switch s := &r.language.syntax; {
	case t == contractType:
		return s.contractType
	case t == jsonType || t.Kind() == reflect.String:
		return s.text
	case t.Kind() == reflect.Int64:
		return s.integer
	case t.Kind() == reflect.Bool:
		return s.boolean
	case t.Kind() == reflect.Slice:
		return s.listType.open + r.typeOf(t.Elem()) + s.listType.close
	case t.Kind() == reflect.Pointer:
		return r.typeOf(t.Elem())
	default:
		r.declare(t)
		return t.Name()
	}
}

const indentation = "    "

// literal returns the value of a pointer to a descriptor, for a line that is indented depth times.
func (r *records) literal(depth int, value any) string {
	var out strings.Builder
	r.write(&out, reflect.ValueOf(value).Elem(), "\n"+strings.Repeat(indentation, depth))
	return out.String()
}

func (r *records) write(out *strings.Builder, v reflect.Value, newline string) {
	switch s := &r.language.syntax; {
	case v.Type() == contractType:
		out.WriteString(s.contract)
	case v.Type() == jsonType:
		out.WriteString(quote(string(v.Bytes())))
	case v.Kind() == reflect.String:
		out.WriteString(quote(v.String()))
	case v.Kind() == reflect.Int64:
		out.WriteString(strconv.FormatInt(v.Int(), 10))
	case v.Kind() == reflect.Bool:
		out.WriteString(strconv.FormatBool(v.Bool()))
	case v.Kind() == reflect.Slice:
		out.WriteString(s.list.open)
		for i := range v.Len() {
			if i > 0 {
				out.WriteString(", ")
			}
			r.write(out, v.Index(i), newline)
		}
		out.WriteString(s.list.close)
	case v.Kind() == reflect.Pointer:
		r.write(out, v.Elem(), newline)
	default:
		r.writeRecord(out, v, newline)
	}
}

func (r *records) writeRecord(out *strings.Builder, v reflect.Value, newline string) {
	s, declared, inner := &r.language.syntax, r.byType[v.Type()], newline+indentation
	if s.recordPrefix != "" {
		out.WriteString(s.recordPrefix + declared.Name + " ")
	}
	out.WriteByte('{')
	for _, f := range declared.Fields {
		value := v.FieldByIndex(f.index)
		absent := f.Optional && value.IsZero()
		if absent && s.none == "" {
			continue
		}
		out.WriteString(inner + f.Name + ": ")
		switch {
		case absent:
			out.WriteString(s.none)
		case f.Optional:
			out.WriteString(s.some.open)
			r.write(out, value, inner)
			out.WriteString(s.some.close)
		default:
			r.write(out, value, inner)
		}
		out.WriteByte(',')
	}
	out.WriteString(newline + "}")
}
