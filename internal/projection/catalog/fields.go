package catalog

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/fieldlist"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// A value larger than these, as document.Node.Size measures it, is left to the contract.
const (
	maxValueInCell  = 1 << 10
	maxValueInBlock = 256 << 10
)

// maxValuesInCell is higher than maxCellItems because a developer needs every value of an enum.
const maxValuesInCell = 100

// schemaSection is a payload's or the headers' part of a message page. It has Rows or, for another format than JSON Schema, Source.
type schemaSection struct {
	Rows      []fieldRow
	Truncated bool
	Format    string
	Source    *document.Node
	// Examples holds those that the schema gives for the whole value.
	Examples []*document.Node
}

// fieldRow holds Markdown.
type fieldRow struct{ Path, Type, Required, Constraints, Description string }

func describeSchema(s *contract.Schema, whole string) schemaSection {
	if !fieldlist.Understands(s) {
		return schemaSection{Format: s.Format, Source: s.Node()}
	}
	fields, complete := fieldlist.Of(s)
	section := schemaSection{Truncated: !complete, Examples: fields[0].Examples}
	fields[0].Examples = nil
	name := func(f *fieldlist.Field) string {
		if f.Path == "" {
			return whole
		}
		return markdown.Code(f.Path)
	}
	for _, f := range fields {
		row := fieldRow{
			Path:        name(f),
			Type:        markdown.Text(f.Type) + ifSet(" (%s)", markdown.Code(f.Schema)) + ifSet(": %s was not read", markdown.Code(f.Unread)),
			Required:    map[fieldlist.Presence]string{fieldlist.Required: "yes", fieldlist.Optional: "no"}[f.Presence],
			Constraints: constraintsCell(f.Constraints),
			Description: joinNonEmpty("<br>", markdown.Text(f.Description), ifSet("Example: %s", valuesCell(f.Examples))),
		}
		if f.SameAs != nil {
			row.Type += ", laid out like " + name(f.SameAs)
		}
		if f.Deprecated {
			row.Description = joinNonEmpty(" ", "**Deprecated.**", row.Description)
		}
		section.Rows = append(section.Rows, row)
	}
	return section
}

func constraintsCell(constraints []fieldlist.Constraint) string {
	var lines []string
	for _, c := range constraints {
		lines = append(lines, joinNonEmpty(" ", markdown.Text(c.Words), markdown.Code(c.Text), valuesCell(c.Values)))
	}
	return strings.Join(lines, "<br>")
}

func valuesCell(values []*document.Node) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = "a value too long to show"
		if value.Size() <= maxValueInCell {
			words[i] = markdown.Code(text.Printable(string(appendJSON(nil, value))))
		}
	}
	return text.Shorten(words, maxValuesInCell, ", ")
}

// codeBlock shows text as it is and any other value as JSON, inside a fence that the content cannot close.
func codeBlock(value *document.Node) string {
	if value.Size() > maxValueInBlock {
		return "It is too long to show here."
	}
	language, content := "text", strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(value.Text())
	if value.Kind() != document.String {
		var indented bytes.Buffer
		_ = json.Indent(&indented, appendJSON(nil, value), "", "  ") // appendJSON writes valid JSON.
		language, content = "json", indented.String()
	}
	lines := strings.Split(strings.TrimRight(content, "\n"), "\n")
	for i, line := range lines {
		lines[i] = text.Printable(line)
	}
	longest := 2
	for _, run := range strings.FieldsFunc(content, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.Join(lines, "\n") + "\n" + fence
}

// appendJSON differs from Node.JSON in keeping the author's order of keys.
func appendJSON(out []byte, value *document.Node) []byte {
	closing := "]"
	switch value.Kind() {
	case document.List:
		out = append(out, '[')
		for _, item := range value.Items() {
			out = append(appendJSON(out, item), ',')
		}
	case document.Map:
		out, closing = append(out, '{'), "}"
		for key, item := range value.Entries() {
			name := key.JSON()
			if key.Kind() != document.String { // YAML also has numbers and booleans as keys.
				name = strconv.AppendQuote(nil, key.Text())
			}
			out = append(append(out, name...), ':')
			out = append(appendJSON(out, item), ',')
		}
	default:
		return append(out, value.JSON()...)
	}
	return append(bytes.TrimSuffix(out, []byte(",")), closing...)
}

func contact(c *contract.Contact) string {
	if c == nil {
		return ""
	}
	return joinNonEmpty(", ", markdown.Text(c.Name), markdown.Code(c.Email), markdown.Code(c.URL))
}
