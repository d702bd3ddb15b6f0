package provider_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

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

func TestPermissionsGuideListsWhatIsGenerated(t *testing.T) {
	t.Parallel()
	contract, roles := permissionsGuide(t)
	w := tftest.New(t)
	w.Write("shop.yaml", contract)
	w.Write("main.tf", `
data "natscontract_permissions" "role" {
  for_each     = { PLAN = "plan", APPLY = "apply", ACCOUNT_PLAN = "plan", ACCOUNT_APPLY = "apply" }
  role         = each.value
  path         = startswith(each.key, "ACCOUNT") ? null : "shop.yaml"
  account_wide = startswith(each.key, "ACCOUNT")
}
output "roles" {
  value = { for name, role in data.natscontract_permissions.role : name => { publish = role.publish, subscribe = role.subscribe } }
}`)
	w.Apply()
	var generated map[string]map[string][]string
	if w.Output("roles", &generated); len(generated) != 4 {
		t.Fatalf("got %v", generated)
	}
	for role, lists := range generated {
		for list, got := range lists {
			if want := guideList(t, roles, role, list); !slices.Equal(got, want) {
				t.Errorf("%s of %s is\n%q, and the guide has\n%q", list, role, got, want)
			}
		}
	}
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

func TestPermissionsRefuseInputsThatMislead(t *testing.T) {
	t.Parallel()
	w := tftest.New(t)
	w.Copy("contracts", "../projection/permissions/testdata/apps")
	var config strings.Builder
	for name, inputs := range map[string]string{
		"several":   `path = "contracts"`,
		"anonymous": `path = "contracts"` + "\n" + `contract = "urn:shop"`,
		"wildcard":  `path = "contracts"` + "\n" + `contract = "urn:shop"` + "\n" + `publisher = "*"`,
		"inbox":     `path = "contracts"` + "\n" + `inbox_prefix = "*"`,
		"no_path":   `role = "apply"`,
		"misplaced": `path = "contracts"` + "\n" + `role = "apply"` + "\n" + `contract = "urn:shop"`,
		"both":      `path = "contracts"` + "\n" + `role = "apply"` + "\n" + `account_wide = true`,
		"noted":     `path = "contracts"` + "\n" + `select = ["urn:shop"]` + "\n" + `publisher = "alice"`,
	} {
		config.WriteString(`data "natscontract_permissions" "` + name + "\" {\n" + inputs + "\n}\n")
	}
	w.Write("main.tf", config.String())
	w.Run("plan").WantExit(1).WantText(
		`Set contract to one of ["urn:neighbour" "urn:shop"]`, "set publisher to this user's value", "publisher does not fit", "inbox_prefix must be",
		"Set path to", "contract does not apply to the apply role", "path does not apply with account_wide", "Subscribe to each value of shop.prices.{currency}",
	)
}
