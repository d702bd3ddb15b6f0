// Package history holds what a topology's state remembers between runs, and every check that a connection leads to
// the intended target. It is pure.
package history

import (
	"maps"
	"reflect"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Memory is what one topology remembers between runs. It holds no observed text and no stored value.
type Memory struct {
	// Target is where the topology was applied; nil before the first apply.
	Target  *Pin                    `json:"target,omitempty"`
	Objects map[topology.ID]*Record `json:"objects,omitempty"`
	// Seen holds each row's fingerprint as of the last refresh or apply.
	Seen map[topology.ID]string `json:"seen,omitempty"`
}

// Record is the history of one object. Memories share records, so one is replaced and never edited.
type Record struct {
	Contract string `json:"contract"`
	// Declared, Inherited and Chosen are the stored form of topology.Past.
	Declared  string           `json:"declared,omitempty"`
	Inherited map[string]int64 `json:"inherited,omitempty"`
	Chosen    string           `json:"chosen,omitempty"`
	// CaughtUp names the origins whose pinned sources a refresh has seen to have copied everything, since our last write.
	CaughtUp []string `json:"caught_up,omitempty"`
	// Marked is set once the object was seen with our owner mark, until we write it without.
	Marked bool `json:"marked,omitempty"`
	// Created is the creation time, in nanoseconds, of the object that we last wrote or adopted; for a key, its bucket's.
	Created int64 `json:"created,omitempty"`
	// Remade is that of another object which a refresh has since found under the name.
	Remade int64 `json:"remade,omitempty"`
	// Durable objects survive a restart, so their absence needs explaining.
	Durable bool `json:"durable,omitempty"`
	// Applied counts the writes, which keeps a spent token from fitting again.
	Applied  int  `json:"applied,omitempty"`
	Released bool `json:"released,omitempty"`
	// Revision is the key's revision that we wrote, and Written the fields that got their value from us.
	Revision uint64   `json:"revision,omitempty"`
	Written  []string `json:"written,omitempty"`
}

// Equal reports whether storing one memory in place of the other would change nothing.
func (m Memory) Equal(other Memory) bool {
	same := maps.Equal(m.Seen, other.Seen) && maps.EqualFunc(m.Objects, other.Objects, func(a, b *Record) bool { return reflect.DeepEqual(a, b) })
	m.Seen, m.Objects, other.Seen, other.Objects = nil, nil, nil, nil // DeepEqual is slow on large maps.
	return same && reflect.DeepEqual(m, other)
}

// Of returns the record of an object; the zero one if there is none.
func (m Memory) Of(id topology.ID) Record {
	if record := m.Objects[id]; record != nil {
		return *record
	}
	return Record{}
}

// Manages reports whether an earlier apply left an object in sync, and none has released it.
func (m Memory) Manages(id topology.ID) bool { return m.Objects[id] != nil && !m.Objects[id].Released }

// Next returns a copy of the memory, pinned to a target, for the methods below to change.
func (m Memory) Next(target live.Target) Memory {
	next := Memory{Target: m.PinTo(target), Objects: make(map[topology.ID]*Record, len(m.Objects)), Seen: make(map[topology.ID]string, len(m.Seen))}
	maps.Copy(next.Objects, m.Objects)
	return next
}

// Manage records that an object is as declared. For a key, the declaration and what was seen are its bucket's.
// The creation time of a managed object stays: only Wrote replaces it.
func (m Memory) Manage(id topology.ID, declared *topology.Object, seen *live.Object, durable bool, resolution topology.Resolution) {
	record, created := m.Of(id), seen.Created.UnixNano()
	if !m.Manages(id) || id.Kind == topology.KindKey && record.Created != created {
		record.Created, record.Remade, record.Revision, record.Written, record.Marked = created, 0, 0, nil, false
	}
	record.Contract, record.Released, record.Durable = declared.Contract, false, durable
	if id.Kind != topology.KindKey {
		record.Declared, record.Inherited = seen.Config.Table().Join(declared.Declared&^declared.Ignore), declared.Inherited(seen.Config)
		record.Chosen, record.Marked = resolution.Chosen(seen.Config, record.Chosen), record.Marked || topology.Owner(seen.Config) != ""
	}
	m.Objects[id] = &record
}

// Wrote records a write to a managed object. For a key it takes the new revision, and the fields that are now ours.
func (m Memory) Wrote(id topology.ID, seen *live.Object, revision uint64, fields []string) {
	record := m.Of(id)
	record.Created, record.Remade, record.Revision, record.Written = seen.Created.UnixNano(), 0, revision, fields
	record.Applied, record.CaughtUp = record.Applied+1, nil
	record.Marked = id.Kind != topology.KindKey && topology.Owner(seen.Config) != ""
	m.Objects[id] = &record
}

// Carry records that a migration made an object again. It stays ours if its record, which may be nil, says that it was.
func (m Memory) Carry(id topology.ID, before *Record, seen *live.Object) {
	if before != nil && !before.Released {
		record := *before
		record.Created, record.Remade = seen.Created.UnixNano(), 0
		m.Objects[id] = &record
	}
}

// FoundRemade records that another object has taken the place of ours, so that it is reported once.
func (m Memory) FoundRemade(id topology.ID, seen *live.Object) {
	record := m.Of(id)
	record.Remade = seen.Created.UnixNano()
	m.Objects[id] = &record
}

// FoundCaughtUp records that a pinned source of a managed stream has copied everything.
func (m Memory) FoundCaughtUp(id topology.ID, origin string) {
	record := m.Of(id)
	record.CaughtUp = append(slices.Clip(record.CaughtUp), origin)
	m.Objects[id] = &record
}

// Release records that an object is no longer managed.
func (m Memory) Release(id topology.ID) {
	record := m.Of(id)
	record.Released = true
	m.Objects[id] = &record
}

// Forget drops a deleted object. Its count of writes stays: creating it again can need a token, which has no creation
// time to tell it from the last one.
func (m Memory) Forget(id topology.ID) {
	m.Objects[id] = &Record{Applied: m.Of(id).Applied + 1, Released: true}
	delete(m.Seen, id)
}
