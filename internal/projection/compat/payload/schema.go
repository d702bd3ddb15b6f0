package payload

import (
	"encoding/json"
	"maps"
	"math/big"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
)

// node is a decoded schema that is not a bare true or false.
type node map[string]any

func nodeOf(schema any) node {
	n, _ := schema.(map[string]any)
	return n
}

func (n node) has(keyword string) bool {
	_, ok := n[keyword]
	return ok
}

// child returns the schema under a keyword; an absent one allows everything.
func (n node) child(keyword string) any {
	if schema, ok := n[keyword]; ok {
		return schema
	}
	return true
}

func (n node) list(keyword string) []any {
	items, _ := n[keyword].([]any)
	return items
}

func (n node) propertyNames() []string {
	return slices.Sorted(maps.Keys(nodeOf(n["properties"])))
}

// number is nil where the keyword is absent.
func (n node) number(keyword string) *big.Rat {
	text, _ := n[keyword].(json.Number)
	number, _ := new(big.Rat).SetString(string(text))
	return number
}

// values returns the only values that the schema can allow, if it lists them.
func (n node) values() ([]any, bool) {
	if value, ok := n["const"]; ok {
		return []any{value}, true
	}
	values, ok := n["enum"].([]any)
	return values, ok
}

// property returns the schema of a property, where no patternProperties interfere.
func (n node) property(name string) any {
	if schema, ok := nodeOf(n["properties"])[name]; ok {
		return schema
	}
	if n.has("patternProperties") {
		return true
	}
	return n.child("additionalProperties")
}

func (n node) requires(name string) bool { return slices.Contains(n.list("required"), any(name)) }

func (n node) sameAs(other node, keywords ...string) bool {
	return !slices.ContainsFunc(keywords, func(k string) bool { return !same(n[k], other[k]) })
}

// same reports whether two parts mean the same. References never do, as each points into its own schema.
func same(a, b any) bool { return reflect.DeepEqual(a, b) && !refers(a) }

func refers(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, refers)
	case map[string]any:
		for key, child := range v {
			if key == "$ref" || refers(child) {
				return true
			}
		}
	}
	return false
}

// target returns what a reference within root points to.
func target(root, reference any) (any, bool) {
	text, _ := reference.(string)
	fragment, local := strings.CutPrefix(text, "#")
	path, err := url.PathUnescape(fragment)
	if !local || err != nil {
		return nil, false
	}
	for _, step := range document.Steps(path) {
		if root = nodeOf(root)[step]; root == nil {
			return nil, false
		}
	}
	return root, path == "" || path[0] == '/'
}

// types is a set of JSON types, in which numbers are split into two.
type types uint8

const (
	null types = 1 << iota
	boolean
	integer
	fraction
	text
	array
	object

	number  = integer | fraction
	anyType = object<<1 - 1
)

func typeNamed(name any) types {
	switch name {
	case "null":
		return null
	case "boolean":
		return boolean
	case "integer":
		return integer
	case "number":
		return number
	case "string":
		return text
	case "array":
		return array
	case "object":
		return object
	default:
		return anyType
	}
}

func (n node) types() types {
	names, ok := n["type"].([]any)
	if !ok {
		return typeNamed(n["type"])
	}
	var set types
	for _, name := range names {
		set |= typeNamed(name)
	}
	return set
}
