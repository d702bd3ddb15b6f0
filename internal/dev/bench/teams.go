package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/bench/estate"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
)

// This file has the scenarios of a configuration that many teams or tenants share.

const selectionsBlock = `
data "natscontract_bundle" "team" {
  count   = %d
  path    = "${path.module}/contracts"
  select  = [format("urn:bench:team%%03d", count.index)]
  details = false
}
`

// eachSelection returns a block of a kind, such as a topology, for each of a site's contracts.
func eachSelection(s *site, block string) string {
	return fmt.Sprintf(selectionsBlock, s.shape.Contracts) + block + ` "team" {
  count       = length(data.natscontract_bundle.team)
  definitions = data.natscontract_bundle.team[count.index].definitions
}
`
}

var fiftyTeams = estate.Shape{Streams: medium.Streams, Consumers: medium.Consumers, Contracts: 50}

func selections(ctx context.Context, b *bench) error {
	one, err := b.offline(fiftyTeams, briefBundleBlock+topologyBlock)
	if err != nil {
		return err
	}
	many, err := b.offline(fiftyTeams, eachSelection(one, `resource "natscontract_topology"`))
	if err != nil {
		return err
	}
	if _, err := b.measure(ctx, many.firstApply("first apply of 50 selections"), one.firstApply("one resource")); err != nil {
		return err
	}
	baseline, err := b.standardBaseline()
	if err != nil {
		return err
	}
	m, err := b.besideBaseline(ctx, many.plan("no-change plan of 50 selections"), baseline, one.plan("one resource"))
	if err != nil {
		return err
	}
	b.atMost("50 selections of 400 objects: plan, over the baseline's 2,000", m[0].ratio(m[2]), 1, "%.2f")
	b.atMost("50 selections of 400 objects: connections", float64(m[0].connections), 1, "%.0f")
	return nil
}

var approvalToken = regexp.MustCompile(`stream/[\w-]+@[0-9a-f]{12}`)

// approvals plans one guarded edit of each stream, with and without the tokens that approve them.
func approvals(ctx context.Context, b *bench) error {
	with, err := b.applied(ctx, estate.Shape{Streams: 1500})
	if err != nil {
		return err
	}
	for _, stream := range with.estate.Streams() {
		stream.MaxAge /= 2
	}
	without, err := b.beside(with, bundleBlock+topologyBlock)
	if err != nil {
		return err
	}
	without.estate = with.estate
	state, err := os.ReadFile(with.Path(stateFile))
	if err != nil {
		return err
	}
	if err := errors.Join(with.writeContracts(), without.writeContracts(), without.Write(stateFile, string(state))); err != nil {
		return err
	}
	plan := func(s *site, name string) job {
		return job{name: name, site: s, args: []string{"plan"}, want: "1 to change"}
	}
	asked, err := plan(without, "setup").run(ctx, false)
	if err != nil {
		return err
	}
	tokens := slices.Compact(slices.Sorted(slices.Values(approvalToken.FindAllString(asked.Stdout, -1))))
	if len(tokens) != with.shape.Streams {
		return fmt.Errorf("the plan of %d guarded streams shows %d tokens", with.shape.Streams, len(tokens))
	}
	approved := strings.NewReplacer("{ ", "{\n", " }", "\napprovals = {\n\""+strings.Join(tokens, "\" = 0\n\"")+"\" = 0\n}\n}").Replace(topologyBlock)
	if err := with.Write("main.tf", tfcli.Requirements+bundleBlock+approved); err != nil {
		return err
	}
	m, err := b.measure(ctx, plan(with, "plan with 1,500 approvals"), plan(without, "the same plan with none"))
	if err != nil {
		return err
	}
	b.atMost("plan with 1,500 approvals, over one with none", m[0].ratio(m[1]), 1.5, "%.2f")
	return nil
}

const tenantContract = `asyncapi: 3.1.0
id: urn:bench:tenant
info: {title: Tenant, version: 1.0.0}
x-nats-contract:
  version: natscontract/v1
  streams:
    messages: {config: {name: 'MESSAGES_{tenant}', subjects: ['{tenant}.messages.>'], max_age: 30d}}
    control: {config: {name: 'CONTROL_{tenant}', subjects: ['{tenant}.control.>'], retention: workqueue}}
  consumers:
    delivery: {stream: messages}
    controller: {stream: control}
  buckets:
    settings: {config: {bucket: 'settings_{tenant}'}, seeds: {defaults: {fill: {replay: true}}}}
`

const tenantsBlock = `
data "natscontract_bundle" "tenant" {
  count      = %d
  path       = "${path.module}/tenant.yaml"
  parameters = { tenant = "t${count.index}" }
  details    = false
}
resource "natscontract_topology" "tenant" {
  count       = length(data.natscontract_bundle.tenant)
  definitions = data.natscontract_bundle.tenant[count.index].definitions
}
`

// tenants gives each tenant a bundle and a topology of six objects.
func tenants(ctx context.Context, b *bench) error {
	var applies, plans []job
	for _, count := range []int{200, 50} {
		if b.small {
			count /= 50
		}
		s, err := b.offline(estate.Shape{}, fmt.Sprintf(tenantsBlock, count))
		if err != nil {
			return err
		}
		if err := s.Write("tenant.yaml", tenantContract); err != nil {
			return err
		}
		apply := s.firstApply(fmt.Sprintf("first apply, %d tenants", count))
		apply.slow = true
		applies, plans = append(applies, apply), append(plans, s.plan(fmt.Sprintf("no-change plan, %d tenants", count)))
	}
	if _, err := b.measure(ctx, applies...); err != nil {
		return err
	}
	_, err := b.measure(ctx, plans...)
	return err
}
