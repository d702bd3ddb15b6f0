package provider_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

func TestGeneratedFilesAreThoseOfTheCommandAndNeedNoBroker(t *testing.T) {
	t.Parallel()
	w := tftest.New(t)
	w.Copy("contracts", "../../examples/patterns/contracts")
	w.Copy(".", "../../examples/data-sources/natscontract_generated")
	w.Write("libraries.tf", `
data "natscontract_generated" "library" {
  for_each     = toset(["rust", "typescript"])
  path         = "contracts"
  target       = each.key
  package_name = "acme-subjects"
}
output "files" {
  value = merge({ catalog = data.natscontract_generated.catalog.files }, { for target, d in data.natscontract_generated.library : target => d.files })
}`)
	w.Apply()
	var files map[string]map[string]string
	w.Output("files", &files)
	for target, flags := range map[string][]string{"catalog": nil, "rust": {"--package-name=acme-subjects"}, "typescript": {"--package-name=acme-subjects"}} {
		w.Command(append([]string{"generate", target, "contracts", target}, flags...)...).WantExit(0).WantText(fmt.Sprintf("%d written", len(files[target])-1))
		for name, content := range files[target] {
			if w.Read(path.Join(target, name)) != content {
				t.Errorf("the command wrote another %s for %s", name, target)
			}
		}
	}

	w.Write("README.md", "Mine.")
	w.Command("generate", "catalog", "contracts", ".").WantExit(1).WantText("nothing was written", "README.md")
	w.Command("generate", "java", "contracts", "out").WantExit(1).WantText(`no target "java"`)
}

func TestGeneratedCatalogOverlaysAnInspection(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.byHand("ORDERS", "max_msgs", 54321)
	s.Write("catalog.tf", `
data "natscontract_inspection" "shop" { definitions = data.natscontract_bundle.shop.definitions }
data "natscontract_generated" "catalog" {
  path       = "${path.module}/contracts"
  target     = "catalog"
  inspection = data.natscontract_inspection.shop.json
}
output "page" { value = data.natscontract_generated.catalog.files["applications/shop.md"] }`)
	s.Apply("-refresh-only")
	var fromTerraform string
	s.Output("page", &fromTerraform)

	s.Setenv("NATS_URL", s.broker.URL())
	s.Write("inspection.json", s.Command("inspect", "--json", "contracts").WantExit(2).Stdout)
	overlay := []string{"generate", "catalog", "--inspection", "inspection.json", "contracts", "catalog"}
	s.Command(overlay...).WantExit(0)
	for _, page := range []string{fromTerraform, s.Read("catalog/applications/shop.md")} {
		for _, want := range []string{"Observed at 2", "| **differs** (guard-required): `max_msgs` |", "| in-sync |"} {
			if !strings.Contains(page, want) {
				t.Errorf("want %q in:\n%s", want, page)
			}
		}
	}

	s.edit("max_deliver: 10", "max_deliver: 11")
	s.Command(overlay...).WantExit(1).WantText("other definitions")
}
