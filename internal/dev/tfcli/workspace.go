package tfcli

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Requirements is the block that every module using the provider needs.
const Requirements = `terraform {
  required_providers {
    natscontract = { source = "` + Source + `" }
  }
}
`

// Workspace is one root module with its own state, home folder and CLI configuration.
type Workspace struct {
	// CLI is the path of Terraform or OpenTofu.
	CLI string
	// Dir is the root module.
	Dir string
	// Home is the home folder that the CLI and the provider see.
	Home string
	// Env holds NAME=value settings added to every command, such as NATS_URL or TF_LOG.
	Env []string
	// MeasureMemory fills in the peak memory of each Result, on Linux. It costs a little CPU time.
	MeasureMemory bool
	// SamplePeriod, if set, replaces the 2 ms between samples of memory, for a run that is also timed.
	SamplePeriod time.Duration
}

// New lays out an empty workspace in the folder scratch, which the caller removes afterwards.
//
// providers maps source addresses to binaries. They are dev overrides, so only a configuration that
// calls modules needs a first command, which is "get". Other providers are found only in Home's plugin
// folder: no command reaches a registry.
func New(scratch, cli string, providers map[string]string) (*Workspace, error) {
	scratch, err := filepath.Abs(scratch)
	if err != nil {
		return nil, err
	}
	w := &Workspace{CLI: cli, Dir: filepath.Join(scratch, "work"), Home: filepath.Join(scratch, "home")}
	mirror := filepath.Join(w.Home, ".terraform.d", "plugins")
	for _, dir := range []string{w.Dir, mirror} {
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return nil, err
		}
	}
	var overrides strings.Builder
	for source, binary := range providers {
		dir := filepath.Join(w.Home, "overrides", source)
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return nil, err
		}
		if err := os.Symlink(binary, filepath.Join(dir, "terraform-provider-"+path.Base(source))); err != nil {
			return nil, err
		}
		fmt.Fprintf(&overrides, "    %q = %q\n", source, dir)
	}
	config := fmt.Sprintf("provider_installation {\n  dev_overrides {\n%s  }\n  filesystem_mirror {\n    path = %q\n  }\n}\n", &overrides, mirror)
	return w, os.WriteFile(w.ConfigFile(), []byte(config), 0o600)
}

// ConfigFile returns the path of the workspace's CLI configuration.
func (w *Workspace) ConfigFile() string {
	return filepath.Join(w.Home, ".terraformrc")
}

// Path returns the absolute path of a file in the root module.
func (w *Workspace) Path(name string) string {
	return filepath.Join(w.Dir, name)
}

// Write creates or replaces a file in the root module, along with its folders.
func (w *Workspace) Write(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(w.Path(name)), 0o750); err != nil {
		return err
	}
	return os.WriteFile(w.Path(name), []byte(content), 0o600)
}

// Copy copies the contents of the folder from to the folder name in the root module. It overwrites nothing.
func (w *Workspace) Copy(name, from string) error {
	return os.CopyFS(w.Path(name), os.DirFS(from))
}

// Run runs one command of the CLI to its end. An exit code other than zero is part of the result, not an error.
func (w *Workspace) Run(ctx context.Context, args ...string) (Result, error) {
	return w.RunProgram(ctx, w.CLI, args...)
}

// RunProgram is Run for any program, such as the provider's own command line.
func (w *Workspace) RunProgram(ctx context.Context, program string, args ...string) (Result, error) {
	p, err := w.StartProgram(ctx, program, args...)
	if err != nil {
		return Result{}, err
	}
	return p.Wait()
}

// Environ returns the environment of the workspace's commands: the caller's, less whatever could steer
// the CLI or the provider, plus Env.
func (w *Workspace) Environ() []string {
	env := slices.DeleteFunc(os.Environ(), configuresCLIOrProvider)
	env = append(env,
		"HOME="+w.Home,
		"TF_CLI_CONFIG_FILE="+w.ConfigFile(),
		"CHECKPOINT_DISABLE=1",
		"TF_IN_AUTOMATION=1",
		"TF_INPUT=0",
		"TF_CLI_ARGS=-no-color",
	)
	return append(env, w.Env...)
}

func configuresCLIOrProvider(setting string) bool {
	return slices.ContainsFunc([]string{"NATS_", "TF_", "TOFU_", "TERRAFORM_", "XDG_", "OTEL_"}, func(prefix string) bool {
		return strings.HasPrefix(setting, prefix)
	})
}
