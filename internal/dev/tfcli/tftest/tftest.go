// Package tftest is package tfcli for tests: a failure fails the test, and everything is cleaned up
// after it. Workspaces share nothing, so tests may run in parallel.
//
// Go's test cache cannot see the sources of a binary that a test builds. Pass -count=1, as make does.
package tftest

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
)

var (
	findProvider = sync.OnceValues(func() (string, error) { return tfcli.FindProvider(context.Background()) })
	findCLI      = sync.OnceValues(tfcli.FindCLI)
)

// Provider returns the path of the provider binary, which is built at most once per test process.
func Provider(t testing.TB) string {
	t.Helper()
	path, err := findProvider()
	check(t, err)
	return path
}

// CLI returns the path of Terraform or OpenTofu. Without either the test fails; it is never skipped.
func CLI(t testing.TB) string {
	t.Helper()
	path, err := findCLI()
	check(t, err)
	return path
}

// PluginTesting prepares the process for terraform-plugin-testing, on either CLI. Call it before
// resource.Test or resource.UnitTest. The provider is then "natscontract", with no required_providers.
func PluginTesting(t testing.TB) {
	t.Helper()
	check(t, preparePluginTesting())
}

// The library reads the process's environment, and t.Setenv would rule out parallel tests.
var preparePluginTesting = sync.OnceValue(func() error {
	cli, err := findCLI()
	if err != nil {
		return err
	}
	settings := map[string]string{
		"TF_ACC":             "1",
		"CHECKPOINT_DISABLE": "1",
		"TF_CLI_CONFIG_FILE": os.DevNull,
		tfcli.CLIVariable:    cli, // Left unset, the library downloads a Terraform.
	}
	if tfcli.IsOpenTofu(cli) {
		settings["TF_ACC_PROVIDER_HOST"] = "registry.opentofu.org"
		settings["TF_ACC_PROVIDER_NAMESPACE"] = "hashicorp"
	}
	for name, value := range settings {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
})

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
