package plan

import (
	"encoding/json"
	"errors"
	"maps"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/pack"
)

// Memory is what one topology remembers between runs. It holds no observed text and no stored value.
type Memory struct {
	// Target is where the topology was applied; nil before the first apply.
	Target  *Pin                    `json:"target,omitempty"`
	Objects map[topology.ID]*Record `json:"objects,omitempty"`
	// Seen holds each row's fingerprint as of the last refresh or apply.
	Seen map[topology.ID]string `json:"seen,omitempty"`
}

// Record is the history of one object.
type Record struct {
	Contract string `json:"contract"`
	// Declared and Inherited are the stored form of topology.Past.
	Declared  string           `json:"declared,omitempty"`
	Inherited map[string]int64 `json:"inherited,omitempty"`
	// Created is the object's creation time in nanoseconds; for a key, its bucket's.
	Created int64 `json:"created,omitempty"`
	// Durable objects survive a restart, so their absence needs explaining.
	Durable bool `json:"durable,omitempty"`
	// Applied counts the writes, which keeps a spent token from fitting again.
	Applied  int  `json:"applied,omitempty"`
	Released bool `json:"released,omitempty"`
	// Revision is the key's revision that we wrote, and Written the fields that got their value from us.
	Revision uint64   `json:"revision,omitempty"`
	Written  []string `json:"written,omitempty"`
}

const memoryFormat = "natscontract.memory.1"

// Encode returns the stored form of the memory.
func (m Memory) Encode() (string, error) {
	document, err := json.Marshal(m)
	return pack.Encode(memoryFormat, document), err
}

// DecodeMemory is the reverse of Encode.
func DecodeMemory(encoded string) (Memory, error) {
	var m Memory
	document, err := pack.Decode(memoryFormat, encoded)
	if err == nil && json.Unmarshal([]byte(document), &m) != nil {
		err = errors.New("it was edited")
	}
	return m, err
}

func (m Memory) managed(id topology.ID) *Record {
	if record := m.Objects[id]; record != nil && !record.Released {
		return record
	}
	return nil
}

// Written is what a finished write left on the broker: an object as read back, or a key's revision.
type Written struct {
	Object   *live.Object
	Revision uint64
}

// Refreshed returns the memory after a look at the broker that changes nothing.
func (p *Plan) Refreshed() Memory {
	old := p.Request.Memory
	m := Memory{Target: p.Pin(), Objects: maps.Clone(old.Objects), Seen: make(map[topology.ID]string, len(p.Rows))}
	if m.Objects == nil {
		m.Objects = make(map[topology.ID]*Record, len(p.Rows))
	}
	for _, row := range p.Rows {
		if row.External() {
			continue
		}
		// Writing to a key is ordinary traffic as long as it leaves the seed satisfied, and must not change the memory.
		if seen := row.fingerprint(); seen != "" && (row.Key == nil || row.Verdict != verdict.InSync) {
			m.Seen[row.ID] = seen
		}
		if row.Verdict == verdict.InSync {
			m.Objects[row.ID] = p.record(row, row.Live, nil)
		} else if row.Remade {
			record := *m.Objects[row.ID]
			record.Created = row.Live.Created.UnixNano()
			m.Objects[row.ID] = &record
		}
	}
	return m
}

// Applied returns the memory after an apply that finished the given writes, be they all or some.
func (p *Plan) Applied(written map[topology.ID]Written) Memory {
	m := p.Refreshed()
	for _, row := range p.Rows {
		done, ok := written[row.ID]
		switch {
		case ok && row.Action == Delete:
			m.forget(row)
		case ok:
			m.Objects[row.ID] = p.record(row, done.Object, written)
			m.Objects[row.ID].Applied++
			if row.Key != nil {
				m.Objects[row.ID].Revision, m.Objects[row.ID].Written = done.Revision, row.Key.ours
				delete(m.Seen, row.ID)
			} else {
				m.Seen[row.ID] = Fingerprint(done.Object)
			}
		case row.Managed && (row.Verdict == verdict.Release || row.External()):
			record := *m.Objects[row.ID]
			record.Released = true
			m.Objects[row.ID] = &record
		}
	}
	return m
}

// forget drops a deleted object. Creating a copy can need a token, which has no creation time to tell
// it from the last one, so a copy's count of writes stays.
func (m Memory) forget(row *Row) {
	record := m.Objects[row.ID]
	delete(m.Objects, row.ID)
	delete(m.Seen, row.ID)
	if have, _ := row.streams(); record != nil && have != nil && len(have.Origins()) > 0 {
		m.Objects[row.ID] = &Record{Applied: record.Applied, Released: true}
	}
}

// record describes an object that is in sync as seen; seen is nil for a key.
func (p *Plan) record(row *Row, seen *live.Object, written map[topology.ID]Written) *Record {
	var record Record
	if old := p.Request.Memory.Objects[row.ID]; old != nil {
		record = *old
	}
	record.Contract, record.Released = row.Object.Contract, false
	record.Durable = p.durable(row)
	if seen == nil {
		bucket := p.Observation.Object(row.ID)
		if made, ok := written[row.Object.ID]; ok {
			bucket = made.Object
		}
		if record.Created != bucket.Created.UnixNano() {
			record.Created, record.Revision, record.Written = bucket.Created.UnixNano(), 0, nil
		}
		return &record
	}
	table := seen.Config.Table()
	record.Declared, record.Created = table.Join(row.Object.Declared&^row.Object.Ignore), seen.Created.UnixNano()
	record.Inherited = row.Object.Inherited(seen.Config)
	return &record
}

func (p *Plan) durable(row *Row) bool {
	if _, want := row.consumers(); want != nil && want.MemStorage {
		return false
	}
	stream := p.resultingStream(row.ID.Stream())
	return stream == nil || stream.Storage == topology.StorageFile
}

// Moved returns the rows whose object has changed on the broker since the memory last saw it.
func (p *Plan) Moved() []*Row {
	return p.filter(func(row *Row) bool {
		if row.External() || row.Verdict == verdict.Held || row.Key != nil && row.Verdict == verdict.InSync {
			return false
		}
		before, now := p.Request.Memory.Seen[row.ID], row.fingerprint()
		return before != "" && now != "" && before != now
	})
}
