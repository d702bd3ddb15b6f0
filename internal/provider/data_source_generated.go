package provider

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/library"
)

var _ datasource.DataSourceWithConfigure = (*generatedDataSource)(nil)

func newGeneratedDataSource() datasource.DataSource {
	return &generatedDataSource{dataSource{name: "generated"}}
}

type generatedDataSource struct{ dataSource }

type generatedModel struct {
	bundleInputs
	Target         types.String `tfsdk:"target"`
	Inspection     types.String `tfsdk:"inspection"`
	Deployment     types.String `tfsdk:"deployment"`
	PackageName    types.String `tfsdk:"package_name"`
	PackageVersion types.String `tfsdk:"package_version"`
	Digest         types.String `tfsdk:"digest"`
	Files          types.Map    `tfsdk:"files"`
}

func (*generatedDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := bundleInputAttributes()
	maps.Copy(attributes, map[string]schema.Attribute{
		"target": schema.StringAttribute{Required: true, MarkdownDescription: "One of `" + strings.Join(generate.Targets(), "`, `") + "`.",
			Validators: []validator.String{stringvalidator.OneOf(generate.Targets()...)}},
		"inspection":      schema.StringAttribute{Optional: true, MarkdownDescription: "The `json` of a `natscontract_inspection`, for the catalog to overlay."},
		"deployment":      schema.StringAttribute{Optional: true, MarkdownDescription: "The `json` of a `natscontract_deployment`, for a page of the catalog."},
		"package_name":    schema.StringAttribute{Optional: true, MarkdownDescription: "Name of the library's package; `" + library.DefaultName + "` by default."},
		"package_version": schema.StringAttribute{Optional: true, MarkdownDescription: "Version of the library's package; `" + library.DefaultVersion + "` by default."},
		"digest":          schema.StringAttribute{Computed: true, MarkdownDescription: "The bundle's digest, which the files carry."},
		"files":           schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "Each file's content, by relative path."},
	})
	resp.Schema = schema.Schema{Attributes: attributes,
		MarkdownDescription: "Returns the files of a catalog, a subject library, an xRegistry document or accounts, exactly as the `generate` command writes them. It opens no connection and writes nothing."}
}

func (d *generatedDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	var model generatedModel
	if diags.Append(req.Config.Get(ctx, &model)...); diags.HasError() {
		return
	}
	bundle := d.session.compileBundle(ctx, model.bundleInputs, contract.Options{AnyBinding: true}, diags)
	if bundle == nil {
		return
	}
	request := generate.Request{
		Target:  generate.Target(model.Target.ValueString()),
		Package: library.Package{Name: model.PackageName.ValueString(), Version: model.PackageVersion.ValueString()},
	}
	if !model.Inspection.IsNull() {
		request.Inspection = []byte(model.Inspection.ValueString())
	}
	if !model.Deployment.IsNull() {
		request.Deployment = []byte(model.Deployment.ValueString())
	}
	output, err := generate.Generate(bundle, request)
	if err != nil {
		diags.AddError("Nothing was generated", err.Error())
		return
	}
	files, problems := types.MapValueFrom(ctx, types.StringType, output.Files)
	model.Files, model.Digest = files, types.StringValue(bundle.Digest)
	diags.Append(problems...)
	diags.Append(resp.State.Set(ctx, &model)...)
}
