package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Action is the request that would bring an object into line.
type Action string

// The actions.
const (
	None   Action = ""
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
)

// Reason is why a row is refused, held or drifted. Its text names fields and objects, never values.
type Reason struct {
	// Text is a clause that fits a row's line, and Next the sentences that say what to do.
	Text, Next string
	// Field is the field whose declared value explains the clause, if any.
	Field *topology.Field
}

// Row is the judgment of one object.
type Row struct {
	ID      topology.ID
	Verdict verdict.Verdict
	Action  Action
	Status  live.Status
	// Object is the declaration, the bucket's for a key, and nil for what is no longer declared.
	Object *topology.Object
	// Live is what was seen of a stream, store or consumer.
	Live *live.Object
	topology.Resolution
	// Key is set on the rows of keys.
	Key *KeyChange

	Guards  []Guard
	Reasons []Reason
	// Notes are sentences for a warning. They never affect the verdict.
	Notes []string
	// Managed is set when an earlier apply of this topology left the object in sync.
	Managed bool
	// Remade is set when the object was deleted and created again since then.
	Remade bool
	// NewOwner is set when the write takes the object over from another contract.
	NewOwner bool

	// Digest identifies this change, here and this time. It is set where a row overwrites or needs approval.
	Digest string
	// Approved says that the token is in approvals, and Allowed how many messages may then be lost.
	Approved bool
	Allowed  uint64
}

// External reports whether the object is only compared.
func (r *Row) External() bool { return r.Object != nil && r.Object.Authority == topology.External }

// Writes reports whether apply writes the row, given approval where it needs one.
func (r *Row) Writes() bool {
	return r.Verdict == verdict.Create || r.Verdict == verdict.Update || r.Verdict == verdict.GuardRequired
}

// Refused reports whether the row stops an apply.
func (r *Row) Refused() bool {
	return r.stuck() && !r.External() || r.Verdict == verdict.GuardRequired && !r.Approved
}

// stuck reports whether no approval could get the row applied.
func (r *Row) stuck() bool {
	return r.Verdict == verdict.MigrationRequired || r.Verdict == verdict.Blocked || r.Verdict == verdict.Unobserved
}

// Token is what approves a guarded row; empty on any other.
func (r *Row) Token() string {
	if r.Verdict != verdict.GuardRequired {
		return ""
	}
	return r.ID.String() + "@" + r.Digest
}

// Has reports whether the row is under a guard.
func (r *Row) Has(kind GuardKind) bool {
	return slices.ContainsFunc(r.Guards, func(g Guard) bool { return g.Kind == kind })
}

// FieldName returns the name under which the author writes a field.
func (r *Row) FieldName(f *topology.Field) string { return topology.OptionName(r.ID.Kind, f.Name) }

// FieldNames returns the author's names for a set of fields.
func (r *Row) FieldNames(set topology.FieldSet) []string {
	var names []string
	for f := range topology.NewConfig(r.ID.Kind).Table().In(set) {
		if name := r.FieldName(f); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// severity orders the verdicts that findings can raise a row to.
var severity = map[verdict.Verdict]int{verdict.GuardRequired: 1, verdict.Blocked: 2, verdict.MigrationRequired: 3, verdict.Unobserved: 4, verdict.Held: 5}

func (r *Row) raise(v verdict.Verdict) {
	if severity[v] > severity[r.Verdict] {
		r.Verdict = v
	}
}

func (r *Row) refuse(v verdict.Verdict, reason Reason) {
	r.raise(v)
	if !slices.Contains(r.Reasons, reason) {
		r.Reasons = append(r.Reasons, reason)
	}
}

func (r *Row) block(text, next string) { r.refuse(verdict.Blocked, Reason{Text: text, Next: next}) }

func (r *Row) guard(g Guard) {
	r.raise(verdict.GuardRequired)
	r.Guards = append(r.Guards, g)
}

// unobserved refuses the row because something that it rests on was not seen; what is empty for the object itself.
func (r *Row) unobserved(what string, o live.Status) {
	next := "Plan again once the broker is healthy."
	switch o.State {
	case live.Denied:
		next = "Allow that subject for the provider's user."
	case live.Unvisited:
		next = "Plan again, with a longer observation_timeout if the broker is slow."
	case live.Mismatch:
		next = "Look at the object on the broker, or name it in hold."
	default:
	}
	parts := slices.DeleteFunc([]string{string(o.State), what, o.Reason}, func(s string) bool { return s == "" })
	r.refuse(verdict.Unobserved, Reason{Text: strings.Join(parts, ": "), Next: next})
}

func (r *Row) hold(reason string) {
	r.Verdict, r.Guards, r.Reasons = verdict.Held, nil, []Reason{{Text: reason}}
}

func (r *Row) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Row) streams() (have, want *topology.Stream) {
	have, _ = r.Have.(*topology.Stream)
	want, _ = r.Want.(*topology.Stream)
	return have, want
}

func (r *Row) consumers() (have, want *topology.Consumer) {
	have, _ = r.Have.(*topology.Consumer)
	want, _ = r.Want.(*topology.Consumer)
	return have, want
}

func (r *Row) changes(names ...string) bool {
	return r.Want != nil && r.Changed&r.Want.Table().Set(names...) != 0
}

func (r *Row) changesFilter() bool { return r.changes("filter_subject", "filter_subjects") }

// placesInterest reports whether the write of a consumer decides which messages it wants.
func (r *Row) placesInterest() bool {
	return r.ID.Kind == topology.KindConsumer && (r.Action == Create || r.changesFilter())
}

func list(items []string) string { return strings.Join(items, ", ") }
