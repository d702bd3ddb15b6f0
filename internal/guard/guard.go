// Package guard owns the answer to "may this be written?": which changes need an approval, what they cost, and the one
// decision that apply cannot do without. It is pure; package count does the reads.
package guard

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Kind names the consequence that an approval accepts. The names are public.
type Kind string

// The kinds.
const (
	Deletion          Kind = "delete"
	Recreate          Kind = "recreate"
	KeyOverwrite      Kind = "key-overwrite"
	SubjectRemoval    Kind = "subject-removal"
	RetentionChange   Kind = "retention-change"
	ReplicaChange     Kind = "replica-change"
	LimitReduction    Kind = "limit-reduction"
	TTLEnforcement    Kind = "ttl-enforcement"
	ArtifactCap       Kind = "artifact-cap"
	ContractHardening Kind = "contract-hardening"
	SourceChange      Kind = "source-change"
	DeliveryChange    Kind = "delivery-change"
	OneWay            Kind = "one-way"
)

// Guard is one row of the Table.
type Guard struct {
	// Code is the guard's public reason code.
	Code string
	Kind Kind

	// A guard on the object itself is raised When that holds and, if it names Fields, one of them changes.
	Fields []*topology.Field
	When   func(Change) bool
	// A guard between a stream and one of its readers is raised once for each of its Links.
	Links func(Change, Estate) []Link
	// Starves is set where the reader of each link can go without messages, or get some twice. The guard that is
	// Downstream comes after those in the Table, and is raised for whoever reads such a reader in turn.
	Starves, Downstream bool

	// Risk says what is read and how the cost is counted; nil where no stored message is at stake.
	Risk *Risk
	// Precondition must hold at apply, whatever is approved.
	Precondition *Precondition
	// Afterwards is what apply proves once every write is done.
	Afterwards Proof
	// Stops says what no longer flows afterwards, if anything.
	Stops Stoppage
	// Effect says what the change does, as a clause without values or counts. {stream} and {reader} stand for the link's ends.
	Effect string
}

// Link is a stream, and a consumer or copy that reads it.
type Link struct {
	Stream string
	Reader topology.ID
}

// Raised is a guard that a change needs. Its link is zero for a guard on the object itself.
type Raised struct {
	*Guard
	Link
}

// Precondition is a state of the broker without which a change is not made.
type Precondition struct {
	// Unmet returns the sentences that say what is in the way, or nothing.
	Unmet func(Facts) string
	// Passing is set where an earlier write of the same apply can leave it unmet for a moment.
	Passing bool
	// Notice tells the reader of a plan about the check.
	Notice string
}

// Stoppage is what a change does to messages that are yet to come, which no count covers.
type Stoppage string

// The stoppages.
const (
	Publishes  Stoppage = "publishes can be refused"
	Deliveries Stoppage = "readers can miss new messages"
)

// Proof is a check that only a write can make.
type Proof string

// ExpiryProof writes a canary, and sees it go.
const ExpiryProof Proof = "Plan writes no canary, and a config cannot prove that keys expire; apply writes one on a reserved key."

// OnObject returns the guards that a change needs for what it does to its own object.
func OnObject(c Change) (raised []Raised) {
	for _, g := range Table {
		if g.Links == nil && (g.Fields == nil || c.Action == topology.Update && c.Alters(g.Fields...)) && g.When(c) {
			raised = append(raised, Raised{Guard: g})
		}
	}
	return raised
}

// OnEstate returns the guards that a change needs for what it does between streams and their readers.
func OnEstate(c Change, estate Estate) (raised []Raised) {
	seen := map[Raised]bool{}
	var starved []Link
	for _, g := range Table {
		if g.Links == nil {
			continue
		}
		links := g.Links(c, estate)
		if g.Starves {
			starved = append(starved, links...)
		}
		if g.Downstream {
			links = readersOfStarved(starved, estate)
		}
		for _, link := range links {
			if r := (Raised{Guard: g, Link: link}); !seen[r] {
				seen[r], raised = true, append(raised, r)
			}
		}
	}
	return raised
}
