package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
)

// These limits keep a diagram readable at the width of a page.
const (
	maxBoxes  = 24
	maxArrows = 36
	// Components of up to smallComponent boxes share a diagram of up to maxSharedBoxes. Mermaid would tangle larger ones.
	smallComponent = 4
	maxSharedBoxes = 16
	maxDiagrams    = 12
)

// line is an arrow between two nodes, before any are grouped.
type line struct {
	from, to *Node
	label    string
	answer   bool
}

// view is the nodes and arrows of one drawing.
type view struct {
	nodes orderedSet[*Node]
	lines []line
	// peers stand in for other applications, each for one of its operations. They are drawn beside every
	// component that touches them, and so never join two.
	peers map[*Node]*Node
	// currentApp is the application that the view is of, if any.
	currentApp *Node
}

func (v *view) draw(l line) {
	v.nodes.add(l.from)
	v.nodes.add(l.to)
	v.lines = append(v.lines, l)
}

// grouping puts the nodes that it gives the same key into one box.
type grouping func(*Node) string

func ungrouped(n *Node) string { return n.ID }

type box struct {
	nodes []*Node
	peer  bool
	// root leads to the box that stands for the connected component.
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

// component is a connected set of boxes.
type component struct {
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
	var diagrams [][]*component
	var drawing Drawing
	for _, group := range groupings {
		var components []*component
		components, drawing.Grouped = v.connect(group)
		diagrams = pack(components)
		crowded := func(p *component) bool { return len(p.boxes.items) > maxBoxes || len(p.arrows) > maxArrows }
		if len(diagrams) <= maxDiagrams && !slices.ContainsFunc(components, crowded) {
			break
		}
	}
	for _, diagram := range diagrams {
		drawing.Diagrams = append(drawing.Diagrams, v.mermaid(diagram))
	}
	return drawing
}

// connect puts the nodes into boxes, and returns the connected sets of boxes.
func (v *view) connect(group grouping) (components []*component, grouped bool) {
	byKey, boxOf := map[string]*box{}, map[*Node]*box{}
	var members orderedSet[[2]string]
	for _, n := range v.nodes.items {
		key := group(n)
		if byKey[key] == nil {
			byKey[key] = &box{peer: v.peers[n] != nil}
			byKey[key].root = byKey[key]
		}
		boxOf[n] = byKey[key]
		if members.add([2]string{key, n.ID}) {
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
	byRoot := map[*box]*component{}
	componentOf := func(b *box) *component {
		if byRoot[b.find()] == nil {
			byRoot[b.find()] = &component{}
			components = append(components, byRoot[b.find()])
		}
		return byRoot[b.find()]
	}
	for _, n := range v.nodes.items {
		if b := boxOf[n]; !b.peer {
			componentOf(b).boxes.add(b)
		}
	}
	for _, a := range arrows.items {
		anchor := a.from
		if anchor.peer {
			anchor = a.to
		}
		p := componentOf(anchor)
		p.boxes.add(a.from)
		p.boxes.add(a.to)
		p.arrows = append(p.arrows, a)
	}
	return components, len(byKey) < len(members.items)
}

func pack(components []*component) [][]*component {
	var diagrams, shared [][]*component
	boxes := 0
	for _, p := range components {
		size := len(p.boxes.items)
		if size > smallComponent {
			diagrams = append(diagrams, []*component{p})
			continue
		}
		boxes += size
		if shared == nil || boxes > maxSharedBoxes {
			shared, boxes = append(shared, nil), size
		}
		shared[len(shared)-1] = append(shared[len(shared)-1], p)
	}
	return append(diagrams, shared...)
}

func (v *view) mermaid(components []*component) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	var classes orderedSet[string]
	count, within := 0, map[string][]string{}
	for _, p := range components {
		names := map[*box]string{}
		for _, b := range p.boxes.items {
			count++
			names[b] = fmt.Sprintf("n%d", count)
			style, class := styleOf(b.nodes[0]), classOf(b)
			classes.add(class)
			if place := b.nodes[0].place; !slices.ContainsFunc(b.nodes, func(n *Node) bool { return n.place != place }) {
				within[place] = append(within[place], names[b])
			}
			fmt.Fprintf(&out, "  %s%s\"%s\"%s:::%s\n", names[b], style.open, v.boxLabel(b), style.close, class)
		}
		for i, a := range p.arrows {
			stroke, label := "-->", wrapLabel(a.label)
			switch opposite := slices.Index(p.arrows, arrow{a.to, a.from, a.label, a.answer}); {
			case a.answer:
				// Mermaid has no arrow that points back without also turning the layout around.
				a.from, a.to, stroke, label = a.to, a.from, "-.-", "← "+label
			case opposite > i:
				stroke = "<-->"
			case opposite >= 0:
				continue
			}
			if a.from.nodes[0].place != a.to.nodes[0].place { // A longer arrow leaves room for the titles of the frames.
				stroke = strings.NewReplacer("--", "---", ".", "..").Replace(stroke)
			}
			if label != "" {
				stroke += `|"` + label + `"|`
			}
			fmt.Fprintf(&out, "  %s %s %s\n", names[a.from], stroke, names[a.to])
		}
	}
	drawBoundaries(&out, within)
	for _, class := range classes.items {
		fmt.Fprintf(&out, "  classDef %s %s,color:#1f2328\n", class, classDefs[class])
	}
	return out.String()
}

// drawBoundaries frames the boxes of each account and domain, if there are several.
func drawBoundaries(out *strings.Builder, within map[string][]string) {
	if len(within) < 2 {
		return
	}
	for i, place := range slices.Sorted(maps.Keys(within)) {
		fmt.Fprintf(out, "  subgraph p%d[\"%s\"]\n    %s\n  end\n", i, markdown.Label(place), strings.Join(within[place], "\n    "))
		fmt.Fprintf(out, "  style p%d fill:#f6f8fa,stroke:#57606a,color:#1f2328\n", i)
	}
}
