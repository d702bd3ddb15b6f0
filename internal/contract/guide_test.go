package contract_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/profile"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

const (
	contractsGuide = "../../templates/guides/contracts.md"
	findingsGuide  = "../../templates/guides/findings.md"
	editorSchema   = "../../examples/natscontract.schema.json"
)

func wantGolden(t *testing.T, name, content string) {
	t.Helper()
	if os.Getenv("UPDATE_GOLDEN") == "1" {
		writeFile(t, name, content)
	}
	if readFile(t, name) != content {
		t.Errorf("%s is out of date; run this test with UPDATE_GOLDEN=1", name)
	}
}

const findingsIntroduction = `---
page_title: "Finding codes"
description: |-
  What each code of the contract compiler means.
---

# Finding codes

A finding gives a place, a code, the cause and a fix:

~~~text
orders.yaml:14:16: [AMBIGUOUS_DURATION] max_age is 86400 with no unit, which the server reads as nanoseconds. If you mean seconds, write 1d; if nanoseconds, 86us400ns.
~~~

Codes are stable and the wording is not, so scripts should read the codes from ` + "`check --json`" + `. Findings come all at
once, in the order of the sections below and then by file and line. Fix the first ones first: a check is skipped
while something that it depends on is wrong. An error stops the compilation, and a warning does not.
[Writing contracts](contracts.md) describes the format.
`

func TestFindingsGuideListsEveryCodeOnce(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(findingsIntroduction, "~~~", "```"))
	listed := map[finding.Code]bool{}
	section := func(title string, rows []finding.Meaning) {
		fmt.Fprintf(&page, "\n## %s\n\n| Code | Meaning |\n| --- | --- |\n", title)
		for _, row := range rows {
			if listed[row.Code] {
				t.Errorf("%s is listed twice", row.Code)
			}
			listed[row.Code] = true
			fmt.Fprintf(&page, "| `%s` | %s |\n", row.Code, row.Text)
		}
	}
	unlisted := func(docs map[topology.Code]string) (rows []finding.Meaning) {
		for _, code := range slices.Sorted(maps.Keys(docs)) {
			if !listed[finding.Code(code)] {
				rows = append(rows, finding.Meaning{Code: finding.Code(code), Text: docs[code]})
			}
		}
		return rows
	}
	for _, stage := range finding.Stages {
		section(stage.Title, stage.Codes)
	}
	section("The server's own rules", unlisted(topology.CodeDocs()))
	section("Seeds", unlisted(seed.CodeDocs()))
	wantGolden(t, findingsGuide, page.String())
	for _, constant := range regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(readFile(t, "finding/codes.go"), -1) {
		if !listed[finding.Code(constant[1])] {
			t.Errorf("%s has no row", constant[1])
		}
	}
}

// guideFiles returns the YAML blocks of the contract guide that start with their file's name.
func guideFiles(t *testing.T) files {
	all := files{}
	for _, block := range regexp.MustCompile("(?s)```yaml\n# (\\S+\\.yaml)\n(.*?)```").FindAllStringSubmatch(readFile(t, contractsGuide), -1) {
		all[block[1]] = block[2]
	}
	return all
}

func TestContractsInTheGuideAreValid(t *testing.T) {
	fs := guideFiles(t)
	fs["legacy.json"] = savedInfo
	bundle, findings := contract.Check(contract.Options{Path: fs.write(t), Parameters: map[string]string{"tenant": "acme"}})
	if len(findings) > 0 || len(bundle.Contracts) != 3 {
		t.Errorf("%d files, with:\n%s", len(fs), findings)
	}
}

func TestEditorSchemaTakesOurContractsAndRefusesSlips(t *testing.T) {
	text, err := profile.EditorSchema()
	if err != nil {
		t.Fatal(err)
	}
	wantGolden(t, editorSchema, string(text))
	schema, err := jsonschema.NewCompiler().Compile(editorSchema)
	if err != nil {
		t.Fatal(err)
	}
	valid, _ := filepath.Glob("../../examples/*/contracts/*.yaml")
	fromGuide, _ := filepath.Glob(guideFiles(t).write(t) + "/*")
	if shared := os.Getenv("NATSCONTRACT_SHARED"); shared != "" {
		valid = append(valid, filepath.Join(shared, "reference-bundle", coordinator))
	}
	for _, name := range append(valid, fromGuide...) {
		if root := readTree(t, name); root["asyncapi"] != nil {
			if err := schema.Validate(root); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	for _, slip := range []files{stream("maxAge: 1h"), stream("max_age: 1M"), stream("max_bytes: 10G"), stream("storage: disk"), stream("subjects: a"),
		only("stream: {}"), only("consumers: {c: {}}"), only("environments: {prod: {buckets: {b: {max_age: 1h}}}}")} {
		if schema.Validate(readTree(t, slip.write(t)+"/orders.yaml")) == nil {
			t.Errorf("accepted:\n%s", slip["orders.yaml"])
		}
	}
}
