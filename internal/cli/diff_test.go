package cli_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/cli"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/bench/estate"
)

func TestDiffExitsByWhatItFinds(t *testing.T) {
	write := func(version, streams string) string {
		file := filepath.Join(t.TempDir(), "shop.yaml")
		text := fmt.Sprintf("asyncapi: 3.1.0\ninfo: {title: Shop, version: %s}\nx-nats-contract: {version: natscontract/v1, streams: {%s}}\n", version, streams)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	old, lowered, invalid := write("1.0.0", "A: {}"), write("1.1.0", "A: {config: {max_age: 1h}}"), write("1.1.0", "A: {config: {max_age: 60}}")
	inProd := func(version, config, override string) string {
		return write(version, "A: {config: {"+config+"}}}, environments: {dev: {}, prod: {streams: {A: {"+override+"}}}")
	}
	prod, prodLowered := inProd("1.0.0", "", "max_msgs: 100"), inProd("1.1.0", "", "max_msgs: 1")
	for name, c := range map[string]struct {
		args           []string
		code           int
		stdout, stderr string
	}{
		"same":         {[]string{old, old}, 0, "No differences.", ""},
		"table":        {[]string{old, lowered}, 2, "stream/A  guard-required  limit-reduction: max_age lowered from unlimited to 1h", ""},
		"rename":       {[]string{old, write("1.1.0", "B: {renamedFrom: A, config: {subjects: [A]}}")}, 2, "it is stream/A under a new name. The provider can migrate it (relay).", ""},
		"json":         {[]string{old, lowered, "--json"}, 2, `"breaking": false`, ""},
		"markdown":     {[]string{"--markdown", old, lowered}, 2, "| stream/A | guard-required |", ""},
		"prod alone":   {[]string{prod, prodLowered}, 2, "guard-required  in the environment prod: limit-reduction: max_msgs lowered from 100 to 1", ""},
		"dev chosen":   {[]string{prod, prodLowered, "--environment", "dev"}, 0, "No differences.", ""},
		"all alike":    {[]string{prod, inProd("1.1.0", "max_age: 1h", "max_msgs: 100")}, 2, "Differences: 1 guard-required.", ""},
		"prod is new":  {[]string{old, inProd("1.1.0", "", "storage: memory")}, 0, "No differences.", ""},
		"prod wrong":   {[]string{prod, inProd("1.1.0", "", "num_replicas: 9")}, 1, "", "in the environment prod"},
		"retire":       {[]string{"--retire", "stream/A", old, write("2.0.0", "")}, 2, "delete", ""},
		"incomplete":   {[]string{old, write("1.1.0", "A: {}, B: {config: {mirror: {name: C}}}")}, 1, "Incomplete", ""},
		"new is wrong": {[]string{old, invalid}, 1, "", invalid + ":3:"},
		"old is wrong": {[]string{invalid, old}, 1, "", "the old contracts do not compile"},
		"two formats":  {[]string{"--json", "--markdown", old, old}, 1, "", "choose one"},
		"bad release":  {[]string{"--server-version", "new", old, old}, 1, "", "such as 2.11.0"},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			code := cli.Run(t.Context(), "test", append([]string{"diff"}, c.args...), &stdout, &stderr)
			if code != c.code || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) || c.stdout == "" && stdout.Len() > 0 {
				t.Errorf("exit %d\n%s\n%s", code, &stdout, &stderr)
			}
		})
	}
}

// BenchmarkDiff compiles two versions of 2,000 objects, of which every one differs, and prints the comparison.
func BenchmarkDiff(b *testing.B) {
	old, next, e := b.TempDir(), b.TempDir(), estate.Generate(estate.Shape{Seed: 1, Streams: 500, Consumers: 3})
	if err := e.Write(old); err != nil {
		b.Fatal(err)
	}
	for i := range e.Contracts[0].Streams {
		stream := &e.Contracts[0].Streams[i]
		stream.MaxMsgs = 7
		for j := range stream.Consumers {
			stream.Consumers[j].MaxAckPending = 7
		}
	}
	if err := e.Write(next); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if code := cli.Run(b.Context(), "test", []string{"diff", old, next}, io.Discard, b.Output()); code != 2 {
			b.Fatalf("exit %d", code)
		}
	}
}
