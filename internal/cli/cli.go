// Package cli is the command line: it decodes arguments, calls the core and prints.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate"
)

const program = "terraform-provider-natscontract"

// Exit codes.
const (
	exitClean       = 0
	exitError       = 1 // also an incomplete result
	exitDifferences = 2
)

type command struct {
	name, operands, summary string
	// run returns the exit code. An error is printed and exits with exitError.
	run func(context.Context, *invocation) (int, error)
}

var commands = []command{
	{"check", "PATH", "Find the mistakes in a contract or a folder of them, offline.", runCheck},
	{"lock", "PATH", "Write bundle.lock.json and refresh the digests in a bundle.", runLock},
	{"inspect", "PATH", "Compare contracts with a live broker, read-only.", runInspect},
	{"export", "", "Print a contract for the streams, consumers and stores of a live account.", runExport},
	{"diff", "OLD NEW", "Show what changes between two versions of the contracts, offline.", runDiff},
	{"generate", strings.Join(generate.Targets(), "|") + " PATH OUT", "Write a catalog, a subject library or an xRegistry document.", runGenerate},
}

// invocation is one run of a command, which defines its flags and then calls parse.
type invocation struct {
	flags          *flag.FlagSet
	stdout, stderr io.Writer

	command command
	args    []string
}

// Run executes the command in args and returns its exit code.
func Run(ctx context.Context, version string, args []string, stdout, stderr io.Writer) (code int) {
	// Left to the runtime, a panic exits with 2, which pipelines read as differences.
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(stderr, "Error: internal error, please report it: %v\n\n%s", cause, debug.Stack())
			code = exitError
		}
	}()
	if len(args) == 0 {
		usage(stderr)
		return exitError
	}
	switch strings.TrimLeft(args[0], "-") {
	case "help", "h":
		usage(stdout)
		return exitClean
	case "version":
		fmt.Fprintln(stdout, program, version)
		return exitClean
	}
	for _, c := range commands {
		if c.name == args[0] {
			in := &invocation{flags: flag.NewFlagSet(c.name, flag.ContinueOnError), stdout: stdout, stderr: stderr, command: c, args: args[1:]}
			return in.run(ctx)
		}
	}
	fmt.Fprintf(stderr, "There is no command %q.\n\n", args[0])
	usage(stderr)
	return exitError
}

func (in *invocation) run(ctx context.Context) int {
	in.flags.SetOutput(io.Discard)
	code, err := in.command.run(ctx, in)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(in.stdout, "Usage: %s\n\n%s\n\n", in.synopsis(), in.command.summary)
		in.flags.SetOutput(in.stdout)
		in.flags.PrintDefaults()
		return exitClean
	case err != nil:
		fmt.Fprintf(in.stderr, "Error: %v\n", err)
		return exitError
	}
	return code
}

// parse reads flags, wherever they stand, and returns exactly the operands that the command names.
func (in *invocation) parse() ([]string, error) {
	var operands []string
	for rest := in.args; ; rest = in.flags.Args()[1:] {
		if err := in.flags.Parse(rest); err != nil {
			return nil, fmt.Errorf("%w; see %s %s --help", err, program, in.command.name)
		}
		if in.flags.NArg() == 0 {
			break
		}
		operands = append(operands, in.flags.Arg(0))
	}
	if len(operands) != len(strings.Fields(in.command.operands)) {
		return nil, fmt.Errorf("wrong number of arguments; write %s", in.synopsis())
	}
	return operands, nil
}

func (in *invocation) synopsis() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s [flags] %s", program, in.command.name, in.command.operands))
}

func usage(w io.Writer) {
	fmt.Fprintf(w, "Usage: %s COMMAND [flags] ...\n\nTerraform starts this program as a provider. By hand it runs these commands:\n\n", program)
	for _, c := range commands {
		fmt.Fprintf(w, "  %s\n      %s\n", strings.TrimSpace(c.name+" "+c.operands), c.summary)
	}
	fmt.Fprint(w, "\nCOMMAND --help lists its flags. Exit codes: 0 clean, 2 differences, 1 error or incomplete.\n")
}
