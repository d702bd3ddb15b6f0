package apply_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

func (s *site) wantReplicas(stream string, want int) {
	s.Helper()
	cluster := s.info(stream).Get("cluster")
	if len(cluster.Get("replicas").Array())+1 != want || cluster.Get("desired").Exists() {
		s.Fatalf("want %d replicas when the apply returns, got %s", want, cluster.Raw)
	}
}

// One cluster serves every case, each with its own streams.
func TestOnACluster(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t, append(withUsers("{max_file: 10MB}", ""), testbroker.Cluster())...)
	run := func(name string, test func(*site)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(siteOn(t, b).as("admin"))
		})
	}
	run("replicas change in place and keep messages and positions", func(s *site) {
		s.declare("A{num_replicas: 3}; c{}; d{num_replicas: 3}").converge()
		s.fill(50, "a.1")
		s.consume("A", "c", 20, 20)
		s.declare("A{}; c{}; d{}").wantPlan("stream/A replica-change =0", "consumer/A/d replica-change =0")
		s.approve().converge()
		s.wantReplicas("A", 1)
		s.declare("A{num_replicas: 3}; c{}; d{num_replicas: 3}").wantPlan("stream/A replica-change =0", "consumer/A/d update")
		s.approve().converge()
		s.wantReplicas("A", 3)
		s.wantMessages("A", 50)
		s.wantAckFloor("A", "c", 20)
	})
	run("a bucket's replicas that were reset are restored", func(s *site) {
		s.declare("bucket/b: {num_replicas: 3, seeds: {k: {set: v}}}").converge()
		s.edit("bucket/b", "num_replicas: 1")
		s.waitUntilAlone("KV_b")
		s.wantPlan("bucket/b replica-change =0")
		s.wantWrites(s.approve().converge(), "STREAM.UPDATE.KV_b")
		s.wantReplicas("KV_b", 3)
	})
	run("a mirrored bucket settles", func(s *site) { s.declare("bucket/origin: {}\nbucket/copy: {mirror: {name: origin}}").converge() })
	run("a move is guarded, and finished when the apply returns", func(s *site) {
		s.declare("stream/M: {placement: {tags: ['node:1']}}").converge()
		s.fill(20, "M")
		s.declare("stream/M: {placement: {tags: ['node:2']}, retention: interest}").wantPlan("stream/M blocked ~ together")
		s.declare("stream/M: {placement: {tags: ['node:2']}}").wantPlan("stream/M replica-change =0")
		s.approve().converge()
		if leader := s.info("M").Get("cluster.leader").Str; leader != b.Servers[1].Name {
			s.Fatalf("the stream is on %s", leader)
		}
		s.wantMessages("M", 20)
	})
	run("no approval drops replicas while one is behind", func(s *site) {
		s.declare("stream/L: {num_replicas: 3}").converge()
		s.declare("stream/L: {}").approve()
		s.tap.EditReply(testbroker.Subject("STREAM.INFO.L"), setField("cluster.replicas.0.current", false))
		if obstacle := strings.Join(report.Sentences("", s.wantRefusal().Losses[id(s, "stream/L")].Obstacles...), " "); !strings.Contains(obstacle, "Not every replica") {
			s.Fatalf("got %q", obstacle)
		}
	})
	run("an account without tiers pays for each replica", func(s *site) {
		s.declare("stream/P: {num_replicas: 3, max_bytes: 3000000}").converge()
		s.declare("stream/P: {num_replicas: 3, max_bytes: 3000000}\nstream/Q: {max_bytes: 2000000}").wantPlan("stream/Q blocked ~ too little")
	})
	run("subjects swap and interest retention begins", func(s *site) {
		s.declare("stream/X: {subjects: [x], num_replicas: 3}\nstream/Y: {subjects: [y], num_replicas: 3}").converge()
		s.fill(10, "x")
		s.declare("stream/X: {subjects: [y], num_replicas: 3, retention: interest}\nconsumer/X/c: {}\nstream/Y: {subjects: [x], num_replicas: 3}").approve().converge()
		s.fill(1, "y")
		s.wantMessages("X", 11)
	})
}

// ask is a read for a cluster in motion, which leaves some requests unanswered.
func (s *site) ask(api string) gjson.Result {
	reply, err := s.broker.Conn.Request("$JS.API."+api, nil, time.Second)
	if err != nil {
		return gjson.Result{}
	}
	return gjson.ParseBytes(reply.Data)
}

func (s *site) waitUntilAlone(stream string) {
	s.Helper()
	testbroker.Eventually(s, "one replica of "+stream, func() error {
		if cluster := s.ask("STREAM.INFO." + stream).Get("cluster"); !cluster.Get("leader").Exists() || cluster.Get("replicas").Exists() || cluster.Get("desired").Exists() {
			return fmt.Errorf("its cluster is %s", cluster.Raw)
		}
		return nil
	})
}

func (s *site) wantAckFloor(stream, consumer string, want uint64) {
	s.Helper()
	testbroker.Eventually(s, "the position of "+consumer, func() error {
		if got := s.ask("CONSUMER.INFO." + stream + "." + consumer).Get("ack_floor.stream_seq").Uint(); got != want {
			return fmt.Errorf("it is %d, want %d", got, want)
		}
		return nil
	})
}
