package payload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/schema"
)

func TestFits(t *testing.T) {
	const (
		id    = `"id": {"type": "string", "pattern": "^o-[0-9]{4}$"}, "at": {"type": "string", "format": "date-time"}`
		order = `{"type": "object", "required": ["id", "at"], "properties": {` + id + `%s}%s}`
		tree  = `{"type": "object", "properties": {"size": {"type": "%s"}, "children": {"type": "array", "items": {"$ref": "#"}}}}`
		event = `{"type": "object", "required": ["kind"], "properties": {"kind": {"const": "%s"}}}`
	)
	with := func(properties, rest string) string { return fmt.Sprintf(order, properties, rest) }
	closed, note := `, "additionalProperties": false`, `, "note": {"type": "string"}`
	oneOf := func(kinds ...string) string {
		for i, kind := range kinds {
			kinds[i] = fmt.Sprintf(event, kind)
		}
		return `{"oneOf": [` + strings.Join(kinds, ",") + `]}`
	}
	for name, c := range map[string]struct {
		writer, reader string
		outcome        Outcome
		keyword, at    string
	}{
		"writer adds a property":             {with(note, ""), with("", ""), Proven, "", ""},
		"reader types a property unheard of": {with("", ""), with(note, ""), Unproven, "type", "/note"},
		"closed writer, wider reader":        {with("", closed), with(note, closed), Proven, "", ""},
		"closed reader, wider writer":        {with(note, closed), with("", closed), Broken, "additionalProperties", ""},
		"reader requires more":               {with(note, ""), strings.Replace(with(note, ""), `"id", `, `"id", "note", `, 1), Broken, "required", ""},
		"property changes type":              {with(note, ""), with(`, "note": {"type": "integer"}`, ""), Broken, "type", "/note"},
		"integer is a number":                {`{"type": "integer"}`, `{"type": ["number", "null"]}`, Proven, "", ""},
		"number is no integer":               {`{"type": "number"}`, `{"type": "integer"}`, Broken, "type", ""},
		"enum within enum":                   {`{"enum": ["a", 1.0]}`, `{"enum": ["a", "b", 1]}`, Proven, "", ""},
		"enum grows":                         {`{"enum": ["a", "b"]}`, `{"enum": ["a"]}`, Broken, "enum", ""},
		"enum within pattern":                {`{"enum": ["ab"]}`, `{"type": "string", "pattern": "^a"}`, Proven, "", ""},
		"null constant":                      {`{"type": "string"}`, `{"const": null}`, Broken, "const", ""},
		"limits above 2^53":                  {`{"type": "integer", "maximum": 9007199254740993}`, `{"maximum": 9007199254740992}`, Broken, "maximum", ""},
		"exclusive limit":                    {`{"type": "number", "minimum": 0}`, `{"exclusiveMinimum": 0}`, Broken, "exclusiveMinimum", ""},
		"shorter text":                       {`{"type": "string", "maxLength": 9}`, `{"maxLength": 8}`, Broken, "maxLength", ""},
		"patterns are not compared":          {`{"type": "string", "pattern": "^a+$"}`, `{"pattern": "^a*$"}`, Unproven, "pattern", ""},
		"items":                              {`{"type": "array", "items": {"type": "number"}}`, `{"items": {"type": "integer"}}`, Broken, "type", "/0"},
		"recursive, widened":                 {fmt.Sprintf(tree, "integer"), fmt.Sprintf(tree, "number"), Proven, "", ""},
		"recursive, narrowed":                {fmt.Sprintf(tree, "number"), fmt.Sprintf(tree, "integer"), Broken, "type", "/size"},
		"reference to itself proves nothing": {`{"allOf": [{"$ref": "#"}]}`, `{"type": "string"}`, Unproven, "type", ""},
		"tagged union grows":                 {oneOf("a", "b"), oneOf("a", "b", "c"), Proven, "", ""},
		"tagged union shrinks":               {oneOf("a", "b", "c"), oneOf("a", "b"), Broken, "oneOf", ""},
		"oneOf gains an overlapping branch":  {`{"oneOf": [{"type": "integer"}]}`, `{"oneOf": [{"type": "integer"}, {"type": "number"}]}`, Broken, "oneOf", ""},
		"keyword of another dialect":         {`{"type": "string", "nullable": true}`, `{"type": "string"}`, Unproven, "nullable", ""},
		"reference to a host":                {`{"type": "string"}`, `{"$ref": "payload:///other"}`, Unproven, "$ref", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := Fits([]byte(c.writer), []byte(c.reader))
			if got.Outcome != c.outcome || got.Keyword != c.keyword || got.At != c.at {
				t.Errorf("got %d, %q at %q (%s); want %d, %q at %q", got.Outcome, got.Keyword, got.At, got.Example, c.outcome, c.keyword, c.at)
			}
		})
	}
}

func TestNoValueRefutesAProof(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	values := make([]any, 300)
	for i := range values {
		values[i] = decode(t, g.value(2))
	}
	counts := map[Outcome]int{}
	for range 1500 {
		writer, reader := g.pair()
		outcome := Fits([]byte(writer), []byte(reader)).Outcome
		if counts[outcome]++; outcome != Proven {
			continue
		}
		allows, errW := schema.Compile(decode(t, writer), nil)
		accepts, errR := schema.Compile(decode(t, reader), nil)
		if errW != nil || errR != nil {
			t.Fatal(errW, errR)
		}
		for _, value := range values {
			if allows.Validate(value) == nil && accepts.Validate(value) != nil {
				text, _ := json.Marshal(value)
				t.Fatalf("%s was proven within %s, which refuses %s", writer, reader, text)
			}
		}
	}
	if counts[Proven] < 250 || counts[Broken] < 250 {
		t.Errorf("too few cases of one outcome: %v", counts)
	}
}

func decode(t *testing.T, text string) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader([]byte(text)))
	if err != nil {
		t.Fatal(text, err)
	}
	return value
}

type generator struct{ *rand.Rand }

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) value(depth int) string {
	if depth == 0 || g.IntN(3) == 0 {
		return g.pick("null", "true", "0", "1", "2", "1.5", "-1", `""`, `"a"`, `"ab"`, `"b"`, "[]", "{}")
	}
	x, y := g.value(depth-1), g.value(depth-1)
	return g.pick("["+x+"]", "["+x+","+y+"]", `{"a":`+x+"}", `{"b":`+x+"}", `{"a":`+x+`,"b":`+y+"}", `{"c":`+x+`,"ab":`+y+"}")
}

// pair returns schemas that share some keywords, as two versions of one do.
func (g generator) pair() (writer, reader string) {
	shared := g.keywords(2)
	return "{" + strings.Join(append(g.keywords(2), shared...), ",") + "}", "{" + strings.Join(append(shared, g.keywords(2)...), ",") + "}"
}

func (g generator) schema(depth int) string {
	if depth < 0 {
		return g.pick("true", "false", `{"type":"integer"}`, `{"type":"string"}`, `{"const":1}`)
	}
	return "{" + strings.Join(g.keywords(depth), ",") + "}"
}

func (g generator) keywords(depth int) []string {
	keywords := make([]string, g.IntN(3))
	for i := range keywords {
		x, y := g.schema(depth-1), g.schema(depth-1)
		inner := g.pick(x, x, x, `{"$ref":"#"}`)
		keywords[i] = g.pick(
			`"type":`+g.pick(`"object"`, `"array"`, `"string"`, `"integer"`, `"number"`, `["string","null"]`),
			`"type":"object"`,
			`"`+g.pick("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")+`":`+g.pick("0", "1", "2"),
			g.pick(`"multipleOf":2`, `"multipleOf":0.5`, `"pattern":"^a"`, `"uniqueItems":true`, `"required":["a"]`, `"required":["a","b"]`),
			g.pick(`"const":`+g.value(0), `"enum":["a",1]`),
			g.pick(`"properties":{"a":`+inner+"}", `"properties":{"a":`+x+`,"b":`+y+"}"),
			g.pick(`"additionalProperties":`+inner, `"additionalProperties":false`, `"patternProperties":{"^a":`+x+"}"),
			g.pick(`"items":`+inner, `"items":[`+x+"]", `"additionalItems":`+x, `"contains":`+x),
			`"`+g.pick("allOf", "anyOf", "oneOf")+`":[`+x+","+y+"]",
			`"`+g.pick("not", "if", "then", "else")+`":`+x,
		)
	}
	return keywords
}

func TestAnExtremeNumberLeavesTheAnswerUnproven(t *testing.T) {
	plain, extreme := []byte(`{"enum": [1]}`), []byte(`{"multipleOf": 1e-9999999}`)
	if a, b := Fits(plain, extreme), Fits(extreme, plain); a.Outcome != Unproven || b.Outcome != Unproven {
		t.Errorf("%+v and %+v", a, b)
	}
}
