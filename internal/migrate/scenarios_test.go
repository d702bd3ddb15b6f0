package migrate_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// scenario is one migration, and the clients that go on during it.
type scenario struct {
	name     string
	old, new string
	// since is the first server with a procedure for it.
	since topology.Version
	// kind is the procedure on the newest server.
	kind    procedure.Kind
	clients func(*traffic)
	// keeps is the stream that has every message in the end, if there is one.
	keeps string
	// limit is the number for migrate, and volatile is set where messages are in memory at some point.
	limit    int64
	volatile bool
}

const (
	// A delivery that a fault swallows comes again soon.
	soon, ackWait = "ack_wait: 3s", 3 * time.Second
	readers       = "; c{" + soon + "}; d{" + soon + ", deliver_policy: new}; consumer/A/p: {" + soon + ", deliver_subject: out.p}"
	copies        = "; stream/U: {subjects: [up.>], R!}; stream/M: {mirror: {name: A}, R!}; stream/S: {sources: [{name: A}], R!}"
)

// acknowledgedAtMost is the number for a stream that becomes a workqueue, and so drops what was acknowledged.
const acknowledgedAtMost = 1e6

func everyReader(tr *traffic) {
	tr.consume("A", "c")
	tr.fetch("A", "d")
	tr.push("A", "p")
	tr.publish("a.1")
	tr.publish("a.2")
}

func oneReader(tr *traffic) {
	tr.consume("A", "c")
	tr.publish("a.1")
}

func withOrdered(tr *traffic) {
	tr.ordered("A")
	everyReader(tr)
}

var scenarios = []scenario{
	{name: "memory to file", old: "A{storage: memory, R!}" + readers, new: "A{storage: file, R!}" + readers,
		since: topology.V2_12, kind: procedure.Relay, clients: withOrdered, keeps: "A", volatile: true},
	{name: "file to memory", old: "A{storage: file, R!}" + readers, new: "A{storage: memory, R!}" + readers,
		since: topology.V2_12, kind: procedure.Relay, clients: withOrdered, keeps: "A", volatile: true},
	{name: "a one-way flag", old: "A{deny_purge: true, R!}" + readers, new: "A{deny_purge: false, R!}" + readers,
		kind: procedure.Relay, clients: withOrdered, keeps: "A"},
	{name: "interest", old: "A{retention: interest, deny_delete: true, R!}" + readers, new: "A{retention: interest, deny_delete: false, R!}" + readers,
		kind: procedure.Relay, clients: everyReader},
	{name: "to workqueue", old: "A{retention: limits, R!}; c{" + soon + "}", new: "A{retention: workqueue, R!}; c{" + soon + "}",
		kind: procedure.Relay, clients: oneReader, limit: acknowledgedAtMost},
	{name: "from workqueue", old: "A{retention: workqueue, R!}; c{" + soon + "}", new: "A{retention: limits, R!}; c{" + soon + "}",
		kind: procedure.StopAndCopy, clients: oneReader},
	{name: "no mirror can read it", kind: procedure.StopAndCopy, clients: everyReader, keeps: "A",
		old: "A{deny_purge: true, consumer_limits: {max_ack_pending: 500}, R!}" + readers, new: "A{deny_purge: false, consumer_limits: {max_ack_pending: 500}, R!}" + readers},
	{name: "among copies", old: "A{deny_purge: true, sources: [{name: U}], R!}; c{" + soon + "}" + copies, new: "A{deny_purge: false, sources: [{name: U}], R!}; c{" + soon + "}" + copies,
		kind: procedure.Relay, keeps: "A", clients: func(tr *traffic) {
			oneReader(tr)
			tr.publish("up.1")
			tr.wantCopy("M", "A")
			tr.wantCopy("S", "A")
		}},
	{name: "name", old: "A{R!}", new: "stream/B: {subjects: [a.>], renamedFrom: A, R!}",
		since: topology.V2_12, kind: procedure.Relay, clients: func(tr *traffic) { tr.publish("a.1") }, keeps: "B"},
	{name: "bucket", old: "bucket/b: {storage: memory, R!}", new: "bucket/b: {storage: file, R!}",
		since: topology.V2_15, kind: procedure.Relay, clients: func(tr *traffic) { tr.count("b") }, volatile: true},
	{name: "consumer", old: "A{R!}; c{" + soon + ", max_waiting: 5}", new: "A{R!}; c{" + soon + ", max_waiting: 9}",
		kind: procedure.Consumer, clients: oneReader, keeps: "A"},
	{name: "consumer of new messages with interest", kind: procedure.Consumer, clients: oneReader,
		old: "A{retention: interest, R!}; c{" + soon + ", deliver_policy: new, ack_policy: explicit}", new: "A{retention: interest, R!}; c{" + soon + ", deliver_policy: new, ack_policy: all}"},
	{name: "consumer of a workqueue", old: "A{retention: workqueue, R!}; c{" + soon + ", max_waiting: 5}", new: "A{retention: workqueue, R!}; c{" + soon + ", max_waiting: 9}",
		kind: procedure.Consumer, clients: oneReader},
}

// begin applies the old config, starts the clients, and declares the new one.
func (sc scenario) begin(s *site) (*traffic, *plan.Row) {
	s.Helper()
	s.declare(sc.old).approve(0).converge()
	p, _ := s.declare(sc.new).plan()
	rows := p.Where(func(r *plan.Row) bool { return r.Migration != nil })
	if s.server().Before(sc.since) {
		if len(rows) > 0 || !strings.Contains(plantest.Rows(p), reason.MigrationNeedsServer.Code) {
			s.Fatalf("an old server gets %s", plantest.Rows(p))
		}
		s.Skip("refused, as it should be, for the server's version")
	}
	if len(rows) != 1 || rows[0].Migration.Kind != sc.kind && !s.server().Before(topology.V2_15) {
		s.Fatalf("want one migration by %s, got %s\n%s", sc.kind, plantest.Rows(p), s.warnings())
	}
	tr := s.startTraffic()
	sc.clients(tr)
	tr.awaitWrites()
	return tr, rows[0]
}

func TestClientsGoOnThroughEachMigration(t *testing.T) {
	t.Parallel()
	for _, layout := range layouts() {
		for _, sc := range scenarios {
			if layout.cluster && !thorough() && !slices.Contains([]string{"memory to file", "from workqueue", "consumer"}, sc.name) {
				continue
			}
			t.Run(layout.name+"/"+sc.name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t, layout.options...)
				tr, _ := sc.begin(s)
				s.approve(sc.limit).converge()
				tr.finish(sc.keeps)
				t.Logf("%d writes were acknowledged, and %d publishes failed", tr.written(), tr.refused)
			})
		}
	}
}

type layout struct {
	name    string
	cluster bool
	options []testbroker.Option
}

func layouts() []layout {
	return []layout{{name: "single"}, {name: "cluster", cluster: true, options: []testbroker.Option{testbroker.Cluster()}}}
}

func thorough() bool { return os.Getenv("NATSCONTRACT_TEST_MIGRATIONS") != "" }
