package conservation_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// symptom says what a party suffered.
type symptom string

const (
	publishRefused    symptom = "publishes are refused"
	publishUnanswered symptom = "publishes go unanswered"
	publishPaused     symptom = "publishes fail during the apply"
	republishMissed   symptom = "a Core subscriber misses republished messages"
	storedVanished    symptom = "stored messages vanish"
	storedErased      symptom = "stored messages are erased by later traffic"
	storedTwice       symptom = "a copy holds messages twice"
	historySkipped    symptom = "a new copy lacks history"
	copyMissed        symptom = "a copy misses new messages"
	backlogMissed     symptom = "a consumer misses its backlog"
	consumerMissed    symptom = "a consumer misses new messages"
	consumerStarved   symptom = "a consumer misses what its stream no longer gets"
	processedTwice    symptom = "a consumer gets messages twice"
	lookupMissed      symptom = "a reader by subject misses new messages"
	inFlightMissed    symptom = "messages acknowledged during the apply are missed"
	inFlightTwice     symptom = "messages acknowledged during the apply arrive twice"
)

// harm is something that a change cost one party, whether or not the plan said so.
type harm struct {
	party   topology.ID
	symptom symptom
	tags    []tag
}

// comparison sets a step beside the same step in a twin that was spared the change. It knows nothing of the plan.
type comparison struct {
	changed, twin step
	harms         []harm
}

func harmsOf(changed, twin step) []harm {
	c := &comparison{changed: changed, twin: twin}
	c.publishers()
	for _, id := range sortedIDs(changed.before) {
		c.storedMessages(id)
		c.copiedMessages(id)
		c.lookups(id)
		c.add(id, republishMissed, where(twin.republished[id], func(t tag) bool {
			return changed.republished[id][t] == 0 && c.owed(t) && changed.answers[t].acknowledged() && (changed.answers[t].stream == id.Stream() || !c.outran(id, t))
		}))
	}
	for _, id := range sortedIDs(changed.after) {
		c.history(id)
	}
	for _, id := range sortedIDs(twin.processed) {
		c.consumer(id)
	}
	return c.harms
}

func (c *comparison) add(party topology.ID, s symptom, tags []tag) {
	if len(tags) > 0 {
		c.harms = append(c.harms, harm{party: party, symptom: s, tags: tags})
	}
}

func where[V any](tags map[tag]V, keep func(tag) bool) []tag {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tags)), func(t tag) bool { return !keep(t) })
}

// owed reports whether readers can expect a probe. They cannot where its publisher was told that it was not stored.
func (c *comparison) owed(t tag) bool {
	_, probe := c.twin.answers[t]
	return probe && c.changed.answers[t].refusal == "" && !c.changed.answers[t].duplicate && !c.racesWindow(t)
}

// racesWindow reports whether a probe reuses an id while a copy has a short duplicate window. The server's timer forgets
// ids late on a busy machine, and a copy does not say when it drops a message.
func (c *comparison) racesWindow(t tag) bool {
	return strings.HasSuffix(string(t), ".reused") && slices.ContainsFunc(slices.Collect(maps.Values(c.changed.probed)), func(h holding) bool {
		return len(origins(h.config)) > 0 && h.config.Get("duplicate_window").Int() == int64(shortWindow)
	})
}

// keptUp reports whether a stream took in as many probes as its twin, whatever it then did with them.
func (c *comparison) keptUp(id topology.ID) bool {
	if _, exists := c.changed.probed[id]; !exists {
		return false
	}
	taken := func(s step) uint64 { return s.probed[id].last - s.after[id].last }
	notOwed := where(c.twin.answers, func(t tag) bool {
		return !c.owed(t) && (c.twin.probed[id].tags[t] > 0 || c.twin.answers[t].acknowledged() && c.twin.answers[t].stream == id.Stream())
	})
	return taken(c.changed)+uint64(len(notOwed)) >= taken(c.twin)
}

// evicts reports whether a stream has a limit that the test's traffic reaches.
func (h holding) evicts() bool {
	within := func(field string, tight int64) bool {
		return h.config.Get(field).Int() > 0 && h.config.Get(field).Int() <= tight
	}
	return within("max_msgs", tightCount) || within("max_bytes", tightBytes) || within("max_msgs_per_subject", tightCount) || within("max_age", int64(shortLife))
}

// keepsAll reports whether a stream removes nothing by itself.
func (h holding) keepsAll() bool { return h.config.Get("retention").Str == "limits" && !h.evicts() }

func (c *comparison) publishers() {
	for _, id := range sortedIDs(c.twin.probed) {
		lapsed := func(t tag) bool {
			was := c.twin.answers[t]
			return was.acknowledged() && !was.duplicate && was.stream == id.Stream() && !c.changed.answers[t].acknowledged()
		}
		c.add(id, publishRefused, where(c.twin.answers, func(t tag) bool { return lapsed(t) && c.changed.answers[t].refusal != "" && !c.fullAsBefore(id, t) }))
		c.add(id, publishUnanswered, where(c.twin.answers, func(t tag) bool { return lapsed(t) && c.changed.answers[t].refusal == "" }))
	}
}

// fullAsBefore reports whether a probe was refused by a limit that the change left alone, in a stream that also copies.
// Its publishers and its origins race for the last room.
func (c *comparison) fullAsBefore(id topology.ID, t tag) bool {
	before, after := c.changed.before[id].config, c.changed.after[id].config
	return before.Raw == after.Raw && len(origins(after)) > 0 && strings.HasPrefix(c.changed.answers[t].refusal, "maximum")
}

// outran reports whether a stream, or one that it copies, took in more probes than it has room for and no longer holds
// this one. Whether its readers got the probe first is a race.
func (c *comparison) outran(id topology.ID, t tag) bool {
	probed := c.changed.probed[id]
	if probed.evicts() && probed.tags[t] == 0 && probed.first > c.changed.after[id].last+1 && c.keptUp(id) {
		return true
	}
	return slices.ContainsFunc(origins(probed.config), func(entry gjson.Result) bool { return c.outran(topology.IDOfStream(entry.Get("name").Str), t) })
}

func (c *comparison) storedMessages(id topology.ID) {
	before, after, probed := c.changed.before[id], c.changed.after[id], c.changed.probed[id]
	c.add(id, storedVanished, where(before.tags, func(t tag) bool { return after.tags[t] == 0 && !c.alreadyCopied(id, t) && !c.lingered(id, t) }))
	c.add(id, storedTwice, where(after.tags, func(t tag) bool { return after.tags[t] > max(1, before.tags[t]) }))
	if !probed.keepsAll() {
		return
	}
	// A rollup that only the change lets through erases what its publisher asks it to.
	var newlyAccepted []string
	for t, now := range c.changed.answers {
		if now.acknowledged() && (!c.twin.answers[t].acknowledged() || c.twin.answers[t].stream != now.stream) {
			newlyAccepted = append(newlyAccepted, t.subject())
		}
	}
	c.add(id, storedErased, where(after.tags, func(t tag) bool {
		return probed.tags[t] == 0 && c.twin.probed[id].tags[t] > 0 && !slices.Contains(newlyAccepted, t.subject())
	}))
}

// alreadyCopied reports whether a copy had taken a message from an interest or workqueue stream before the change. Copies
// acknowledge with their heartbeats, so such a message goes up to a second later, change or no change.
func (c *comparison) alreadyCopied(origin topology.ID, t tag) bool {
	if c.changed.before[origin].config.Get("retention").Str == "limits" {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(c.changed.before)), func(h holding) bool {
		copies := slices.ContainsFunc(origins(h.config), func(entry gjson.Result) bool { return entry.Get("name").Str == origin.Stream() })
		return copies && (h.tags[t] > 0 || !h.keepsAll() || c.twin.probed[origin].tags[t] == 0)
	})
}

// lingered reports whether an interest stream still held a message that a consumer without acknowledgments has had. It
// keeps those from before its retention was set, until the server next looks. Any other reader's miss is a harm of its own.
func (c *comparison) lingered(stream topology.ID, t tag) bool {
	return c.changed.before[stream].config.Get("retention").Str == "interest" && slices.ContainsFunc(sortedIDs(c.changed.processed), func(id topology.ID) bool {
		policy := cmp.Or(c.changed.estate.declared[id]["ack_policy"], c.changed.estate.undeclared[id]["ack_policy"])
		return id.Parent == stream.Stream() && policy == "none" && c.changed.processed[id][t] > 0
	})
}

func (c *comparison) copiedMessages(id topology.ID) {
	probed := c.changed.probed[id]
	if !probed.keepsAll() && c.keptUp(id) {
		return
	}
	c.add(id, copyMissed, where(c.twin.probed[id].tags, func(t tag) bool {
		return probed.tags[t] == 0 && c.owed(t) && c.twin.answers[t].stream != id.Stream() && !c.outran(id, t)
	}))
}

// lookups requires a stream to store what it acknowledges under the same subjects as its twin. A direct read, an ordered
// consumer and a copy in another account all find messages by subject, and no plan can see them.
func (c *comparison) lookups(id topology.ID) {
	var moved []tag
	for _, was := range c.twin.probed[id].messages {
		if c.changed.answers[was.tag].stream == id.Stream() && c.twin.answers[was.tag].stream == id.Stream() &&
			c.changed.probed[id].tags[was.tag] > 0 && !slices.Contains(c.changed.probed[id].messages, was) {
			moved = append(moved, was.tag)
		}
	}
	c.add(id, lookupMissed, moved)
}

// history requires a copy to hold what each of its new origins holds, as far as its filter lets it. One that removes
// messages by itself must have taken in as many, unless it is full and waits for room.
func (c *comparison) history(id topology.ID) {
	copied := c.changed.after[id]
	if copied.evicts() && copied.config.Get("discard").Str == "new" {
		return
	}
	offered := map[tag]bool{}
	for _, entry := range origins(copied.config) {
		if slices.ContainsFunc(origins(c.changed.before[id].config), func(old gjson.Result) bool { return unpinned(old) == unpinned(entry) }) {
			continue
		}
		filter := cmp.Or(entry.Get("filter_subject").Str, entry.Get("subject_transforms.0.src").Str, ">")
		origin := topology.IDOfStream(entry.Get("name").Str)
		for _, m := range c.changed.before[origin].messages {
			// A copy that honours rollups keeps only the last of them, and an origin may be trimmed by the same apply.
			spared := strings.HasSuffix(m.subject, ".rollup") && copied.config.Get("allow_rollup_hdrs").Bool() ||
				c.changed.after[origin].tags[m.tag] == 0 && c.changed.after[origin].config.Get("retention").Str != "workqueue"
			offered[m.tag] = server.SubjectsCollide(filter, m.subject) && !spared
		}
	}
	lacking := where(offered, func(t tag) bool { return offered[t] && copied.tags[t] == 0 })
	if !copied.keepsAll() {
		short := len(where(offered, func(t tag) bool { return offered[t] && c.changed.before[id].tags[t] == 0 })) - int(copied.last-c.changed.before[id].last)
		lacking = lacking[:min(max(short, 0), len(lacking))]
	}
	c.add(id, historySkipped, lacking)
}

// unpinned returns an entry for an origin without the start that a migration gives it to go on from.
func unpinned(entry gjson.Result) string { return must(sjson.Delete(entry.Raw, "opt_start_seq")) }

func (c *comparison) consumer(id topology.ID) {
	stream, got, expected := topology.IDOfStream(id.Parent), c.changed.processed[id], c.twin.processed[id]
	probed := c.changed.probed[stream]
	c.add(id, processedTwice, where(got, func(t tag) bool { return got[t] > max(1, expected[t]) && !c.racesWindow(t) }))
	// What the twin had before this change is no backlog. If this reader lacks it, an earlier change was judged for that.
	c.add(id, backlogMissed, where(expected, func(t tag) bool {
		return got[t] == 0 && c.changed.before[stream].tags[t] > 0 && c.twin.processedBefore[id][t] == 0
	}))
	missed := func(t tag) bool { return got[t] == 0 && c.owed(t) && !c.outran(stream, t) }
	c.add(id, consumerMissed, where(expected, func(t tag) bool { return missed(t) && (probed.tags[t] > 0 || c.keptUp(stream) && !probed.evicts()) }))
	c.add(id, consumerStarved, where(expected, func(t tag) bool { return missed(t) && probed.tags[t] == 0 && !c.keptUp(stream) }))
}
