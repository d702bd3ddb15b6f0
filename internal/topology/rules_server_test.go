package topology_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

// referee sets the rules' verdict on each config against the server's.
type referee struct {
	t                 *testing.T
	server            topology.Version
	accepted, refused int
	covered           topology.FieldSet
}

func (r *referee) judge(config topology.Config, in topology.Context, problems []topology.Problem, answer gjson.Result, err error) {
	r.t.Helper()
	sent := topology.Encode(config)
	if problems = append(problems, topology.CheckVersion(config, r.server)...); len(problems) > 0 {
		r.refused++
		worst := slices.MinFunc(problems, func(a, b topology.Problem) int { return int(a.Severity - b.Severity) })
		// An older server drops the fields that it does not know before it checks the rest.
		if known := len(topology.CheckVersion(config, r.server)) == 0; known && worst.Severity == topology.Refused && err == nil {
			r.t.Errorf("the server accepts %s, refused because %s", sent, worst.Text())
		}
		if worst.Severity == topology.Tolerated && err != nil && r.server == topology.V2_15 {
			r.t.Errorf("the server refuses %s, thought tolerated: %v", sent, err)
		}
		return
	}
	if err != nil {
		r.t.Errorf("the rules accept %s; the server says %v", sent, err)
		return
	}
	r.accepted++
	r.covered |= topologytest.Written(config)
	stored := decodeLike(r.t, config, answer.Get("config").Raw)
	in.Server = r.server
	differing := topology.Diff(topology.Baseline(config, in), topology.Normal(stored))
	if s, ok := config.(*topology.Stream); ok && s.Mirror != nil && s.Mirror.External == nil {
		differing &^= topology.StreamTable.Set("mirror_direct")
	}
	if differing != 0 {
		r.t.Errorf("%v of %s came back as in %s", config.Table().Names(differing), sent, topology.Encode(stored))
	}
}

func (r *referee) wantBreadth(table *topology.Table, least int, neverCreated ...string) {
	r.t.Helper()
	r.t.Logf("%d accepted, %d refused", r.accepted, r.refused)
	if r.accepted < least || r.refused < least/2 {
		r.t.Errorf("only %d accepted and %d refused", r.accepted, r.refused)
	}
	for _, f := range table.Fields {
		if !r.covered.Has(f) && !f.Internal && !r.server.Before(f.Since) && !slices.Contains(neverCreated, f.Name) {
			r.t.Errorf("no accepted config had %s", f.Name)
		}
	}
}

func decodeLike[C topology.Config](t *testing.T, like C, native string) C {
	t.Helper()
	config := topology.Config(&topology.Stream{})
	if like.Table() == topology.ConsumerTable {
		config = &topology.Consumer{}
	}
	if _, err := topology.Decode(native, config); err != nil {
		t.Fatalf("%s: %v", native, err)
	}
	return config.(C)
}

func createStream(b *testbroker.Broker, s *topology.Stream) (gjson.Result, error) {
	return b.Request("STREAM.CREATE."+s.Name, []byte(topology.Encode(s)))
}

func createConsumer(b *testbroker.Broker, stream string, c *topology.Consumer) (gjson.Result, error) {
	return b.Request("CONSUMER.CREATE."+stream+"."+c.DurableName, map[string]any{"stream_name": stream, "action": "create", "config": topology.Encode(c)})
}

func mustCreateStream(t *testing.T, b *testbroker.Broker, s *topology.Stream) {
	t.Helper()
	b.Must(t, "STREAM.CREATE."+s.Name, []byte(topology.Encode(s)))
}

func TestTheServerAcceptsTheStreamsThatTheRulesAccept(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	r := referee{t: t, server: topology.VersionOfLevel(b.APILevel)}
	g := topologytest.New(1, r.server)
	origin := &topology.Stream{Name: "ORIGIN", Subjects: []string{topologytest.Prefix("ORIGIN") + ".>"}, MaxMsgSize: 1024}
	mustCreateStream(t, b, origin)
	for i := range 1200 {
		s := g.AnyStream(fmt.Sprint("S", i), origin.Name)
		if s.Storage == "" && s.PersistMode == "" {
			s.Storage = topology.StorageMemory // Much quicker to create.
		}
		problems := topology.CheckStream(s)
		for _, clash := range topology.CheckCycles([]*topology.Stream{origin, s}) {
			problems = append(problems, clash.Problem)
		}
		answer, err := createStream(b, s)
		r.judge(s, topology.Context{}, problems, answer, err)
		if err == nil {
			b.Must(t, "STREAM.DELETE."+s.Name, nil)
		}
	}
	r.wantBreadth(topology.StreamTable, 400, "sealed")
}

func TestTheServerAcceptsTheConsumersThatTheRulesAccept(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	r := referee{t: t, server: topology.VersionOfLevel(b.APILevel)}
	g := topologytest.New(2, r.server)
	for i := range 200 {
		s := g.Stream(fmt.Sprint("S", i))
		s.Storage, s.PersistMode, s.MaxConsumers = topology.StorageMemory, "", 0
		mustCreateStream(t, b, s)
		var siblings []*topology.Consumer
		for j := range 8 {
			c := g.AnyConsumer(fmt.Sprint("c", j), s)
			problems := topology.CheckConsumer(c, s)
			for _, clash := range topology.CheckWorkqueue(s, append(slices.Clip(siblings), c)) {
				problems = append(problems, clash.Problem)
			}
			answer, err := createConsumer(b, s.Name, c)
			r.judge(c, topology.Context{StreamLimits: s.ConsumerLimits}, problems, answer, err)
			if err == nil {
				siblings = append(siblings, c)
			}
		}
		b.Must(t, "STREAM.DELETE."+s.Name, nil)
	}
	r.wantBreadth(topology.ConsumerTable, 400, "name")
}

func TestTheServerAcceptsTheOriginsThatTheRulesAcceptInAnyOrder(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	g := topologytest.New(3, topology.Version{})
	accepted, refused := 0, 0
	for round := range 150 {
		name := func(i int) string { return fmt.Sprintf("R%d_%d", round, i) }
		streams := make([]*topology.Stream, 4)
		for i := range streams {
			s := &topology.Stream{Name: name(i), Storage: topology.StorageMemory, Subjects: []string{name(i) + ".>"}}
			for _, origin := range g.Perm(len(streams))[:g.IntN(3)] {
				if origin != i {
					s.Sources = append(s.Sources, topology.Source{Name: name(origin), FilterSubject: topologytest.Pick(g, "", "", name(origin)+".>")})
				}
			}
			if len(s.Sources) == 1 && g.IntN(3) == 0 {
				s.Mirror, s.Sources, s.Subjects = &s.Sources[0], nil, nil
			}
			streams[i] = topology.Normal(s)
		}
		var err error
		for _, i := range g.Perm(len(streams)) {
			if _, err = createStream(b, streams[i]); err != nil {
				break
			}
		}
		// A stream made before its origins meets the whole graph only at its next update.
		for _, s := range streams {
			if err == nil {
				_, err = b.Request("STREAM.UPDATE."+s.Name, []byte(topology.Encode(s)))
			}
		}
		clashes := topology.CheckCycles(streams)
		switch {
		case (err == nil) != (len(clashes) == 0):
			text, _ := json.Marshal(streams)
			t.Errorf("%s: the server says %v, the rules %v", text, err, clashes)
		case err == nil:
			accepted++
		default:
			refused++
		}
		for _, s := range streams {
			_, _ = b.Request("STREAM.DELETE."+s.Name, nil)
		}
	}
	if accepted < 30 || refused < 30 {
		t.Errorf("only %d accepted and %d refused", accepted, refused)
	}
}
