package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

func TestAccountsNameExportersByTheirPublicKeys(t *testing.T) {
	t.Parallel()
	var keys []any
	for range 2 {
		pair, err := nkeys.CreateAccount()
		succeeds(t, err)
		key, err := pair.PublicKey()
		succeeds(t, err)
		keys = append(keys, key)
	}
	w := tftest.Empty(t)
	w.Copy("contracts", "../../examples/accounts/contracts")
	w.Copy(".", "../../examples/data-sources/natscontract_accounts")
	w.Write("main.tf", `terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}
data "natscontract_accounts" "keyed" {
  path        = "contracts"
  public_keys = `+fmt.Sprintf("{ORDERS = %q, BILLING = %q}", keys...)+`
}
output "claims" { value = data.natscontract_accounts.keyed.accounts.BILLING.jwt_json }`)
	w.Apply()
	var claims string
	var blocks map[string]string
	w.Output("claims", &claims)
	w.Output("account_blocks", &blocks)
	if gjson.Get(claims, "imports.0.account").Str != keys[0] || !strings.Contains(blocks["BILLING"], `{stream: {account: "ORDERS", subject: "orders.cancelled.*"}, to: "refunds.due.*"}`) {
		t.Errorf("claims: %s\nblocks: %v", claims, blocks)
	}
}
