package catalog_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/generatetest"
)

const messages = "testdata/messages"

func TestMessagePageHasFieldsExamplesAndOwner(t *testing.T) {
	made := files(t, generatetest.Compile(t, messages), nil)
	page := made["messages/orders/orderplaced.md"]
	wantText(t, page,
		"| [Orders](../../applications/orders.md) | Checkout team, `checkout@acme.example`, `https://acme.example/checkout` | `orders.yaml` | `$message.payload#/id` |",
		strings.ReplaceAll(`
| the payload | object ('Order') |  |  | An order as it was confirmed. |
| 'id' | string | yes | matches '^o-\d+$' | Unique for ever.<br>Example: '"o-1"' |
| 'status' | string | no | one of '"new"', '"paid"'<br>default '"new"' |  |
| 'lines' | array | yes | items ≥ '1' |  |
| 'lines[]' | object |  | no other fields |  |
| 'lines[].sku' | string | yes | length ≤ '12' |  |
| 'lines[].quantity' | integer | no | ≥ '1'<br>&#60; '100' |  |
| 'tags' | array of string | no | unique items |  |
| 'billing' | object ('Address') | no |  |  |
| 'billing.city' | string | no |  |  |
| 'shipping' | object ('Address'), laid out like 'billing' | no |  | Where it differs from billing. |
| 'payment' | exactly one of the options | no |  |  |
| 'payment(Card)' | object ('Card') |  |  |  |
| 'payment(Card).kind' | string | no | always '"card"' |  |
| 'payment(Invoice)' | object |  |  | Invoice |
| 'payment(Invoice).days' | integer | no |  |  |
| 'replaces' | object ('Order'), laid out like the payload | no |  | An order as it was confirmed. |
| 'note' | string or null | no |  | **Deprecated.** |
`, "'", "`"),
		"| `traceparent` | string | no |  | W3C trace context. |\n| `Nats-Msg-Id` | string | yes | format `uuid` |  |",
		"### Smallest\n\nOne line, paid by card.", "```json\n{\n  \"id\": \"o-1\",\n  \"lines\": [",
		"| [Billing](../../applications/billing.md) | `orders` | `orders.*.placed` |  |  | `bill` |",
		"| `placed` | `orders.{region}.placed` | `application/json` | `place` |  |")
	if strings.Contains(page, "From the trait") {
		t.Error("a message's own examples must replace a trait's")
	}
	wantText(t, made["applications/billing.md"], "Contact: Finance", "[OrderPlaced](../messages/orders/orderplaced.md)", "`id`, `status` (optional), `lines`")
	wantText(t, made["messages/orders/audit.md"], "| `shared/messages.yaml` |", "```text\nsigned in\n```", "| Checkout team, ")
	if got := gjson.Get(made["graph.json"], `nodes.#(id=="application/urn:test:orders").contact.email`).Str; got != "checkout@acme.example" {
		t.Errorf("the graph has the contact %q", got)
	}
}

func TestEachMessageHasOnePageOfItsOwn(t *testing.T) {
	made := files(t, generatetest.Compile(t, messages), nil)
	pages := slices.DeleteFunc(slices.Sorted(maps.Keys(made)), func(name string) bool { return !strings.HasPrefix(name, "messages/") })
	if len(pages) != 4 {
		t.Fatalf("want pages for Audit, OrderPlaced and two messages named receipt, got %q", pages)
	}
	wantText(t, made[pages[2]]+made[pages[3]],
		"format `application/vnd.apache.avro;version=1.9.0`.\n\n```json\n{\n  \"type\": \"record\",",
		"No schema is declared.", "````text\nthanks\n```\n# Heading\n````",
		"| `receipts` | chosen at run time | `text/plain` |  | `place` |")
}

// messagePage returns the page of a message that may refer to the schemas.
func messagePage(t *testing.T, message, schemas string) string {
	t.Helper()
	text := fmt.Sprintf("channels: {c: {address: a, messages: {m: %s}}}\ncomponents: {schemas: {%s}}", message, strings.ReplaceAll(schemas, "@", "#/components/schemas/"))
	return files(t, generatetest.Bundle(t, map[string]string{"urn:test:app": text}), nil)["messages/app/m.md"]
}

func TestFieldTableOfEachSchemaShape(t *testing.T) {
	for name, c := range map[string]struct{ schemas, want string }{
		"an unfollowed reference": {`S: {properties: {a: {$ref: 'https://acme.example/a.json'}}}`, "| `a` | unknown: `https://acme.example/a.json` was not read | no |"},
		"anything":                {`S: true`, "| the payload | any (`S`) |"},
		"a forbidden field":       {`S: {properties: {a: false}}`, "| `a` | not allowed | no |"},
		"only required":           {`S: {required: [a]}`, "| `a` | any | yes |"},
		"a name with a dot":       {`S: {properties: {a.b: {}}}`, "| `\"a.b\"` |"},
		"a map":                   {`S: {additionalProperties: {type: integer}}`, "| `*` | integer | no |"},
		"patterned names":         {`S: {patternProperties: {^x-: {type: string}}}`, "| `/^x-/` | string | no |"},
		"a tuple":                 {`S: {items: [{type: number}, {type: string}], additionalItems: false}`, "no further items |  |\n| `[0]` | number |  |  |  |\n| `[1]` | string |"},
		"unnamed options":         {`S: {anyOf: [{type: string}, {type: integer}]}`, "at least one of the options (`S`) |  |  |  |\n| `(option 1)` | string |  |  |  |\n| `(option 2)` | integer |"},
		"an unquoted null":        {`S: {type: [string, null]}`, "| string or null (`S`) |"},
		"a mixed enum":            {`S: {enum: [1, a, b]}`, "| number or string (`S`) |"},
		"a condition":             {`S: {if: {required: [a]}, then: {required: [b]}}`, "if `{\"required\":[\"a\"]}`<br>then `{\"required\":[\"b\"]}`"},
		"a narrowed field":        {`S: {allOf: [{properties: {a: {type: [string, integer], minLength: 1}}}, {properties: {a: {type: string, maxLength: 2}}}]}`, "| `a` | string | no | length ≥ `1`<br>length ≤ `2` |"},
		"allOf in a circle":       {`S: {allOf: [{$ref: '@T'}]}, T: {allOf: [{$ref: '@S'}], properties: {a: {}}}`, "| `a` | any | no |"},
		"a list of itself":        {`S: {type: array, items: {$ref: '@S'}}`, "| `[]` | array (`S`), laid out like the payload |"},
		"mutual recursion":        {`S: {properties: {t: {$ref: '@T'}}}, T: {properties: {s: {$ref: '@S'}}}`, "| `t.s` | object (`S`), laid out like the payload |"},
		"a reused plain list":     {`S: {properties: {a: {$ref: '@T'}, b: {$ref: '@T'}}}, T: {items: {type: string}}`, "| `b` | array of string (`T`) | no |"},
		"a subtype as option":     {`S: {properties: {a: {}}, oneOf: [{$ref: '@T'}]}, T: {allOf: [{$ref: '@S'}], properties: {b: {}}}`, "| `(T)` | object (`T`) |  |  |  |\n| `(T).b` | any | no |  |  |\n\n"},
		"a base's description":    {`S: {allOf: [{$ref: '@T'}, {description: Own}]}, T: {description: Base}`, "| Own |"},
		"a wrapped reference":     {`S: {allOf: [{$ref: '@T'}]}, T: {description: Base}`, "| Base |"},
		"keys of an example":      {`S: {examples: [{<a>: 1, 2: b}]}`, "{\n  \"<a>\": 1,\n  \"2\": \"b\"\n}"},
		"keywords of bad type":    {`S: {properties: [a], required: 1, enum: x, items: 3, allOf: {}}`, "| the payload | object (`S`) |"},
		"a long default":          {`S: {default: ` + strings.Repeat("x", 2000) + `}`, "default a value too long to show"},
	} {
		t.Run(name, func(t *testing.T) {
			wantText(t, messagePage(t, `{payload: {$ref: '#/components/schemas/S'}}`, c.schemas), c.want)
		})
	}
}

func TestOtherSchemaFormats(t *testing.T) {
	wantText(t, messagePage(t, `{payload: {schemaFormat: application/vnd.oai.openapi;version=3.0.0, schema: {type: string, nullable: true}}}`, ""), "| the payload | string or null |")
	wantText(t, messagePage(t, `{payload: {schemaFormat: application/vnd.google.protobuf;version=3, schema: "message M {\n\tint32 a = 1;\n}"}}`, ""),
		"```text\nmessage M {\n    int32 a = 1;\n}\n```")
}

func TestLongFieldTableSaysThatItStops(t *testing.T) {
	var properties strings.Builder
	for i := range 600 {
		fmt.Fprintf(&properties, "f%d: {}, ", i)
	}
	page := messagePage(t, "{payload: {properties: {"+properties.String()+"}}}", "")
	if wantText(t, page, "| `f498` |", "The table stops after 500 rows."); strings.Contains(page, "`f499`") {
		t.Error("the table goes on")
	}
}
