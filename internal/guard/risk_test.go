package guard_test

import (
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// fixedMeter stands for the reads of messages, which package apply tests against a server.
type fixedMeter struct{}

func (fixedMeter) Trimmed(*live.Stream, *topology.Stream) (oldest, scattered guard.Cost) {
	return guard.Exact(90), guard.Exact(0)
}

func (fixedMeter) Expiring(*live.Stream) guard.Cost { return guard.AtMost(3) }

func (fixedMeter) Larger(*live.Stream, int64) guard.Cost { return guard.AtMost(0) }

func (fixedMeter) Deduplicated(_, _ *live.Stream) guard.Cost { return guard.AtMost(6) }

func (fixedMeter) OnSubjects(s *live.Stream, _, _ []string) guard.Cost {
	return guard.AtMost(s.Messages)
}

func (fixedMeter) Denied() bool { return false }

// busy gives every stream 100 messages, of which each consumer has taken 40 and acknowledged 30.
func busy(_ *plan.Request, seen *live.Observation) {
	for name, stream := range seen.Streams {
		stream.Messages, stream.Bytes, stream.FirstSeq, stream.LastSeq, stream.NumSubjects = 100, 5000, 1, 100, 4
		for _, c := range seen.Consumers[name] {
			c.Delivered, c.AckFloor, c.AckPending, c.Pending = 40, 30, 10, 60
		}
	}
}

func lossOf(p *plan.Plan) guard.Loss {
	row := p.Writing()[0]
	keeper := guard.Keeper(p.Observation, row.ID.Stream(), func(id topology.ID) bool { return id == row.ID })
	return guard.Count(row.Guards, guard.Facts{Change: row.Change, Observation: p.Observation, Keeper: keeper, Meter: fixedMeter{}})
}

func TestEachRiskIsCounted(t *testing.T) {
	for _, c := range []struct {
		plantest.Case
		want guard.Cost
	}{
		{plantest.Case{Old: "A{}", Retire: "stream/A"}, guard.Exact(100)},
		{plantest.Case{Old: "A{}", New: "A{max_msgs: 10, max_age: 1h}"}, guard.Exact(90)},
		{plantest.Case{Old: "A{}", New: "A{allow_msg_ttl: true}"}, guard.AtMost(3)},
		{plantest.Case{Old: "A{}", New: "A{deny_purge: true}"}, guard.Exact(0)},
		{plantest.Case{Old: "A{max_msgs: 100}", New: "A{max_msgs: 100, sources: [{name: X}]}"}, guard.AtMost(100)},
		{plantest.Case{Old: "A{}", Foreign: "c{}", New: interest}, guard.AtMost(30)},
		{plantest.Case{Old: "A{}", Foreign: "c{inactive_threshold: 1h}", New: interest}, guard.AtMost(100)},
		{plantest.Case{Old: "A{}; c{}", New: "A{}", Retire: "consumer/A/c"}, guard.Exact(70)},
		{plantest.Case{Old: "A{}; c{}", New: "A{}; c{filter_subject: a.1}"}, guard.AtMost(70)},
		{plantest.Case{Old: "A{}; c{filter_subject: a.1}", New: "A{}; c{}"}, guard.AtMost(40)},
		{plantest.Case{Old: "A{}; c{}", New: "A{}; c{max_deliver: 1}"}, guard.AtMost(10)},
		{plantest.Case{Old: "A{}", Foreign: "c{}", New: "A{consumer_limits: {inactive_threshold: 1h, max_ack_pending: 1000}}"}, guard.AtMost(70)},
		{plantest.Case{Old: queue, New: queue + "c{headers_only: true}"}, guard.AtMost(100)},
		{plantest.Case{Foreign: queue, New: "stream/M: {mirror: {name: A}}"}, guard.AtMost(100)},
		{plantest.Case{Foreign: "stream/X: {}", Old: "A{sources: [{name: X, filter_subject: X}]}", New: "A{sources: [{name: X}]}"}, guard.AtMost(100)},
		{plantest.Case{New: "A{sources: [" + far + "]}"}, guard.Unknown("the origin is in another account or domain")},
	} {
		c.Edit = busy
		if got := lossOf(c.Plan(t)).Total(); got != c.want {
			t.Errorf("%s to %s costs %+v, want %+v", c.Old, c.New, got, c.want)
		}
	}
}

func TestPreconditionsAndFailedReadsAreObstacles(t *testing.T) {
	lagging := func(_ *plan.Request, seen *live.Observation) { seen.Streams["A"].Cluster.Lagging = 1 }
	for _, c := range []plantest.Case{
		{Old: "A{num_replicas: 3}", New: "A{}", Edit: lagging},
		{Old: "object-store/o: {}", New: "object-store/o: {max_bytes: 4999}", Edit: busy},
		{Old: "bucket/b: {history: 64}", New: "bucket/b: {invariants: [write-once]}", Edit: busy},
	} {
		if got := lossOf(c.Plan(t)).Obstacles; len(got) != 1 {
			t.Errorf("%s has the obstacles %v", c.New, got)
		}
		if c.Edit = nil; len(lossOf(c.Plan(t)).Obstacles) > 0 {
			t.Errorf("%s has an obstacle on a quiet broker", c.New)
		}
	}
	p := plantest.Case{Foreign: queue, New: "stream/M: {mirror: {name: A}}"}.Plan(t)
	plantest.Reading("A", live.Denied)(nil, p.Observation)
	if loss := lossOf(p); len(loss.Obstacles) != 1 || guard.Within(loss.Total(), guard.AnyCost) {
		t.Errorf("an origin that can no longer be read costs %+v", loss)
	}
}
