package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var _ datasource.DataSourceWithConfigure = (*permissionsDataSource)(nil)

func newPermissionsDataSource() datasource.DataSource {
	return &permissionsDataSource{dataSource{name: "permissions"}}
}

type permissionsDataSource struct{ dataSource }

const (
	roleApplication = "application"
	rolePlan        = "plan"
	roleApply       = "apply"
	roleDeployment  = "deployment"
)

type permissionsModel struct {
	bundleInputs
	Role         types.String `tfsdk:"role"`
	Contract     types.String `tfsdk:"contract"`
	Publisher    types.String `tfsdk:"publisher"`
	Domain       types.String `tfsdk:"domain"`
	APIPrefix    types.String `tfsdk:"api_prefix"`
	InboxPrefix  types.String `tfsdk:"inbox_prefix"`
	ViaLeaf      types.Bool   `tfsdk:"via_leaf"`
	AccountWide  types.Bool   `tfsdk:"account_wide"`
	Retire       types.Set    `tfsdk:"retire"`
	Migrate      types.Map    `tfsdk:"migrate"`
	ForceDestroy types.Bool   `tfsdk:"force_destroy"`
	ReadMessages types.Bool   `tfsdk:"read_messages"`

	Publish        []string   `tfsdk:"publish"`
	Subscribe      []string   `tfsdk:"subscribe"`
	SubscribeDeny  []string   `tfsdk:"subscribe_deny"`
	AllowResponses types.Bool `tfsdk:"allow_responses"`
	Notes          []string   `tfsdk:"notes"`
}

func (*permissionsDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	text := func(description string, validators ...validator.String) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: validators}
	}
	flag := func(description string) schema.Attribute {
		return schema.BoolAttribute{Optional: true, MarkdownDescription: description}
	}
	list := func(description string) schema.Attribute {
		return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	attributes := bundleInputAttributes()
	maps.Copy(attributes, map[string]schema.Attribute{
		"path": text("A folder of contracts, or one contract's file. Give this or `documents`, unless `account_wide` is set or the role is `deployment`.",
			stringvalidator.ConflictsWith(path.MatchRoot("documents"))),
		"role": text("`application` (the default) for the user of one contract's application; `plan` or `apply` for a user of this provider; "+
			"`deployment` for the system-account user of `natscontract_deployment`.",
			stringvalidator.OneOf(roleApplication, rolePlan, roleApply, roleDeployment)),
		"contract":     text("For `application`: the id of its contract. Needed where several are selected."),
		"publisher":    text("For `application`: this user's value for a parameter that a channel's `publisherIdentity` names. Needed to send on such a channel."),
		"domain":       text("The JetStream domain that the user names. Requests are allowed both under it and under `$JS.API`, as the domain's own servers check the latter."),
		"api_prefix":   text("The JetStream API prefix that the user names. Requests are allowed only under it."),
		"inbox_prefix": text("The user's inbox prefix; `_INBOX` by default. Users that share one can read each other's replies and pulled messages."),
		"via_leaf":     flag("For `plan` and `apply`: the user connects to a leaf node that has no JetStream, and names no `domain`. It may then ask about any stream of the account."),
		"account_wide": flag("For `plan` and `apply`: cover every stream and consumer of the account, with short lists that do not depend on the contracts."),
		"retire": schema.SetAttribute{
			Optional: true, ElementType: types.StringType, Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(validID{})},
			MarkdownDescription: "For `plan` and `apply`: the topology's `retire`. `plan` may read these objects, and `apply` delete them.",
		},
		"migrate": schema.MapAttribute{
			Optional: true, ElementType: types.NumberType, Validators: []validator.Map{mapvalidator.KeysAre(validID{orToken: true})},
			MarkdownDescription: "For `plan` and `apply`: the topology's `migrate`; a key may also be an id alone. `plan` may see how far these migrations have come. " +
				"`apply` may carry them out, and so read and delete their messages.",
		},
		"force_destroy": flag("For `plan` and `apply`: the topology's `force_destroy`. `apply` may then delete every object that it owns."),
		"read_messages": flag("For `plan` and `apply`: allow reading stored messages, so that the loss under a lower `max_age` or `max_bytes` is exact, or a bound with an estimate."),

		"publish":         list("Subjects to allow publishing to. Never empty, since an empty allow list allows everything: `" + permissions.Nothing + "` stands for none."),
		"subscribe":       list("Subjects to allow subscribing to, never empty either. A space and a queue group follow a subject that is allowed only in that group."),
		"subscribe_deny":  list("Subjects to deny subscribing to; often empty. Without them, the server lets a user who may subscribe to `a.*` subscribe to `a.>`."),
		"allow_responses": schema.BoolAttribute{Computed: true, MarkdownDescription: "The user answers requests, and needs the server's `allow_responses` for that."},
		"notes":           list("Where the lists are wider or narrower than the contract. They also appear as a warning."),
	})
	resp.Schema = schema.Schema{Attributes: attributes,
		MarkdownDescription: "The least NATS permissions for a contract's application, or for the users that plan and apply a topology. It opens no connection."}
}

func (d *permissionsDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	var model permissionsModel
	if diags.Append(req.Config.Get(ctx, &model)...); diags.HasError() {
		return
	}
	if model.checkInputs(diags); diags.HasError() {
		return
	}
	var bundle *contract.Bundle
	if !model.AccountWide.ValueBool() && model.role() != roleDeployment {
		options := contract.Options{AnyBinding: model.role() == roleApplication, SelectionOnly: model.role() != roleApplication}
		if bundle = d.session.compileBundle(ctx, model.bundleInputs, options, diags); bundle == nil {
			return
		}
	}
	var granted permissions.Permissions
	switch model.role() {
	case roleApplication:
		granted = model.forApplication(bundle, diags)
	case roleDeployment:
		granted = permissions.Deployment(model.InboxPrefix.ValueString())
	default:
		granted = model.forRole(bundle)
	}
	if diags.HasError() {
		return
	}
	if len(granted.Notes) > 0 {
		diags.AddWarning("Permissions do not match the contract exactly", strings.Join(granted.Notes, "\n\n"))
	}
	model.Publish, model.Subscribe, model.Notes = granted.Publish, granted.Subscribe, append([]string{}, granted.Notes...)
	model.SubscribeDeny, model.AllowResponses = append([]string{}, granted.SubscribeDeny...), types.BoolValue(granted.AllowResponses)
	diags.Append(resp.State.Set(ctx, &model)...)
}

func (m *permissionsModel) role() string { return cmp.Or(m.Role.ValueString(), roleApplication) }

func (m *permissionsModel) connection() permissions.Connection {
	return permissions.Connection{Domain: m.Domain.ValueString(), APIPrefix: m.APIPrefix.ValueString(), InboxPrefix: m.InboxPrefix.ValueString()}
}

// checkInputs refuses an input that would have no effect: whoever set it expects narrower or wider lists than they would get.
func (m *permissionsModel) checkInputs(diags *diag.Diagnostics) {
	refuse := func(why string, inputs map[string]attr.Value) {
		for _, name := range slices.Sorted(maps.Keys(inputs)) {
			if !inputs[name].IsNull() {
				diags.AddAttributeError(path.Root(name), "Input without effect", name+" does not apply "+why+".")
			}
		}
	}
	ofApplication := map[string]attr.Value{"contract": m.Contract, "publisher": m.Publisher}
	ofTopology := map[string]attr.Value{
		"account_wide": m.AccountWide, "via_leaf": m.ViaLeaf, "retire": m.Retire, "migrate": m.Migrate, "force_destroy": m.ForceDestroy, "read_messages": m.ReadMessages,
	}
	ofContracts := map[string]attr.Value{
		"path": m.Path, "documents": m.Documents, "lock_sha256": m.LockSHA256, "environment": m.Environment, "binding": m.Binding, "select": m.Select, "parameters": m.Parameters,
	}
	switch m.role() {
	case roleApplication:
		refuse("to an application. Set role to plan or apply, or remove it", ofTopology)
	case roleDeployment:
		for _, inputs := range []map[string]attr.Value{ofApplication, ofTopology, ofContracts, {"domain": m.Domain, "api_prefix": m.APIPrefix}} {
			refuse("to the deployment role, which takes only inbox_prefix. Remove it", inputs)
		}
	default:
		refuse("to the "+m.role()+" role. Remove it; select chooses the contracts of a topology", ofApplication)
	}
	switch {
	case m.role() == roleDeployment:
	case m.AccountWide.ValueBool():
		refuse("with account_wide, which reads no contracts. Remove one of the two", ofContracts)
	case m.Path.IsNull() && m.Documents.IsNull():
		diags.AddAttributeError(path.Root("path"), "No contracts", "Set path to a folder of contracts, or to one contract's file; or set documents.")
	}
	if err := m.connection().Check(); err != nil {
		diags.AddError("Invalid connection settings", err.Error()+".")
	}
}

func (m *permissionsModel) forApplication(bundle *contract.Bundle, diags *diag.Diagnostics) permissions.Permissions {
	var ids []string
	var chosen []*contract.Contract
	for _, c := range bundle.Contracts {
		if ids = append(ids, c.ID); c.ID == m.Contract.ValueString() || m.Contract.IsNull() && c.Selected {
			chosen = append(chosen, c)
		}
	}
	if len(chosen) != 1 {
		diags.AddAttributeError(path.Root("contract"), "No single contract",
			fmt.Sprintf("An application has one contract, and %d match. Set contract to one of %q, or path to its file.", len(chosen), ids))
		return permissions.Permissions{}
	}
	granted, err := permissions.Application{Connection: m.connection(), Bundle: bundle, Contract: chosen[0], Publisher: m.Publisher.ValueString()}.Permissions()
	if err != nil {
		diags.AddError("Cannot list the application's permissions", err.Error()+".")
	}
	return granted
}

func (m *permissionsModel) forRole(bundle *contract.Bundle) permissions.Permissions {
	role := permissions.Role{
		Connection: m.connection(), Apply: m.role() == roleApply, ForceDestroy: m.ForceDestroy.ValueBool(), ReadMessages: m.ReadMessages.ValueBool(),
		ViaLeaf: m.ViaLeaf.ValueBool(),
	}
	if bundle != nil {
		role.Definitions = bundle.Definitions
	}
	for _, element := range m.Retire.Elements() {
		id, _ := topology.ParseID(element.(types.String).ValueString()) // The schema has validated it.
		role.Retire = append(role.Retire, id)
	}
	for token := range m.Migrate.Elements() {
		id, _ := guard.TokenID(token) // Likewise.
		role.Migrate = append(role.Migrate, id)
	}
	return role.Permissions()
}
