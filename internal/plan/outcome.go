package plan

import "github.com/natscontract/terraform-provider-natscontract/internal/topology"

// Outcome is what became of an apply.
type Outcome struct {
	// Plan was made afresh at the barrier, and Costs counted there.
	Plan  *Plan
	Costs map[topology.ID]Cost

	// Moved rows were not as the user saw them, and Refused ones may not be written. With any of either, nothing was.
	Moved    []topology.ID
	Refused  []*Row
	ReadOnly bool

	// Written holds the writes that the server accepted, and Begun the rows that got the first of two.
	Written map[topology.ID]Written
	Begun   []topology.ID
	// Failed says, in our words, what went wrong with a row. One that is also written was not seen to take effect.
	Failed map[topology.ID]string
	// Unproven holds sentences about checks that could not be completed.
	Unproven []string
}

// Started reports whether the apply got past its barrier and guards.
func (o *Outcome) Started() bool { return len(o.Moved) == 0 && len(o.Refused) == 0 }

// Succeeded reports whether everything planned is in effect.
func (o *Outcome) Succeeded() bool { return o.Started() && len(o.Failed) == 0 }
