package contract

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
)

// deployment is the topology of one binding while it is being built.
type deployment struct {
	*topology.Definitions
	objects []*object
	entries map[topology.ID][]*object
	// sources holds the entry that each definition comes from.
	sources map[*topology.Object]*object
}

// deploy gathers the objects of each binding into one topology, and checks it.
func (c *compiler) deploy() []*topology.Definitions {
	byBinding := map[string]*deployment{}
	for _, u := range c.units {
		if byBinding[u.Binding] == nil {
			byBinding[u.Binding] = &deployment{Definitions: &topology.Definitions{Binding: u.Binding}}
		}
		if d := byBinding[u.Binding]; d.MinimumServer.Before(u.MinimumServer) {
			d.MinimumServer = u.MinimumServer
		}
	}
	for _, u := range c.units {
		for _, o := range u.objectList {
			byBinding[o.Binding].objects = append(byBinding[o.Binding].objects, o)
		}
	}
	var all []*topology.Definitions
	for _, binding := range slices.Sorted(maps.Keys(byBinding)) {
		c.gather(byBinding[binding])
		c.checkFormerNames(byBinding[binding])
		all = append(all, byBinding[binding].Definitions)
	}
	c.deployments, c.estate = byBinding, sync.OnceValue(func() *flow.Estate { return flow.NewEstate(all) })
	c.each(c.describeRemoteOrigins, c.crossUsedStores)
	c.describeRemoteReaders()
	for _, d := range all {
		for _, p := range d.Check() {
			c.reportProblem(byBinding[d.Binding].sources[p.Object], p.Problem, byBinding[d.Binding].sources[p.Other])
		}
	}
	// These follow origins into other bindings, so they wait until all are known to be valid.
	for _, d := range all {
		c.checkCopies(d, byBinding[d.Binding].sources)
		for _, o := range byBinding[d.Binding].objects {
			c.checkListedChannels(o)
			c.checkOriginsAreNames(o, byBinding[d.Binding].entries)
			c.checkReferencedOrigins(o)
		}
	}
	return all
}

// serverID is equal for a store and a stream with its backing name, which are one object on the server.
func serverID(id topology.ID) topology.ID {
	if id.IsStream() {
		return topology.StreamID(id.Stream())
	}
	return id
}

func (c *compiler) gather(d *deployment) {
	d.entries = make(map[topology.ID][]*object, len(d.objects))
	var order []topology.ID
	for _, o := range d.objects {
		id := serverID(o.ID)
		if d.entries[id] == nil {
			order = append(order, id)
		}
		d.entries[id] = append(d.entries[id], o)
	}
	d.sources = make(map[*topology.Object]*object, len(order))
	for _, id := range order {
		main := c.reconcile(d.entries[id])
		d.Objects, d.sources[main.Definition] = append(d.Objects, main.Definition), main
		if minimum := main.unit.MinimumServer; minimum != d.MinimumServer {
			c.reportProblems(main, topology.CheckVersion(main.own.Config, minimum))
		}
	}
	d.Sort()
}

// reconcile gives the entries for one object the same Definition, and returns the entry that it comes from:
// the owner's, or else the first.
func (c *compiler) reconcile(entries []*object) *object {
	main := cmp.Or(first(entries, func(o *object) bool { return o.Authority == topology.ByContract }), entries[0])
	for _, o := range entries {
		switch {
		case o == main:
		case o.ID.Kind != main.ID.Kind:
			c.report(finding.OwnerConflict, o.key, "%s is the same stream as %s, declared at %s.", o.ID, main.ID, main.Position).WithFix("Declare it as one kind.")
		case o.Authority == topology.ByContract:
			c.report(finding.OwnerConflict, o.key, "%s is already owned by %s, at %s.", o.ID, main.unit.ID, main.Position).
				WithFix("Give one of the two another name, or authority: external.")
		case !o.incomplete && !main.incomplete:
			c.checkAgreement(main, o)
		}
	}
	for _, o := range entries {
		if o.ID.Kind == main.ID.Kind {
			o.Definition, o.incomplete = main.Definition, o.incomplete || main.incomplete
		}
	}
	return main
}

// checkAgreement checks an external entry against the main one. Where that is external too, it gains what the other adds.
func (c *compiler) checkAgreement(main, other *object) {
	known, table := main.own, main.own.Config.Table()
	claimed := other.stated &^ other.own.Ignore
	compared := claimed &^ known.Ignore
	if known.Authority == topology.External {
		compared &= main.stated
		added := claimed &^ compared
		for f := range table.In(added) {
			f.In(known.Config).Set(f.In(other.own.Config))
		}
		main.stated, known.Declared, known.Ignore = main.stated|added, known.Declared|added, known.Ignore&^added
	}
	have, want := topology.Baseline(known.Config, topology.Context{}), topology.Baseline(other.own.Config, topology.Context{})
	if filters := table.Set("filter_subject", "filter_subjects"); compared&filters != 0 {
		compared |= filters
	}
	var fields []string
	for f := range table.In(topology.Diff(have, want) & compared) {
		fields = append(fields, topology.OptionName(main.ID.Kind, f.Name))
	}
	if fields != nil {
		c.report(finding.ExternalMismatch, other.key, "This description of %s differs from the one at %s in %s.", other.ID, main.Position, strings.Join(fields, ", ")).
			WithFix("Make the two agree.")
	}
	for _, invariant := range other.own.Invariants {
		if known.Authority == topology.External && !slices.Contains(known.Invariants, invariant) {
			known.Invariants = append(known.Invariants, invariant)
		} else if v := topology.CheckInvariants(main.ID.Kind, known.Stream(), []topology.Invariant{invariant}); v != nil {
			c.report(finding.Code(topology.CodeInvariant), other.entry.Key("invariants"), "As declared at %s, %s.", main.Position, v.Cause).
				WithFix("Have its owner change the config, or remove the invariant.")
		}
	}
}

// checkOriginsAreNames catches a mirror or source that gives an entry's key, as all other references do.
// The server would accept it, and copy nothing.
func (c *compiler) checkOriginsAreNames(o *object, declared map[topology.ID][]*object) {
	if o.Authority == topology.External || !o.ID.IsStream() {
		return
	}
	prefix := topology.ID{Kind: o.ID.Kind}.Stream() // A bucket's origins are buckets, named with or without it.
	for _, origin := range append(slices.Clone(o.config.Get("sources").Items()), o.config.Get("mirror")) {
		name := origin.Get("name")
		if name == nil || origin.Get("external").IsSet() || origin.Get("domain").IsSet() || declared[topology.StreamID(prefix+strings.TrimPrefix(c.bindOpen(name.Text()), prefix))] != nil {
			continue
		}
		for _, s := range sections[:len(sections)-1] {
			if meant := o.unit.entries[s.kind][name.Text()]; meant != nil && meant != o && meant.unbound == nil && (prefix == "" || s.kind == o.ID.Kind) {
				c.report(finding.StreamReference, name, "%q is the key of %s, but an origin is given by its name on the server.", name.Text(), meant.ID).
					WithFix("Write %s. If another is meant, declare it with authority: external.", strings.TrimPrefix(meant.ID.Stream(), prefix))
			}
		}
	}
}

// checkConsumerAlone checks a consumer whose stream is not known.
func (c *compiler) checkConsumerAlone(o *object) {
	o.ID = topology.ID{Kind: topology.KindConsumer, Name: o.own.Consumer().DurableName}
	c.reportProblems(o, topology.CheckConsumer(o.own.Consumer(), nil))
}

func (c *compiler) reportProblems(o *object, problems []topology.Problem) {
	for _, p := range problems {
		if !p.Excused(o.own) {
			c.reportProblem(o, p.For(o.ID.Kind), nil)
		}
	}
}

func (c *compiler) reportProblem(o *object, p topology.Problem, other *object) {
	if f := c.locate(o, p, other); p.Code == topology.CodeFilterStream {
		c.reportUnstored(o, f, c.typoSeverity(o))
	} else {
		c.log.Add(f)
	}
}

// locate gives a problem its position. It returns nil for one that may only follow from a mistake that is already reported.
func (c *compiler) locate(o *object, p topology.Problem, other *object) *finding.Finding {
	betweenObjects := other != nil || p.Code == topology.CodeFilterStream || p.Code == topology.CodeConsumerStream || p.Code == topology.CodeWorkqueue
	switch {
	case c.log.Full(), o.unbound != nil, slices.Contains(o.bad, p.Path[0]), slices.Contains(o.bad, "bucket") && p.Field == "subjects":
		return nil
	case betweenObjects && (o.incomplete || other != nil && other.incomplete || o.stream != nil && o.stream.incomplete):
		return nil
	}
	fallback, fix := o.key, p.Fix
	if generated := p.Field == "subjects" || strings.HasPrefix(p.Field, "filter_subject"); generated && o.config.Get(p.Field) == nil && o.channels != nil {
		fallback, fix = o.entry.Key("channels"), fix+" They are generated from channels, with * for a parameter; config can give narrower ones."
		if p.Code == topology.CodeSubject {
			fix += " So can an enum on the parameter."
		}
	} else if p.Code == topology.CodeInvariant {
		fallback = o.entry.Key("invariants")
	}
	at, written := deepest(o.config, cmp.Or(fallback, o.key), p.Path)
	if name, ok := c.substituted[written.Position()]; ok {
		c.substituted[at.Position()] = name
	}
	text := p.AsWritten(written.Text()).Text()
	if other != nil && other != o {
		text += "; see " + other.ID.String() + " at " + other.Position.String()
	}
	return finding.New(finding.Code(p.Code), at.Position(), "In %s, %s.", o.ID, text).WithFix("%s", fix)
}

// deepest returns the last place on a path of keys and indexes that is written under n, or else fallback. Value
// is what stands at the end of the path, if all of it is written.
func deepest(n, fallback *node, path []string) (at, value *node) {
	for _, step := range path {
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(n.Items()) {
			n = n.Items()[i]
			fallback = n
		} else if key := n.Key(step); key != nil {
			n, fallback = n.Get(step), key
		} else {
			return fallback, nil
		}
	}
	return fallback, n
}

// releaseUnselected comes last, so that a contract is checked, and its invariants applied, alike whoever compiles it.
func (c *compiler) releaseUnselected() {
	for _, u := range c.units {
		for _, o := range u.objectList {
			if !o.Selected && o.Definition == o.own {
				o.own.Authority, o.own.CreatedBy, o.own.Seeds, o.own.Schema = topology.External, "", nil, nil
				o.own.RenamedFrom = ""
			}
		}
	}
}
