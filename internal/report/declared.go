package report

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// entry is one object of the declared attribute, on its way to JSON.
type entry = map[string]any

// What a refresh puts in place of a declared value.
const (
	drifted    = "(drifted)"
	unobserved = "(unobserved)"
)

// Declared returns, as JSON, what the contracts set on each object that the topology owns. Terraform draws a change
// to such a string field by field. The rows of a refresh replace what is no longer so.
func Declared(definitions *topology.Definitions, refreshed []*plan.Row, detail Detail) string {
	entries := make(map[string]entry, len(definitions.Objects))
	for _, o := range definitions.Objects {
		if o.Authority == topology.External {
			continue
		}
		entries[o.ID.String()] = declaredEntry(o)
		for _, seed := range o.Seeds {
			entries[topology.KeyID(o.ID.Name, seed.Key).String()] = seedEntry(seed)
		}
	}
	for _, row := range refreshed {
		switch id := row.ID.String(); {
		case row.Verdict == verdict.Unobserved:
			entries[id]["object"] = unobserved
		case row.Status.State == live.NotFound, row.Action == topology.Create:
			delete(entries, id)
		case row.Key != nil:
			entries[id]["digest"] = drifted
		default:
			markDrift(entries[id], row, detail)
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(entries) // It holds only text, numbers and flags.
	// Terraform turns every string into Unicode's form C.
	return norm.NFC.String(string(bytes.TrimSpace(out.Bytes())))
}

// Drifted returns the rows of a refresh that show in the declared attribute.
func Drifted(draft *plan.Plan) []*plan.Row {
	return draft.Where(func(row *plan.Row) bool {
		return row.Object != nil && !row.External() && !row.UnderWay && !row.Strays && row.Verdict != verdict.InSync && row.Verdict != verdict.Held
	})
}

func markDrift(e entry, row *plan.Row, detail Detail) {
	fields := row.Changed | row.Resolution.Undeclared
	if fields == 0 {
		e["object"] = drifted
	}
	for f := range row.Object.Config.Table().In(fields) {
		if e[fieldName(row, f)] = drifted; detail >= AllValues {
			e[fieldName(row, f)] = written(row.ID.Kind, f, row.Resolution.Have)
		}
	}
}

// shownFields returns the fields that an object's contract sets, less its name and what follows from being a store.
func shownFields(o *topology.Object) (fields []*topology.Field) {
	options, declared := topology.NewStoreOptions(o.ID.Kind), o.Declared
	if o.ID.Kind == topology.KindConsumer && declared&topology.SetOf(topology.FilterFields...) != 0 {
		declared |= topology.SetOf(topology.FilterFields...)
	}
	for f := range o.Config.Table().In(declared) {
		switch {
		case f.Name == "name", f.Name == "durable_name", slices.Contains(topology.FilterFields, f) && f.IsZero(o.Config):
		case f == topology.OfConsumer.AckPolicy && o.Consumer().AckPolicy == topology.AckExplicit: // The compiler's default.
		case options == nil || options.Table().Field(topology.OptionName(o.ID.Kind, f.Name)) != nil:
			fields = append(fields, f)
		}
	}
	return fields
}

func declaredEntry(o *topology.Object) entry {
	e := entry{}
	for _, f := range shownFields(o) {
		e[topology.OptionName(o.ID.Kind, f.Name)] = written(o.ID.Kind, f, o.Config)
	}
	if o.Ignore != 0 {
		e["ignore"] = fieldNames(o.ID.Kind, o.Ignore)
	}
	if len(o.Invariants) > 0 {
		e["invariants"] = o.Invariants
	}
	if o.RenamedFrom != "" {
		e["renamedFrom"] = o.RenamedFrom
	}
	if o.CreatedBy != "" {
		e["createdBy"] = o.CreatedBy
	}
	return e
}

// seedEntry shows that a seed has changed, and never its values.
func seedEntry(seed topology.Seed) entry {
	e := entry{"digest": history.Digest(string(seed.Set), string(seed.Fill))}
	for name, content := range map[string]json.RawMessage{"set": seed.Set, "fill": seed.Fill} {
		if fields := map[string]json.RawMessage{}; json.Unmarshal(content, &fields) == nil {
			e[name] = slices.Sorted(maps.Keys(fields))
		}
	}
	return e
}

// written returns a field's value as a contract writes it.
func written(kind topology.Kind, f *topology.Field, config topology.Config) any {
	switch form := f.Type.Form; {
	case f == topology.OfStream.Compression && kind != topology.KindStream:
		return !f.IsZero(config)
	case form == topology.Size, form == topology.Duration, form == topology.Enum, form == topology.Count && unlimited(f, number(f.In(config))):
		return value(f, config)
	default:
		return plain(&f.Type, f.In(config))
	}
}

func plain(t *topology.Type, v reflect.Value) any {
	switch t.Form {
	case topology.Size, topology.Duration, topology.Time:
		return typed(t, v)
	case topology.List:
		items := []any{}
		for _, item := range v.Seq2() {
			items = append(items, plain(t.Elem, item))
		}
		return items
	case topology.Record:
		if v.Kind() != reflect.Pointer {
			v = v.Addr()
		} else if v.IsNil() {
			return nil
		}
		e := entry{}
		for _, f := range t.Table.Fields {
			if record := v.Interface(); !f.IsZero(record) {
				e[f.Name] = plain(&f.Type, f.In(record))
			}
		}
		return e
	default:
		return v.Interface()
	}
}
