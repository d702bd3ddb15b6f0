package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Step is one write.
type Step struct {
	Row *Row
	// Resolution is the row's, except where the row is written in two steps.
	topology.Resolution
	// Partial marks the first of two steps: the whole change, less the subjects that are not free yet.
	Partial bool
}

// order collects which rows must wait for which.
type order struct {
	// needed holds, for a row, those without which it cannot be applied.
	needed map[*Row][]*Row
	// earlier holds, for a row, those that are written before it.
	earlier map[*Row][]*Row
	// releasers holds, for a row, those that give up subjects to it, and awaited those subjects.
	releasers map[*Row][]*Row
	awaited   map[*Row][]string
	releases  map[*Row]bool
	preferred [][2]*Row
}

func newOrder() *order {
	return &order{
		needed: map[*Row][]*Row{}, earlier: map[*Row][]*Row{},
		releasers: map[*Row][]*Row{}, awaited: map[*Row][]string{}, releases: map[*Row]bool{},
	}
}

func (o *order) needs(row, needed *Row) { o.needed[row] = append(o.needed[row], needed) }

// before makes second wait for first, and fall with it. A circle of these blocks the row that closes it.
func (o *order) before(first, second *Row) {
	if o.reaches(second, first) {
		second.block("it and "+first.ID.String()+" each wait for the other", "Make the change in two applies.")
		return
	}
	o.needs(second, first)
	o.earlier[second] = append(o.earlier[second], first)
}

// prefer makes second wait for first, unless first has to wait for second.
func (o *order) prefer(first, second *Row) { o.preferred = append(o.preferred, [2]*Row{first, second}) }

func (o *order) handOver(releaser, claimant *Row, claimed string) {
	o.needs(claimant, releaser)
	o.releasers[claimant] = append(o.releasers[claimant], releaser)
	o.awaited[claimant] = append(o.awaited[claimant], claimed)
	o.releases[releaser] = true
}

// reaches reports whether last waits for first, directly or not.
func (o *order) reaches(first, last *Row) bool {
	visited := map[*Row]bool{}
	var walk func(*Row) bool
	walk = func(row *Row) bool {
		if row == first || visited[row] {
			return row == first
		}
		visited[row] = true
		return slices.ContainsFunc(o.earlier[row], walk) || slices.ContainsFunc(o.releasers[row], walk)
	}
	return walk(last)
}

// split reports whether a row is written in two steps. A stream that both gives and takes subjects
// gives first and takes later, which settles every chain and swap.
func (o *order) split(row *Row) bool { return o.releases[row] && len(o.releasers[row]) > 0 }

func (o *order) waves(rows []*Row) [][]Step {
	for _, pair := range o.preferred {
		if first, second := pair[0], pair[1]; first.Writes() && !o.reaches(second, first) {
			o.earlier[second] = append(o.earlier[second], first)
		}
	}
	s := &schedule{order: o, firstWave: map[*Row]int{}}
	var deletions []Step
	for _, row := range rows {
		switch {
		case !row.Writes():
		case row.Action == Delete && row.ID.IsStream() && !o.releases[row]:
			deletions = append(deletions, Step{Row: row})
		case o.split(row):
			partial := partialStep(row, o.awaited[row])
			s.put(s.first(row), partial)
			s.put(s.last(row), Step{Row: row, Resolution: topology.Resolution{
				Have: partial.Want, Want: row.Want, Changed: topology.StreamTable.Set("subjects"), LeftToServer: row.LeftToServer,
			}})
		default:
			s.put(s.first(row), Step{Row: row, Resolution: row.Resolution})
		}
	}
	// What cannot be undone goes last, once everything else has worked.
	return slices.DeleteFunc(append(s.waves, deletions), func(wave []Step) bool { return len(wave) == 0 })
}

func partialStep(row *Row, awaited []string) Step {
	_, want := row.streams()
	interim := *want
	interim.Subjects = slices.DeleteFunc(slices.Clone(want.Subjects), func(s string) bool { return slices.Contains(awaited, s) })
	if len(interim.Subjects) == 0 {
		interim.Subjects = []string{parkingSubject(want.Name)}
	}
	step := Step{Row: row, Resolution: row.Resolution, Partial: true}
	step.Want = &interim
	return step
}

type schedule struct {
	*order
	firstWave map[*Row]int
	waves     [][]Step
}

// first returns the wave of a row's first step, or -1 if it writes nothing.
func (s *schedule) first(row *Row) int {
	if !row.Writes() {
		return -1
	}
	if wave, ok := s.firstWave[row]; ok {
		return wave
	}
	wave := 0
	for _, earlier := range s.earlier[row] {
		wave = max(wave, s.last(earlier)+1)
	}
	if !s.split(row) {
		wave = max(wave, s.afterReleasers(row))
	}
	s.firstWave[row] = wave
	return wave
}

func (s *schedule) last(row *Row) int {
	if row.Writes() && s.split(row) {
		return max(s.first(row)+1, s.afterReleasers(row))
	}
	return s.first(row)
}

func (s *schedule) afterReleasers(row *Row) int {
	wave := 0
	for _, releaser := range s.releasers[row] {
		wave = max(wave, s.first(releaser)+1)
	}
	return wave
}

func (s *schedule) put(wave int, step Step) {
	for len(s.waves) <= wave {
		s.waves = append(s.waves, nil)
	}
	s.waves[wave] = append(s.waves[wave], step)
}
