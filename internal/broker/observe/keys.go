package observe

import (
	"context"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Limits on reading keys.
const (
	maxKeysPerBucket = 1024
	maxValueSize     = 64 << 10
	maxBytesPerPass  = 8 << 20
)

var (
	tooManyKeys  = live.Observation{State: live.Unvisited, Reason: "one pass reads at most 1,024 keys of a bucket"}
	tooManyBytes = live.Observation{State: live.Unvisited, Reason: "one pass reads at most 8 MiB of stored values"}
)

// keyBudget is what a pass has used of those limits.
type keyBudget struct {
	perBucket map[string]int
	bytes     int
}

// readKeys reads keys in order, a batch at a time, so that the same keys fall outside the limits on every pass.
func (p *Pass) readKeys(ctx context.Context, asked []topology.ID) {
	ids, stored := p.readableKeys(asked)
	batchSize := broker.MaxInFlight
	if stored > 2*maxBytesPerPass {
		// Values may be large, and a server drops a connection that has 64 MiB waiting to be sent.
		batchSize = 16
	}
	for batch := range slices.Chunk(ids, batchSize) {
		keys, sizes := make([]*live.Key, len(batch)), make([]int, len(batch))
		if p.keys.bytes <= maxBytesPerPass {
			each(len(batch), func(i int) { keys[i], sizes[i] = p.readKey(ctx, batch[i]) })
		}
		for i, id := range batch {
			if p.keys.bytes += sizes[i]; p.keys.bytes > maxBytesPerPass {
				keys[i] = &live.Key{Observation: tooManyBytes}
			}
			p.snapshot.Keys[id] = keys[i]
		}
	}
}

// readableKeys settles the keys that need no request, and returns the others with the bytes that their buckets hold.
func (p *Pass) readableKeys(asked []topology.ID) (ids []topology.ID, stored uint64) {
	if p.keys.perBucket == nil {
		p.keys.perBucket = map[string]int{}
	}
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(asked), topology.ID.Compare)) {
		if p.snapshot.Keys[id] != nil {
			continue
		}
		bucket := p.snapshot.Stream(id.Stream())
		observation := holdsKey(bucket, live.KeySubject(id.Parent, id.Name))
		if p.keys.perBucket[id.Parent]++; observation == present && p.keys.perBucket[id.Parent] > maxKeysPerBucket {
			observation = tooManyKeys
		}
		if observation != present {
			p.snapshot.Keys[id] = &live.Key{Observation: observation}
			continue
		}
		if len(ids) == 0 || ids[len(ids)-1].Parent != id.Parent {
			stored += bucket.Bytes
		}
		ids = append(ids, id)
	}
	return ids, stored
}

// holdsKey is present if a read of the key from this stream would mean anything, and otherwise the key's observation.
func holdsKey(bucket *live.Stream, keySubject string) live.Observation {
	switch {
	case bucket.State != live.Present:
		return bucket.Observation
	case !subject.ValidSubject(keySubject):
		return live.Observation{State: live.Mismatch, Reason: "its name is not that of a single key"}
	case !subject.Covers(bucket.Stream().Subjects, keySubject):
		return live.Observation{State: live.Mismatch, Reason: "the bucket's stream does not take this key's subject; it is a mirror, or not a bucket"}
	}
	return present
}

func (p *Pass) readKey(ctx context.Context, id topology.ID) (key *live.Key, size int) {
	keySubject := live.KeySubject(id.Parent, id.Name)
	message, err := within(ctx, p.patience(), func(ctx context.Context) (*live.Message, error) {
		return p.reader.Message(ctx, id.Stream(), broker.MessageQuery{LastBySubject: keySubject})
	})
	switch {
	case broker.CodeOf(err) == broker.CodeStreamNotFound:
		return &live.Key{Observation: live.Observation{State: live.Failed, Reason: "the bucket vanished while it was being read"}}, 0
	case err != nil:
		return &live.Key{Observation: p.outcome(err)}, 0
	}
	return keyFrom(message, keySubject), len(message.Data)
}

func keyFrom(entry *live.Message, keySubject string) *live.Key {
	mismatch := func(reason string) *live.Key {
		return &live.Key{Observation: live.Observation{State: live.Mismatch, Reason: reason}}
	}
	operation := entry.Header["KV-Operation"]
	switch {
	case entry.Subject != keySubject:
		return mismatch("the reply is about another key")
	case slices.Contains(operation, "DEL"), slices.Contains(operation, "PURGE"), entry.Header["Nats-Marker-Reason"] != nil:
		return &live.Key{Observation: present, Revision: entry.Sequence, Deleted: true}
	case operation != nil && !slices.Contains(operation, "PUT"):
		return mismatch("its newest entry has an unknown KV-Operation")
	case len(entry.Data) > maxValueSize:
		return mismatch("its stored value is larger than 64 KiB")
	}
	return &live.Key{Observation: present, Revision: entry.Sequence, Value: entry.Data}
}
