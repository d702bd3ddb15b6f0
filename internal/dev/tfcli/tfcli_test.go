package tfcli_test

import (
	"bufio"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

func TestUnwrapUndoesBoxesWrappingAndAlignment(t *testing.T) {
	t.Parallel()
	got := tfcli.Unwrap("╷\n│ Error: Refused\n│\n│ a line that\n│ wraps\n│     ├────\n│     │ id   = \"a│b\"\n╵\n  - gone\n")
	if want := `Error: Refused a line that wraps id = "a│b" - gone`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCallersSettingsDoNotReachCommands(t *testing.T) {
	t.Setenv("NATS_URL", "nats://127.0.0.1:1")
	t.Setenv("TF_VAR_name", "inherited")
	w := tftest.With(t, tftest.CLI(t), nil)
	if slices.ContainsFunc(w.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "NATS_") }) {
		t.Error("a NATS setting was inherited")
	}
	w.Write("main.tf", `variable "name" {}`)
	w.Run("plan").WantExit(1).WantText("No value for required variable").WantNoText("\x1b[")
	w.Setenv("TF_VAR_name", "own")
	w.WantEmptyPlan()
}

func TestSavedPlanIsShownAndApplied(t *testing.T) {
	t.Parallel()
	w := tftest.With(t, tftest.CLI(t), nil)
	w.MeasureMemory = true
	w.Write("main.tf", `
resource "terraform_data" "a" { input = ["x"] }
output "a" { value = terraform_data.a.output }`)
	planned := w.Plan("-out=saved").WantExit(2)
	if planned.CPU <= 0 || runtime.GOOS == "linux" && planned.Memory.CLI < 1<<20 {
		t.Errorf("the plan cost %v and %+v", planned.CPU, planned.Memory)
	}
	if changes := w.ShowPlan("saved").ResourceChanges; len(changes) != 1 || !changes[0].Change.Actions.Create() {
		t.Errorf("want one create, got %v", changes)
	}
	w.Apply("saved")
	var output []string
	if w.Output("a", &output); !slices.Equal(output, []string{"x"}) {
		t.Errorf("got the output %q", output)
	}
	w.WantEmptyPlan()
}

// connected returns a plan whose provider has reached a server that never answers.
func connected(t *testing.T) (*tftest.Process, net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	w := tftest.New(t)
	w.Setenv("NATS_URL", fmt.Sprintf("nats://%s", listener.Addr()))
	w.Copy(".", "../tools/packaging/testdata")
	plan := w.Start("plan")
	ended := make(chan tfcli.Result, 1)
	go func() {
		ended <- plan.Wait().Result
		listener.Close()
	}()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatalf("the provider never connected: %s", <-ended)
	}
	t.Cleanup(func() { conn.Close() })
	return plan, conn
}

func TestKillingEndsTheProvider(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kill func(*tfcli.Process) error
		exit int
	}{
		"with the CLI": {(*tfcli.Process).Kill, -1},
		"alone":        {(*tfcli.Process).KillProvider, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan, conn := connected(t)
			if err := c.kill(plan.Process); err != nil {
				t.Fatal(err)
			}
			if _, err := bufio.NewReader(conn).ReadByte(); err == nil {
				t.Error("the provider is still talking")
			}
			if r := plan.Wait().WantExit(c.exit); c.exit == 1 && !r.Contains("Plugin did not respond") && !r.Contains("Plugin error") && !r.Contains("Request cancelled") {
				t.Errorf("the CLI did not lose its provider: %s", r)
			}
		})
	}
}
