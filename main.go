// Command terraform-provider-natscontract serves the Terraform provider or, given arguments, runs a command.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/natscontract/terraform-provider-natscontract/internal/cli"
	"github.com/natscontract/terraform-provider-natscontract/internal/provider"
)

// version is set by the release build.
var version = "dev"

func main() { os.Exit(run()) }

func run() int {
	// Terraform sets the cookie for every plugin that it starts.
	if len(os.Args) > 1 || os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "" {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		return cli.Run(ctx, version, os.Args[1:], os.Stdout, os.Stderr)
	}
	silenceUnreadLogs()
	options := providerserver.ServeOpts{Address: "registry.terraform.io/natscontract/natscontract"}
	if err := providerserver.Serve(context.Background(), provider.New(version), options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// silenceUnreadLogs turns the SDK's log off when nobody asked for one. Left alone it traces a line for each
// row, and Terraform parses every one before dropping it, which is a tenth of a large plan.
func silenceUnreadLogs() {
	if !slices.ContainsFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "TF_LOG") }) {
		_ = os.Setenv("TF_LOG_SDK", "off") // Failing only costs time.
	}
}
