package apply_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func setField(path string, value any) func([]byte) []byte {
	return func(reply []byte) []byte {
		edited, _ := sjson.SetBytes(reply, path, value)
		return edited
	}
}

// trimming returns a site that holds 100 messages, and has approved cutting them to 10.
func trimming(s *site) *site {
	s.Helper()
	s.declare("A{max_msgs: 1000}").converge()
	s.fill(100, "a.1")
	return s.declare("A{max_msgs: 10}").approve()
}

func TestATokenApprovesNoOtherChange(t *testing.T) {
	t.Parallel()
	s := trimming(newSite(t))
	s.declare("A{max_msgs: 20}")
	if p := s.wantRefusal().Plan; len(p.Unused) != 1 {
		t.Fatalf("the unused token is not reported: %v", p.Unused)
	}
	s.declare("A{max_msgs: 10}").edit("stream/A", "max_msgs: 2000")
	s.wantRefusal()
	s.edit("stream/A", "max_msgs: 1000")
	s.converge()
}

func TestATokenFailsInAnotherAccount(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", "")...).as("admin")
	// A create has no creation time, so only the account sets the two tokens apart.
	const copying = "stream/M: {mirror: {name: FAR, external: {api: $JS.hub.API}}}"
	other := siteOn(t, s.broker).as("other").declare(copying)
	other.Approvals.Tokens = s.declare(copying).approve().Approvals.Tokens
	other.wantRefusal()
	s.converge()
}

func TestATokenFailsOnAnObjectMadeAgain(t *testing.T) {
	t.Parallel()
	s := trimming(newSite(t))
	config := s.info("A").Get("config").Raw
	s.broker.Must(t, "STREAM.CREATE.ANCHOR", `{"name":"ANCHOR"}`)
	s.broker.Must(t, "STREAM.DELETE.A", nil)
	s.broker.Must(t, "STREAM.CREATE.A", config)
	s.wantRefusal()
}

func TestATokenWorksOnce(t *testing.T) {
	t.Parallel()
	t.Run("an update", func(t *testing.T) {
		t.Parallel()
		s := trimming(newSite(t))
		spent := maps.Clone(s.Approvals.Tokens)
		s.converge()
		s.edit("stream/A", "max_msgs: 1000")
		s.Approvals.Tokens = spent
		s.wantRefusal()
	})
	t.Run("a create", func(t *testing.T) {
		t.Parallel()
		const queue, mirrored = "A{retention: workqueue}", "A{retention: workqueue}; stream/M: {mirror: {name: A}}"
		s := newSite(t)
		spent := maps.Clone(s.declare(mirrored).approve().Approvals.Tokens)
		s.converge()
		s.declare(queue).retire("stream/M").approve().converge()
		s.Approvals.Tokens = spent
		s.declare(mirrored).retire().wantRefusal()
	})
}

func TestOneMessageMoreThanApprovedIsRefused(t *testing.T) {
	t.Parallel()
	s := trimming(newSite(t))
	s.fill(1, "a.1")
	s.wantRefusal()
	for token := range s.Approvals.Tokens {
		s.Approvals.Tokens[token]++
	}
	s.converge()
	s.wantMessages("A", 10)
}

func TestLossIsCountedAgainJustBeforeTheWrite(t *testing.T) {
	t.Parallel()
	s := trimming(newSite(t))
	s.tap.Before(testbroker.Nth(2, testbroker.Subject("STREAM.INFO.A")), func(testbroker.Publish) { s.fill(1, "a.1") })
	if failure := failureOf(s.apply(), id(t, "stream/A")); !strings.Contains(failure, "grew to 91") {
		t.Fatalf("got %q", failure)
	}
	s.wantWrites(s.writes())
}

func TestAStalePlanIsRefusedAndTrafficDoesNotMakeOneStale(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{max_msgs: 200}; c{}").converge()
	s.fill(100, "a.1")
	s.consume("A", "c", 10, 5)
	s.declare("A{max_msgs: 200, description: one}; c{}").save()
	s.fill(10, "a.1")
	s.converge()

	s.declare("A{max_msgs: 200, description: two}; c{}").save().edit("stream/A", "max_msgs: 1000")
	s.fill(190, "a.1")
	if moved := s.wantRefusal().Stale; len(moved) != 1 {
		t.Fatalf("moved: %v", moved)
	}
	s.wantMessages("A", 300)
}

func TestAnEditDuringAnApplyIsNotOverwritten(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; c{max_deliver: 5}").converge()
	s.tap.After(testbroker.Subject("STREAM.UPDATE.A"), func(testbroker.Publish) { s.edit("consumer/A/c", "max_deliver: 50") })
	outcome := s.declare("A{description: new}; c{max_deliver: 6}").apply()
	if failure := failureOf(outcome, id(t, "consumer/A/c")); !strings.Contains(failure, "someone else changed it") {
		t.Fatalf("got %q", failure)
	}
	s.wantWrites(s.writes(), "STREAM.UPDATE.A")
}

func TestReadOnlyWritesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.settings.ReadOnly = true
	s.declare("A{}").wantRefusal()
}

func TestMemoryRefusesAnotherAccountUntilItIsExpected(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", "")...).as("admin")
	s.declare("A{}").converge()
	if _, err := s.as("other").tryApply(); !errors.Is(err, history.ErrWrongTarget) || len(s.writes()) > 0 {
		t.Fatalf("got %v after writing %v", err, s.writes())
	}
	s.options.Expect.Account = "OTHER"
	s.wantPlan("stream/A create")
}

func TestWhatWasNotSeenIsNeverCreatedOrChanged(t *testing.T) {
	t.Parallel()
	s := newSite(t, withUsers("enabled", denying("$JS.API.STREAM.INFO.A", "$JS.API.CONSUMER.INFO.A.c"))...).as("admin")
	s.declare("A{}; c{}").converge()
	s.as("limited").declare("A{}; c{}; stream/B: {}")
	s.wantPlan("stream/A unobserved ~ $JS.API.STREAM.INFO.A", "consumer/A/c unobserved", "stream/B unobserved")
	s.wantRefusal()
	s.hold("stream/A").wantPlan("stream/A held", "consumer/A/c held", "stream/B create")
	s.wantWrites(s.converge(), "STREAM.CREATE.B")
}

func TestASettingFromANewerServerBlocksTheRow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}").converge()
	s.tap.EditReply(testbroker.Subject("STREAM.INFO.A"), setField("config.from_the_future", false))
	s.wantPlan()
	s.tap.EditReply(testbroker.Subject("STREAM.INFO.A"), setField("config.from_the_future", true))
	s.wantPlan("stream/A blocked ~ does not know")
}

func TestHoldLeavesARowAndItsDependentsAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{}; d{}").converge()
	s.edit("consumer/A/d", "max_deliver: 5")
	s.declare("A{storage: memory}; c{}; d{}; stream/B: {}").hold("stream/A")
	s.wantPlan("stream/A held", "consumer/A/c held", "consumer/A/d held", "stream/B create")
	s.wantWrites(s.converge(), "STREAM.CREATE.B")

	s.declare("").retire("stream/A").hold("consumer/A/d")
	s.wantPlan("stream/A blocked ~ held", "consumer/A/d held", "stream/B release")
}

func TestAnUndeclaredObjectIsReleasedUntilItIsRetired(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{retention: interest}; c{}").converge()
	s.fill(5, "a.1")
	p := s.declare("A{retention: interest}").wantPlan("consumer/A/c release")
	if notes := p.Row(id(t, "consumer/A/c")).Notes; len(notes) != 1 {
		t.Fatalf("nothing says that the consumer pins messages: %v", notes)
	}
	s.wantWrites(s.converge())
	s.wantWrites(s.declare("").converge())
	s.retire("stream/A").wantPlan("stream/A delete =5")
	s.wantRefusal()
	s.wantWrites(s.approve().converge(), "STREAM.DELETE.A")
}

func TestADeclaredObjectIsNeverRetired(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("bucket/b: {}").converge()
	if p := s.retire("bucket/b", "stream/KV_b").wantPlan(); len(p.Unused) != 2 {
		t.Fatalf("got %v", p.Unused)
	}
}

func TestAnotherContractsObjectIsLeftAloneUntilAdopted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	siteOn(t, s.broker).declare("A{contract: theirs}; c{contract: theirs}").converge()
	s.declare("A{}").wantPlan("stream/A blocked ~ belongs to contract 'theirs'")
	s.declare("").retire("stream/A").wantPlan("stream/A blocked ~ belongs to contract 'theirs'")
	s.approve().wantRefusal()

	s.AdoptFrom = []string{"theirs"}
	s.wantWrites(s.declare("A{}").retire().converge(), "STREAM.UPDATE.A")
	s.AdoptFrom = nil
	s.wantSettled()
	s.declare("").retire("stream/A").wantPlan("stream/A blocked ~ its consumer c belongs")
}

func TestAnAdoptedObjectIsMarkedOnlyIfTheContractSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.broker.Must(t, "STREAM.CREATE.A", `{"name":"A"}`)
	s.wantWrites(s.declare("stream/A: {}").converge())
	s.declare("stream/A: {description: new}").converge()
	owner := func() string { return s.info("A").Get("config.metadata").Map()[topology.OwnerKey].Str }
	if owner() != "" {
		t.Fatalf("the owner is %q", owner())
	}
	if s.declare("stream/A: {description: newer, createdBy: terraform}").converge(); owner() != ours {
		t.Fatalf("the owner is %q", owner())
	}
}

func TestAnExternalObjectIsNeverWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.declare("A{external: true}; c{}").wantPlan("stream/A external-drift", "consumer/A/c blocked ~ does not exist")
	s.wantRefusal()
	s.broker.Must(t, "STREAM.CREATE.A", `{"name":"A","subjects":["a.>"],"max_msgs":5}`)
	s.wantPlan("stream/A external-drift ~ max_msgs", "consumer/A/c create")
	s.wantWrites(s.converge(), "CONSUMER.CREATE.A.c")
}

func TestDestructionDeletesOnlyWhatIsManagedAndNotHeld(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.broker.Must(t, "STREAM.CREATE.X", `{"name":"X"}`)
	s.declare("A{}; c{}; stream/HELD: {}; stream/X: {external: true}; consumer/X/c: {}").converge()
	s.Request = plan.Destruction(s.Memory, s.hold("stream/HELD").Hold)
	s.wantWrites(s.converge(), "CONSUMER.DELETE.X.c", "STREAM.DELETE.A")
}

func (s *site) wantInspectionInSync() {
	s.Helper()
	p, err := preview.Inspect(s.Context(), s.connect().Reader(), s.options.Options, s.Definitions)
	if must(s, err); p.HasWork() {
		s.Fatalf("a look without memory finds work:\n%s", explain(p))
	}
}
