package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

func TestMapKeepsWhatTheFilterFixes(t *testing.T) {
	for _, c := range []struct{ src, dest, filter, want string }{
		{"a.*", "", "a.b", "a.b"},
		{"", "old.>", "a.*.>", "old.a.*.>"},
		{"a.*.*", "b.$2.{{wildcard(1)}}", "a.x.*", "b.*.x"},
		{"a.*.>", "b.{{ Wildcard( 1 ) }}.>", "a.x.y.*", "b.x.y.*"},
		{"a.*", "b.{{partition(3,1)}}.$1", "a.x", "b.*.x"},
		{"a.*", "b.{{split(1,-)}}.end", "a.x", "b.>"},
		{"a.*", "b", "a.*", "b"},
	} {
		if got := (topology.Transform{Src: c.src, Dest: c.dest}).Map(c.filter); got != c.want {
			t.Errorf("%s to %s makes %s of %s, want %s", c.src, c.dest, got, c.filter, c.want)
		}
	}
}

// drawTransform returns a valid transform, and whether it only moves tokens.
func drawTransform(g *topologytest.Generator) (transform topology.Transform, moves bool) {
	var src, dest []string
	for range 1 + g.IntN(3) {
		src = append(src, topologytest.Pick(g, "a", "b", "*", "*"))
	}
	wildcards := strings.Count(strings.Join(src, "."), "*")
	moves = true
	for range 1 + g.IntN(3) {
		token := topologytest.Pick(g, "a", "z")
		if wildcards > 0 && g.IntN(3) > 0 {
			token = fmt.Sprintf(topologytest.Pick(g, "$%d", "{{wildcard(%d)}}", "{{ Wildcard( %d ) }}"), 1+g.IntN(wildcards))
		}
		if wildcards > 0 && g.IntN(5) == 0 {
			token, moves = fmt.Sprintf(topologytest.Pick(g, "{{partition(3,%d)}}", "{{random(%d)}}", "{{split(%d,-)}}", "{{splitFromLeft(%d,1)}}",
				"{{splitFromRight(%d,2)}}", "{{sliceFromLeft(%d,2)}}", "{{sliceFromRight(%d,1)}}", "{{left(%d,2)}}", "{{right(%d,1)}}"), 1+g.IntN(wildcards)), false
		}
		dest = append(dest, token)
	}
	if g.IntN(2) == 0 {
		src, dest = append(src[:len(src):len(src)], ">"), append(dest, ">")
	}
	return topology.Transform{Src: strings.Join(src, "."), Dest: strings.Join(dest, ".")}, moves
}

// drawSubject returns a subject, and a filter that matches it.
func drawSubject(g *topologytest.Generator) (published, filter string) {
	var tokens []string
	for range 1 + g.IntN(5) {
		tokens = append(tokens, topologytest.Pick(g, "a", "a", "b", "b", "cd-ef-g"))
	}
	wider := slices.Clone(tokens)
	for i := range wider {
		wider[i] = topologytest.Pick(g, wider[i], "*")
	}
	if g.IntN(3) == 0 {
		wider = append(wider[:g.IntN(len(wider))], ">")
	}
	return strings.Join(tokens, "."), strings.Join(wider, ".")
}

func TestSelectPredictsTheServersTransform(t *testing.T) {
	g, transformed := topologytest.New(8, topology.Version{}), 0
	for range 2000 {
		transform, moves := drawTransform(g)
		theirs, err := server.NewSubjectTransform(transform.Src, transform.Dest)
		if err != nil {
			t.Fatalf("%+v: %v", transform, err)
		}
		for range 20 {
			published, filter := drawSubject(g)
			alone, among := transform.Select([]string{published}), transform.Select([]string{filter})
			switch made, err := theirs.Match(published); {
			case err != nil && alone != nil:
				t.Fatalf("%+v does not apply to %s, and we predict %v", transform, published, alone)
			case err != nil:
			case !subject.Covers(alone, made) || !subject.Covers(among, made) || moves && alone[0] != made:
				t.Fatalf("%+v makes %s of %s; we predict %v, and %v of %s", transform, made, published, alone, among, filter)
			default:
				transformed++
			}
		}
	}
	if transformed < 5000 {
		t.Errorf("only %d subjects were transformed", transformed)
	}
}
