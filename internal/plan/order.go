package plan

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/schedule"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// order collects which rows must wait for which. The schedule turns that into a graph of their steps.
type order struct {
	// needed holds, for a row, those without which it cannot be applied.
	needed map[*Row][]*Row
	// sequences hold a row and one that begins after it has finished.
	sequences [][2]*Row
	// handovers hold a stream that gives subjects up and one that claims them; given holds those subjects.
	handovers [][2]*Row
	given     map[*Row][]string
	// contents hold a stream, and a consumer or key in it.
	contents [][2]*Row
	// preferences hold rows that go before others, unless they have to wait for them.
	preferences [][2][]*Row
}

func (o *order) needs(row, needed *Row) { o.needed[row] = append(o.needed[row], needed) }

func (o *order) before(first, second *Row) {
	o.needs(second, first)
	o.sequences = append(o.sequences, [2]*Row{first, second})
}

func (o *order) handOver(releaser, claimant *Row, claimed string) {
	o.needs(claimant, releaser)
	o.handovers, o.given[releaser] = append(o.handovers, [2]*Row{releaser, claimant}), append(o.given[releaser], claimed)
}

func (o *order) within(stream, content *Row) {
	o.contents = append(o.contents, [2]*Row{stream, content})
}

func (o *order) prefer(firsts, seconds []*Row) {
	o.preferences = append(o.preferences, [2][]*Row{firsts, seconds})
}

// stagedStreams returns the streams that are prepared before they take anything in. One that claims subjects is, so
// that the server's refusals come before the old stream lets go; and so is one that awaits a consumer.
func (o *order) stagedStreams() map[*Row]bool {
	staged := map[*Row]bool{}
	for _, pair := range o.handovers {
		staged[pair[1]] = true
	}
	for _, pair := range o.contents {
		staged[pair[0]] = staged[pair[0]] || awaitsConsumer(pair[0], pair[1])
	}
	return staged
}

// noteHandovers tells a row's steps which of them releases subjects, and which claims them.
func (o *order) noteHandovers(row *Row, steps []Step) []Step {
	release, claim := &steps[max(len(steps)-2, 0)], &steps[len(steps)-1]
	for _, pair := range o.handovers {
		if pair[0] == row {
			release.Claimants = append(release.Claimants, pair[1])
		}
		if pair[1] == row {
			claim.Releasers = append(claim.Releasers, pair[0])
		}
	}
	return steps
}

// awaitsConsumer reports whether a stream would drop messages if it were finished before one of its
// consumers: under interest retention it keeps only those that a consumer wants at that moment.
func awaitsConsumer(row, content *Row) bool {
	if !row.writesStream() || row.Migration != nil || !row.New.Retains(topology.RetentionInterest) || !content.PlacesInterest() {
		return false
	}
	// A mirror copies from its creation on, and cannot be made one later.
	return row.Old == nil && row.New.Mirror == nil || row.Alters(stream.Retention, stream.Subjects, stream.Sources)
}

// scheduler lays the steps of the writing rows out in a graph.
type scheduler struct {
	schedule.Graph[Step]
	// first and last are the ends of each row's chain of steps, trials apart, and release is the step that gives subjects up.
	first, release, last map[*Row]schedule.Node
	trials               []schedule.Node
}

func (p *planner) schedule() [][]Step {
	o, writing := &p.order, p.Writing()
	s := &scheduler{first: map[*Row]schedule.Node{}, release: map[*Row]schedule.Node{}, last: map[*Row]schedule.Node{}}
	staged := o.stagedStreams()
	for _, row := range writing {
		s.addChain(row, o.noteHandovers(row, p.stepsOf(row, staged[row])))
	}
	for _, pair := range o.sequences {
		s.require(pair, s.last, s.first)
	}
	var releasers []*Row
	for _, pair := range o.handovers {
		releaser, claimant := pair[0], pair[1]
		s.require([2]*Row{claimant, releaser}, s.first, s.release)
		s.require(pair, s.release, s.last)
		releasers = append(releasers, releaser)
	}
	for _, pair := range o.contents {
		switch stream, content := pair[0], pair[1]; {
		case awaitsConsumer(stream, content), staged[stream] && stream.Old == nil && content.PlacesInterest():
			s.order(pair, s.first, s.first)
			s.require([2]*Row{content, stream}, s.last, s.last)
			o.needs(content, stream)
		case s.order(pair, s.last, s.first):
			o.needs(content, stream)
		}
	}
	s.OrderAll(s.trials, nodes(writing, s.first))
	for _, sets := range o.preferences {
		s.OrderAll(nodes(sets[0], s.last), nodes(sets[1], s.first))
	}
	// What cannot be undone goes last, once everything else has worked, unless another write waits for it.
	deletes := func(r *Row) bool { return r.Action == topology.Delete }
	deletesStream := func(r *Row) bool { return deletes(r) && r.ID.IsStream() }
	for _, late := range []func(*Row) bool{deletes, deletesStream} {
		s.OrderAll(nodes(p.Where(func(r *Row) bool { return !late(r) }), s.last), nodes(p.Where(late), s.first))
	}
	// Nothing captures a subject between its release and its claim, so no other write may hold the claim up.
	s.Defer(nodes(releasers, s.release))
	return s.Waves()
}

func (s *scheduler) addChain(row *Row, steps []Step) {
	var previous schedule.Node
	for i, step := range steps {
		var node schedule.Node
		if step.idle() {
			node = s.Barrier()
		} else {
			node = s.Add(step)
		}
		if i > 0 {
			s.Order(previous, node)
		}
		if _, begun := s.first[row]; step.Trial {
			s.trials = append(s.trials, node)
		} else if !begun {
			s.first[row] = node
		}
		if i < len(steps)-1 || i == 0 {
			s.release[row] = node
		}
		s.last[row], previous = node, node
	}
}

// order puts one end of a row's chain before one end of another's, and reports whether that is possible.
func (s *scheduler) order(pair [2]*Row, from, to map[*Row]schedule.Node) bool {
	first, writes := from[pair[0]]
	second, waits := to[pair[1]]
	return !writes || !waits || s.Order(first, second)
}

func (s *scheduler) require(pair [2]*Row, from, to map[*Row]schedule.Node) {
	if !s.order(pair, from, to) {
		pair[1].refuse(reason.CircularWait.About(pair[0].ID))
	}
}

func nodes(rows []*Row, ends map[*Row]schedule.Node) (found []schedule.Node) {
	for _, row := range rows {
		if node, writes := ends[row]; writes {
			found = append(found, node)
		}
	}
	return found
}
