package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

const overview = `Work with AsyncAPI contracts that declare NATS JetStream topology.

No command writes to a broker. That is left to Terraform and OpenTofu, which start this same program as their provider.

Exit codes: 0 clean, 2 differences, 1 error or incomplete.`

const helpWidth = 120

// usage prints the part of the help that follows the description. Cobra's own has all flags in one list.
func usage(groups []*pflag.FlagSet) func(*cobra.Command) error {
	return func(cmd *cobra.Command) error {
		var text strings.Builder
		fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
		if cmd.HasExample() {
			fmt.Fprintf(&text, "\nExamples:\n%s", cmd.Example)
		}
		for _, group := range groups {
			fmt.Fprintf(&text, "\n%s:\n%s", group.Name(), group.FlagUsagesWrapped(helpWidth))
		}
		if cmd.HasSubCommands() {
			text.WriteString("\nCommands:\n")
			for _, sub := range cmd.Commands() {
				if !sub.Hidden {
					fmt.Fprintf(&text, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
				}
			}
			fmt.Fprintf(&text, "\nFor more about one of them: %s COMMAND --help\n", cmd.CommandPath())
		}
		_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
		return err
	}
}

func (p *program) examples(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&text, "  %s %s\n", p.name, line)
	}
	return text.String()
}

func refuseUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("there is no command %q. %s", args[0], finding.Suggest(args[0], names, ""))
}

func explainFlagError(cmd *cobra.Command, err error) error {
	// A flag of the command that was meant is unknown here, but the command is the mistake.
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
		return refuseUnknownCommand(cmd, cmd.Flags().Args())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if nearest := finding.Nearest(unknown.GetSpecifiedName(), names); nearest != "" {
			return fmt.Errorf("%w. Did you mean --%s?", err, nearest)
		}
	}
	// pflag would blame the value "true", which nobody typed.
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && invalid.GetValue() == invalid.GetFlag().NoOptDefVal {
		err = fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}
