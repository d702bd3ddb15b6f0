package topology

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

var originRules = []rule[*Source]{
	{CodeOrigin, RefusedOnWrite, "filter_subject", "filter_subject excludes subject_transforms in a mirror or source", "Give the filter as the src of a transform.",
		func(o *Source) bool { return o.FilterSubject != "" && len(o.SubjectTransforms) > 0 }},
	{CodeOrigin, Tolerated, "opt_start_time", "opt_start_time has no effect beside opt_start_seq in a mirror or source", "Remove one of them.",
		func(o *Source) bool { return o.OptStartSeq > 0 && !o.OptStartTime.IsZero() }},
	{CodeOrigin, Refused, "consumer", "the consumer of a mirror or source needs a valid name and a deliver_subject without wildcards", "Give both as they are on the origin's consumer.",
		func(o *Source) bool {
			return o.Consumer != nil && (!validName(o.Consumer.Name) || !subject.ValidSubject(o.Consumer.DeliverSubject))
		}},
	{CodeOrigin, Refused, "consumer", "the consumer of a mirror or source excludes opt_start_seq, opt_start_time and filter_subject", "Set them on the origin's consumer.",
		func(o *Source) bool {
			return o.Consumer != nil && (o.OptStartSeq > 0 || !o.OptStartTime.IsZero() || o.FilterSubject != "")
		}},
	{CodeOrigin, RefusedOnWrite, "external", "external.api must be a subject without wildcards, other than $JS.API", "Use the origin's prefix, such as $JS.hub.API, or remove external for an origin in this account and domain.",
		func(o *Source) bool {
			return o.External != nil && (!subject.ValidSubject(o.External.API) || o.External.API == "$JS.API")
		}},
	{CodeOrigin, Refused, "external", "external.deliver must be a subject without wildcards", "Use a plain prefix, such as deliver.hub.",
		func(o *Source) bool {
			return o.External != nil && o.External.Deliver != "" && !subject.ValidSubject(o.External.Deliver)
		}},
}

// originPlace returns where s.Origins()[i] is written.
func (s *Stream) originPlace(i int) place {
	if s.Mirror != nil {
		return at("mirror")
	}
	return at("sources").item(i)
}

func (ps *problems) checkOrigins(s *Stream) {
	seen := map[string]bool{}
	for i, origin := range s.Origins() {
		where := s.originPlace(i)
		ps.checkName(where.key("name"), origin.Name)
		applyRules(ps, originRules, &origin, sourceType.Table, &origin, where)
		if origin.FilterSubject != "" {
			ps.checkFilter(CodeOrigin, where.key("filter_subject"), origin.FilterSubject)
		}
		// A mirror's transforms must be disjoint; a source's may overlap in part.
		clash := nested
		if s.Mirror != nil {
			clash = subject.Overlap
		}
		ps.checkOriginTransforms(where.key("subject_transforms"), origin.SubjectTransforms, clash)
		if key := origin.trackedAs(); seen[key] {
			ps.add(CodeOrigin, Refused, where, "two of sources copy the same subjects of one origin, or through one consumer", strconv.Quote(origin.Name), "Remove one of them.")
		} else {
			seen[key] = true
		}
	}
}

func (ps *problems) checkOriginTransforms(where place, transforms []Transform, clash func(a, b string) bool) {
	var filters []string
	for i, t := range transforms {
		if !ps.checkTransform(where.item(i), t) {
			return
		}
		filters = append(filters, t.source())
	}
	if i, j, found := firstOverlap(filters, clash); found {
		ps.add(CodeOrigin, RefusedOnWrite, where.item(j), "two of "+where.String()+" overlap in src", quotePair(filters[i], filters[j]), "Make each subject match one src at most.")
	}
}

// trackedAs is equal for two sources that the server cannot tell apart.
func (s Source) trackedAs() string {
	key := s.Name
	if s.External != nil {
		key += " at " + s.External.API
	}
	if s.Consumer != nil {
		return key + "\n" + s.Consumer.Name
	}
	for _, t := range s.Selects() {
		key += "\t" + t.source() + "\t" + cmp.Or(t.Dest, ">")
	}
	return key
}

// Clash is a problem of one among several streams, or among the consumers of one.
type Clash struct {
	// Index is the position of the config at fault, and Other that of the one it clashes with, or -1.
	Index, Other int
	Problem
}

func clashes(found []Clash, index, other int, ps problems) []Clash {
	for _, p := range ps {
		found = append(found, Clash{index, other, p})
	}
	return found
}

// CheckOverlaps returns, for each stream that captures a subject of an earlier one, the first such clash.
func CheckOverlaps(streams []*Stream) []Clash {
	subjects := make([][]string, len(streams))
	for i, s := range streams {
		subjects[i] = s.Captured()
	}
	var found []Clash
	for _, o := range groupOverlaps(subjects) {
		var ps problems
		ps.add(CodeStreamOverlap, Refused, at("subjects").item(o.item), "one of subjects is captured by another stream too",
			strconv.Quote(subjects[o.group][o.item])+" overlaps "+strconv.Quote(o.otherFilter)+" of "+streams[o.other].Name,
			"Give the subject to one stream, and let the other copy it with sources.")
		found = clashes(found, o.group, o.other, ps)
	}
	return found
}

type groupOverlap struct {
	group, item, other int
	otherFilter        string
}

// groupOverlaps returns the first overlap of each group of filters with an earlier group.
func groupOverlaps(groups [][]string) []groupOverlap {
	// Each distinct filter is indexed once, for its first group, so that copies cost no pairs.
	var filters []string
	firstGroup := map[string]int{}
	for group, own := range groups {
		for _, filter := range own {
			if _, seen := firstGroup[filter]; !seen && subject.ValidFilter(filter) {
				filters, firstGroup[filter] = append(filters, filter), group
			}
		}
	}
	index := subject.NewIndex(filters)
	var found []groupOverlap
	for group, own := range groups {
		for item, filter := range own {
			if _, valid := firstGroup[filter]; !valid {
				continue
			}
			if first := filters[index.Overlapping(filter)[0]]; firstGroup[first] < group {
				found = append(found, groupOverlap{group, item, firstGroup[first], first})
				break
			}
		}
	}
	return found
}

// CheckCycles returns the problems between streams of one account and their local origins: cycles, and
// copies that could not take their origin's messages. An origin that is not among streams is passed over.
func CheckCycles(streams []*Stream) []Clash {
	g := newOriginGraph(streams)
	var found []Clash
	for i, s := range streams {
		for _, e := range g.edges[i] {
			var ps problems
			ps.checkAgainstOrigin(s, streams[e.origin])
			found = clashes(found, i, e.origin, ps)
		}
		if first, again, loops := g.revisit(i); loops {
			cause, fix := " leads back to this stream", "Break the loop, or give each source in it a filter_subject that the stream holding it does not capture."
			if again != i {
				cause, fix = " reaches one origin a second time, which the server takes for a cycle", "Copy each origin along one route, or give the second route a filter_subject."
			}
			var ps problems
			where := s.originPlace(first.item)
			ps.add(CodeOriginCycle, RefusedOnWrite, where, where.String()+cause, "at "+streams[again].Name, fix)
			found = clashes(found, i, first.origin, ps)
		}
	}
	return found
}

func (ps *problems) checkAgainstOrigin(s, origin *Stream) {
	if s.MaxMsgSize > 0 && s.MaxMsgSize < origin.MaxMsgSize {
		ps.add(CodeOrigin, RefusedOnWrite, at("max_msg_size"), "max_msg_size is below that of an origin", origin.Name+" takes "+FormatSize(origin.MaxMsgSize), "Raise it to the origin's, or leave it out.")
	}
	for _, other := range s.Sources {
		if e := other.External; e != nil && e.Deliver != "" &&
			slices.ContainsFunc(origin.Captured(), func(own string) bool { return subject.Overlap(own, e.Deliver+"."+own) }) {
			ps.add(CodeDeliveryCycle, RefusedOnWrite, at("sources"), "external.deliver of one source lies within the subjects of another", strconv.Quote(e.Deliver), "Use a prefix that no stream captures.")
		}
	}
}

type originEdge struct {
	origin, item int
	// closes is false for a source whose filter keeps out the subjects of the stream that holds it.
	closes bool
}

type originGraph struct {
	edges [][]originEdge
	// visited and queued hold, for each stream, the number of the search that last did so.
	visited, queued, queuedTwice []int
}

func newOriginGraph(streams []*Stream) *originGraph {
	n := len(streams)
	g := &originGraph{edges: make([][]originEdge, n), visited: make([]int, n), queued: make([]int, n), queuedTwice: make([]int, n)}
	byName := make(map[string]int, n)
	for i, s := range streams {
		byName[s.Name] = i
	}
	for i, s := range streams {
		for item, source := range s.Origins() {
			if origin, known := byName[source.Name]; known && source.External == nil {
				closes := s.Mirror != nil || source.FilterSubject == "" || overlapsAny(s.Subjects, source.FilterSubject)
				g.edges[i] = append(g.edges[i], originEdge{origin, item, closes})
			}
		}
		// Sources are sent in normal form, and their order decides what the server finds.
		slices.SortStableFunc(g.edges[i], func(a, b originEdge) int { return cmp.Compare(streams[a.origin].Name, streams[b.origin].Name) })
	}
	return g
}

// revisit searches as the server does, breadth first, and so also finds what the server mistakes for a
// cycle. It returns the edge of start that leads there, and the stream that is met again.
func (g *originGraph) revisit(start int) (first originEdge, again int, found bool) {
	type step struct {
		stream int
		first  originEdge
	}
	search := start + 1
	for queue := []step{{stream: start}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		g.visited[from.stream] = search
		for _, e := range g.edges[from.stream] {
			if from.stream == start {
				from.first = e
			}
			switch {
			case g.visited[e.origin] == search:
				if e.closes {
					return from.first, e.origin, true
				}
			case g.queuedTwice[e.origin] != search:
				// The server queues a stream once for each route to it, which can be exponential. Its false cycle needs
				// only a stream that is searched a second time, so no stream is queued more than twice here.
				g.queuedTwice[e.origin], g.queued[e.origin] = g.queued[e.origin], search
				queue = append(queue, step{e.origin, from.first})
			}
		}
	}
	return originEdge{}, 0, false
}
