package provider

import (
	"context"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/tidwall/gjson"
	"github.com/vmihailenco/msgpack/v5"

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
		resp.UpgradedState, err = withAttributes(resp.UpgradedState, wireObject{"definitions": wireText(definitions), "declared": wireText(declared)})
	}
	return resp, err
}

// wireObject is an object or map on its way to MessagePack, in which Terraform takes values.
type wireObject = map[string]any

// wireText returns null for empty text.
func wireText(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// withAttributes sets some attributes of an encoded object.
func withAttributes(object *tfprotov6.DynamicValue, attributes wireObject) (*tfprotov6.DynamicValue, error) {
	var others map[string]msgpack.RawMessage
	if err := msgpack.Unmarshal(object.MsgPack, &others); err != nil {
		return nil, err
	}
	all := wireObject{}
	for name, value := range others {
		if all[name] = nil; len(value) > 0 { // A null is decoded as nothing.
			all[name] = value
		}
	}
	maps.Copy(all, attributes)
	encoded, err := msgpack.Marshal(all)
	return &tfprotov6.DynamicValue{MsgPack: encoded}, err
}

// largeStateKey is the context's key of a *wireObject, in which a data source may leave its outputs.
type largeStateKey struct{}

// ReadDataSource encodes large outputs itself. The framework would copy, convert and compare them first, which
// takes many times as long.
func (s server) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	var outputs wireObject
	resp, err := s.ProviderServer.ReadDataSource(context.WithValue(ctx, largeStateKey{}, &outputs), req)
	if err == nil && outputs != nil {
		resp.State, err = withAttributes(resp.State, outputs)
	}
	return resp, err
}

// setLargeOutputs sets a data source's outputs past the framework.
func setLargeOutputs(ctx context.Context, outputs wireObject) {
	*ctx.Value(largeStateKey{}).(*wireObject) = outputs
}
