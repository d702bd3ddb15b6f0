package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// format is a way to print a result.
type format string

const (
	formatText     format = "text"
	formatJSON     format = "json"
	formatMarkdown format = "markdown"
	formatGitHub   format = "github"
)

// formatChoice holds the format that the flags chose. With none, the output is text.
type formatChoice struct{ chosen format }

func (c *formatChoice) is(f format) bool { return c.chosen == f }

func (c *formatChoice) choose(f format) error {
	if c.chosen != "" && c.chosen != f {
		return fmt.Errorf("both %s and %s are asked for; choose one format", c.chosen, f)
	}
	c.chosen = f
	return nil
}

// formatFlags defines --format, for text and the given formats, and --json and --markdown where they are among them.
func (in *invocation) formatFlags(formats ...format) *formatChoice {
	choice := &formatChoice{}
	names := append([]string{string(formatText)}, words(formats)...)
	listed := strings.Join(names, ", ")
	in.flags.Func("format", "print in this `FORMAT`: "+listed+" (default text)", func(name string) error {
		if !slices.Contains(names, name) {
			return fmt.Errorf("choose one of %s", listed)
		}
		return choice.choose(format(name))
	})
	in.completions["format"] = completeWords(names)
	for _, f := range []format{formatJSON, formatMarkdown} {
		if !slices.Contains(formats, f) {
			continue
		}
		in.flags.BoolFunc(string(f), "short for --format "+string(f), func(text string) error {
			wanted, err := strconv.ParseBool(text)
			switch {
			case err != nil:
				return errors.New("write true or false")
			case wanted:
				return choice.choose(f)
			case choice.is(f):
				choice.chosen = ""
			}
			return nil
		})
	}
	return choice
}
