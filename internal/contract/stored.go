package contract

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
)

// storedBy returns the subjects that a stream stores. It follows origins only while none of them can have a mistake.
func (c *compiler) storedBy(o *object) []string {
	stream := o.Definition.Stream()
	switch {
	case o.stored != nil:
	case len(stream.Origins()) == 0 || c.log.Errors() > 0:
		o.stored = stream.Stored()
	default:
		o.stored = c.estate().StoredIn(o.Binding, stream.Name)
	}
	return o.stored
}

// checkCopies only warns, since the origin that dropped a subject may be another contract's.
func (c *compiler) checkCopies(d *topology.Definitions, entries map[*topology.Object]*object) {
	if c.log.Errors() > 0 {
		return
	}
	for _, p := range flow.CheckCopies(d, c.estate) {
		c.reportUnstored(entries[p.Object], c.locate(entries[p.Object], p.Problem, nil), finding.Warning)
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
