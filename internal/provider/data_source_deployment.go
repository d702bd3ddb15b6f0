package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

var _ datasource.DataSourceWithConfigure = (*deploymentDataSource)(nil)

type deploymentDataSource struct{ dataSource }

func newDeploymentDataSource() datasource.DataSource {
	return &deploymentDataSource{dataSource{name: "deployment"}}
}

type deploymentModel struct {
	Accounts    map[string]accountModel `tfsdk:"accounts"`
	ObservedAt  string                  `tfsdk:"observed_at"`
	ConnectedTo string                  `tfsdk:"connected_to"`
	Complete    bool                    `tfsdk:"complete"`
	Servers     []deployment.Server     `tfsdk:"servers"`
	Clusters    []deployment.Cluster    `tfsdk:"clusters"`
	Gateways    []deployment.Gateway    `tfsdk:"gateways"`
	LeafLinks   []deployment.LeafLink   `tfsdk:"leaf_links"`
	Streams     []deployment.Stream     `tfsdk:"streams"`
	Unseen      []deployment.Gap        `tfsdk:"unseen"`
	Entries     []deployment.Entry      `tfsdk:"entries"`
	AllPresent  types.Bool              `tfsdk:"all_present"`
	Summary     string                  `tfsdk:"summary"`
	JSON        string                  `tfsdk:"json"`
}

func (*deploymentDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	type members = map[string]attr.Type
	list := func(element members, description string) schema.Attribute {
		return schema.ListAttribute{Computed: true, ElementType: types.ObjectType{AttrTypes: element}, MarkdownDescription: description}
	}
	line := func(description string) schema.Attribute {
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
	str, flag, names := types.StringType, types.BoolType, types.ListType{ElemType: types.StringType}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Observes the servers and their links, and checks that accounts have the exports and imports that the contracts need. " +
			"It is read-only, and needs a provider that connects as a user of the system account. See [the guide](../guides/deployment.md).",
		Attributes: map[string]schema.Attribute{
			"accounts":     schema.MapAttribute{Optional: true, ElementType: accountType, MarkdownDescription: "The `accounts` of a `natscontract_accounts`. In operator mode each needs its `public_key`."},
			"observed_at":  line("When the observation began, in RFC 3339."),
			"connected_to": line("The server through which the others were asked."),
			"complete":     schema.BoolAttribute{Computed: true, MarkdownDescription: "`unseen` holds nothing but what is `absent`."},
			"servers": list(members{"name": str, "version": str, "cluster": str, "domain": str, "jetstream": flag, "operator_mode": flag, "tags": names, "feature_flags": names},
				"The servers that answered. `feature_flags` names those that are on."),
			"clusters": list(members{"name": str, "servers": names}, "The clusters, each with its servers."),
			"gateways": list(members{"from": str, "to": str, "connected": flag}, "Each direction between two clusters. `connected` is false if any server of `from` lacks its connection."),
			"leaf_links": list(members{"leaf": str, "hub": str, "leaf_account": str, "hub_account": str, "connected": flag, "deny_exports": names, "deny_imports": names},
				"Each link from a leaf node to its hub, and each configured remote that is not `connected`. What no server that answered could tell is empty."),
			"streams": list(members{"account": str, "account_name": str, "name": str, "domain": str, "cluster": str, "leader": str, "servers": names},
				"Where the streams of every account are stored. In operator mode `account` is a public key."),
			"unseen": list(members{"part": str, "name": str, "server": str, "cause": str, "reason": str},
				"What could not be seen. `part` is `server`, `cluster`, `routes`, `gateways`, `leaf-links`, `streams` or `account`; "+
					"`cause` is `denied`, `absent`, `not-loaded`, `unreached` or `failed`."),
			"entries": list(members{"account": str, "kind": str, "type": str, "subject": str, "from": str, "local_subject": str, "status": str, "servers": names, "reason": str, "needed_for": str},
				"Each `export` and `import` of `accounts`. `status` is `present`, `missing`, `invalid` or `unobserved`; `servers` names those that give it that status."),
			"all_present": schema.BoolAttribute{Computed: true, MarkdownDescription: "Every entry is `present`. Null without `accounts`."},
			"summary":     line("The observation as the `deployment` command prints it, with each entry that is not present."),
			"json":        line("The observation as `deployment --json` prints it, from which a catalog draws a page."),
		},
	}
}

func (d *deploymentDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags, settings := &resp.Diagnostics, d.session.settings
	if settings.unknown {
		diags.AddError("The provider's settings are not known yet",
			"The servers cannot be observed during this plan. Give the data source a depends_on for whatever the settings come from, so that it is read during apply.")
		return
	}
	var given map[string]accountModel
	if diags.Append(req.Config.GetAttribute(ctx, path.Root("accounts"), &given)...); diags.HasError() {
		return
	}
	accounts := decodeAccounts(given)
	for _, a := range accounts {
		if err := deployment.CheckInput(a); err != nil {
			diags.AddAttributeError(path.Root("accounts").AtMapKey(a.Name), "Invalid account",
				fmt.Sprintf("%s Pass the accounts of a natscontract_accounts data source.", text.Sentence(err.Error())))
		}
	}
	if diags.HasError() {
		return
	}
	monitor, err := broker.ConnectMonitor(ctx, settings.broker)
	if err != nil {
		addBrokerError(diags, err)
		return
	}
	defer monitor.Close()
	seen, err := observe.Deployment(ctx, monitor, settings.observationTimeout, accounts)
	if err != nil {
		addBrokerError(diags, err)
		return
	}
	model := deploymentModel{
		Accounts: given, ObservedAt: seen.ObservedAt.Format(time.RFC3339), ConnectedTo: seen.ConnectedTo, Complete: seen.Complete(),
		Servers: seen.Servers, Clusters: seen.Clusters, Gateways: seen.Gateways, LeafLinks: seen.LeafLinks, Streams: seen.Streams, Unseen: seen.Unseen,
		Entries: seen.Entries, Summary: report.Deployment(seen), JSON: seen.JSON(),
	}
	if given != nil {
		model.AllPresent = types.BoolValue(seen.Count(deployment.Present) == len(seen.Entries))
	}
	diags.Append(resp.State.Set(ctx, &model)...)
}
