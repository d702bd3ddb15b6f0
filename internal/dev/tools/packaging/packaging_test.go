//go:build packaging

// Package packaging_test installs the provider each documented way. Run it with "make test-packaging",
// which puts terraform, tofu and goreleaser on PATH.
package packaging_test

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

const (
	version = "1.2.3"
	release = "terraform-provider-natscontract_" + version
	archive = release + "_" + runtime.GOOS + "_" + runtime.GOARCH + ".zip"

	commandArchive = "natscontract_" + version + "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
)

var registryHosts = map[string]string{"terraform": "registry.terraform.io", "tofu": "registry.opentofu.org"}

func TestPackaging(t *testing.T) {
	// A clone holds only what is committed, so this also catches a file that was never added.
	clone := t.TempDir()
	checkout, err := tfcli.Checkout()
	check(t, err)
	run(t, clone, "git", "clone", "--quiet", "--no-tags", "file://"+checkout, ".")
	run(t, clone, "git", "tag", "v"+version)

	run(t, clone, "make", "dist")
	dist := filepath.Join(clone, "dist")

	for name, host := range registryHosts {
		cli, err := exec.LookPath(name)
		check(t, err)
		t.Run(name+" applies after make install", func(t *testing.T) {
			w := tftest.With(t, cli, nil)
			check(t, os.Remove(w.ConfigFile()))
			w.Setenv("TF_CLI_CONFIG_FILE", "")
			run(t, clone, "make", append(goSettings(t), "install", "HOME="+w.Home)...)
			wantCommand(t, filepath.Join(w.Home, ".local", "bin", "natscontract"))
			wantInitAndApply(t, w)
		})
		t.Run(name+" applies from the dist package", func(t *testing.T) {
			w := tftest.With(t, cli, nil)
			mirror := t.TempDir()
			folder := filepath.Join(mirror, host, tfcli.Source)
			check(t, os.MkdirAll(folder, 0o750))
			run(t, dist, "cp", archive, folder)
			check(t, os.WriteFile(w.ConfigFile(), []byte(documentedConfig(t, clone, mirror)), 0o600))
			wantInitAndApply(t, w)
		})
	}

	t.Run("make install takes another folder for the command", func(t *testing.T) {
		home := t.TempDir()
		bin := filepath.Join(home, "my tools")
		if out := run(t, clone, "make", append(goSettings(t), "install", "HOME="+home, "BINDIR=~/my tools")...); !strings.Contains(out, "Add "+bin+" to your PATH") {
			t.Errorf("nothing says that the folder is not on PATH:\n%s", out)
		}
		wantCommand(t, filepath.Join(bin, "natscontract"))
	})

	t.Run("a binary from go install knows its version", func(t *testing.T) {
		bin := t.TempDir()
		run(t, clone, "env", "GOBIN="+bin, "go", "install", "-buildvcs=true", ".")
		wantCommand(t, filepath.Join(bin, "terraform-provider-natscontract"))
	})

	t.Run("dist and goreleaser write what the registries require", func(t *testing.T) {
		wantRelease(t, dist)
		// goreleaser takes the project's name from the remote, and does not contact it.
		run(t, clone, "git", "remote", "set-url", "origin", "http://127.0.0.1/natscontract/terraform-provider-natscontract.git")
		run(t, clone, "goreleaser", "check")
		run(t, clone, "goreleaser", "release", "--clean", "--skip=publish,sign,validate", "--config", thisPlatformOnly(t, clone))
		wantRelease(t, dist)
	})
}

// wantCommand requires that a binary knows the name that it has and the version of the release.
func wantCommand(t *testing.T, path string) {
	t.Helper()
	name := filepath.Base(path)
	if got := run(t, ".", path, "--version"); got != name+" "+version+"\n" {
		t.Errorf("%s --version prints %q", name, got)
	}
	if got := run(t, ".", path, "check", "--help"); !strings.Contains(got, "\n  "+name+" check PATH") {
		t.Errorf("the help does not say %s:\n%s", name, got)
	}
}

func wantInitAndApply(t *testing.T, w *tftest.Workspace) {
	t.Helper()
	proxy := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		t.Errorf("the CLI asked for %s", request.Host)
		reply.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"} {
		w.Setenv(name, proxy.URL)
	}
	w.Setenv("NO_PROXY", "")
	w.Setenv("no_proxy", "")

	broker := testbroker.Start(t)
	w.Setenv("NATS_URL", broker.URL())
	w.Copy(".", "testdata")
	w.Write("versions.tf", tfcli.Requirements)
	w.Run("init").WantExit(0).WantText("Installed " + tfcli.Source + " v" + version)
	w.Apply().WantNoText("development overrides")
	if got := broker.Must(t, "STREAM.INFO.ORDERS", nil).Get("config.subjects.0").String(); got != "orders.placed" {
		t.Errorf("the stream captures %q", got)
	}
	w.WantEmptyPlan()
}

// documentedConfig returns the CLI configuration that the guide prints, pointed at mirror.
func documentedConfig(t *testing.T, clone, mirror string) string {
	t.Helper()
	_, rest, found := strings.Cut(read(t, clone, "templates/guides/installing.md"), "\nprovider_installation {")
	if !found {
		t.Fatal("the guide has no provider_installation block")
	}
	body, _, _ := strings.Cut(rest, "```")
	return "provider_installation {" + strings.ReplaceAll(body, "/opt/terraform/providers", mirror)
}

func wantRelease(t *testing.T, dist string) {
	t.Helper()
	want := []string{
		fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, dist, archive))), archive),
		fmt.Sprintf("%x  %s_manifest.json\n", sha256.Sum256([]byte(read(t, dist, "../terraform-registry-manifest.json"))), release),
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, slices.Sorted(strings.Lines(read(t, dist, release+"_SHA256SUMS")))); diff != "" {
		t.Errorf("checksums (-want +got):\n%s", diff)
	}

	contents, err := zip.OpenReader(filepath.Join(dist, archive))
	check(t, err)
	defer contents.Close()
	var names []string
	for _, file := range contents.File {
		names = append(names, file.Name)
	}
	slices.Sort(names)
	if diff := cmp.Diff([]string{"LICENSE", "terraform-provider-natscontract_v" + version}, names); diff != "" {
		t.Errorf("archive (-want +got):\n%s", diff)
	}

	unpacked := t.TempDir()
	if got := run(t, unpacked, "tar", "-xvzf", filepath.Join(dist, commandArchive)); !strings.Contains(got, "LICENSE") {
		t.Errorf("the command's archive has no licence:\n%s", got)
	}
	wantCommand(t, filepath.Join(unpacked, "natscontract"))
}

// thisPlatformOnly writes a copy of the release configuration that the warm build cache can serve.
// Each other platform, and -trimpath, would compile every dependency again.
func thisPlatformOnly(t *testing.T, clone string) string {
	t.Helper()
	var config map[string]any
	check(t, yaml.Unmarshal([]byte(read(t, clone, ".goreleaser.yml")), &config))
	for _, entry := range config["builds"].([]any) {
		build := entry.(map[string]any)
		build["goos"], build["goarch"] = []string{runtime.GOOS}, []string{runtime.GOARCH}
		delete(build, "flags")
	}
	text, err := yaml.Marshal(config)
	check(t, err)
	path := filepath.Join(t.TempDir(), "goreleaser.yml")
	check(t, os.WriteFile(path, text, 0o600))
	return path
}

// goSettings keeps Go's caches and configuration, which it would otherwise look for in the scratch home.
func goSettings(t *testing.T) []string {
	t.Helper()
	var settings []string
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOENV"} {
		settings = append(settings, name+"="+strings.TrimSpace(run(t, ".", "go", "env", name)))
	}
	// Go's telemetry goes on writing to the home folder after the command ends.
	config, err := os.UserConfigDir()
	check(t, err)
	return append(settings, "XDG_CONFIG_HOME="+config)
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	// Variables given to an outer make must not reach the one under test.
	cmd.Env = append(os.Environ(), "MAKEFLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	check(t, err)
	return string(content)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
