package plan

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// rule judges a change to one field. It applies when its test holds, or always if it has none, and
// every rule that applies counts. With no guard and no refusal, it says that the change is safe.
type rule[C any] struct {
	field string
	when  func(C) bool
	guard Guard
	// refuse is Blocked or MigrationRequired; then text follows the field's name.
	refuse     verdict.Verdict
	text, next string
}

func (p *Plan) classify(row *Row) {
	if have, want := row.streams(); have != nil {
		classifyBy(streamRules, row, streamChange{row: row, have: have, want: want, server: p.server})
		return
	}
	have, want := row.consumers()
	classifyBy(consumerRules, row, consumerChange{
		have: have, want: want, seen: p.Observation.Consumer(row.ID),
		streamNow: p.Observation.Stream(row.ID.Parent).Stream(), stream: p.resultingStream(row.ID.Parent),
	})
}

func classifyBy[C any](rules []rule[C], row *Row, change C) {
	for f := range row.Want.Table().In(row.Changed) {
		ruled := false
		for _, r := range rules {
			if r.field != f.Name || r.when != nil && !r.when(change) {
				continue
			}
			ruled = true
			if r.refuse != "" {
				refuseField(row, f, r.refuse, r.text, r.next)
			} else if r.guard.Kind != "" {
				row.guard(r.guard)
			}
		}
		switch {
		case f.Effect == topology.InPlace:
		case f.Effect == topology.Fixed:
			refuseField(row, f, verdict.MigrationRequired, "is fixed at creation", "")
		case f.Effect == topology.OneWay && f.IsZero(row.Want):
			refuseField(row, f, verdict.MigrationRequired, "cannot be turned off", "")
		case f.Effect == topology.OneWay:
			row.guard(Guard{Kind: OneWay, Effect: row.FieldName(f) + " can never be turned off again"})
		case !ruled:
			refuseField(row, f, verdict.MigrationRequired, "has no rule that proves this change safe", "")
		}
	}
}

func refuseField(row *Row, f *topology.Field, v verdict.Verdict, text, next string) {
	if next == "" {
		next = migrateStream
		if row.ID.Kind == topology.KindConsumer {
			next = migrateConsumer
		}
	}
	row.refuse(v, Reason{Text: row.FieldName(f) + " " + text, Next: next, Field: f})
}

const (
	migrateStream = "Declare the value that it has now, or move to a successor: declare one under a new name that sources from this one, " +
		"hand it the subjects, then retire this one. The Migrations guide has the steps; hold lets the other rows apply meanwhile."
	migrateConsumer = "Declare the value that it has now, or declare a successor under a new name, move the application to it, " +
		"then retire this one. The Migrations guide has the steps; hold lets the other rows apply meanwhile."
)

// Tighter reports whether a limit shrinks. Zero and -1 are unlimited, so moving from them to any limit is a cut.
func Tighter[N ~int64](have, want N) bool { return want > 0 && (have <= 0 || want < have) }
