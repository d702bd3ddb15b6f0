package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
)

// order collects which rows must wait for which.
type order struct {
	// needed holds, for a row, those without which it cannot be applied.
	needed map[*Row][]*Row
	// earlier holds, for a row, those that are finished before it begins.
	earlier map[*Row][]*Row
	// begun holds, for a row, those whose first step comes before its own last.
	begun map[*Row][]*Row
	// given holds, for a stream, the subjects that others claim from it.
	given map[*Row][]string
	// listeners holds, for a stream, the consumers that are written between its two steps.
	listeners map[*Row][]*Row
	// awaited holds the rows that some other waits for, and direct the pairs in earlier.
	awaited   map[*Row]bool
	direct    map[[2]*Row]bool
	preferred [][2]*Row
}

func newOrder() *order {
	return &order{
		needed: map[*Row][]*Row{}, earlier: map[*Row][]*Row{}, begun: map[*Row][]*Row{}, given: map[*Row][]string{},
		listeners: map[*Row][]*Row{}, awaited: map[*Row]bool{}, direct: map[[2]*Row]bool{},
	}
}

func (o *order) needs(row, needed *Row) { o.needed[row] = append(o.needed[row], needed) }

func (o *order) link(first, second *Row) {
	o.earlier[second] = append(o.earlier[second], first)
	o.awaited[first], o.direct[[2]*Row{first, second}] = true, true
}

// before makes second wait for first, and fall with it. A circle of these blocks the row that closes it.
func (o *order) before(first, second *Row) {
	if o.reaches(second, first) {
		second.block("it and "+first.ID.String()+" each wait for the other", "Make the change in two applies.")
		return
	}
	o.needs(second, first)
	o.link(first, second)
}

// prefer makes second wait for first, unless first has to wait for second.
func (o *order) prefer(first, second *Row) { o.preferred = append(o.preferred, [2]*Row{first, second}) }

// preferAll is prefer for every pair. They meet at a row that is in no plan, so the pairs are never listed.
func (o *order) preferAll(firsts, seconds []*Row) {
	if len(firsts) == 0 {
		return
	}
	gate := &Row{Verdict: verdict.Update}
	for _, first := range firsts {
		o.prefer(first, gate)
	}
	for _, second := range seconds {
		o.prefer(gate, second)
	}
}

func (o *order) afterFirstStep(first, second *Row) {
	o.needs(second, first)
	o.begun[second] = append(o.begun[second], first)
	o.awaited[first] = true
}

func (o *order) handOver(releaser, claimant *Row, claimed string) {
	o.afterFirstStep(releaser, claimant)
	o.given[releaser] = append(o.given[releaser], claimed)
}

// between puts a consumer between the two steps of its stream.
func (o *order) between(stream, consumer *Row) {
	o.afterFirstStep(stream, consumer)
	o.listeners[stream] = append(o.listeners[stream], consumer)
}

// reaches reports whether last waits for first, directly or not.
func (o *order) reaches(first, last *Row) bool {
	if !o.awaited[first] {
		return false
	}
	visited := map[*Row]bool{}
	var walk func(*Row) bool
	walk = func(row *Row) bool {
		if row == first || o.direct[[2]*Row{first, row}] {
			return true
		}
		if visited[row] {
			return false
		}
		visited[row] = true
		return slices.ContainsFunc(o.earlier[row], walk) || slices.ContainsFunc(o.begun[row], walk)
	}
	return walk(last)
}

// split reports whether a row is written in two steps. A stream that both gives and takes subjects
// gives first and takes later, which settles every chain and swap.
func (o *order) split(row *Row) bool {
	return len(o.given[row]) > 0 && len(o.begun[row]) > 0 || len(o.listeners[row]) > 0
}

func (o *order) waves(rows []*Row) [][]Step {
	for _, pair := range o.preferred {
		if first, second := pair[0], pair[1]; first.Writes() && !o.reaches(second, first) {
			o.link(first, second)
		}
	}
	s := &schedule{order: o, firstWave: map[*Row]int{}, lastWave: map[*Row]int{}}
	for _, row := range rows {
		switch {
		case !row.Writes() || row.Action == Delete:
		case o.split(row):
			first, second := twoSteps(row, o.given[row])
			if first.Action == Create || first.Changed != 0 {
				s.put(s.first(row), first)
			}
			s.put(s.last(row), second)
		default:
			s.put(s.first(row), wholeStep(row))
		}
	}
	// What cannot be undone goes last, once everything else has worked, unless another write asked for its wave.
	var contents, streams []Step
	for _, row := range rows {
		switch wave, awaited := s.firstWave[row]; {
		case !row.Writes() || row.Action != Delete:
		case awaited:
			s.put(wave, wholeStep(row))
		case row.ID.IsStream():
			streams = append(streams, wholeStep(row))
		default:
			contents = append(contents, wholeStep(row))
		}
	}
	return slices.DeleteFunc(append(s.waves, contents, streams), func(wave []Step) bool { return len(wave) == 0 })
}

type schedule struct {
	*order
	firstWave, lastWave map[*Row]int
	waves               [][]Step
}

// first returns the wave of a row's first step, or -1 if it writes nothing.
func (s *schedule) first(row *Row) int {
	if !row.Writes() {
		return -1
	}
	wave, known := s.firstWave[row]
	if !known {
		if wave = after(s.earlier[row], s.last); !s.split(row) {
			wave = max(wave, after(s.begun[row], s.first))
		}
		s.firstWave[row] = wave
	}
	return wave
}

func (s *schedule) last(row *Row) int {
	if !row.Writes() || !s.split(row) {
		return s.first(row)
	}
	wave, known := s.lastWave[row]
	if !known {
		wave = max(s.first(row)+1, after(s.begun[row], s.first), after(s.listeners[row], s.last))
		s.lastWave[row] = wave
	}
	return wave
}

// after returns the earliest wave that follows one step of each row.
func after(rows []*Row, waveOf func(*Row) int) int {
	wave := 0
	for _, row := range rows {
		wave = max(wave, waveOf(row)+1)
	}
	return wave
}

func (s *schedule) put(wave int, step Step) {
	for len(s.waves) <= wave {
		s.waves = append(s.waves, nil)
	}
	s.waves[wave] = append(s.waves[wave], step)
}
