package tftest

import (
	"encoding/json"
	"os"
	"slices"
	"sync"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
)

// Workspace is a scratch root module that uses the built provider.
type Workspace struct {
	*tfcli.Workspace

	t testing.TB
}

// New returns a workspace that holds only versions.tf, with the provider's required_providers block.
func New(t testing.TB) *Workspace {
	t.Helper()
	w := Empty(t)
	w.Write("versions.tf", tfcli.Requirements)
	return w
}

// Empty returns a workspace with no files, for a configuration that has its own required_providers.
func Empty(t testing.TB) *Workspace {
	t.Helper()
	return With(t, CLI(t), map[string]string{tfcli.Source: Provider(t)})
}

// With returns a workspace with no files, for the given CLI and dev overrides.
func With(t testing.TB, cli string, providers map[string]string) *Workspace {
	t.Helper()
	w, err := tfcli.New(t.TempDir(), cli, providers)
	check(t, err)
	return &Workspace{Workspace: w, t: t}
}

// Setenv sets a variable for the workspace's later commands only.
func (w *Workspace) Setenv(name, value string) {
	w.Env = append(w.Env, name+"="+value)
}

// Write creates or replaces a file, along with its folders.
func (w *Workspace) Write(name, content string) {
	w.t.Helper()
	check(w.t, w.Workspace.Write(name, content))
}

// Read returns a file's content.
func (w *Workspace) Read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(w.Path(name))
	check(w.t, err)
	return string(content)
}

// Copy copies the contents of the folder from to the folder name, which may be ".".
func (w *Workspace) Copy(name, from string) {
	w.t.Helper()
	check(w.t, w.Workspace.Copy(name, from))
}

// Run runs any command of the CLI, whatever its exit code.
func (w *Workspace) Run(args ...string) Result {
	w.t.Helper()
	return w.Start(args...).Wait()
}

// Command runs the provider's own command line in the workspace, whatever its exit code.
func (w *Workspace) Command(args ...string) Result {
	w.t.Helper()
	return w.start(Provider(w.t), args).Wait()
}

// Plan requires a successful plan. Its exit code is 0 when it is empty and 2 when it has changes.
// Pass "-out=FILE" to save it.
func (w *Workspace) Plan(args ...string) Result {
	w.t.Helper()
	return w.Run(slices.Concat([]string{"plan", "-detailed-exitcode"}, args)...).WantExit(0, 2)
}

// WantEmptyPlan requires a plan with no changes.
func (w *Workspace) WantEmptyPlan(args ...string) Result {
	w.t.Helper()
	// Terraform 1.15 exits with 2 from any refresh-only plan whose configuration has a data source.
	if slices.Contains(args, "-refresh-only") {
		return w.Plan(args...).WantText("No changes.")
	}
	return w.Plan(args...).WantExit(0)
}

// Apply requires a successful apply. A saved plan goes last in args.
func (w *Workspace) Apply(args ...string) Result {
	w.t.Helper()
	return w.TryApply(args...).WantExit(0)
}

// TryApply applies, whatever the exit code.
func (w *Workspace) TryApply(args ...string) Result {
	w.t.Helper()
	return w.Run(slices.Concat([]string{"apply", "-auto-approve"}, args)...)
}

// ShowPlan returns a saved plan as "show -json" gives it.
func (w *Workspace) ShowPlan(file string) *tfjson.Plan {
	w.t.Helper()
	var plan tfjson.Plan
	check(w.t, json.Unmarshal([]byte(w.Run("show", "-json", file).WantExit(0).Stdout), &plan))
	return &plan
}

// Output decodes the output name into value, as json.Unmarshal would.
func (w *Workspace) Output(name string, value any) {
	w.t.Helper()
	check(w.t, json.Unmarshal([]byte(w.Run("output", "-json", name).WantExit(0).Stdout), value))
}

// Process is a running command. It is killed when the test ends. Kill and KillProvider
// return their errors, so that any goroutine may call them.
type Process struct {
	*tfcli.Process

	t    testing.TB
	wait func() (tfcli.Result, error)
}

// Start starts a command of the CLI.
func (w *Workspace) Start(args ...string) *Process {
	w.t.Helper()
	return w.start(w.CLI, args)
}

func (w *Workspace) start(program string, args []string) *Process {
	w.t.Helper()
	p, err := w.StartProgram(w.t.Context(), program, args...)
	check(w.t, err)
	wait := sync.OnceValues(p.Wait)
	w.t.Cleanup(func() { _, _ = wait() })
	return &Process{Process: p, t: w.t, wait: wait}
}

// Wait waits for the command to end, whatever its exit code.
func (p *Process) Wait() Result {
	p.t.Helper()
	r, err := p.wait()
	check(p.t, err)
	return Result{Result: r, t: p.t}
}

// Result is a finished command, with assertions that chain.
type Result struct {
	tfcli.Result

	t testing.TB
}

// WantExit stops the test unless the command exited with one of codes.
func (r Result) WantExit(codes ...int) Result {
	r.t.Helper()
	if !slices.Contains(codes, r.ExitCode) {
		r.t.Fatalf("want an exit code in %v, but %s", codes, r)
	}
	return r
}

// WantText fails the test unless the command printed every phrase, however it was wrapped or aligned.
func (r Result) WantText(phrases ...string) Result {
	r.t.Helper()
	if missing := slices.DeleteFunc(slices.Clone(phrases), r.Contains); len(missing) > 0 {
		r.t.Errorf("want %q, but %s", missing, r)
	}
	return r
}

// WantNoText fails the test if the command printed any of the phrases.
func (r Result) WantNoText(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		if r.Contains(phrase) {
			r.t.Errorf("want no %q, but %s", phrase, r)
		}
	}
	return r
}
