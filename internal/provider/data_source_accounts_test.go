package provider_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

func TestExampleSpansTwoAccountsAndALeaf(t *testing.T) {
	t.Parallel()
	s := &site{Workspace: tftest.Empty(t), t: t}
	s.Copy(".", "../../examples/accounts")
	if out, ok := s.shell("terraform-provider-natscontract generate accounts contracts accounts"); !ok {
		t.Fatal(out)
	}
	// The servers get the example's accounts, on ports and folders of their own. An include is relative.
	hub := testbroker.Start(t, testbroker.Hub("hub"), testbroker.Admin(nats.UserInfo("billing", "example")),
		testbroker.Config(fmt.Sprintf("include %q", strings.Repeat("../", 20)+filepath.Join(s.Dir, "hub-accounts.conf"))))
	hub.NeedLevel(t, 2) // Before that, a copy drops reused message ids, and needs an approval.
	_, linked, _ := strings.Cut(strings.Replace(s.Read("leaf.conf"), "127.0.0.1:7422", hub.LeafAddress(), 1), "leafnodes")
	leaf := testbroker.Start(t, testbroker.Domain("shop"), testbroker.Admin(nats.UserInfo("till", "example")), testbroker.Config("leafnodes"+linked))
	testbroker.Eventually(t, "the leaf link", func() error {
		_, err := leaf.Conn.Request("$JS.hub.API.INFO", nil, time.Second)
		return err
	})
	s.Setenv("TF_VAR_hub", hub.URL())
	s.Setenv("TF_VAR_leaf", leaf.URL())
	if applied := s.Apply(); strings.Count(applied.Output(), "Warning:") > strings.Count(applied.Output(), "Warning: Provider development overrides") {
		t.Error(applied)
	}

	leaf.Fill(t, "sales.1", 3)
	leaf.Fill(t, "orders.placed.1", 2)
	for stream, b := range map[string]*testbroker.Broker{"TAKINGS 3": hub, "PICKUPS 2": leaf} {
		name, want, _ := strings.Cut(stream, " ")
		testbroker.Eventually(t, stream, func() error {
			if got := b.Must(t, "STREAM.INFO."+name, nil).Get("state.messages").Raw; got != want {
				return fmt.Errorf("it holds %s", got)
			}
			return nil
		})
	}
	orders, err := jetstream.NewWithAPIPrefix(hub.Conn, "$JS.ACCOUNT.ORDERS.API")
	succeeds(t, err)
	consumer, err := orders.Consumer(t.Context(), "ORDERS", "billing")
	succeeds(t, err)
	order, err := consumer.Next()
	succeeds(t, err)
	succeeds(t, order.DoubleAck(t.Context()))

	s.Write("contracts/billing.yaml", strings.ReplaceAll(s.Read("contracts/billing.yaml"), "refunds.due", "refunds.owed"))
	s.WantEmptyPlan().WantText("refunds.owed.*", "missing")
}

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
