package plan

// Pin returns the target that an apply of this plan is pinned to.
func (p *Plan) Pin() *Pin { return new(p.Request.Memory.Target.updated(p.Snapshot.Target)) }
