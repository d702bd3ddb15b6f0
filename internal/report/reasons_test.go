package report

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
)

const reasonsPreface = `---
page_title: "Reasons and guards"
description: |-
  Every reason code of a row, and every change that needs an approval.
---

# Reasons and guards

Each row that is not in sync has ~reasons~ in ~natscontract_inspection~, ~inspect --json~ and ~diff --json~. A reason is a ~code~ from
this page, the ~object~ that is the other party, and the ~field~ of the row's own object; the last two may be empty. Match on codes,
since the sentences can change. [The topology resource](../resources/topology.md) says how to approve a guard.

## Guards

| Code | Kind | Effect | Counted as lost | Checked at apply |
| --- | --- | --- | --- | --- |
`

func TestTheReasonsPageIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(reasonsPreface, "~", "`"))
	placeholders := strings.NewReplacer("{stream}", "STREAM", "{reader}", "READER", "{object}", "OBJECT", "{name}", "NAME",
		"{fields}", "FIELD", "{detail}", "DETAIL", "{quoted}", "DETAIL").Replace
	for _, g := range guard.Table {
		counted, checked := "", string(g.Afterwards)
		if g.Risk != nil {
			counted = g.Risk.Name
		}
		if g.Precondition != nil {
			checked = g.Precondition.Notice
		}
		fmt.Fprintf(&page, "| `%s` | `%s` | %s | %s | %s |\n", g.Code, g.Kind, placeholders(g.Effect), counted, checked)
	}
	page.WriteString("\n## Reasons\n\nOne without a verdict is a note, an input without effect, or a cause that only an apply can meet.\n\n" +
		"| Code | Verdict | Text |\n| --- | --- | --- |\n")
	for _, r := range reason.All {
		if wordings[r.Code].Text == "" {
			t.Errorf("%s has no words", r.Code)
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", r.Code, markdown.Code(string(r.Verdict)), placeholders(wordings[r.Code].Text))
	}

	const path = "../../templates/guides/reasons.md"
	if os.Getenv("UPDATE_GOLDEN") == "1" {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if current, err := os.ReadFile(path); err != nil || string(current) != page.String() {
		t.Fatalf("%s is out of date (%v): run this test with UPDATE_GOLDEN=1", path, err)
	}
}
