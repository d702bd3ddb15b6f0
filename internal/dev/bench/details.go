package main

import (
	"context"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/bench/estate"
)

// briefBundleBlock is bundleBlock without its maps.
const briefBundleBlock = `data "natscontract_bundle" "all" {
  path    = "${path.module}/contracts"
  details = false
}
`

// briefPlan measures the plan of a shape with details = false, beside the baseline's plan of 2,000 objects.
func (b *bench) briefPlan(ctx context.Context, shape estate.Shape) (plan, baseline *measurement, err error) {
	s, err := b.appliedWith(ctx, shape, briefBundleBlock+topologyBlock)
	if err != nil {
		return nil, nil, err
	}
	if _, err := b.measure(ctx, s.plan(s.sized("plan after the first apply"))); err != nil {
		return nil, nil, err
	}
	// Terraform keeps an apply's rows in state until the next, and only the first has a row for every object.
	if _, err := s.oneFieldApply().run(ctx, false); err != nil {
		return nil, nil, err
	}
	reference, err := b.standardBaseline()
	if err != nil {
		return nil, nil, err
	}
	m, err := b.measure(ctx, s.plan(s.sized("no-change plan")), reference)
	if err != nil {
		return nil, nil, err
	}
	return m[0], m[1], nil
}

func noDetails(ctx context.Context, b *bench) error {
	plan, baseline, err := b.briefPlan(ctx, standard)
	if err != nil {
		return err
	}
	b.atMost("2,000 objects, no details: plan, over the baseline's", plan.ratio(baseline), 0.22, "%.2f")
	b.atMost("2,000 objects, no details: state file", float64(plan.stateSize)/megabyte, 0.5, "%.2f MB")
	return nil
}

func hugeWithNoDetails(ctx context.Context, b *bench) error {
	plan, baseline, err := b.briefPlan(ctx, huge)
	if err != nil {
		return err
	}
	b.atMost("20,000 objects, no details: plan, over the baseline's 2,000", plan.ratio(baseline), 1.5, "%.2f")
	b.atMost("20,000 objects, no details: provider's peak memory", peak(plan.memory.Provider), 200, "%.0f MiB")
	return nil
}
