package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Row is the judgment of one object.
type Row struct {
	// Change is what would bring the object into line, whether or not that may be done.
	guard.Change
	Verdict verdict.Verdict
	// Status is the result of reading the object.
	Status live.Status
	// Object is the declaration, the bucket's for a key, and nil for what is no longer declared.
	Object *topology.Object
	// Live is what was seen of a stream, store or consumer, and Resolution how that compares with its declaration.
	Live       *live.Object
	Resolution topology.Resolution
	// Key is set on the rows of keys.
	Key *KeyChange
	// Migration is set on a migration-required row that can be applied, and UnderWay on one that a migration has in hand.
	Migration *Migration
	UnderWay  bool

	Guards []guard.Raised
	// Reasons explain the verdict. Notes only inform. Obstacles stop an apply but come and go with traffic, so
	// they are no part of the verdict.
	Reasons, Notes, Obstacles []reason.Reason
	// Mark is the owner mark that a write leaves, or none. NewOwner is set when that takes the object over from
	// another contract, and Unmarks when it takes our own off for an application's sake.
	Mark              string
	NewOwner, Unmarks bool
	// Strays is set where all that a write does is to take off a migration's mark.
	Strays bool

	// Digest identifies this change, here and this time. It is set where a row overwrites or needs approval.
	Digest string
	// Approved is set when approvals name the row's token, with a number that can cover its kind of cost, and Allowed
	// when a standing approval is for it. Either way the count at apply decides.
	Approved, Allowed bool

	destroyGuards []string
}

// External reports whether the object is only compared.
func (r *Row) External() bool { return r.Object != nil && r.Object.Authority == topology.External }

// Writes reports whether apply writes the row, given approval where it needs one.
func (r *Row) Writes() bool { return r.Verdict.Writes() || r.Migration != nil }

// Refused reports whether the plan already shows that the row stops an apply.
func (r *Row) Refused() bool {
	return r.Unapprovable() || r.NeedsApproval() && !r.Approved && !r.Allowed
}

// Unapprovable reports whether the row stops an apply, whatever is approved.
func (r *Row) Unapprovable() bool { return r.Verdict.Refuses() && !r.External() && r.Migration == nil }

// NeedsApproval reports whether the row is written only with its token or a standing approval.
func (r *Row) NeedsApproval() bool { return r.Verdict == verdict.GuardRequired || r.Migration != nil }

// IsWork reports whether an apply writes the row, refuses it, or begins or ends the management of its object.
func (r *Row) IsWork() bool {
	if r.External() || r.Verdict == verdict.Release {
		return r.Managed
	}
	return r.Writes() || r.Refused() || r.Verdict == verdict.InSync && !r.Managed
}

// Token is what approves a guarded row or a migration; empty on any other.
func (r *Row) Token() string {
	if !r.NeedsApproval() {
		return ""
	}
	return guard.Token(r.ID, r.Digest)
}

// precedence orders the verdicts that guards and reasons can give a row, from the weakest.
var precedence = []verdict.Verdict{verdict.ExternalDrift, verdict.GuardRequired, verdict.Blocked, verdict.MigrationRequired, verdict.Unobserved, verdict.Held}

func (r *Row) worsen(v verdict.Verdict) {
	if slices.Index(precedence, v) > slices.Index(precedence, r.Verdict) {
		r.Verdict = v
	}
}

func (r *Row) refuse(reasons ...reason.Reason) {
	for _, why := range reasons {
		if r.worsen(why.Verdict); !slices.Contains(r.Reasons, why) {
			r.Reasons = append(r.Reasons, why)
		}
		if why.Verdict != verdict.MigrationRequired {
			r.Migration = nil
		}
	}
}

// refuseFor refuses a row because of a consumer. An ephemeral one may be gone in a moment, so it is only an obstacle.
func (r *Row) refuseFor(consumer *live.Consumer, why reason.Reason) {
	if consumer.Consumer().Durable() {
		r.refuse(why.About(consumer.ID))
	} else {
		r.Obstacles = append(r.Obstacles, why.About(consumer.ID))
	}
}

// refuseInvalid refuses a row whose result the server would not take.
func (r *Row) refuseInvalid(problems ...topology.Problem) {
	for _, problem := range problems {
		// A row that needs a migration and cannot have one has been told enough.
		if problem.Severity != topology.Tolerated && (r.Verdict != verdict.MigrationRequired || r.Migration != nil) {
			problem = problem.For(r.ID.Kind)
			invalid := reason.InvalidConfig.With(problem.Cause).In(r.Resolution.Want.Table().Set(problem.Field))
			invalid.Fix = problem.Fix
			r.refuse(invalid)
		}
	}
}

func (r *Row) raise(guards []guard.Raised) {
	if r.Guards = append(r.Guards, guards...); len(guards) > 0 {
		r.worsen(verdict.GuardRequired)
	}
}

func (r *Row) hold(why reason.Reason) {
	r.Verdict, r.Guards, r.Migration, r.Reasons = verdict.Held, nil, nil, []reason.Reason{why}
}

// writesStream reports whether the row creates or updates a stream or store.
func (r *Row) writesStream() bool { return r.ID.IsStream() && r.Writes() && r.New != nil }

// PlacesInterest reports whether the row writes a consumer, and so decides which messages it wants.
func (r *Row) PlacesInterest() bool {
	return r.Writes() && r.NewConsumer != nil && (r.Action == topology.Create || r.Alters(topology.FilterFields...))
}
