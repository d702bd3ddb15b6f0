package history

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/pack"
)

// The first format is the JSON of a Memory.
const firstFormat, columnsFormat = "natscontract.memory.1", "natscontract.memory.2"

// columns is the stored form of a memory. Most records differ only in their creation time, so each is written once without it.
type columns struct {
	Target  *Pin              `json:"target,omitempty"`
	Records []json.RawMessage `json:"records"`
	// The other lists have an entry for each id.
	IDs []topology.ID `json:"ids"`
	// Record is a position in Records, or noRecord.
	Record []int `json:"record"`
	// Created is the difference from the creation time of the id before.
	Created []int64 `json:"created"`
	// Seen has nextDigest in place of each digest. Those are in Digests, where they take less room than as text.
	Seen    []string `json:"seen"`
	Digests []byte   `json:"digests"`
}

const noRecord, nextDigest = -1, "#"

func (c *columns) addSeen(seen string) {
	if digest, err := hex.DecodeString(seen); err == nil && len(digest) == digestBytes {
		seen, c.Digests = nextDigest, append(c.Digests, digest...)
	}
	c.Seen = append(c.Seen, seen)
}

// unpackSeen undoes addSeen, and reports whether each digest had its place.
func (c *columns) unpackSeen() bool {
	for i, seen := range c.Seen {
		if seen == nextDigest && len(c.Digests) < digestBytes {
			return false
		} else if seen == nextDigest {
			c.Seen[i], c.Digests = hex.EncodeToString(c.Digests[:digestBytes]), c.Digests[digestBytes:]
		}
	}
	return len(c.Digests) == 0
}

var errEdited = errors.New("it was edited")

// Encode returns the stored form of the memory.
func (m Memory) Encode() (string, error) {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(m.Objects)), maps.Keys(m.Seen))
	slices.SortFunc(ids, topology.ID.Compare)
	stored, positions, before := columns{Target: m.Target, IDs: slices.Compact(ids)}, map[string]int{}, int64(0)
	for _, id := range stored.IDs {
		record, position := m.Of(id), noRecord
		stored.Created = append(stored.Created, record.Created-before)
		stored.addSeen(m.Seen[id])
		if before, record.Created = record.Created, 0; m.Objects[id] != nil {
			text, err := json.Marshal(record)
			if err != nil {
				return "", err
			}
			if _, known := positions[string(text)]; !known {
				positions[string(text)], stored.Records = len(stored.Records), append(stored.Records, text)
			}
			position = positions[string(text)]
		}
		stored.Record = append(stored.Record, position)
	}
	document, err := json.Marshal(stored)
	return pack.EncodeSmall(columnsFormat, document), err
}

// Decode is the reverse of Encode, and also opens the first format.
func Decode(encoded string) (Memory, error) {
	format, decode := columnsFormat, decodeColumns
	if strings.HasPrefix(encoded, firstFormat+":") {
		format, decode = firstFormat, decodeFirst
	}
	document, err := pack.Decode(format, encoded)
	if err != nil {
		return Memory{}, err
	}
	return decode([]byte(document))
}

func decodeFirst(document []byte) (m Memory, _ error) {
	if json.Unmarshal(document, &m) != nil || slices.Contains(slices.Collect(maps.Values(m.Objects)), nil) {
		return Memory{}, errEdited
	}
	return m, nil
}

func decodeColumns(document []byte) (Memory, error) {
	var stored columns
	err := json.Unmarshal(document, &stored)
	count := len(stored.IDs)
	if err != nil || len(stored.Record) != count || len(stored.Created) != count || len(stored.Seen) != count || !stored.unpackSeen() {
		return Memory{}, errEdited
	}
	distinct := make([]Record, len(stored.Records))
	for i, text := range stored.Records {
		if json.Unmarshal(text, &distinct[i]) != nil {
			return Memory{}, errEdited
		}
	}
	m, created := Memory{Target: stored.Target, Objects: make(map[topology.ID]*Record, count), Seen: make(map[topology.ID]string, count)}, int64(0)
	for i, id := range stored.IDs {
		if created += stored.Created[i]; stored.Seen[i] != "" {
			m.Seen[id] = stored.Seen[i]
		}
		switch position := stored.Record[i]; {
		case position == noRecord:
		case position < 0 || position >= len(distinct):
			return Memory{}, errEdited
		default:
			record := distinct[position]
			record.Created, m.Objects[id] = created, &record
		}
	}
	return m, nil
}
