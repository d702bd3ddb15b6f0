package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// What still reads well at the width of a page.
const (
	mostBoxes  = 24
	mostArrows = 36
	// Parts of up to smallPart boxes share a diagram of up to sharedBoxes. Larger ones would be laid out across each other.
	smallPart    = 4
	sharedBoxes  = 16
	mostDiagrams = 12
)

// line is an arrow between two nodes, before any are grouped.
type line struct {
	from, to *Node
	label    string
	answer   bool
}

// view is what is to be drawn.
type view struct {
	nodes orderedSet[*Node]
	lines []line
	// peers stand in for other applications, each for one of its operations. They are drawn beside every
	// part that touches them, and so join no parts.
	peers map[*Node]*Node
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
	answer   bool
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
	var members orderedSet[[2]string]
	for _, n := range v.nodes.items {
		key := group(n)
		if byKey[key] == nil {
			byKey[key] = &box{peer: v.peers[n] != nil}
			byKey[key].root = byKey[key]
		}
		if boxOf[n] = byKey[key]; members.add([2]string{key, n.ID}) {
			byKey[key].nodes = append(byKey[key].nodes, n)
		}
	}
	var arrows orderedSet[arrow]
	for _, l := range v.lines {
		a := arrow{boxOf[l.from], boxOf[l.to], l.label, l.answer}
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
	return parts, len(byKey) < len(members.items)
}

func pack(parts []*part) [][]*part {
	var sheets, shared [][]*part
	boxes := 0
	for _, p := range parts {
		size := len(p.boxes.items)
		if size > smallPart {
			sheets = append(sheets, []*part{p})
			continue
		}
		if boxes += size; shared == nil || boxes > sharedBoxes {
			shared, boxes = append(shared, nil), size
		}
		shared[len(shared)-1] = append(shared[len(shared)-1], p)
	}
	return append(sheets, shared...)
}

func (v *view) mermaid(parts []*part) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	var classes orderedSet[string]
	count := 0
	for _, p := range parts {
		names := map[*box]string{}
		for _, b := range p.boxes.items {
			count++
			names[b] = fmt.Sprintf("n%d", count)
			shape, class := lookOf(b.nodes[0]).shape, classOf(b)
			classes.add(class)
			fmt.Fprintf(&out, "  %s%s\"%s\"%s:::%s\n", names[b], shape[0], v.caption(b), shape[1], class)
		}
		for i, a := range p.arrows {
			stroke, label := "-->", caption(a.label)
			switch opposite := slices.Index(p.arrows, arrow{a.to, a.from, a.label, a.answer}); {
			case a.answer:
				// Mermaid has no arrow that points back without also turning the layout around.
				a.from, a.to, stroke, label = a.to, a.from, "-.-", "← "+label
			case opposite > i:
				stroke = "<-->"
			case opposite >= 0:
				continue
			}
			if label != "" {
				stroke += `|"` + label + `"|`
			}
			fmt.Fprintf(&out, "  %s %s %s\n", names[a.from], stroke, names[a.to])
		}
	}
	for _, class := range classes.items {
		fmt.Fprintf(&out, "  classDef %s %s,color:#1f2328\n", class, styles[class])
	}
	return out.String()
}
