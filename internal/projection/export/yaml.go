package export

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/native"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Text goes without quotes only where no version of YAML could read it as anything else.
var (
	plainText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_$]([\w$.*>/ -]*[\w$.*>/-])?$`) })
	keyword   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null|[_\d.]+)$`) })
)

func stringNode(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	if !plainText().MatchString(value) || keyword().MatchString(value) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// plainNode is for numbers, units and flags that we format ourselves.
func plainNode(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

// put returns the key's node.
func put(m *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	keyNode := stringNode(key)
	m.Content = append(m.Content, keyNode, value)
	return keyNode
}

func putUnlessEmpty(m *yaml.Node, key string, value *yaml.Node) {
	if len(value.Content) > 0 {
		put(m, key, value)
	}
}

// list keeps a few scalars on one line.
func list[T any](items []T, node func(T) *yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		n.Content = append(n.Content, node(item))
	}
	if len(items) > 0 && len(items) <= 4 && n.Content[0].Kind == yaml.ScalarNode {
		n.Style = yaml.FlowStyle
	}
	return n
}

// fields returns the fields of record that are set, other than those to skip.
func fields(table *topology.Table, record any, skip topology.FieldSet) *yaml.Node {
	m := mapping()
	for _, f := range table.Fields {
		switch {
		case skip.Has(f) || f.IsZero(record):
		case f.Name == "description": // Prose has no parameters, so its braces need no escape.
			put(m, f.Name, stringNode(f.In(record).String()))
		default:
			put(m, f.Name, value(&f.Type, f.In(record)))
		}
	}
	return m
}

// Scalar spells a value that is no list, map or record as a contract does, such as 7d, 1GiB or unlimited.
func Scalar(t *topology.Type, v reflect.Value) string {
	switch {
	case t.Limit && v.Int() == topology.Unlimited:
		return "unlimited"
	case t.Form == topology.Duration:
		return topology.FormatDuration(time.Duration(v.Int()))
	case t.Form == topology.Size:
		return topology.FormatSize(v.Int())
	case t.Form == topology.Time:
		return v.Interface().(time.Time).Format(time.RFC3339Nano)
	default:
		return fmt.Sprint(v)
	}
}

func value(t *topology.Type, v reflect.Value) *yaml.Node {
	switch t.Form {
	case topology.Text, topology.Enum, topology.Time:
		return stringNode(native.Escape(Scalar(t, v)))
	case topology.List:
		var items []reflect.Value
		for _, item := range v.Seq2() {
			items = append(items, item)
		}
		return list(items, func(item reflect.Value) *yaml.Node { return value(t.Elem, item) })
	case topology.Map:
		m, entries := mapping(), v.Interface().(map[string]string)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			put(m, key, stringNode(entries[key]))
		}
		return m
	case topology.Record:
		return fields(t.Table, reflect.Indirect(v).Addr().Interface(), 0)
	default:
		return plainNode(Scalar(t, v))
	}
}
