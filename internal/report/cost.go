package report

import (
	"fmt"
	"strconv"
	"strings"

	txt "github.com/natscontract/terraform-provider-natscontract/internal/report/text"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// costText says in a sentence or two what a guarded row would cost.
func costText(row *plan.Row, cost plan.Cost) string {
	var parts []string
	add := func(count plan.Count, format string, args ...any) {
		if count.Messages > 0 {
			parts = append(parts, fmt.Sprintf(format, append([]any{amount(count)}, args...)...))
		}
	}
	add(cost.Removed, "removes %s of %s %s", thousands(cost.Stored), plural(cost.Stored, "message"))
	add(cost.Skipped, "leaves %s of %s %s undelivered", thousands(cost.Stored), plural(cost.Stored, "message"))
	add(cost.Drained, "takes %s %s out of its origin", plural(cost.Drained.Messages, "message"))
	add(cost.Repeated, "copies %s %s a second time", plural(cost.Repeated.Messages, "message"))

	text := "This " + strings.Join(parts, ", and ")
	switch {
	case row.ID.Kind == topology.KindKey && cost.Removed.Messages > 0:
		return "This removes the key's value, which counts as 1 message."
	case row.Has(plan.KeyOverwrite):
		return "The old value is kept only as far as the bucket's history reaches."
	case cost.Uncounted && len(parts) == 0:
		return "What this costs cannot be counted from here; check the origin's retention yourself."
	case len(parts) == 0:
		return "No stored message is lost."
	}
	const mostNamed = 5
	clauses := []string{text}
	for _, share := range cost.Unprocessed[:min(mostNamed, len(cost.Unprocessed))] {
		clauses = append(clauses, fmt.Sprintf("consumer %s has not yet processed %s of them", word(share.Consumer), amount(share.Count)))
	}
	text = strings.Join(clauses, "; ")
	if more := len(cost.Unprocessed) - mostNamed; more == 1 {
		text += "; 1 more consumer is behind too"
	} else if more > 1 {
		text += fmt.Sprintf("; %d more consumers are behind too", more)
	}
	text += "."
	if !cost.Removed.Exact || !cost.Skipped.Exact || !cost.Drained.Exact || !cost.Repeated.Exact {
		text += " That is an upper bound, not an exact count."
	}
	if cost.Uncounted {
		text += " What it costs the external origin cannot be counted from here."
	}
	return text
}

func amount(c plan.Count) string {
	if c.Exact {
		return thousands(c.Messages)
	}
	return "up to " + thousands(c.Messages)
}

func thousands(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural[N int | uint64](n N, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// guardNotes say what a guard checks at apply, or cannot know at plan.
var guardNotes = map[plan.GuardKind]string{
	plan.TTLEnforcement:    "Plan writes no canary, and a config cannot prove that keys expire; apply writes one on a reserved key.",
	plan.ContractHardening: "A config cannot prove a store clean; apply checks that no subject holds two messages.",
	plan.ArtifactCap:       "Apply checks that the stored bytes fit the cap.",
	plan.ReplicaChange:     "Apply checks that every replica is current.",
}

// guardText explains a guarded row. Unless it will pass, it ends with the line to paste into approvals.
func guardText(row *plan.Row, cost plan.Cost, detail Detail) string {
	what := txt.Sentence(strings.Join(effects(row), "; "))
	if changed := changes(row, detail); changed != "" && (row.Key == nil || row.Action == plan.Update) {
		what = changed + ": " + strings.Join(effects(row), "; ") + "."
	}
	sentences := append([]string{costText(row, cost)}, distinct(row.Guards, func(g plan.Guard) string { return guardNotes[g.Kind] })...)
	text := what + "\n\n" + strings.Join(sentences, " ") + "\n\n"
	if cost.Obstacle != "" {
		text += "Apply refuses this whatever is approved. " + cost.Obstacle + " "
	}
	switch {
	case !row.Approved:
		text += "To accept the change, add this line to approvals:"
	case cost.Messages() > row.Allowed:
		text += fmt.Sprintf("That is more than the %s approved, so apply refuses it. To accept it, change the line in approvals to:", thousands(row.Allowed))
	default:
		return text + fmt.Sprintf("Approved for a loss of at most %s; apply counts again before it writes.", thousands(row.Allowed))
	}
	return text + fmt.Sprintf("\n\n  %s = %d", hclString(row.Token()), cost.Messages())
}

// hclString quotes text for HCL, where ${ and %{ would start a template.
func hclString(text string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(strconv.Quote(text))
}
