package native

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Resolve returns the value for a $parameter in or under a field, or nil to leave it out. Its kind is String, List or Map.
type Resolve func(parameter *document.Node, field *topology.Field, kind document.Kind) *document.Node

// Substitute returns a config with each $parameter resolved, or config itself if it has none.
func Substitute(table *topology.Table, config *document.Node, resolve Resolve) *document.Node {
	return config.Rewrite(func(key, value *document.Node) *document.Node {
		if value.Kind() < document.List {
			return value
		}
		if f := table.Field(key.Text()); f != nil {
			return resolve.value(f, &f.Type, value)
		}
		return value
	})
}

func (resolve Resolve) value(field *topology.Field, t *topology.Type, n *document.Node) *document.Node {
	if n.IsParameter() {
		return resolve(n, field, kindOf(t))
	}
	return n.Rewrite(func(key, value *document.Node) *document.Node {
		switch {
		case t.Form == topology.List:
			return resolve.value(field, t.Elem, value)
		case t.Form == topology.Map:
			return resolve.value(field, &topology.Type{Form: topology.Text}, value)
		case t.Form == topology.Record && t.Table.Field(key.Text()) != nil:
			return resolve.value(field, &t.Table.Field(key.Text()).Type, value)
		}
		return value
	})
}

// kindOf is String for every scalar, since Reader takes numbers and booleans from their text.
func kindOf(t *topology.Type) document.Kind {
	switch t.Form {
	case topology.List:
		return document.List
	case topology.Map, topology.Record:
		return document.Map
	default:
		return document.String
	}
}
