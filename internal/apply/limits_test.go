package apply_test

import (
	"testing"

	"github.com/nats-io/jwt/v2"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var limitChanges = []change{
	{name: "max_streams", limits: "max_streams: 2", old: "A{}", new: "A{}; stream/B: {}; stream/C: {}", want: lines("stream/B create", "stream/C blocked ~ no room")},
	{name: "reservations add up", limits: "max_file: 3000", old: "A{max_bytes: 1000}", new: "A{max_bytes: 2000}; stream/B: {max_bytes: 1001}",
		want: lines("stream/A update", "stream/B blocked ~ too little file")},
	{name: "reservations that just fit", limits: "max_file: 3000", old: "A{max_bytes: 1000}", new: "A{max_bytes: 2000}; stream/B: {max_bytes: 1000}", want: lines("stream/A update", "stream/B create")},
	{name: "nothing left for a stream without a cap", limits: "max_file: 3000", old: "", new: "A{}; stream/B: {max_bytes: 3000}", want: lines("stream/A blocked ~ reserved", "stream/B create")},
	{name: "no memory storage", limits: "max_mem: 0, max_file: 3000", old: "", new: "A{storage: memory}", want: lines("stream/A blocked ~ too little memory storage")},
	{name: "max_bytes required", limits: "max_bytes_required: true", old: "A{max_bytes: 1000}", new: "A{}", want: lines("stream/A blocked ~ requires max_bytes")},
	{name: "the largest stream", limits: "disk_max_stream_bytes: 2000", old: "A{max_bytes: 1000}", new: "A{max_bytes: 2001}", want: lines("stream/A blocked ~ one stream")},
	{name: "consumers of one stream", limits: "max_consumers: 1", old: "A{}; c{}", new: "A{}; c{}; d{}; stream/B: {}; consumer/B/c: {}",
		want: lines("consumer/A/d blocked ~ no room", "stream/B create", "consumer/B/c create")},
	{name: "max_consumers above the account's", limits: "max_consumers: 1", old: "", new: "A{max_consumers: 2}", want: lines("stream/A blocked ~ max_consumers")},
	{name: "a mirror takes no consumer's place", limits: "max_consumers: 1", old: "A{}; stream/M: {mirror: {name: A}}", new: "A{}; stream/M: {mirror: {name: A}}; c{}", want: lines("consumer/A/c create"),
		prepare: func(s *site) { s.fill(1, "a.1"); s.wantMessages("M", 1) }},
	{name: "max_ack_pending", limits: "max_ack_pending: 100", old: "A{}; c{}", new: "A{}; c{max_ack_pending: 101}", want: lines("consumer/A/c blocked ~ max_ack_pending")},
	{name: "an object store's cap", limits: "max_file: 3000", old: "object-store/o: {max_bytes: 2000}", new: "object-store/o: {max_bytes: 4000}", want: lines("object-store/o blocked ~ too little")},
}

func TestAccountLimitsAreCheckedAtPlan(t *testing.T) {
	t.Parallel()
	runChanges(t, limitChanges)
}

func TestAServerOlderThanTheContractAsksForIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t).declare("A{}")
	s.Definitions.MinimumServer = topology.Version{Major: 9}
	s.wantPlan("stream/A blocked ~ needs server 9.0.0")
	s.wantRefusal()
}

func TestWithoutTheAccountsLimitsNothingIsWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", denying("$JS.API.INFO"))...).as("admin")
	s.declare("A{}").converge()
	s.as("limited").wantSettled()
	s.declare("A{description: new}").wantPlan("stream/A unobserved ~ $JS.API.INFO")
	s.wantRefusal()
}

func TestDefaultsThatLimitsChangeSettle(t *testing.T) {
	t.Parallel()
	serverLimits := testbroker.JetStreamConfig(`limits {duplicate_window: "30s", max_ack_pending: 100, max_request_batch: 20}`)
	for name, options := range map[string][]testbroker.Option{
		"the server's":  append(withUsers("enabled", denying("nothing")), serverLimits),
		"the account's": withUsers("{max_ack_pending: 100}", denying("nothing")),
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
				s.declare(text).approve().converge()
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
	s.declare("A{ignore: [consumer_limits], consumer_limits: {max_ack_pending: 10, inactive_threshold: 1h}}; c{}").converge()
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
	s.declare(fitting).converge()
	s.declare(fitting + "stream/TWO: {num_replicas: 2}; stream/X: {num_replicas: 3, max_bytes: 1}; stream/Y: {max_bytes: 1000}; stream/Z: {max_bytes: 1}")
	s.wantPlan("stream/TWO blocked ~ no tier R2", "stream/X blocked ~ too little", "stream/Y create", "stream/Z blocked ~ too little")
}
