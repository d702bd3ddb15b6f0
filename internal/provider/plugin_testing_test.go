package provider_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
	"github.com/natscontract/terraform-provider-natscontract/internal/provider"
)

// TestMain hides the caller's NATS settings, which a provider in this process would read.
func TestMain(m *testing.M) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "NATS_") {
			os.Unsetenv(name)
		}
	}
	m.Run()
}

func providerFactories() map[string]func() (tfprotov6.ProviderServer, error) {
	return map[string]func() (tfprotov6.ProviderServer, error){
		"natscontract": func() (tfprotov6.ProviderServer, error) { return provider.Server("test"), nil },
	}
}

// runSteps runs the steps with terraform-plugin-testing, which also requires an empty plan after each apply.
// The library refuses for_each, and runs in a folder of its own, so a configuration needs absolute paths.
func runSteps(t *testing.T, steps ...resource.TestStep) {
	t.Helper()
	tftest.PluginTesting(t)
	resource.UnitTest(t, resource.TestCase{ProtoV6ProviderFactories: providerFactories(), Steps: steps})
}

// failingPlan is a step whose plan has to fail with the phrases, in their order and however they are wrapped.
func failingPlan(config string, phrases ...string) resource.TestStep {
	patterns := make([]string, len(phrases))
	for i, phrase := range phrases {
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(phrase), " ", `\s+`)
	}
	return resource.TestStep{Config: config, PlanOnly: true, ExpectError: regexp.MustCompile("(?s)" + strings.Join(patterns, ".*"))}
}

// tempFolder returns a new folder that holds the files.
func tempFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// exampleConfig returns a file under examples as it would read in the module folder dir.
func exampleConfig(t *testing.T, name, dir string) string {
	t.Helper()
	config, err := os.ReadFile(filepath.Join("../../examples", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(config), "${path.module}", dir)
}

func knownStrings(values ...string) knownvalue.Check {
	checks := make([]knownvalue.Check, len(values))
	for i, value := range values {
		checks[i] = knownvalue.StringExact(value)
	}
	return knownvalue.ListExact(checks)
}

func knownPhrases(phrases ...string) knownvalue.Check {
	return knownvalue.StringFunc(func(text string) error {
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				return fmt.Errorf("want %q in:\n%s", phrase, text)
			}
		}
		return nil
	})
}

// expectAttributes checks the named attributes of a resource or data source.
func expectAttributes(address string, attributes map[string]knownvalue.Check) []statecheck.StateCheck {
	var checks []statecheck.StateCheck
	for name, value := range attributes {
		checks = append(checks, statecheck.ExpectKnownValue(address, tfjsonpath.New(name), value))
	}
	return checks
}

// stateFunc is a check that knownvalue cannot express.
type stateFunc func(*tfjson.StateValues) error

func (check stateFunc) CheckState(_ context.Context, req statecheck.CheckStateRequest, resp *statecheck.CheckStateResponse) {
	resp.Error = check(req.State.Values)
}

// expectNoSecrets checks that the state holds none of the secrets, except in definitions, which is sensitive.
func expectNoSecrets(secrets ...string) statecheck.StateCheck {
	return stateFunc(func(state *tfjson.StateValues) error {
		for _, r := range state.RootModule.Resources {
			for name, value := range r.AttributeValues {
				text := fmt.Sprint(value)
				if name != "definitions" && slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
					return fmt.Errorf("want none of %q in %s.%s: %s", secrets, r.Address, name, text)
				}
			}
		}
		return nil
	})
}
