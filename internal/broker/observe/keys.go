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
	maxValueBytes    = 8 << 20
)

var (
	tooManyKeys  = live.Status{State: live.Unvisited, Reason: "at most 1,024 keys of a bucket are read"}
	tooManyBytes = live.Status{State: live.Unvisited, Reason: "at most 8 MiB of stored values are read"}
)

// keyBudget is what an observation has used of those limits.
type keyBudget struct {
	perBucket map[string]int
	bytes     int
}

// readKeys reads keys in order, a batch at a time, so that the same keys fall outside the limits each time.
func (o *Observer) readKeys(ctx context.Context, asked []topology.ID) {
	for batch := range slices.Chunk(o.readableKeys(asked), broker.MaxInFlight) {
		keys, sizes := make([]*live.Key, len(batch)), make([]int, len(batch))
		if o.keys.bytes <= maxValueBytes {
			each(len(batch), func(i int) { keys[i], sizes[i] = o.readKey(ctx, batch[i]) })
		}
		for i, id := range batch {
			if o.keys.bytes += sizes[i]; o.keys.bytes > maxValueBytes {
				keys[i] = &live.Key{Status: tooManyBytes}
			}
			o.observation.Keys[id] = keys[i]
		}
	}
}

// readableKeys settles the keys that need no request, and returns the others.
func (o *Observer) readableKeys(asked []topology.ID) (ids []topology.ID) {
	if o.keys.perBucket == nil {
		o.keys.perBucket = map[string]int{}
	}
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(asked), topology.ID.Compare)) {
		if o.observation.Keys[id] != nil {
			continue
		}
		bucket := o.observation.Stream(id.Stream())
		status := holdsKey(bucket, live.KeySubject(id.Parent, id.Name))
		if o.keys.perBucket[id.Parent]++; status == present && o.keys.perBucket[id.Parent] > maxKeysPerBucket {
			status = tooManyKeys
		}
		if status != present {
			o.observation.Keys[id] = &live.Key{Status: status}
			continue
		}
		ids = append(ids, id)
	}
	return ids
}

// holdsKey is present if a read of the key from this stream would mean anything, and otherwise the key's status.
func holdsKey(bucket *live.Stream, keySubject string) live.Status {
	switch {
	case bucket.State != live.Present:
		return bucket.Status
	case !subject.ValidSubject(keySubject):
		return live.Status{State: live.Mismatch, Reason: "its name is not that of a single key"}
	case !subject.Covers(bucket.Stream().Subjects, keySubject):
		return live.Status{State: live.Mismatch, Reason: "the bucket's stream does not take this key's subject; it is a mirror, or not a bucket"}
	}
	return present
}

func (o *Observer) readKey(ctx context.Context, id topology.ID) (key *live.Key, size int) {
	keySubject := live.KeySubject(id.Parent, id.Name)
	message, err := within(ctx, o.timeout(), func(ctx context.Context) (*live.Message, error) {
		return o.reader.Message(ctx, o.observation.Stream(id.Stream()), broker.MessageQuery{LastBySubject: keySubject})
	})
	switch {
	case broker.CodeOf(err) == broker.CodeStreamNotFound:
		return &live.Key{Status: live.Status{State: live.Failed, Reason: "the bucket vanished while it was being read"}}, 0
	case err != nil:
		return &live.Key{Status: o.statusOf(err)}, 0
	}
	return keyFrom(message, keySubject), len(message.Data)
}

func keyFrom(entry *live.Message, keySubject string) *live.Key {
	mismatch := func(reason string) *live.Key {
		return &live.Key{Status: live.Status{State: live.Mismatch, Reason: reason}}
	}
	operation := entry.Header["KV-Operation"]
	switch {
	case entry.Subject != keySubject:
		return mismatch("the reply is about another key")
	case slices.Contains(operation, "DEL"), slices.Contains(operation, "PURGE"), entry.Header["Nats-Marker-Reason"] != nil:
		return &live.Key{Status: present, Revision: entry.Sequence, Deleted: true}
	case operation != nil && !slices.Contains(operation, "PUT"):
		return mismatch("its newest entry has an unknown KV-Operation")
	case len(entry.Data) > maxValueSize:
		return mismatch("its stored value is larger than 64 KiB")
	}
	return &live.Key{Status: present, Revision: entry.Sequence, Value: entry.Data}
}
