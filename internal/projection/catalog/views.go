package catalog

import (
	"cmp"
	"slices"
	"strings"
)

func lineOf(e *Edge) line {
	row := e.Relation.row()
	l := line{from: e.From, to: e.To, label: row.Label, answer: row.arrowKind == answerArrow}
	if e.Detail != "" && e.Relation != Push && e.From.Binding == e.To.Binding {
		l.label += ", " + e.Detail
	}
	return l
}

// overview draws the flows between applications. Where there are too many, it keeps apart the
// applications that have the most.
func overview(flows []*Flow) Drawing {
	v, degree := &view{}, map[*Node]int{}
	for _, flow := range flows {
		v.draw(line{from: flow.From, to: flow.To, label: strings.Join(flow.Ways, ", ")})
		degree[flow.From]++
		degree[flow.To]++
	}
	place := map[*Node]int{}
	for i, app := range slices.SortedStableFunc(slices.Values(v.nodes.items), func(a, b *Node) int { return degree[b] - degree[a] }) {
		place[app] = i
	}
	groupings := []grouping{ungrouped}
	for kept := maxSharedBoxes; kept >= 4; kept -= 2 {
		groupings = append(groupings, func(n *Node) string {
			if place[n] < kept {
				return n.ID
			}
			return ""
		})
	}
	return v.fit(groupings...)
}

// applicationView draws what an application declares, and the ways of its messages as far as the
// other applications. Their operations are not shown.
func applicationView(app *Node, travelled []*Edge) Drawing {
	v := &view{currentApp: app, peers: map[*Node]*Node{}}
	var edges orderedSet[*Edge]
	for _, n := range app.To(Declares) {
		if n.Operation != nil || n.Object != nil {
			v.nodes.add(n)
		}
		for _, e := range slices.Concat(n.in, n.out) {
			if e.Relation == Addresses {
				v.nodes.add(e.To)
			} else if n.Owner == app || e.Relation == Consume && e.To == n || e.From == app || e.To == app {
				edges.add(e)
			}
		}
	}
	for _, e := range edges.items {
		if e.Relation == QueueDeliver {
			edges.add(e.From.in[0])
		}
	}
	for _, e := range travelled {
		edges.add(e)
	}
	standIns := map[*Node]*Node{}
	shown := func(n *Node) *Node {
		if n.Operation == nil && n.Kind != KindApplication || n.Owner == app {
			return n
		}
		// Standing once among the senders and once among the receivers keeps the arrows left to right.
		other, side := cmp.Or(n.Owner, n), "receives "
		if n.sends() {
			side = "sends "
		}
		if standIns[n] == nil {
			standIns[n] = &Node{ID: side + other.ID, Kind: KindApplication, Name: other.Name, place: other.place}
			v.peers[standIns[n]] = n
		}
		return standIns[n]
	}
	for _, e := range edges.items {
		if drawnFor(app, e) {
			l := lineOf(e)
			l.from, l.to = shown(l.from), shown(l.to)
			v.draw(l)
		}
	}
	return v.fit(ungrouped, v.aroundStreams(false), v.aroundStreams(true), v.role)
}

func drawnFor(app *Node, e *Edge) bool {
	mine := func(n *Node) bool { return n.Operation != nil && n.Owner == app }
	switch e.Relation.row().arrowKind {
	case noArrow:
		return false
	case answerArrow:
		return mine(e.From) || mine(e.To)
	default:
		// A named filter that no operation subscribes with is only listed.
		return e.Relation != Match || len(e.To.out) > 0
	}
}

// role tells nodes apart by no more than what they are.
func (v *view) role(n *Node) string {
	switch {
	case v.peers[n] != nil:
		side, _, _ := strings.Cut(n.ID, " ")
		return side
	case n.Operation != nil:
		return n.Operation.Action + " " + n.Operation.API
	default:
		return string(n.Kind)
	}
}

// aroundStreams keeps streams and stores apart, and groups all else by its role and the nearest of them.
func (v *view) aroundStreams(groupPeers bool) grouping {
	return func(n *Node) string {
		if v.peers[n] != nil && !groupPeers || styleOf(n).class == "stored" && n.Kind != KindConsumer {
			return n.ID
		}
		return v.role(n) + " " + nearestStream(cmp.Or(v.peers[n], n))
	}
}

func nearestStream(n *Node) string {
	if streams := append(n.To(Capture), n.From(Consume, StreamAck)...); len(streams) > 0 {
		return streams[0].ID
	}
	if n.Operation != nil {
		if next := append(n.To(CorePublish), n.From(CoreSubscribe, Deliver)...); len(next) > 0 {
			return nearestStream(next[0])
		}
	}
	return ""
}

// copiesView draws the mirrors, sources and republishing of one binding.
func copiesView(edges []*Edge) Drawing {
	v := &view{}
	for _, e := range edges {
		v.draw(lineOf(e))
	}
	// Origins that feed the same streams are alike, and so are copies of the same origins.
	byNeighbours := func(n *Node) string {
		key := []string{string(n.Kind)}
		for _, origin := range n.From(Mirror, Sourcing, Republish) {
			key = append(key, "from "+origin.ID)
		}
		for _, destination := range n.To(Mirror, Sourcing, Republish) {
			key = append(key, "to "+destination.ID)
		}
		return strings.Join(key, "\n")
	}
	byRole := func(n *Node) string {
		if len(n.From(Mirror, Sourcing)) > 0 {
			return "copy " + string(n.Kind)
		}
		return string(n.Kind)
	}
	return v.fit(ungrouped, byNeighbours, byRole)
}
