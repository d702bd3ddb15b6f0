package catalog_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/generatetest"
)

func TestAccountsAreDrawnWithTheirCrossingsAndEachStreamOnce(t *testing.T) {
	bundle, findings := contract.Compile(contract.Options{Path: "../../../examples/accounts/contracts", AnyBinding: true})
	if bundle == nil {
		t.Fatal(findings)
	}
	made := files(t, bundle, nil)
	for _, name := range []string{"ORDERS", "SALES", "prices"} {
		if nodes := gjson.Get(made["graph.json"], `nodes.#(name=="`+name+`")#|#(kind!="binding")#.id`).Array(); len(nodes) != 1 {
			t.Errorf("%s is the nodes %v", name, nodes)
		}
	}
	page := made["accounts.md"]
	wantText(t, page, `subgraph p0["account BILLING, domain hub"]`, "`orders.cancelled.{order}` as `refunds.due.{order}`", "`$JS.ACCOUNT.ORDERS.shop.API`")
	_, table, _ := strings.Cut(page, "| From |")
	if rows := strings.Count(table, "\n") - 2; rows != 5 {
		t.Errorf("there are %d crossings in:\n%s", rows, page)
	}
	wantText(t, made["applications/billing.md"], `|"import"|`)
	wantText(t, made["README.md"], "(accounts.md)", "Core, consumer")
	if files(t, generatetest.Compile(t, regions), nil)["accounts.md"] != "" {
		t.Error("a bundle that names no account has a page of them")
	}
}
