package contract_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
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
orders.yaml:14:16: [AMBIGUOUS_DURATION] max_age is 86400 with no unit, which the server reads as nanoseconds. If you mean seconds, write 1d; if milliseconds, write 1m26s400ms; if nanoseconds, write 86us400ns.
~~~

Codes are stable and the wording is not, so scripts should read the codes from ` + "`check --json`" + `. Findings come all at
once, in the order of the sections below and then by file and line. Fix the first ones first: a check is skipped
while something that it depends on is wrong. An error stops the compilation, and a warning does not.
[Writing contracts](contracts.md) describes the format.
`

func TestFindingsGuideListsEveryCodeOnce(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(findingsIntroduction, "~~~", "```"))
	// A code that the compiler shares with the server's rules is spelt among those, and explained among its own.
	shared := strings.NewReplacer("Code(topology.CodeValue)", strconv.Quote(string(finding.FieldValue)),
		"Code(topology.CodeServerVersion)", strconv.Quote(string(finding.ServerVersion)))
	source := shared.Replace(readFile(t, "finding/codes.go")) + readFile(t, "../topology/problem.go") + readFile(t, "../topology/seed/check.go")
	listed := map[string]bool{}
	for _, block := range regexp.MustCompile(`(?m)^// (.+)\.\n(?:var|const) \(\n((?:.*"[A-Z_]+".*\n)+)\)`).FindAllStringSubmatch(source, -1) {
		fmt.Fprintf(&page, "\n## %s\n\n| Code | Meaning |\n| --- | --- |\n", block[1])
		for _, row := range regexp.MustCompile(`"([A-Z_]+)"\)?(?: +// (.+))?`).FindAllStringSubmatch(block[2], -1) {
			switch code, meaning := row[1], row[2]; {
			case listed[code] == (meaning != ""):
				t.Errorf("%s must be explained exactly once", code)
			case meaning != "":
				listed[code] = true
				fmt.Fprintf(&page, "| `%s` | %s |\n", code, meaning)
			}
		}
	}
	wantGolden(t, findingsGuide, page.String())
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
	if len(findings) > 0 || len(bundle.Contracts) != 5 {
		t.Errorf("%d files, with:\n%s", len(fs), findings)
	}
}

func TestEditorSchemaTakesOurContractsAndRefusesSlips(t *testing.T) {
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
