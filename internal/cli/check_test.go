package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const checkedTemplate = `asyncapi: 3.1.0
id: urn:tenant
x-nats-contract:
  version: natscontract/v1
  streams:
    events:
      config: {name: 'EVENTS_{tenant}', max_age: 1d}
  objectStores: {files: {}}
  environments: {prod: {streams: {events: {num_replicas: 3}}}}
`

// runOffline runs a command that needs no broker, and returns all that it printed.
func runOffline(t *testing.T, wantExit int, args ...string) string {
	t.Helper()
	exit, stdout, stderr := execute(t, args...)
	if exit != wantExit {
		t.Fatalf("%v exited with %d, want %d:\n%s%s", args, exit, wantExit, stderr, stdout)
	}
	return stderr + stdout
}

func inFolderWithTemplate(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("tenant.yaml", []byte(checkedTemplate), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestCheckPrintsFindingsOrASummary(t *testing.T) {
	inFolderWithTemplate(t)
	if got := runOffline(t, exitError, "check", "."); !strings.HasPrefix(got, "tenant.yaml:7:22: [PARAMETER_UNBOUND] ") || !strings.HasSuffix(got, "\n1 error.\n") {
		t.Errorf("got:\n%s", got)
	}
	if got := runOffline(t, exitClean, "check", ".", "--parameter", "tenant=acme"); got != "Valid: 1 contract, 0 channels, 1 stream, 1 object store.\n" {
		t.Errorf("got:\n%s", got)
	}
	if got := runOffline(t, exitError, "check", ".", "--parameter", "tenant"); !strings.Contains(got, "NAME=VALUE") {
		t.Errorf("got:\n%s", got)
	}
}

func TestCheckPrintsJSON(t *testing.T) {
	inFolderWithTemplate(t)
	var result struct {
		Valid    bool
		Findings []struct {
			Code, Severity, File, Fix string
			Line, Column              int
		}
		Objects []struct {
			ID     string
			Config struct {
				Replicas int `json:"num_replicas"`
			}
		}
	}
	decode := func(text string) {
		if err := json.Unmarshal([]byte(text), &result); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
	}
	decode(runOffline(t, exitError, "check", "--json", "tenant.yaml"))
	if f := result.Findings[0]; result.Valid || f.Code != "PARAMETER_UNBOUND" || f.Severity != "error" || f.File != "tenant.yaml" || f.Line != 7 || f.Column != 22 || f.Fix == "" {
		t.Errorf("got %+v", result)
	}
	decode(runOffline(t, exitClean, "check", "--json", "--environment=prod", "--parameter=tenant=acme", "--select=urn:tenant", "tenant.yaml"))
	if o := result.Objects[1]; !result.Valid || len(result.Findings) != 0 || o.ID != "stream/EVENTS_acme" || o.Config.Replicas != 3 {
		t.Errorf("got %+v", result)
	}
}

func TestLockPrintsTheDigestThatPinsIt(t *testing.T) {
	inFolderWithTemplate(t)
	first := runOffline(t, exitClean, "lock", ".")
	if again := runOffline(t, exitClean, "lock", "."); first != "Wrote bundle.lock.json\n"+again {
		t.Errorf("got:\n%s\nand then:\n%s", first, again)
	}
	check := []string{"check", ".", "--parameter=tenant=acme", "--lock-sha256", strings.Split(first, `"`)[1]}
	runOffline(t, exitClean, check...)

	if err := os.WriteFile("tenant.yaml", []byte(checkedTemplate+"["), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := runOffline(t, exitError, "lock", "."); !strings.Contains(got, "[SYNTAX]") || !strings.Contains(got, "nothing was written") {
		t.Errorf("got:\n%s", got)
	}
	if got := runOffline(t, exitError, check...); !strings.Contains(got, "tenant.yaml has changed") {
		t.Errorf("got:\n%s", got)
	}
	if left, _ := filepath.Glob(".lock-*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
}
