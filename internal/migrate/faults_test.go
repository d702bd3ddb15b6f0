package migrate_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// trial is one migration that meets one fault, at some request of one step.
type trial struct {
	*site
	tap *testbroker.Tap
	// interrupt ends the apply's context, and abandon stops the test from waiting for the apply.
	interrupt, abandon func()
	// mend, if set, takes the fault away again.
	mend func()
}

type fault struct {
	name    string
	applies func(sc scenario, cluster bool) bool
	strike  func(*trial)
}

func always(scenario, bool) bool { return true }

var faults = []fault{
	// To the broker, a provider that is killed is one that goes silent for good.
	{"kill", always, func(t *trial) { t.tap.Close(); t.abandon() }},
	{"cut", always, func(t *trial) { t.tap.Cut() }},
	{"interrupt", always, func(t *trial) { t.interrupt() }},
	{"leader", func(_ scenario, cluster bool) bool { return cluster }, (*trial).killLeader},
	{"restart", func(sc scenario, _ bool) bool { return !sc.volatile }, (*trial).restart},
	{"full", always, (*trial).fillDisk},
}

// killLeader kills the leader of the stream that the migration made last.
func (t *trial) killLeader() {
	victim := t.broker.Servers[0]
	var newest time.Time
	list, _ := t.broker.Request("STREAM.LIST", nil)
	for _, stream := range list.Get("streams").Array() {
		name, leader := stream.Get("config.name").Str, t.broker.Server(stream.Get("cluster.leader").Str)
		if created := stream.Get("created").Time(); leader != nil && created.After(newest) && (stream.Get("config.metadata").Get(`natscontract\.migration`).Exists() || name == "A") {
			victim, newest = leader, created
		}
	}
	victim.Kill()
	back := make(chan error, 1)
	time.AfterFunc(2*time.Second, func() { back <- victim.Start() })
	t.mend = func() {
		must(t, <-back)
		must(t, t.broker.WaitReady())
	}
}

func (t *trial) restart() {
	if err := t.broker.Restart(); err != nil {
		t.Error(err)
	}
}

const diskBytes = 6 << 20

// fillDisk stores messages until the account has no room for the smallest.
func (t *trial) fillDisk() {
	for size := 256 << 10; size > 0; size /= 8 {
		for {
			if _, err := t.broker.JS.Publish(context.Background(), "filler", make([]byte, size)); err != nil {
				break
			}
		}
	}
	t.mend = func() { t.broker.Must(t, "STREAM.DELETE.FILLER", nil) }
}

type point struct {
	scenario
	step procedure.Step
	fault
}

func everyPoint(cluster bool) (points []point) {
	for _, sc := range scenarios {
		steps := sc.kind.Steps()
		if sc.kind == procedure.Relay { // An old server may need a stop and copy.
			steps = append(steps, procedure.Fence, procedure.Open)
		}
		// The empty step stands for taking the lock.
		for _, step := range append(steps, "") {
			for _, f := range faults {
				if f.applies(sc, cluster) {
					points = append(points, point{sc, step, f})
				}
			}
		}
	}
	return points
}

// TestAnyRunFinishesWhatAnotherBegan tries a few faults. NATSCONTRACT_TEST_MIGRATIONS says how many, NATSCONTRACT_TEST_SEED
// where in their order to start, and NATSCONTRACT_TEST_CLUSTER asks for three servers.
func TestAnyRunFinishesWhatAnotherBegan(t *testing.T) {
	t.Parallel()
	runs, _ := strconv.Atoi(os.Getenv("NATSCONTRACT_TEST_MIGRATIONS"))
	first, _ := strconv.Atoi(os.Getenv("NATSCONTRACT_TEST_SEED"))
	cluster := os.Getenv("NATSCONTRACT_TEST_CLUSTER") != ""
	points := everyPoint(cluster)
	if runs == 0 { // A mirror takes 20 seconds to find its origin again.
		runs, points = 24, slices.DeleteFunc(points, func(p point) bool { return strings.Contains(p.old, "mirror:") })
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	for seed := first; seed < first+runs; seed++ {
		p := points[seed%len(points)]
		t.Run(fmt.Sprintf("%d/%s/%s/%s", seed, p.scenario.name, p.step, p.fault.name), func(t *testing.T) {
			t.Parallel()
			p.try(t, cluster, rand.New(rand.NewPCG(uint64(seed), 2)))
		})
	}
}

func (p point) try(t *testing.T, cluster bool, random *rand.Rand) {
	var options []testbroker.Option
	servers := 1
	if cluster {
		options, servers = append(options, testbroker.Cluster()), 3
	}
	if p.fault.name == "full" {
		options = append(options, testbroker.Config(fmt.Sprintf("accounts {APP {jetstream: {max_file: %d}, users: [{user: app}]}}\nno_auth_user: app", diskBytes*servers)))
	}
	s := newSite(t, options...)
	if cluster { // Its readers take longer over each acknowledgment.
		s.options.Migration.Drain = ackWait
	}
	if p.fault.name == "full" {
		s.broker.Must(t, "STREAM.CREATE.FILLER", fmt.Sprintf(`{"name":"FILLER","subjects":["filler"],"num_replicas":%d}`, servers))
	}
	clients, row := p.begin(s)
	if p.step != "" && !slices.Contains(row.Migration.Kind.Steps(), p.step) {
		t.Skip("its procedure on this server has no such step")
	}
	first := p.meet(s.approve(p.limit), random)

	back := random.IntN(3) == 0
	// A rename that is over has no way back but another.
	if back = back && !strings.Contains(p.new, "renamedFrom"); back {
		if s.declare(p.old); strings.Contains(p.old, "workqueue") && p.kind != procedure.Consumer {
			p.limit = acknowledgedAtMost
		}
	}
	t.Logf("first run: %s; back: %v", first, back)
	p.applyUntilDone(t, s, clients, back)
	s.converge()
	clients.finish(p.keeps)
}

// applyUntilDone applies with no state until the migration is finished, or with back, rolled back.
func (p point) applyUntilDone(t *testing.T, s *site, clients *traffic, back bool) {
	var runs []string
	for s.forget(); ; {
		before, _ := s.approve(p.limit).plan()
		for _, row := range before.Rows {
			if row.Action == topology.Create || row.Verdict.Writes() && !row.Strays && !back {
				t.Fatalf("the migration is mistaken for %s", plantest.Rows(before))
			}
		}
		outcome := s.apply()
		if runs = append(runs, plantest.Rows(before)); outcome.Succeeded() {
			if after, _ := s.plan(); !after.HasWork() {
				t.Logf("then: %q", runs)
				return
			}
		} else if runs = append(runs, failure(outcome)); len(runs) > 6 {
			// After a crash, server 2.11 forgets a stream that was updated since its last snapshot. The migration rightly waits for that replica.
			if p.fault.name == "leader" && s.server().Before(topology.V2_12) && failedFor(outcome, reason.ReplicaUnhealthy, reason.ReplicasNotReady) {
				clients.finish(p.keeps)
				t.Skip("nothing was lost, but a replica never came back")
			}
			t.Fatalf("it does not end:\n%s", strings.Join(runs, "\n"))
		}
		wait := 300 * time.Millisecond
		// A swallowed delivery is acknowledged only after it has come again, and a cluster's servers hear late of freed room.
		if failedFor(outcome, reason.WouldRepeat, reason.NoRoomToMigrate) {
			wait += ackWait
		}
		pace(t.Context(), wait)
	}
}

func failedFor(outcome *plan.Outcome, reasons ...reason.Reason) bool {
	for _, why := range outcome.Failed {
		if slices.ContainsFunc(reasons, func(r reason.Reason) bool { return r.Code == why.Code }) {
			return true
		}
	}
	return false
}

// meet applies until the fault has struck and the apply is over, and says how that ended.
func (p point) meet(s *site, random *rand.Rand) string {
	ctx, interrupt := context.WithCancel(s.Context())
	defer interrupt()
	ended := make(chan string, 2)
	tr := &trial{site: s, tap: s.broker.Tap(s), interrupt: interrupt, abandon: func() { ended <- "killed" }}
	var once sync.Once
	strike := func(testbroker.Publish) { once.Do(func() { p.strike(tr) }) }

	// The fault strikes at one of the step's first writes, before the server has it or before its reply is back. In a
	// step with fewer writes it strikes as the next begins.
	var begun atomic.Bool
	begun.Store(p.step == "")
	request := testbroker.Nth(1+random.IntN(3), func(sent testbroker.Publish) bool {
		return begun.Load() && sent.IsWrite() && sent.Reply != "" && (p.step == "" || !strings.HasSuffix(sent.Subject, ".journal"))
	})
	if random.IntN(2) == 0 {
		tr.tap.Before(request, strike)
	} else {
		tr.tap.After(request, strike)
	}
	log := s.options.Migration.Observe
	s.options.Migration.Observe = func(id topology.ID, step procedure.Step, percent int) {
		if log(id, step, percent); step == p.step {
			begun.Store(true)
		} else if begun.Load() {
			strike(testbroker.Publish{})
		}
	}
	settings := s.settings
	settings.Servers = []string{tr.tap.URL()}
	run := s.prepare(settings)
	s.options.Migration.Observe = log
	go func() {
		outcome, err := run(ctx)
		ended <- describe(outcome, err)
	}()
	ending := <-ended
	if strike(testbroker.Publish{}); tr.mend != nil {
		tr.mend()
	}
	return ending
}

func describe(outcome *plan.Outcome, err error) string {
	if err != nil {
		return err.Error()
	}
	for id, result := range outcome.Migrated {
		return fmt.Sprint(result.Ending, " at ", result.Step, " ", outcome.Failed[id].Code, " ", outcome.Failed[id].Detail)
	}
	return "not begun"
}
