//go:build generated

package library

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/generatetest"
)

// summary returns the fields of a descriptor that the drivers print.
func summary(described any) []string {
	switch d := described.(type) {
	case *descriptor.Operation:
		return []string{d.ID, d.Contract.Version, d.Contract.Digest, d.Description, d.Action, d.API, d.Confirmation, d.Consumer, d.QueueGroup}
	case *descriptor.Interaction:
		var lease, numerator int64
		var success string
		if d.Delivery.Ownership != nil {
			lease = d.Delivery.Ownership.LeaseMs
		}
		if d.Completion.Fraction != nil {
			numerator = d.Completion.Fraction.Numerator
		}
		if d.Completion.Success != nil {
			success = string(d.Completion.Success.Equals)
		}
		return []string{
			d.ID, d.Request, d.Audience.Kind, strconv.FormatBool(d.Audience.IncludeSender), d.Dispatch.Mode, d.Delivery.Mode, d.Correlation.Fence,
			d.Completion.Mode, d.Completion.OnTimeout, success, fmt.Sprint(lease, d.Completion.Count, numerator, d.Completion.DeadlineMs),
		}
	default:
		p := d.(*descriptor.Pipeline)
		fields := []string{p.ID, p.OnFailure}
		for _, step := range p.Steps {
			fields = append(fields, step.Interaction+step.Operation)
		}
		return fields
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// project is a library in a folder, with a driver that calls each of its entry points.
type project struct {
	t       *testing.T
	dir     string
	vectors []vector
	calls   []call
}

func newProject(t *testing.T, language *Language, bundle *contract.Bundle, driver string) *project {
	t.Helper()
	files, err := Files(language, bundle, Package{})
	check(t, err)
	all, err := modules(language, bundle)
	check(t, err)
	p := &project{t: t, dir: t.TempDir(), calls: calls(all)}
	p.vectors = vectors(p.calls)
	layout, err := template.ParseFiles("testdata/" + filepath.Base(driver) + ".tmpl")
	check(t, err)
	var text strings.Builder
	check(t, layout.Execute(&text, p.calls))
	files[driver] = text.String()
	for name, content := range files {
		p.write(name, content)
	}
	return p
}

func (p *project) write(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	check(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(p.t, os.WriteFile(path, []byte(content), 0o644))
}

// try returns standard output or, with an error, everything that was printed.
func (p *project) try(input string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.CommandContext(p.t.Context(), args[0], args[1:]...)
	command.Dir, command.Stdin, command.Stderr = p.dir, strings.NewReader(input), &stderr
	command.Env = append(os.Environ(), "RUSTFLAGS=-D warnings -C debuginfo=0", "RUSTDOCFLAGS=-D warnings", "CARGO_INCREMENTAL=0", "CARGO_TARGET_DIR=target")
	stdout, err := command.Output()
	if err != nil {
		return string(stdout) + stderr.String(), err
	}
	return string(stdout), nil
}

func (p *project) run(input string, args ...string) string {
	p.t.Helper()
	printed, err := p.try(input, args...)
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", args, err, printed)
	}
	return printed
}

func (p *project) wantAgreement(driver ...string) {
	p.t.Helper()
	var input strings.Builder
	for _, v := range p.vectors {
		input.WriteString(line(strconv.Itoa(v.call), v.arguments) + "\n")
	}
	answers := slices.Collect(strings.Lines(p.run(input.String(), driver...)))
	if len(answers) != len(p.vectors) {
		p.t.Fatalf("got %d answers to %d vectors", len(answers), len(p.vectors))
	}
	kinds, wrong := map[string]int{}, 0
	for i, v := range p.vectors {
		kinds[strings.Fields(v.want)[0]]++
		if got := strings.TrimSpace(answers[i]); got != v.want {
			p.t.Errorf("call %d (%s) of %q gives %s, and Go gives %s", v.call, p.calls[v.call].Kind, v.arguments, got, v.want)
			if wrong++; wrong == 10 {
				p.t.FailNow()
			}
		}
	}
	p.t.Logf("vectors: %v", kinds)
}

func forEachBundle(t *testing.T, test func(t *testing.T, name string, bundle *contract.Bundle)) {
	t.Parallel()
	bundles := generatetest.Bundles(t)
	for _, name := range slices.Sorted(maps.Keys(bundles)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, bundles[name])
		})
	}
}

func TestRustAgreesWithGo(t *testing.T) {
	forEachBundle(t, func(t *testing.T, name string, bundle *contract.Bundle) {
		p := newProject(t, Rust(), bundle, "examples/driver.rs")
		p.wantAgreement("cargo", "run", "--quiet", "--offline", "--example", "driver")
		switch name {
		case "awkward":
			// A description that became a code block would run here, and one that became HTML would be a warning.
			p.run("", "cargo", "test", "--quiet", "--offline", "--doc")
			p.run("", "cargo", "doc", "--quiet", "--offline")
		case "patterns":
			misuse, err := os.ReadFile("testdata/misuse.rs")
			check(t, err)
			p.write("examples/misuse.rs", string(misuse))
			printed, _ := p.try("", "cargo", "check", "--quiet", "--offline", "--example", "misuse", "--message-format", "short")
			for i, text := range strings.Split(string(misuse), "\n") {
				if refused := strings.Contains(printed, fmt.Sprintf("misuse.rs:%d:", i+1)); refused != strings.HasSuffix(text, "// Refused.") {
					t.Errorf("the compiler is wrong about %s:\n%s", text, printed)
				}
			}
		}
	})
}

func TestTypeScriptAgreesWithGo(t *testing.T) {
	forEachBundle(t, func(t *testing.T, name string, bundle *contract.Bundle) {
		p := newProject(t, TypeScript(), bundle, "driver.js")
		p.run("", "tsc", "--strict", "--noUncheckedIndexedAccess", "--exactOptionalPropertyTypes", "--verbatimModuleSyntax", "--erasableSyntaxOnly", "--skipLibCheck")
		p.wantAgreement("node", "driver.js")
		if name == "patterns" {
			misuse, err := os.ReadFile("testdata/misuse.ts")
			check(t, err)
			p.write("misuse.ts", string(misuse))
			p.run("", "tsc", "--strict", "--module", "nodenext", "--lib", "es2020", "--skipLibCheck", "misuse.ts")
			p.run("", "node", "misuse.js")
		}
	})
}
