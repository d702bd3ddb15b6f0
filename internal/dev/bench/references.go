package main

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"text/template"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/bench/estate"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
)

// baseline returns a workspace with one built-in resource for each object of a shape, which no provider with
// a resource for each object can beat. They are separate blocks, which plan faster than a count.
// Their state is written here, because applying them takes quadratic time.
func (b *bench) baseline(shape estate.Shape) (*site, error) {
	var config strings.Builder
	resources := make([]string, shape.Objects())
	for i := range resources {
		name := fmt.Sprint("object", i)
		fmt.Fprintf(&config, "resource \"terraform_data\" %[1]q { input = %[1]q }\n", name)
		resources[i] = fmt.Sprintf(baselineResource, name)
	}
	baseline, err := b.newSite(nil, config.String())
	if err != nil {
		return nil, err
	}
	return baseline, baseline.Write(stateFile, `{"version": 4, "serial": 1, "lineage": "bench", "resources": [`+strings.Join(resources, ",")+`]}`)
}

// standardBaseline returns the baseline's plan of 2,000 objects, which several targets count in.
func (b *bench) standardBaseline() (job, error) {
	baseline, err := b.baseline(b.scaled(standard))
	return baseline.plan("the baseline's 2,000"), err
}

const baselineResource = `{
  "mode": "managed", "type": "terraform_data", "name": %[1]q, "provider": "provider[\"terraform.io/builtin/terraform\"]",
  "instances": [{"schema_version": 0, "attributes": {
    "id": %[1]q, "input": {"value": %[1]q, "type": "string"}, "output": {"value": %[1]q, "type": "string"}, "triggers_replace": null
  }}]
}`

// idle returns an applied workspace of a provider that does nothing.
func (b *bench) idle(ctx context.Context) (*site, error) {
	binary, err := tfcli.Build(ctx, "./internal/dev/bench/idle", "idle-provider")
	if err != nil {
		return nil, err
	}
	s, err := b.newSite(map[string]string{"natscontract/idle": binary}, `
terraform {
  required_providers {
    idle = { source = "natscontract/idle" }
  }
}
data "idle_nothing" "a" {}
resource "idle_nothing" "a" { depends_on = [data.idle_nothing.a] }
`)
	if err != nil {
		return nil, err
	}
	_, err = s.firstApply("setup").run(ctx, false)
	return s, err
}

//go:embed peer.tf.tmpl
var peerTemplate string

// peerOf returns a workspace that declares the topology of s to the nats-io/jetstream provider.
func (b *bench) peerOf(s *site) (*site, error) {
	layout, err := template.New("peer").Parse(peerTemplate)
	if err != nil {
		return nil, err
	}
	var config strings.Builder
	if err := layout.Execute(&config, s.estate.Streams()); err != nil {
		return nil, err
	}
	peer, err := b.newSite(map[string]string{"nats-io/jetstream": b.peer}, config.String())
	if err != nil {
		return nil, err
	}
	peer.shape, peer.estate = s.shape, s.estate
	return peer, nil
}

// listEverything sends the LIST requests that reading a whole account takes, and does nothing with the replies.
func listEverything(ctx context.Context, url string) error {
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	var streams []gjson.Result
	if err := listPages(ctx, conn, "STREAM.LIST", func(page []byte) {
		streams = append(streams, gjson.GetBytes(page, "streams.#.config.name").Array()...)
	}); err != nil {
		return err
	}
	var requests errgroup.Group
	requests.SetLimit(32)
	for _, name := range streams {
		requests.Go(func() error { return listPages(ctx, conn, "CONSUMER.LIST."+name.Str, func([]byte) {}) })
	}
	return requests.Wait()
}

func listPages(ctx context.Context, conn *nats.Conn, api string, visit func(page []byte)) error {
	for offset, total := int64(0), int64(1); offset < total; {
		reply, err := conn.RequestWithContext(ctx, "$JS.API."+api, fmt.Appendf(nil, `{"offset": %d}`, offset))
		if err != nil {
			return fmt.Errorf("%s: %w", api, err)
		}
		limit := gjson.GetBytes(reply.Data, "limit").Int()
		if limit == 0 {
			return fmt.Errorf("%s: %s", api, reply.Data)
		}
		visit(reply.Data)
		offset, total = offset+limit, gjson.GetBytes(reply.Data, "total").Int()
	}
	return nil
}
