package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

// declared builds definitions from lines of the form `ID CONFIG`, with an optional ` ignore FIELD`.
func declared(t *testing.T, lines ...string) *topology.Definitions {
	t.Helper()
	d := &topology.Definitions{}
	for _, line := range lines {
		line, ignored, _ := strings.Cut(line, " ignore ")
		name, native, _ := strings.Cut(line, " ")
		id, err := topology.ParseID(name)
		if err != nil {
			t.Fatal(err)
		}
		config := topology.Config(&topology.Stream{Name: id.Name})
		if id.Kind == topology.KindConsumer {
			config = &topology.Consumer{DurableName: id.Name, AckPolicy: topology.AckExplicit}
		}
		if _, err := topology.Decode(native, config); err != nil {
			t.Fatal(err)
		}
		d.Objects = append(d.Objects, &topology.Object{ID: id, Config: config, Ignore: config.Table().Set(ignored)})
	}
	d.Sort()
	return d
}

func located(problems []topology.ObjectProblem) string {
	var lines []string
	for _, p := range problems {
		line := fmt.Sprint(p.Code, " ", p.Object.ID, " ", strings.Join(p.Path, "."))
		if p.Other != nil {
			line += " with " + p.Other.ID.String()
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestProblemsNameTheObjectAndThePlaceAtFault(t *testing.T) {
	const queue = `stream/Q {"subjects":["q.>"],"retention":"workqueue"}`
	for _, c := range []struct {
		name, want string
		objects    []string
	}{
		{"a typo in a filter", "FILTER_STREAM consumer/Q/a filter_subjects.1", []string{queue, `consumer/Q/a {"filter_subjects":["q.a","z.b"]}`}},
		{"a filter that another owner keeps", "", []string{queue, `consumer/Q/a {"filter_subject":"z.b"} ignore filter_subject`}},
		{"subjects that another owner keeps", "", []string{`stream/A {} ignore subjects`, `consumer/A/a {"filter_subject":"z.b"}`}},
		{"an impossible value under ignore", "FIELD_VALUE stream/A max_age", []string{`stream/A {"max_age":5} ignore max_age`}},
		{"a filter on transformed subjects", "", []string{
			`stream/A {"subjects":["in.*"],"subject_transform":{"src":"in.*","dest":"p.{{partition(3,1)}}.$1"}}`, `consumer/A/a {"filter_subject":"p.0.*"}`}},
		{"a filter on subjects from before the transform", "FILTER_STREAM consumer/A/a filter_subject", []string{
			`stream/A {"subjects":["in.*"],"subject_transform":{"dest":"p.>"}}`, `consumer/A/a {"filter_subject":"in.x"}`}},
		{"a filter on sourced subjects", "", []string{`stream/A {"subjects":["a"],"sources":[{"name":"B"}]}`, `consumer/A/a {"filter_subject":"b"}`}},
		{"a pull field on a push consumer", "PUSH_PULL consumer/Q/a max_batch", []string{queue, `consumer/Q/a {"deliver_subject":"d","max_batch":5}`}},
		{"an unfiltered worker beside another", "WORKQUEUE_CONSUMER consumer/Q/b filter_subject with consumer/Q/a", []string{
			queue, `consumer/Q/a {"filter_subject":"q.a"}`, `consumer/Q/b {}`}},
		{"two names", "OBJECT_NAME consumer/Q/a name", []string{queue, `consumer/Q/a {"name":"b"}`}},
		{"too many consumers", "CONSUMER_STREAM stream/A max_consumers", []string{`stream/A {"max_consumers":1}`, `consumer/A/a {}`, `consumer/A/b {}`}},
		{"fewer replicas than a workqueue", "CONSUMER_STREAM consumer/Q/a num_replicas", []string{
			`stream/Q {"retention":"workqueue","num_replicas":3}`, `consumer/Q/a {"num_replicas":1}`}},
		{"overlapping streams", "STREAM_OVERLAP stream/R subjects.1 with stream/Q", []string{queue, `stream/R {"subjects":["r","q.*.x"]}`}},
		{"a default subject that overlaps", "STREAM_OVERLAP stream/B subjects.0 with stream/A", []string{`stream/A {}`, `stream/B {"subjects":["A"]}`}},
		{"a mirror of itself", "ORIGIN_CYCLE stream/A mirror with stream/A", []string{`stream/A {"mirror":{"name":"A"}}`}},
		{"an origin of the same name elsewhere", "", []string{`stream/A {"mirror":{"name":"A","external":{"api":"$JS.hub.API"}}}`}},
		{"a loop with disjoint filters", "", []string{
			`stream/A {"subjects":["a"],"sources":[{"name":"B","filter_subject":"b"}]}`, `stream/B {"subjects":["b"],"sources":[{"name":"A","filter_subject":"a"}]}`}},
		{"a bad nested transform", "SUBJECT_TRANSFORM stream/A sources.0.subject_transforms.0.dest", []string{
			`stream/A {"sources":[{"name":"B","subject_transforms":[{"src":"b.*","dest":"a.*"}]}]}`}},
	} {
		if got := located(declared(t, c.objects...).Check()); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestFieldsAndValuesNewerThanTheServerAreNamed(t *testing.T) {
	d := declared(t,
		`stream/A {"allow_atomic":true,"allow_msg_ttl":true,"persist_mode":"default","subject_transform":{"src":"A","dest":"{{random(2)}}"}}`,
		`stream/B {"sources":[{"name":"X","consumer":{"name":"c","deliver_subject":"d"}}]}`,
		`consumer/B/a {"priority_policy":"prioritized","priority_groups":["g"],"filter_subjects":["a.*","*.b"]}`)
	for version, want := range map[topology.Version][]string{
		topology.V2_11: {"priority_policy", "filter_subjects.1", "subject_transform.dest", "allow_atomic", "sources.0.consumer"},
		topology.V2_12: {"filter_subjects.1", "sources.0.consumer"},
		topology.V2_14: nil,
		{}:             nil,
	} {
		d.MinimumServer = version
		var got []string
		for _, p := range d.Check() {
			got = append(got, strings.Join(p.Path, "."))
		}
		if !slices.Equal(got, want) {
			t.Errorf("on %s: got %v, want %v", version, got, want)
		}
	}
}

func TestOnlyTheValueOfAProblemHoldsAnythingOfTheConfig(t *testing.T) {
	g := topologytest.New(5, topology.Version{})
	const name = "PRIVATE"
	seen := map[topology.Code]bool{}
	for range 3000 {
		s := g.AnyStream(name, name)
		c := g.AnyConsumer(name, s)
		d := &topology.Definitions{MinimumServer: topology.V2_11, Objects: []*topology.Object{
			{ID: topology.ConsumerID(name, name), Config: c}, {ID: topology.StreamID(name), Config: s},
		}}
		for _, p := range d.Check() {
			seen[p.Code] = true
			if public := p.Cause + p.Fix; strings.Contains(public, name) || strings.Contains(public, topologytest.Prefix(name)) || p.Fix == "" {
				t.Fatalf("%+v", p.Problem)
			}
		}
	}
	if len(seen) < 12 {
		t.Errorf("only %v came up", seen)
	}
}

// The planner checks the config that an update would leave, which has every default filled in.
func TestAValidConfigIsStillValidWithItsDefaults(t *testing.T) {
	g := topologytest.New(6, topology.Version{})
	g.Clustered = true
	for range 2000 {
		s := g.ChangedStream(g.Stream("A", "B"), "B")
		c := topology.Baseline(g.ChangedConsumer(g.Consumer("c", s), s), topology.Context{StreamLimits: s.ConsumerLimits})
		s = topology.Baseline(s, topology.Context{})
		if problems := append(topology.CheckStream(s), topology.CheckConsumer(c, s)...); len(problems) > 0 {
			t.Fatalf("%s with %s: %+v", topology.Encode(s), topology.Encode(c), problems)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, size := range []int{2_000, 20_000} {
		g := topologytest.New(7, topology.Version{})
		d := &topology.Definitions{MinimumServer: topology.V2_15}
		for i := range size / 4 {
			s := g.Stream(fmt.Sprint("S", i))
			d.Objects = append(d.Objects, &topology.Object{ID: topology.StreamID(s.Name), Config: s})
			for _, name := range []string{"a", "b", "c"} {
				d.Objects = append(d.Objects, &topology.Object{ID: topology.ConsumerID(s.Name, name), Config: g.Consumer(name, s)})
			}
		}
		d.Sort()
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				d.Check()
			}
		})
	}
}
