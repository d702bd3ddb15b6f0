package provider_test

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
)

const functionsChannel = `
locals {
  orders = { address = "orders.{region}.{id}", parameters = { region = "enum eu us", id = "token hex 2..4" }, other = 1 }
}
`

func TestSubjectFunctionsFollowAChannelsDomains(t *testing.T) {
	t.Parallel()
	var examples strings.Builder
	for _, name := range []string{"render_subject", "parse_subject", "subject_matches", "subjects_overlap"} {
		examples.WriteString(exampleConfig(t, "functions/"+name+"/function.tf", "."))
	}
	runSteps(t, resource.TestStep{
		Config: examples.String() + functionsChannel + strings.ReplaceAll(`
resource "terraform_data" "later" { input = "us" }
output "results" {
  value = [
    ::render_subject(local.orders, { region = "eu", id = 42 }),
    ::render_subject(local.orders, { region = terraform_data.later.output, id = "ff" }),
    ::render_subject({ address = "a.${terraform_data.later.output}" }, {}),
    ::parse_subject(local.orders, "orders.us.beef"),
    ::subject_matches(local.orders, "orders.us.beef"),
    ::subject_matches(local.orders, "orders.uk.beef"),
    ::subjects_overlap(local.orders, "*.eu.>"),
    ::subjects_overlap("orders.*.xyz", local.orders),
  ]
}`, " ::", " provider::natscontract::"),
		ConfigStateChecks: []statecheck.StateCheck{
			statecheck.ExpectKnownOutputValue("subject", knownvalue.StringExact("orders.eu.created")),
			statecheck.ExpectKnownOutputValue("parameters", knownvalue.MapExact(map[string]knownvalue.Check{
				"region": knownvalue.StringExact("eu"), "event": knownvalue.StringExact("created"),
			})),
			statecheck.ExpectKnownOutputValue("matches", knownvalue.Bool(true)),
			statecheck.ExpectKnownOutputValue("overlap", knownvalue.Bool(true)),
			statecheck.ExpectKnownOutputValue("results", knownvalue.TupleExact([]knownvalue.Check{
				knownvalue.StringExact("orders.eu.42"),
				knownvalue.StringExact("orders.us.ff"),
				knownvalue.StringExact("a.us"),
				knownvalue.MapExact(map[string]knownvalue.Check{"region": knownvalue.StringExact("us"), "id": knownvalue.StringExact("beef")}),
				knownvalue.Bool(true),
				knownvalue.Bool(false),
				knownvalue.Bool(true),
				knownvalue.Bool(false),
			})),
		},
	})
}

func TestSubjectFunctionsExplainBadArguments(t *testing.T) {
	t.Parallel()
	var steps []resource.TestStep
	for call, phrase := range map[string]string{
		`render_subject(local.orders, { region = "uk", id = "ff" })`: `"uk" is not a value of the parameter "region", which must be one of eu, us`,
		`render_subject("a.{b}", { b = "x.>" })`:                     `"x.>" is not a value of the parameter "b", which must be one subject token`,
		`render_subject("a.{b}", { b = null })`:                      `"b" must be given as a string`,
		`render_subject(local.orders, { region = "eu" })`:            `needs a value for "id"`,
		`render_subject({ address = null }, {})`:                     `the channel has no address`,
		`parse_subject([1], "a")`:                                    `pass a string, or one entry`,
		`parse_subject(local.orders, "orders.eu")`:                   `wrong number of tokens`,
		`subject_matches("a.b", "a.*")`:                              `the filter comes first`,
		`subjects_overlap("a..b", "a")`:                              `has an empty token`,
		`subjects_overlap("a", local.orders.address)`:                `pass the whole entry of channels`,
	} {
		steps = append(steps, failingPlan(functionsChannel+`output "o" { value = provider::natscontract::`+call+` }`, phrase))
	}
	runSteps(t, steps...)
}
