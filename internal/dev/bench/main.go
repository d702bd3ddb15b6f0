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
	"strconv"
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

	// The migration scenario runs each combination of these lists, beside the CLI at the path nats.
	servers, sizes, payloads []int
	readers                  []string
	nats                     string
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
	opts := options{scenarios: scenarios, servers: []int{1}, sizes: []int{1, 200, largeStream}, payloads: []int{100, 1024}, readers: []string{busyReader, idleReader}}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	var list strings.Builder
	known := slices.Concat(scenarios, onRequest)
	for _, s := range known {
		fmt.Fprintf(&list, "\n  %-14s%s", s.name, s.summary)
	}
	flags.Func("scenarios", "comma-separated `names` to run (default all but migration):"+list.String(), func(names string) error {
		opts.scenarios = nil
		for name := range strings.SplitSeq(names, ",") {
			i := slices.IndexFunc(known, func(s scenario) bool { return s.name == name })
			if i < 0 {
				return fmt.Errorf("no scenario is named %q", name)
			}
			opts.scenarios = append(opts.scenarios, known[i])
		}
		return nil
	})
	flags.IntVar(&opts.runs, "runs", 5, "timed runs of each command")
	flags.IntVar(&opts.slowRuns, "slow-runs", 1, "timed runs of the baseline's and the peer's first apply, and of a relay of 2 GB or with an idle reader")
	flags.Uint64Var(&opts.seed, "seed", 1, "seed of the generated topologies")
	flags.BoolVar(&opts.small, "small", false, "shrink every topology to a few objects, and judge no target")
	flags.BoolVar(&opts.keep, "keep", false, "keep the workspaces and print where they are")
	flags.Func("peer", "`path` of a nats-io/jetstream provider binary, to run on the same topologies", existingPath(&opts.peer))
	flags.Func("nats", "migration: `path` of the nats CLI, to back up, delete and restore the same stream", existingPath(&opts.nats))
	flags.Func("sizes", "migration: comma-separated `megabytes` of payload in the stream (default 1,200,2000)", numbers(&opts.sizes, 1, 1_000_000))
	flags.Func("payloads", "migration: comma-separated `bytes` in a message (default 100,1024)", numbers(&opts.payloads, idBytes, megabyte))
	flags.Func("servers", "migration: `1,3` or either (default 1)", func(list string) error {
		if err := numbers(&opts.servers, 1, 3)(list); err != nil || slices.Contains(opts.servers, 2) {
			return errors.New("want 1, 3 or both")
		}
		return nil
	})
	flags.Func("readers", "migration: `busy,idle` or either; idle adds a reader without traffic to the busy one (default both)", func(list string) error {
		opts.readers = strings.Split(list, ",")
		if slices.ContainsFunc(opts.readers, func(reader string) bool { return reader != busyReader && reader != idleReader }) {
			return errors.New("want busy, idle or both")
		}
		return nil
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

func existingPath(into *string) func(string) error {
	return func(path string) (err error) {
		if _, err = os.Stat(path); err == nil {
			*into, err = filepath.Abs(path)
		}
		return err
	}
}

func numbers(into *[]int, least, most int) func(string) error {
	return func(list string) error {
		*into = nil
		for text := range strings.SplitSeq(list, ",") {
			number, err := strconv.Atoi(text)
			if err != nil || number < least || number > most {
				return fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
			}
			*into = append(*into, number)
		}
		return nil
	}
}
