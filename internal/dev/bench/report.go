package main

import (
	"fmt"
	"io"
	"math"
	"strings"
)

const (
	mebibyte = 1 << 20
	megabyte = 1e6
)

type report struct {
	setting string
	groups  []group
	relays  []relayResult
	targets []target
	failed  []string
	// unjudged is set when the topologies were not those that the targets speak of.
	unjudged bool
}

// group is a measurement followed by those that it is compared with.
type group struct {
	scenario     string
	measurements []*measurement
}

type target struct {
	name            string
	measured, limit float64
	// format prints either figure with its unit.
	format string
}

func (b *bench) atMost(name string, measured, limit float64, format string) {
	b.report.targets = append(b.report.targets, target{name, measured, limit, format})
}

func (r *report) write(w io.Writer) {
	fmt.Fprintf(w, "%s\n\n", r.setting)
	if len(r.failed) > 0 {
		fmt.Fprintf(w, "**Failed, so their figures and targets are missing: %s.**\n\n", strings.Join(r.failed, ", "))
	}
	if len(r.targets) > 0 {
		writeHeader(w, "Target", "At most", "Measured", "Result")
		for _, t := range r.targets {
			writeRow(w, t.name, fmt.Sprintf(t.format, t.limit), fmt.Sprintf(t.format, t.measured), r.verdict(t))
		}
		fmt.Fprintln(w)
	}
	if len(r.relays) > 0 {
		writeRelays(w, r.relays)
	}
	if len(r.groups) > 0 {
		r.writeGroups(w)
	}
}

func (r *report) writeGroups(w io.Writer) {
	writeHeader(w, "Scenario", "Run", "Time (s)", "Ratio", "CPU (s)", "CLI peak (MiB)", "Provider peak (MiB)", "Connections", "Requests", "State (kB)")
	for _, g := range r.groups {
		for i, m := range g.measurements {
			scenario, name, ratio := g.scenario, m.name, ""
			if i > 0 {
				scenario, name, ratio = "", "beside "+m.name, fmt.Sprintf("%.3f", g.measurements[0].ratio(m))
			}
			writeRow(w, scenario, name, figure("%.3f", median(m.wall)), ratio, figure("%.2f", median(m.cpu)),
				figure("%.0f", float64(m.memory.CLI)/mebibyte), figure("%.0f", float64(m.memory.Provider)/mebibyte),
				figure("%.0f", float64(m.connections)), figure("%.0f", float64(m.requests)), figure("%.0f", float64(m.stateSize)/1000))
		}
	}
	fmt.Fprint(w, "\nA ratio is the time of the group's first run over that of the row, as a median over the rounds. "+
		"CPU covers the CLI and the provider, not the server. Memory and counts come from one further, untimed run.\n")
}

func (r *report) verdict(t target) string {
	switch {
	case r.unjudged:
		return "not judged"
	case math.IsNaN(t.measured):
		return "not measured"
	case t.measured <= t.limit:
		return "met"
	case t.limit == 0:
		return "**missed**"
	default:
		return fmt.Sprintf("**missed** by %.0f%%", 100*(t.measured/t.limit-1))
	}
}

// figure leaves blank what does not apply to a run.
func figure(format string, value float64) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func writeHeader(w io.Writer, columns ...string) {
	writeRow(w, columns...)
	fmt.Fprintf(w, "|%s\n", strings.Repeat("---|", len(columns)))
}

func writeRow(w io.Writer, cells ...string) {
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}

// peak converts a sampled peak to MiB. Where the system offers no samples it is not a number.
func peak(bytes int64) float64 {
	if bytes == 0 {
		return math.NaN()
	}
	return float64(bytes) / mebibyte
}
