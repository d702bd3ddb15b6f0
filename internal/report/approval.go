package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// offer is what a plan says of a guarded row. Rows that differ only in cost and line share one notice.
type offer struct {
	id         topology.ID
	cost, line string
	shared
}

type shared struct{ guards, state, what, closing string }

const (
	needsApproval = "needs approval"
	growing       = " Apply counts again: while messages keep arriving, write a larger number"
)

func newOffer(p *plan.Plan, row *plan.Row, loss guard.Loss, detail Detail) offer {
	approvals, input := p.Request.Approvals, "approvals"
	o := offer{id: row.ID, shared: shared{guards: strings.Join(Guards(row), ", "), state: needsApproval}}
	switch changed := changes(row, detail); {
	case row.Migration != nil:
		o.guards, o.what, input = migrationLabel(row.Migration.Kind), howMigrated(row, detail), "migrate"
	case changed != "" && (row.Key == nil || row.Action == topology.Update):
		o.what = changed + ": " + strings.Join(effects(row), "; ") + "."
	default:
		o.what = text.Sentence(strings.Join(effects(row), "; "))
	}
	if len(loss.Obstacles) > 0 {
		o.closing = "Apply refuses this whatever is approved. " + strings.Join(Sentences(row.ID.Kind, loss.Obstacles...), " ") + " "
	}
	total := loss.Total()
	if total == (guard.Cost{}) {
		return o
	}
	checks := distinct(row.Guards, func(g guard.Raised) string {
		if g.Precondition != nil {
			return g.Precondition.Notice
		}
		return string(g.Afterwards)
	})
	o.cost = strings.Join(append([]string{lossText(row, loss)}, checks...), " ")
	if row.Migration != nil {
		o.cost = migrationFigures(row, p.Observation) + " " + o.cost
	}
	number, grows := strconv.Itoa(guard.AnyCost), ""
	if n, counted := total.Messages(); counted {
		if number = strconv.FormatUint(n, 10); n > 0 && slices.ContainsFunc(row.Guards, func(g guard.Raised) bool {
			return g.Risk == guard.TrimmedMessages || g.Risk == guard.UnwantedMessages && row.Migration != nil
		}) {
			if grows = growing + "."; loss.TotalUnprocessed() == guard.Exact(0) && row.Migration == nil {
				grows = growing + ", or use allow with max_unprocessed = 0."
			}
		}
	}
	limit, approved := approvals.Limit(row.ID, row.Reviewed())
	switch allowed := approvals.AllowsAt(row.ID, row.Reviewed(), loss); {
	case approved && guard.Within(total, limit) && limit == guard.AnyCost:
		o.state, o.closing = "is approved", o.closing+"Approved whatever it costs."
	case approved && guard.Within(total, limit):
		o.state, o.closing = "is approved", o.closing+"Approved for a loss of at most "+text.Thousands(uint64(limit))+"; apply counts again before it writes."
	case allowed:
		o.state, o.closing = "is allowed", o.closing+"That is within a rule of allow; apply counts again before it writes."
	case approved:
		o.closing += "That can be more than the " + text.Thousands(uint64(limit)) + " approved, so apply refuses it." + grows + " To accept it, change the line in " + input + " to:"
	case approvals.Allows(row.ID, row.Reviewed()):
		o.cost += " Unprocessed messages among them: " + amount(loss.TotalUnprocessed()) + "."
		o.closing += "That is past the bounds in allow, so apply refuses it unless the count falls. To accept it, add to approvals:"
	default:
		o.closing += strings.TrimSpace(grows + " To accept the change, add to " + input + ":")
	}
	if o.state == needsApproval {
		o.line = fmt.Sprintf("  %s = %s", hclString(row.Token()), number)
	} else if len(loss.Obstacles) > 0 {
		o.state = "cannot be applied at this moment"
	}
	return o
}

// routine reports whether a row passes under allow and costs nobody anything, which its line says well enough.
func routine(row *plan.Row, loss guard.Loss, approvals guard.Approvals) bool {
	return approvals.AllowsAt(row.ID, row.Reviewed(), loss) && loss.Total() == guard.Exact(0) && len(loss.Obstacles) == 0 &&
		!slices.ContainsFunc(row.Guards, func(g guard.Raised) bool {
			return g.Stops != "" || g.Kind == guard.Recreate || g.Kind == guard.KeyOverwrite
		})
}

// guardNotices explains guarded rows, and ends with the lines to paste for those that will not pass.
func guardNotices(p *plan.Plan, rows []*plan.Row, losses map[topology.ID]guard.Loss, detail Detail) (notices []Notice) {
	offers := make([]offer, len(rows))
	for i, row := range rows {
		offers[i] = newOffer(p, row, losses[row.ID], detail)
	}
	for _, like := range groupBy(offers, func(o offer) shared { return o.shared }) {
		// Terraform folds warnings with one summary into the first, which would hide the others' tokens.
		first, who := like[0], like[0].id.String()
		if len(like) > 1 {
			who += " and " + text.Thousands(len(like)-1) + " more: each"
		}
		paragraphs, lines := []string{first.what}, offerLines(like)
		costs := groupBy(like, func(o offer) string { return o.cost })
		for _, same := range costs {
			// The lines to paste name the rows, unless their costs differ.
			if len(costs) > 1 || len(like) > 1 && lines == "" {
				paragraphs = append(paragraphs, indented(offerIDs(same)))
			}
			paragraphs = append(paragraphs, same[0].cost)
		}
		paragraphs = slices.DeleteFunc(append(paragraphs, strings.TrimSpace(first.closing), lines), func(p string) bool { return p == "" })
		notices = append(notices, Notice{Summary: fmt.Sprintf("%s %s (%s)", who, first.state, first.guards), Detail: strings.Join(paragraphs, "\n\n")})
	}
	return notices
}

func offerIDs(offers []offer) (ids []topology.ID) {
	for _, o := range offers {
		ids = append(ids, o.id)
	}
	return ids
}

func offerLines(offers []offer) string {
	var lines []string
	for _, o := range offers {
		if o.line != "" {
			lines = append(lines, o.line)
		}
	}
	return strings.Join(lines, "\n")
}

// groupBy returns the items that share a key, in the order in which each key first comes.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		i, found := index[key(item)]
		if !found {
			i, index[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// hclString quotes text for HCL, where ${ and %{ would start a template.
func hclString(s string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(strconv.Quote(s))
}
