package provider

import (
	"reflect"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// fieldAttributes returns a computed attribute for each field that a contract can set.
func fieldAttributes(table *topology.Table) map[string]schema.Attribute {
	attributes := make(map[string]schema.Attribute, len(table.Fields))
	for _, f := range table.Fields {
		if !f.Internal {
			attributes[f.Name] = fieldAttribute(f.Type, f.Doc)
		}
	}
	return attributes
}

func fieldAttribute(t topology.Type, doc string) schema.Attribute {
	switch t.Form {
	case topology.Bool:
		return schema.BoolAttribute{Computed: true, MarkdownDescription: doc}
	case topology.Duration:
		return schema.NumberAttribute{Computed: true, MarkdownDescription: doc + " In nanoseconds."}
	case topology.Count, topology.Size:
		return schema.NumberAttribute{Computed: true, MarkdownDescription: doc}
	case topology.Map:
		return schema.MapAttribute{Computed: true, MarkdownDescription: doc, ElementType: types.StringType}
	case topology.Record:
		return schema.SingleNestedAttribute{Computed: true, MarkdownDescription: doc, Attributes: fieldAttributes(t.Table)}
	case topology.List:
		if t.Elem.Form == topology.Record {
			return schema.ListNestedAttribute{Computed: true, MarkdownDescription: doc, NestedObject: schema.NestedAttributeObject{Attributes: fieldAttributes(t.Elem.Table)}}
		}
		elem := fieldAttribute(*t.Elem, doc)
		return schema.ListAttribute{Computed: true, MarkdownDescription: elem.GetMarkdownDescription(), ElementType: elem.GetType()}
	default:
		return schema.StringAttribute{Computed: true, MarkdownDescription: doc}
	}
}

// configValues returns the values of fieldAttributes for an object.
func configValues(o *topology.Object, typ tftypes.Object) map[string]tftypes.Value {
	config := o.Native()
	table := config.Table()
	values := recordValues(table, config, typ)
	for f := range table.In(table.ServerChosen()) {
		if f.IsZero(config) {
			values[f.Name] = tftypes.NewValue(tftypes.Number, nil)
		}
	}
	// The normal form spells one filter and several differently; a module should not have to care.
	if c, ok := config.(*topology.Consumer); ok {
		f := topology.OfConsumer.FilterSubjects
		values[f.Name] = fieldValue(f.Type, reflect.ValueOf(c.Filters()), typ.AttributeTypes[f.Name])
	}
	return values
}

func recordValues(table *topology.Table, record any, typ tftypes.Object) map[string]tftypes.Value {
	values := make(map[string]tftypes.Value, len(typ.AttributeTypes))
	for _, f := range table.Fields {
		if !f.Internal {
			values[f.Name] = fieldValue(f.Type, f.In(record), typ.AttributeTypes[f.Name])
		}
	}
	return values
}

func fieldValue(t topology.Type, v reflect.Value, typ tftypes.Type) tftypes.Value {
	switch {
	case t.Form == topology.List:
		items := make([]tftypes.Value, v.Len())
		for i := range items {
			items[i] = fieldValue(*t.Elem, v.Index(i), typ.(tftypes.List).ElementType)
		}
		return tftypes.NewValue(typ, items)
	case t.Form == topology.Map:
		entries := map[string]tftypes.Value{}
		for key, text := range v.Interface().(map[string]string) {
			entries[key] = tftypes.NewValue(tftypes.String, text)
		}
		return tftypes.NewValue(typ, entries)
	case v.CanInt():
		return tftypes.NewValue(typ, v.Int())
	case t.Form == topology.Bool || v.CanUint():
		return tftypes.NewValue(typ, v.Interface())
	case v.IsZero():
		return tftypes.NewValue(typ, nil)
	case t.Form == topology.Time:
		return tftypes.NewValue(typ, v.Interface().(time.Time).Format(time.RFC3339Nano))
	case t.Form == topology.Record:
		return tftypes.NewValue(typ, recordValues(t.Table, reflect.Indirect(v).Addr().Interface(), typ.(tftypes.Object)))
	default:
		return tftypes.NewValue(typ, v.String())
	}
}
