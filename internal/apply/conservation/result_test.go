package conservation_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// result is the judgment of one sequence.
type result struct {
	sequence  sequence
	clustered bool
	// failures holds the full account of each failure, by its class: the change and the symptom.
	failures map[string]string
	totals   map[string]int
	// raised counts approved guards by code, and needless those of them whose change cost nobody anything.
	raised, needless map[string]int
	// undone describes the migrations that did not finish, but for the common case of would-repeat.
	undone map[string]bool
}

// judge compares each change with its twin. Run n made the first n changes, so it is the twin for the next one.
func judge(q sequence, clustered bool, runs [][]step, err error) result {
	r := result{sequence: q, clustered: clustered, failures: map[string]string{}, totals: map[string]int{"sequences": 1}, raised: map[string]int{}, needless: map[string]int{}}
	r.undone = map[string]bool{}
	switch {
	case errors.Is(err, errNotBuilt):
		r.totals["estates refused"]++
	case err != nil:
		r.failures["the sequence could not be played"] = fmt.Sprintf("  %v\n%s  changes: %v", err, q.estate, q.changes)
	default:
		for i, c := range q.changes {
			if i > 0 && !sameMigrations(runs[i+1][i-1], runs[i][i-1]) {
				r.judgeMigrations(c, runs[i+1][i], q.changes[:i], "")
				r.totals["changes not judged, for want of a twin"]++
				continue
			}
			r.judgeChange(c, runs[i+1][i], runs[i][i], q.changes[:i])
		}
		r.judgeTraffic(q.changes[0], runs[busyRun][0], runs[0][0])
	}
	return r
}

func (r result) judgeChange(c change, changed, twin step, earlier []change) {
	outcome := changed.outcome
	fail := func(what, detail string) { r.fail(c, changed, earlier, what, detail) }
	r.totals["changes"]++
	for _, row := range outcome.Plan.Rows {
		if row.Verdict != verdict.InSync {
			r.totals["rows "+string(row.Verdict)]++
		}
		if row.Verdict == verdict.MigrationRequired && row.Migration == nil {
			r.totals["migrations not offered: "+row.Reasons[len(row.Reasons)-1].Code]++
		}
	}
	r.judgeMigrations(c, changed, earlier, "")
	switch {
	case changed.configsChanged || !outcome.Proceeds() && len(outcome.Written) > 0:
		fail("a refused plan wrote", fmt.Sprint(report.Failure(outcome, report.AllValues)))
		return
	case !outcome.Proceeds():
		r.totals["changes refused"]++
		return
	case !outcome.Succeeded() && !c.rejected && !undoneForCause(outcome):
		fail("the apply failed", fmt.Sprint(report.Failure(outcome, report.AllValues)))
		return
	}
	r.totals["changes applied"]++
	if slices.ContainsFunc(slices.Collect(maps.Values(twin.processed)), func(got map[tag]int) bool {
		return len(where(twin.answers, func(t tag) bool { return got[t] > 0 })) > 0
	}) {
		r.totals["changes with readers served"]++
	}
	harms := r.judgeHarms(c, changed, earlier, harmsOf(changed, twin))
	if len(harms) > 0 {
		r.totals["changes that lost or cut something"]++
	}
	for _, row := range approvedRows(outcome) {
		for _, g := range row.Guards {
			r.totals["guards approved"]++
			if r.raised[g.Code]++; len(harms) == 0 {
				r.needless[g.Code]++
				r.totals["guards approved whose change cost nobody anything"]++
			}
		}
	}
}

// judgeTraffic judges the messages that were acknowledged while a change was applied.
func (r result) judgeTraffic(c change, busy, twin step) {
	r.judgeMigrations(c, busy, nil, " under traffic")
	switch {
	case !busy.outcome.Proceeds():
	case !busy.outcome.Succeeded() && !undoneForCause(busy.outcome):
		r.fail(c, busy, nil, "the apply failed under traffic", fmt.Sprint(report.Failure(busy.outcome, report.AllValues)))
	default:
		harms, judged := harmsInFlight(busy, twin)
		r.totals["deliveries of messages acknowledged during an apply"] += judged
		r.judgeHarms(c, busy, nil, harms)
	}
}

// judgeHarms fails each harm that the plan did not name, and returns all that can be judged.
func (r result) judgeHarms(c change, changed step, earlier []change, harms []harm) []harm {
	harms = slices.DeleteFunc(harms, func(h harm) bool {
		stalled := stalledWithoutAChange(changed.estate, h.party.Stream(), changed.outcome.Plan.Observation.Server(), r.clustered)
		if stalled {
			r.totals["harms not judged, behind a copy that was stalled anyway"]++
		}
		// Such a consumer waits between messages for as long as their publishers did, which the test does not outwait.
		paced := changed.estate.after(c).declared[h.party]["replay_policy"] == "original" && h.symptom != processedTwice && h.symptom != inFlightTwice
		if paced {
			r.totals["harms not judged, of a consumer that replays at the original pace"]++
		}
		return stalled || paced
	})
	for _, h := range harms {
		if r.totals["harm: "+string(h.symptom)]++; !named(h, changed) {
			held := changed.probed[topology.IDOfStream(h.party.Stream())].tags
			stored := slices.DeleteFunc(slices.Clone(h.tags), func(t tag) bool { return held[t] == 0 })
			r.fail(c, changed, earlier, string(h.symptom),
				fmt.Sprintf("%s, %d (%d still stored): %v %s", h.party, len(h.tags), len(stored), h.tags[:min(len(h.tags), 6)], changed.answers[h.tags[0]].refusal))
		}
	}
	return harms
}

func (r result) fail(c change, changed step, earlier []change, what, detail string) {
	class := c.class + ": " + what
	if r.failures[class] == "" {
		r.failures[class] = fmt.Sprintf("  estate, after %v:\n%s  change: %s\n  plan:\n%s", earlier, changed.estate, c, rowsOf(changed))
	}
	r.failures[class] += "  " + detail + "\n"
}

func rowsOf(st step) string {
	var text strings.Builder
	for _, row := range st.outcome.Plan.Where(func(row *plan.Row) bool { return row.Verdict != verdict.InSync }) {
		fmt.Fprintf(&text, "    %s %s", row.ID, row.Verdict)
		if ended, migrated := st.outcome.Migrated[row.ID]; migrated {
			fmt.Fprint(&text, " ", ended)
		}
		for _, g := range row.Guards {
			if fmt.Fprint(&text, " ", g.Code); g.Stream != "" {
				fmt.Fprintf(&text, "(%s, %s)", g.Stream, g.Reader)
			}
		}
		if number, guarded := st.approved[row.ID]; guarded {
			fmt.Fprintf(&text, ", approved for %v", number)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// summarise logs the totals and the needless guards, and fails a run that exercised too little.
func summarise(t *testing.T, p pace, results []result) {
	totals, raised, needless := map[string]int{}, map[string]int{}, map[string]int{}
	add := func(sum, part map[string]int) {
		for key, count := range part {
			sum[key] += count
		}
	}
	for _, r := range results {
		add(totals, r.totals)
		add(raised, r.raised)
		add(needless, r.needless)
		for what := range r.undone {
			t.Logf("seed %d: %s", r.sequence.seed, what)
		}
	}
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(totals)) {
		fmt.Fprintf(&text, "%6d %s\n", totals[what], what)
	}
	text.WriteString("guards whose change cost nobody anything, of those approved:\n")
	for _, code := range slices.Sorted(maps.Keys(raised)) {
		fmt.Fprintf(&text, "%6d of %4d %s\n", needless[code], raised[code], code)
	}
	t.Logf("totals:\n%s", &text)

	// A few sequences, as when one seed is tried again, are too small a sample.
	sample, least := 50, map[string]int{
		"changes": 170, "changes applied": 120, "changes with readers served": 100, "changes refused": 2, "changes that lost or cut something": 20,
		"rows create": 5, "rows update": 25, "rows guard-required": 30, "harm: " + string(storedVanished): 4,
		"deliveries of messages acknowledged during an apply": 500,
	}
	if p.migrating {
		sample, least = 16, map[string]int{"changes": 150, "migrations finished": 50, "changes with readers served": 40}
		if totals["migrations not offered: "+reason.MigrationNeedsServer.Code] > 0 { // An old server has no procedure for many.
			least["migrations finished"] = 20
		}
	}
	for what, perHundredSequences := range least {
		if len(results) >= sample && totals[what]*100 < perHundredSequences*len(results) {
			t.Errorf("%d sequences had %d of %q, want %d or more in a hundred", len(results), totals[what], what, perHundredSequences)
		}
	}
}
