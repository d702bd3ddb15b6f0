package provider_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.yaml.in/yaml/v4"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// newExample returns a site that holds a folder of examples/ as it stands. It marks the test parallel.
func newExample(t *testing.T, name string) *site {
	t.Helper()
	t.Parallel()
	s := &site{Workspace: tftest.Empty(t), t: t, broker: testbroker.Start(t)}
	s.tap = s.broker.Tap(t)
	s.Copy(".", "../../examples/"+name)
	s.Setenv("NATS_URL", s.tap.URL())
	return s
}

func (s *site) editFile(name, from, to string) {
	s.t.Helper()
	text := s.Read(name)
	if !strings.Contains(text, from) {
		s.t.Fatalf("%s does not hold %q", name, from)
	}
	s.Write(name, strings.Replace(text, from, to, 1))
}

// shell runs a script as a pipeline would, with the provider's command line on the path.
func (s *site) shell(script string) (output string, ok bool) {
	s.t.Helper()
	if _, err := exec.LookPath("jq"); err != nil {
		s.t.Fatal("the examples need jq; make test provides one")
	}
	bin := s.t.TempDir()
	for _, name := range []string{"natscontract", "terraform-provider-natscontract"} {
		succeeds(s.t, os.Symlink(tftest.Provider(s.t), filepath.Join(bin, name)))
	}
	succeeds(s.t, os.Symlink(tftest.CLI(s.t), filepath.Join(bin, "terraform")))
	bash := exec.CommandContext(s.t.Context(), "bash", "-eo", "pipefail", "-c", script)
	bash.Dir, bash.Env = s.Dir, append(s.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := bash.CombinedOutput()
	return string(out), err == nil
}

// readmeLine returns the command in an example's README that holds some text.
func (s *site) readmeLine(part string) string {
	s.t.Helper()
	for line := range strings.Lines(s.Read("README.md")) {
		if strings.HasPrefix(line, "terraform ") && strings.Contains(line, part) {
			return line
		}
	}
	s.t.Fatalf("the README has no command with %q", part)
	return ""
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestExampleFeedsAModuleThatWritesUsers(t *testing.T) {
	s := newExample(t, "module-input")
	s.Run("get").WantExit(0)
	s.Apply("-var", `password_hashes={checkout="pw", quotes="pw"}`)
	var users string
	var environment map[string]string
	s.Output("users_conf", &users)
	s.Output("checkout_environment", &environment)
	if s.tap.Connections() > 0 || environment["ORDERS_STREAM"] != "ORDERS" {
		t.Errorf("made %d connections, and gave %v", s.tap.Connections(), environment)
	}

	b := testbroker.Start(t, testbroker.Admin(nats.UserInfo("admin", "pw")), testbroker.Config(
		"accounts {SHOP {\n"+users+"}, ADMIN {jetstream: enabled, users: [{user: admin, password: pw}]}}"))
	connect := func(user, inbox string) *nats.Conn {
		nc, err := nats.Connect(b.URL(), nats.UserInfo(user, "pw"), nats.CustomInboxPrefix(inbox), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		succeeds(t, err)
		t.Cleanup(nc.Close)
		return nc
	}
	quotes, checkout := connect("quotes", "_INBOX_quotes"), connect("checkout", environment["NATS_INBOX_PREFIX"])
	_, err := quotes.QueueSubscribe("quotes.*", "quotes", func(m *nats.Msg) { _ = m.Respond([]byte("4.90")) })
	succeeds(t, err)
	succeeds(t, quotes.Flush())
	_, err = checkout.Request("quotes.post", nil, 20*time.Second)
	succeeds(t, err)
	succeeds(t, quotes.Publish(environment["ORDERS_SUBJECT"], nil))
	if succeeds(t, quotes.Flush()); !strings.Contains(fmt.Sprint(quotes.LastError()), `Publish to "orders.placed"`) {
		t.Errorf("quotes placed an order: %v", quotes.LastError())
	}
}

func TestExampleBootstrapsTwoTeamsInOneApply(t *testing.T) {
	s := newExample(t, "two-teams")
	s.Apply()
	s.want("ORDERS", "state.consumer_count", "1")
	s.WantEmptyPlan()

	s.byHand("ORDERS", "max_age", time.Hour)
	s.tap.Reset()
	s.Apply()
	if writes := s.tap.Writes(); !slices.Equal(writes, []string{"$JS.API.STREAM.UPDATE.ORDERS"}) {
		t.Errorf("repairing the stream wrote %q", writes)
	}
}

func TestExampleDeploysDevAndProd(t *testing.T) {
	dev := newExample(t, "environments")
	prod := &site{t: t, broker: testbroker.Start(t, testbroker.Cluster())}
	dev.Setenv("TF_VAR_servers", fmt.Sprintf("{dev = [%q], prod = [%q]}", dev.broker.URL(), prod.broker.URL()))
	for _, c := range []struct {
		name, config string
		site         *site
	}{{"dev", "[1,86400000000000]", dev}, {"prod", "[3,7776000000000000]", prod}} {
		dev.Run("workspace", "select", "-or-create", c.name).WantExit(0)
		dev.Apply()
		c.site.want("PAYMENTS", "[config.num_replicas,config.max_age]", c.config)
		dev.Apply("-destroy")
		if kept := c.site.exists("STREAM.INFO.PAYMENTS"); kept != (c.name == "prod") {
			t.Errorf("after destroy in %s, the stream exists: %t", c.name, kept)
		}
	}
}

func TestExampleWarnsOfDrift(t *testing.T) {
	s := newExample(t, "drift-check")
	s.broker.Must(t, "STREAM.CREATE.AUDIT", `{"name": "AUDIT", "subjects": ["audit.*"], "max_age": 31536000000000000}`)
	s.broker.Must(t, "CONSUMER.CREATE.AUDIT.archiver", `{"stream_name": "AUDIT", "config": {"durable_name": "archiver", "ack_policy": "explicit"}}`)
	s.Plan("-out=plan.tfplan").WantNoText("assertion failed")
	if output, ok := s.shell(s.readmeLine("jq")); !ok {
		t.Errorf("the job fails without drift:\n%s", output)
	}

	s.byHand("AUDIT", "max_age", time.Hour)
	s.broker.Must(t, "STREAM.CREATE.STRAY", `{"name": "STRAY"}`)
	s.Plan("-out=plan.tfplan").WantText("stream/AUDIT: update max_age raised", "No contract declares stream/STRAY")
	if output, ok := s.shell(s.readmeLine("jq")); ok {
		t.Errorf("the job passes despite drift:\n%s", output)
	}
	s.wantNoWrites()
}

func TestExampleGatesThePlan(t *testing.T) {
	s := newExample(t, "policy-gate")
	gate := func(violation string) tftest.Result {
		t.Helper()
		plan := s.Plan("-out=plan.tfplan")
		if output, ok := s.shell(s.readmeLine("policy.jq")); ok != (violation == "") || !strings.Contains(output, violation) {
			t.Fatalf("want the violation %q, got:\n%s", violation, output)
		}
		return plan
	}
	approve := func(plan tftest.Result) { s.Write("approvals.auto.tfvars", approvalsIn(t, plan)) }
	gate("")
	s.broker.Fill(t, "shipments.1", 30)

	s.editFile("contracts/shipments.yaml", "max_msgs: 100000", "max_msgs: 10")
	approve(gate("stream/SHIPMENTS would lose 20 unprocessed messages"))
	gate("stream/SHIPMENTS may lose 20 messages")
	s.want("SHIPMENTS", "state.messages", "30")
	s.Apply("plan.tfplan")
	gate("")
	s.editFile("contracts/shipments.yaml", "max_msgs: 10", "max_msgs: 10, deny_purge: true")
	gate("apply will refuse stream/SHIPMENTS")
	s.editFile("contracts/shipments.yaml", "max_msgs: 10, deny_purge: true", "max_msgs: 4, storage: memory")
	line := regexp.MustCompile(`"stream/SHIPMENTS@\w+" = 6`).FindString(gate("apply will refuse stream/SHIPMENTS").Output())
	s.Write("override.tf", "resource \"natscontract_topology\" \"shipments\" {\n  migrate = { "+line+" }\n}")
	gate("stream/SHIPMENTS may lose 6 messages")
	s.editFile("contracts/shipments.yaml", "max_msgs: 4, storage: memory", "max_msgs: 10")

	s.editFile("contracts/shipments.yaml", "  consumers:\n    notifier:\n      stream: shipments\n", "")
	s.Write("override.tf", `resource "natscontract_topology" "shipments" {
  retire        = ["consumer/SHIPMENTS/notifier"]
  force_destroy = true
}`)
	gate("consumer/SHIPMENTS/notifier would be deleted")
	gate("force_destroy is set")
}

func TestExampleGivesEachTenantASpace(t *testing.T) {
	s := newExample(t, "tenants")
	s.Apply()
	if total := s.broker.Must(t, "STREAM.NAMES", nil).Get("total").Int(); total != 3*9 {
		t.Errorf("three tenants have %d streams and stores", total)
	}
	s.want("MESSAGES_birch", "config.subjects", `["space.birch.messages.*"]`)
	s.want("MESSAGES_birch", "config.max_age", fmt.Sprint(int64(30*24*time.Hour)))
	s.want("MESSAGES_cedar", "config.max_age", fmt.Sprint(int64(90*24*time.Hour)))
	bucket := func(name string) jetstream.KeyValue {
		kv, err := s.broker.JS.KeyValue(t.Context(), name)
		succeeds(t, err)
		return kv
	}
	room, err := bucket("registry_cedar").Get(t.Context(), "rooms.general")
	if succeeds(t, err); !json.Valid(room.Value()) || !strings.Contains(string(room.Value()), `"delivery":"durable"`) {
		t.Errorf("the seeded room is %s", room.Value())
	}
	_, err = bucket("contracts_alder").PutString(t.Context(), "digest", "first")
	succeeds(t, err)
	if _, err = bucket("contracts_alder").PutString(t.Context(), "digest", "second"); err == nil {
		t.Error("a published contract was overwritten")
	}
	_, err = bucket("registry_alder").PutString(t.Context(), "rooms.general", `{"delivery":"durable","replay":false,"topic":"Ours"}`)
	succeeds(t, err)

	var permissions map[string]map[string][]string
	s.Output("permissions", &permissions)
	if allowed := permissions["alder"]["publish"]; !subject.Covers(allowed, "$KV.sessions_alder.x") || subject.Covers(allowed, "space.birch.messages.general") {
		t.Errorf("alder may publish to %q", allowed)
	}

	s.tap.Reset()
	s.Apply("-var", `tenants=["alder", "birch", "damson"]`)
	if writes := s.tap.Writes(); len(writes) != 13 || slices.ContainsFunc(writes, func(w string) bool { return !strings.Contains(w, "damson") }) {
		t.Errorf("replacing cedar with damson wrote %q", writes)
	}
}

func TestExampleWorkflowWritesASummary(t *testing.T) {
	s := newExample(t, "pull-request")
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ ID, Run string } }
	}
	succeeds(t, yaml.Unmarshal([]byte(s.Read("nats.yml")), &workflow))
	s.Copy("old/contracts", "../../examples/two-teams/contracts")
	s.Copy("new/contracts", "../../examples/two-teams/contracts")
	s.editFile("new/contracts/orders.yaml", "max_age: 7d", `max_age: 1d, description: "$(echo inert) @all"`)
	s.editFile("new/contracts/orders.yaml", "[orderId, totalCents]", "[orderId]")
	s.Setenv("GITHUB_STEP_SUMMARY", s.Path("job.md"))

	// The steps with an id are those that need nothing of GitHub.
	for _, step := range workflow.Jobs["review"].Steps {
		if strings.Contains(step.Run, "${{") {
			t.Errorf("an expression is pasted into the script %q", step.Run)
		}
		if step.ID != "" {
			if output, ok := s.shell(step.Run); ok == (step.ID == "gate") {
				t.Errorf("the step %s succeeded: %t\n%s", step.ID, ok, output)
			}
		}
	}
	summary := s.Read("job.md")
	for _, want := range []string{"| broken | payload-changed", "| stream/ORDERS | guard-required |", `\$(echo inert) @&#8288;all`, "| stream/ORDERS | create |"} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q:\n%s", want, summary)
		}
	}
}

func TestExampleOfThePermissionsDataSource(t *testing.T) {
	t.Parallel()
	w := tftest.New(t)
	w.Copy(".", "../../examples/data-sources/natscontract_permissions")
	w.Copy("contracts", "../../examples/two-teams/contracts")
	w.Plan().WantText(`"orders.eu.placed"`, `"_INBOX_orders.>"`)
}
