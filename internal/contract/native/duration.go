package native

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// lifetimes are the durations after which the server deletes something.
var lifetimes = []string{"max_age", "ttl", "subject_delete_marker_ttl", "marker_ttl", "inactive_threshold"}

// looksLikeAnotherUnit reports whether a bare number was more likely meant as seconds or milliseconds. The server's
// own configs are in nanoseconds and must still load, so the test is whether anyone would choose that many.
func looksLikeAnotherUnit(f *topology.Field, d time.Duration) bool {
	const secondsInADay = 86_400
	switch {
	case d == 0 || d >= time.Hour: // As milliseconds, an hour's nanoseconds are over a century.
		return false
	case slices.Contains(lifetimes, f.Name):
		return d < time.Second || d%(time.Second/2) != 0
	}
	return d < 100*time.Millisecond || d%secondsInADay == 0 && d%time.Millisecond != 0
}

// reportBareDuration only warns in a draft contract, which has no units to say what it means.
func (r Reader) reportBareDuration(f *topology.Field, n *document.Node, d time.Duration) {
	problem := finding.New(finding.AmbiguousDuration, n.Position(), "%s is %d with no unit, which the server reads as nanoseconds.", f.Name, d)
	spell := topology.FormatDuration
	if r.Origin == Draft {
		spell, problem.Severity = func(d time.Duration) string { return strconv.FormatInt(int64(d), 10) }, finding.Warning
	}
	var readings []string
	for _, unit := range []struct {
		name string
		size int64
	}{{"seconds", 1e9}, {"milliseconds", 1e6}, {"nanoseconds", 1}} {
		if int64(d) <= math.MaxInt64/unit.size {
			readings = append(readings, unit.name+", write "+spell(time.Duration(int64(d)*unit.size)))
		}
	}
	r.Log.Add(problem.WithFix("If you mean %s.", strings.Join(readings, "; if ")))
}
