package tfcli

import (
	"fmt"
	"strings"
	"time"
)

// Result is what a finished command printed and cost.
type Result struct {
	// Command is the command line, for messages.
	Command string
	// ExitCode is -1 for a process that a signal ended.
	ExitCode       int
	Stdout, Stderr string
	Wall           time.Duration
	// CPU is the user and system time of the CLI and its providers together.
	CPU time.Duration
	// Memory is zero unless the workspace measures it.
	Memory Memory
}

// Output returns standard output and then standard error, as printed.
func (r Result) Output() string {
	return r.Stdout + r.Stderr
}

// Contains reports whether the command printed phrase, however either is wrapped or aligned.
func (r Result) Contains(phrase string) bool {
	return strings.Contains(Unwrap(r.Output()), Unwrap(phrase))
}

func (r Result) String() string {
	return fmt.Sprintf("%s exited with %d:\n%s", r.Command, r.ExitCode, r.Output())
}

// Unwrap drops the boxes that the CLI draws around diagnostics, and turns every run of white space
// into one space, which undoes line wrapping and column alignment.
func Unwrap(output string) string {
	var words []string
	for line := range strings.Lines(output) {
		words = append(words, strings.Fields(strings.TrimLeft(line, " ╷│╵├─"))...)
	}
	return strings.Join(words, " ")
}
