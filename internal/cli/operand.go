package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// operand is an argument that is not a flag.
type operand struct {
	name     string
	complete cobra.CompletionFunc
}

// contractsOperand is a contract or a folder of them.
func contractsOperand(name string) operand {
	return operand{name: name, complete: cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)}
}

func (c command) synopsis() string {
	words := []string{c.name}
	for _, o := range c.operands {
		words = append(words, o.name)
	}
	return strings.Join(words, " ")
}

// countOperands does not quote them, since a stray one may be part of a password.
func (c command) countOperands(cmd *cobra.Command, operands []string) error {
	if len(operands) != len(c.operands) {
		return fmt.Errorf("%s takes %s and was given %d; write %s", c.name, counted(len(c.operands), "argument"), len(operands), cmd.UseLine())
	}
	return nil
}

func (c command) completeOperand(cmd *cobra.Command, earlier []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(earlier) >= len(c.operands) {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return c.operands[len(earlier)].complete(cmd, earlier, prefix)
}
