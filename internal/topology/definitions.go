package topology

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/pack"
)

// Definitions is a compiled topology. It holds nothing else of the contracts, so that it changes
// only when the topology does. Once built it is shared and never modified.
type Definitions struct {
	// Binding names the deployment that the contracts were compiled for; it may be empty.
	Binding string
	// MinimumServer is the highest minimumServerVersion among the contracts; it may be zero.
	MinimumServer Version
	// Objects are in the order of ID.Compare, each id once.
	Objects []*Object
}

// Sort puts the objects in order.
func (d *Definitions) Sort() {
	slices.SortFunc(d.Objects, func(a, b *Object) int { return a.ID.Compare(b.ID) })
}

// Object returns the object with an id, or nil.
func (d *Definitions) Object(id ID) *Object {
	if i, ok := slices.BinarySearchFunc(d.Objects, id, func(o *Object, id ID) int { return o.ID.Compare(id) }); ok {
		return d.Objects[i]
	}
	return nil
}

// Owned returns the objects that are not external, and nothing that other contracts decide.
func (d *Definitions) Owned() *Definitions {
	owned := &Definitions{}
	for _, o := range d.Objects {
		if own := *o; o.Authority != External {
			own.RemoteReaders = nil
			owned.Objects = append(owned.Objects, &own)
		}
	}
	return owned
}

// Backing returns the stream or store whose stream has a name, or nil.
func (d *Definitions) Backing(stream string) *Object {
	return cmp.Or(d.Object(IDOfStream(stream)), d.Object(StreamID(stream)))
}

const definitionsFormat = "natscontract.definitions.1"

type storedDefinitions struct {
	Binding       string `json:"binding,omitempty"`
	MinimumServer string `json:"minimum_server"`
}

type storedObject struct {
	ID          string          `json:"id"`
	External    bool            `json:"external,omitempty"`
	Contract    string          `json:"contract"`
	CreatedBy   Creator         `json:"created_by,omitempty"`
	RenamedFrom string          `json:"renamed_from,omitempty"`
	Config      Config          `json:"config"`
	Declared    string          `json:"declared"`
	Ignore      string          `json:"ignore,omitempty"`
	Invariants  []Invariant     `json:"invariants,omitempty"`
	Seeds       []Seed          `json:"seeds,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	Remote      []RemoteOrigin  `json:"remote_origins,omitempty"`
	Readers     []RemoteReader  `json:"remote_readers,omitempty"`
}

// Encode returns the opaque string that carries the definitions through Terraform.
func (d *Definitions) Encode() string {
	objects := iter.Map(d.Objects, func(o **Object) []byte { return marshal((*o).stored()) })
	head := bytes.TrimSuffix(marshal(storedDefinitions{Binding: d.Binding, MinimumServer: d.MinimumServer.String()}), []byte("}"))
	return pack.Encode(definitionsFormat, slices.Concat(head, []byte(`,"objects":[`), bytes.Join(objects, []byte(",")), []byte("]}")))
}

func (o *Object) stored() storedObject {
	table := o.Config.Table()
	return storedObject{
		ID: o.ID.String(), External: o.Authority == External, Contract: o.Contract, CreatedBy: o.CreatedBy, RenamedFrom: o.RenamedFrom, Config: o.spelled(Normal(o.Config)),
		Declared: table.Join(o.Declared), Ignore: table.Join(o.Ignore),
		Invariants: slices.Sorted(slices.Values(o.Invariants)), Schema: o.Schema, Remote: o.RemoteOrigins, Readers: o.RemoteReaders,
		Seeds: slices.SortedFunc(slices.Values(o.Seeds), func(a, b Seed) int { return cmp.Compare(a.Key, b.Key) }),
	}
}

// Join returns the stored form of a set: its names, with spaces between.
func (t *Table) Join(set FieldSet) string { return strings.Join(t.Names(set), " ") }

// Split is the reverse of Join.
func (t *Table) Split(names string) FieldSet {
	var set FieldSet
	for name := range strings.FieldsSeq(names) {
		set |= t.Set(name)
	}
	return set
}

// DecodeDefinitions is the reverse of Encode.
func DecodeDefinitions(encoded string) (*Definitions, error) {
	text, err := pack.Decode(definitionsFormat, encoded)
	if err != nil {
		return nil, err
	}
	d := &Definitions{Binding: gjson.Get(text, "binding").Str}
	if d.MinimumServer, err = ParseVersion(gjson.Get(text, "minimum_server").Str); err != nil {
		return nil, err
	}
	gjson.Get(text, "objects").ForEach(func(_, stored gjson.Result) bool {
		var o *Object
		o, err = decodeObject(stored)
		d.Objects = append(d.Objects, o)
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	d.Sort()
	return d, nil
}

func decodeObject(stored gjson.Result) (*Object, error) {
	id, err := ParseID(stored.Get("id").Str)
	if err != nil {
		return nil, err
	}
	o := &Object{ID: id, Authority: ByContract, Config: NewConfig(id.Kind)}
	if o.Config == nil {
		return nil, fmt.Errorf("%s is no stream, store or consumer", id)
	}
	table := o.Config.Table()
	stored.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "external":
			o.Authority = External
		case "contract":
			o.Contract = value.Str
		case "created_by":
			o.CreatedBy = Creator(value.Str)
		case "renamed_from":
			o.RenamedFrom = value.Str
		case "config":
			var decoded Decoded
			if decoded, err = Decode(value.Raw, o.Config); decoded.UnknownSet > 0 {
				err = errors.New("it has a field from a newer release of the provider")
			}
		case "declared":
			o.Declared = table.Split(value.Str)
		case "ignore":
			o.Ignore = table.Split(value.Str)
		case "invariants":
			err = json.Unmarshal([]byte(value.Raw), &o.Invariants)
		case "seeds":
			err = json.Unmarshal([]byte(value.Raw), &o.Seeds)
		case "remote_readers":
			err = json.Unmarshal([]byte(value.Raw), &o.RemoteReaders)
		case "remote_origins":
			err = json.Unmarshal([]byte(value.Raw), &o.RemoteOrigins)
		case "schema":
			o.Schema = json.RawMessage(value.Raw)
		}
		return err == nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", id, err)
	}
	return o, nil
}

// NewConfig returns an empty config for an object of a kind; nil for a key, and for a kind that is not known.
func NewConfig(kind Kind) Config {
	switch {
	case kind == KindConsumer:
		return &Consumer{}
	case ID{Kind: kind}.IsStream():
		return &Stream{}
	}
	return nil
}
