package provider_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

// road is one way for Terraform to reach Delete, or one circumstance on the way.
type road string

const (
	destroyed         road = "destroy"
	replaced          road = "-replace"
	tainted           road = "taint"
	renamed           road = "rename"
	movedBlock        road = "moved"
	aliased           road = "alias"
	blindDefinitions  road = "unknown definitions"
	blindProvider     road = "unknown provider"
	createsFirst      road = "create_before_destroy"
	inheritsFirstness road = "inherited create_before_destroy"
)

var roads = []road{destroyed, replaced, tainted, renamed, movedBlock, aliased, blindDefinitions, blindProvider, createsFirst, inheritsFirstness}

// pairing is a topology that is applied, and then taken down some roads.
type pairing struct {
	*site
	roads []road
	force bool
}

func (p pairing) takes(r road) bool { return slices.Contains(p.roads, r) }

// configure writes the configuration before or after the roads are taken, and returns the topology's address.
func (p pairing) configure(after bool) string {
	name, version, path, server := "shop", "1", `"contracts"`, strconv.Quote(p.tap.URL())
	var inputs, blocks string
	if after {
		version = "2"
	}
	if after && (p.takes(renamed) || p.takes(movedBlock)) {
		name = "store"
	}
	if after && p.takes(movedBlock) {
		blocks += "moved {\nfrom = natscontract_topology.shop\nto = natscontract_topology.store\n}\n"
	}
	if p.takes(blindDefinitions) {
		path = "terraform_data.late.output.path"
	}
	if p.takes(blindProvider) {
		server = "terraform_data.late.output.server"
	}
	if after && p.takes(aliased) {
		inputs += "provider = natscontract.other\n"
	}
	if p.takes(createsFirst) {
		inputs += "lifecycle { create_before_destroy = true }\n"
	}
	if p.takes(inheritsFirstness) {
		blocks += "resource \"terraform_data\" \"dependent\" {\ntriggers_replace = natscontract_topology." + name + ".revision\nlifecycle { create_before_destroy = true }\n}\n"
	}
	p.Write("provider.tf", fmt.Sprintf(`
		provider "natscontract" { servers = [%[1]s] }
		provider "natscontract" {
			alias   = "other"
			servers = [%[1]s]
		}
		resource "terraform_data" "late" { input = { path = "contracts", server = %[2]q, version = %[3]s } }`, server, p.tap.URL(), version))
	p.Write("bundle.tf", `data "natscontract_bundle" "shop" { path = `+path+` }`)
	p.Write("topology.tf", fmt.Sprintf("resource \"natscontract_topology\" %q {\ndefinitions = data.natscontract_bundle.shop.definitions\nforce_destroy = %t\n%s}\n%s",
		name, p.force, inputs, blocks))
	return "natscontract_topology." + name
}

var listedForDeletion = regexp.MustCompile(`stream/(\w+), with its consumers`)

func (p pairing) run() {
	p.edit("streams:", "streams:\n    DROPPED: {config: {}}")
	p.configure(false)
	p.Apply()
	p.broker.Fill(p.t, "orders.new", 3)
	if p.takes(tainted) {
		p.Run("taint", "natscontract_topology.shop").WantExit(0)
	}
	p.edit("\n    DROPPED: {config: {}}", "")
	args := []string{"plan", "-out=saved"}
	if address := p.configure(true); p.takes(destroyed) {
		args = append(args, "-destroy")
	} else if p.takes(replaced) {
		args = append(args, "-replace="+address)
	}
	p.tap.Reset()

	plan := p.Run(args...)
	var listed, deleted []string
	if p.force && p.takes(renamed) && !p.takes(movedBlock) && plan.ExitCode != 0 {
		if !plan.Contains("add a moved block") && !plan.Contains("cannot be previewed") {
			p.t.Errorf("the refusal does not say why: %s", plan)
		}
		p.roads = append(slices.Clip(p.roads), movedBlock)
		p.configure(true)
	} else {
		for _, match := range listedForDeletion.FindAllStringSubmatch(plan.WantExit(0).Output(), -1) {
			listed = append(listed, "$JS.API.STREAM.DELETE."+match[1])
		}
		p.Apply("saved")
	}
	deleted = p.tap.Subjects(testbroker.Subject("DELETE"))
	if slices.Sort(deleted); !slices.Equal(deleted, slices.Compact(slices.Sorted(slices.Values(listed)))) || len(deleted) > 0 && !(p.force && p.takes(destroyed)) {
		p.t.Fatalf("deleted %v after %s", deleted, plan)
	}
	if p.force && p.takes(destroyed) && !p.takes(renamed) && len(deleted) != 2 {
		p.t.Fatalf("a forced destroy deleted %v after %s", deleted, plan)
	}

	p.Apply()
	if kept := p.info("ORDERS").Get("state.messages").Int(); len(deleted) == 0 && (kept != 3 || !p.exists("STREAM.INFO.DROPPED")) {
		p.t.Errorf("%d messages are left, and the released stream exists: %t", kept, p.exists("STREAM.INFO.DROPPED"))
	}
	if state := p.Read("terraform.tfstate"); strings.Contains(state, `"deposed"`) {
		p.t.Errorf("the state holds a deposed object: %s", state)
	}
}

func TestNothingIsDeletedThatTheSavedPlanDidNotList(t *testing.T) {
	t.Parallel()
	for i, first := range roads {
		for _, second := range roads[i:] {
			for _, force := range []bool{false, true} {
				// A road alone is covered by its pairs, except where it must delete or refuse.
				if first == second && !force {
					continue
				}
				t.Run(fmt.Sprint(first, ", ", second, ", force_destroy ", force), func(t *testing.T) {
					pairing{site: newSite(t, siteOrders), roads: []road{first, second}, force: force}.run()
				})
			}
		}
	}
}

func TestADeposedObjectThatWasLeftBehindDeletesNothing(t *testing.T) {
	s := newSite(t, siteOrders)
	s.inputs("force_destroy = true\nlifecycle { create_before_destroy = true }")
	const dependent = `resource "terraform_data" "dependent" {
		triggers_replace = %q
		depends_on       = [natscontract_topology.shop]
		lifecycle { create_before_destroy = true }
		provisioner "local-exec" { command = %[1]q }
	}`
	s.Write("dependent.tf", fmt.Sprintf(dependent, "true"))
	s.Apply()
	s.Write("dependent.tf", fmt.Sprintf(dependent, "false"))
	s.TryApply("-replace=natscontract_topology.shop").WantExit(1)
	s.Write("dependent.tf", fmt.Sprintf(dependent, "true"))
	s.TryApply().WantExit(1).WantText("deposed object, run `terraform state rm`")

	// With nothing left to clash, its destroy is listed, but is planned again where nobody sees it.
	s.declare("\nstreams:\n  AUDIT: {config: {}}")
	s.Plan("-out=saved")
	s.Apply("saved")
	if deleted := s.tap.Subjects(testbroker.Subject("DELETE")); len(deleted) > 0 || strings.Contains(s.Read("terraform.tfstate"), `"deposed"`) {
		t.Errorf("deleted %v, and left the state %s", deleted, s.Read("terraform.tfstate"))
	}
}

func TestRemovingOneOfTwoBlocksForTheSameObjectsIsRefused(t *testing.T) {
	s := newSite(t, siteOrders)
	s.inputs("force_destroy = true")
	s.Apply()
	s.Write("store.tf", strings.Replace(s.Read("topology.tf"), `"shop" {`, `"store" {`, 1))
	s.Apply()
	s.Write("topology.tf", "")
	s.Run("plan").WantExit(1).WantText("another block declares")
}

func TestRemovingABlockDeletesOnlyFromItsOwnBroker(t *testing.T) {
	s := newSite(t, siteOrders)
	other := testbroker.Start(t)
	s.inputs("force_destroy = true")
	s.Write("other.tf", fmt.Sprintf(`provider "natscontract" {
			alias   = "other"
			servers = [%q]
		}
		resource "natscontract_topology" "other" {
			provider    = natscontract.other
			definitions = data.natscontract_bundle.shop.definitions
		}`, other.URL()))
	s.Apply()
	s.Write("topology.tf", "")
	s.Apply().WantText("force_destroy will delete 1 object")
	if other.Must(t, "STREAM.INFO.ORDERS", nil); s.exists("STREAM.INFO.ORDERS") {
		t.Error("the removed block's stream is still there")
	}
}

func TestForceDestroyRefusesAStreamThatItDidNotApply(t *testing.T) {
	for name, swap := range map[string]func(*site){
		"another broker": func(s *site) {
			s.broker = testbroker.Start(s.t)
			s.tap = s.broker.Tap(s.t)
			s.provider("")
		},
		"old state": func(s *site) {
			s.broker.Must(s.t, "STREAM.CREATE.ANCHOR", `{"name":"ANCHOR"}`)
			s.broker.Must(s.t, "STREAM.DELETE.ORDERS", nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "\nstreams:\n  ORDERS: {config: {}}")
			s.inputs("force_destroy = true")
			s.Apply()
			swap(s)
			s.broker.Must(t, "STREAM.CREATE.ORDERS", `{"name":"ORDERS"}`)
			s.tap.Reset()
			s.Apply("-refresh-only")
			s.Run("destroy", "-auto-approve").WantExit(1).WantText("stream/ORDERS: blocked: it is not the object that this topology applied")
			s.wantNoWrites()
		})
	}
}

func TestRetireDeletesNothingThatThePlanCouldNotShow(t *testing.T) {
	s := newSite(t, siteOrders)
	s.Apply()
	s.declare("\nstreams:\n  AUDIT: {config: {}}")
	const retire = "retire = [\"stream/ORDERS\"]\n"
	s.inputs(retire)
	s.inputs(retire + approvalsIn(t, s.Plan()))
	unknownAtPlan["definitions"](s)
	s.tap.Reset()
	s.TryApply().WantExit(1).WantText("changed only if the plan showed their rows")
	s.wantNoWrites()
	s.Apply()
	if s.exists("STREAM.INFO.ORDERS") {
		t.Error("the previewed deletion was not made")
	}
}

func TestTerraformTestTearsDownWithForceDestroy(t *testing.T) {
	s := newSite(t, siteOrders)
	s.inputs("force_destroy = true")
	s.Write("shop.tftest.hcl", "run \"apply\" {}\nrun \"plan\" { command = plan }\n")
	s.Run("test").WantExit(0)
	if deleted := s.tap.Subjects(testbroker.Subject("STREAM.DELETE")); len(deleted) != 1 {
		t.Errorf("deleted %v", deleted)
	}
}
