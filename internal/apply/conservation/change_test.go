package conservation_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// change is what one apply is asked to do.
type change struct {
	// class groups failures: the fields that change, or the kind of operation.
	class string
	// edits sets fields, and declares the objects that are new.
	edits  map[topology.ID]fields
	retire []topology.ID
	// vanishes is a stream that is deleted behind the provider's back before the plan.
	vanishes topology.ID
	// renames is a stream or consumer that gets another name. No change can follow that.
	renames topology.ID
	// timed is set where the change starts a short timer, and rejected where the server must reject it.
	timed, rejected bool
}

// sequence is an estate and the changes that it goes through.
type sequence struct {
	seed    int
	estate  estate
	changes []change
}

// drawSequence returns the sequence of a seed. Seeds 2n and 2n+1 have the same pair of changes in opposite orders,
// but some odd ones end in a finale instead. At a migrating pace one of the pair needs a migration, and the finale is a rename.
func drawSequence(seed int, p pace) sequence {
	g := generator{Rand: rand.New(rand.NewPCG(uint64(seed/2), 0)), clustered: p.clustered, migrating: p.migrating}
	e, draw := g.estate(), g.change
	if p.migrating {
		draw = g.migration
	}
	first := g.validChange(e, draw)
	if g.migrating && g.oneIn(2) {
		draw = g.change
	}
	second := g.validChange(e, func(e estate) change {
		c := draw(e)
		// Two changes can only combine into a hazard where they meet, so most pairs share a stream.
		for tries := 0; tries < 3 && !c.meets(first, e); tries++ {
			c = draw(e)
		}
		if !c.canFollow(first, e) || !first.canFollow(c, e) {
			return change{}
		}
		return c
	})
	if seed%2 == 1 {
		first, second = second, first
		if p.migrating && g.oneIn(3) {
			second = g.validChange(e.after(first), func(after estate) change { return g.rename(e, after) })
		} else if !p.migrating && g.oneIn(5) {
			second = g.validChange(e.after(first), g.finale)
		}
	}
	return sequence{seed: seed, estate: e, changes: []change{first, second}}
}

func (g generator) validChange(e estate, draw func(estate) change) change {
	for {
		c := draw(e)
		if next := e.after(c); c.class != "" && (c.vanishes.Name != "" || c.renames.Name != "" || encode(next.declared) != encode(e.declared)) && next.valid() {
			return c
		}
	}
}

func (g generator) change(e estate) change {
	switch n := g.IntN(20); {
	case n < 5:
		return g.edit(pick(g, e.streams()...), "subjects", "retention", "max_msgs", "max_bytes", "max_msgs_per_subject", "max_msg_size",
			"discard", "allow_rollup_hdrs", "subject_transform", "republish")
	case n < 9:
		return g.edit(pick(g, e.ofKind(topology.KindStream, topology.KindBucket, topology.KindObjectStore)...))
	case n < 10:
		return g.edit(pick(g, e.ofKind(topology.KindConsumer)...), "filter_subject", "max_deliver", "deliver_subject")
	case n < 12:
		return g.edit(pick(g, e.ofKind(topology.KindConsumer)...))
	case n < 13:
		one, other := g.edit(pick(g, sortedIDs(e.declared)...)), g.edit(pick(g, sortedIDs(e.declared)...))
		if one.meets(other, estate{}) {
			return one
		}
		maps.Copy(one.edits, other.edits)
		return change{class: one.class + " and " + other.class, edits: one.edits}
	case n < 16:
		return g.editSources(e)
	case n < 18:
		return g.create(e)
	case n < 19:
		id := pick(g, sortedIDs(e.declared)...)
		return change{class: "retire " + string(id.Kind), retire: []topology.ID{id}}
	default:
		return g.handover(e)
	}
}

// edit changes one of some fields of an object, or of all its fields.
func (g generator) edit(id topology.ID, among ...string) change {
	values := valuesOf(id)
	if among == nil {
		among = slices.Sorted(maps.Keys(values))
	}
	field := pick(g, among...)
	return set(id, field, pick(g, values[field]...))
}

func set(id topology.ID, field string, value any) change {
	edit := fields{field: value}
	if value != nil {
		maps.Copy(edit, companions[field])
	}
	return change{class: string(id.Kind) + " " + field, edits: map[topology.ID]fields{id: edit}}
}

func (g generator) editSources(e estate) change {
	id, origin := pick(g, e.streams()...), pick(g, e.streams()...)
	old, _ := e.declared[id]["sources"].([]fields)
	kept := slices.DeleteFunc(slices.Clone(old), func(source fields) bool { return source["name"] == origin.Name })
	c := set(id, "sources", append(kept, g.source(origin)))
	if c.class = "source added"; len(kept) < len(old) {
		c.class = "source edited"
	}
	return c
}

func (g generator) create(e estate) change {
	if id := topology.ConsumerID(pick(g, e.streams()...).Name, "r"); g.oneIn(3) {
		return change{class: "create consumer", edits: map[topology.ID]fields{id: g.consumer(e, id)}}
	}
	field := pick(g, "mirror", "sources")
	return change{class: "create with " + field, edits: map[topology.ID]fields{newcomer: g.copyOf(newcomer, field, pick(g, e.streams()...))}}
}

// handover gives half of a stream's subjects to a new stream, or to the other of A and B.
func (g generator) handover(e estate) change {
	from, to := streamA, pick(g, streamB, newcomer)
	kept, given := root(from)+".x.>", root(from)+".y.>"
	successor := fields{"subjects": []string{root(to) + ".x.>", root(to) + ".y.>", given}}
	if e.declared[to] == nil {
		successor["storage"] = "memory"
	}
	return change{class: "handover", edits: map[topology.ID]fields{from: {"subjects": []string{kept}}, to: successor}}
}

// finale returns a change after which an estate depends on the clock, or on a failed apply, so that none can follow it.
func (g generator) finale(e estate) (c change) {
	switch consumers := e.ofKind(topology.KindConsumer); {
	case g.oneIn(4):
		return change{class: "origin made again", vanishes: pick(g, e.streams()...)}
	case g.oneIn(3) && e.declared[newcomer] == nil:
		c = g.handover(e)
		if successor := c.edits[newcomer]; successor != nil {
			successor["max_bytes"], c.class, c.rejected = 1<<50, "handover to a stream that does not fit", true
		}
		return c
	case g.oneIn(3) && len(consumers) > 0:
		c = set(pick(g, consumers...), "inactive_threshold", shortLife)
	default:
		id := pick(g, e.streams()...)
		c = set(id, "max_age", shortLife)
		c.edits[id]["duplicate_window"] = nil
	}
	c.timed = true
	return c
}

// meets reports whether two changes touch the same stream, or a copy and its origin.
func (c change) meets(other change, e estate) bool {
	touched := func(c change) (streams []any) {
		for _, id := range append(sortedIDs(c.edits), c.retire...) {
			streams = append(streams, id.Stream())
			for _, origin := range slices.Concat(originsOf(e.declared[id]), originsOf(c.edits[id])) {
				streams = append(streams, origin["name"])
			}
		}
		return streams
	}
	return slices.ContainsFunc(touched(c), func(stream any) bool { return slices.Contains(touched(other), stream) })
}

// canFollow reports whether a change still makes sense after another: it edits nothing that the other has retired,
// and does not create the same stream.
func (c change) canFollow(other change, e estate) bool {
	if c.edits[newcomer] != nil && other.edits[newcomer] != nil {
		return false
	}
	between := e.after(other)
	return between.after(c).valid() && !slices.ContainsFunc(sortedIDs(e.declared), func(id topology.ID) bool {
		return between.declared[id] == nil && slices.ContainsFunc(sortedIDs(c.edits), func(edited topology.ID) bool {
			return edited == id || id.IsStream() && edited.Stream() == id.Stream()
		})
	})
}

// after returns the estate that a change asks for.
func (e estate) after(c change) estate {
	next := estate{declared: maps.Clone(e.declared), undeclared: e.undeclared, retire: c.retire, renamed: c.renames}
	for id, edit := range c.edits {
		config := fields{}
		maps.Copy(config, e.declared[id])
		for field, value := range edit {
			config = with(config, field, value)
		}
		next.declared[id] = config
	}
	for _, retired := range c.retire {
		maps.DeleteFunc(next.declared, func(id topology.ID, _ fields) bool {
			return id == retired || retired.IsStream() && id.Stream() == retired.Stream()
		})
	}
	return next
}

func (c change) String() string {
	var parts []string
	for _, id := range sortedIDs(c.edits) {
		parts = append(parts, fmt.Sprint(id, " ", brief(c.edits[id])))
	}
	for _, id := range c.retire {
		parts = append(parts, fmt.Sprint("retire ", id))
	}
	if c.vanishes.Name != "" {
		parts = append(parts, fmt.Sprint(c.vanishes, " has vanished"))
	}
	if c.renames.Name != "" {
		parts = append(parts, fmt.Sprint("rename ", c.renames))
	}
	return strings.Join(parts, "; ")
}
