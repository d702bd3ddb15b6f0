package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func TestTheRulesAndTheFieldTableAgree(t *testing.T) {
	t.Parallel()
	wantAgreement(t, topology.StreamTable, streamRules)
	wantAgreement(t, topology.ConsumerTable, consumerRules)
}

func wantAgreement[C any](t *testing.T, table *topology.Table, rules []rule[C]) {
	t.Helper()
	for _, f := range table.Fields {
		if f.Effect == "" {
			t.Errorf("%s has no effect", f.Name)
		}
		if f.Effect == topology.Judged && !slices.ContainsFunc(rules, func(r rule[C]) bool { return r.field == f.Name }) {
			t.Errorf("%s has no rule", f.Name)
		}
	}
	for _, r := range rules {
		switch f := table.Field(r.field); {
		case f == nil:
			t.Errorf("a rule names %s, which is no field", r.field)
		case f.Effect == topology.OneWay && r.guard.Kind == OneWay:
		case f.Effect != topology.Judged:
			t.Errorf("%s has a rule, and is documented as %q", f.Name, f.Effect)
		case r.guard.Kind != "" && !strings.Contains(f.Change, "`"+string(r.guard.Kind)+"`"):
			t.Errorf("the text for %s does not name the guard %s", f.Name, r.guard.Kind)
		case r.refuse == verdict.MigrationRequired && !strings.Contains(f.Change, "migration"), r.refuse == verdict.Blocked && !strings.Contains(strings.ToLower(f.Change), "blocked"):
			t.Errorf("the text for %s does not say that a change can be %s", f.Name, r.refuse)
		}
	}
}
