package provider_test

import (
	"os"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

// everyProcedure is the API level of the first server that has them all.
const everyProcedure = 5

const migratingShop = `
streams:
  orders: {config: {name: ORDERS, subjects: [orders.>]}}
  jobs: {config: {name: JOBS, subjects: [jobs.>], retention: workqueue}}
  events: {config: {name: EVENTS, subjects: [events.>]}}
consumers:
  billing: {stream: orders}
  worker: {stream: jobs}
  audit: {stream: events}
buckets:
  settings: {seeds: {defaults: {set: {retries: 3}}}}
`

// migrateIn returns a migrate attribute made of the lines that a plan says to paste.
func migrateIn(t *testing.T, plan tftest.Result) string {
	t.Helper()
	return strings.Replace(approvalsIn(t, plan), "approvals", "migrate", 1)
}

func (s *site) loseState() {
	s.t.Helper()
	if err := os.Remove(s.Path("terraform.tfstate")); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) wantStreams(want string) {
	s.t.Helper()
	if got := s.broker.Must(s.t, "STREAM.NAMES", nil).Get("streams").String(); got != want {
		s.t.Errorf("the streams are %s, want %s", got, want)
	}
}

func filledShop(t *testing.T) *site {
	t.Helper()
	s := newSite(t, migratingShop)
	s.broker.NeedLevel(t, everyProcedure)
	s.inputs("force_destroy = true")
	s.Apply()
	for _, subject := range []string{"orders.new", "jobs.new", "events.new"} {
		s.broker.Fill(t, subject, 10)
	}
	return s
}

func TestEachProcedureRunsInAFirstApplyFromASavedPlan(t *testing.T) {
	s := filledShop(t)
	s.loseState()
	s.edit("[orders.>]", "[orders.>], storage: memory")
	s.edit("retention: workqueue", "retention: limits")
	s.edit("stream: events", "stream: events, config: {ack_policy: all}")
	offered := s.Plan().WantText("migration-required: relay: storage", "migration-required: stop-and-copy: retention", "migration-required: consumer: ack_policy")

	s.tap.Reset()
	s.inputs(approvalsIn(t, offered))
	s.TryApply().WantExit(1).WantText("Apply refused 3 rows", "add to migrate")
	s.wantNoWrites()

	s.inputs(migrateIn(t, offered))
	s.Plan("-out=saved")
	s.broker.Fill(t, "orders.new", 5)
	s.Setenv("TF_LOG_PROVIDER", "INFO")
	s.Apply("saved").WantText("Migrating stream/ORDERS", "step=hand-over", "percent=")
	s.want("ORDERS", "[config.storage,state.messages]", `["memory",15]`)
	s.want("JOBS", "[config.retention,state.messages]", `["limits",10]`)
	s.wantStreams(`["EVENTS","JOBS","KV_settings","ORDERS"]`)
	s.WantEmptyPlan().WantText("approves nothing in this plan").WantNoText("made again")
}

func TestEachProcedureRunsOnACluster(t *testing.T) {
	s := newSite(t, strings.ReplaceAll(migratingShop, ".>]", ".>], num_replicas: 3"), testbroker.Cluster())
	s.broker.NeedLevel(t, everyProcedure)
	s.Apply()
	for _, subject := range []string{"orders.new", "jobs.new", "events.new"} {
		s.broker.Fill(t, subject, 10)
	}
	s.edit("[orders.>]", "[orders.>], storage: memory")
	s.edit("retention: workqueue", "retention: limits")
	s.edit("stream: events", "stream: events, config: {ack_policy: all}")
	s.inputs(migrateIn(t, s.Plan()))
	s.Apply()
	s.want("ORDERS", "[config.storage,state.messages,cluster.replicas.#]", `["memory",10,2]`)
	s.want("JOBS", "[config.retention,state.messages,cluster.replicas.#]", `["limits",10,2]`)
	s.wantStreams(`["EVENTS","JOBS","KV_settings","ORDERS"]`)
	s.WantEmptyPlan().WantNoText("made again")
}

func TestRenamedObjectsStayOurs(t *testing.T) {
	s := filledShop(t)
	s.edit("config: {name: ORDERS", "renamedFrom: ORDERS, config: {name: SALES")
	s.edit("settings: {", "options: {renamedFrom: settings, ")
	s.edit("audit: {", "review: {renamedFrom: audit, ")
	s.inputs("force_destroy = true\n" + migrateIn(t, s.Plan().WantText("release: it becomes consumer/SALES/billing").WantNoText(`= "create"`)))
	s.Apply()
	s.wantStreams(`["EVENTS","JOBS","KV_options","SALES"]`)
	s.want("KV_options", "state.last_seq", "1")
	s.WantEmptyPlan().WantNoText("made again")

	// A consumer that no longer counted as ours would not be missed.
	s.broker.Must(t, "CONSUMER.DELETE.SALES.billing", nil)
	s.Plan().WantText("guard-required: recreate")
	s.Run("destroy", "-auto-approve").WantExit(0).WantText("stream/SALES, with its consumers and 10 messages").WantNoText("made again")
	s.wantStreams("")
}

func TestReleasedStateMigrates(t *testing.T) {
	s := releasedShop(t)
	s.broker.NeedLevel(t, everyProcedure)
	s.edit("max_msgs: 100", "max_msgs: 100, storage: memory")
	s.inputs("force_destroy = true\n" + migrateIn(t, s.Plan()))
	s.Apply()
	s.want("ORDERS", "config.storage", "memory")
	s.Run("destroy", "-auto-approve").WantExit(0).WantNoText("made again")
	s.wantStreams(`["RELEASED"]`)
}

// stopRelay begins to move ORDERS to memory, and stops the CLI when only the copy holds its messages.
func (s *site) stopRelay(stop func(*tftest.Process) error) tftest.Result {
	s.t.Helper()
	s.broker.NeedLevel(s.t, everyProcedure)
	s.broker.Fill(s.t, "orders.new", 100)
	s.edit("max_msgs: 1000", "max_msgs: 1000, storage: memory")
	s.inputs(migrateIn(s.t, s.Plan()))
	started := make(chan *tftest.Process, 1)
	s.tap.Drop(func(p testbroker.Publish) bool {
		if p.API() != "STREAM.RESTORE.ORDERS" {
			return false
		}
		if err := stop(<-started); err != nil {
			s.t.Error(err)
		}
		return true
	})
	process := s.Start("apply", "-auto-approve")
	started <- process
	defer s.inputs("")
	return process.Wait()
}

func TestInterruptedMigrationShowsAsSuchAndIsFinishedWithoutState(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	other := tftest.New(t)
	other.Write("main.tf", s.Read("provider.tf")+s.Read("bundle.tf")+"\n"+topologyBlock)
	other.Write("contracts/audit.yaml", siteContract("urn:test:audit", "\nstreams: {ORDERS: {authority: external}}\nconsumers: {audit: {stream: ORDERS}}"))
	other.Apply()

	s.stopRelay((*tftest.Process).Interrupt).WantExit(1).WantText("The migration is unfinished", "at step restore")
	wantRecorded(t, "migration-unfinished", s.Plan())
	other.Plan().WantText("the migration of stream/ORDERS is under way").WantNoText("(drifted)", "recreate", "~ declared")
	s.Command("inspect", "contracts", "--server", s.tap.URL()).WantExit(2).WantText("its migration (relay) is at step restore").WantNoText("NATSCONTRACT_")

	s.loseState()
	s.Write("inspection.tf", inspectionBlock+`
output "migration" { value = data.natscontract_inspection.shop.rows["stream/ORDERS"].migration }`)
	s.Apply().WantText(`"percent" = 0 "procedure" = "relay" "step" = "restore"`)
	s.want("ORDERS", "[config.storage,state.messages]", `["memory",100]`)
	s.wantStreams(`["ORDERS"]`)
	s.Write("inspection.tf", "")
	s.Plan().WantNoText("natscontract_topology.shop will be", "made again")
	other.WantEmptyPlan().WantText("consumer/ORDERS/audit Each was deleted", "unless a migration")
}

func TestKilledMigrationIsRolledBackWithoutState(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.stopRelay((*tftest.Process).Kill)
	s.loseState()
	s.edit(", storage: memory", "")
	s.Apply().WantText("migration-required: relay: storage; rolls-back")
	s.want("ORDERS", "[config.storage,state.messages]", `["file",100]`)
	s.wantStreams(`["ORDERS"]`)
	s.WantEmptyPlan().WantNoText("made again")
}
