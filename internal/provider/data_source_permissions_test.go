package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/nats-io/nats-server/v2/conf"
	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// permissionsGuide returns the guide's contract, and its roles as server configuration.
func permissionsGuide(t *testing.T) (contract, roles string) {
	t.Helper()
	guide, err := os.ReadFile("../../templates/guides/permissions.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		switch block[1] {
		case "yaml":
			contract = block[2]
		case "":
			roles += block[2]
		}
	}
	return contract, roles
}

// guideList returns a role's publish or subscribe list, sorted.
func guideList(t *testing.T, roles, role, list string) []string {
	t.Helper()
	parsed, err := conf.Parse(roles)
	if err != nil {
		t.Fatal(err)
	}
	var subjects []string
	for _, entry := range parsed[role].(map[string]any)[list].([]any) {
		subjects = append(subjects, entry.(string))
	}
	return slices.Sorted(slices.Values(subjects))
}

func permissionsBlock(label string, arguments ...string) string {
	return fmt.Sprintf("data \"natscontract_permissions\" %q {\n%s\n}\n", label, strings.Join(arguments, "\n"))
}

func TestPermissionsGuideListsWhatIsGenerated(t *testing.T) {
	t.Parallel()
	contract, roles := permissionsGuide(t)
	path := fmt.Sprintf("path = %q", tempFolder(t, map[string]string{"shop.yaml": contract}))
	var step resource.TestStep
	for name, arguments := range map[string][]string{
		"PLAN":          {`role = "plan"`, path, "account_wide = false"},
		"APPLY":         {`role = "apply"`, path, "account_wide = false"},
		"ACCOUNT_PLAN":  {`role = "plan"`, "account_wide = true"},
		"ACCOUNT_APPLY": {`role = "apply"`, "account_wide = true"},
	} {
		step.Config += permissionsBlock(name, arguments...)
		step.ConfigStateChecks = append(step.ConfigStateChecks, expectAttributes("data.natscontract_permissions."+name, map[string]knownvalue.Check{
			"publish":   knownStrings(guideList(t, roles, name, "publish")...),
			"subscribe": knownStrings(guideList(t, roles, name, "subscribe")...),
		})...)
	}
	runSteps(t, step)
}

func TestPermissionsGuideUsersPlanAndApply(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{"", "ACCOUNT_"} {
		t.Run(prefix+"PLAN", func(t *testing.T) {
			contract, roles := permissionsGuide(t)
			users := []string{"{user: admin, password: pw}"}
			for _, role := range []string{"PLAN", "APPLY", "ACCOUNT_PLAN", "ACCOUNT_APPLY"} {
				users = append(users, "{user: "+role+", password: pw, permissions: $"+role+"}")
			}
			s := newSite(t, "", testbroker.Admin(nats.UserInfo("admin", "pw")), testbroker.Config(roles+"authorization {users: ["+strings.Join(users, ", ")+"]}"))
			if prefix != "" {
				contract, _, _ = strings.Cut(contract, "  buckets:")
			}
			s.Write("contracts/shop.yaml", contract)
			s.Setenv("NATS_PASSWORD", "pw")
			// as also requires that the provider asks for nothing that the role lacks, which would fill the server's log.
			as := func(role string, run func()) {
				s.Setenv("NATS_USER", prefix+role)
				s.tap.Reset()
				run()
				allowed := guideList(t, roles, prefix+role, "publish")
				if denied := s.tap.Subjects(func(p testbroker.Publish) bool { return !subject.Covers(allowed, p.Subject) }); len(denied) > 0 {
					t.Errorf("%s was denied %q", role, denied)
				}
			}

			as("PLAN", func() {
				s.Plan("-out=first").WantText(`"stream/ORDERS" = "create"`).WantNoText("unobserved", "Warning: Notes")
			})
			s.TryApply("first").WantExit(1).WantText("$JS.API.STREAM.CREATE.")
			if names := s.broker.Must(t, "STREAM.NAMES", nil).Get("streams").Array(); len(names) > 0 {
				t.Fatalf("the plan user created %v", names)
			}
			as("APPLY", func() { s.Apply() })

			s.broker.Fill(t, "orders.new", 30)
			s.edit("max_msgs: 1000", "max_msgs: 10")
			if prefix == "" {
				s.edit("ttl: 30d", "ttl: 10d")
			}
			as("PLAN", func() {
				s.inputs(approvalsIn(t, s.Plan().WantText("20 of 30")))
				s.Plan("-out=second")
			})
			as("APPLY", func() { s.Apply("second").WantNoText("could not be written") })
			s.want("ORDERS", "state.messages", "10")
			as("PLAN", func() {
				s.Command("inspect", "--server", s.tap.URL(), "contracts").WantExit(0).WantNoText("Not every")
				if prefix != "" {
					s.Command("export", "--server", s.tap.URL()).WantExit(0).WantText("billing")
				}
			})
		})
	}
}

const permissionsContracts = "../projection/permissions/testdata/apps"

func TestPermissionsRefuseInputsThatMislead(t *testing.T) {
	t.Parallel()
	contracts, err := filepath.Abs(permissionsContracts)
	if err != nil {
		t.Fatal(err)
	}
	path, shop, apply := fmt.Sprintf("path = %q", contracts), `contract = "urn:shop"`, `role = "apply"`
	runSteps(t,
		failingPlan(permissionsBlock("several", path), `Set contract to one of ["urn:neighbour" "urn:shop"]`),
		failingPlan(permissionsBlock("anonymous", path, shop), "set publisher to this user's value"),
		failingPlan(permissionsBlock("wildcard", path, shop, `publisher = "*"`), "publisher does not fit"),
		failingPlan(permissionsBlock("inbox", path, `inbox_prefix = "*"`), "inbox_prefix must be"),
		failingPlan(permissionsBlock("no_path", apply), "Set path to"),
		failingPlan(permissionsBlock("misplaced", path, apply, shop), "contract does not apply to the apply role"),
		failingPlan(permissionsBlock("both", path, apply, "account_wide = true"), "path does not apply with account_wide"),
	)
}

// terraform-plugin-testing cannot see a warning.
func TestPermissionsWarnOfASubscriptionThatNeedsEachValue(t *testing.T) {
	t.Parallel()
	w := tftest.New(t)
	w.Copy("contracts", permissionsContracts)
	w.Write("main.tf", permissionsBlock("noted", `path = "contracts"`, `select = ["urn:shop"]`, `publisher = "alice"`))
	w.Plan().WantText("Subscribe to each value of shop.prices.{currency}")

	// A neighbour that cannot be read must not widen the list.
	w.Write("contracts/neighbour.yaml", "asyncapi: 3.1.0\n[")
	w.Run("plan").WantExit(1).WantText("whether shop.prices.* may be allowed depends on the channels of every contract")
}
