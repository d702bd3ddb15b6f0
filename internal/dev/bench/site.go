package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/bench/estate"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
)

const (
	stateFile = "terraform.tfstate"

	bundleBlock = `data "natscontract_bundle" "all" { path = "${path.module}/contracts" }
`
	topologyBlock = `resource "natscontract_topology" "all" { definitions = data.natscontract_bundle.all.definitions }
`
)

// bench is one run of the benchmark.
type bench struct {
	options

	cli, provider, scratch string
	progress               io.Writer
	report                 report

	// The scenario under way, and the sites to close after it.
	scenario string
	sites    []*site
}

// site is a workspace and, where it needs one, a broker of its own.
type site struct {
	*tfcli.Workspace

	shape  estate.Shape
	estate *estate.Estate
	broker *testbroker.Broker
	tap    *testbroker.Tap
}

func (b *bench) runScenario(ctx context.Context, s scenario) error {
	b.scenario = s.name
	defer b.closeSites()
	return s.run(ctx, b)
}

func (b *bench) closeSites() {
	for _, s := range b.sites {
		s.stopBroker()
	}
	b.sites = nil
	// The brokers live in this process, and their garbage must not be collected on a later clock.
	debug.FreeOSMemory()
}

func (b *bench) describeSetting(ctx context.Context) error {
	s, err := b.newSite(nil, "")
	if err != nil {
		return err
	}
	version, err := job{name: "version", site: s, args: []string{"version"}}.run(ctx, false)
	if err != nil {
		return err
	}
	cli, _, _ := strings.Cut(version.Stdout, "\n")
	nats := "embedded nats-server " + server.VERSION
	if binary := os.Getenv(testbroker.BinaryVariable); binary != "" {
		nats = binary
	}
	b.report.setting = fmt.Sprintf("%s, %s, %s/%s, %d cores, seed %d, medians of %d runs.",
		cli, nats, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.seed, b.runs)
	b.report.unjudged = b.small
	return nil
}

func (b *bench) newSite(providers map[string]string, config string) (*site, error) {
	dir, err := os.MkdirTemp(b.scratch, b.scenario+"-")
	if err != nil {
		return nil, err
	}
	w, err := tfcli.New(dir, b.cli, providers)
	if err != nil {
		return nil, err
	}
	if b.keep {
		fmt.Fprintln(b.progress, "workspace", w.Dir)
	}
	s := &site{Workspace: w}
	b.sites = append(b.sites, s)
	return s, s.Write("main.tf", config)
}

// offline returns a site of our provider, with the contracts of shape in the folder contracts.
func (b *bench) offline(shape estate.Shape, config string) (*site, error) {
	s, err := b.newSite(map[string]string{tfcli.Source: b.provider}, tfcli.Requirements+config)
	if err != nil {
		return nil, err
	}
	s.shape = b.scaled(shape)
	s.estate = estate.Generate(s.shape)
	return s, s.writeContracts()
}

// scaled applies -seed and -small.
func (b *bench) scaled(shape estate.Shape) estate.Shape {
	shape.Seed = b.seed
	if b.small {
		shape.Streams, shape.Consumers, shape.Contracts, shape.Keys = min(shape.Streams, 3), min(shape.Consumers, 3), min(shape.Contracts, 3), min(shape.Keys, 3)
	}
	return shape
}

// applied returns a site whose one topology has been applied to its broker.
func (b *bench) applied(ctx context.Context, shape estate.Shape) (*site, error) {
	return b.appliedWith(ctx, shape, bundleBlock+topologyBlock)
}

func (b *bench) appliedWith(ctx context.Context, shape estate.Shape, config string) (*site, error) {
	s, err := b.offline(shape, config)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(b.progress, "%s: creating %d objects\n", b.scenario, s.shape.Objects())
	_, err = s.firstApply("setup").run(ctx, false)
	return s, err
}

// beside returns a second workspace over the contracts and the broker of s.
func (b *bench) beside(s *site, config string) (*site, error) {
	other, err := b.offline(s.shape, config)
	if err != nil {
		return nil, err
	}
	// The broker stays the first site's to stop.
	return &site{Workspace: other.Workspace, shape: s.shape, estate: other.estate, broker: s.broker, tap: s.tap}, nil
}

func (s *site) writeContracts() error {
	return s.estate.Write(s.Path("contracts"))
}

// startAfresh drops the state and, for a site with a topology, starts an empty broker.
func (s *site) startAfresh(context.Context) error {
	if err := os.RemoveAll(s.Path(stateFile)); err != nil || s.estate == nil {
		return err
	}
	s.stopBroker()
	var options []testbroker.Option
	if s.shape.Replicas > 1 {
		options = append(options, testbroker.Cluster())
	}
	var err error
	if s.broker, err = testbroker.New(options...); err != nil {
		return err
	}
	s.tap, err = testbroker.NewTap(s.broker.Servers[0])
	return err
}

func (s *site) stopBroker() {
	if s.tap != nil {
		s.tap.Close()
	}
	if s.broker != nil {
		s.broker.Close()
	}
	s.tap, s.broker = nil, nil
}

// route points the next command at the broker, directly or through the tap, and returns the address.
func (s *site) route(tapped bool, roundTrip time.Duration) string {
	if s.broker == nil {
		return ""
	}
	url := s.broker.URL()
	if tapped {
		s.tap.Reset()
		s.tap.SetRoundTrip(roundTrip)
		url = s.tap.URL()
	}
	s.Env = []string{"NATS_URL=" + url, "TF_VAR_servers=" + url}
	return url
}

// plan is a plan that has to be empty. That also proves that no object was left unvisited.
func (s *site) plan(name string) job {
	return job{name: name, site: s, args: []string{"plan", "-detailed-exitcode"}, want: "No changes."}
}

func (s *site) apply(name, want string, before func(context.Context) error) job {
	return job{name: name, site: s, args: []string{"apply", "-auto-approve"}, want: want, before: before}
}

func (s *site) firstApply(name string) job {
	return s.apply(name, "added, 0 changed", s.startAfresh)
}

// oneFieldApply changes one stream's description before each run.
func (s *site) oneFieldApply() job {
	return s.apply("one-field apply", "0 added, 1 changed", func(context.Context) error {
		s.estate.Streams()[0].Description += "!"
		return s.writeContracts()
	})
}

// drift edits one object in twenty on the broker, streams and consumers in proportion.
func (s *site) drift() error {
	streams := s.estate.Streams()
	count := max(s.shape.Objects()/20, 1)
	for i := range count {
		stream := streams[i*len(streams)/count]
		var err error
		if i%(1+len(stream.Consumers)) == 0 {
			err = s.edit("STREAM.INFO.", "STREAM.UPDATE.", stream.Name, "description", "edited by hand", "%s")
		} else {
			request := `{"stream_name": "` + stream.Name + `", "config": %s}`
			err = s.edit("CONSUMER.INFO.", "CONSUMER.CREATE.", stream.Name+"."+stream.Consumers[0].Name, "ack_wait", time.Hour, request)
		}
		if err != nil {
			return fmt.Errorf("editing %s: %w", stream.Name, err)
		}
	}
	return nil
}

// edit sets one field of a live object's config, and sends that config back inside request.
func (s *site) edit(read, write, object, field string, value any, request string) error {
	info, err := s.broker.Request(read+object, nil)
	if err != nil {
		return err
	}
	config, err := sjson.Set(info.Get("config").Raw, field, value)
	if err != nil {
		return err
	}
	_, err = s.broker.Request(write+object, fmt.Sprintf(request, config))
	return err
}
