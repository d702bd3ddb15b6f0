package apply_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/plantest"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// guideStep is a contract of the guide, with the blocks that follow it.
type guideStep struct {
	contract string
	rows     []string
}

func guideSteps(section string) []guideStep {
	var steps []guideStep
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(section, -1) {
		switch last := len(steps) - 1; block[1] {
		case "yaml":
			steps = append(steps, guideStep{contract: block[2]})
		case "text":
			for line := range strings.Lines(block[2]) {
				steps[last].rows = append(steps[last].rows, strings.Join(strings.Fields(line), " "))
			}
		}
	}
	return steps
}

func (s *site) follow(step guideStep) {
	s.Helper()
	path := filepath.Join(s.TempDir(), "orders.yaml")
	must(s, os.WriteFile(path, []byte("asyncapi: 3.1.0\nid: urn:acme:orders\ninfo: {title: Orders, version: 1.0.0}\n"+step.contract), 0o600))
	bundle, findings := contract.Compile(contract.Options{Path: path})
	if bundle == nil {
		s.Fatalf("%v in\n%s", findings, step.contract)
	}
	s.Definitions = plantest.Stored(s, bundle.Definitions)
	p, _ := s.plan()
	var rows []string
	for _, row := range p.Rows {
		if row.Verdict != verdict.InSync {
			rows = append(rows, strings.TrimSuffix(row.ID.String()+" "+string(row.Verdict)+": "+strings.Join(report.Guards(row), ", "), ": "))
		}
	}
	if slices.ContainsFunc(p.Rows, (*plan.Row).Unapprovable) && s.server().Before(topology.V2_12) {
		s.Skip("the guide says that this server refuses it")
	}
	// The guide shows the plans of a current server.
	if step.rows != nil && !s.server().Before(topology.V2_14) && !slices.Equal(rows, step.rows) {
		s.Fatalf("the plan is %q, and the guide says %q", rows, step.rows)
	}
	s.migrates = true
	s.approve().converge()
}

func TestTheMigrationsGuideCarriesEveryMessageAlong(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../templates/guides/migrations.md")
	must(t, err)
	// Each section with contracts ends with this consumer, and that many messages waiting for it.
	ends := map[string]struct {
		stream, consumer string
		waiting          int
	}{
		"Migrate a stream": {"ORDERS", "billing", 70},
		"Rename":           {"SALES", "billing", 70},
		"Split a stream":   {"REFUNDS", "refunds", 65},
	}
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		if len(guideSteps(section)) == 0 {
			continue
		}
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			s, steps, end := newSite(t), guideSteps(section), ends[title]
			s.follow(steps[0])
			s.fill(100, "orders.new", "orders.refunded")
			s.waitForPending("ORDERS")
			s.consume("ORDERS", "billing", 40, 40)
			for i, step := range steps[1:] {
				s.follow(step)
				s.fill(10, "orders.new", "orders.refunded")
				for _, o := range s.Definitions.Objects {
					if stream := o.Stream(); stream != nil && len(stream.Sources) > 0 {
						s.wantMessages(stream.Name, uint64(55+5*i))
					}
				}
			}
			testbroker.Eventually(t, "the successor's backlog", func() error {
				if got := s.broker.Must(t, "CONSUMER.INFO."+end.stream+"."+end.consumer, nil).Get("num_pending").Int(); int(got) != end.waiting {
					return fmt.Errorf("it is %d, want %d", got, end.waiting)
				}
				return nil
			})
			s.consume(end.stream, end.consumer, end.waiting, 0)
		})
	}
}
