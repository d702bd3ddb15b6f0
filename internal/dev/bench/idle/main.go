// Command idle is a provider that does nothing. Planning its one data source and one resource is the
// least that a configuration shaped like ours can cost.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

func main() {
	options := providerserver.ServeOpts{Address: "registry.terraform.io/natscontract/idle"}
	if err := providerserver.Serve(context.Background(), func() provider.Provider { return idle{} }, options); err != nil {
		log.Fatal(err)
	}
}

type idle struct{}

func (idle) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "idle"
}

func (idle) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}

func (idle) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {}

func (idle) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return idleDataSource{} }}
}

func (idle) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return idleResource{} }}
}

type idleDataSource struct{}

func (idleDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "idle_nothing"
}

func (idleDataSource) Schema(context.Context, datasource.SchemaRequest, *datasource.SchemaResponse) {}

func (idleDataSource) Read(context.Context, datasource.ReadRequest, *datasource.ReadResponse) {}

type idleResource struct{}

func (idleResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "idle_nothing"
}

func (idleResource) Schema(context.Context, resource.SchemaRequest, *resource.SchemaResponse) {}

func (idleResource) Create(_ context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	resp.State.Raw = req.Plan.Raw
}

func (idleResource) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

func (idleResource) Update(context.Context, resource.UpdateRequest, *resource.UpdateResponse) {}

func (idleResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
