package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// session is what the resources and data sources of one configured provider share.
type session struct {
	settings    settings
	definitions memo[string, *topology.Definitions]
}

// decodeDefinitions reads the definitions attribute, once however many blocks are given the same value.
func (s *session) decodeDefinitions(encoded string, diags *diag.Diagnostics) *topology.Definitions {
	definitions, err := s.definitions.get(encoded, func() (*topology.Definitions, error) { return topology.DecodeDefinitions(encoded) })
	if err != nil {
		diags.AddAttributeError(path.Root("definitions"), "Unreadable definitions",
			"The value cannot be read: "+err.Error()+". Pass the definitions attribute of a natscontract_bundle data source, unchanged.")
	}
	return definitions
}
