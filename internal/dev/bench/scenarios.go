package main

import (
	"context"
	"fmt"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/bench/estate"
)

type scenario struct {
	name, summary string
	run           func(context.Context, *bench) error
}

var (
	tiny     = estate.Shape{Streams: 10, Consumers: 2}
	medium   = estate.Shape{Streams: 100, Consumers: 3}
	standard = estate.Shape{Streams: 500, Consumers: 3}
	seeded   = estate.Shape{Streams: 1, Keys: 1024}
	huge     = estate.Shape{Streams: 5000, Consumers: 3}
)

var scenarios = []scenario{
	{"30", "30 objects: plan, beside a provider that does nothing", smallPlan},
	{"400", "400 objects: plan and one-field apply", applyAndPlan(medium)},
	{"2000", "500 streams with 3 consumers each: plan, one-field apply and 5% drift", mainTargets},
	{"first-apply", "30, 400 and 2,000 objects: first apply, and the peer if one is given", firstApplies},
	{"latency", "2,000 objects: plan with 50 ms of round trip", latency},
	{"20000", "20,000 objects: plan and first apply, beside 2,000", scaling},
	{"200-contracts", "2,000 objects in 200 contracts", applyAndPlan(estate.Shape{Streams: 500, Consumers: 3, Contracts: 200})},
	{"wide", "one stream with 1,000 consumers", applyAndPlan(estate.Shape{Streams: 1, Consumers: 1000})},
	{"cluster", "400 objects with three replicas on three servers", applyAndPlan(estate.Shape{Streams: 100, Consumers: 3, Replicas: 3})},
	{"seeds", "1,024 seeded keys", applyAndPlan(seeded)},
	{"seed-cost", "1,024 seeded keys: plan, beside the same topology without them", seedCost},
	{"no-details", "2,000 objects with details = false: plan and state", noDetails},
	{"20000-brief", "20,000 objects with details = false: plan and memory", hugeWithNoDetails},
	{"selections", "50 selections of a 400-object bundle, each with its topology", selections},
	{"approvals", "1,500 guarded streams: plan with their approvals, beside none", approvals},
	{"tenants", "200 tenants of one contract, beside 50", tenants},
	{"shared", "50 data sources, over one bundle", shared},
	{"data-sources", "each data source, on 30 and 2,000 objects", dataSources},
	{"functions", "each function, called once and 1,000 times", functions},
	{"commands", "each command, on 30 and 2,000 objects", commands},
}

// onRequest holds the scenarios that run only when they are named.
var onRequest = []scenario{
	{"migration", "a relay under traffic, beside the nats CLI if one is given", migration},
}

// applyAndPlan measures what a team does with a topology of one shape. No target speaks of these.
func applyAndPlan(shape estate.Shape) func(context.Context, *bench) error {
	return func(ctx context.Context, b *bench) error {
		s, err := b.offline(shape, bundleBlock+topologyBlock)
		if err != nil {
			return err
		}
		if _, err := b.measure(ctx, s.firstApply("first apply")); err != nil {
			return err
		}
		if _, err := b.besideBaseline(ctx, s.plan("no-change plan")); err != nil {
			return err
		}
		_, err = b.measure(ctx, s.oneFieldApply())
		return err
	}
}

// besideBaseline measures a plan, the baseline's plan of as many objects, and any others.
func (b *bench) besideBaseline(ctx context.Context, plan job, others ...job) ([]*measurement, error) {
	baseline, err := b.baseline(plan.site.shape)
	if err != nil {
		return nil, err
	}
	return b.measure(ctx, append([]job{plan, baseline.plan("the baseline")}, others...)...)
}

func smallPlan(ctx context.Context, b *bench) error {
	s, err := b.applied(ctx, tiny)
	if err != nil {
		return err
	}
	idle, err := b.idle(ctx)
	if err != nil {
		return err
	}
	m, err := b.besideBaseline(ctx, s.plan("no-change plan"), idle.plan("a provider that does nothing"))
	if err != nil {
		return err
	}
	b.atMost("30 objects: plan, beyond a provider that does nothing", m[0].excess(m[2]), 0.1, "%.3f s")
	return nil
}

func mainTargets(ctx context.Context, b *bench) error {
	s, err := b.applied(ctx, standard)
	if err != nil {
		return err
	}
	plan, err := b.besideBaseline(ctx, s.plan("no-change plan"))
	if err != nil {
		return err
	}
	b.atMost("2,000 objects: no-change plan, over the baseline's", plan[0].ratio(plan[1]), 0.35, "%.2f")
	b.atMost("2,000 objects: connections of a no-change plan", float64(plan[0].connections), 1, "%.0f")
	b.atMost("2,000 objects: requests of a no-change plan", float64(plan[0].requests), 520, "%.0f")

	apply, err := b.measure(ctx, s.oneFieldApply(), s.plan("a no-change plan"))
	if err != nil {
		return err
	}
	if apply[0].writes != 1 {
		return fmt.Errorf("a one-field apply sent %d writes", apply[0].writes)
	}
	b.atMost("2,000 objects: one-field apply, in no-change plans", apply[0].ratio(apply[1]), 2.5, "%.2f")

	if err := s.drift(); err != nil {
		return err
	}
	drifted := s.plan("plan with 5% drift")
	drifted.exit, drifted.want = 2, "1 to change"
	drift, err := b.besideBaseline(ctx, drifted)
	if err != nil {
		return err
	}
	b.atMost("2,000 objects: plan with 5% drift, over the baseline's", drift[0].ratio(drift[1]), 1, "%.2f")
	b.atMost("2,000 objects: provider's peak memory in those three", peak(max(plan[0].memory.Provider, apply[0].memory.Provider, drift[0].memory.Provider)), 150, "%.0f MiB")
	b.atMost("2,000 objects: state file", float64(max(plan[0].stateSize, apply[0].stateSize))/megabyte, 2, "%.2f MB")
	return nil
}

func firstApplies(ctx context.Context, b *bench) error {
	for _, shape := range []estate.Shape{tiny, medium, standard} {
		apply, plan, err := b.firstApplyOf(ctx, shape)
		if err != nil {
			return err
		}
		if shape == standard {
			b.atMost("2,000 objects: first apply, over the baseline's", apply[0].ratio(apply[1]), 0.03, "%.3f")
			b.atMost("2,000 objects: provider's peak memory in a first apply", peak(apply[0].memory.Provider), 150, "%.0f MiB")
			if b.peer != "" {
				b.atMost("2,000 objects: first apply, over the peer's", apply[0].ratio(apply[2]), 1.0/25, "%.3f")
				b.atMost("2,000 objects: no-change plan, over the peer's", plan[0].ratio(plan[1]), 1.0/15, "%.3f")
			}
		}
		b.closeSites()
	}
	return nil
}

// firstApplyOf also compares plans when there is a peer, since the peer's objects take minutes to create.
func (b *bench) firstApplyOf(ctx context.Context, shape estate.Shape) (apply, plan []*measurement, err error) {
	s, err := b.offline(shape, bundleBlock+topologyBlock)
	if err != nil {
		return nil, nil, err
	}
	baseline, err := b.baseline(s.shape)
	if err != nil {
		return nil, nil, err
	}
	slowly := func(j job) job {
		j.slow = shape != tiny
		return j
	}
	jobs := []job{s.firstApply(s.sized("first apply")), slowly(baseline.firstApply("the baseline"))}
	if b.peer == "" {
		apply, err = b.measure(ctx, jobs...)
		return apply, nil, err
	}
	peer, err := b.peerOf(s)
	if err != nil {
		return nil, nil, err
	}
	if apply, err = b.measure(ctx, append(jobs, slowly(peer.firstApply("the peer")))...); err != nil {
		return nil, nil, err
	}
	// Whether the peer's plan comes out empty is the peer's affair.
	plan, err = b.measure(ctx, s.plan(s.sized("no-change plan")), job{name: "the peer", site: peer, args: []string{"plan"}})
	return apply, plan, err
}

func (s *site) sized(name string) string {
	return fmt.Sprintf("%s, %d objects", name, s.shape.Objects())
}

func latency(ctx context.Context, b *bench) error {
	s, err := b.applied(ctx, standard)
	if err != nil {
		return err
	}
	far, near := s.plan("no-change plan, 50 ms round trip"), s.plan("the same proxy with no delay")
	far.tapped, near.tapped, far.roundTrip = true, true, 50*time.Millisecond
	m, err := b.measure(ctx, far, near)
	if err != nil {
		return err
	}
	b.atMost("2,000 objects: what 50 ms of round trip adds to a plan", m[0].excess(m[1]), 1.5, "%.2f s")
	return nil
}

func seedCost(ctx context.Context, b *bench) error {
	with, err := b.applied(ctx, seeded)
	if err != nil {
		return err
	}
	without, err := b.applied(ctx, estate.Shape{Streams: seeded.Streams})
	if err != nil {
		return err
	}
	m, err := b.measure(ctx, with.plan("no-change plan"), without.plan("no keys"))
	if err != nil {
		return err
	}
	b.atMost("what 1,024 seeded keys add to a plan", m[0].excess(m[1]), 0.3, "%.2f s")
	return nil
}

func scaling(ctx context.Context, b *bench) error {
	large, err := b.offline(huge, bundleBlock+topologyBlock)
	if err != nil {
		return err
	}
	small, err := b.offline(standard, bundleBlock+topologyBlock)
	if err != nil {
		return err
	}
	for _, run := range []struct {
		name string
		job  func(*site, string) job
	}{{"first apply", (*site).firstApply}, {"no-change plan", (*site).plan}} {
		m, err := b.measure(ctx, run.job(large, large.sized(run.name)), run.job(small, small.sized(run.name)))
		if err != nil {
			return err
		}
		name := "20,000 objects over 2,000: " + run.name
		b.atMost(name+", time", m[0].ratio(m[1]), 12, "%.1f")
		b.atMost(name+", provider's peak memory", peak(m[0].memory.Provider)/peak(m[1].memory.Provider), 12, "%.1f")
		b.atMost(name+", CLI's peak memory", peak(m[0].memory.CLI)/peak(m[1].memory.CLI), 12, "%.1f")
	}
	return nil
}

// shared sets 50 users of one bundle beside one. Compiling for each would show in the ratio and the CPU time.
func shared(ctx context.Context, b *bench) error {
	one, err := b.applied(ctx, fiftyTeams)
	if err != nil {
		return err
	}
	inspections, err := b.besideOne(ctx, one, "50 inspections", eachSelection(one, `data "natscontract_inspection"`), bundleBlock+inspectionBlock)
	if err != nil {
		return err
	}
	b.atMost("50 data sources over one bundle: connections", float64(inspections[0].connections), 1, "%.0f")

	_, err = b.besideOne(ctx, one, "50 stream data sources", bundleBlock+streamBlock(one, 50), bundleBlock+streamBlock(one, 1))
	return err
}

func (b *bench) besideOne(ctx context.Context, s *site, name, manyConfig, oneConfig string) ([]*measurement, error) {
	many, err := b.beside(s, manyConfig)
	if err != nil {
		return nil, err
	}
	one, err := b.beside(s, oneConfig)
	if err != nil {
		return nil, err
	}
	return b.measure(ctx, many.plan(name), one.plan("one"))
}
