package contract

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
)

// knownStreams leaves out the streams whose subjects another owner sets, so that as origins they may hold any.
func knownStreams(d *topology.Definitions, entries map[*topology.Object]*object) *flow.Graph {
	var streams []*topology.Stream
	for _, o := range d.Objects {
		if s := o.Stream(); s != nil && entries[o].knows(topology.StoringFields...) {
			streams = append(streams, s)
		}
	}
	return flow.New(streams)
}

// storedBy returns the subjects that a stream stores. It follows origins only while none of them can have a mistake.
func (c *compiler) storedBy(o *object) []string {
	stream := o.Definition.Stream()
	switch {
	case o.stored != nil:
	case len(stream.Origins()) == 0 || c.log.Errors() > 0:
		o.stored = stream.Stored()
	default:
		o.stored = o.unit.streams().Stored(stream.Name)
	}
	return o.stored
}

// checkFiltersOnCopy warns of a filter that the consumer's stream could store, but that no origin brings.
func (c *compiler) checkFiltersOnCopy(o *object) {
	if o.stream == nil || o.Definition != o.own || c.log.Errors() > 0 {
		return
	}
	consumer, stream := o.own.Consumer(), o.stream.Definition.Stream()
	if len(stream.Origins()) == 0 || !o.stream.knows(topology.StoringFields...) || topology.CheckFilters(consumer, stream.Name, stream.Stored()) != nil {
		return
	}
	for _, p := range topology.CheckFilters(consumer, stream.Name, c.storedBy(o.stream)) {
		if !p.Excused(o.own) {
			c.reportUnstored(o, c.locate(o, p, nil), finding.Warning)
		}
	}
}

// typoSeverity is for a consumer of a subject that its stream does not store. Offline, a typo looks like a subject that
// was dropped while its backlog drains. The planner can tell them apart, and a stream's owner cannot edit another's
// contract, so only Check refuses it, and only where one contract declares both.
func (c *compiler) typoSeverity(consumer *object) finding.Severity {
	if c.options.checking && consumer.stream.Definition.Contract == consumer.unit.ID {
		return finding.Error
	}
	return finding.Warning
}

// reportUnstored adds such a finding, which may be nil, unless the consumer's entry says that it is draining.
func (c *compiler) reportUnstored(consumer *object, f *finding.Finding, severity finding.Severity) {
	if f == nil || consumer.entry.Get("draining").True() {
		return
	}
	needs := ""
	if consumer.unit.Profile == Draft {
		needs = ", which needs version " + string(V1)
	}
	c.log.Add(f.As(severity).WithFix("%s If the subject was dropped and its backlog is still being read, give the consumer draining: true%s.", f.Fix, needs))
}
