package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// respell turns the spellings of Go's flag package, which are also Terraform's, into those of pflag.
// Left alone, pflag would read -select as -s elect.
func respell(root *cobra.Command, args []string) []string {
	if len(args) == 0 {
		return []string{} // Given nil, cobra reads os.Args.
	}
	switch strings.TrimLeft(args[0], "-") {
	case "h", "help":
		return append([]string{"help"}, args[1:]...)
	case "version":
		return append([]string{"version"}, args[1:]...)
	}
	cmd, rest, err := root.Find(args)
	if err != nil || cmd == root {
		return args
	}
	path := strings.Fields(cmd.CommandPath())[1:]
	return append(path, respellFlags(cmd.Flags(), rest)...)
}

func respellFlags(flags *pflag.FlagSet, args []string) []string {
	var respelt []string
	for i := 0; i < len(args); i++ {
		arg, more := args[i], i+1 < len(args)
		switch {
		case arg == "--" && more:
			// It shields one operand, and flags may follow that. Only a path can start with a dash.
			i++
			if arg = args[i]; strings.HasPrefix(arg, "-") {
				arg = "./" + arg
			}
			respelt = append(respelt, arg)
		case arg == "--" || arg == "-" || !strings.HasPrefix(arg, "-"):
			respelt = append(respelt, arg)
		default:
			spelt := strings.TrimLeft(arg, "-")
			name, _, hasValue := strings.Cut(spelt, "=")
			flag, dashes := flags.Lookup(name), "--"
			if len(name) == 1 {
				flag, dashes = flags.ShorthandLookup(name), "-"
			}
			respelt = append(respelt, dashes+spelt)
			if flag != nil && flag.NoOptDefVal == "" && !hasValue && more {
				i++
				respelt = append(respelt, args[i])
			}
		}
	}
	return respelt
}
