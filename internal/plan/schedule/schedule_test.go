package schedule_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/schedule"
)

func TestEveryAcceptedOrderHoldsAndEveryStepRunsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var g schedule.Graph[int]
		size := rapid.IntRange(1, 8).Draw(t, "size")
		nodes := make([]schedule.Node, size)
		for i := range nodes {
			nodes[i] = g.Add(i)
		}
		step := rapid.IntRange(0, size-1)
		var accepted, refused [][2]int
		for range rapid.IntRange(0, 20).Draw(t, "edges") {
			switch a, b := step.Draw(t, "first"), step.Draw(t, "second"); {
			case rapid.Bool().Draw(t, "preferred"):
				g.OrderAll([]schedule.Node{nodes[a]}, nodes[b:])
			case g.Order(nodes[a], nodes[b]):
				accepted = append(accepted, [2]int{a, b})
			case a != b:
				refused = append(refused, [2]int{b, a})
			}
		}
		waveOf := map[int]int{}
		for i, wave := range g.Waves() {
			for _, s := range wave {
				waveOf[s] = i
			}
		}
		// An order is refused only where its reverse holds.
		for _, pair := range append(accepted, refused...) {
			if waveOf[pair[0]] >= waveOf[pair[1]] {
				t.Fatalf("%d is not before %d in %v", pair[0], pair[1], g.Waves())
			}
		}
		if steps := slices.Concat(g.Waves()...); len(steps) != size || len(waveOf) != size {
			t.Fatalf("the steps are %v", steps)
		}
	})
}
