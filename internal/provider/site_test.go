package provider_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

// site is a broker, a tap in front of it, and a workspace with one bundle and one topology.
type site struct {
	*tftest.Workspace
	t      *testing.T
	broker *testbroker.Broker
	tap    *testbroker.Tap
}

const siteOrders = `
streams:
  orders:
    config: {name: ORDERS, subjects: [orders.>], description: Orders, max_msgs: 1000}
consumers:
  billing: {stream: orders, config: {max_deliver: 10}}
`

// newSite marks the test parallel. The profile is the body of x-nats-contract.
func newSite(t *testing.T, profile string, options ...testbroker.Option) *site {
	t.Helper()
	t.Parallel()
	s := &site{Workspace: tftest.New(t), t: t, broker: testbroker.Start(t, options...)}
	s.tap = s.broker.Tap(t)
	s.provider("")
	s.Write("bundle.tf", `data "natscontract_bundle" "shop" { path = "${path.module}/contracts" }`)
	s.inputs("")
	s.declare(profile)
	return s
}

func siteContract(id, profile string) string {
	return "asyncapi: 3.1.0\nid: " + id + "\ninfo: {title: Shop, version: 1.0.0}\nx-nats-contract:\n  version: natscontract/v1" +
		strings.ReplaceAll(profile, "\n", "\n  ") + "\n"
}

func (s *site) provider(settings string) {
	s.Write("provider.tf", fmt.Sprintf("provider \"natscontract\" {\n  servers = [%q]\n%s\n}\n", s.tap.URL(), settings))
}

func (s *site) declare(profile string) {
	s.Write("contracts/shop.yaml", siteContract("urn:test:shop", profile))
}

// edit replaces text in the contract.
func (s *site) edit(from, to string) {
	s.t.Helper()
	contract := s.Read("contracts/shop.yaml")
	if !strings.Contains(contract, from) {
		s.t.Fatalf("the contract does not hold %q", from)
	}
	s.Write("contracts/shop.yaml", strings.Replace(contract, from, to, 1))
}

func (s *site) inputs(text string) {
	s.Write("topology.tf", "resource \"natscontract_topology\" \"shop\" {\n  definitions = data.natscontract_bundle.shop.definitions\n"+text+"\n}\n")
}

// byHand changes one field of a stream behind Terraform's back.
func (s *site) byHand(stream, field string, value any) {
	s.t.Helper()
	config, err := sjson.Set(s.info(stream).Get("config").Raw, field, value)
	if err != nil {
		s.t.Fatal(err)
	}
	s.broker.Must(s.t, "STREAM.UPDATE."+stream, config)
}

func (s *site) info(stream string) gjson.Result {
	s.t.Helper()
	return s.broker.Must(s.t, "STREAM.INFO."+stream, nil)
}

func (s *site) want(stream, path, want string) {
	s.t.Helper()
	if got := s.info(stream).Get(path).String(); got != want {
		s.t.Errorf("%s of %s is %q, want %q", path, stream, got, want)
	}
}

func (s *site) exists(api string) bool {
	_, err := s.broker.Request(api, nil)
	return err == nil
}

// wantNoWrites checks what the broker received since the tap was last reset.
func (s *site) wantNoWrites() {
	s.t.Helper()
	if writes := s.tap.Writes(); len(writes) > 0 {
		s.t.Errorf("the broker received writes: %v", writes)
	}
}

func (s *site) wantSettled() {
	s.t.Helper()
	s.WantEmptyPlan()
	s.WantEmptyPlan("-refresh-only")
}

// attribute returns a value of the first topology in the state.
func (s *site) attribute(path string) gjson.Result {
	s.t.Helper()
	return gjson.Get(s.Read("terraform.tfstate"), `resources.#(type=="natscontract_topology").instances.0.attributes.`+path)
}

var siteApprovalLine = regexp.MustCompile(`(?m)^\W*?("\S+@[0-9a-f]{12}" = -?\d+)\s*$`)

// approvalsIn returns an approvals attribute made of the lines that a plan says to paste.
func approvalsIn(t *testing.T, plan tftest.Result) string {
	t.Helper()
	var lines []string
	for _, match := range siteApprovalLine.FindAllStringSubmatch(plan.Output(), -1) {
		lines = append(lines, match[1])
	}
	if len(lines) == 0 {
		t.Fatalf("the plan gives no line to paste:\n%s", plan.Output())
	}
	return "approvals = {\n" + strings.Join(lines, "\n") + "\n}"
}
