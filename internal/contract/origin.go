package contract

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// This file resolves each mirror or source that is written {contract: ID, stream: KEY}.

// originReference is such a mirror or source.
type originReference struct {
	// field is mirror or sources, and index the position among the latter.
	field  string
	index  int
	at     *node
	origin *object
}

// withoutReferences returns a config in which a stand-in name replaces each reference: the origin may not have been read yet.
func withoutReferences(config *node) (*node, []*originReference) {
	var references []*originReference
	strip := func(field string, index int, origin *node) *node {
		if origin.Key("contract") == nil && origin.Key("stream") == nil {
			return origin
		}
		references = append(references, &originReference{field: field, index: index, at: origin})
		return origin.Rewrite(func(key, value *node) *node {
			if key.Text() == "contract" || key.Text() == "stream" {
				return nil
			}
			return value
		}).With("name", document.TextAt(origin, "_referenced_"+strconv.Itoa(index)))
	}
	return config.Rewrite(func(key, value *node) *node {
		switch index := -1; {
		case key.Text() == "mirror":
			return strip("mirror", 0, value)
		case key.Text() == "sources" && value.Kind() == document.List:
			return value.Rewrite(func(_, source *node) *node {
				index++
				return strip("sources", index, source)
			})
		}
		return value
	}), references
}

func (c *compiler) resolveOrigins(u *unit) {
	for _, o := range u.objectList {
		for _, r := range o.references {
			if r.origin = c.findOrigin(o, r); r.origin == nil {
				o.bad, o.incomplete = append(o.bad, r.field), true
				continue
			}
			o.unbound = cmp.Or(o.unbound, r.origin.unbound)
			c.nameOrigin(o, r)
		}
	}
	u.objectList = slices.DeleteFunc(u.objectList, func(o *object) bool {
		if o.unbound != nil {
			u.Objects = slices.DeleteFunc(u.Objects, func(listed *Object) bool { return listed == o.Object })
		}
		return o.unbound != nil
	})
}

func (c *compiler) findOrigin(o *object, r *originReference) *object {
	for _, generated := range []string{"name", "external", "domain"} {
		if r.at.Get(generated).IsSet() {
			c.report(finding.StreamReference, r.at.Key(generated), "%s follows from contract and stream, so it cannot stand beside them.", generated).WithFix("Remove it.")
			return nil
		}
	}
	reference := r.at
	if r.at.Key("contract") == nil {
		reference = r.at.Get("stream")
	}
	if r.at.Get("stream").Text() == "" || reference == r.at && r.at.Get("contract").Text() == "" {
		c.report(finding.StreamReference, r.at, "This origin does not give both a contract and a stream as text.").
			WithFix("Write {contract: ID, stream: KEY}, or {stream: KEY} for one of this contract.")
		return nil
	}
	origin := c.findObject(o.unit, reference, topology.KindStream)
	// A bucket's source that has transforms of its own names a stream.
	if origin != nil && o.ID.Kind == topology.KindBucket && origin.ID.Kind != topology.KindBucket && (r.field == "mirror" || r.at.Get("subject_transforms").Len() == 0) {
		c.report(finding.StreamReference, r.at, "%s copies %s, which is no bucket.", o.ID, origin.ID).
			WithFix("Name a bucket, or make it a source with subject_transforms that lead to %s.", topology.KeySubjects(o.ID.Name))
		return nil
	}
	return origin
}

// nameOrigin replaces the stand-in name, and adds the way to an origin in another binding.
func (c *compiler) nameOrigin(o *object, r *originReference) {
	var external *topology.ExternalOrigin
	if route := c.route(o.Binding, r.origin.Binding); route.Remote() {
		external = &topology.ExternalOrigin{API: route.APIPrefix(), Deliver: route.DeliverPrefix()}
	}
	stream := o.own.Stream()
	if o.bucket == nil {
		source := r.in(stream)
		source.Name, source.External = r.origin.ID.Stream(), external
		return
	}
	source := o.bucket.Mirror
	if r.field == "sources" {
		source = &o.bucket.Sources[r.index]
	}
	source.Name, source.External = r.origin.ID.Stream(), external
	lowered, _, _ := topology.Lower(o.bucket, 0)
	stream.Mirror, stream.Sources = lowered.Mirror, lowered.Sources
}

func (r *originReference) in(s *topology.Stream) *topology.Source {
	if r.field == "mirror" {
		return s.Mirror
	}
	return &s.Sources[r.index]
}

// describeRemoteOrigins runs once every object has its Definition.
func (c *compiler) describeRemoteOrigins(u *unit) {
	for _, o := range u.objectList {
		for _, r := range o.references {
			if r.origin == nil || r.origin.Binding == o.Binding {
				continue
			}
			source, route := *r.in(o.own.Stream()), c.route(o.Binding, r.origin.Binding)
			if o.Definition.RemoteOrigin(source) == nil {
				o.Definition.RemoteOrigins = append(o.Definition.RemoteOrigins, topology.NewRemoteOrigin(r.origin.Definition, r.origin.Binding, route.APIPrefix()))
			}
			if remote := o.Definition.RemoteOrigin(source); source.Consumer != nil {
				declared := c.deployments[r.origin.Binding].Object(topology.ConsumerID(source.Name, source.Consumer.Name))
				if declared != nil && declared.Consumer().AckPolicy == topology.AckFlowControl {
					remote.Consumers = append(remote.Consumers, declared.ID.Name)
				}
			}
			c.cross(&Crossing{Kind: CopyCrossing, Route: route, Contract: u.Contract, Entry: o.Object, Target: r.origin.Definition, Source: source}, r.at)
		}
	}
}

// boundID names an object within the whole bundle.
type boundID struct {
	binding string
	id      topology.ID
}

// remoteReaders returns, for each origin, the streams and stores of other bindings that refer to it.
func (c *compiler) remoteReaders() map[boundID][]topology.RemoteReader {
	readers := map[boundID][]topology.RemoteReader{}
	for _, u := range c.units {
		for _, o := range u.objectList {
			for _, r := range o.references {
				if r.origin != nil && r.origin.Binding != o.Binding {
					origin := boundID{r.origin.Binding, r.origin.ID}
					readers[origin] = slices.Compact(append(readers[origin], topology.RemoteReader{ID: o.ID, Binding: o.Binding, Mirrors: r.field == "mirror"}))
				}
			}
		}
	}
	return readers
}

// describeRemoteReaders tells each origin of them, in a selection too: a migration of it must know.
func (c *compiler) describeRemoteReaders() {
	readers := c.remoteReaders()
	if c.whole != nil {
		readers = c.whole.remoteReaders
	}
	for origin, found := range readers {
		if d := c.deployments[origin.binding]; d != nil && d.Object(origin.id) != nil {
			d.Object(origin.id).RemoteReaders = found
		}
	}
}

// checkReferencedOrigins finds the copies that get nothing, and those that get their own messages back.
func (c *compiler) checkReferencedOrigins(o *object) {
	for _, r := range o.references {
		if c.log.Errors() > 0 || r.origin == nil {
			return
		}
		estate, stored := c.estate(), c.storedBy(r.origin)
		origin, copied := estate.Stream(r.origin.Binding, r.origin.ID.Stream()), estate.Stream(o.Binding, o.ID.Stream())
		if origin == nil || copied == nil {
			continue
		}
		if r.origin.Binding != o.Binding && estate.Loops(origin, copied) {
			c.report(finding.Code(topology.CodeOriginCycle), r.at, "What %s copies from %s comes back there, and is copied again without end.", o.ID, r.origin.ID).
				WithFix("Give each source on the way round a filter_subject that leaves out what the others bring.")
		}
		source := r.in(o.own.Stream())
		// The planner refuses this where it can see the origin.
		if source.External != nil && source.Consumer == nil && origin.ConsumerLimits.MaxAckPending > 0 && cmp.Or(origin.Retention, topology.RetentionLimits) == topology.RetentionLimits {
			c.log.Add(finding.New(finding.OriginUnfed, r.at.Position(), "%s can never connect to %s, at %s: a copy's consumer cannot take its consumer_limits.max_ack_pending.", o.ID, r.origin.ID, r.origin.Position).
				WithFix("Have the origin drop that limit, or copy through a declared consumer.").As(finding.Warning))
		}
		for _, t := range source.Selects() {
			if in, _ := t.Filters(); t.Src != "" && !subject.OverlapsAny(stored, in) {
				c.log.Add(finding.New(finding.OriginUnfed, r.at.Position(), "%s copies %s from %s, at %s, which stores only %s.", o.ID, in, r.origin.ID, r.origin.Position, listed(stored)).
					WithFix("Correct the filter, or have the origin store the subject.").As(finding.Warning))
			}
		}
	}
}
