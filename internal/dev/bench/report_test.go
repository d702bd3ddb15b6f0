package main

import (
	"strings"
	"testing"
)

func TestComparisonsPairRunsOfOneRound(t *testing.T) {
	t.Parallel()
	ours := &measurement{wall: []float64{1, 2, 9, 4}}
	theirs := &measurement{wall: []float64{4, 4, 3, 4}}
	if got := ours.ratio(theirs); got != 0.75 {
		t.Errorf("ratio is %v, want the median of 0.25, 0.5, 3 and 1", got)
	}
	if got := ours.excess(theirs); got != -1 {
		t.Errorf("excess is %v, want the median of -3, -2, 6 and 0", got)
	}
}

func TestReportSaysWhichTargetsWereMissed(t *testing.T) {
	t.Parallel()
	var b bench
	b.atMost("at the limit", 1, 1, "%.2f")
	b.atMost("over it", 180, 150, "%.0f MiB")
	b.atMost("without samples", peak(0), 150, "%.0f MiB")
	var text strings.Builder
	b.report.write(&text)
	for _, want := range []string{
		"| at the limit | 1.00 | 1.00 | met |",
		"| over it | 150 MiB | 180 MiB | **missed** by 20% |",
		"| without samples | 150 MiB | NaN MiB | not measured |",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("want %q in:\n%s", want, &text)
		}
	}
}
