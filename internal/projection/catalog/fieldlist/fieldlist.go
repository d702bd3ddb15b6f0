// Package fieldlist flattens a JSON Schema into the list of its fields, in the author's order.
package fieldlist

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
)

// MaxFields bounds a list, which references could otherwise make far longer than the document.
const MaxFields = 500

// Field is one value that a message may hold.
type Field struct {
	// Path leads to the value, as in lines[].sku or payment(Card).number. It is empty for the whole.
	Path string
	// Name is set for a property.
	Name string
	// Presence says whether the object that holds a property must have it.
	Presence Presence
	// Type is in words, such as "string or null" or "array of integer". Schema is the name that it was referred to by.
	Type, Schema string
	Description  string
	Deprecated   bool
	Constraints  []Constraint
	Examples     []*document.Node
	// SameAs is the earlier field whose fields this one has too. It is set for a schema that recurs or is used twice.
	SameAs *Field
	// Const is the only value allowed, or nil.
	Const *document.Node
	// Unread is the text of a reference that leads nowhere.
	Unread string

	// optionOf holds, for an option of oneOf or anyOf, the schemas that offer it.
	optionOf conjunction
}

// Presence is whether a property must be there.
type Presence int

// The presences. The whole, an array's items and an alternative are no properties.
const (
	NoProperty Presence = iota
	Optional
	Required
)

// Understands reports whether the schema is a JSON Schema, or OpenAPI's dialect of it.
func Understands(s *contract.Schema) bool {
	return s.Format == "" || strings.HasPrefix(s.Format, "application/vnd.oai.openapi")
}

// Of returns the whole value and then every field in it. Complete is false if there are more than MaxFields.
func Of(s *contract.Schema) (fields []*Field, complete bool) {
	l := &lister{root: s, listed: map[string]*Field{}}
	l.add(&Field{Schema: s.Name}, s.Node())
	return l.fields, !l.overflowed
}

// Properties returns the fields of the whole value, without those inside them.
func Properties(s *contract.Schema) []*Field {
	l := &lister{root: s}
	var fields []*Field
	for _, p := range propertiesOf("", l.resolve(&Field{}, nil, []*document.Node{s.Node()})) {
		l.describe(p.field, p.schemas)
		fields = append(fields, p.field)
	}
	return fields
}

type lister struct {
	root       *contract.Schema
	fields     []*Field
	overflowed bool
	// listed holds the field under which the fields of some schemas were listed, by conjunction.identity.
	listed map[string]*Field
}

// conjunction holds the schemas that all apply to one value: its own, and those that allOf brings in.
type conjunction []*document.Node

// first returns the first value that any of the schemas gives a keyword.
func (c conjunction) first(keyword string) *document.Node {
	for _, schema := range c {
		if value := schema.Get(keyword); value != nil {
			return value
		}
	}
	return nil
}

func (c conjunction) all(keyword string) []*document.Node {
	var values []*document.Node
	for _, schema := range c {
		if value := schema.Get(keyword); value != nil {
			values = append(values, value)
		}
	}
	return values
}

// identity is equal for two conjunctions that have the same fields.
func (c conjunction) identity() string {
	var id strings.Builder
	for _, schema := range c {
		for _, keyword := range []string{"properties", "patternProperties", "additionalProperties", "required", "items", "oneOf", "anyOf"} {
			if value := schema.Get(keyword); value.Len() > 0 {
				fmt.Fprintf(&id, "%p", value)
			}
		}
	}
	return id.String()
}

// resolve follows references and allOf, and notes on the field a reference that leads nowhere.
func (l *lister) resolve(f *Field, into conjunction, written []*document.Node) conjunction {
	for _, node := range written {
		target := l.root.Subschema(node).Node()
		if target == nil {
			f.Unread = node.Redacted().Ref().Text()
			continue
		}
		// An option often extends the schema that offers it, whose fields are listed already.
		extendsParent := len(into) > 0 && slices.Contains(f.optionOf, target)
		if !extendsParent && !slices.Contains(into, target) {
			into = l.resolve(f, append(into, target), target.Get("allOf").Items())
		}
	}
	return into
}

// describe fills in what the written schemas say of the field itself.
func (l *lister) describe(f *Field, written []*document.Node) conjunction {
	schemas := l.resolve(f, nil, written)
	if len(written) > 0 {
		f.Schema = cmp.Or(f.Schema, l.root.Subschema(written[0]).Name)
	}
	f.Type, f.Constraints = typeOf(schemas), constraintsOf(schemas)
	if f.Unread != "" && f.Type == anyType {
		f.Type = "unknown"
	}
	f.Description = cmp.Or(l.annotation("description", written), l.annotation("title", written))
	f.Deprecated, f.Const = schemas.first("deprecated").True(), schemas.first("const")
	f.Examples = slices.Concat(schemas.first("examples").Items(), schemas.all("example"))
	return schemas
}

// annotation returns the text that is meant for this field, and not that of a base which it extends.
// JSON Schema ignores what stands beside a reference, but authors describe a field there.
func (l *lister) annotation(keyword string, written []*document.Node) string {
	var text string
	for _, node := range written {
		target := l.root.Subschema(node).Node()
		text = cmp.Or(text, node.Get(keyword).Text(), target.Get(keyword).Text())
		members := target.Get("allOf").Items()
		for _, member := range members {
			text = cmp.Or(text, member.Get(keyword).Text())
		}
		if len(members) == 1 && target.Get("properties") == nil {
			text = cmp.Or(text, l.root.Subschema(members[0]).Node().Get(keyword).Text())
		}
	}
	return text
}

// add lists a field and then those inside it.
func (l *lister) add(f *Field, written ...*document.Node) {
	if len(l.fields) == MaxFields {
		l.overflowed = true
		return
	}
	l.fields = append(l.fields, f)
	schemas := l.describe(f, written)
	identity := schemas.identity()
	if earlier := l.listed[identity]; earlier != nil {
		f.SameAs = earlier
		return
	}
	l.listed[identity] = f
	before := len(l.fields)
	l.addProperties(f, schemas)
	l.addItems(f, schemas)
	l.addAlternatives(f, schemas)
	if len(l.fields) == before {
		delete(l.listed, identity) // With no fields inside it, there is nothing to refer back to.
	}
}

// property is a named field, with each schema that describes it.
type property struct {
	field   *Field
	schemas []*document.Node
}

func propertiesOf(parent string, schemas conjunction) []*property {
	var properties []*property
	byName := map[string]*property{}
	named := func(name string) *property {
		if byName[name] == nil {
			byName[name] = &property{field: &Field{Path: join(parent, pathStep(name)), Name: name, Presence: Optional}}
			properties = append(properties, byName[name])
		}
		return byName[name]
	}
	for _, declared := range schemas.all("properties") {
		for name, schema := range declared.Entries() {
			p := named(name.Text())
			p.schemas = append(p.schemas, schema)
		}
	}
	for _, required := range schemas.all("required") {
		for _, name := range required.Items() {
			named(name.Text()).field.Presence = Required
		}
	}
	return properties
}

func (l *lister) addProperties(parent *Field, schemas conjunction) {
	for _, p := range propertiesOf(parent.Path, schemas) {
		l.add(p.field, p.schemas...)
	}
	for _, patterns := range schemas.all("patternProperties") {
		for pattern, schema := range patterns.Entries() {
			l.add(&Field{Path: join(parent.Path, "/"+pattern.Text()+"/"), Presence: Optional}, schema)
		}
	}
	if others := schemas.first("additionalProperties"); others.Len() > 0 {
		l.add(&Field{Path: join(parent.Path, "*"), Presence: Optional}, others)
	}
}

func (l *lister) addItems(parent *Field, schemas conjunction) {
	items := schemas.first("items")
	switch {
	case items.Kind() == document.List:
		for i, item := range items.Items() {
			l.add(&Field{Path: fmt.Sprintf("%s[%d]", parent.Path, i)}, item)
		}
	case items.Len() > 0 && plainItemType(schemas) == "":
		l.add(&Field{Path: parent.Path + "[]"}, schemas.all("items")...)
	}
}

func (l *lister) addAlternatives(parent *Field, schemas conjunction) {
	count := 0
	for _, choice := range slices.Concat(schemas.all("oneOf"), schemas.all("anyOf")) {
		for _, alternative := range choice.Items() {
			count++
			label := cmp.Or(l.root.Subschema(alternative).Name, alternative.Get("title").Text(), "option "+strconv.Itoa(count))
			l.add(&Field{Path: parent.Path + "(" + label + ")", optionOf: schemas}, alternative)
		}
	}
}

func join(path, step string) string {
	if path == "" {
		return step
	}
	return path + "." + step
}

// pathStep quotes a name that could be taken for part of a path's notation.
func pathStep(name string) string {
	if name == "" || strings.ContainsAny(name, `.[]()*/" `) {
		return strconv.Quote(name)
	}
	return name
}
