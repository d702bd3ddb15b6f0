package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/bench/estate"
)

const inspectionBlock = `data "natscontract_inspection" "all" { definitions = data.natscontract_bundle.all.definitions }
`

// streamBlock reads the first count streams of s.
func streamBlock(s *site, count int) string {
	streams := s.estate.Streams()
	var blocks strings.Builder
	for _, stream := range streams[:min(count, len(streams))] {
		fmt.Fprintf(&blocks, `data "natscontract_stream" %q {
  definitions = data.natscontract_bundle.all.definitions
  name        = %q
}
`, stream.Key, stream.Name)
	}
	return blocks.String()
}

// contractsBlock is a data source that compiles the contracts itself and takes one more argument.
func contractsBlock(source, argument, value string) string {
	return fmt.Sprintf(`data "natscontract_%s" "all" {
  path = "${path.module}/contracts"
  %s = %q
}
`, source, argument, value)
}

// Four channels on each of 500 streams are the 2,000 that the generators' target speaks of.
var interfaceShapes = []estate.Shape{tiny, {Streams: 500, Consumers: 3, Channels: 4}}

func dataSources(ctx context.Context, b *bench) error {
	for _, shape := range interfaceShapes {
		s, err := b.applied(ctx, shape)
		if err != nil {
			return err
		}
		stream := s.estate.Streams()[0]
		for _, source := range []struct{ name, config string }{
			{"bundle", bundleBlock},
			{"bundle and stream", bundleBlock + streamBlock(s, 1)},
			{"bundle and consumer", bundleBlock + fmt.Sprintf(`data "natscontract_consumer" "one" {
  definitions = data.natscontract_bundle.all.definitions
  stream      = %q
  name        = %q
}
`, stream.Name, stream.Consumers[0].Name)},
			{"bundle and inspection", bundleBlock + inspectionBlock},
			{"permissions of an application", contractsBlock("permissions", "contract", s.estate.Contracts[0].ID())},
			{"permissions of the apply role", contractsBlock("permissions", "role", "apply")},
			{"generated catalog", contractsBlock("generated", "target", "catalog")},
			{"generated Rust", contractsBlock("generated", "target", "rust")},
			{"generated TypeScript", contractsBlock("generated", "target", "typescript")},
			{"generated xRegistry", contractsBlock("generated", "target", "xregistry")},
		} {
			reader, err := b.beside(s, source.config)
			if err != nil {
				return err
			}
			if _, err := b.measure(ctx, reader.plan(s.sized(source.name))); err != nil {
				return err
			}
		}
	}
	return nil
}

// functionCalls holds arguments for each function. i is the number of the call, so that no two are alike.
var functionCalls = []struct{ name, arguments string }{
	{"render_subject", `"orders.{region}.{id}", { region = "eu", id = "n${i}" }`},
	{"parse_subject", `"orders.{region}.{id}", "orders.eu.n${i}"`},
	{"subject_matches", `"orders.*.>", "orders.eu.n${i}"`},
	{"subjects_overlap", `"orders.*.n${i}", "orders.eu.>"`},
}

func functions(ctx context.Context, b *bench) error {
	many := 1000
	if b.small {
		many = 3
	}
	for _, f := range functionCalls {
		var jobs []job
		for _, calls := range []int{many, 1} {
			s, err := b.offline(estate.Shape{}, fmt.Sprintf(`output "calls" { value = length([for i in range(%d) : provider::natscontract::%s(%s)]) }`, calls, f.name, f.arguments))
			if err != nil {
				return err
			}
			jobs = append(jobs, job{name: fmt.Sprintf("%s × %d", f.name, calls), site: s, args: []string{"plan"}, want: fmt.Sprint("calls = ", calls)})
		}
		if _, err := b.measure(ctx, jobs...); err != nil {
			return err
		}
	}
	return nil
}

func commands(ctx context.Context, b *bench) error {
	for _, shape := range interfaceShapes {
		s, err := b.applied(ctx, shape)
		if err != nil {
			return err
		}
		if err := b.commandsOn(ctx, s, shape != tiny); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) commandsOn(ctx context.Context, s *site, judged bool) error {
	command := func(name string, args ...string) job {
		return job{name: s.sized(name), site: s, program: b.provider, args: args}
	}
	removing := func(path string, j job) job {
		j.before = func(context.Context) error { return os.RemoveAll(s.Path(path)) }
		return j
	}

	bare := command("", "check", "contracts")
	bare.name, bare.also = "check and the bare LIST requests", listEverything
	if _, err := b.measure(ctx, command("inspect", "inspect", "contracts"), bare); err != nil {
		return err
	}

	// The copy that diff compares with, and that lock writes into, has one field changed.
	next := estate.Generate(s.shape)
	next.Contracts[0].Version = "1.1.0"
	next.Streams()[0].Description += "!"
	if err := next.Write(s.Path("next")); err != nil {
		return err
	}
	diff := command("diff", "diff", "contracts", "next")
	diff.exit = 2
	export := command("export", "export")
	export.want = s.estate.Streams()[0].Name

	for _, c := range []struct {
		job    job
		target string
	}{
		{command("check", "check", "contracts"), ""},
		{export, "2,000 objects: export"},
		{diff, "2,000 objects: diff"},
		{removing("next/bundle.lock.json", command("lock", "lock", "next")), ""},
		{removing("out", command("generate catalog", "generate", "catalog", "contracts", "out")), "2,000 channels: generate catalog"},
		{removing("out", command("generate rust", "generate", "rust", "contracts", "out")), "2,000 channels: generate rust"},
		{removing("out", command("generate typescript", "generate", "typescript", "contracts", "out")), "2,000 channels: generate typescript"},
		{removing("out", command("generate xregistry", "generate", "xregistry", "contracts", "out")), "2,000 channels: generate xregistry"},
	} {
		m, err := b.measure(ctx, c.job)
		if err != nil {
			return err
		}
		if judged && c.target != "" {
			b.atMost(c.target, median(m[0].wall), 1, "%.2f s")
		}
	}
	return nil
}
