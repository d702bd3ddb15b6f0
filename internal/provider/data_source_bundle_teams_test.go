package provider_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"
)

func TestEveryDataSourceTakesDocumentsInPlaceOfAPath(t *testing.T) {
	t.Parallel()
	const documents = `
locals {
  documents = {
    "orders.yaml" = yamlencode({ asyncapi = "3.1.0", id = "urn:orders", x-nats-contract = { version = "natscontract/v1", streams = { "$ref" = "streams.json" } } })
    "streams.json" = jsonencode({ ORDERS = { config = { subjects = { "$parameter" = "subjects", default = ["a"] } } } })
  }
}
`
	block := func(kind, name, arguments string) string {
		return fmt.Sprintf("data \"natscontract_%s\" %q {\n documents = local.documents\n %s\n}\n", kind, name, arguments)
	}
	const full, brief = "data.natscontract_bundle.full", "data.natscontract_bundle.brief"
	runSteps(t,
		failingPlan(documents+block("bundle", "both", `path = "."`), "Invalid Attribute Combination"),
		failingPlan(`data "natscontract_bundle" "neither" {}`, "[path,documents]"),
		failingPlan(documents+block("bundle", "wrong", `parameters = { subjects = "a" }`), "streams.json:1:33: [PARAMETER_VALUE]", "jsonencode"),
		resource.TestStep{
			Config: documents + block("bundle", "full", `parameters = { subjects = jsonencode(["orders.>"]) }`) +
				block("bundle", "brief", "parameters = { subjects = jsonencode([\"orders.>\"]) }\ndetails = false") +
				block("bundle", "unset", "parameters = { subjects = null }") +
				block("permissions", "plan", `role = "plan"`) + block("generated", "catalog", `target = "catalog"`) + `
output "same" { value = nonsensitive(` + full + `.definitions == ` + brief + `.definitions) }
output "granted" { value = contains(data.natscontract_permissions.plan.publish, "$JS.API.STREAM.INFO.ORDERS") }
output "drawn" { value = strcontains(data.natscontract_generated.catalog.files["graph.json"], "ORDERS") }`,
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownValue(full, tfjsonpath.New("streams").AtMapKey("ORDERS").AtMapKey("subjects"), knownStrings("orders.>")),
				statecheck.ExpectKnownValue("data.natscontract_bundle.unset", tfjsonpath.New("streams").AtMapKey("ORDERS").AtMapKey("subjects"), knownStrings("a")),
				statecheck.ExpectKnownValue(brief, tfjsonpath.New("streams"), knownvalue.Null()),
				statecheck.ExpectKnownValue(brief, tfjsonpath.New("contracts"), knownvalue.Null()),
				statecheck.ExpectKnownOutputValue("same", knownvalue.Bool(true)),
				statecheck.ExpectKnownOutputValue("granted", knownvalue.Bool(true)),
				statecheck.ExpectKnownOutputValue("drawn", knownvalue.Bool(true)),
			},
		})
}

func TestAnotherTeamsEditsLeaveThePlanEmpty(t *testing.T) {
	s := newSite(t, siteOrders)
	const inputs = "path = \"${path.module}/contracts\"\nselect = [\"urn:test:shop\"]\n"
	s.Write("bundle.tf", "data \"natscontract_bundle\" \"shop\" {\n"+inputs+"}\ndata \"natscontract_permissions\" \"plan\" {\n"+inputs+"role = \"plan\"\n}\n"+
		"output \"publish\" { value = data.natscontract_permissions.plan.publish }\n")
	s.Write("contracts/audit.yaml", siteContract("urn:test:audit", "\nstreams: {AUDIT: {config: {max_age: 1d}}}"))
	s.Apply().WantText("STREAM.INFO.ORDERS").WantNoText("AUDIT")
	s.editFile("contracts/audit.yaml", "1d", "2d")
	s.WantEmptyPlan().WantNoText("audit")
	s.editFile("contracts/audit.yaml", "2d}", "2d")
	s.WantEmptyPlan().WantText("audit.yaml", "warning: [SYNTAX]", "does not stop the selected contracts")
	s.Command("check", "contracts", "--select", "urn:test:shop").WantExit(1).WantText("[SYNTAX]")
}

// The commands and blocks are the guide's own.
func TestGuideSplitsAnAdoptedEstateWithNoWrite(t *testing.T) {
	s := newSite(t, "")
	s.broker.Must(t, "STREAM.CREATE.ORDERS", `{"name": "ORDERS", "subjects": ["orders.>"]}`)
	s.broker.Must(t, "STREAM.CREATE.INVOICES", `{"name": "INVOICES"}`)
	for _, name := range []string{"billing", "packer"} {
		s.broker.Must(t, "CONSUMER.CREATE.ORDERS."+name, `{"stream_name": "ORDERS", "config": {"durable_name": "`+name+`", "ack_policy": "explicit"}}`)
	}
	s.Setenv("NATS_URL", s.tap.URL())
	s.Write("contracts/shop.yaml", s.Command("export", "--id", "urn:acme:shop").WantExit(0).Stdout)
	s.Apply()

	// One object more, which the old topology creates and so marks.
	s.edit("  streams:\n", "  streams:\n    CARTS: {}\n")
	s.Apply()
	s.tap.Reset()

	page, err := os.ReadFile("../../templates/guides/teams.md")
	succeeds(t, err)
	_, steps, _ := strings.Cut(string(page), "## Splitting an adopted estate")
	code := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(steps)[1]
	}
	if output, ok := s.shell(code("sh")); !ok {
		t.Fatal(output)
	}
	s.Write("bundle.tf", "")
	s.Write("topology.tf", code("terraform"))
	s.Apply().WantText("2 added, 0 changed, 0 destroyed")
	s.wantSettled()
	s.wantNoWrites()

	s.editFile("teams/billing.yaml", "stream: ORDERS\n", "stream: ORDERS\n      config: {description: Bills}\n")
	s.Apply().WantText("0 added, 1 changed")
	if writes := s.tap.Writes(); len(writes) != 1 || !strings.Contains(writes[0], "ORDERS.billing") {
		t.Errorf("billing's change wrote %q", writes)
	}

	s.editFile("teams/orders.yaml", "CARTS:\n      authority: external\n", "CARTS:\n")
	s.editFile("topology.tf", "each.value.definitions\n", "each.value.definitions\nadopt_from = [\"urn:acme:shop\"]\n")
	s.Apply()
	s.want("CARTS", `config.metadata.natscontract\.owner`, "urn:acme:orders")
}
