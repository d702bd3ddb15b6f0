package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
)

// Turning deny_delete off needs a relay, and leaves the stream on disk, where the nats CLI's restore puts it too.
const relayContract = `asyncapi: 3.1.0
id: urn:bench:relay
info: {title: Relay, version: 1.0.0}
channels:
  events:
    address: bench.{reader}
    parameters: {reader: {}}
x-nats-contract:
  version: natscontract/v1
  streams:
    bench: {channels: [events], config: {name: BENCH, storage: file, num_replicas: %d, deny_delete: %t}}
  consumers:
    busy: {stream: bench, config: {filter_subject: bench.busy}}
    idle: {stream: bench, config: {filter_subject: bench.idle}}
`

const migratingTopologyBlock = `resource "natscontract_topology" "all" {
  definitions = data.natscontract_bundle.all.definitions
  migrate     = { %s = 0 }
}
`

// largeStream is the size in MB at which a relay takes minutes, and is held against the nats CLI's outage.
const largeStream = 2000

// relayCase is one stream to migrate, with its clients.
type relayCase struct {
	servers, megabytes, payload int
	withIdleReader              bool
}

func (c relayCase) String() string {
	name := fmt.Sprintf("R%d, %d MB of %d B", c.servers, c.megabytes, c.payload)
	if c.withIdleReader {
		name += ", idle reader"
	}
	return name
}

// relayRun holds the figures of one migration. Times are in seconds.
type relayRun struct {
	pauses

	wall   float64
	steps  map[procedure.Step]float64
	memory int64
	// backup and restore are the nats CLI's, or zero. The second includes the deletion.
	backup, restore float64
	// unserved is how much longer its stream took to acknowledge a publish.
	unserved float64
}

func (o options) relayCases() (cases []relayCase) {
	for _, servers := range o.servers {
		for _, megabytes := range o.sizes {
			for _, payload := range o.payloads {
				for _, reader := range o.readers {
					cases = append(cases, relayCase{servers: servers, megabytes: megabytes, payload: payload, withIdleReader: reader == idleReader})
				}
			}
		}
	}
	return cases
}

// migration goes on after a case that fails, since the others take long to repeat.
func migration(ctx context.Context, b *bench) error {
	var failures []error
	for _, c := range b.relayCases() {
		rounds := b.runs
		if c.withIdleReader || c.megabytes >= largeStream {
			rounds = b.slowRuns
		}
		result := relayResult{relayCase: c}
		for round := 0; round < rounds && ctx.Err() == nil; round++ {
			fmt.Fprintf(b.progress, "%s: %s\n", b.scenario, c)
			if run, err := b.relay(ctx, c); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", c, err))
			} else {
				result.runs = append(result.runs, run)
			}
			b.closeSites()
		}
		if len(result.runs) > 0 {
			b.report.relays = append(b.report.relays, result)
			b.judgeRelay(result)
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func (b *bench) relay(ctx context.Context, c relayCase) (run relayRun, err error) {
	s, err := b.relaySite(ctx, c)
	if err != nil {
		return run, err
	}
	clients, err := newTraffic(s.broker, b.seed, c.payload)
	if err != nil {
		return run, err
	}
	defer clients.close()
	if err := clients.fill(ctx, uint64(c.megabytes*megabyte/c.payload)); err != nil {
		return run, err
	}
	if err := s.approveRelay(ctx, c); err != nil {
		return run, err
	}
	if err := clients.start(ctx, c.withIdleReader); err != nil {
		return run, err
	}
	if run, err = s.applyRelay(ctx); err != nil {
		return run, err
	}
	if err := errors.Join(clients.finish(ctx), clients.verify(ctx)); err != nil {
		return run, err
	}
	run.pauses = clients.pauses()
	clients.close()
	for _, failure := range run.failures {
		fmt.Fprintf(b.progress, "%s: a publish with the default retry failed: %v\n", b.scenario, failure)
	}
	switch {
	case len(run.handovers) < 2:
		err = fmt.Errorf("the publisher saw %d handovers, and a relay has two", len(run.handovers))
	case b.nats != "":
		if run.backup, run.restore, err = s.backUpAndRestore(ctx, b.nats); err == nil {
			run.unserved, err = s.awaitPublish(ctx)
		}
	}
	return run, err
}

// relaySite returns a site whose stream exists, and is empty.
func (b *bench) relaySite(ctx context.Context, c relayCase) (*site, error) {
	s, err := b.newSite(map[string]string{tfcli.Source: b.provider}, tfcli.Requirements+bundleBlock+topologyBlock)
	if err != nil {
		return nil, err
	}
	var options []testbroker.Option
	if c.servers > 1 {
		options = append(options, testbroker.Cluster())
	}
	if s.broker, err = testbroker.New(options...); err != nil {
		return nil, err
	}
	if err := s.Write("contracts/relay.yaml", fmt.Sprintf(relayContract, c.servers, true)); err != nil {
		return nil, err
	}
	_, err = s.apply("setup", "1 added", nil).run(ctx, false)
	return s, err
}

var migrationToken = regexp.MustCompile(`"stream/` + relayedStream + `@[^"]+"`)

// approveRelay changes the contract, and pastes the token that the plan gives.
func (s *site) approveRelay(ctx context.Context, c relayCase) error {
	if err := s.Write("contracts/relay.yaml", fmt.Sprintf(relayContract, c.servers, false)); err != nil {
		return err
	}
	plan, err := job{name: "the plan of the relay", site: s, args: []string{"plan"}, want: "migration by relay"}.run(ctx, false)
	if err != nil {
		return err
	}
	return s.Write("main.tf", tfcli.Requirements+bundleBlock+fmt.Sprintf(migratingTopologyBlock, migrationToken.FindString(plan.Output())))
}

func (s *site) applyRelay(ctx context.Context) (relayRun, error) {
	s.Env = append(s.Env, "TF_LOG_PROVIDER=info")
	s.MeasureMemory, s.SamplePeriod = true, 50*time.Millisecond
	r, err := s.Run(ctx, "apply", "-auto-approve")
	if err != nil {
		return relayRun{}, err
	}
	if r.ExitCode != 0 {
		return relayRun{}, fmt.Errorf("the relay failed: %s", r)
	}
	steps, err := stepTimes(r.Stderr)
	return relayRun{wall: r.Wall.Seconds(), steps: steps, memory: r.Memory.Provider}, err
}

var (
	progressLine = regexp.MustCompile(`(?m)^(\S+) \[INFO\] .*: (?:Migrating|Wrote) stream/` + relayedStream + `:(.*)$`)
	stepField    = regexp.MustCompile(` step=(\S+)`)
)

// stepTimes reads the provider's log. A step lasts until the next is logged, or the stream as written.
func stepTimes(log string) (map[procedure.Step]float64, error) {
	times := map[procedure.Step]float64{}
	var step procedure.Step
	var since time.Time
	for _, line := range progressLine.FindAllStringSubmatch(log, -1) {
		at, err := time.Parse("2006-01-02T15:04:05.000Z0700", line[1])
		if err != nil {
			return nil, err
		}
		if step != "" {
			times[step] += at.Sub(since).Seconds()
		}
		step, since = "", at
		if field := stepField.FindStringSubmatch(line[2]); field != nil {
			step = procedure.Step(field[1])
		}
	}
	if len(times) == 0 {
		return nil, fmt.Errorf("the provider logged no step: %.3000s", log)
	}
	return times, nil
}

// backUpAndRestore makes the stream again with the nats CLI. No client is running: a publish that was acknowledged
// after the backup began would be lost.
func (s *site) backUpAndRestore(ctx context.Context, cli string) (backup, restore float64, err error) {
	before, err := s.broker.Request("STREAM.INFO."+relayedStream, nil)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.Path("backup"))) }()
	var took []float64
	for _, command := range []string{"backup " + relayedStream + " backup --no-progress", "rm " + relayedStream + " --force", "restore backup --no-progress"} {
		args := append([]string{"--no-context", "--server", s.broker.URL(), "--timeout", "1m", "stream"}, strings.Fields(command)...)
		r, err := job{name: "nats stream " + command, site: s, program: cli, args: args}.run(ctx, false)
		if err != nil {
			return 0, 0, err
		}
		took = append(took, r.Wall.Seconds())
	}
	after, err := s.broker.Request("STREAM.INFO."+relayedStream, nil)
	if had, has := before.Get("state.messages").Uint(), after.Get("state.messages").Uint(); err == nil && has != had {
		err = fmt.Errorf("the nats CLI restored %d messages of %d", has, had)
	}
	return took[0], took[1] + took[2], err
}

// awaitPublish times the first acknowledgment. A restore replies before the replicas have its messages, and until one
// of them has, the stream may take no more.
func (s *site) awaitPublish(ctx context.Context) (seconds float64, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	began := time.Now()
	err = broker.PollClosely(ctx, func() (bool, error) {
		attempt, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		defer cancel()
		_, err := s.broker.JS.Publish(attempt, subjectPrefix+busyReader, nil, jetstream.WithRetryAttempts(0))
		return err == nil, err
	})
	return time.Since(began).Seconds(), err
}
