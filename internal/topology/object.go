package topology

import (
	"cmp"
	"encoding/json"
	"time"
)

// Authority says who owns an object's config.
type Authority string

// The authorities.
const (
	// ByContract objects are created and updated.
	ByContract Authority = "contract"
	// External objects are compared and never written.
	External Authority = "external"
)

// Creator says who creates an object. Empty stands for whoever did.
type Creator string

// The creators. An application's create call fails on any difference, so its objects carry no mark of ours.
const (
	ByApplication Creator = "application"
	ByTerraform   Creator = "terraform"
)

// Action is a kind of write to an object.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
	// Migrate makes an object again with all that it holds.
	Migrate Action = "migrate"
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
	Contract  string
	CreatedBy Creator
	// RenamedFrom is the name that the object had before, if the contract gives one.
	RenamedFrom string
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
	// RemoteOrigins describes those origins in other bindings that the contract names by reference.
	RemoteOrigins []RemoteOrigin
	// RemoteReaders are those that name this object so. No read of the broker shows them.
	RemoteReaders []RemoteReader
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

// Unmarked reports whether the contract leaves the object's metadata to others, so that it gets no mark of ours.
func (o *Object) Unmarked() bool {
	return o.CreatedBy == ByApplication || o.Config.Table().Holds(o.Ignore, OfStream.Metadata, OfConsumer.Metadata)
}

// CreateRequest returns the config JSON that creates the object, with its owner mark if it gets one.
func (o *Object) CreateRequest() json.RawMessage {
	native := o.spelled(o.Native())
	o.addClientsWindow(native)
	if !o.Unmarked() {
		*metadata(native) = marked(*metadata(native), o.Contract)
	}
	return Encode(native)
}

// addClientsWindow gives a bucket's mirror the window that a client's create call does, though the server has no use for one.
func (o *Object) addClientsWindow(request Config) {
	if s, ok := request.(*Stream); ok && o.ID.Kind == KindBucket && s.Mirror != nil {
		s.DuplicateWindow = min(2*time.Minute, cmp.Or(s.MaxAge, time.Hour))
	}
}

// spelled returns a config in normal form with its lists in the contract's own order, if an application creates the
// object: to the server another order is another config.
func (o *Object) spelled(normal Config) Config {
	if o.CreatedBy != ByApplication {
		return normal
	}
	spelled, declared, table := normal.clone(), Normal(o.Config), normal.Table()
	lists := SetOf(OfStream.Subjects, OfStream.Sources)
	if table == ConsumerTable {
		lists = SetOf(FilterFields...)
	}
	for f := range table.In(lists &^ table.linked(Diff(normal, declared))) {
		f.copy(spelled, o.Config)
	}
	return spelled
}

// Former returns the id that the object had before it was renamed, and whether the contract gives one.
func (o *Object) Former() (ID, bool) {
	return ID{Kind: o.ID.Kind, Parent: o.ID.Parent, Name: o.RenamedFrom}, o.RenamedFrom != ""
}
