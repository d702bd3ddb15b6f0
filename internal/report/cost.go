package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// lossText says in a sentence or two what a guarded row would cost.
func lossText(row *plan.Row, loss guard.Loss) string {
	var parts []string
	bounded := false
	add := func(cost guard.Cost, clause string) {
		if n, _ := cost.Messages(); n > 0 {
			parts = append(parts, strings.NewReplacer("{n}", amount(cost), "{messages}", text.Plural(n, "message")).Replace(clause))
			bounded = bounded || !cost.IsExact()
		}
	}
	add(loss.Removed, "removes {n} of "+text.Count(loss.Stored, "message"))
	add(loss.Skipped, "leaves {n} of "+text.Count(loss.Stored, "message")+" undelivered")
	add(loss.Drained, "takes {n} {messages} out of the origin")
	add(loss.Repeated, "copies {n} {messages} a second time")
	add(loss.Uncopied, "leaves {n} {messages} of the origin uncopied")
	add(loss.Downstream, "removes {n} {messages} from copies of this stream")

	var sentences []string
	switch {
	case row.Key != nil && len(parts) > 0:
		return "This removes the key's value, which counts as 1 message."
	case row.Vanished && len(row.Guards) == 1:
		return "Whatever it held has gone already."
	case row.Overwrites:
		return "The old value is kept only as far as the bucket's history reaches."
	case len(parts) > 0:
		const mostNamed = 5
		clauses := []string{"This " + strings.Join(parts, ", and ")}
		for _, share := range loss.Unprocessed {
			clauses = append(clauses, fmt.Sprintf("consumer %s has not yet processed %s of them", text.Word(share.Consumer), amount(share.Cost)))
		}
		sentences = append(sentences, text.Shorten(clauses, 1+mostNamed, "; ")+".")
	}
	if bounded {
		sentences = append(sentences, "That is an upper bound, not an exact count.")
	}
	if bounded && loss.Unread {
		sentences = append(sentences, "The user may not read messages, which read_messages in natscontract_permissions allows.")
	}
	if why := loss.Total().Why(); why != "" {
		sentences = append(sentences, "The whole cost cannot be counted, because "+why+"; check its retention yourself. Only -1 approves that.")
	}
	stops := strings.Join(distinct(row.Guards, func(g guard.Raised) string { return string(g.Stops) }), " and ")
	switch {
	case stops != "" && len(sentences) == 0:
		sentences = []string{"No stored message is lost, but from now on " + stops + "."}
	case stops != "":
		sentences = append(sentences, "From now on "+stops+".")
	}
	if loss.Full {
		sentences = append(sentences, "It is full already, so that starts at once.")
	}
	return cmp.Or(strings.Join(sentences, " "), "No stored message is lost.")
}

func amount(cost guard.Cost) string {
	n, _ := cost.Messages()
	if cost.IsExact() {
		return text.Thousands(n)
	}
	if estimate, known := cost.Estimate(); known {
		return "about " + text.Thousands(estimate) + " (up to " + text.Thousands(n) + ")"
	}
	return "up to " + text.Thousands(n)
}
