package seed_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

const missing = "(missing)"

func seedOf(set, fill string) topology.Seed {
	return topology.Seed{Key: "k", Set: json.RawMessage(set), Fill: json.RawMessage(fill)}
}

func TestMergeChangesOnlyTheSeedsFields(t *testing.T) {
	for _, c := range []struct{ name, set, fill, stored, want, outcome string }{
		{"a missing key", `{"a":1}`, `{"a":2,"b":"x"}`, missing, `{"a":1,"b":"x"}`, "write [a b] []"},
		{"an empty seed of a missing key", `{}`, ``, missing, `{}`, "write [] []"},
		{"an explicit value wins over fill", ``, `{"a":1,"b":2}`, `{"a":null,"b":false}`, `{"a":null,"b":false}`, "keep [] []"},
		{"layout is kept", `{"b":2}`, `{"c":3}`, " {\n \"z\": 1.50,\n \"b\" : 1 ,\"big\":9007199254740993\n}\n",
			" {\n \"z\": 1.50,\n \"b\" : 2 ,\"big\":9007199254740993,\"c\":3\n}\n", "overwrite [b c] [b]"},
		{"another spelling is no change", `{"a":{"x":1,"y":["<"]}}`, ``, `{"\u0061":{"y":["\u003c"],"x":1.0}}`, `{"\u0061":{"y":["\u003c"],"x":1.0}}`, "keep [] []"},
		{"large integers differ", `{"a":9007199254740993}`, ``, `{"a":9007199254740992}`, `{"a":9007199254740993}`, "overwrite [a] [a]"},
		{"a name is not a path", `{"a.b":1,"*":2,"":3}`, ``, `{"a":{"b":0}}`, `{"a":{"b":0},"a.b":1,"*":2,"":3}`, "write [ * a.b] []"},
		{"a field is replaced whole", `{"a":{"x":1}}`, ``, `{"a":{"x":1,"y":2}}`, `{"a":{"x":1}}`, "overwrite [a] [a]"},
		{"a string is set", `"on"`, ``, "\xff", `on`, "overwrite [] []"},
		{"an equal string", `"on"`, ``, `on`, `on`, "keep [] []"},
		{"an empty string for a missing key", `""`, ``, missing, ``, "write [] []"},
		{"a string fills a missing key", ``, `"on"`, missing, `on`, "write [] []"},
		{"a string leaves an empty value", ``, `"on"`, ``, ``, "keep [] []"},
	} {
		r, err := seed.Merge(seedOf(c.set, c.fill), []byte(c.stored), c.stored != missing, nil)
		action := map[[2]bool]string{{false, false}: "keep", {true, false}: "write", {true, true}: "overwrite"}[[2]bool{r.Write, r.Overwrites}]
		if outcome := fmt.Sprint(action, " ", r.Changed, " ", r.Overwritten); err != nil || string(r.Value) != c.want || outcome != c.outcome {
			t.Errorf("%s: %q, %s, %v", c.name, r.Value, outcome, err)
		}
	}
}

func TestMergeAgreesWithMapsAndSettles(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	fields := func() map[string]any {
		m := map[string]any{}
		for range r.IntN(4) {
			m[[]string{"a", "b", "c\"", "é}", "d.e"}[r.IntN(5)]] = []any{1.0, "x", "},", nil, true, []any{}, map[string]any{"a": 2.0}}[r.IntN(7)]
		}
		return m
	}
	for range 2000 {
		stored, set, fill := fields(), fields(), fields()
		storedText, _ := json.MarshalIndent(stored, "", " ")
		setText, _ := json.Marshal(set)
		fillText, _ := json.Marshal(fill)
		s := topology.Seed{Set: setText, Fill: fillText}
		want := maps.Clone(fill)
		maps.Copy(want, stored)
		maps.Copy(want, set)

		result, err := seed.Merge(s, storedText, true, nil)
		var got map[string]any
		if err != nil || json.Unmarshal(result.Value, &got) != nil || !reflect.DeepEqual(got, want) || result.Write == reflect.DeepEqual(stored, want) {
			t.Fatalf("set %s, fill %s on %s: %+v, %v", setText, fillText, storedText, result, err)
		}
		if again, err := seed.Merge(s, result.Value, true, nil); err != nil || again.Write {
			t.Fatalf("%s does not settle: %v", result.Value, err)
		}
	}
}

const schemaText = `{"type":"object","required":["retries"],
	"properties":{"retries":{"type":"integer","maximum":9},"limits":{"properties":{"rate":{"type":"number"}}}},
	"allOf":[{"$ref":"#/definitions/more"}],"definitions":{"more":{"properties":{"mode":{"enum":["fast"]}}}}}`

func TestStoredValuesThatCannotBeMergedAreRefusedWithoutShowingThem(t *testing.T) {
	schema, err := seed.CompileSchema(json.RawMessage(schemaText))
	if err != nil {
		t.Fatal(err)
	}
	for stored, want := range map[string]error{
		``: seed.ErrMalformed, `SECRET`: seed.ErrMalformed, `["SECRET"]`: seed.ErrMalformed, `{"mode":"SECRET"`: seed.ErrMalformed,
		`{"mode":1}{"SECRET":1}`: seed.ErrMalformed, `{"mode":1,"mode":"SECRET"}`: seed.ErrMalformed, "{\"mode\":\"\xff\"}": seed.ErrMalformed,
		`{"SECRET":1}`: seed.ErrUnmodelled, `{"mode":"` + strings.Repeat("x", seed.MaxValueBytes-11) + `"}`: seed.ErrTooLarge,
		`{"mode":"SECRET"}`: nil,
	} {
		_, err := seed.Merge(seedOf(`{"retries":1}`, ``), []byte(stored), true, schema)
		if !errors.Is(err, want) || strings.Contains(fmt.Sprint(err), "SECRET") {
			t.Errorf("%.40q: got %v, want %v", stored, err, want)
		}
	}
}

func TestCheckFindsEachMistakeWithoutShowingValues(t *testing.T) {
	with := func(set, fill string) func(*topology.Object) {
		return func(o *topology.Object) { o.Seeds[0] = seedOf(set, fill) }
	}
	key := func(key string) func(*topology.Object) { return func(o *topology.Object) { o.Seeds[0].Key = key } }
	schema := func(text string) func(*topology.Object) {
		return func(o *topology.Object) { o.Schema = json.RawMessage(text) }
	}
	for i, c := range []struct {
		edit func(*topology.Object)
		want string
	}{
		{key("a/b=c.d-e_f"), ""},
		{with(`{"mode":"fast"}`, `{"retries":3}`), ""},
		{schema(`{"additionalProperties":{"type":"integer"}}`), ""},
		{schema(`{"patternProperties":{"^re":{}}}`), ""},
		{key("a.*"), "SEED_KEY seeds/a.*"},
		{key("a..b"), "SEED_KEY seeds/a..b"},
		{key("_natscontract.x"), "SEED_KEY seeds/_natscontract.x"},
		{with(``, ``), "SEED_VALUE seeds/k"},
		{with(`["SECRET"]`, ``), "SEED_VALUE seeds/k/set"},
		{with(`"SECRET"`, `{"a":1}`), "SEED_VALUE seeds/k/fill"},
		{with(`"`+strings.Repeat("x", seed.MaxValueBytes+1)+`"`, ``), "SEED_VALUE seeds/k"},
		{func(o *topology.Object) { o.Stream().MaxMsgSize = 40 }, "SEED_VALUE seeds/k"},
		{with(`{"retries":1,"retry":"SECRET"}`, ``), "SEED_SCHEMA seeds/k/set/retry"},
		{with(`{"retries":"SECRET"}`, ``), "SEED_SCHEMA seeds/k/set/retries"},
		{with(`{"retries":1}`, `{"mode":"SECRET"}`), "SEED_SCHEMA seeds/k/fill/mode"},
		{with(`{"retries":1,"limits":{"rate":"SECRET"}}`, ``), "SEED_SCHEMA seeds/k/set/limits/rate"},
		{with(`{"mode":"fast"}`, ``), "SEED_SCHEMA seeds/k"},
		{with(`"SECRET"`, ``), "SEED_SCHEMA seeds/k"},
		{schema(`{"properties":{"retries":{"multipleOf":1e-9999999}}}`), "SEED_SCHEMA schema"},
		{func(o *topology.Object) { o.Seeds[0] = seedOf(`{"retries":1e-9999999}`, ``) }, "SEED_VALUE seeds/k"},
		{schema(`{"type":"thing"}`), "SEED_SCHEMA schema"},
		{schema(`{"$ref":"other.json"}`), "SEED_SCHEMA schema"},
		{func(o *topology.Object) { o.Authority = topology.External }, "SEED_BUCKET seeds"},
		{func(o *topology.Object) { o.Stream().Mirror = &topology.Source{} }, "SEED_BUCKET seeds"},
		{func(o *topology.Object) { o.Seeds = make([]topology.Seed, seed.MaxKeys+1) }, "SEED_BUCKET seeds"},
	} {
		bucket := &topology.Object{Config: &topology.Stream{}, Schema: json.RawMessage(schemaText), Seeds: []topology.Seed{seedOf(`{"retries":1}`, ``)}}
		c.edit(bucket)
		var got []string
		for _, p := range seed.Check(bucket) {
			got = append(got, string(p.Code)+" "+strings.Join(p.Path, "/"))
			if strings.Contains(p.Text()+p.Fix, "SECRET") {
				t.Errorf("case %d: %+v", i, p)
			}
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestAnExtremeStoredNumberDiffersFromTheSeed(t *testing.T) {
	result, err := seed.Merge(seedOf(`{"a":0}`, ``), []byte(`{"a":1e-999999,"b":1e9999999}`), true, nil)
	if err != nil || !result.Overwrites || string(result.Value) != `{"a":0,"b":1e9999999}` {
		t.Errorf("%s, %v", result.Value, err)
	}
}
