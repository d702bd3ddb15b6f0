package topology_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

func TestDefinitionsComeBackFromTheirEncoding(t *testing.T) {
	t.Parallel()
	g := topologytest.New(1, topology.Version{})
	d := &topology.Definitions{Binding: "prod", MinimumServer: topology.V2_12_5}
	add := func(id topology.ID, config topology.Config) {
		d.Objects = append(d.Objects, &topology.Object{
			ID: id, Authority: topologytest.Pick(g, topology.ByContract, topology.External), Contract: "urn:" + id.Name, Config: topology.Normal(config),
			Declared: topologytest.Written(config), Ignore: topology.FieldSet(0).With(topologytest.Pick(g, config.Table().Fields...)),
		})
	}
	for i := range 300 {
		stream := g.Stream(fmt.Sprint("S", i), "ORIGIN")
		add(topology.StreamID(stream.Name), stream)
		add(topology.ConsumerID(stream.Name, "c"), g.Consumer("c", stream))
	}
	d.Sort()
	decoded, err := topology.DecodeDefinitions(d.Encode())
	if err != nil || decoded.Binding != d.Binding || decoded.MinimumServer != d.MinimumServer || len(decoded.Objects) != len(d.Objects) {
		t.Fatalf("got %+v, %v", decoded, err)
	}
	for i, o := range d.Objects {
		if !reflect.DeepEqual(decoded.Objects[i], o) {
			t.Fatalf("%s came back as %s", topology.Encode(o.Config), topology.Encode(decoded.Objects[i].Config))
		}
	}
}

// The sample stands for what users have in their state. It is never regenerated: it must keep opening,
// and another encoding of the same definitions would show as a change in everyone's plan.
func TestStoredDefinitionsKeepTheirMeaningAndTheirText(t *testing.T) {
	t.Parallel()
	want := &topology.Definitions{Binding: "prod", MinimumServer: topology.V2_11, Objects: []*topology.Object{
		{
			ID: topology.ID{Kind: topology.KindBucket, Name: "settings"}, Authority: topology.ByContract, Contract: "urn:acme:orders",
			Config:   topology.Normal(&topology.Stream{Name: "KV_settings", MaxMsgsPerSubject: 5}),
			Declared: topology.StreamTable.Set("name", "max_msgs_per_subject"), Invariants: []topology.Invariant{topology.InvariantAuthority},
			Seeds:  []topology.Seed{{Key: "defaults", Set: json.RawMessage(`{"retries":3}`), Fill: json.RawMessage(`{"mode":"a"}`)}},
			Schema: json.RawMessage(`{"type":"object"}`),
		},
		{
			ID: topology.ConsumerID("ORDERS", "billing"), Authority: topology.ByContract, Contract: "urn:acme:billing",
			Config:   topology.Normal(&topology.Consumer{DurableName: "billing", AckPolicy: topology.AckExplicit, FilterSubject: "orders.>"}),
			Declared: topology.ConsumerTable.Set("durable_name", "ack_policy", "filter_subject"), Ignore: topology.ConsumerTable.Set("max_ack_pending"),
		},
		{
			ID: topology.StreamID("ORDERS"), Authority: topology.External, Contract: "urn:acme:orders",
			Config:   topology.Normal(&topology.Stream{Name: "ORDERS", Subjects: []string{"orders.>"}, MaxAge: 400*24*time.Hour + 1}),
			Declared: topology.StreamTable.Set("name", "subjects", "max_age"),
		},
	}}
	file, err := os.ReadFile("testdata/definitions.1.txt")
	if err != nil {
		t.Fatal(err)
	}
	sample := strings.TrimSpace(string(file))
	if got, err := topology.DecodeDefinitions(sample); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the sample opens as %+v, %v", got, err)
	}
	if got := want.Encode(); got != sample {
		t.Errorf("the same definitions now encode as %s", got)
	}
}
