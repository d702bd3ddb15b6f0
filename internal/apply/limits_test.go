package apply_test

import (
	"testing"

	"github.com/nats-io/jwt/v2"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func TestAccountLimitsAreCheckedAtPlan(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, limits, old, new string
		want                   []string
	}{
		{"max_streams", "max_streams: 2", "A{}", "A{}; stream/B: {}; stream/C: {}", lines("stream/B create", "stream/C blocked ~ no room")},
		{"reservations add up", "max_file: 3000", "A{max_bytes: 1000}", "A{max_bytes: 2000}; stream/B: {max_bytes: 1001}",
			lines("stream/A update", "stream/B blocked ~ too little file")},
		{"reservations that just fit", "max_file: 3000", "A{max_bytes: 1000}", "A{max_bytes: 2000}; stream/B: {max_bytes: 1000}", lines("stream/A update", "stream/B create")},
		{"nothing left for a stream without a cap", "max_file: 3000", "", "A{}; stream/B: {max_bytes: 3000}", lines("stream/A blocked ~ reserved", "stream/B create")},
		{"no memory storage", "max_mem: 0, max_file: 3000", "", "A{storage: memory}", lines("stream/A blocked ~ no memory storage")},
		{"max_bytes required", "max_bytes_required: true", "A{max_bytes: 1000}", "A{}", lines("stream/A blocked ~ requires max_bytes")},
		{"the largest stream", "disk_max_stream_bytes: 2000", "A{max_bytes: 1000}", "A{max_bytes: 2001}", lines("stream/A blocked ~ one stream")},
		{"consumers of one stream", "max_consumers: 1", "A{}; c{}", "A{}; c{}; d{}; stream/B: {}; consumer/B/c: {}",
			lines("consumer/A/d blocked ~ no room", "stream/B create", "consumer/B/c create")},
		{"max_consumers above the account's", "max_consumers: 1", "", "A{max_consumers: 2}", lines("stream/A blocked ~ max_consumers")},
		{"a mirror takes no consumer's place", "max_consumers: 1", "A{}; stream/M: {mirror: {name: A}}", "A{}; stream/M: {mirror: {name: A}}; c{}", lines("consumer/A/c create")},
		{"max_ack_pending", "max_ack_pending: 100", "A{}; c{}", "A{}; c{max_ack_pending: 101}", lines("consumer/A/c blocked ~ max_ack_pending")},
		{"an object store's cap", "max_file: 3000", "object-store/o: {max_bytes: 2000}", "object-store/o: {max_bytes: 4000}", lines("object-store/o blocked ~ too little")},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, withUsers("{"+c.limits+"}", "")...).as("admin")
			s.declare(expand(c.old)).converge()
			if s.Definitions.Backing("M") != nil {
				s.fill(1, "a.1")
				s.wantMessages("M", 1)
			}
			p := s.declare(expand(c.new)).wantPlan(c.want...)
			if len(p.Refused()) == 0 {
				s.converge()
				return
			}
			s.wantRefusal()
		})
	}
}

func TestAServerOlderThanTheContractAsksForIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t).declare(expand("A{}"))
	s.Definitions.MinimumServer = topology.Version{Major: 9}
	s.wantPlan("stream/A blocked ~ needs server 9.0.0")
	s.wantRefusal()
}

func TestDefaultsThatLimitsChangeSettle(t *testing.T) {
	t.Parallel()
	serverLimits := testbroker.JetStreamConfig(`limits {duplicate_window: "30s", max_ack_pending: 100, max_request_batch: 20}`)
	for name, options := range map[string][]testbroker.Option{
		"the server's":                    append(withUsers("enabled", denying("nothing")), serverLimits),
		"the account's":                   withUsers("{max_ack_pending: 100}", denying("nothing")),
		"the account's, when not allowed": withUsers("{max_ack_pending: 100}", denying("$JS.API.INFO")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, options...).as("limited")
			for _, text := range []string{
				"A{}; c{}; d{deliver_subject: out}; object-store/o: {}; stream/S: {retention: interest, sources: [{name: A}]}; consumer/S/c: {}",
				"A{description: new}; c{description: new}",
				"A{max_age: 10s}; c{max_ack_pending: 50, max_batch: 5}",
				"A{max_age: 1h}; c{}",
				"A{duplicate_window: 30s}; c{max_ack_pending: 100, max_batch: 20}",
				"A{}; c{}",
			} {
				s.declare(expand(text)).approve().converge()
				s.wantInspectionInSync()
			}
			s.edit("consumer/A/c", "max_ack_pending: 7")
			s.wantPlan("consumer/A/c blocked ~ max_ack_pending")
		})
	}
}

func TestAConsumerFollowsLimitsThatAnotherOwnerRaises(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare(expand("A{ignore: [consumer_limits], consumer_limits: {max_ack_pending: 10, inactive_threshold: 1h}}; c{}")).converge()
	s.edit("stream/A", "consumer_limits: {max_ack_pending: 20, inactive_threshold: 2h}")
	s.wantPlan("consumer/A/c update ~ max_ack_pending")
	s.converge()
}

func TestEachTierHasItsOwnLimits(t *testing.T) {
	t.Parallel()
	operator := testbroker.NewOperator(t)
	user := operator.Account("APP", func(c *jwt.AccountClaims) {
		c.Limits.JetStreamLimits = jwt.JetStreamLimits{}
		c.Limits.JetStreamTieredLimits = jwt.JetStreamTieredLimits{
			"R1": {DiskStorage: 5000, MemoryStorage: -1, Streams: -1, Consumer: -1},
			"R3": {DiskStorage: 3000, MemoryStorage: -1, Streams: -1, Consumer: -1},
		}
	}).User("admin")
	s := newSite(t, testbroker.Cluster(), operator.Trusted(user))
	s.settings.Credentials = user.Credentials
	const fitting = "stream/ONE: {max_bytes: 4000}; stream/THREE: {num_replicas: 3, max_bytes: 3000}; "
	s.declare(expand(fitting)).converge()
	s.declare(expand(fitting + "stream/TWO: {num_replicas: 2}; stream/X: {num_replicas: 3, max_bytes: 1}; stream/Y: {max_bytes: 1000}; stream/Z: {max_bytes: 1}"))
	s.wantPlan("stream/TWO blocked ~ no tier R2", "stream/X blocked ~ too little", "stream/Y create", "stream/Z blocked ~ too little")
}
