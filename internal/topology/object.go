package topology

import "encoding/json"

// Authority says who owns an object's config.
type Authority string

// The authorities.
const (
	// ByContract objects are created and updated.
	ByContract Authority = "contract"
	// External objects are compared and never written.
	External Authority = "external"
)

// Action is a kind of write to an object.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
)

// Invariant is a property that a stream or store must have from its creation on.
type Invariant string

// The invariants.
const (
	InvariantAuthority Invariant = "authority"
	InvariantImmutable Invariant = "immutable"
	InvariantWriteOnce Invariant = "write-once"
	InvariantBackup    Invariant = "backup"
)

// Object is one declared stream, consumer or store. A store is held as its backing stream.
type Object struct {
	ID        ID
	Authority Authority
	// Contract is the id of the contract that declares the object, and its owner mark.
	Contract string
	// Config holds the values as declared, name included, and zero elsewhere. See Baseline.
	Config Config
	// Declared holds the fields that the contract sets, to whatever value, directly or through
	// channels, store options or invariants.
	Declared FieldSet
	// Ignore holds the fields left to another owner. One that is also declared is used at creation.
	Ignore     FieldSet
	Invariants []Invariant
	// Seeds and Schema, a JSON Schema for the seeded values, belong to buckets.
	Seeds  []Seed
	Schema json.RawMessage
}

// Seed is the wanted content of one key. Set and Fill are each a JSON object of fields, or a JSON
// string that is the whole value; either may be absent.
type Seed struct {
	Key  string          `json:"key"`
	Set  json.RawMessage `json:"set,omitempty"`
	Fill json.RawMessage `json:"fill,omitempty"`
}

// Stream returns the config of a stream or store, and nil for a consumer.
func (o *Object) Stream() *Stream {
	s, _ := o.Config.(*Stream)
	return s
}

// Consumer returns the config of a consumer, and nil for anything else.
func (o *Object) Consumer() *Consumer {
	c, _ := o.Config.(*Consumer)
	return c
}

// Native returns the config that creates the object: the baseline, less the defaults that only the
// server can choose. It carries no owner mark.
func (o *Object) Native() Config {
	native := Baseline(o.Config, Context{})
	for f := range native.Table().In(native.Table().ServerChosen()) {
		if f.IsZero(o.Config) {
			f.In(native).SetZero()
		}
	}
	return native
}

// CreateRequest returns the config JSON that creates the object with its owner mark.
func (o *Object) CreateRequest() json.RawMessage {
	native := o.Native()
	*metadata(native) = marked(*metadata(native), o.Contract)
	return Encode(native)
}
