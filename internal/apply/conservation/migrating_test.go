package conservation_test

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// renamedSuffix ends the name of an object that was renamed. The test goes on knowing it by its first name.
const renamedSuffix = "-renamed"

// migration returns a change that no update can make: alone, with another of the same object, or with any other.
func (g generator) migration(e estate) change {
	c := g.fixedField(e)
	if len(c.edits) == 0 || !g.oneIn(3) {
		return c
	}
	id := sortedIDs(c.edits)[0]
	return c.and(pick(g, g.edit(id), g.edit(id), g.edit(pick(g, sortedIDs(e.declared)...)), g.fixedField(e)))
}

// and returns one change that makes the edits of two.
func (c change) and(other change) change {
	c.class, c.edits = c.class+" and "+other.class, maps.Clone(c.edits)
	for id, edit := range other.edits {
		merged := maps.Clone(edit)
		maps.Copy(merged, c.edits[id])
		c.edits[id] = merged
	}
	return c
}

// fixedField changes a field that the server holds fixed. It returns no change where the estate has none of the kind drawn.
func (g generator) fixedField(e estate) change {
	id, consumers := pick(g, e.streams()...), e.ofKind(topology.KindConsumer)
	switch n := g.IntN(12); {
	case n < 4:
		id = pick(g, e.ofKind(topology.KindStream, topology.KindBucket, topology.KindObjectStore)...)
		return set(id, "storage", map[any]string{"file": "memory", "memory": "file"}[e.declared[id]["storage"]])
	case n < 6 && e.declared[id]["retention"] == "workqueue":
		return set(id, "retention", pick(g, "limits", "interest"))
	case n < 6:
		return set(id, "retention", "workqueue")
	case n < 8:
		if on := slices.DeleteFunc(slices.Clone(oneWayFlags), func(flag string) bool { return e.declared[id][flag] != true }); len(on) > 0 {
			return set(id, pick(g, on...), false)
		}
	case n < 9 && e.declared[id]["storage"] == "file":
		return set(id, "persist_mode", "async")
	case len(consumers) > 0:
		return g.edit(pick(g, consumers...), "deliver_policy", "ack_policy", "max_waiting", "flow_control", "idle_heartbeat",
			"deliver_subject", "deliver_group", "mem_storage")
	}
	return change{}
}

// oneWayFlags are those that an update can turn on, and not off.
var oneWayFlags = []string{"deny_delete", "deny_purge", "allow_msg_ttl"}

// readyToMigrate puts more streams on disk, which is all that an old server can migrate, and turns one-way flags on.
func (g generator) readyToMigrate(e estate) {
	for _, id := range e.streams() {
		if g.oneIn(3) {
			e.declared[id] = with(e.declared[id], "storage", "file")
		}
		if g.oneIn(2) {
			e.declared[id] = with(e.declared[id], pick(g, oneWayFlags...), true)
		}
	}
}

// rename gives another name to a stream or consumer that exists whether or not an earlier change was applied.
func (g generator) rename(e, after estate) change {
	id := pick(g, e.ofKind(topology.KindStream, topology.KindConsumer)...)
	if after.declared[id] == nil {
		return change{}
	}
	return change{class: "rename " + string(id.Kind), renames: id}
}

// nameNow returns the id that an object has in the estate's contract.
func (e estate) nameNow(id topology.ID) topology.ID {
	if id == e.renamed {
		id.Name += renamedSuffix
	} else if id.Parent != "" && topology.StreamID(id.Parent) == e.renamed {
		id.Parent += renamedSuffix
	}
	return id
}
