package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// table is a row of headings, and rows of cells below it.
type table [][]string

func (t table) terminal() string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.ToUpper(strings.Join(t[0], "\t")))
	for _, cells := range t[1:] {
		fmt.Fprintln(columns, strings.TrimSuffix(joinCells(cells, text.Printable, "\t"), "\t"))
	}
	_ = columns.Flush() // Writing to memory cannot fail.
	return out.String() + "\n"
}

// mostTableBytes keeps two tables within the 65,536 characters of a pull request comment.
const mostTableBytes = 24_000

func (t table) markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "\n| %s |\n|%s\n", strings.Join(t[0], " | "), strings.Repeat(" --- |", len(t[0])))
	for i, cells := range t[1:] {
		line := joinCells(cells, markdown.Text, " | ")
		if out.Len()+len(line) > mostTableBytes {
			fmt.Fprintf(&out, "\n%s not shown.\n", text.Count(len(t)-1-i, "more row"))
			break
		}
		fmt.Fprintf(&out, "| %s |\n", line)
	}
	return out.String()
}

func joinCells(cells []string, escape func(string) string, separator string) string {
	escaped := make([]string, len(cells))
	for i, cell := range cells {
		escaped[i] = escape(cell)
	}
	return strings.Join(escaped, separator)
}

// tally returns "2 create" and the like, for those of some names that have a count.
func tally[Name, Key ~string](counts map[Key]int, names []Name) (items []string) {
	for _, name := range names {
		if n := counts[Key(name)]; n > 0 {
			items = append(items, fmt.Sprintf("%d %s", n, name))
		}
	}
	return items
}

func headline(complete, differs bool, tallies []string) string {
	result := "No differences"
	if !complete {
		result = "Incomplete"
	} else if differs {
		result = "Differences"
	}
	return strings.TrimSuffix(result+": "+strings.Join(tallies, ", "), ": ")
}

func indentedJSON(report any) string {
	encoded, _ := json.MarshalIndent(report, "", "  ") // A report holds only strings, numbers and a time of our own.
	return string(encoded)
}
