package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// What still reads well at the width of a page.
const (
	mostBoxes  = 24
	mostArrows = 36
	// Unconnected parts share a diagram up to sharedBoxes.
	sharedBoxes  = 16
	mostDiagrams = 8
)

// line is an arrow between two nodes, before any are grouped.
type line struct {
	from, to *Node
	label    string
	dotted   bool
}

// view is what is to be drawn.
type view struct {
	nodes orderedSet[*Node]
	lines []line
	// peers are drawn beside each part that touches them, and so join no parts.
	peers map[*Node]bool
	// home is the application that the view is of, if any.
	home *Node
}

func (v *view) draw(l line) {
	v.nodes.add(l.from)
	v.nodes.add(l.to)
	v.lines = append(v.lines, l)
}

// grouping puts the nodes that it gives the same key into one box.
type grouping func(*Node) string

func apart(n *Node) string { return n.ID }

type box struct {
	nodes []*Node
	peer  bool
	// root leads to the box that stands for the connected part.
	root *box
}

func (b *box) find() *box {
	for b.root != b {
		b.root, b = b.root.root, b.root
	}
	return b
}

type arrow struct {
	from, to *box
	label    string
	dotted   bool
}

// part is a connected set of boxes.
type part struct {
	boxes  orderedSet[*box]
	arrows []arrow
}

// Drawing is a view as Mermaid flowcharts.
type Drawing struct {
	Diagrams []string
	// Grouped is set where some box stands for several nodes.
	Grouped bool
}

// fit draws the view under the first grouping that makes it readable, or else under the last.
func (v *view) fit(groupings ...grouping) Drawing {
	var sheets [][]*part
	var drawing Drawing
	for _, group := range groupings {
		var parts []*part
		parts, drawing.Grouped = v.fold(group)
		sheets = pack(parts)
		crowded := func(p *part) bool { return len(p.boxes.items) > mostBoxes || len(p.arrows) > mostArrows }
		if len(sheets) <= mostDiagrams && !slices.ContainsFunc(parts, crowded) {
			break
		}
	}
	for _, sheet := range sheets {
		drawing.Diagrams = append(drawing.Diagrams, v.mermaid(sheet))
	}
	return drawing
}

func (v *view) fold(group grouping) (parts []*part, grouped bool) {
	byKey, boxOf := map[string]*box{}, map[*Node]*box{}
	for _, n := range v.nodes.items {
		key := group(n)
		if byKey[key] == nil {
			byKey[key] = &box{peer: v.peers[n]}
			byKey[key].root = byKey[key]
		}
		boxOf[n], byKey[key].nodes = byKey[key], append(byKey[key].nodes, n)
	}
	var arrows orderedSet[arrow]
	for _, l := range v.lines {
		a := arrow{boxOf[l.from], boxOf[l.to], l.label, l.dotted}
		if a.from.nodes[0].Kind == KindApplication && a.to.nodes[0].Kind == KindApplication && len(a.from.nodes)+len(a.to.nodes) > 2 {
			a.label = ""
		}
		if a.from != a.to && arrows.add(a) && !a.from.peer && !a.to.peer {
			a.from.find().root = a.to.find()
		}
	}
	byRoot := map[*box]*part{}
	partOf := func(b *box) *part {
		if byRoot[b.find()] == nil {
			byRoot[b.find()] = &part{}
			parts = append(parts, byRoot[b.find()])
		}
		return byRoot[b.find()]
	}
	for _, n := range v.nodes.items {
		if b := boxOf[n]; !b.peer {
			partOf(b).boxes.add(b)
		}
	}
	for _, a := range arrows.items {
		anchor := a.from
		if anchor.peer {
			anchor = a.to
		}
		p := partOf(anchor)
		p.boxes.add(a.from)
		p.boxes.add(a.to)
		p.arrows = append(p.arrows, a)
	}
	return parts, len(byKey) < len(v.nodes.items)
}

func pack(parts []*part) [][]*part {
	var sheets [][]*part
	boxes := 0
	for _, p := range parts {
		if boxes += len(p.boxes.items); sheets == nil || boxes > sharedBoxes {
			sheets, boxes = append(sheets, nil), len(p.boxes.items)
		}
		sheets[len(sheets)-1] = append(sheets[len(sheets)-1], p)
	}
	return sheets
}

func (v *view) mermaid(parts []*part) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	var classes orderedSet[string]
	count := 0
	for _, p := range parts {
		// Mermaid breaks a cycle at the edge that leads back to an earlier box, so senders go first.
		boxes := slices.SortedStableFunc(slices.Values(p.boxes.items), func(a, b *box) int {
			return cmp.Compare(p.rank(a), p.rank(b))
		})
		names := map[*box]string{}
		for _, b := range boxes {
			count++
			names[b] = fmt.Sprintf("n%d", count)
			shape, class := lookOf(b.nodes[0]).shape, classOf(b)
			classes.add(class)
			fmt.Fprintf(&out, "  %s%s\"%s\"%s:::%s\n", names[b], shape[0], v.caption(b), shape[1], class)
		}
		for _, a := range p.arrows {
			stroke := "-->"
			if a.dotted {
				stroke = "-.->"
			}
			if a.label != "" {
				stroke += `|"` + caption(a.label) + `"|`
			}
			fmt.Fprintf(&out, "  %s %s %s\n", names[a.from], stroke, names[a.to])
		}
	}
	for _, class := range classes.items {
		fmt.Fprintf(&out, "  classDef %s %s,color:#1f2328\n", class, styles[class])
	}
	return out.String()
}

// rank is 0 for a box that no message reaches within the part.
func (p *part) rank(b *box) int {
	if slices.ContainsFunc(p.arrows, func(a arrow) bool { return a.to == b && !a.dotted }) {
		return 1
	}
	return 0
}
