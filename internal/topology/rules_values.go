package topology

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// The server's limits on text.
const (
	maxNameBytes        = 255
	maxDescriptionBytes = 4 << 10
	maxMetadataBytes    = 128 << 10
)

// walk visits every value that is set in record, at any depth. The items of a list are visited under
// the list's field, with the items' type.
func walk(t *Table, record reflect.Value, under place, visit func(place, *Field, *Type, reflect.Value)) {
	var descend func(place, *Field, *Type, reflect.Value)
	descend = func(where place, f *Field, typ *Type, v reflect.Value) {
		visit(where, f, typ, v)
		switch typ.Form {
		case List:
			for i := range v.Len() {
				descend(where.item(i), f, typ.Elem, v.Index(i))
			}
		case Record:
			walk(typ.Table, reflect.Indirect(v), where, visit)
		default:
		}
	}
	for i, f := range t.Fields {
		if v := record.Field(i); !v.IsZero() {
			descend(under.key(f.Name), f, &f.Type, v)
		}
	}
}

// checkValues holds each value to the range of its type.
func (ps *problems) checkValues(t *Table, record any) {
	walk(t, reflect.ValueOf(record).Elem(), nil, func(where place, f *Field, typ *Type, v reflect.Value) {
		refuse := func(severity Severity, cause, fix string) {
			ps.addField(CodeValue, severity, where, where.String()+" "+cause, show(typ, v), fix)
		}
		switch {
		case f.Internal:
			refuse(RefusedOnWrite, "is for the server to set", "Remove it.")
		case typ.Form == Enum && !slices.Contains(typ.Values, v.String()):
			refuse(Refused, "has an unknown value", "Use one of "+strings.Join(typ.Values, ", ")+".")
		case !v.CanInt():
		case typ.Limit && v.Int() < Unlimited:
			refuse(RefusedOnWrite, "is below -1", "Write unlimited for no limit.")
		case !typ.Limit && v.Int() < 0:
			refuse(RefusedOnWrite, "is negative", "Leave it out to get the default.")
		case typ.Max > 0 && v.Int() > typ.Max:
			refuse(Refused, "is too large", "Use at most "+show(typ, reflect.ValueOf(typ.Max))+".")
		}
	})
}

// CheckName returns what is wrong with an object's name, which is written under a key.
func CheckName(id ID, key string) []Problem {
	var ps problems
	if NewStoreOptions(id.Kind) != nil {
		ps.checkStoreName(at(key), id.Name)
	} else {
		ps.checkName(at(key), id.Name)
	}
	return ps
}

func (ps *problems) checkStoreName(where place, name string) {
	if !subject.BaseToken(name) {
		ps.add(CodeName, Refused, where, where.String()+" is empty or holds something other than ASCII letters, digits, _ and -", strconv.Quote(name), "Use only those.")
	}
}

func (ps *problems) checkName(where place, name string) {
	switch {
	case !validName(name) || !subject.ValidToken(name) || strings.ContainsFunc(name, unicode.IsControl):
		ps.add(CodeName, Refused, where, where.String()+" is empty or holds whitespace, a control character or one of . * > / \\", strconv.Quote(name), "Use letters, digits, _ and -.")
	case len(name) > maxNameBytes:
		ps.add(CodeName, Refused, where, where.String()+" is longer than 255 bytes", "", "Shorten it.")
	}
}

func (ps *problems) checkProse(description string, metadata map[string]string) {
	if len(description) > maxDescriptionBytes {
		ps.add(CodeValue, Refused, at("description"), "description is longer than 4 KiB", fmt.Sprintf("%d bytes", len(description)), "Shorten it.")
	}
	size := 0
	for key, value := range metadata {
		size += len(key) + len(value)
	}
	// The owner mark and the server's own keys count too.
	if size > maxMetadataBytes-1<<10 {
		ps.add(CodeValue, RefusedOnWrite, at("metadata"), "metadata is larger than 127 KiB", fmt.Sprintf("%d bytes", size), "Keep less in it.")
	}
}

// checkFilter reports whether filter is valid, and adds a problem if not.
func (ps *problems) checkFilter(code Code, where place, filter string) bool {
	err := subject.CheckFilter(filter)
	if err != nil {
		ps.add(code, RefusedOnWrite, where, "a subject in "+where.String()+" "+err.Error(), strconv.Quote(filter), "Write tokens with single dots between them, such as orders.*.created or orders.>.")
	}
	return err == nil
}

// checkFilters reports whether all of filters are valid.
func (ps *problems) checkFilters(code Code, field string, filters []string) bool {
	valid := true
	for i, filter := range filters {
		if !subject.ValidFilter(filter) {
			valid = ps.checkFilter(code, at(field).item(i), filter)
		}
	}
	return valid
}

// firstOverlap returns the first two of filters that overlap and for which clash holds.
func firstOverlap(filters []string, clash func(a, b string) bool) (earlier, later int, found bool) {
	if len(filters) > 1 {
		for i, j := range subject.OverlappingFilters(filters) {
			if clash(filters[i], filters[j]) {
				return i, j, true
			}
		}
	}
	return 0, 0, false
}

func nested(a, b string) bool { return subject.Contains(a, b) || subject.Contains(b, a) }

func overlapsAny(filters []string, filter string) bool {
	return slices.ContainsFunc(filters, func(f string) bool { return subject.Overlap(f, filter) })
}
