// Package cli is the command line: it decodes arguments, calls the core and prints.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Exit codes.
const (
	exitClean       = 0
	exitError       = 1 // also an incomplete result
	exitDifferences = 2
)

// command is one verb of the command line.
type command struct {
	name     string
	operands []operand
	summary  string
	// details follows the summary in the command's own help.
	details string
	// examples holds command lines without the program's name.
	examples []string
	// define adds the command's flags, and returns what runs once they are parsed.
	define func(*invocation) action
}

// action returns the exit code. An error is printed and exits with exitError.
type action func(ctx context.Context, operands []string) (int, error)

// invocation is what a command has to work with.
type invocation struct {
	stdout, stderr io.Writer
	// flags holds the command's own flags, and is the first of groups.
	flags  *pflag.FlagSet
	groups []*pflag.FlagSet
	// completions says, by flag name, what the shell offers as a value.
	completions map[string]cobra.CompletionFunc
}

// program is one run of the command line.
type program struct {
	// name is what the binary was called by.
	name, version  string
	stdout, stderr io.Writer

	exitCode int
}

// Run executes the command in args and returns its exit code.
func Run(ctx context.Context, version string, args []string, stdout, stderr io.Writer) int {
	p := program{name: strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"), version: version, stdout: stdout, stderr: stderr}
	return p.run(ctx, commands(), args)
}

func commands() []command {
	return []command{checkCommand(), lockCommand(), diffCommand(), inspectCommand(), deploymentCommand(), exportCommand(), generateCommand()}
}

func (p *program) run(ctx context.Context, commands []command, args []string) (code int) {
	// Left to the runtime, a panic exits with 2, which pipelines read as differences.
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(p.stderr, "Error: internal error, please report it: %v\n\n%s", cause, debug.Stack())
			code = exitError
		}
	}()
	root := p.root(commands)
	root.SetArgs(respell(root, args))
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintf(p.stderr, "Error: %v\n", err)
		return exitError
	}
	return p.exitCode
}

func (p *program) root(commands []command) *cobra.Command {
	root := &cobra.Command{
		Use:           p.name + " COMMAND",
		Long:          overview,
		Example:       p.examples([]string{"check contracts", "diff old/contracts contracts", "inspect contracts --context prod"}),
		Args:          refuseUnknownCommand,
		RunE:          p.askForCommand,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetUsageFunc(usage(nil))
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for _, c := range commands {
		root.AddCommand(p.subcommand(c))
	}
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Run:   func(*cobra.Command, []string) { fmt.Fprintln(p.stdout, p.name, p.version) },
	})
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	// Cobra answers a shell that it does not know with help and exit 0, which would then be saved as the script.
	completion, _, _ := root.Find([]string{"completion"})
	completion.Use, completion.Args, completion.RunE = "completion SHELL", refuseUnknownCommand, p.askForCommand
	return root
}

// askForCommand runs in place of a command that was left out.
func (p *program) askForCommand(cmd *cobra.Command, _ []string) error {
	p.exitCode = exitError
	cmd.SetOut(p.stderr)
	return cmd.Help()
}

func (p *program) subcommand(c command) *cobra.Command {
	in := &invocation{stdout: p.stdout, stderr: p.stderr, completions: map[string]cobra.CompletionFunc{}}
	in.flags = in.flagGroup("Flags")
	run := c.define(in)
	cmd := &cobra.Command{
		Use:               c.synopsis(),
		Short:             c.summary,
		Long:              c.summary + ".\n\n" + c.details,
		Example:           p.examples(c.examples),
		Args:              c.countOperands,
		ValidArgsFunction: c.completeOperand,
		RunE: func(cmd *cobra.Command, operands []string) (err error) {
			p.exitCode, err = run(cmd.Context(), operands)
			return err
		},
	}
	in.flags.BoolP("help", "h", false, "print this help")
	for _, group := range in.groups {
		cmd.Flags().AddFlagSet(group)
	}
	for name, complete := range in.completions {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // It fails only for a flag that is not defined.
	}
	cmd.SetUsageFunc(usage(in.groups))
	return cmd
}

// flagGroup starts a set of flags that the help shows under a title, in the order of their definition.
func (in *invocation) flagGroup(title string) *pflag.FlagSet {
	group := pflag.NewFlagSet(title, pflag.ContinueOnError)
	group.SortFlags = false
	in.groups = append(in.groups, group)
	return group
}
