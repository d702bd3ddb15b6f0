// Package conservation_test checks that no change refuses a publish, or keeps a message from a reader or a copy, unless
// the plan said so and someone approved it.
//
// A seed gives an estate and two changes (estate_test.go, change_test.go, values_test.go). The estate is built several
// times, each in an account of its own and under the same traffic (site_test.go), so that every change has a twin that
// was spared it. What the twin's clients got and the changed estate's did not is a harm (oracle_test.go), and a harm that
// the plan did not name (named_test.go) is a failure. One more run publishes during the apply (traffic_test.go).
// Some changes need a migration (migrating_test.go), which must also keep sequences and leave no trace (migrated_test.go).
package conservation_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

// The environment variables that shape a run.
const (
	sequencesVariable = "NATSCONTRACT_TEST_SEQUENCES"
	seedVariable      = "NATSCONTRACT_TEST_SEED"
	clusterVariable   = "NATSCONTRACT_TEST_CLUSTER"
	migrateVariable   = "NATSCONTRACT_TEST_MIGRATE"
)

// pace says how hard sequences are driven.
type pace struct {
	clustered         bool
	atOnce, perBroker int
	// migrating puts a migration into every sequence. Only an unhurried run approves one whose mirrors take 20 seconds to follow.
	migrating, unhurried bool
	// pause is how long nothing must move before an estate counts as settled.
	pause time.Duration
	// retryWait is how long a copy gets to try again, which the server does after two seconds.
	retryWait time.Duration
}

var (
	singlePace  = pace{atOnce: 16, perBroker: 32, pause: 25 * time.Millisecond}
	clusterPace = pace{clustered: true, atOnce: 4, perBroker: 8, pause: 60 * time.Millisecond}
)

// withMigrations plays more sequences at once, since they spend most of their time waiting.
func (p pace) withMigrations() pace {
	p.migrating, p.atOnce = true, 3*p.atOnce
	return p
}

// careful is the pace of a second try, which leaves the servers idle most of the time and waits far longer.
func (p pace) careful() pace {
	p.pause, p.retryWait = 5*p.pause, 2500*time.Millisecond
	return p
}

func TestNothingIsLostUnlessThePlanSaysSo(t *testing.T) {
	clustered, migrating, unhurried := os.Getenv(clusterVariable) == "1", os.Getenv(migrateVariable) == "1", os.Getenv(sequencesVariable) != ""
	for name, run := range map[string]struct {
		pace
		first, sequences int
	}{
		"single": {singlePace, 0, 80}, "cluster": {clusterPace, 0, 4},
		"migrating": {singlePace.withMigrations(), 0, 16}, "migrating cluster": {clusterPace.withMigrations(), 0, 0},
	} {
		if run.unhurried = unhurried; run.clustered == clustered && run.migrating == migrating || !clustered && !migrating && !unhurried && run.sequences > 0 {
			t.Run(name, func(t *testing.T) {
				conserve(t, run.pace, number(t, seedVariable, run.first), number(t, sequencesVariable, max(run.sequences, 4)))
			})
		}
	}
}

// replay returns the environment that plays one seed again.
func (p pace) replay(seed int) string {
	text := fmt.Sprintf("%s=%d %s=1", seedVariable, seed, sequencesVariable)
	if p.clustered {
		text += " " + clusterVariable + "=1"
	}
	if p.migrating {
		text += " " + migrateVariable + "=1"
	}
	return text
}

func number(t *testing.T, variable string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

func conserve(t *testing.T, p pace, first, count int) {
	t.Parallel()
	seeds := make([]int, count)
	for i := range seeds {
		seeds[i] = first + i
	}
	start := time.Now()
	results := playAll(t, p, seeds)
	t.Logf("played %d sequences in %s", count, time.Since(start).Round(time.Second))
	suspects := map[string][]int{}
	for _, r := range results {
		for class := range r.failures {
			suspects[class] = append(suspects[class], r.sequence.seed)
		}
	}
	t.Logf("playing again, slowly: %v", suspects) // A run that is ended meanwhile has then not been in vain.
	confirmed := confirm(t, p.careful(), suspects)
	var failed, passed strings.Builder
	for _, class := range slices.Sorted(maps.Keys(suspects)) {
		line := fmt.Sprintf("%4d %s; seeds %v\n", len(suspects[class]), class, suspects[class][:min(len(suspects[class]), 5)])
		if r, ok := confirmed[class]; ok {
			t.Errorf("%s\n  %s\n%s", class, p.replay(r.sequence.seed), r.failures[class])
			failed.WriteString(line)
		} else {
			passed.WriteString(line + results[suspects[class][0]-first].failures[class])
		}
	}
	summarise(t, p, results)
	if passed.Len() > 0 {
		t.Logf("seen under load, and not on a second try:\n%s", &passed)
	}
	if failed.Len() > 0 {
		t.Errorf("failures by class:\n%s", &failed)
	}
}

// confirm plays the seeds of each class of failure again, until one of them fails in the same way or none is left.
func confirm(t *testing.T, p pace, suspects map[string][]int) map[string]result {
	confirmed := map[string]result{}
	for try := 0; ; try++ {
		seeds := map[int]bool{}
		for class, suspected := range suspects {
			if _, done := confirmed[class]; !done && try < len(suspected) {
				seeds[suspected[try]] = true
			}
		}
		if len(seeds) == 0 {
			return confirmed
		}
		for _, r := range playAll(t, p, slices.Sorted(maps.Keys(seeds))) {
			for class := range r.failures {
				if slices.Contains(suspects[class], r.sequence.seed) {
					confirmed[class] = r
				}
			}
		}
	}
}

// playAll plays sequences side by side. A broker serves a batch of them and is then closed, which is all the cleaning up.
func playAll(t *testing.T, p pace, seeds []int) []result {
	results := make([]result, len(seeds))
	slots := make(chan struct{}, p.atOnce)
	var batches sync.WaitGroup
	defer batches.Wait()
	for first := 0; first < len(seeds); first += p.perBroker {
		batch := seeds[first:min(first+p.perBroker, len(seeds))]
		b := startBroker(t, p, batch)
		var playing sync.WaitGroup
		for i, seed := range batch {
			slots <- struct{}{}
			playing.Go(func() {
				defer func() { <-slots }()
				results[first+i] = playWithTwins(t, b, p, drawSequence(seed, p))
			})
		}
		batches.Go(func() {
			playing.Wait()
			b.Close()
		})
	}
	return results
}

func playWithTwins(t *testing.T, b *testbroker.Broker, p pace, q sequence) result {
	runs, errs := make([][]step, runsPerSequence), make([]error, runsPerSequence)
	var running sync.WaitGroup
	for n := range runs {
		running.Go(func() { runs[n], errs[n] = play(t.Context(), q, n, b.Servers[0], p) })
	}
	running.Wait()
	return judge(q, p.clustered, runs, errors.Join(errs...))
}

// The runs with none, one and both of a sequence's changes are followed by one with traffic during the apply.
const busyRun, runsPerSequence = 3, 4

// account names an account, its user and that user's password.
func account(seed, run int) string { return fmt.Sprintf("s%dr%d", seed, run) }

func startBroker(t *testing.T, p pace, seeds []int) *testbroker.Broker {
	accounts := []string{"admin"}
	for _, seed := range seeds {
		for run := range runsPerSequence {
			accounts = append(accounts, account(seed, run))
		}
	}
	var config strings.Builder
	for _, name := range accounts {
		fmt.Fprintf(&config, "%[1]s {jetstream: enabled, users: [{user: %[1]s, password: %[1]s}]}\n", name)
	}
	options := []testbroker.Option{
		testbroker.Config("accounts {\n" + config.String() + "SYS {}\n}\nsystem_account: SYS"),
		testbroker.Admin(nats.UserInfo("admin", "admin")),
	}
	if p.clustered {
		options = append(options, testbroker.Cluster())
	}
	b, err := testbroker.New(options...)
	if err != nil {
		t.Fatalf("starting a broker: %v", err)
	}
	return b
}
