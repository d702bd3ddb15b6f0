package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Server returns the provider as Terraform talks to it.
func Server(version string) tfprotov6.ProviderServer {
	return server{providerserver.NewProtocol6(New(version)())()}
}

type server struct{ tfprotov6.ProviderServer }

// UpgradeResourceState drops the last plan's work from the state as it is opened, so that the next plan shows only its
// own. Terraform calls this before every refresh, and unlike a refresh it does not count as drift. The framework has no
// hook for it while the schema's version stays the same.
func (s server) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	if req.RawState == nil || !gjson.ValidBytes(req.RawState.JSON) {
		return s.ProviderServer.UpgradeResourceState(ctx, req)
	}
	var definitions, declared string
	rest := []byte(`{"rows":{},"refused":{},"adopted":{}`)
	gjson.ParseBytes(req.RawState.JSON).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "rows", "refused", "adopted":
		case "definitions":
			definitions = value.Str
		case "declared":
			declared = value.Str
		default:
			rest = fmt.Appendf(rest, ",%s:%s", name.Raw, value.Raw)
		}
		return true
	})
	// The first release had no such attribute. A refresh reports definitions that cannot be read.
	if declared == "" {
		if decoded, err := topology.DecodeDefinitions(definitions); err == nil {
			declared = report.Declared(decoded, nil, report.NamesOnly)
		}
	}
	// The two long strings go around the framework, which would parse each three times.
	rest = append(rest, '}')
	req.RawState.JSON = rest
	resp, err := s.ProviderServer.UpgradeResourceState(ctx, req)
	if err == nil && resp.UpgradedState != nil {
		*resp.UpgradedState, err = withTexts(ctx, resp.UpgradedState, map[string]string{"definitions": definitions, "declared": declared})
	}
	return resp, err
}

// withTexts sets attributes of a topology's state.
func withTexts(ctx context.Context, encoded *tfprotov6.DynamicValue, texts map[string]string) (tfprotov6.DynamicValue, error) {
	var described resource.SchemaResponse
	newTopologyResource().Schema(ctx, resource.SchemaRequest{}, &described)
	typ := described.Schema.Type().TerraformType(ctx)
	state, err := encoded.Unmarshal(typ)
	var attributes map[string]tftypes.Value
	if err = errors.Join(err, state.As(&attributes)); err != nil {
		return *encoded, err
	}
	for name, text := range texts {
		attributes[name] = wireText(text)
	}
	return tfprotov6.NewDynamicValue(typ, tftypes.NewValue(typ, attributes))
}

// largeStateKey is the context's key of a *tftypes.Value, in which a data source may leave its state.
type largeStateKey struct{}

// ReadDataSource encodes a large state itself. The framework would copy, convert and compare it first, which
// takes four times as long.
func (s server) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	var state tftypes.Value
	resp, err := s.ProviderServer.ReadDataSource(context.WithValue(ctx, largeStateKey{}, &state), req)
	if err != nil || state.Type() == nil {
		return resp, err
	}
	encoded, err := tfprotov6.NewDynamicValue(state.Type(), state)
	resp.State = &encoded
	return resp, err
}

// setLargeState sets a data source's state past the framework.
func setLargeState(ctx context.Context, state tftypes.Value) {
	*ctx.Value(largeStateKey{}).(*tftypes.Value) = state
}
