package topology

import (
	"slices"
	"strconv"

	"github.com/sourcegraph/conc/iter"
)

// StoringFields names the fields that decide which subjects a stream stores.
var StoringFields = []string{"subjects", "sources", "mirror", "subject_transform"}

// ObjectProblem is a problem of one object of a topology.
type ObjectProblem struct {
	// Object is at fault. Other is the object that it clashes with, or nil.
	Object, Other *Object
	Problem
}

// Check runs every rule that needs no broker, on each object and between them, and returns the problems
// that are not excused, in the option names of stores. The objects must be sorted.
func (d *Definitions) Check() []ObjectProblem {
	c := topologyCheck{found: slices.Concat(iter.Map(d.Objects, func(o **Object) []ObjectProblem { return d.checkObject(*o) })...)}
	var streams []*Object
	consumers := map[string][]*Object{}
	for _, o := range d.Objects {
		if o.Stream() != nil {
			streams = append(streams, o)
		} else {
			consumers[o.ID.Parent] = append(consumers[o.ID.Parent], o)
		}
	}
	c.checkStreams(streams)
	for _, o := range streams {
		own := consumers[o.ID.Stream()]
		c.reportClashes(own, CheckWorkqueue(o.Stream(), configsOf(own, (*Object).Consumer)))
		if limit := o.Stream().MaxConsumers; limit > 0 && int64(len(own)) > limit {
			var ps problems
			ps.addField(CodeConsumerStream, RefusedOnWrite, at("max_consumers"), "max_consumers is below the number of consumers declared on the stream",
				strconv.FormatInt(limit, 10), "Raise it.")
			c.report(o, ps)
		}
	}
	return c.found
}

func (d *Definitions) checkObject(o *Object) []ObjectProblem {
	var c topologyCheck
	c.report(o, CheckVersion(o.Config, d.MinimumServer))
	if s := o.Stream(); s != nil {
		c.report(o, CheckStream(s))
		c.report(o, o.invariantProblems())
	} else {
		c.checkConsumer(o, d.Backing(o.ID.Parent))
	}
	return c.found
}

type topologyCheck struct {
	found []ObjectProblem
}

func (c *topologyCheck) report(o *Object, ps []Problem) {
	for _, p := range ps {
		if !p.Excused(o) {
			c.found = append(c.found, ObjectProblem{Object: o, Problem: p.For(o.ID.Kind)})
		}
	}
}

func (c *topologyCheck) reportClashes(among []*Object, found []Clash) {
	for _, clash := range found {
		if o := among[clash.Index]; !clash.Excused(o) {
			c.found = append(c.found, ObjectProblem{o, among[clash.Other], clash.For(o.ID.Kind)})
		}
	}
}

func (c *topologyCheck) checkConsumer(o, stream *Object) {
	if stream == nil {
		c.report(o, CheckConsumer(o.Consumer(), nil))
		return
	}
	found := CheckConsumer(o.Consumer(), stream.Stream())
	// What another owner sets on the stream is not known here; the planner checks against the live stream.
	if stream.Ignore != 0 {
		unknown := func(fields ...string) bool { return stream.Ignore&StreamTable.Set(fields...) != 0 }
		found = slices.DeleteFunc(found, func(p Problem) bool {
			return p.Code == CodeFilterStream && unknown(StoringFields...) ||
				p.Code == CodeConsumerStream && unknown(p.Field)
		})
	}
	c.report(o, found)
}

func (c *topologyCheck) checkStreams(streams []*Object) {
	configs := configsOf(streams, (*Object).Stream)
	c.reportClashes(streams, CheckCycles(configs))
	c.reportClashes(streams, CheckOverlaps(configs))
}

func configsOf[C any](objects []*Object, config func(*Object) C) []C {
	configs := make([]C, len(objects))
	for i, o := range objects {
		configs[i] = config(o)
	}
	return configs
}
