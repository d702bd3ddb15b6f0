package apply_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// flood publishes messages without waiting for each.
func (s *site) flood(count int, message func(i int) (subject string, size int)) {
	s.Helper()
	payload := make([]byte, 1<<20)
	for i := range count {
		subject, size := message(i)
		if i%1000 == 0 || i == count-1 {
			_, err := s.broker.JS.Publish(s.Context(), subject, payload[:size])
			must(s, err)
		} else {
			must(s, s.broker.Conn.Publish(subject, payload[:size]))
		}
	}
}

func TestNoPlanCutsALeafLink(t *testing.T) {
	t.Parallel()
	hub := testbroker.Start(t, testbroker.Hub("hub"))
	leaf := testbroker.Start(t, testbroker.LeafOf(hub, "edge"))
	direct := siteOn(t, hub)
	direct.declare("A{}; bucket/b: {history: 5}").converge()
	direct.flood(80_000, func(i int) (string, int) { return fmt.Sprintf("$KV.b.a-rather-long-key-%d", i/2), 1 })
	direct.flood(3, func(int) (string, int) { return "a.1", 800_000 })
	direct.declare("A{max_msg_size: 1000}; bucket/b: {history: 5, seeds: {k: {set: v}}}").approve().converge()
	for i := range 256 {
		hub.Must(t, fmt.Sprint("STREAM.CREATE.S", i), fmt.Sprintf(`{"name":"S%d","storage":"memory","description":%q}`, i, strings.Repeat("x", 3600)))
	}
	s := siteOn(t, leaf)
	s.settings.Domain, s.Memory = "hub", direct.Memory
	s.options.Expect.Domain = "hub"
	// An older server may hold more on a subject than its limit.
	trimmed := "bucket/b limit-reduction <=20000"
	if s.server().Before(topology.V2_15) {
		trimmed = "bucket/b limit-reduction <=39998"
	}
	s.declare("A{max_bytes: 2000000, max_msg_size: 1000}; bucket/b: {history: 3, seeds: {k: {set: v}}}; stream/N: {}")
	s.wantPlan("stream/A limit-reduction <=3", trimmed, "stream/N create")
	for _, request := range s.tap.Published() {
		if text := request.API() + string(request.Data); strings.Contains(text, "STREAM.LIST") || strings.Contains(text, "MSG.GET.A") || strings.Contains(text, "subjects_filter") {
			t.Errorf("it sent %s, whose reply can pass max_payload", text)
		}
	}
	s.approve().converge()
}

func TestACountReadsOnlyWhatTheChangedLimitNeeds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("bucket/b: {history: 5}").converge()
	s.flood(100, func(i int) (string, int) { return fmt.Sprint("$KV.b.", i%20), 1 })
	s.declare("bucket/b: {history: 5, ttl: 720h}").tap.Reset()
	s.wantPlan("bucket/b ttl-enforcement =0")
	for _, request := range s.tap.Published() {
		if strings.Contains(string(request.Data), "subjects_filter") || strings.Contains(string(request.Data), "deleted_details") {
			t.Errorf("it sent %s %s", request.Subject, request.Data)
		}
	}
}

func TestACutInBytesHasACloseEstimate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}").converge()
	const stored = 150_000
	random := rand.New(rand.NewPCG(1, 2))
	// The older messages are the smaller, so that the stream's average misleads.
	s.flood(stored, func(i int) (string, int) { return "a.1", random.IntN(20 + i/300) })
	s.declare(fmt.Sprintf("A{max_bytes: %d}", s.info("A").Get("state.bytes").Int()/2))
	_, losses := s.plan()
	s.approve().converge()
	cost, lost := losses[id(t, "stream/A")].Removed, stored-s.messages("A")
	bound, _ := cost.Messages()
	if estimate, _ := cost.Estimate(); bound < lost || bound > stored || estimate < lost*9/10 || estimate > lost*11/10 {
		t.Fatalf("%d messages went, and the plan said about %d, up to %d", lost, estimate, bound)
	}
}

func TestNoShareExceedsItsWhole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; c{max_ack_pending: 5000}").converge()
	s.flood(2000, func(int) (string, int) { return "a.1", 1 })
	s.consume("A", "c", 1500, 0)
	for _, limit := range []int{1000, 900} {
		_, losses := s.declare(fmt.Sprintf("A{max_msgs: %d}; c{max_ack_pending: 5000}", limit)).plan()
		loss := losses[id(t, "stream/A")]
		removed, _ := loss.Removed.Messages()
		if share, _ := loss.Unprocessed[0].Messages(); share != removed {
			t.Errorf("of %d messages removed, %d are said to be unprocessed", removed, share)
		}
		s.approve().converge()
	}
}

func TestABoundForWantOfPermissionSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", denying("$JS.API.STREAM.MSG.GET.>"))...).as("admin")
	s.declare("A{}").converge()
	s.fill(10, "a.1")
	s.waitUntilOlder("A", shortAge)
	s.as("limited").declare("A{max_age: 100ms}").wantPlan("stream/A limit-reduction <=10 ~ read_messages")
}
