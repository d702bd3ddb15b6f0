package fieldlist

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
)

// Constraint is one keyword of a schema: some words, and the values that follow them.
type Constraint struct {
	Words  string
	Values []*document.Node
	// Text stands in place of Values where JSON would garble the value, as it does a pattern's backslashes.
	Text string
}

// valueForm says how a keyword's value is shown.
type valueForm int

const (
	oneValue valueForm = iota
	eachItem
	plainText
	// The words of ifTrue and ifFalse stand alone, and only when the keyword has that value.
	ifTrue
	ifFalse
)

var keywords = []struct {
	name, words string
	form        valueForm
}{
	{"const", "always", oneValue},
	{"enum", "one of", eachItem},
	{"format", "format", plainText},
	{"pattern", "matches", plainText},
	{"minLength", "length ≥", oneValue},
	{"maxLength", "length ≤", oneValue},
	{"contentEncoding", "encoded as", plainText},
	{"contentMediaType", "holds", plainText},
	{"minimum", "≥", oneValue},
	{"exclusiveMinimum", ">", oneValue},
	{"maximum", "≤", oneValue},
	{"exclusiveMaximum", "<", oneValue},
	{"multipleOf", "multiple of", oneValue},
	{"minItems", "items ≥", oneValue},
	{"maxItems", "items ≤", oneValue},
	{"uniqueItems", "unique items", ifTrue},
	{"additionalItems", "no further items", ifFalse},
	{"contains", "has an item that fits", oneValue},
	{"minProperties", "fields ≥", oneValue},
	{"maxProperties", "fields ≤", oneValue},
	{"additionalProperties", "no other fields", ifFalse},
	{"propertyNames", "field names fit", oneValue},
	{"dependencies", "dependencies", oneValue},
	{"discriminator", "told apart by", oneValue},
	{"not", "not", oneValue},
	{"if", "if", oneValue},
	{"then", "then", oneValue},
	{"else", "else", oneValue},
	{"readOnly", "read-only", ifTrue},
	{"writeOnly", "write-only", ifTrue},
	{"default", "default", oneValue},
}

func constraintsOf(schemas conjunction) []Constraint {
	var constraints []Constraint
	for _, schema := range schemas {
		for _, keyword := range keywords {
			value := schema.Get(keyword.name)
			c := Constraint{Words: keyword.words}
			switch {
			case value == nil:
				continue
			case keyword.form == oneValue:
				c.Values = []*document.Node{value}
			case keyword.form == plainText:
				c.Text = value.Text()
			case keyword.form == eachItem:
				c.Values = value.Items()
			case value.Kind() != document.Bool || value.True() != (keyword.form == ifTrue):
				continue
			}
			constraints = append(constraints, c)
		}
	}
	return constraints
}

const anyType = "any"

var kindNames = map[document.Kind]string{
	document.Null: "null", document.Bool: "boolean", document.Number: "number", document.String: "string", document.List: "array", document.Map: "object",
}

func typeOf(schemas conjunction) string {
	if slices.ContainsFunc(schemas, func(schema *document.Node) bool { return schema.Kind() == document.Bool && !schema.True() }) {
		return "not allowed"
	}
	types := typeNames(schemas)
	if i, item := slices.Index(types, "array"), plainItemType(schemas); i >= 0 && item != "" {
		types[i] = "array of " + item
	}
	var phrases []string
	if types != nil {
		phrases = append(phrases, strings.Join(types, " or "))
	}
	if schemas.first("oneOf") != nil {
		phrases = append(phrases, "exactly one of the options")
	}
	if schemas.first("anyOf") != nil {
		phrases = append(phrases, "at least one of the options")
	}
	if phrases == nil {
		return anyType
	}
	return strings.Join(phrases, ", ")
}

// typeNames returns the types that all of the schemas allow or, where none names any, the one that their keywords imply.
func typeNames(schemas conjunction) []string {
	var names []string
	for i, declared := range schemas.all("type") {
		own := []string{declared.Text()}
		if declared.Kind() == document.List {
			own = nil
			for _, name := range declared.Items() {
				own = append(own, cmp.Or(name.Text(), "null")) // YAML reads an unquoted null as no text.
			}
		}
		if i == 0 {
			names = own
		} else if shared := slices.DeleteFunc(own, func(name string) bool { return !slices.Contains(names, name) }); len(shared) > 0 {
			names = shared
		}
	}
	switch {
	case names == nil && schemas.first("properties") != nil:
		names = []string{"object"}
	case names == nil && schemas.first("items") != nil:
		names = []string{"array"}
	case names == nil:
		for _, value := range slices.Concat(schemas.all("const"), schemas.first("enum").Items()) {
			if name := kindNames[value.Kind()]; !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if names != nil && schemas.first("nullable").True() {
		names = append(names, "null")
	}
	return names
}

// plainItemType returns the type of an array's items if the schemas say nothing else of them, and otherwise "".
func plainItemType(schemas conjunction) string {
	if items := schemas.all("items"); len(items) == 1 && items[0].Len() == 1 {
		return items[0].Get("type").Text()
	}
	return ""
}
