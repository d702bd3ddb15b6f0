package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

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
	if req.RawState != nil && gjson.ValidBytes(req.RawState.JSON) {
		state := req.RawState.JSON
		for _, name := range []string{"rows", "refused", "adopted"} {
			state, _ = sjson.SetRawBytes(state, name, []byte("{}")) // The path is a plain name.
		}
		if gjson.GetBytes(state, "declared").Type == gjson.Null {
			// A refresh reports definitions that cannot be read.
			if definitions, err := topology.DecodeDefinitions(gjson.GetBytes(state, "definitions").Str); err == nil {
				state, _ = sjson.SetBytes(state, "declared", report.Declared(definitions, nil, report.NamesOnly))
			}
		}
		req.RawState.JSON = state
	}
	return s.ProviderServer.UpgradeResourceState(ctx, req)
}
