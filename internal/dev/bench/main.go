// Command bench times whole CLI processes against the provider's speed targets and prints Markdown.
// Progress goes to standard error. It exits with 1 when a scenario could not be measured; a missed
// target is only reported.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
)

type options struct {
	scenarios      []scenario
	runs, slowRuns int
	seed           uint64
	// small shrinks every topology, to try the benchmark itself.
	small bool
	peer  string
	keep  bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	opts, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	b := &bench{options: opts, progress: stderr}
	if b.cli, err = tfcli.FindCLI(); err != nil {
		return err
	}
	if b.provider, err = tfcli.FindProvider(ctx); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "natscontract-bench-"); err != nil {
		return err
	}
	if !b.keep {
		defer os.RemoveAll(b.scratch)
	}
	if err := b.describeSetting(ctx); err != nil {
		return err
	}

	var failures []error
	for _, s := range opts.scenarios {
		if err := b.runScenario(ctx, s); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
			b.report.failed = append(b.report.failed, s.name)
		}
		if ctx.Err() != nil {
			break
		}
	}
	b.report.write(stdout)
	return errors.Join(failures...)
}

func parseOptions(args []string, stderr io.Writer) (options, error) {
	opts := options{scenarios: scenarios}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	var list strings.Builder
	for _, s := range scenarios {
		fmt.Fprintf(&list, "\n  %-14s%s", s.name, s.summary)
	}
	flags.Func("scenarios", "comma-separated `names` to run (default all):"+list.String(), func(names string) error {
		opts.scenarios = nil
		for name := range strings.SplitSeq(names, ",") {
			i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
			if i < 0 {
				return fmt.Errorf("no scenario is named %q", name)
			}
			opts.scenarios = append(opts.scenarios, scenarios[i])
		}
		return nil
	})
	flags.IntVar(&opts.runs, "runs", 5, "timed runs of each command")
	flags.IntVar(&opts.slowRuns, "slow-runs", 1, "timed runs of the baseline's and the peer's first apply, which take minutes")
	flags.Uint64Var(&opts.seed, "seed", 1, "seed of the generated topologies")
	flags.BoolVar(&opts.small, "small", false, "shrink every topology to a few objects, and judge no target")
	flags.BoolVar(&opts.keep, "keep", false, "keep the workspaces and print where they are")
	flags.Func("peer", "`path` of a nats-io/jetstream provider binary, to run on the same topologies", func(path string) (err error) {
		if _, err = os.Stat(path); err == nil {
			opts.peer, err = filepath.Abs(path)
		}
		return err
	})
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	if flags.NArg() > 0 {
		return opts, fmt.Errorf("unexpected argument %q: choose scenarios with -scenarios", flags.Arg(0))
	}
	if opts.runs < 1 || opts.slowRuns < 1 {
		return opts, errors.New("-runs and -slow-runs must be at least 1")
	}
	return opts, nil
}
