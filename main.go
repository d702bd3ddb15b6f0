// Command terraform-provider-natscontract serves the Terraform provider or, given arguments, runs a command.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/natscontract/terraform-provider-natscontract/internal/cli"
	"github.com/natscontract/terraform-provider-natscontract/internal/provider"
)

// version is set by the release build.
var version string

func main() { os.Exit(run()) }

func run() int {
	// With -debug the provider runs under a debugger, and prints how Terraform can attach to it.
	debugging := len(os.Args) == 2 && strings.TrimLeft(os.Args[1], "-") == "debug"
	// Terraform sets the cookie for every plugin that it starts.
	if !debugging && (len(os.Args) > 1 || os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "") {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		return cli.Run(ctx, buildVersion(), os.Args[1:], os.Stdout, os.Stderr)
	}
	dropUnreadLogs()
	provider.TuneCollector()
	var options []tf6server.ServeOpt
	if debugging {
		options = append(options, tf6server.WithManagedDebug())
	}
	serve := func() tfprotov6.ProviderServer { return provider.Server(buildVersion()) }
	if err := tf6server.Serve("registry.terraform.io/natscontract/natscontract", serve, options...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// buildVersion is the release's version, or else the module's, which go install records.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "dev"
}

// dropUnreadLogs keeps back the log lines that nobody asked for, since Terraform parses each before dropping it. Left alone
// the SDK traces a line for each row, at a cost that grows with the square of their number, and an apply logs each write.
func dropUnreadLogs() {
	asked := false
	for _, name := range []string{"TF_LOG", "TF_LOG_PROVIDER", "TF_LOG_SDK"} {
		switch strings.ToLower(os.Getenv(name)) {
		case "debug", "trace", "json":
			return
		case "":
		default:
			asked = true
		}
	}
	levels := map[string]string{"TF_LOG_SDK": "info", "TF_LOG_SDK_FRAMEWORK": "info", "TF_LOG_SDK_PROTO": "info"}
	if !asked {
		levels["TF_LOG_PROVIDER_NATSCONTRACT"] = "warn"
	}
	for name, level := range levels {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, level) // Failing only costs time.
		}
	}
}
