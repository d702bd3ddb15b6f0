package apply_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// everyFaultVariable names the environment variable that tries every fault, not one in turn, on the reads after the
// decision. Each of those needs a broker of its own.
const everyFaultVariable = "NATSCONTRACT_TEST_EVERY_FAULT"

// read is the nth request of one kind in a run.
type read struct {
	subject, body string
	nth           int
}

// readsOf lists the reads among some messages. A count sends the same request for many sequences, so only its first two are listed.
func readsOf(published []testbroker.Publish) (reads []read) {
	seen, messages := map[read]int{}, 0
	for _, p := range published {
		if r := (read{subject: p.Subject, body: bodyOf(p)}); !p.IsWrite() {
			seen[r]++
			if r.nth = seen[r]; strings.Contains(r.body, `"seq"`) {
				messages++
			}
			if messages <= 2 || !strings.Contains(r.body, `"seq"`) {
				reads = append(reads, r)
			}
		}
	}
	return reads
}

// bodyOf leaves out the time that a count by age asks for, which differs from run to run.
func bodyOf(p testbroker.Publish) string {
	body, _, _ := strings.Cut(string(p.Data), "start_time")
	return body
}

// onward matches the read and every later one like it.
func (r read) onward() testbroker.Match {
	var seen atomic.Int64
	return func(p testbroker.Publish) bool {
		return p.Subject == r.subject && bodyOf(p) == r.body && seen.Add(1) >= int64(r.nth)
	}
}

// sweep counts the runs of the test by what came of them.
type sweep struct {
	mu     sync.Mutex
	counts map[string]int
}

func (w *sweep) count(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counts[what]++
}

// forEach runs cases side by side, since most of them only wait for a timeout.
func forEach(t *testing.T, phase string, reads []read, everyFault bool, run func(*testing.T, read, testbroker.Fault)) {
	var cases sync.WaitGroup
	slots := make(chan struct{}, 8)
	for i, r := range reads {
		for j, fault := range testbroker.Faults {
			if everyFault || (i+len(t.Name()))%len(testbroker.Faults) == j {
				slots <- struct{}{}
				cases.Go(func() {
					defer func() { <-slots }()
					t.Run(fmt.Sprint(phase, " ", r, " ", fault), func(t *testing.T) { run(t, r, fault) })
				})
			}
		}
	}
	cases.Wait()
}

func TestNoFailedReadAllowsAWrite(t *testing.T) {
	t.Parallel()
	w := &sweep{counts: map[string]int{}}
	t.Cleanup(func() { t.Log(w.counts) })
	for _, c := range slices.Concat(destructiveChanges, guardedChanges, safeChanges, impossibleChanges, equalChanges, driftChanges, orderedChanges,
		hazardChanges, storeChanges, limitChanges) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := c.ready(t)
			s.tap.Reset()
			full, losses := s.plan()
			planReads := readsOf(s.tap.Published())
			forEach(t, "plan", planReads, true, func(t *testing.T, r read, fault testbroker.Fault) {
				w.count("plan: " + s.broken(t, r, fault).planAgainst(full, losses))
			})
			// Until its first write an apply reads what a plan does. That write is held back, so the broker stays as it is.
			forEach(t, "decision", planReads, true, func(t *testing.T, r read, fault testbroker.Fault) {
				w.count("decision: " + s.broken(t, r, fault).decideAgainst(full, losses))
			})
			if len(full.Waves) == 0 {
				return
			}
			s.approve().apply()
			writes := s.writes()
			later := slices.DeleteFunc(readsOf(s.tap.Published()), func(r read) bool {
				return r.nth > 4 || slices.Contains(planReads, r) || r.subject == broker.IdentitySubject
			})
			forEach(t, "writes", later, os.Getenv(everyFaultVariable) != "", func(t *testing.T, r read, fault testbroker.Fault) {
				w.count("writes: " + c.ready(t).approve().save().broken(t, r, fault).writeAgainst(writes))
			})
		})
	}
}

// broken returns the same topology on the same broker, through a connection on which a read fails.
func (s *site) broken(t *testing.T, r read, fault testbroker.Fault) *site {
	other := siteOn(t, s.broker)
	other.Request, other.saved, other.settings.Auth = s.Request, s.saved, s.settings.Auth
	other.connect()
	if other.tap.Break(r.onward(), fault); fault == testbroker.TimedOut {
		other.options.Timeout = 300 * time.Millisecond
	}
	return other
}

// planAgainst requires the plan to be the full one, at no lower cost, or to be refused.
func (s *site) planAgainst(full *plan.Plan, fullLosses map[topology.ID]guard.Loss) string {
	p, losses := s.plan()
	approvals := guard.Approvals{Tokens: offered(p, losses)}
	if !guard.Decide(p.Review(), p.Review(), losses, approvals).Proceeds() {
		return "refused"
	}
	if !guard.Decide(p.Review(), full.Review(), fullLosses, approvals).Proceeds() || !slices.EqualFunc(p.Waves, full.Waves, sameSteps) {
		s.Errorf("the plan goes ahead as\n%s\n%v\nand with every read it is\n%s\n%v", explain(p), losses, explain(full), fullLosses)
	}
	return "same"
}

func sameSteps(a, b []plan.Step) bool {
	return slices.EqualFunc(a, b, func(a, b plan.Step) bool {
		return a.Row.ID == b.Row.ID && a.Action == b.Action && a.Changed == b.Changed
	})
}

// decideAgainst applies the full plan with approvals that fall short wherever they can. That must write only what needs no more.
func (s *site) decideAgainst(full *plan.Plan, losses map[topology.ID]guard.Loss) string {
	s.Approvals.Tokens, s.saved = offered(full, losses), full.Review()
	for token, count := range s.Approvals.Tokens {
		if count != 0 {
			s.Approvals.Tokens[token] = tooFew(count)
		}
	}
	s.tap.Before(testbroker.Publish.IsWrite, func(testbroker.Publish) { s.tap.Cut() })
	for range writesAtOnce {
		s.tap.Drop(testbroker.Publish.IsWrite)
	}
	if outcome := s.applyBriefly(); outcome == nil || !outcome.Proceeds() {
		return "refused"
	}
	if !guard.Decide(full.Review(), full.Review(), losses, s.Approvals).Proceeds() {
		s.Errorf("the apply went ahead, and with every read it is refused:\n%s", explain(full))
	}
	return "same"
}

const writesAtOnce = 32

// writeAgainst requires an apply to send the writes of the full one, or to stop short of some and say so.
func (s *site) writeAgainst(full []string) string {
	outcome, left := s.applyBriefly(), slices.Clone(full)
	for _, write := range s.writes() {
		i := slices.Index(left, write)
		// A stream that let go of subjects for a successor that then failed gets them back.
		if name, updates := strings.CutPrefix(write, "STREAM.UPDATE."); i < 0 && updates && slices.Contains(
			[]string{reason.SubjectsReturned.Code, reason.SubjectsStranded.Code}, outcome.Failed[topology.IDOfStream(name)].Code) {
			continue
		}
		if i < 0 {
			s.Fatalf("wrote %q, and with every read %q", s.writes(), full)
		}
		left = slices.Delete(left, i, i+1)
	}
	if outcome == nil || !outcome.Succeeded() {
		return "stopped"
	}
	if len(left) > 0 && len(outcome.Unproven) == 0 {
		s.Errorf("the apply reports success without %q", left)
	}
	return "same"
}

// applyBriefly applies the saved plan, and ends an apply that waits for a lost reply. It is nil if the broker could not be read.
func (s *site) applyBriefly() *plan.Outcome {
	ctx, cancel := context.WithTimeout(s.Context(), min(3*s.options.Timeout, patience))
	defer cancel()
	s.tap.Reset()
	outcome, _ := apply.Run(ctx, s.connect(), s.Request, s.saved, s.options)
	return outcome
}
