package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// repeated is a flag that decodes each of its values.
type repeated func(string) error

var _ pflag.Value = repeated(nil)

func (r repeated) Set(text string) error { return r(text) }
func (repeated) String() string          { return "" }

// Type is what tells cobra to offer the flag again once it has been used.
func (repeated) Type() string { return "stringArray" }

func completeFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func completeFolders(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func completeWords(words []string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func words[S ~string](values []S) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}
