// Package plantest makes definitions and observations from short texts, for tests.
package plantest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Ours is the contract that declares an object unless its text names another.
const Ours = "urn:test:ours"

// In a text, A{ starts a stream that captures a.>, c{ and d{ start consumers of it, and a semicolon starts a line.
var shorthand = strings.NewReplacer("A{", "stream/A: {subjects: [a.>], ", "c{", "consumer/A/c: {", "d{", "consumer/A/d: {", "; ", "\n", "\t", "")

// declaration is one object in the text that Define reads: a native config or a store's options, and beside them these keys.
type declaration struct {
	CreatedBy   topology.Creator
	Contract    string
	RenamedFrom string
	External    bool
	Ignore      []string
	Invariants  []topology.Invariant
	Seeds       map[string]topology.Seed
	Schema      json.RawMessage
	Remote      []topology.RemoteOrigin
}

// Define reads YAML that maps ids to declarations. Unlike a contract, it lets a test declare what the compiler would refuse.
func Define(t testing.TB, text string) *topology.Definitions {
	t.Helper()
	var objects map[string]any
	must(t, yaml.Unmarshal([]byte(shorthand.Replace(text)), &objects))
	d := &topology.Definitions{}
	for name, value := range objects {
		native, err := json.Marshal(InNanoseconds(value))
		must(t, err)
		d.Objects = append(d.Objects, declare(t, ID(t, name), string(native)))
	}
	return Stored(t, d)
}

// Stored returns definitions as they come out of Terraform.
func Stored(t testing.TB, d *topology.Definitions) *topology.Definitions {
	t.Helper()
	d, err := topology.DecodeDefinitions(d.Encode())
	must(t, err)
	return d
}

func declare(t testing.TB, id topology.ID, native string) *topology.Object {
	t.Helper()
	extra := declaration{Contract: Ours}
	must(t, json.Unmarshal([]byte(native), &extra))
	o := &topology.Object{ID: id, Authority: topology.ByContract, Contract: extra.Contract, Invariants: extra.Invariants, Schema: extra.Schema, CreatedBy: extra.CreatedBy}
	o.RemoteOrigins, o.RenamedFrom = extra.Remote, extra.RenamedFrom
	if extra.External {
		o.Authority = topology.External
	}
	for key, seed := range extra.Seeds {
		o.Seeds = append(o.Seeds, topology.Seed{Key: key, Set: seed.Set, Fill: seed.Fill})
	}
	decode := func(record interface{ Table() *topology.Table }, defaults string) topology.FieldSet {
		var present topology.FieldSet
		for _, text := range []string{defaults, native} {
			decoded, err := record.Table().Decode(text, record)
			must(t, err)
			present |= decoded.Present
		}
		for key := range gjson.Parse(native).Map() {
			if record.Table().Field(key) == nil && !slices.Contains(strings.Fields("contract createdBy external ignore invariants remote renamedFrom seeds schema"), key) {
				t.Fatalf("%s has no field %s", id, key)
			}
		}
		return present
	}
	if options := topology.NewStoreOptions(id.Kind); options != nil {
		o.Config, o.Declared, _ = topology.Lower(options, decode(options, fmt.Sprintf(`{"bucket":%q}`, id.Name)))
		o.Ignore = topology.StreamFields(id.Kind, options.Table().Set(extra.Ignore...))
	} else {
		defaults := `{"name":%q}`
		if id.Kind == topology.KindConsumer {
			defaults = `{"durable_name":%q,"ack_policy":"explicit"}`
		}
		o.Config = topology.NewConfig(id.Kind)
		o.Declared, o.Ignore = decode(o.Config, fmt.Sprintf(defaults, id.Name)), o.Config.Table().Set(extra.Ignore...)
	}
	o.Harden()
	return o
}

// InNanoseconds turns every duration in decoded YAML into its wire form.
func InNanoseconds(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key := range v {
			v[key] = InNanoseconds(v[key])
		}
	case []any:
		for i := range v {
			v[i] = InNanoseconds(v[i])
		}
	case string:
		if d, err := time.ParseDuration(v); err == nil {
			return d
		}
	}
	return value
}

// ID parses an id.
func ID(t testing.TB, text string) topology.ID {
	t.Helper()
	id, err := topology.ParseID(text)
	must(t, err)
	return id
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
