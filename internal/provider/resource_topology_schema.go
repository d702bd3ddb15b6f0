package provider

import (
	"context"
	"math/big"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func (*topologyResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	lines := func(description string) schema.Attribute {
		return schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Keeps the streams, consumers, stores and seeded keys of a bundle as their contracts declare them. " +
			"Plan inspects the broker, read-only, and shows a row for each object that has work. Apply writes what is safe or approved, " +
			"and otherwise refuses before its first write. The resource never plans a replacement.",
		Attributes: map[string]schema.Attribute{
			"definitions": schema.StringAttribute{
				Required: true, Sensitive: true, MarkdownDescription: "The `definitions` of a `natscontract_bundle`.",
			},
			"approvals": schema.MapAttribute{
				Optional: true, ElementType: types.NumberType,
				Validators: []validator.Map{mapvalidator.NoNullValues()},
				MarkdownDescription: "Token to the most messages that may be lost, or to `-1` for a cost that cannot be counted. The plan's warning for a `guard-required` row gives the line. " +
					"A token approves one change, in one place, once; an unused one for an object of this topology gets a warning.",
			},
			"migrate": schema.MapAttribute{
				Optional: true, ElementType: types.NumberType,
				Validators: []validator.Map{mapvalidator.NoNullValues()},
				MarkdownDescription: "Token to the most messages that may be lost, for a `migration-required` row; its warning gives the line. " +
					"Nothing else approves a [migration](../guides/migrations.md). One that is unfinished goes on without it.",
			},
			"allow": allowAttribute(),
			"hold": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				Validators:          []validator.Map{mapvalidator.NoNullValues(), mapvalidator.KeysAre(validID{}), mapvalidator.ValueStringsAre(stringvalidator.LengthAtLeast(1))},
				MarkdownDescription: "Id to reason. Leaves the row and its dependents alone, with a warning on every plan, so that the rest can apply.",
			},
			"retire": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators:          []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(validID{})},
				MarkdownDescription: "Ids to delete once no contract declares them, released ones too. Each needs an approval under the `delete` guard.",
			},
			"adopt_from": schema.SetAttribute{
				Optional: true, ElementType: types.StringType, Validators: []validator.Set{setvalidator.NoNullValues()},
				MarkdownDescription: "Ids of contracts whose objects this topology takes over, rewriting their owner mark.",
			},
			"after": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The `revision` of other topologies. Rows stay unknown while those have work pending, so two teams can bootstrap in one apply.",
			},
			"force_destroy": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Lets `destroy` delete the objects that this topology manages, with their messages; the destroy plan lists them. " +
					"It counts once applied, and never for `-replace`. Without it `destroy` deletes nothing.",
			},
			"declared": schema.StringAttribute{
				Computed: true, MarkdownDescription: "JSON: each owned object's id to the fields that its contract sets, so that a plan shows their changes. " +
					"A refresh writes `(drifted)` for a field that differs, or with `show_values` the observed value. A seed shows field names and a digest.",
			},
			"rows":    lines("This plan's work: id to one line that starts with the verdict. The next plan starts with it empty."),
			"refused": lines("Id to verdict and [reason codes](../guides/reasons.md), for each row that this apply will refuse. Empty after any success."),
			"adopted": lines("Id to digest, for the existing objects that this plan adopts and changes, or deletes. " +
				"It is known even when `rows` is not, which is what stops such a change from being made without a preview."),
			"target": schema.StringAttribute{
				Computed: true, MarkdownDescription: "The account and domain that the plan was made against. A saved plan is not applied to another.",
			},
			"revision": schema.StringAttribute{
				Computed: true, MarkdownDescription: "Changes with each apply that writes, and is unknown whenever work is planned. Pass it to `after`.",
			},
		},
		Blocks: map[string]schema.Block{
			"timeouts": timeouts.Block(ctx, timeouts.Opts{
				Create: true, Update: true, Delete: true,
				CreateDescription: "Time for the first apply, such as `30m`; 20 minutes by default. Once set, it is also the longest TTL whose canary is waited for, in place of 30 seconds.",
				UpdateDescription: "The same as `create`, for later applies. It must cover the copying of any migration.",
				DeleteDescription: "Time for a destroy with `force_destroy`; 20 minutes by default.",
			}),
		},
	}
}

// ValidateConfig names the causes that the framework would report as a fault of the provider or of the connection.
func (*topologyResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config topologyModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	for input, tokens := range map[string]types.Map{"approvals": config.Approvals, "migrate": config.Migrate} {
		for token, value := range tokens.Elements() {
			if number := value.(types.Number).ValueBigFloat(); number != nil {
				if limit, accuracy := number.Int64(); accuracy != big.Exact || limit < guard.AnyCost {
					resp.Diagnostics.AddAttributeError(path.Root(input).AtMapKey(token), "Invalid approval", number.Text('g', 20)+
						" is not a number of messages. Write a whole number from 0 up, with ceil() around a product; or -1 where the plan offers it.")
				}
			}
		}
	}
	for name, value := range config.Timeouts.Attributes() {
		if timeout, _ := time.ParseDuration(value.(types.String).ValueString()); timeout < 0 {
			resp.Diagnostics.AddAttributeError(path.Root("timeouts").AtName(name), "Invalid timeout", `A timeout cannot be negative. Write one such as "30m".`)
		}
	}
}

type validID struct{ orToken bool }

func (validID) Description(context.Context) string { return "an object id, such as stream/ORDERS" }

func (v validID) MarkdownDescription(ctx context.Context) string { return v.Description(ctx) }

func (v validID) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	parse := topology.ParseID
	if v.orToken {
		parse = guard.TokenID
	}
	if _, err := parse(req.ConfigValue.ValueString()); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid object id", err.Error()+".")
	}
}
