package report

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// change words one field's change: its name, the direction and, as far as detail allows, the values.
func change(row *plan.Row, f *topology.Field, detail Detail) string {
	verb, valued := direction(f, row.Resolution.Have, row.Resolution.Want)
	clause := fieldName(row, f) + " " + verb
	if detail >= AllValues && f.Type.Form != topology.Bool {
		clause += " from " + value(f, row.Resolution.Have)
	}
	if detail >= DeclaredValues && valued && !row.Resolution.LeftToServer.Has(f) {
		clause += " to " + value(f, row.Resolution.Want)
	}
	return clause
}

// direction returns a verb for a change, and whether the new value adds anything to it.
func direction(f *topology.Field, have, want topology.Config) (verb string, valued bool) {
	switch f.Type.Form {
	case topology.Bool:
		if f.IsZero(want) {
			return "turned off", false
		}
		return "turned on", false
	case topology.Count, topology.Size, topology.Duration:
		from, to := number(f.In(have)), number(f.In(want))
		switch {
		case unlimited(f, from) || !unlimited(f, to) && from != 0 && to != 0 && to < from:
			return "lowered", true
		case unlimited(f, to) || from != 0 && to != 0:
			return "raised", true
		}
	case topology.Enum:
		return "changed", true
	default:
	}
	switch {
	case f.IsZero(want):
		return "removed", false
	case f.IsZero(have):
		return "set", true
	default:
		return "changed", true
	}
}

func unlimited(f *topology.Field, n int64) bool {
	return f.Type.Limit && n < 0 || f == topology.OfStream.MaxAge && n == 0
}

func number(v reflect.Value) int64 {
	if v.CanUint() {
		return int64(min(v.Uint(), 1<<63-1))
	}
	return v.Int()
}

func filterChange(have, want *topology.Consumer, detail Detail) string {
	filters := func(c *topology.Consumer) string {
		if len(c.Filters()) == 0 {
			return "none"
		}
		return shorten(distinct(c.Filters(), text.Word))
	}
	clause := "filter_subject changed"
	if len(want.Filters()) > 1 {
		clause = "filter_subjects changed"
	}
	if detail >= AllValues {
		clause += " from " + filters(have)
	}
	if detail >= DeclaredValues {
		clause += " to " + filters(want)
	}
	return clause
}

// value writes a field as a contract would.
func value(f *topology.Field, config topology.Config) string {
	v := f.In(config)
	switch form := f.Type.Form; {
	case (form == topology.Count || form == topology.Size || form == topology.Duration) && unlimited(f, number(v)):
		return "unlimited"
	case form == topology.Enum && f.IsZero(config):
		return f.Type.Values[0]
	case form != topology.Bool && f.IsZero(config):
		return "none"
	default:
		return typed(&f.Type, v)
	}
}

func typed(t *topology.Type, v reflect.Value) string {
	var items []string
	switch t.Form {
	case topology.Bool:
		return strconv.FormatBool(v.Bool())
	case topology.Count:
		return strconv.FormatInt(number(v), 10)
	case topology.Size:
		return topology.FormatSize(v.Int())
	case topology.Duration:
		return topology.FormatDuration(time.Duration(v.Int()))
	case topology.Time:
		return v.Interface().(time.Time).Format(time.RFC3339Nano)
	case topology.List:
		for _, item := range v.Seq2() {
			items = append(items, typed(t.Elem, item))
		}
		return "[" + shorten(items) + "]"
	case topology.Map:
		entries := v.Interface().(map[string]string)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			items = append(items, text.Word(key)+": "+text.Word(entries[key]))
		}
	case topology.Record:
		if v.Kind() != reflect.Pointer {
			v = v.Addr()
		}
		for _, f := range t.Table.Fields {
			if record := v.Interface(); !f.IsZero(record) {
				items = append(items, f.Name+": "+typed(&f.Type, f.In(record)))
			}
		}
	default:
		return text.Word(v.String())
	}
	return "{" + shorten(items) + "}"
}

const mostItems = 8

func shorten(items []string) string {
	return text.Shorten(items, mostItems, ", ")
}
