package plan

import (
	"slices"
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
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

func (p *Plan) addKeys(bucket *topology.Object) {
	if len(bucket.Seeds) == 0 {
		return
	}
	schema, err := seed.CompileSchema(bucket.Schema)
	for _, s := range bucket.Seeds {
		row := p.judgeKey(bucket, s, schema)
		if err != nil {
			row.block("its bucket's schema cannot be used", "Run check on the contract.")
		}
		p.add(row)
	}
}

func (p *Plan) judgeKey(bucket *topology.Object, s topology.Seed, schema *seed.Schema) *Row {
	id := topology.KeyID(bucket.ID.Name, s.Key)
	key, record, holder := p.Observation.Key(id), p.Request.Memory.managed(id), p.Observation.Object(id)
	row := &Row{
		ID: id, Verdict: verdict.InSync, Object: bucket, Status: key.Status, Managed: record != nil,
		Key: &KeyChange{Revision: key.Revision, seed: s},
	}
	if !key.Known() {
		row.unobserved("", key.Status)
		return row
	}
	exists := key.State == live.Present && !key.Deleted
	merged, err := seed.Merge(s, key.Value, exists, schema)
	row.Key.Fields = merged.Changed
	switch {
	case err == nil && !merged.Write:
		return row
	case row.External():
		row.Verdict, row.Reasons = verdict.ExternalDrift, []Reason{{Text: "it does not hold its seed", Next: externalNext}}
		return row
	case err != nil:
		row.Action = Update
		row.block(err.Error(), "Correct the stored value, or the seed or schema; or name the row in hold.")
		return row
	}

	if exists && record != nil && record.Revision == key.Revision && record.Created == holder.Created.UnixNano() {
		row.Key.ours = record.Written
	}
	overwritten := namesOrWhole(merged.Overwritten)
	foreign := merged.Overwrites && slices.ContainsFunc(overwritten, func(f string) bool { return !slices.Contains(row.Key.ours, f) })
	row.Key.Value = merged.Value
	row.Key.ours = slices.Compact(slices.Sorted(slices.Values(slices.Concat(row.Key.ours, namesOrWhole(merged.Changed)))))

	row.Verdict, row.Action = verdict.Create, Create
	switch {
	case exists:
		row.Verdict, row.Action = verdict.Update, Update
		if foreign {
			row.guard(Guard{Kind: KeyOverwrite, Effect: "it replaces a value that this provider did not last write"})
		}
	case key.Deleted:
		row.guard(Guard{Kind: Recreate, Effect: "the key was deleted, or has expired"})
	case record != nil && record.Durable && holder.State == live.Present:
		row.guard(Guard{Kind: Recreate, Effect: "the key was applied before and has vanished"})
	}
	return row
}

// checkKey blocks a write that the key's bucket would refuse.
func (p *Plan) checkKey(row *Row) {
	bucket := p.resultingStream(row.ID.Stream())
	if bucket == nil {
		return
	}
	guardHeader := "NATS/1.0\r\nNats-Expected-Last-Subject-Sequence: " + strconv.FormatUint(row.Key.Revision, 10) + "\r\n\r\n"
	switch {
	case bucket.Sealed || bucket.Mirror != nil:
		row.block("its bucket takes no writes", "Remove the seed, or name the row in hold.")
	case bucket.DiscardNewPerSubject && bucket.MaxMsgsPerSubject == 1 && row.Key.Revision != 0:
		row.block("its bucket is write-once, and the key has been written", "Use another key, or name the row in hold.")
	case bucket.MaxMsgSize > 0 && int64(len(guardHeader)+len(row.Key.Value)) > bucket.MaxMsgSize:
		row.block("the merged value is larger than its bucket's max_value_size", "Raise max_value_size.")
	}
}

func namesOrWhole(fields []string) []string {
	if len(fields) == 0 {
		return []string{wholeValue}
	}
	return fields
}
