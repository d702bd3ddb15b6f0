package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

const documentedContract = `asyncapi: 3.1.0
id: urn:acme:orders
info: {title: Orders, version: 1.0.0}
channels: {placed: {address: orders.placed}}
x-nats-contract:
  version: natscontract/v1
  streams: {orders: {channels: [placed], config: {name: ORDERS}}}
  environments: {prod: {}}
`

// commandLine matches from the program's name to where the shell or the Markdown takes over, and a redirection.
var commandLine = regexp.MustCompile("(?m)(?:^|[ `(])(?:terraform-provider-)?natscontract ((?:check|lock|diff|inspect|deployment|export|generate|completion [a-z]|--)[^`|>#)\\\\\n]*)(?:> (\\S+))?")

// wantEachCommandLineToWork runs the command lines of a text in order, in a folder that has what they mention.
func wantEachCommandLineToWork(t *testing.T, text string) (count int) {
	t.Helper()
	b := testbroker.Start(t)
	b.Must(t, "STREAM.CREATE.ORDERS", `{"name": "ORDERS", "subjects": ["orders.placed"]}`)
	if strings.Contains(text, "ORDERS/billing*") {
		b.Must(t, "STREAM.CREATE.INVOICES", `{"name": "INVOICES"}`)
		b.Must(t, "CONSUMER.CREATE.ORDERS.billing", `{"stream_name": "ORDERS", "config": {"durable_name": "billing"}}`)
	}
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("NATS_URL", b.URL())
	t.Setenv("XDG_CONFIG_HOME", dir)
	write(t, "nats/context/prod.json", `{"url": "`+b.URL()+`"}`)
	if strings.Contains(text, "--context system") {
		system := testbroker.Start(t, testbroker.NoJetStream(), testbroker.Config("system_account: SYS, no_auth_user: sys, accounts {SYS {users: [{user: sys}]}}"))
		t.Setenv("NATS_URL", "")
		write(t, "nats/context/system.json", `{"url": "`+system.URL()+`"}`)
	}
	write(t, "space.yaml", checkedTemplate)
	for _, name := range []string{"orders.yaml", "contracts/shop.asyncapi.yaml", "old/contracts/shop.asyncapi.yaml", "new/contracts/shop.asyncapi.yaml", "FOLDER/orders.yaml"} {
		write(t, name, documentedContract)
	}
	shell := strings.NewReplacer("'", "", `"$ENVIRONMENT"`, "prod", "nats://127.0.0.1:4222", b.URL())
	for _, match := range commandLine.FindAllStringSubmatch(text, -1) {
		args, redirection := strings.Fields(shell.Replace(match[1])), match[2]
		code, stdout, stderr := execute(t, args...)
		// An earlier line may have exported over the contracts, which diff then finds.
		if worked := code == exitClean || code == exitDifferences && args[0] == "diff"; !worked || stdout == "" {
			t.Errorf("%s exited with %d:\n%s%s", match[1], code, stdout, stderr)
		}
		if redirection != "" {
			write(t, redirection, stdout)
		}
		count++
	}
	return count
}

// The file holds each line of the docs and examples of 0.1.0 that names the program and a command.
func TestCommandLinesOfTheFirstReleaseStillWork(t *testing.T) {
	text, err := os.ReadFile("testdata/docs-0.1.0.md")
	if err != nil {
		t.Fatal(err)
	}
	if ran, lines := wantEachCommandLineToWork(t, string(text)), strings.Count(string(text), "\n"); ran != lines {
		t.Errorf("%d of %d lines were run", ran, lines)
	}
}

func TestCommandLinesOfTheDocsWork(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	repository, ran := os.DirFS(root), 0
	for _, pattern := range []string{"README.md", "templates/guides/*", "examples/*/README.md", "examples/*/*.yml"} {
		names, _ := fs.Glob(repository, pattern)
		for _, name := range names {
			text, err := fs.ReadFile(repository, name)
			if err != nil {
				t.Fatal(err)
			}
			if commandLine.Match(text) {
				t.Run(name, func(t *testing.T) { ran += wantEachCommandLineToWork(t, string(text)) })
			}
		}
	}
	if ran == 0 {
		t.Error("the docs have no command line")
	}
}

func TestExamplesInTheHelpWork(t *testing.T) {
	lines := []string{"--help"}
	for _, c := range commands() {
		lines = append(lines, c.name+" --help")
	}
	for _, line := range lines {
		t.Run(line, func(t *testing.T) {
			_, examples, _ := strings.Cut(runOffline(t, exitClean, strings.Fields(line)...), "Examples:")
			if wantEachCommandLineToWork(t, examples) == 0 {
				t.Error("the help has no example")
			}
		})
	}
}
