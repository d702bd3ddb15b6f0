package conservation_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// firstName returns the name under which the test knows a stream or consumer. A migration's copy stands in for its original.
func firstName(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(name, procedure.CopyPrefix), renamedSuffix)
}

func firstID(id topology.ID) topology.ID {
	id.Parent, id.Name = firstName(id.Parent), firstName(id.Name)
	return id
}

// migratedRows returns the rows whose migration an apply began.
func migratedRows(outcome *plan.Outcome) []*plan.Row {
	return outcome.Plan.Where(func(row *plan.Row) bool { return outcome.Migrated[row.ID].Kind != "" })
}

// statedCauses are what a plan cannot know beforehand, and for which a migration may be undone.
var statedCauses = []string{reason.WouldRepeat.Code, reason.LossGrew.Code, reason.MessageDoesNotFit.Code, reason.CopyStalled.Code}

// undoneForCause reports whether all that failed in an apply is migrations that were undone for a stated cause.
func undoneForCause(outcome *plan.Outcome) bool {
	return len(outcome.Failed) > 0 && !slices.ContainsFunc(sortedIDs(outcome.Failed), func(id topology.ID) bool {
		return outcome.Migrated[id].Ending != procedure.Undone || !slices.Contains(statedCauses, outcome.Failed[id].Code)
	})
}

// followMigrations forgets what was read of the streams that were made again, and prepares for what the plan foretold.
func (s *site) followMigrations(outcome *plan.Outcome) {
	for _, row := range migratedRows(outcome) {
		if outcome.Migrated[row.ID].Ending != procedure.Finished {
			continue
		}
		if clear(s.messages); row.ID.IsStream() {
			s.vanished[row.ID.Stream()] = time.Now()
		}
		for id, r := range s.readers {
			if former := row.Migration.Former; (id == former || former.IsStream() && id.Parent == former.Stream()) && foretellsRedelivery(outcome, row) {
				r.expectRedelivery()
			}
			if former := row.Migration.Former; former.IsStream() && former != row.ID && id.Parent == former.Stream() {
				r.readdress(former.Stream(), row.ID.Stream())
			}
		}
	}
}

// traces returns what migrations have left in the account, and what a new plan would still do about their objects.
func (s *site) traces(ctx context.Context, outcome *plan.Outcome) (traces []string) {
	if len(outcome.Migrated) == 0 {
		return nil
	}
	marks := []string{"NATSCONTRACT_", topology.MigrationKey, procedure.Forever.Format(time.RFC3339), fmt.Sprintf(`"max_expires":%d,`, procedure.ShortestPull)}
	for config := range strings.Lines(s.configs()) {
		if slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(config, mark) }) {
			traces = append(traces, config)
		}
	}
	if !outcome.Succeeded() {
		return traces
	}
	request := plan.Request{Definitions: s.estate.definitions(), Memory: s.memory}
	next := must(preview.Begin(s.provider.Reader(), preview.Options{Timeout: requestTimeout}, request).Plan(ctx, request))
	for _, row := range next.Where(func(r *plan.Row) bool { return r.IsWork() || r.Remade || r.UnderWay }) {
		traces = append(traces, fmt.Sprintf("the next plan has %s %s %v, made again: %t", row.ID, row.Verdict, row.Reasons, row.Remade))
	}
	return traces
}

// judgeMigrations counts an apply's migrations, and fails one that left a trace or moved a message.
func (r result) judgeMigrations(c change, st step, earlier []change, how string) {
	for _, row := range migratedRows(st.outcome) {
		ended := st.outcome.Migrated[row.ID]
		r.totals[strings.TrimSpace(fmt.Sprintf("migrations%s by %s %s %s", how, ended.Kind, ended.Ending, st.outcome.Failed[row.ID].Code))]++
		if ended.Ending == procedure.Finished {
			r.totals["migrations finished"]++
			if row.Migration.Former != row.ID {
				r.totals["migrations finished that renamed a "+string(row.ID.Kind)]++
			}
		} else if st.outcome.Failed[row.ID].Code != reason.WouldRepeat.Code {
			r.undone[fmt.Sprint(c, ": ", report.Failure(st.outcome, report.AllValues).Detail)] = true
		}
		if id := row.Migration.Former; id.IsStream() {
			if moved := st.after[id].movedSince(st.before[id]); moved != "" {
				r.fail(c, st, earlier, "a migration changed sequences or timestamps", fmt.Sprint(id, ": ", moved))
			}
		}
	}
	if len(st.traces) > 0 {
		r.fail(c, st, earlier, "a migration left something behind", strings.Join(st.traces, "\n  "))
	}
}

// movedSince describes the first message that is not where and as it was. One that is gone is for harmsOf to find.
func (h holding) movedSince(before holding) string {
	if h.last < before.last {
		return fmt.Sprintf("the last sequence went from %d to %d", before.last, h.last)
	}
	for _, sequence := range slices.Sorted(maps.Keys(h.stamped)) {
		if now, was := h.stamped[sequence], before.stamped[sequence]; now != was && (sequence <= before.last || before.tags[now.tag] > 0) {
			return fmt.Sprintf("sequence %d held %v, and holds %v", sequence, was, now)
		}
	}
	return ""
}

// sameMigrations reports whether two applies of one change ended alike. Whether a migration is undone can depend on timing.
func sameMigrations(one, other step) bool {
	return maps.EqualFunc(one.outcome.Migrated, other.outcome.Migrated, func(a, b procedure.Result) bool { return a.Ending == b.Ending })
}
