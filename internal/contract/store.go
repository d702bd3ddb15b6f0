package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/native"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

// isBackingStream tells the saved config of a store's stream from the store's options.
func isBackingStream(config *node) bool {
	return config.Get("bucket") == nil && (config.Get("name") != nil || config.Get("subjects") != nil || config.Get("retention") != nil)
}

func (c *compiler) lowerStore(o *object, s section, reader native.Reader) {
	o.Access = Write
	if o.Authority == topology.External {
		o.Access = Read
	}
	o.Access = cmp.Or(Access(o.entry.Get("access").Text()), o.Access)
	if reader.Origin == native.Saved && isBackingStream(o.config) {
		c.readBackingStream(o, s, reader)
	} else {
		options := topology.NewStoreOptions(s.kind)
		given := o.read(reader, s.table, s.nameField, o.key, options)
		o.bucket, _ = options.(*topology.Bucket)
		var problems []topology.Problem
		o.own.Config, o.own.Declared, problems = topology.Lower(options, given)
		o.ID, o.stated = options.ID(), topology.StreamFields(s.kind, given)
		for _, p := range problems {
			c.reportProblem(o, p, nil)
			o.bad = append(o.bad, p.Path[0])
		}
	}
	if s.kind == topology.KindBucket {
		c.readSeeds(o)
	}
}

func (c *compiler) readBackingStream(o *object, s section, reader native.Reader) {
	if override := o.unit.environment.Get(s.key).Key(o.Key); override != nil {
		c.report(finding.ProfileStructure, override, "The artifact of %q is a stream's config, which store options cannot override.", o.Key).
			WithFix("Describe the store under config, or ignore the fields that differ.")
	}
	stream := &topology.Stream{Name: topology.ID{Kind: s.kind, Name: c.bind(o, o.key)}.Stream()}
	given, _ := reader.Read(topology.StreamTable, o.config, stream)
	o.stated = given | topology.StreamTable.Set("name")
	prefix := topology.ID{Kind: s.kind}.Stream()
	name, ok := strings.CutPrefix(stream.Name, prefix)
	if !ok {
		c.report(finding.NativeStream, o.config.Get("name"), "The stream %q backs no %s: its name would start with %s.", stream.Name, s.kind, prefix).
			WithFix("Declare it under streams, or use the store's own artifact.")
	}
	o.ID, o.own.Config, o.own.Declared = topology.ID{Kind: s.kind, Name: name}, stream, o.stated
}

// readSeeds never puts a seed's value in a finding.
func (c *compiler) readSeeds(o *object) {
	seeds := o.entry.Get("seeds")
	var described *node
	if written := o.entry.Get("schema"); written.IsSet() && c.schemaSize <= document.MaxExpansion {
		schema, problem := c.files.Expand(written)
		if c.schemaSize += schema.Size(); c.schemaSize > document.MaxExpansion {
			schema, problem = nil, document.TooLarge(written.Position(), "the schemas of the buckets")
		}
		if c.log.Add(problem); problem == nil {
			o.own.Schema, described = schema.JSON(), schema
		}
	}
	keys := map[string]string{} // As bound, to as written.
	for key, entry := range c.entries(seeds) {
		before := c.log.Errors()
		name := c.bind(o, key)
		if _, taken := keys[name]; taken {
			c.report(finding.DuplicateKey, key, "The key %q is seeded twice.", name).WithFix("Remove or rename one of the two.")
		}
		set, fill := c.substituteSeed(o, entry.Get("set"), described), c.substituteSeed(o, entry.Get("fill"), described)
		if keys[name] = key.Text(); c.log.Errors() == before && o.unbound == nil && !o.seedsVary && !o.unit.invalid[entry] {
			o.own.Seeds = append(o.own.Seeds, topology.Seed{Key: name, Set: set.JSON(), Fill: fill.JSON()})
		}
	}
	for _, p := range seed.Check(o.own) {
		path := slices.Clone(p.Path)
		if len(path) > 1 {
			path[1] = keys[path[1]]
		}
		at, _ := deepest(o.entry, o.key, path)
		c.report(finding.Code(p.Code), at, "In %s, %s.", o.ID, p.Cause).WithFix("%s", p.Fix)
	}
}
