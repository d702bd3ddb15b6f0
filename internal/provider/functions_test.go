package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

const functionsChannel = `
locals {
  orders = { address = "orders.{region}.{id}", parameters = { region = "enum eu us", id = "token hex 2..4" }, other = 1 }
}
`

func TestSubjectFunctionsFollowAChannelsDomains(t *testing.T) {
	t.Parallel()
	w := tftest.New(t)
	for _, name := range []string{"render_subject", "parse_subject", "subject_matches", "subjects_overlap"} {
		w.Copy(name, "../../examples/functions/"+name)
		w.Write(name+".tf", w.Read(name+"/function.tf"))
	}
	w.Write("main.tf", functionsChannel+strings.ReplaceAll(`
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
}`, " ::", " provider::natscontract::"))
	w.Apply()
	for name, want := range map[string]any{
		"subject": "orders.eu.created", "parameters": map[string]any{"region": "eu", "event": "created"}, "matches": true, "overlap": true,
		"results": []any{"orders.eu.42", "orders.us.ff", "a.us", map[string]any{"region": "us", "id": "beef"}, true, false, true, false},
	} {
		var got any
		if w.Output(name, &got); !cmp.Equal(got, want) {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestSubjectFunctionsExplainBadArguments(t *testing.T) {
	t.Parallel()
	var outputs, phrases []string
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
		outputs = append(outputs, fmt.Sprintf("output \"o%d\" { value = provider::natscontract::%s }\n", len(phrases), call))
		phrases = append(phrases, phrase)
	}
	w := tftest.New(t)
	w.Write("main.tf", functionsChannel+strings.Join(outputs, ""))
	w.Run("plan").WantExit(1).WantText(phrases...)
}
