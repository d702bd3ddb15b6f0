package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/accounts"
)

var _ datasource.DataSourceWithConfigure = (*accountsDataSource)(nil)

func newAccountsDataSource() datasource.DataSource {
	return &accountsDataSource{dataSource{name: "accounts"}}
}

type accountsDataSource struct{ dataSource }

// accountsModel has no binding and no select: an account's exports follow from every other account's contracts.
type accountsModel struct {
	Path        types.String            `tfsdk:"path"`
	Documents   types.Map               `tfsdk:"documents"`
	LockSHA256  types.String            `tfsdk:"lock_sha256"`
	Environment types.String            `tfsdk:"environment"`
	Parameters  types.Map               `tfsdk:"parameters"`
	PublicKeys  map[string]string       `tfsdk:"public_keys"`
	Accounts    map[string]accountModel `tfsdk:"accounts"`
}

func (*accountsDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	text := func(description string) schema.Attribute {
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
	list := func(description string, attributes map[string]schema.Attribute) schema.Attribute {
		attributes["type"], attributes["reason"] = text("`stream` or `service`."), text("What in the contracts needs it.")
		return schema.ListNestedAttribute{Computed: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
	}
	attributes := bundleInputAttributes()
	delete(attributes, "binding")
	delete(attributes, "select")
	maps.Copy(attributes, map[string]schema.Attribute{
		"public_keys": schema.MapAttribute{Optional: true, ElementType: types.StringType, Validators: []validator.Map{mapvalidator.NoNullValues()},
			MarkdownDescription: "For operator mode: the public key of every account, by name."},
		"accounts": schema.MapNestedAttribute{Computed: true, MarkdownDescription: "Each account that a `deployment.account` names.",
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"public_key": text("Its entry of `public_keys`, or null."),
				"exports": list("What it must export.", map[string]schema.Attribute{
					"subject":       text("The subjects, in this account."),
					"response_type": text("`Singleton` or `Stream` for a service, and null for a stream."),
					"token_req":     schema.BoolAttribute{Computed: true, MarkdownDescription: "Always true: no export is public."},
					"accounts":      schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "Names of the accounts that may import it."},
				}),
				"imports": list("What it must import.", map[string]schema.Attribute{
					"account":       text("Name of the exporter."),
					"subject":       text("The subjects, in the exporter's account."),
					"local_subject": text("The subjects in this account, or null where they keep their names."),
				}),
				"jwt_json": text("Both lists as they stand under `nats` in the account's JWT, less each import's `token`. Without `public_keys`, imports give the exporter's name."),
				"config":   text("Both lists as text for the account's block in a server's configuration."),
			}}},
	})
	resp.Schema = schema.Schema{Attributes: attributes,
		MarkdownDescription: "The least exports and imports that the contracts need [between accounts](../guides/accounts.md). It opens no connection, and writes no account."}
}

func (d *accountsDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	var model accountsModel
	if diags.Append(req.Config.Get(ctx, &model)...); diags.HasError() {
		return
	}
	inputs := bundleInputs{
		Path: model.Path, Documents: model.Documents, LockSHA256: model.LockSHA256, Environment: model.Environment, Parameters: model.Parameters,
		Select: types.SetNull(types.StringType),
	}
	bundle := d.session.compileBundle(ctx, inputs, contract.Options{AnyBinding: true}, diags)
	if bundle == nil {
		return
	}
	derived, findings := accounts.Derive(bundle)
	at := path.Root("path")
	if model.Path.IsNull() {
		at = path.Root("documents")
	}
	if addFindings(diags, at, findings); diags.HasError() {
		return
	}
	if err := accounts.SetPublicKeys(derived, model.PublicKeys); err != nil {
		diags.AddAttributeError(path.Root("public_keys"), "Invalid public keys", err.Error())
		return
	}
	claims := accounts.JWTJSON(derived)
	model.Accounts = make(map[string]accountModel, len(derived))
	for _, a := range derived {
		value := newAccountModel(a)
		value.JWTJSON, value.Config = types.StringValue(claims[a.Name]), types.StringValue(accounts.Config(a))
		model.Accounts[a.Name] = value
	}
	diags.Append(resp.State.Set(ctx, &model)...)
}
