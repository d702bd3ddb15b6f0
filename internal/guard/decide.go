package guard

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// AnyCost approves a row whatever it costs. Nothing else approves an Unknown cost.
const AnyCost = -1

// Approvals is what the user has accepted.
type Approvals struct {
	// Tokens maps a token to the most messages that may be lost, or to AnyCost.
	Tokens map[string]int64
	// Migrations is the same for migrations, which nothing else approves.
	Migrations map[string]int64
	// Standing holds the rules that pass a row without a token.
	Standing []Allowance
	// Destroy approves every deletion that was reviewed, and nothing else.
	Destroy bool
}

// Row is what the decision needs of a plan's row.
type Row struct {
	Verdict verdict.Verdict
	Action  topology.Action
	// Digest identifies the change: its target, the object as it is, what it becomes, and its guards.
	Digest string
	// Guards names the guards of a destroy's row, which its digest leaves out: one goes away when another topology
	// is destroyed first.
	Guards []string `json:",omitempty"`
	// Resumes is set on a migration that was approved when it began. Finishing it, or rolling it back, needs no more.
	Resumes bool `json:",omitempty"`
	// Needs holds the guards themselves, which the digest or Guards stands for between plan and apply.
	Needs []Raised `json:"-"`
}

func (r Row) migrates() bool {
	return r.Verdict == verdict.MigrationRequired && r.Action == topology.Migrate
}

// covers reports whether a fresh row does no more than the reviewed one.
func (r Row) covers(fresh Row) bool {
	return r.Verdict == fresh.Verdict && r.Action == fresh.Action && r.Digest == fresh.Digest &&
		!slices.ContainsFunc(fresh.Guards, func(guard string) bool { return !slices.Contains(r.Guards, guard) })
}

// Review holds the rows of one plan. External objects have none.
type Review map[topology.ID]Row

// Token returns what approves a guarded row. Terraform turns every string into Unicode's form C.
func Token(id topology.ID, digest string) string { return norm.NFC.String(id.String()) + "@" + digest }

// TokenID returns the id in a token. It also takes an id alone.
func TokenID(token string) (topology.ID, error) {
	if at := strings.LastIndexByte(token, '@'); at >= 0 {
		token = token[:at]
	}
	return topology.ParseID(token)
}

// Limit returns the most messages that a guarded row may lose, and whether it is approved at all.
func (a Approvals) Limit(id topology.ID, row Row) (limit int64, approved bool) {
	if a.Destroy {
		return AnyCost, row.Action == topology.Delete
	}
	tokens := a.Tokens
	if row.Action == topology.Migrate {
		tokens = a.Migrations
	}
	limit, approved = tokens[Token(id, row.Digest)]
	return limit, approved
}

// Within reports whether an approved limit allows a cost.
func Within(cost Cost, limit int64) bool {
	if limit == AnyCost {
		return cost != Cost{}
	}
	return cost.counted && limit >= 0 && cost.messages <= uint64(limit)
}

// Pass reports whether a row that writes may be written at a loss.
func (a Approvals) Pass(id topology.ID, row Row, loss Loss) bool {
	limit, approved := a.Limit(id, row)
	if row.migrates() {
		return len(loss.Obstacles) == 0 && (row.Resumes || approved && Within(loss.Total(), limit))
	}
	return row.Verdict.Writes() && len(loss.Obstacles) == 0 &&
		(row.Verdict != verdict.GuardRequired || approved && Within(loss.Total(), limit) || a.AllowsAt(id, row, loss))
}

// Decision says whether an apply goes ahead. With any stale or refused row, nothing may be written.
type Decision struct {
	// Stale rows are not as the user reviewed them, and Refused ones may not be written.
	Stale, Refused []topology.ID
	// permitted is nil unless the apply goes ahead. Only Decide sets it.
	permitted Review
}

// Decide is the one place that allows writing. It takes the rows that the user reviewed, the rows as they are now,
// what those would cost now, and the approvals.
func Decide(reviewed, fresh Review, losses map[topology.ID]Loss, approvals Approvals) Decision {
	var d Decision
	permitted := Review{}
	for id, row := range fresh {
		switch shown, listed := reviewed[id]; {
		case row.Verdict.Skips() && (!listed || shown.Action == topology.Delete):
			// A destroy lists only its deletions, and an object that is gone already needs none.
		case row.Verdict.Refuses() && !row.migrates():
			// Its own reasons say more than that it differs from the review.
			d.Refused = append(d.Refused, id)
		case !shown.covers(row):
			d.Stale = append(d.Stale, id)
		case row.Verdict.Skips():
		case approvals.Pass(id, row, losses[id]):
			permitted[id] = row
		default:
			d.Refused = append(d.Refused, id)
		}
	}
	slices.SortFunc(d.Stale, topology.ID.Compare)
	slices.SortFunc(d.Refused, topology.ID.Compare)
	if len(d.Stale)+len(d.Refused) == 0 {
		d.permitted = permitted
	}
	return d
}

// Proceeds reports whether the apply goes ahead.
func (d Decision) Proceeds() bool { return d.permitted != nil }

// Permits reports whether a write belongs to a row that goes ahead. Such a row may take several steps, but only a
// deletion may delete, and only a migration migrate.
func (d Decision) Permits(id topology.ID, action topology.Action) bool {
	row, permitted := d.permitted[id]
	return permitted && (action == topology.Delete) == (row.Action == topology.Delete) && (action != topology.Migrate || row.migrates())
}
