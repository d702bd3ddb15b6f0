// Package schedule orders steps. It keeps a graph of which step waits for which, and never lets it form a cycle.
package schedule

import "slices"

// Node is a step or a barrier in a graph.
type Node int

// Graph holds steps of type S. The zero value is empty.
type Graph[S any] struct {
	// steps is nil at a barrier.
	steps          []*S
	earlier, later [][]Node
}

// Add adds a step.
func (g *Graph[S]) Add(step S) Node {
	node := g.Barrier()
	g.steps[node] = &step
	return node
}

// Barrier adds a node that does nothing, and can be waited for.
func (g *Graph[S]) Barrier() Node {
	g.steps, g.earlier, g.later = append(g.steps, nil), append(g.earlier, nil), append(g.later, nil)
	return Node(len(g.steps) - 1)
}

// Order makes second wait for first. It reports false, and does nothing, if first already waits for second.
func (g *Graph[S]) Order(first, second Node) bool {
	if first == second || len(g.earlier[first]) > 0 && reachable(g.later, second)[first] {
		return false
	}
	g.link(first, second)
	return true
}

// OrderAll makes each of seconds wait for all of firsts, unless one of those waits for it. A barrier joins the
// two sets, which avoids an edge for each pair.
func (g *Graph[S]) OrderAll(firsts, seconds []Node) {
	if len(firsts) == 0 || len(seconds) == 0 {
		return
	}
	barrier := g.Barrier()
	for _, first := range firsts {
		g.link(first, barrier)
	}
	awaited := reachable(g.earlier, barrier)
	for _, second := range seconds {
		if !awaited[second] {
			g.link(barrier, second)
		}
	}
}

// Defer makes some nodes wait for every node that does not wait for one of them.
func (g *Graph[S]) Defer(nodes []Node) {
	if len(nodes) == 0 {
		return
	}
	later := reachable(g.later, nodes...)
	for _, node := range nodes {
		later[node] = true
	}
	var others []Node
	for node := range Node(len(g.steps)) {
		if !later[node] {
			others = append(others, node)
		}
	}
	g.OrderAll(others, nodes)
}

func (g *Graph[S]) link(first, second Node) {
	g.later[first], g.earlier[second] = append(g.later[first], second), append(g.earlier[second], first)
}

func reachable(edges [][]Node, from ...Node) map[Node]bool {
	reached := map[Node]bool{}
	var queue []Node
	for _, node := range from {
		queue = append(queue, edges[node]...)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if node := queue[0]; !reached[node] {
			reached[node], queue = true, append(queue, edges[node]...)
		}
	}
	return reached
}

// Waves returns the steps in groups. Each group waits for the one before; the steps within one are independent.
func (g *Graph[S]) Waves() (waves [][]S) {
	// doneAfter holds, for a node, how many waves it takes to get past it.
	doneAfter := slices.Repeat([]int{-1}, len(g.steps))
	var visit func(Node) int
	visit = func(node Node) int {
		if doneAfter[node] >= 0 {
			return doneAfter[node]
		}
		wave := 0
		for _, first := range g.earlier[node] {
			wave = max(wave, visit(first))
		}
		if step := g.steps[node]; step != nil {
			if wave == len(waves) {
				waves = append(waves, nil)
			}
			waves[wave] = append(waves[wave], *step)
			wave++
		}
		doneAfter[node] = wave
		return wave
	}
	for node := range g.steps {
		visit(Node(node))
	}
	return waves
}
