package provider_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

func TestApprovalIsPastedFromThePlanAndSpentByItsApply(t *testing.T) {
	s := newSite(t, siteOrders)
	s.edit("max_msgs: 1000", "max_msgs: 2000")
	s.Apply()
	s.broker.Fill(t, "orders.new", 1000)
	billing, err := s.broker.JS.Consumer(t.Context(), "ORDERS", "billing")
	if err != nil {
		t.Fatal(err)
	}
	batch, err := billing.Fetch(700)
	if err != nil {
		t.Fatal(err)
	}
	for message := range batch.Messages() {
		if err := message.DoubleAck(t.Context()); err != nil {
			t.Fatal(err)
		}
	}

	s.edit("max_msgs: 2000", "max_msgs: 100")
	approvals := approvalsIn(t, s.Plan().WantText("guard-required: limit-reduction: max_msgs; approve stream/ORDERS@",
		"This removes 900 of 1,000 messages; consumer billing has not yet processed 200 of them."))

	s.inputs(strings.Replace(approvals, "= 900", "= 899", 1))
	s.TryApply().WantExit(1).WantText("more than the 899 approved")
	s.want("ORDERS", "state.messages", "1000")

	s.inputs(approvals)
	s.Apply()
	s.want("ORDERS", "state.messages", "100")
	s.WantEmptyPlan().WantText("approves nothing in this plan")

	s.byHand("ORDERS", "max_msgs", 2000)
	s.broker.Fill(t, "orders.new", 900)
	s.TryApply().WantExit(1).WantText("approves nothing in this plan", "nothing was written")
	s.want("ORDERS", "state.messages", "1000")
}

func TestSavedPlanIsRefusedAfterTheConfigMoved(t *testing.T) {
	s := newSite(t, siteOrders)
	s.edit("max_msgs: 1000", "max_msgs: 200")
	s.Apply()
	s.edit("description: Orders", "description: All orders")
	s.Plan("-out=plan")
	s.byHand("ORDERS", "max_msgs", 1000)
	s.broker.Fill(t, "orders.new", 1000)
	s.tap.Reset()

	s.TryApply("plan").WantExit(1).WantText("The broker changed since it was planned against", "stream/ORDERS").WantNoText("inconsistent")
	s.wantNoWrites()
	s.want("ORDERS", "state.messages", "1000")
}

func TestFirstSavedPlanIsRefusedAfterTheConfigMoved(t *testing.T) {
	s := newSite(t, siteOrders)
	s.broker.Must(t, "STREAM.CREATE.ORDERS", `{"name":"ORDERS","subjects":["orders.>"],"max_msgs":1000,"description":"one"}`)
	s.Plan("-out=plan")
	s.byHand("ORDERS", "description", "two")
	s.TryApply("plan").WantExit(1).WantText("stream/ORDERS")
	s.wantNoWrites()
}

func TestTrafficDoesNotMakeASavedPlanStale(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.broker.Fill(t, "orders.new", 150)
	s.edit("max_msgs: 1000", "max_msgs: 100")
	s.inputs(strings.Replace(approvalsIn(t, s.Plan()), "= 50", "= 80", 1))
	s.Plan("-out=plan")
	s.broker.Fill(t, "orders.new", 30)
	s.Apply("plan")
	s.want("ORDERS", "state.messages", "100")
}

func TestBarrierCatchesAChangeAfterTheSecondPlan(t *testing.T) {
	s := newSite(t, "\nstreams:\n  ORDERS: {config: {description: one, max_msgs: 10}}")
	s.Apply()
	s.edit("one", "two")
	s.Plan("-out=plan")
	s.tap.Reset()
	// The first read of the apply is Terraform's second plan, and the next the barrier's.
	s.tap.Before(testbroker.Nth(2, testbroker.Subject("STREAM.INFO.ORDERS")), func(testbroker.Publish) {
		if _, err := s.broker.Request("STREAM.UPDATE.ORDERS", `{"name":"ORDERS","description":"three","max_msgs":10}`); err != nil {
			t.Error(err)
		}
	})
	s.TryApply("plan").WantExit(1).WantText("The broker changed since it was planned against")
	s.wantNoWrites()
}

func TestHoldLetsTheRestApply(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.edit("max_msgs: 1000", "storage: memory, max_msgs: 1000")
	s.edit("max_deliver: 10", "max_deliver: 20")
	s.edit("streams:", "streams:\n    AUDIT: {config: {}}")
	s.inputs(`hold = { "stream/ORDERS" = "moving to memory" }`)
	s.tap.Reset()

	s.Apply().WantText("held: moving to memory", "held: it depends on stream/ORDERS, which is held")
	if writes := s.tap.Writes(); len(writes) != 1 || !strings.HasSuffix(writes[0], "CREATE.AUDIT") {
		t.Errorf("writes are %v, want only the creation of AUDIT", writes)
	}
	s.WantEmptyPlan().WantText("2 rows on hold", "moving to memory")
	s.WantEmptyPlan("-refresh-only")
}

func TestRetireDeletesOnlyWithApproval(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.broker.Fill(t, "orders.new", 5)
	s.declare("\nstreams:\n  AUDIT: {config: {}}")
	s.Apply()

	const retire = "retire = [\"stream/ORDERS\"]\n"
	s.inputs(retire)
	refused := s.TryApply().WantExit(1).WantText("guard-required: delete", "This removes 5 of 5 messages")
	s.want("ORDERS", "state.messages", "5")
	s.inputs(retire + strings.Join(slices.Compact(strings.Split(approvalsIn(t, refused), "\n")), "\n"))
	s.Apply()
	if s.exists("STREAM.INFO.ORDERS") {
		t.Error("the retired stream is still there")
	}
	s.WantEmptyPlan().WantText("retire: stream/ORDERS is gone")
}

func TestRetiredStreamAndBucketTakeTheirContentsAlong(t *testing.T) {
	const kept = "\nstreams:\n  audit: {config: {name: AUDIT, subjects: [audit.>]}}"
	s := newSite(t, siteOrders+"buckets:\n  settings: {config: {history: 5}, seeds: {defaults: {set: {retries: 3}}}}")
	s.Apply()
	s.declare(kept)
	const retire = `retire = ["stream/ORDERS", "bucket/settings", "key/settings/defaults"]` + "\n"
	s.inputs(retire + `hold = { "key/settings/defaults" = "in use" }`)
	s.Plan().WantText("blocked: key/settings/defaults is held")

	s.inputs(retire)
	plan := s.Plan().WantText("it is deleted with stream/ORDERS", "it is deleted with bucket/settings")
	s.inputs(retire + approvalsIn(t, plan))
	s.Apply()
	if s.exists("STREAM.INFO.KV_settings") || s.exists("STREAM.INFO.ORDERS") {
		t.Error("a retired object is still there")
	}
	s.WantEmptyPlan()
}

func TestMistypedIDIsAnErrorBeforeAnyConnection(t *testing.T) {
	s := newSite(t, siteOrders)
	s.inputs(`retire = ["ORDERS"]`)
	s.Run("validate").WantExit(1).WantText("Invalid object id", "stream/ORDERS")
}

func TestAdoptFromRewritesTheOwnerMark(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.edit("urn:test:shop", "urn:test:store")
	s.Plan().WantText("blocked: it belongs to contract 'urn:test:shop'")
	s.inputs(`adopt_from = ["urn:test:shop"]`)
	s.Apply().WantText("update: owner [")
	s.want("ORDERS", `config.metadata.natscontract\.owner`, "urn:test:store")
	s.wantSettled()
}

func TestFailureMidwayLeavesTruthfulStateAndTheNextApplyFinishes(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.edit("description: Orders", "description: All orders")
	s.edit("max_deliver: 10", "max_deliver: 20")
	s.tap.Before(testbroker.Subject("CONSUMER.CREATE"), func(testbroker.Publish) { s.tap.Cut() })

	s.TryApply().WantExit(1).WantText("Apply stopped after 1 of 2 changes", "Failed: consumer/ORDERS/billing", "Done: stream/ORDERS")
	if stream, consumer := s.attribute("rows.stream/ORDERS").Str, s.attribute("rows.consumer/ORDERS/billing").Str; !strings.HasPrefix(stream, "update") || consumer != "not-applied" {
		t.Errorf("state has the stream as %q and the consumer as %q", stream, consumer)
	}
	s.Apply("-refresh=false").WantText(`"consumer/ORDERS/billing" = "update: max_deliver [`)
	s.wantSettled()
}

func TestProgressGoesToTheTerraformLog(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Setenv("TF_LOG_PROVIDER", "INFO")
	s.Apply().WantText("Wrote stream/ORDERS", "Wrote consumer/ORDERS/billing")
}

// The apply sends 12 writes, and the provider dies just before or just after each of the first 10.
func TestKilledProviderLosesNothingAndTheRerunConverges(t *testing.T) {
	t.Parallel()
	profile := func(description string, consumers ...string) string {
		streams, rest := "\nstreams:", "\nconsumers:"
		for i := range 4 {
			streams += fmt.Sprintf("\n  S%d: {config: {retention: interest, description: %s}}", i, description)
			for _, name := range consumers {
				rest += fmt.Sprintf("\n  %s%d: {stream: S%d, config: {description: %s}}", name, i, i, description)
			}
		}
		return streams + rest
	}
	// Each round starts from what the one before converged to, which spares a first apply for each.
	for _, when := range []string{"before", "after"} {
		t.Run(when, func(t *testing.T) {
			consumers := []string{"first", "second"}
			s := newSite(t, profile("start", consumers...))
			s.Apply()
			for i := range 4 {
				s.broker.Fill(t, fmt.Sprint("S", i), 10)
			}
			for point := 1; point <= 10; point++ {
				description := fmt.Sprint("round", point)
				s.declare(profile(description, consumers...))
				killAt(s, when, point)
				s.Apply()
				for i := range 4 {
					stream := fmt.Sprint("S", i)
					s.want(stream, "state.messages", "10")
					s.want(stream, "config.description", description)
					if got := s.broker.Must(t, "CONSUMER.LIST."+stream, nil).Get(`consumers.#(config.description=="` + description + `")#|#`).Int(); got != 2 {
						t.Fatalf("point %d: %d consumers of %s are up to date, want 2", point, got, stream)
					}
				}
			}
			s.wantSettled()
		})
	}
}

func killAt(s *site, when string, write int) {
	s.t.Helper()
	var process atomic.Pointer[tftest.Process]
	started, done := context.WithCancel(s.t.Context())
	hook := map[string]func(testbroker.Match, func(testbroker.Publish)){"before": s.tap.Before, "after": s.tap.After}[when]
	hook(testbroker.Nth(write, testbroker.Publish.IsWrite), func(testbroker.Publish) {
		<-started.Done()
		if err := process.Load().KillProvider(); err != nil {
			s.t.Error(err)
		}
		s.tap.Cut()
	})
	process.Store(s.Start("apply", "-auto-approve"))
	done()
	process.Load().Wait().WantExit(1)
}
