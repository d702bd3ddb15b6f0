package topology

// Filters returns the filter of the subjects that a valid transform applies to, and one that matches
// whatever it can make of them.
func (t Transform) Filters() (in, out string) { return t.source(), t.output() }
