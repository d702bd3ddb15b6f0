package provider_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

// releasedSite returns a workspace and a broker as the first release left them. A fixture stands for what users
// have stored, and is never regenerated.
func releasedSite(t *testing.T, fixture string) *site {
	t.Helper()
	store := t.TempDir()
	archive, err := zip.OpenReader("testdata/" + fixture + "/broker.zip")
	if err == nil {
		err = errors.Join(os.CopyFS(store, archive), archive.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(t, "", testbroker.JetStreamConfig(fmt.Sprintf("store_dir: %q", store)))
	s.Copy("released", "testdata/"+fixture)
	state := s.Read("released/state.json")
	if tfcli.IsOpenTofu(tftest.CLI(t)) {
		state = strings.ReplaceAll(state, "registry.terraform.io", "registry.opentofu.org")
	}
	s.Write("terraform.tfstate", state)
	return s
}

func releasedShop(t *testing.T) *site {
	t.Helper()
	s := releasedSite(t, "released")
	s.Write("contracts/shop.yaml", s.Read("released/shop.yaml"))
	s.inputs("force_destroy = true")
	return s
}

func TestReleasedStateGivesAnEmptyPlan(t *testing.T) {
	s := releasedShop(t)
	s.WantEmptyPlan("-refresh=false")
	s.WantEmptyPlan().WantNoText("made again")
	s.WantEmptyPlan("-refresh-only")
}

func TestReleasedStateKeepsItsHistory(t *testing.T) {
	s := releasedShop(t)
	s.edit(", max_msgs: 100", "")
	s.edit("retries: 3", "retries: 4")
	s.broker.Must(t, "CONSUMER.DELETE.ORDERS.billing", nil)
	// Without history these would be blocked, a key-overwrite and a plain create.
	s.Plan().WantText("update: max_msgs [", "update: retries [", "guard-required: recreate")

	s.Run("destroy", "-auto-approve").WantExit(0).WantText("force_destroy will delete 2 objects")
	if names := s.broker.Must(t, "STREAM.NAMES", nil).Get("streams").String(); names != `["RELEASED"]` {
		t.Errorf("the destroy left %s", names)
	}
}

// The first release gave a selection every other team's objects too, as external ones.
func TestReleasedStateOfSelectionsGivesAnEmptyPlan(t *testing.T) {
	s := releasedSite(t, "released-teams")
	s.Write("bundle.tf", "")
	s.Write("topology.tf", strings.ReplaceAll(s.Read("released/teams.tf"), "/contracts", "/released/contracts"))
	s.WantEmptyPlan().WantNoText("made again")
	s.WantEmptyPlan("-refresh-only")

	// Billing's state still names this stream, which its selection does not need.
	s.byHand("RETURNS", "description", "by hand")
	s.Plan().WantText("natscontract_topology.orders will be updated").WantNoText("natscontract_topology.billing has changed", `"consumer/ORDERS/billing" =`)
	s.byHand("RETURNS", "description", "")

	s.tap.Reset()
	s.Apply("-refresh=false")
	s.wantNoWrites()
	s.WantEmptyPlan("-refresh=false")

	const billing = "released/contracts/billing.yaml"
	s.Write(billing, strings.Replace(s.Read(billing), ", config: {max_deliver: 10}", "", 1))
	// Without history this would be blocked.
	s.Apply().WantText("update: max_deliver [", "0 added, 1 changed")
}
