package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
)

// job is one command to measure.
type job struct {
	name string
	site *site
	// program is empty for Terraform or OpenTofu.
	program string
	args    []string
	// A run counts only if it exits with exit and prints want.
	exit int
	want string
	// before prepares each run, off the clock.
	before func(context.Context) error
	// also is more work, done in this process and added to the run's time.
	also func(ctx context.Context, url string) error
	// roundTrip is added between the command and its broker.
	roundTrip time.Duration
	// tapped sends even timed runs through the tap, to compare with a job that has a roundTrip.
	tapped bool
	// slow jobs get few timed runs and no observed one.
	slow bool
}

// measurement holds the runs of one job.
type measurement struct {
	name string
	// wall and cpu have one entry, in seconds, for each round.
	wall, cpu []float64

	// The rest comes from one observed run before the timed ones. Counting and sampling would slow those.
	memory                        tfcli.Memory
	connections, requests, writes int
	stateSize                     int64
}

// ratio is the median over the rounds of m's time to other's. Runs of one round are neighbours in
// time, so a passing load on the machine slows both.
func (m *measurement) ratio(other *measurement) float64 {
	ratios := make([]float64, len(m.wall))
	for i := range ratios {
		ratios[i] = m.wall[i] / other.wall[i]
	}
	return median(ratios)
}

// excess is the median over the rounds of the seconds that m took beyond other.
func (m *measurement) excess(other *measurement) float64 {
	differences := make([]float64, len(m.wall))
	for i := range differences {
		differences[i] = m.wall[i] - other.wall[i]
	}
	return median(differences)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// measure runs the jobs in turn, round after round, and reports the first beside the others.
func (b *bench) measure(ctx context.Context, jobs ...job) ([]*measurement, error) {
	fmt.Fprintf(b.progress, "%s: %s\n", b.scenario, jobs[0].name)
	results := make([]*measurement, len(jobs))
	for i, j := range jobs {
		results[i] = &measurement{name: j.name}
		if !j.slow {
			if err := j.observe(ctx, results[i]); err != nil {
				return nil, err
			}
		}
	}
	latest := make([]tfcli.Result, len(jobs))
	for round := range b.runs {
		for i, j := range jobs {
			if !j.slow || round < b.slowRuns {
				var err error
				if latest[i], err = j.run(ctx, false); err != nil {
					return nil, err
				}
			}
			results[i].wall = append(results[i].wall, latest[i].Wall.Seconds())
			results[i].cpu = append(results[i].cpu, latest[i].CPU.Seconds())
		}
	}
	b.report.groups = append(b.report.groups, group{b.scenario, results})
	return results, nil
}

func (j job) observe(ctx context.Context, m *measurement) error {
	r, err := j.run(ctx, true)
	if err != nil {
		return err
	}
	m.memory = r.Memory
	if j.program != "" {
		m.memory = tfcli.Memory{Provider: r.Memory.CLI}
	} else if state, err := os.Stat(j.site.Path(stateFile)); err == nil {
		m.stateSize = state.Size()
	}
	if tap := j.site.tap; tap != nil {
		m.connections, m.requests, m.writes = tap.Connections(), len(tap.Published()), len(tap.Writes())
	}
	return nil
}

func (j job) run(ctx context.Context, observed bool) (tfcli.Result, error) {
	if j.before != nil {
		if err := j.before(ctx); err != nil {
			return tfcli.Result{}, fmt.Errorf("preparing %s: %w", j.name, err)
		}
	}
	url := j.site.route(observed || j.tapped, j.roundTrip)
	j.site.MeasureMemory = observed
	r, err := j.site.RunProgram(ctx, cmp.Or(j.program, j.site.CLI), j.args...)
	if err != nil {
		return r, fmt.Errorf("%s: %w", j.name, err)
	}
	if r.ExitCode != j.exit || !r.Contains(j.want) {
		return r, fmt.Errorf("%s: want exit code %d and the text %q, but %.3000s", j.name, j.exit, j.want, r)
	}
	if j.also != nil {
		started := time.Now()
		err = j.also(ctx, url)
		r.Wall += time.Since(started)
	}
	return r, err
}
