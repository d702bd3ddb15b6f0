package provider_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

// knownFolder matches a map that holds exactly the files of a folder in the workspace.
func knownFolder(t *testing.T, w *tftest.Workspace, folder string) (check knownvalue.Check, count int) {
	t.Helper()
	files := map[string]knownvalue.Check{}
	if err := fs.WalkDir(os.DirFS(w.Path(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = knownvalue.StringExact(w.Read(path.Join(folder, name)))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return knownvalue.MapExact(files), len(files)
}

func TestGeneratedFilesAreThoseOfTheCommandAndNeedNoBroker(t *testing.T) {
	t.Parallel()
	w := tftest.Empty(t)
	w.Copy("contracts", "../../examples/patterns/contracts")
	step := resource.TestStep{Config: exampleConfig(t, "data-sources/natscontract_generated/data-source.tf", w.Dir)}
	expectFilesOfCommand := func(target string, flags ...string) {
		command := w.Command(append([]string{"generate", target, "contracts", target}, flags...)...).WantExit(0)
		files, count := knownFolder(t, w, target)
		command.WantText(fmt.Sprintf("%d written", count-1)) // The manifest is not counted.
		step.ConfigStateChecks = append(step.ConfigStateChecks, statecheck.ExpectKnownValue("data.natscontract_generated."+target, tfjsonpath.New("files"), files))
	}
	expectFilesOfCommand("catalog")
	expectFilesOfCommand("xregistry")
	for _, library := range []string{"rust", "typescript"} {
		expectFilesOfCommand(library, "--package-name=acme-subjects")
		step.Config += fmt.Sprintf(`
data "natscontract_generated" %[1]q {
  path         = %[2]q
  target       = %[1]q
  package_name = "acme-subjects"
}`, library, w.Path("contracts"))
	}
	runSteps(t, step)

	w.Write("README.md", "Mine.")
	w.Command("generate", "catalog", "contracts", ".").WantExit(1).WantText("nothing was written", "README.md")
	w.Command("generate", "java", "contracts", "out").WantExit(1).WantText(`no target "java"`)
}

func TestGeneratedCatalogOverlaysAnInspection(t *testing.T) {
	s := newSite(t, siteOrders)
	page := knownPhrases("Observed at 2", "| **differs** (guard-required): `max_msgs` |", "| in-sync |")
	runSteps(t, resource.TestStep{Config: s.stepConfig("", topologyBlock)}, resource.TestStep{
		PreConfig: func() { s.byHand("ORDERS", "max_msgs", 54321) },
		Config: s.stepConfig("", inspectionBlock+`
data "natscontract_generated" "catalog" {
  path       = data.natscontract_bundle.shop.path
  target     = "catalog"
  inspection = data.natscontract_inspection.shop.json
}`),
		ConfigStateChecks: []statecheck.StateCheck{
			statecheck.ExpectKnownValue("data.natscontract_generated.catalog", tfjsonpath.New("files").AtMapKey("applications/shop.md"), page),
		},
	})

	s.Setenv("NATS_URL", s.broker.URL())
	s.Write("inspection.json", s.Command("inspect", "--json", "contracts").WantExit(2).Stdout)
	overlay := []string{"generate", "catalog", "--inspection", "inspection.json", "contracts", "catalog"}
	s.Command(overlay...).WantExit(0)
	if err := page.CheckValue(s.Read("catalog/applications/shop.md")); err != nil {
		t.Error(err)
	}

	s.edit("max_deliver: 10", "max_deliver: 11")
	s.Command(overlay...).WantExit(1).WantText("other definitions")
}
