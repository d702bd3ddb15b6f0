// Package provider is the Terraform glue: it decodes values, calls the core and encodes the result.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

var _ provider.ProviderWithFunctions = (*natsProvider)(nil)

type natsProvider struct{ version string }

// New returns the constructor of the provider.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &natsProvider{version: version} }
}

func (p *natsProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "natscontract", p.version
}

func (*natsProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = settingsSchema()
}

func (*natsProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	s := newSession(decodeSettings(ctx, req.Config, &resp.Diagnostics))
	resp.DataSourceData, resp.ResourceData = s, s
}

func (*natsProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{newTopologyResource}
}

func (*natsProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		newBundleDataSource, newStreamDataSource, newConsumerDataSource,
		newInspectionDataSource, newPermissionsDataSource, newGeneratedDataSource, newAccountsDataSource, newDeploymentDataSource,
	}
}

func (*natsProvider) Functions(context.Context) []func() function.Function { return subjectFunctions() }
