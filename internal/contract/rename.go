package contract

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// readFormerName reads renamedFrom, once the object has its id.
func (c *compiler) readFormerName(o *object, s section) {
	written := o.entry.Get("renamedFrom")
	if written == nil || o.unit.invalid[written] || o.Authority == topology.External {
		return
	}
	before := c.log.Errors()
	former := topology.ID{Kind: s.kind, Name: c.bind(o, written)}
	switch problems := topology.CheckName(former, "renamedFrom"); {
	case c.log.Errors() > before, o.unbound != nil:
	case len(problems) > 0:
		c.report(finding.Code(topology.CodeName), written, "In %s, %s.", o.ID, problems[0].Text()).WithFix("Write the name that it has on the server.")
	case former.Name != o.ID.Name:
		o.own.RenamedFrom = former.Name
	case !o.namedByEnvironment(s):
		c.report(finding.RenameConflict, written, "%s is renamed from its own name.", o.ID).
			WithFix("Write the old name here, and the new one as the entry's key or as %s in config.", s.nameField)
	}
}

// namedByEnvironment reports whether any environment names the object, which lets a rename reach one at a time.
func (o *object) namedByEnvironment(s section) bool {
	for _, environment := range o.unit.profile.Get("environments").Entries() {
		if environment.Get(s.key, o.Key, s.nameField) != nil || environment.Get(s.key, o.Key, "name") != nil {
			return true
		}
	}
	return false
}

// checkFormerNames requires that nothing else counts on a name which a migration deletes.
func (c *compiler) checkFormerNames(d *deployment) {
	renamed := map[topology.ID]*object{}
	for _, o := range d.objects {
		former, isRenamed := o.own.Former()
		if !isRenamed {
			continue
		}
		written, id := o.entry.Get("renamedFrom"), serverID(former)
		switch declared, other := d.entries[id], renamed[id]; {
		case declared != nil:
			c.report(finding.RenameConflict, written, "The rename to %s deletes %s, which is still declared at %s.", o.ID, former, declared[0].Position).
				WithFix("Remove that entry, or give it the new name if it is external. To use the old name again after the rename, remove renamedFrom.")
		case other != nil:
			c.report(finding.RenameConflict, written, "%s is already renamed to %s, at %s.", former, other.ID, other.Position).WithFix("Keep one renamedFrom.")
		default:
			renamed[id] = o
		}
	}
}
