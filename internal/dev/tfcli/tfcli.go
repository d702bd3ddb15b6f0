// Package tfcli drives a real Terraform or OpenTofu process against a built provider, in a scratch
// workspace that nothing in the caller's environment can redirect. The demo and the benchmark use it
// directly; tests use it through package tftest. It needs Linux or macOS.
//
// It serves what terraform-plugin-testing cannot do: saved plans, warnings, kills and measurements. It does not
// use terraform-exec, which hides the process that is to be killed or measured.
package tfcli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	// Source is the provider's source address, without a registry host.
	Source = "natscontract/natscontract"

	// CLIVariable names the environment variable that chooses the CLI. terraform-plugin-testing reads it too.
	CLIVariable = "TF_ACC_TERRAFORM_PATH"

	// ProviderVariable names the environment variable that holds the path of a provider built beforehand.
	ProviderVariable = "NATSCONTRACT_TEST_PROVIDER"
)

// FindCLI returns the absolute path of the CLI that CLIVariable names, or else of terraform or tofu on PATH.
func FindCLI() (string, error) {
	if name := os.Getenv(CLIVariable); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("%s: %w", CLIVariable, err)
		}
		return filepath.Abs(path)
	}
	for _, name := range []string{"terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("neither terraform nor tofu is on PATH: install one, set %s, or go through make, which gets one", CLIVariable)
}

// IsOpenTofu tells the two CLIs apart by the name of the program.
func IsOpenTofu(cli string) bool {
	return strings.Contains(filepath.Base(cli), "tofu")
}

// FindProvider returns the absolute path of the binary that ProviderVariable names, or else builds
// the checkout's provider into its bin folder.
func FindProvider(ctx context.Context) (string, error) {
	if path := os.Getenv(ProviderVariable); path != "" {
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("%s: %w", ProviderVariable, err)
		}
		return filepath.Abs(path)
	}
	return Build(ctx, ".", "terraform-provider-natscontract")
}

// Build compiles the main package pkg, relative to the checkout, to bin/name and returns that file's
// absolute path. Several processes may build at once.
func Build(ctx context.Context, pkg, name string) (string, error) {
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	bin := filepath.Join(root, "bin")
	if err := os.MkdirAll(bin, 0o750); err != nil {
		return "", err
	}
	path := filepath.Join(bin, name)
	build := exec.CommandContext(ctx, "go", "build", "-o", path, pkg)
	build.Dir = root
	// Linking on the target's file system lets Go rename the result into place, so nobody runs half a file.
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+bin)
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return path, nil
}

// Checkout returns the folder that holds go.mod, searching upward from the working directory.
func Checkout() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("no go.mod above the working directory: run this inside the provider's checkout")
		}
		dir = parent
	}
}
