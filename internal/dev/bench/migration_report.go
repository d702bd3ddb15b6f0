package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
)

// relayResult holds the runs of one case, of which there is at least one.
type relayResult struct {
	relayCase

	runs []relayRun
}

func (r relayResult) each(of func(relayRun) float64) []float64 {
	values := make([]float64, len(r.runs))
	for i, run := range r.runs {
		values[i] = of(run)
	}
	return values
}

func (r relayResult) median(of func(relayRun) float64) float64 { return median(r.each(of)) }

func (r relayResult) handovers() (gaps []float64) {
	for _, run := range r.runs {
		gaps = append(gaps, run.handovers...)
	}
	return gaps
}

func (r relayResult) longestGap() float64 {
	return slices.Max(r.each(func(run relayRun) float64 { return run.longest }))
}

func (r relayResult) failures() (count int) {
	for _, run := range r.runs {
		count += len(run.failures)
	}
	return count
}

func (r relayResult) peakMemory() float64 {
	return slices.Max(r.each(func(run relayRun) float64 { return peak(run.memory) }))
}

func (r relayRun) outage() float64 { return r.backup + r.restore + r.unserved }

func (b *bench) judgeRelay(r relayResult) {
	name := r.String() + ": "
	b.atMost(name+"publishers' median pause", 1000*median(r.handovers()), 50, "%.0f ms")
	b.atMost(name+"publishers' worst pause", 1000*r.longestGap(), 500, "%.0f ms")
	b.atMost(name+"errors with the default retry", float64(r.failures()), 0, "%.0f")
	b.atMost(name+"provider's peak memory", r.peakMemory(), 150, "%.0f MiB")
	if b.nats == "" {
		return
	}
	b.atMost(name+"whole time, over the nats CLI's", r.median(func(run relayRun) float64 { return run.wall / run.outage() }), 3, "%.1f")
	if r.megabytes >= largeStream {
		b.atMost(name+"worst pause, over the nats CLI's outage", r.longestGap()/r.median(relayRun.outage), 0.01, "%.4f")
	}
}

func writeRelays(w io.Writer, results []relayResult) {
	columns := []string{"Relay", "Runs", "Median handover (ms)", "Worst handover (ms)", "Longest gap (ms)", "Publish errors",
		"Busy reader's pause (s)", "Idle reader's pause (s)", "Provider peak (MiB)", "Whole (s)"}
	compared := results[0].runs[0].outage() > 0
	if compared {
		columns = append(columns, "nats CLI's outage (s)", "Its delete and restore (s)", "Its wait for a first publish (s)")
	}
	writeHeader(w, columns...)
	for _, r := range results {
		seconds := func(of func(relayRun) float64) string { return figure("%.2f", r.median(of)) }
		cells := []string{
			r.String(), strconv.Itoa(len(r.runs)),
			figure("%.1f", 1000*median(r.handovers())), figure("%.1f", 1000*slices.Max(r.handovers())), figure("%.1f", 1000*r.longestGap()),
			strconv.Itoa(r.failures()),
			seconds(func(run relayRun) float64 { return run.busy }), seconds(func(run relayRun) float64 { return run.idle }),
			figure("%.0f", r.peakMemory()), seconds(func(run relayRun) float64 { return run.wall }),
			seconds(relayRun.outage), seconds(func(run relayRun) float64 { return run.restore }), seconds(func(run relayRun) float64 { return run.unserved }),
		}
		writeRow(w, cells[:len(columns)]...)
	}
	fmt.Fprintln(w)
	writeSteps(w, results)
}

func writeSteps(w io.Writer, results []relayResult) {
	columns := []string{"Step (s)"}
	for _, r := range results {
		columns = append(columns, r.String())
	}
	writeHeader(w, columns...)
	row := func(name string, of func(relayRun) float64) {
		cells := []string{name}
		for _, r := range results {
			cells = append(cells, fmt.Sprintf("%.3f", r.median(of)))
		}
		writeRow(w, cells...)
	}
	for _, step := range procedure.Relay.Steps() {
		row(string(step), func(run relayRun) float64 { return run.steps[step] })
	}
	row("the rest of the apply", func(run relayRun) float64 {
		rest := run.wall
		for _, step := range procedure.Relay.Steps() {
			rest -= run.steps[step]
		}
		return rest
	})
	fmt.Fprintln(w)
}
