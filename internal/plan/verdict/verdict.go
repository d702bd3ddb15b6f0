// Package verdict names what a row of a plan means for apply. The names are public.
package verdict

// Verdict is what a row means for apply.
type Verdict string

// The verdicts.
const (
	InSync            Verdict = "in-sync"
	Create            Verdict = "create"
	Update            Verdict = "update"
	GuardRequired     Verdict = "guard-required"
	MigrationRequired Verdict = "migration-required"
	Blocked           Verdict = "blocked"
	Unobserved        Verdict = "unobserved"
	ExternalDrift     Verdict = "external-drift"
	Held              Verdict = "held"
	Release           Verdict = "release"
)

// All lists every verdict, in the order that reports use.
var All = []Verdict{InSync, Create, Update, GuardRequired, MigrationRequired, Blocked, Unobserved, ExternalDrift, Held, Release}

// Writes reports whether apply writes such a row, given approval where it needs one.
func (v Verdict) Writes() bool { return v == Create || v == Update || v == GuardRequired }

// Skips reports whether apply passes such a row over.
func (v Verdict) Skips() bool { return v == InSync || v == ExternalDrift || v == Held || v == Release }

// Refuses reports whether such a row stops an apply, whatever is approved. So does a verdict that is not one of All.
func (v Verdict) Refuses() bool { return !v.Writes() && !v.Skips() }
