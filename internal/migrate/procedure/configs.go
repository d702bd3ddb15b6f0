package procedure

import (
	"maps"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Marked returns the original's config with the mark by which a plan finds the journal.
func (in *Intent) Marked() topology.Config {
	if in.Kind == Consumer {
		return marked(in, in.FromConsumer, Original, 0)
	}
	return marked(in, in.From, Original, 0)
}

// Target returns the successor's final config.
func (j *Journal) Target() *topology.Stream {
	if j.Back {
		return j.From
	}
	return j.To
}

// Reopened returns the original as it was, its sources resuming where they were taken off.
func (j *Journal) Reopened() *topology.Stream {
	return marked(&j.Intent, j.From.ResumingAt(j.SourcePins), Original, 0)
}

// Settled returns the successor as it stays.
func (j *Journal) Settled() *topology.Stream {
	return marked(&j.Intent, j.Target().ResumingAt(j.SourcePins), SuccessorOpen, 0)
}

// Detached returns the original without its sources, and without dropping what its consumers have processed.
func (in *Intent) Detached() *topology.Stream {
	detached := marked(in, in.From, Original, 0)
	detached.Sources, detached.Subjects = nil, in.served(in.From, in.From)
	keepUnwanted(detached)
	// The mirror's hidden consumer counts against that limit.
	if in.Means() == ByMirror && !in.Server.Before(topology.V2_12_5) {
		detached.MaxConsumers = topology.Unlimited
	}
	return detached
}

// keepUnwanted takes interest retention off. Under it a stream drops what its consumers seem not to want while they
// are absent, and on a cluster while they change leaders.
func keepUnwanted(s *topology.Stream) {
	if s.Retains(topology.RetentionInterest) {
		s.Retention = topology.RetentionLimits
	}
}

// DetachedReader returns a stream downstream without its sources of the original.
func (in *Intent) DetachedReader(reader *topology.Stream) *topology.Stream {
	detached := marked(in, reader, Reader, 0)
	detached.Sources = slices.DeleteFunc(slices.Clone(reader.Sources), func(s topology.Source) bool { return s.Name == in.From.Name && s.External == nil })
	if len(detached.Sources)+len(detached.Subjects) == 0 {
		detached.Subjects = []string{topology.ParkingSubject(reader.Name)}
	}
	return detached
}

// PrivateSubject is what a stream captures while it takes no publishes.
func (in *Intent) PrivateSubject(s *topology.Stream) string {
	if s.Name == in.CopyName() {
		return in.subject("copy")
	}
	return in.subject("stream")
}

// served returns the subjects that a stream captures in place of another. One without any would capture its name.
func (in *Intent) served(s, instead *topology.Stream) []string {
	switch {
	case s.Mirror != nil:
		return nil
	case len(instead.Subjects) == 0:
		return []string{in.PrivateSubject(s)}
	}
	return instead.Subjects
}

// Fenced returns a stream that publishers no longer reach. It still stores what is already on its way.
func (in *Intent) Fenced(serving *topology.Stream) *topology.Stream {
	role, mark := OriginalFenced, MarkOf(serving)
	if serving.Name == in.CopyName() {
		role = CopyFenced
	}
	fenced := marked(in, serving, role, mark.HandedOver)
	if fenced.Mirror == nil {
		fenced.Subjects = []string{in.PrivateSubject(fenced)}
	}
	// Markers are messages that the stream writes itself, and the barrier needs its answer.
	fenced.SubjectDeleteMarkerTTL, fenced.NoAck = 0, false
	return fenced
}

// Locked returns a fenced stream that refuses a straggler too.
func (in *Intent) Locked(fenced *topology.Stream) *topology.Stream {
	locked := *fenced
	if locked.Mirror == nil {
		locked.MaxMsgSize = 1
	}
	// Once the copy takes the writes, a direct read of this stream would be stale.
	locked.AllowDirect = locked.AllowDirect && in.Kind != Relay
	return &locked
}

// Retired returns the original once nothing may be deleted from it either, since the copy would not follow. There is no way back from it.
func (in *Intent) Retired() *topology.Stream {
	retired := in.Locked(in.Fenced(in.Detached()))
	retired.DenyDelete, retired.DenyPurge, retired.AllowRollup = true, true, false
	return retired
}

// sturdier returns whichever of the two configs has more replicas.
func (in *Intent) sturdier() *topology.Stream {
	if in.To.Replicas > in.From.Replicas {
		return in.To
	}
	return in.From
}

// CopyStorage is where the copy is kept: on disk, unless the messages never were and never will be.
func CopyStorage(from, to *topology.Stream) string {
	if from.Storage == to.Storage {
		return from.Storage
	}
	return topology.StorageFile
}

// ServingCopy returns the copy as it stands in for the original: it treats publishers as that did, and has the new limits.
func (in *Intent) ServingCopy(handedOver uint64) *topology.Stream {
	from, to, home := in.From, in.To, in.sturdier()
	c := &topology.Stream{
		Name: in.CopyName(), Description: "Holds the messages of " + from.Name + " during a migration. Do not delete it.",
		Storage: CopyStorage(from, to), Replicas: home.Replicas, Placement: home.Placement, Retention: topology.RetentionLimits,

		MaxMsgs: to.MaxMsgs, MaxBytes: to.MaxBytes, MaxAge: to.MaxAge, MaxMsgsPerSubject: to.MaxMsgsPerSubject,
		Discard: to.Discard, DiscardNewPerSubject: to.DiscardNewPerSubject, DuplicateWindow: to.DuplicateWindow,

		MaxMsgSize: from.MaxMsgSize, NoAck: from.NoAck, AllowRollup: from.AllowRollup, SubjectTransform: from.SubjectTransform,
		Republish: from.Republish, AllowMsgTTL: from.AllowMsgTTL, SubjectDeleteMarkerTTL: from.SubjectDeleteMarkerTTL,
		AllowAtomic: from.AllowAtomic, AllowBatched: from.AllowBatched,
	}
	if from.Storage == topology.StorageFile {
		c.Compression = from.Compression
	}
	c.Subjects = in.served(c, from)
	return marked(in, c, CopyServing, handedOver)
}

// FillingCopy returns the copy as it is made from the original.
func (in *Intent) FillingCopy(original *live.Stream) *topology.Stream {
	c := in.ServingCopy(0)
	if in.Means() == ByStash {
		// A snapshot can pass the stream's own size by its index and its deleted messages.
		c = &topology.Stream{Name: c.Name, Description: c.Description, Storage: c.Storage, Replicas: c.Replicas, Placement: c.Placement, Discard: topology.DiscardNew}
		if in.From.MaxBytes > 0 {
			c.MaxBytes = 2*RoomFor(original, c.Storage) + journalBytes
		}
	}
	return marked(in, in.filling(c, original), CopyFilling, 0)
}

// FillingSuccessor returns the successor as it is made from the copy.
func (j *Journal) FillingSuccessor(copied *live.Stream) *topology.Stream {
	s := j.filling(j.Target(), copied)
	s.AllowRollup = s.AllowRollup || j.From.AllowRollup
	return marked(&j.Intent, s, SuccessorFilling, 0)
}

// filling returns a config that takes every message of an origin as it is, and serves nobody. In a relay that is a
// mirror, so a stream that is half restored takes no publishes.
func (in *Intent) filling(final *topology.Stream, origin *live.Stream) *topology.Stream {
	s := *final
	s.Sealed, s.DenyDelete, s.DenyPurge, s.AllowDirect, s.NoAck = false, false, false, false, false
	s.Sources, s.FirstSeq, s.MaxMsgSize, s.DiscardNewPerSubject = nil, 0, topology.Unlimited, false
	s.SubjectDeleteMarkerTTL, s.AllowAtomic, s.AllowBatched, s.AllowMsgSchedules = 0, false, false, false
	keepUnwanted(&s)
	// A stream that refuses new messages keeps those that it has, even above its limits.
	if s.Discard == topology.DiscardNew {
		if s.MaxMsgs = topology.Unlimited; s.MaxBytes > 0 {
			s.MaxBytes = max(s.MaxBytes, RoomFor(origin, s.Storage)*5/4)
		}
	}
	if s.Mirror != nil {
		return &s
	}
	s.SubjectTransform, s.Republish, s.Subjects = nil, nil, []string{in.PrivateSubject(&s)}
	if in.Kind == Relay {
		s.Subjects, s.Mirror = nil, &topology.Source{Name: origin.Stream().Name}
	}
	return &s
}

// OpenSuccessor returns the successor as clients first get it. What could remove messages, or bring some, waits for Settled.
func (j *Journal) OpenSuccessor(handedOver uint64) *topology.Stream {
	open := marked(&j.Intent, j.Target(), SuccessorOpen, handedOver)
	open.Sources, open.Subjects = nil, j.served(open, open)
	if j.Kind == Relay {
		// With the copy's subjects, the server itself keeps the two from both being open.
		open.Subjects = j.served(open, j.From)
	}
	keepUnwanted(open)
	return open
}

// Room returns, by kind of storage, the most bytes that a migration takes at once besides what the original has now.
func Room(original *live.Stream, to *topology.Stream) map[string]int64 {
	from := original.Stream()
	takes := func(storage string) int64 { return max(RoomFor(original, storage), to.MaxBytes, 1) }
	room := map[string]int64{CopyStorage(from, to): takes(CopyStorage(from, to))}
	if room[to.Storage] += takes(to.Storage); to.Storage == from.Storage {
		room[to.Storage] -= min(takes(to.Storage), max(int64(original.Bytes), from.MaxBytes))
	}
	return room
}

// Probes returns empty streams that the servers take only if they have room for the migration.
func (in *Intent) Probes(original *live.Stream, account live.Account) (probes []*topology.Stream) {
	room := Room(original, in.To)
	for _, storage := range slices.Sorted(maps.Keys(room)) {
		like := in.To
		if storage == CopyStorage(in.From, in.To) {
			like = in.sturdier()
		}
		probe := &topology.Stream{Name: in.CopyName(), Storage: storage, Replicas: like.Replicas, Placement: like.Placement, MaxBytes: room[storage]}
		_, tier, _ := account.Tier(like.Replicas)
		pool := tier.Pool(storage)
		// A lone server sets a reservation only against others, and not against what is stored without one.
		if !original.Cluster.Clustered() {
			unreserved := max(pool.Used-pool.Reserved, 0)
			if in.From.MaxBytes <= 0 && in.From.Storage == storage {
				unreserved = max(unreserved, int64(original.Bytes))
			}
			probe.MaxBytes += unreserved
		}
		if pool.MaxPerStream > 0 {
			probe.MaxBytes = min(probe.MaxBytes, pool.MaxPerStream)
		}
		probe.Subjects = []string{in.PrivateSubject(probe)}
		probes = append(probes, marked(in, probe, CopyFilling, 0))
	}
	return probes
}

// RoomFor bounds the bytes that a stream's messages take in a kind of storage.
func RoomFor(s *live.Stream, storage string) int64 {
	const mostAddedOnDisk = 18
	if s.Stream().Storage == topology.StorageMemory && storage == topology.StorageFile {
		return int64(s.Bytes + mostAddedOnDisk*s.Messages)
	}
	return int64(s.Bytes)
}

// StorePrefix returns what the subjects of a bucket or object store start with, and nothing for a plain stream.
func StorePrefix(id topology.ID) string {
	return map[topology.Kind]string{topology.KindBucket: "$KV." + id.Name + ".", topology.KindObjectStore: "$O." + id.Name + "."}[id.Kind]
}

// Renamed returns a config as it would be under another id.
func Renamed(config topology.Config, from, to topology.ID) topology.Config {
	if c, ok := config.(*topology.Consumer); ok {
		renamed := *c
		renamed.Name, renamed.DurableName = to.Name, to.Name
		return &renamed
	}
	renamed := *config.(*topology.Stream)
	renamed.Name, renamed.Subjects = to.Stream(), slices.Clone(renamed.Subjects)
	for i, s := range renamed.Subjects {
		if rest, found := strings.CutPrefix(s, StorePrefix(from)); found {
			renamed.Subjects[i] = StorePrefix(to) + rest
		}
	}
	return &renamed
}
