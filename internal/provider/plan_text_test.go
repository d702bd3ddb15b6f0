package provider_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

const wholeShop = siteOrders + `buckets:
  settings: {config: {history: 5, ttl: 30d}, seeds: {defaults: {set: {retries: 3}}}}
objectStores:
  invoices: {config: {max_bytes: 1GiB}}
`

// reviewed is a plan of wholeShop, after it was applied and 100 orders came, unless it is the first.
type reviewed struct {
	name        string
	first       bool
	from, to    string
	inputs      string
	prepare     func(*site)
	args        []string
	needsServer testbroker.Option
	// level is the least API level of the server, and migrate pastes the lines that an earlier plan gives.
	level   int
	migrate bool
}

var reviewedPlans = []reviewed{
	{name: "create", first: true},
	{name: "adoption", first: true, prepare: func(s *site) {
		s.broker.Must(s.t, "STREAM.CREATE.ORDERS", `{"name":"ORDERS","subjects":["orders.>"],"description":"Orders","max_msgs":1000}`)
		s.broker.Must(s.t, "CONSUMER.CREATE.ORDERS.billing", `{"stream_name":"ORDERS","config":{"durable_name":"billing","ack_policy":"explicit","max_deliver":5}}`)
	}},
	{name: "update", from: "subjects: [orders.>], description: Orders, max_msgs: 1000", to: "subjects: [orders.>, refunds.>], description: Orders, max_msgs: 5000"},
	{name: "drift", prepare: func(s *site) { s.byHand("ORDERS", "description", "edited by hand") }},
	{name: "allowed", from: "max_msgs: 1000", to: "max_msgs: 500", inputs: `allow = [{ guards = ["limit-reduction"], max_lost = 0 }]`},
	{name: "past-allow", from: "max_msgs: 1000", to: "max_msgs: 10", inputs: `allow = [{ guards = ["limit-reduction"], max_unprocessed = 0 }]`},
	{name: "destroy", args: []string{"-destroy"}},
	{name: "destroy-forced", inputs: "force_destroy = true", args: []string{"-destroy"}},

	{name: "migration-offered", from: "max_msgs: 1000", to: "max_msgs: 1000, storage: memory", level: everyProcedure},
	{name: "migration-approved", from: "max_deliver: 10", to: "max_deliver: 10, ack_policy: all", migrate: true, level: everyProcedure},
	{name: "migration-rename", from: "config: {name: ORDERS", to: "renamedFrom: ORDERS\n      config: {name: SALES", level: everyProcedure},
	{name: "migration-refused", from: "max_msgs: 1000", to: "max_msgs: 1000, storage: memory", level: everyProcedure, prepare: func(s *site) {
		s.broker.Must(s.t, "STREAM.CREATE.THEIRS", `{"name":"THEIRS","sources":[{"name":"ORDERS"}]}`)
	}},

	{name: "guard-delete", from: "billing:", to: "shipping:", inputs: `retire = ["consumer/ORDERS/billing"]`},
	{name: "guard-recreate", prepare: func(s *site) { s.broker.Must(s.t, "CONSUMER.DELETE.ORDERS.billing", nil) }},
	{name: "guard-key-overwrite", prepare: func(s *site) {
		if _, err := s.broker.JS.Publish(s.t.Context(), "$KV.settings.defaults", []byte(`{"retries":9}`)); err != nil {
			s.t.Fatal(err)
		}
	}},
	{name: "guard-subject-removal", from: "[orders.>]", to: "[orders.new, orders.paid]"},
	{name: "guard-retention-change", from: "max_msgs: 1000", to: "max_msgs: 1000, retention: interest"},
	{name: "guard-replica-change", from: "max_msgs: 1000", to: "max_msgs: 1000, placement: {cluster: test-cluster}", needsServer: testbroker.Cluster()},
	{name: "guard-limit-reduction", from: "max_msgs: 1000", to: "max_msgs: 10"},
	{name: "guard-ttl-enforcement", from: "ttl: 30d", to: "ttl: 7d"},
	{name: "guard-artifact-cap", from: "1GiB", to: "512MiB"},
	{name: "guard-contract-hardening", from: "{config: {history: 5, ttl: 30d},", to: "{invariants: [write-once],"},
	{name: "guard-source-change", from: "max_msgs: 1000", to: "max_msgs: 1000, sources: [{name: KV_settings}]"},
	{name: "guard-delivery-change", from: "max_deliver: 10", to: "max_deliver: 10, filter_subject: orders.paid"},
	{name: "guard-one-way", from: "max_msgs: 1000", to: "max_msgs: 1000, deny_purge: true"},
}

// Each golden file is a whole plan, to be read as the reviewer of a pull request would.
func TestPlansReadAsRecorded(t *testing.T) {
	for _, c := range reviewedPlans {
		t.Run(c.name, func(t *testing.T) {
			var options []testbroker.Option
			if c.needsServer != nil {
				options = append(options, c.needsServer)
			}
			s := newSite(t, wholeShop, options...)
			s.broker.NeedLevel(t, c.level)
			if s.inputs(c.inputs); !c.first {
				s.Apply()
				s.broker.Fill(t, "orders.new", 100)
			}
			if c.prepare != nil {
				c.prepare(s)
			}
			if s.edit(c.from, c.to); c.migrate {
				s.inputs(migrateIn(t, s.Plan()))
			}
			wantRecorded(t, c.name, s.Plan(c.args...))
		})
	}
}

var (
	planBody = regexp.MustCompile(`(?s)\n  # natscontract_topology.*`)
	digests  = regexp.MustCompile(`\b[0-9a-f]{12}\b`)
	// The two CLIs differ in their closing note, and in how they point at the block.
	cliNoise = regexp.MustCompile(`(?s)\n─+\n.*|\n  with natscontract_topology[^{]*\{\n`)
)

func wantRecorded(t *testing.T, name string, plan tftest.Result) {
	t.Helper()
	got := strings.TrimSpace(digests.ReplaceAllString(cliNoise.ReplaceAllString(planBody.FindString(plan.Output()), ""), "0123456789ab")) + "\n"
	for line := range strings.Lines(got) {
		if len(line) > 160 {
			t.Errorf("a line has %d characters: %s", len(line), line)
		}
	}
	path := filepath.Join("testdata", "plans", name+".txt")
	if os.Getenv("UPDATE_GOLDEN") == "1" {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Versions of the CLIs align and wrap differently.
	if want, err := os.ReadFile(path); err != nil || strings.Join(strings.Fields(string(want)), " ") != strings.Join(strings.Fields(got), " ") {
		t.Errorf("%s differs (%v); run with UPDATE_GOLDEN=1 if this is right:\n%s", path, err, got)
	}
}
