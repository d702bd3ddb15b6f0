package plan

import (
	"slices"
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

// KeyChange is what a row does to a key.
type KeyChange struct {
	// Revision is the one observed, and the one that a write expects; 0 where the key has no entry.
	Revision uint64
	// Fields names the seed's fields that change.
	Fields []string
	// Value is what to write. It must never be printed or stored.
	Value []byte

	seed topology.Seed
	// ours names the fields whose values are ours once Value is written.
	ours []string
}

// wholeValue stands, among field names, for a value that is a plain string.
const wholeValue = ""

func (p *planner) addKeys(bucket *topology.Object) {
	if len(bucket.Seeds) == 0 {
		return
	}
	schema, err := seed.CompileSchema(bucket.Schema)
	for _, s := range bucket.Seeds {
		row := p.judgeKey(bucket, s, schema)
		if err != nil {
			row.refuse(reason.SeedConflict.With("its bucket's schema cannot be used"))
		}
		p.add(row)
	}
}

func (p *planner) judgeKey(bucket *topology.Object, s topology.Seed, schema *seed.Schema) *Row {
	row := p.newRow(topology.KeyID(bucket.ID.Name, s.Key))
	if row.Object, row.Key.seed = bucket, s; !row.Status.Known() {
		return row
	}
	key, record, holder := p.Observation.Key(row.ID), p.Request.Memory.Of(row.ID), p.Observation.Object(row.ID)
	exists := key.State == live.Present && !key.Deleted
	merged, err := seed.Merge(s, key.Value, exists, schema)
	row.Key.Fields, row.Key.Value = merged.Changed, merged.Value
	switch {
	case err == nil && !merged.Write:
	case row.External():
		row.refuse(reason.ExternalSeed)
	case err != nil:
		row.Action = topology.Update
		row.refuse(reason.SeedConflict.With(err.Error()))
	case exists:
		if row.Managed && record.Revision == key.Revision && record.Created == holder.Created.UnixNano() {
			row.Key.ours = record.Written
		}
		row.Overwrites = merged.Overwrites && slices.ContainsFunc(namesOrWhole(merged.Overwritten), func(f string) bool { return !slices.Contains(row.Key.ours, f) })
		row.write(topology.Update)
	default:
		row.Tombstoned, row.Vanished = key.Deleted, !key.Deleted && row.Managed && record.Durable && holder.State == live.Present
		row.write(topology.Create)
	}
	row.Key.ours = slices.Compact(slices.Sorted(slices.Values(slices.Concat(row.Key.ours, namesOrWhole(merged.Changed)))))
	return row
}

// checkKey refuses a write that the key's bucket would refuse.
func checkKey(row *Row) {
	guardHeader := "NATS/1.0\r\nNats-Expected-Last-Subject-Sequence: " + strconv.FormatUint(row.Key.Revision, 10) + "\r\n\r\n"
	switch bucket := row.New; {
	case bucket == nil:
	case bucket.Sealed || bucket.Mirror != nil:
		row.refuse(reason.BucketReadOnly)
	case bucket.DiscardNewPerSubject && bucket.MaxMsgsPerSubject == 1 && row.Key.Revision != 0:
		row.refuse(reason.WrittenOnce)
	case bucket.MaxMsgSize > 0 && int64(len(guardHeader)+len(row.Key.Value)) > bucket.MaxMsgSize:
		row.refuse(reason.ValueTooLarge)
	}
}

func namesOrWhole(fields []string) []string {
	if len(fields) == 0 {
		return []string{wholeValue}
	}
	return fields
}
