package conservation_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// fields is a config, or a part of one, as it goes on the wire.
type fields = map[string]any

// estate is what one account should hold. Its configs are shared between copies, so they are replaced and never edited.
type estate struct {
	declared map[topology.ID]fields
	// undeclared objects are another team's, and are made without the provider.
	undeclared map[topology.ID]fields
	retire     []topology.ID
	// renamed is an object that the contract declares under another name.
	renamed topology.ID
}

var (
	streamA, streamB = topology.StreamID("A"), topology.StreamID("B")
	sourcing, mirror = topology.StreamID("C"), topology.StreamID("M")
	newcomer, theirs = topology.StreamID("N"), topology.StreamID("U")
	bucket           = topology.ID{Kind: topology.KindBucket, Name: "k"}
	bucketCopy       = topology.ID{Kind: topology.KindBucket, Name: "l"}
	objectStore      = topology.ID{Kind: topology.KindObjectStore, Name: "o"}
)

// generator makes every random choice of one sequence.
type generator struct {
	*rand.Rand
	clustered, migrating bool
}

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) estate() estate {
	for {
		if e := g.draftEstate(); e.valid() {
			return e
		}
	}
}

func (g generator) draftEstate() estate {
	e := estate{declared: map[topology.ID]fields{}, undeclared: map[topology.ID]fields{}}
	e.declared[streamA], e.declared[streamB] = g.stream(streamA), g.stream(streamB)
	if !g.oneIn(3) {
		e.declared[sourcing] = g.copyOf(sourcing, "sources", pick(g, streamA, streamB))
	}
	if g.oneIn(2) {
		e.declared[mirror] = g.copyOf(mirror, "mirror", pick(g, e.streams()...))
	}
	if g.oneIn(3) {
		e.undeclared[theirs] = g.copyOf(theirs, pick(g, "mirror", "sources"), pick(g, e.streams()...))
	}
	for range 2 + g.IntN(3) {
		id := topology.ConsumerID(pick(g, e.streams()...).Name, pick(g, "p", "q"))
		e.declared[id] = g.consumer(e, id)
	}
	if id := topology.ConsumerID(pick(g, e.streams()...).Name, "u"); g.oneIn(2) && e.declared[topology.StreamID(id.Parent)]["retention"] != "workqueue" {
		e.undeclared[id] = g.consumer(e, id)
	}
	switch g.IntN(6) {
	case 0:
		e.declared[bucketCopy] = fields{"storage": "memory", "history": 5, "sources": []fields{{"name": bucket.Name}}}
		fallthrough
	case 1:
		e.declared[bucket] = fields{"storage": "memory", "history": pick(g, 1, 5), "num_replicas": g.replicas()}
		e.declared[topology.ConsumerID(bucket.Stream(), "p")] = fields{}
	case 2:
		e.declared[objectStore] = fields{"storage": "memory"}
	}
	if g.migrating {
		g.readyToMigrate(e)
	}
	return e
}

func (g generator) replicas() int {
	if g.clustered {
		return pick(g, 1, 3)
	}
	return 1
}

// stream returns a config that captures two families of subjects. Most are in memory, which is much cheaper to set up.
func (g generator) stream(id topology.ID) fields {
	config := fields{
		"subjects":     []string{root(id) + ".x.>", root(id) + ".y.>"},
		"retention":    pick(g, "limits", "limits", "limits", "limits", "interest", "workqueue"),
		"storage":      pick(g, "memory", "memory", "memory", "memory", "memory", "file"),
		"num_replicas": g.replicas(),
	}
	if g.oneIn(2) {
		config["duplicate_window"] = shortWindow
	}
	for range g.IntN(4) {
		field := pick(g, "max_msgs", "max_bytes", "max_msgs_per_subject", "max_msg_size", "discard", "allow_rollup_hdrs", "allow_msg_ttl", "subject_transform", "republish")
		config = with(config, field, pick(g, streamValues(id)[field]...))
	}
	return config
}

// copyOf returns the config of a copy, whose field is "mirror" or "sources".
func (g generator) copyOf(id topology.ID, field string, origin topology.ID) fields {
	config := g.stream(id)
	if !g.oneIn(4) {
		config["retention"] = "limits"
	}
	if field == "mirror" || g.oneIn(2) {
		delete(config, "subjects")
		delete(config, "subject_transform")
	}
	if field == "mirror" {
		delete(config, "duplicate_window")
		return with(config, field, g.source(origin))
	}
	return with(config, field, []fields{g.source(origin)})
}

func (g generator) source(origin topology.ID) fields {
	source := fields{"name": origin.Name}
	switch family := root(origin) + pick(g, ".x.>", ".y.>"); {
	case origin != streamA && origin != streamB:
	case g.oneIn(4):
		source["filter_subject"] = family
	case g.oneIn(5):
		source["subject_transforms"] = []fields{{"src": family, "dest": root(origin) + ".t.>"}}
	case g.oneIn(8):
		source["opt_start_time"] = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return source
}

// consumer returns the config of a pull, push or queue consumer.
func (g generator) consumer(e estate, id topology.ID) fields {
	config := fields{"ack_policy": "explicit"}
	if g.oneIn(2) {
		config["filter_subject"] = pick(g, "*.x.>", "*.y.>")
	}
	if g.oneIn(2) {
		config["deliver_subject"] = deliverSubject(id, "first")
		config = with(config, "deliver_group", pick[any](g, nil, "workers"))
	}
	if g.oneIn(8) && e.declared[topology.StreamID(id.Parent)]["retention"] != "workqueue" {
		config["ack_policy"] = "none"
	} else if g.oneIn(3) {
		field := pick(g, "max_deliver", "max_ack_pending", "inactive_threshold")
		config = with(config, field, pick(g, consumerValues(id)[field]...))
	}
	return config
}

// root is the start of the subjects that a stream or store captures at first.
func root(id topology.ID) string {
	switch id.Kind {
	case topology.KindBucket:
		return "$KV." + id.Name
	case topology.KindObjectStore:
		return "$O." + id.Name + ".C"
	default:
		return strings.ToLower(id.Name)
	}
}

func deliverSubject(id topology.ID, tail string) string {
	return fmt.Sprintf("push.%s.%s.%s", id.Parent, id.Name, tail)
}

// with returns a config in which a field has a value; nil leaves the field out.
func with(config fields, field string, value any) fields {
	config = maps.Clone(config)
	if config[field] = value; value == nil {
		delete(config, field)
	}
	return config
}

func sortedIDs[V any](objects map[topology.ID]V) []topology.ID {
	return slices.SortedFunc(maps.Keys(objects), topology.ID.Compare)
}

func (e estate) ofKind(kinds ...topology.Kind) []topology.ID {
	return slices.DeleteFunc(sortedIDs(e.declared), func(id topology.ID) bool { return !slices.Contains(kinds, id.Kind) })
}

func (e estate) streams() []topology.ID { return e.ofKind(topology.KindStream) }

func originsOf(config fields) []fields {
	if origin, ok := config["mirror"].(fields); ok {
		return []fields{origin}
	}
	sources, _ := config["sources"].([]fields)
	return sources
}

// valid reports whether a contract could declare the estate, and no message can reach a stream by two roads.
func (e estate) valid() bool {
	for _, id := range e.streams() {
		reached := []string{id.Name}
		for i := 0; i < len(reached); i++ {
			for _, origin := range originsOf(e.declared[topology.StreamID(reached[i])]) {
				name := origin["name"].(string)
				if slices.Contains(reached, name) {
					return false
				}
				reached = append(reached, name)
			}
		}
	}
	return len(e.definitions().Check()) == 0
}

func (e estate) definitions() *topology.Definitions {
	d := &topology.Definitions{}
	for first, config := range e.declared {
		id := e.nameNow(first)
		o := &topology.Object{ID: id, Authority: topology.ByContract, Contract: plantest.Ours}
		if first == e.renamed {
			o.RenamedFrom = first.Name
		}
		if options := topology.NewStoreOptions(id.Kind); options != nil {
			o.Config, o.Declared, _ = topology.Lower(options, decode(withName(id, config), options))
		} else {
			o.Config = topology.NewConfig(id.Kind)
			o.Declared = decode(withName(id, config), o.Config)
		}
		d.Objects = append(d.Objects, o)
	}
	d.Sort()
	return d
}

// withName returns a config with the object's name in it.
func withName(id topology.ID, config fields) fields {
	switch id.Kind {
	case topology.KindStream:
		return with(config, "name", id.Name)
	case topology.KindConsumer:
		if config["ack_policy"] == nil {
			config = with(config, "ack_policy", "explicit")
		}
		return with(config, "durable_name", id.Name)
	default:
		return with(config, "bucket", id.Name)
	}
}

func decode(config fields, record interface{ Table() *topology.Table }) topology.FieldSet {
	decoded, err := record.Table().Decode(encode(config), record)
	if err != nil {
		panic(fmt.Sprintf("the generator made %s: %v", encode(config), err))
	}
	return decoded.Present
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return strings.ReplaceAll(string(text), `\u003e`, ">")
}

// brief prints a value without the quotes of JSON.
func brief(value any) string { return strings.ReplaceAll(encode(value), `"`, "") }

func (e estate) String() string {
	var text strings.Builder
	for _, id := range sortedIDs(e.declared) {
		fmt.Fprintf(&text, "    %s %s\n", id, brief(e.declared[id]))
	}
	for _, id := range sortedIDs(e.undeclared) {
		fmt.Fprintf(&text, "    %s (undeclared) %s\n", id, brief(e.undeclared[id]))
	}
	return text.String()
}
