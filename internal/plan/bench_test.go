package plan

import (
	"fmt"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// workload describes a topology of equal streams, and what the broker holds of it.
type workload struct {
	name      string
	perStream int
	retention string
	// exists says whether the broker has the streams, and liveName and liveFilter how it has their consumers.
	exists               bool
	liveName, liveFilter string
}

func (e workload) build(objects int) (Request, *live.Observation) {
	present, absent := live.Status{State: live.Present}, live.Object{Status: live.Status{State: live.NotFound}}
	request := Request{Definitions: &topology.Definitions{}}
	observation := live.NewObservation(live.Target{})
	observation.Account.Status, observation.StreamsListed = present, present
	declare := func(id topology.ID, config topology.Config) {
		request.Definitions.Objects = append(request.Definitions.Objects, &topology.Object{ID: id, Authority: topology.ByContract, Contract: "urn:bench", Config: config})
	}
	served := func(config topology.Config) live.Object {
		return live.Object{Status: present, Config: topology.Baseline(config, topology.Context{})}
	}
	for i := range objects / (1 + e.perStream) {
		name := fmt.Sprint("S", i)
		stream := &topology.Stream{Name: name, Subjects: []string{name + ".>"}, Retention: e.retention, MaxConsumers: 1 << 20}
		declare(topology.StreamID(name), stream)
		consumers := map[string]*live.Consumer{}
		observation.Streams[name], observation.Consumers[name], observation.ConsumersListed[name] = &live.Stream{Object: absent}, consumers, present
		if e.exists {
			observation.Streams[name].Object = served(stream)
		}
		for j := range e.perStream {
			consumer := func(prefix, tail string) *topology.Consumer {
				return &topology.Consumer{DurableName: fmt.Sprint(prefix, j), AckPolicy: topology.AckExplicit, FilterSubject: fmt.Sprint(name, ".", j, tail)}
			}
			declared, seen := consumer("c", ".x"), consumer(e.liveName, e.liveFilter)
			declare(topology.ConsumerID(name, declared.DurableName), declared)
			request.Definitions.Objects[len(request.Definitions.Objects)-1].Declared = topology.ConsumerTable.Set("filter_subject")
			if consumers[declared.DurableName] = (&live.Consumer{Object: absent}); e.exists {
				consumers[seen.DurableName] = &live.Consumer{ID: topology.ConsumerID(name, seen.DurableName), Object: served(seen)}
			}
			if e.exists && e.liveName != "c" {
				request.Retire = append(request.Retire, topology.ConsumerID(name, seen.DurableName))
			}
		}
	}
	request.Definitions.Sort()
	return request, observation
}

func BenchmarkPlan(b *testing.B) {
	for _, objects := range []int{2000, 20000} {
		for _, e := range []workload{
			{"no change", 3, topology.RetentionLimits, true, "c", ".x"},
			{"all new", 3, topology.RetentionLimits, false, "", ""},
			{"one new interest stream", objects - 1, topology.RetentionInterest, false, "", ""},
			{"one interest stream narrowed", objects - 1, topology.RetentionInterest, true, "c", ".*"},
			{"one interest stream with successors", objects - 1, topology.RetentionInterest, true, "old", ".x"},
			{"one workqueue with successors", objects - 1, topology.RetentionWorkQueue, true, "old", ".x"},
		} {
			b.Run(fmt.Sprint(objects, "/", e.name), func(b *testing.B) {
				request, observation := e.build(objects)
				b.ReportAllocs()
				for b.Loop() {
					p := Build(request, observation)
					if p.Refreshed(); (len(p.Waves) == 0) != (e.name == "no change") {
						b.Fatalf("%d waves", len(p.Waves))
					}
				}
			})
		}
	}
}
