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

// releasedSite returns a workspace and a broker as the first release left them. The fixture stands for what users
// have stored, and is never regenerated.
func releasedSite(t *testing.T) *site {
	t.Helper()
	store := t.TempDir()
	archive, err := zip.OpenReader("testdata/released/broker.zip")
	if err == nil {
		err = errors.Join(os.CopyFS(store, archive), archive.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(t, "", testbroker.JetStreamConfig(fmt.Sprintf("store_dir: %q", store)))
	s.Copy("released", "testdata/released")
	s.Write("contracts/shop.yaml", s.Read("released/shop.yaml"))
	s.inputs("force_destroy = true")
	state := s.Read("released/state.json")
	if tfcli.IsOpenTofu(tftest.CLI(t)) {
		state = strings.ReplaceAll(state, "registry.terraform.io", "registry.opentofu.org")
	}
	s.Write("terraform.tfstate", state)
	return s
}

func TestReleasedStateGivesAnEmptyPlan(t *testing.T) {
	s := releasedSite(t)
	s.WantEmptyPlan("-refresh=false")
	s.WantEmptyPlan().WantNoText("made again")
	s.WantEmptyPlan("-refresh-only")
}

func TestReleasedStateKeepsItsHistory(t *testing.T) {
	s := releasedSite(t)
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
