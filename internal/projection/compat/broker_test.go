package compat_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/applytest"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/compat"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

func TestDiffAgreesWithAPlanAgainstARealBroker(t *testing.T) {
	b := testbroker.Start(t)
	conn, err := broker.Connect(t.Context(), broker.Settings{Servers: []string{b.URL()}})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	server, _ := topology.ParseVersion(conn.Target().ServerVersion)
	old, next := generatedChange(topologytest.New(7, topology.VersionOfLevel(b.APILevel)))

	outcome := applytest.Converge(t, conn, plan.Request{Definitions: old.Definitions}, apply.Options{})
	request := plan.Request{Definitions: next.Definitions, Memory: outcome.Memory()}
	online, err := preview.Begin(conn.Reader(), preview.Options{}, request).Plan(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}

	want, got := report.NewDiff([]*plan.Plan{online}, nil, nil), compat.Compare(old, next, compat.Options{Server: server})
	if len(want.Rows) < 40 || want.Counts[string(verdict.GuardRequired)] == 0 || len(got.Rows) != len(want.Rows) {
		t.Fatalf("diff gives %v, and plan %v", got.Counts, want.Counts)
	}
	for i, row := range want.Rows {
		g := got.Rows[i]
		if g.Verdict == verdict.Unobserved && strings.Contains(g.Reason, "stream/ABSENT") {
			continue // Only a broker knows that an undeclared origin does not exist.
		}
		if g.ID != row.ID || g.Verdict != row.Verdict || !slices.Equal(g.Guards, row.Guards) || !slices.Equal(g.Fields, row.Fields) {
			t.Errorf("diff gives %+v\nplan gives %+v", g, row)
		}
	}
	if same := compat.Compare(old, old, compat.Options{Server: server}); same.Changed {
		t.Errorf("a bundle differs from itself: %q", lines(same))
	}
}

func generatedChange(g *topologytest.Generator) (old, next *contract.Bundle) {
	var before, after []*topology.Object
	object := func(id topology.ID, config topology.Config) *topology.Object {
		return &topology.Object{ID: id, Authority: topology.ByContract, Contract: "urn:test", Config: config, Declared: topologytest.Written(config)}
	}
	for i := range 40 {
		name := "S" + string(rune('A'+i/26)) + string(rune('A'+i%26))
		stream := g.Stream(name)
		stream.Sealed = false
		consumer := g.Consumer("c", stream)
		s, c := topology.StreamID(name), topology.ConsumerID(name, "c")
		before = append(before, object(s, stream), object(c, consumer))
		changed := g.ChangedStream(stream)
		changed.Placement = stream.Placement // diff assumes a cluster, where a new placement is a move.
		after = append(after, object(s, changed), object(c, g.ChangedConsumer(consumer, stream)))
	}
	bundle := func(objects []*topology.Object) *contract.Bundle {
		d := &topology.Definitions{Objects: objects}
		d.Sort()
		return &contract.Bundle{Definitions: d}
	}
	return bundle(before), bundle(after)
}
