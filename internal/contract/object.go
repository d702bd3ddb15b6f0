package contract

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/native"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/profile"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// section is the part of a profile that declares the objects of one kind.
type section struct {
	key  string
	kind topology.Kind
	// nameField is the field of table that an entry's key is the default of.
	nameField string
	table     *topology.Table
	unknown   finding.Code
}

// identifies reports whether a field names the object.
func (s section) identifies(f *topology.Field) bool { return f.Name == s.nameField || f.Name == "name" }

var sections = []section{
	{"streams", topology.KindStream, "name", topology.StreamTable, finding.StreamReference},
	{"buckets", topology.KindBucket, "bucket", topology.BucketTable, finding.StoreReference},
	{"objectStores", topology.KindObjectStore, "bucket", topology.ObjectStoreTable, finding.StoreReference},
	{"consumers", topology.KindConsumer, "durable_name", topology.ConsumerTable, finding.ConsumerReference},
}

// object is an Object with the places that findings point to.
type object struct {
	*Object
	unit *unit
	// config has the environment laid over it. For an artifact it lies in that file.
	key, entry, config *node
	// own is what this entry declares, which others may add to or overrule in Definition.
	own *topology.Object
	// stated holds the fields of own that the entry gives, not those that follow from its kind.
	stated topology.FieldSet
	// stream is a consumer's.
	stream   *object
	channels []listedChannel
	// references holds the origins that are given by reference, and bucket the options that a bucket's are written into.
	references []*originReference
	bucket     *topology.Bucket
	// bad names the config's fields that have a mistake, and incomplete is set if the entry has any.
	bad        []string
	incomplete bool
	// unbound is set on an object that is left out for want of a parameter. It is reported if a selected contract needs the object.
	unbound *finding.Finding
	// varying holds the fields of an unselected object that take a parameter which only its owner gives, and seedsVary
	// is set if a seed does.
	varying   topology.FieldSet
	seedsVary bool
	// valid and index describe the subjects that it captures or delivers, once a check needs them.
	valid *bool
	index *subject.Index
	// stored holds the subjects of a stream with origins, likewise.
	stored []string
}

type listedChannel struct {
	*channel
	at *node
}

func (c *compiler) readStreams(u *unit) {
	u.entries = map[topology.Kind]map[string]*object{}
	for _, s := range sections[:len(sections)-1] {
		c.readSection(u, s)
	}
}

func (c *compiler) readConsumers(u *unit) { c.readSection(u, sections[len(sections)-1]) }

func (c *compiler) readSection(u *unit, s section) {
	declared := make(map[string]*object, u.profile.Get(s.key).Len())
	for key, entry := range c.entries(u.profile.Get(s.key)) {
		o := c.readObject(u, s, key, entry)
		if declared[key.Text()] = o; o != nil && o.unbound == nil {
			u.objectList, u.Objects = append(u.objectList, o), append(u.Objects, o.Object)
		}
	}
	u.entries[s.kind] = declared
	// A slip in one environment should not wait until that one is deployed.
	for _, environment := range u.profile.Get("environments").Entries() {
		for key, override := range c.entries(environment.Get(s.key)) {
			find(c, declared, key, s.unknown, string(s.kind), s.key)
			c.checkDefaults(s, override)
		}
	}
}

// newRecord returns the struct that the config of a kind of object is read into.
func newRecord(kind topology.Kind) any {
	if options := topology.NewStoreOptions(kind); options != nil {
		return options
	}
	return topology.NewConfig(kind)
}

func (c *compiler) readObject(u *unit, s section, key, entry *node) *object {
	if u.invalid[entry] && (u.Profile == Draft || entry.Kind() != document.Map || entry.Ref() != nil) || entry.Get("from") != nil {
		return nil
	}
	before := c.log.Errors()
	o := &object{unit: u, key: key, entry: entry, incomplete: u.invalid[entry], Object: &Object{
		Contract: u.Contract, Key: key.Text(), Position: key.Position(), Authority: topology.ByContract,
		CreatedBy: topology.Creator(entry.Get("createdBy").Text()),
	}}
	c.findBinding(o, s)
	if entry.Get("authority").Text() == string(topology.External) {
		o.Authority = topology.External
	}
	o.own = &topology.Object{Authority: o.Authority, Contract: u.ID, CreatedBy: o.CreatedBy}
	reader, ok := c.findConfig(o, s)
	if !ok {
		return nil
	}
	c.readListedChannels(o)
	switch s.kind {
	case topology.KindStream:
		c.lowerStream(o, s, reader)
	case topology.KindConsumer:
		c.lowerConsumer(o, s, reader)
	default:
		c.lowerStore(o, s, reader)
	}
	c.readIgnore(o, s)
	c.readFormerName(o, s)
	for _, name := range entry.Get("invariants").Items() {
		if !u.invalid[name] {
			o.own.Invariants = append(o.own.Invariants, topology.Invariant(name.Text()))
		}
	}
	o.own.ID, o.Definition = o.ID, o.own
	o.own.Harden()
	if s.kind == topology.KindConsumer && o.stream == nil {
		c.checkConsumerAlone(o)
		return nil
	}
	o.incomplete = o.incomplete || c.log.Errors() > before
	return o
}

// findBinding settles where an object is, which for a consumer is where its stream is.
func (c *compiler) findBinding(o *object, s section) {
	o.Binding = o.unit.Binding
	if s.kind == topology.KindConsumer {
		o.stream = c.findObject(o.unit, o.entry.Get("stream"), topology.KindStream)
	}
	if o.stream != nil {
		o.Binding = o.stream.Binding
	}
	o.Selected = c.selects(o.unit, o.Binding)
	if o.CreatedBy == topology.ByApplication && o.Binding != o.unit.Binding {
		c.report(finding.ProfileStructure, o.entry.Key("createdBy"), "The application cannot create a consumer in %s.", c.places[o.Binding]).
			WithFix("Remove createdBy: the topology of the binding %q creates it.", o.Binding)
	}
}

// findConfig sets the object's config, and returns the reader for it.
func (c *compiler) findConfig(o *object, s section) (native.Reader, bool) {
	u := o.unit
	reader := native.Reader{Log: &c.log, Origin: native.Draft}
	if u.Profile == V1 {
		reader.Origin, reader.Bind = native.Written, func(n *node) string { return c.bind(o, n) }
	}
	if o.config = o.entry.Get("config"); u.Profile == V1 && o.config.Ref() != nil && u.invalid[o.config] {
		return reader, false
	}
	if o.entry.Get("artifact") != nil {
		if o.config = c.artifactConfig(o, s); o.config == nil {
			return reader, false
		}
		if reader.Origin = native.Saved; u.Profile == V1 {
			reader.Bind = func(n *node) string { return c.bindOpen(n.Text()) }
		}
	}
	if override := u.environment.Get(s.key, o.Key); override.Kind() == document.Map {
		o.config = o.config.Patch(override)
	}
	if u.Profile == V1 {
		c.substituteConfig(o, s)
	}
	if reader.Origin == native.Written && (s.kind == topology.KindStream || s.kind == topology.KindBucket) {
		o.config, o.references = withoutReferences(o.config)
	}
	return reader, true
}

func (c *compiler) artifactConfig(o *object, s section) *node {
	file, pointer := o.unit.pinned[o.entry.Get("artifact")], o.entry.Get("pointer")
	if file == nil || o.unit.invalid[pointer] {
		return nil
	}
	config, problem := file.At(pointer.Text(), pointer)
	c.log.Add(problem)
	code, check := finding.NativeStream, profile.CheckDraftStream
	if s.kind == topology.KindConsumer {
		code, check = finding.NativeConsumer, profile.CheckDraftConsumer
	}
	if config == nil || o.unit.Profile == Draft && !check(config, &c.log) {
		return nil
	}
	if wrapped := config.Get("config"); wrapped.Kind() == document.Map {
		config = wrapped
	}
	if !slices.ContainsFunc(config.Keys(), func(key string) bool { return s.table.Field(key) != nil }) && !isBackingStream(config) {
		c.report(code, cmp.Or(pointer, o.entry.Get("artifact")), "%s holds no %s config there.", file.Name, s.kind).
			WithFix("Use a .json or .yaml file with the config or the saved output of nats info --json, and a pointer if it holds several.")
		return nil
	}
	return config
}

// read fills record from the object's config, in which the entry's key stands in for a missing name.
func (o *object) read(reader native.Reader, table *topology.Table, nameField string, name *node, record any) topology.FieldSet {
	if !o.config.Get(nameField).IsSet() && !o.config.Get(nameField).IsBlank() {
		o.config = o.config.With(nameField, name)
	}
	given, bad := reader.Read(table, o.config, record)
	o.bad = append(o.bad, table.Names(bad)...)
	return given
}

func (c *compiler) lowerStream(o *object, s section, reader native.Reader) {
	stream := &topology.Stream{}
	o.stated = o.read(reader, s.table, s.nameField, o.key, stream)
	if len(stream.Subjects) == 0 && len(o.channels) > 0 && stream.Mirror == nil {
		stream.Subjects, o.stated = c.generateSubjects(o, stream), o.stated|s.table.Set("subjects")
	}
	o.ID, o.own.Config, o.own.Declared = topology.StreamID(stream.Name), stream, o.stated
}

func (c *compiler) lowerConsumer(o *object, s section, reader native.Reader) {
	consumer := &topology.Consumer{}
	name := o.key
	if given := o.config.Get("name"); given.Text() != "" {
		name = given // With a name alone, the server would delete it after five idle seconds.
	}
	o.stated = o.read(reader, s.table, s.nameField, name, consumer)
	if len(consumer.Filters()) == 0 && len(o.channels) > 0 {
		field := "filter_subjects"
		if consumer.FilterSubjects = c.generateFilters(o); len(consumer.FilterSubjects) == 1 {
			field, consumer.FilterSubject, consumer.FilterSubjects = "filter_subject", consumer.FilterSubjects[0], nil
		}
		o.stated |= s.table.Set(field)
	}
	o.own.Config, o.own.Declared = consumer, o.stated
	if consumer.AckPolicy == "" && reader.Origin != native.Saved {
		consumer.AckPolicy, o.own.Declared = topology.AckExplicit, o.stated|s.table.Set("ack_policy")
	}
	if o.stream != nil {
		o.ID, o.unbound = topology.ConsumerID(o.stream.ID.Stream(), consumer.DurableName), cmp.Or(o.unbound, o.stream.unbound)
	}
}

// findObject returns the consumer, or the stream or store, that a reference names.
func (c *compiler) findObject(u *unit, reference *node, kind topology.Kind) *object {
	if reference == nil || u.invalid[reference] {
		return nil
	}
	holder, key := c.holder(u, reference, string(kind))
	if holder == nil {
		return nil
	}
	return c.usable(u, c.entryOf(holder, key, kind), reference)
}

// usable returns the object, which may be nil, if a contract can refer to it.
func (c *compiler) usable(u *unit, o *object, reference *node) *object {
	if o == nil || !c.checkReachable(u.Binding, o.Binding, reference) {
		return nil
	}
	if o.unbound != nil && (u.Selected || c.selects(u, o.Binding)) {
		c.log.Add(o.unbound)
		return nil
	}
	return o
}

func (c *compiler) entryOf(u *unit, key *node, kind topology.Kind) *object {
	if kind == topology.KindConsumer {
		return find(c, u.entries[kind], key, finding.ConsumerReference, "consumer with the key", "consumers")
	}
	for _, s := range sections[:len(sections)-1] {
		if o, ok := u.entries[s.kind][key.Text()]; ok {
			return o
		}
	}
	return find(c, u.entries[kind], key, finding.StreamReference, "stream with the key", "streams")
}

func (c *compiler) readListedChannels(o *object) {
	for _, item := range o.entry.Get("channels").Items() {
		var ch *channel
		if item.Ref() != nil {
			c.require(item)
			ch = c.channelOf(o.unit, item, o.key)
		} else if holder, key := c.holder(o.unit, item, "channel"); holder != nil && !o.unit.invalid[item] {
			ch = find(c, holder.channels, key, finding.ChannelReference, "channel", "the document's channels")
		}
		if ch == nil || c.subjectsOf(ch, item) == nil {
			o.incomplete = true
			continue
		}
		o.channels, o.Channels = append(o.channels, listedChannel{ch, item}), append(o.Channels, ch.Channel)
	}
}

func (c *compiler) readIgnore(o *object, s section) {
	ignored := o.varying
	for _, name := range o.entry.Get("ignore").Items() {
		switch f := s.table.Field(name.Text()); {
		case o.unit.invalid[name]:
		case f == nil:
			c.report(finding.UnknownField, name, "There is no field %q to ignore.", name.Text()).WithFix("%s", native.Suggest(s.table, name.Text()))
		case s.identifies(f):
			c.report(finding.FieldValue, name, "%s identifies the object, so it cannot be ignored.", f.Name).WithFix("Remove it from ignore.")
		default:
			ignored = ignored.With(f)
		}
	}
	if topology.NewStoreOptions(s.kind) != nil {
		ignored = topology.StreamFields(s.kind, ignored)
	}
	o.own.Ignore = ignored | o.undescribedFields(s)
}

// undescribedFields returns what a description of an external object does not claim to know. A name alone asks
// only that the object exists; subjects that are not given are not taken for their default.
func (o *object) undescribedFields(s section) topology.FieldSet {
	if o.Authority != topology.External || o.entry.Get("artifact") != nil {
		return 0
	}
	table := o.own.Config.Table()
	names := table.Set("name", "durable_name")
	switch {
	case o.stated&^names == 0:
		return table.Set(native.Names(table)...) &^ names
	case s.kind == topology.KindStream:
		return table.Set("subjects") &^ o.stated
	}
	return 0
}
