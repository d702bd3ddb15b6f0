package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

var _ datasource.DataSourceWithConfigure = (*inspectionDataSource)(nil)

type inspectionDataSource struct{ dataSource }

func newInspectionDataSource() datasource.DataSource {
	return &inspectionDataSource{dataSource{name: "inspection"}}
}

type inspectionModel struct {
	Definitions types.String                  `tfsdk:"definitions"`
	CountLoss   types.Bool                    `tfsdk:"count_loss"`
	InSync      bool                          `tfsdk:"in_sync"`
	Complete    bool                          `tfsdk:"complete"`
	Counts      map[string]int                `tfsdk:"counts"`
	Rows        map[string]inspectionRowModel `tfsdk:"rows"`
	Copies      []copyModel                   `tfsdk:"copies"`
	Flowing     bool                          `tfsdk:"flowing"`
	Uncompared  int                           `tfsdk:"uncompared"`
	Undeclared  []string                      `tfsdk:"undeclared"`
	ObservedAt  string                        `tfsdk:"observed_at"`
	Server      serverModel                   `tfsdk:"server"`
	Account     string                        `tfsdk:"account"`
	Summary     string                        `tfsdk:"summary"`
	JSON        string                        `tfsdk:"json"`
}

type inspectionRowModel struct {
	Verdict     string          `tfsdk:"verdict"`
	Observation string          `tfsdk:"observation"`
	Guards      []string        `tfsdk:"guards"`
	Fields      []string        `tfsdk:"fields"`
	Reason      string          `tfsdk:"reason"`
	Reasons     []reasonModel   `tfsdk:"reasons"`
	Loss        *lossModel      `tfsdk:"loss"`
	Migration   *migrationModel `tfsdk:"migration"`
}

type migrationModel struct {
	Procedure procedure.Kind `tfsdk:"procedure"`
	Step      procedure.Step `tfsdk:"step"`
	Percent   int            `tfsdk:"percent"`
}

type lossModel struct {
	Kind        string `tfsdk:"kind"`
	Messages    int64  `tfsdk:"messages"`
	Unprocessed int64  `tfsdk:"unprocessed"`
}

type copyModel struct {
	ID     string      `tfsdk:"id"`
	Origin string      `tfsdk:"origin"`
	Health live.Health `tfsdk:"health"`
	Lag    uint64      `tfsdk:"lag"`
	Cause  live.Cause  `tfsdk:"cause"`
	Reason string      `tfsdk:"reason"`
}

type reasonModel struct {
	Code   string `tfsdk:"code"`
	Object string `tfsdk:"object"`
	Field  string `tfsdk:"field"`
}

type serverModel struct {
	Name    string `tfsdk:"name"`
	Version string `tfsdk:"version"`
	Cluster string `tfsdk:"cluster"`
	Domain  string `tfsdk:"domain"`
}

func (*inspectionDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	text := func(description string) schema.Attribute {
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
	str, names := types.StringType, types.ListType{ElemType: types.StringType}
	reasons := types.ListType{ElemType: types.ObjectType{AttrTypes: map[string]attr.Type{"code": str, "object": str, "field": str}}}
	loss := types.ObjectType{AttrTypes: map[string]attr.Type{"kind": str, "messages": types.Int64Type, "unprocessed": types.Int64Type}}
	migration := types.ObjectType{AttrTypes: map[string]attr.Type{"procedure": str, "step": str, "percent": types.Int64Type}}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Compares definitions with the live broker, read-only. It consults no resource's state, and works in a `check` block.",
		Attributes: map[string]schema.Attribute{
			"definitions": schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: "The `definitions` of a `natscontract_bundle`."},
			"count_loss":  schema.BoolAttribute{Optional: true, MarkdownDescription: "Count what each guarded change or migration would cost, as its `loss`."},
			"in_sync":     schema.BoolAttribute{Computed: true, MarkdownDescription: "Every object, external ones too, was observed and is as declared."},
			"complete":    schema.BoolAttribute{Computed: true, MarkdownDescription: "No row is `unobserved`."},
			"counts":      schema.MapAttribute{Computed: true, ElementType: types.Int64Type, MarkdownDescription: "Number of rows for each verdict, zeros included."},
			"rows": schema.MapAttribute{
				Computed: true,
				ElementType: types.ObjectType{AttrTypes: map[string]attr.Type{
					"verdict": str, "observation": str, "guards": names, "fields": names, "reason": str, "reasons": reasons, "loss": loss, "migration": migration,
				}},
				MarkdownDescription: "The objects that are not in sync, by id. `observation` is `present`, `not-found`, `denied`, `mismatch`, `failed` or `unvisited`; " +
					"`fields` names the fields that differ; `reason` holds values only with `show_values`; `reasons` gives it as [codes](../guides/reasons.md). " +
					"`loss` has the `kind` `exact`, `at-most` or `unknown`, the `messages` (-1 if unknown), and how many of them are `unprocessed`. " +
					"`migration` has the `procedure`, the `step` and the `percent` of that step, while a [migration](../guides/migrations.md) is unfinished.",
			},
			"copies": schema.ListAttribute{
				Computed:    true,
				ElementType: types.ObjectType{AttrTypes: map[string]attr.Type{"id": str, "origin": str, "health": str, "lag": types.Int64Type, "cause": str, "reason": str}},
				MarkdownDescription: "Each mirror and source of the declared streams. `health` is `flowing`, `not-connected`, `stalled` or `unknown`; " +
					"`cause` and `reason` give the likely cause as a code and in words.",
			},
			"flowing":    schema.BoolAttribute{Computed: true, MarkdownDescription: "No copy is `not-connected` or `stalled`."},
			"uncompared": schema.Int64Attribute{Computed: true, MarkdownDescription: "Number of live settings that the provider does not know and that decide no verdict."},
			"undeclared": schema.ListAttribute{
				Computed: true, ElementType: str,
				MarkdownDescription: "Ids of the account's streams and stores, and of the durable consumers on declared streams, that no contract claims.",
			},
			"observed_at": text("When the observation began, in RFC 3339."),
			"server": schema.ObjectAttribute{
				Computed: true, AttributeTypes: map[string]attr.Type{"name": str, "version": str, "cluster": str, "domain": str},
				MarkdownDescription: "The server that the provider is connected to, and the JetStream domain that answered.",
			},
			"account": text("The account as the server names it; empty without credentials or with `verify_identity = false`."),
			"summary": text("Markdown for a pull request."),
			"json":    text("The inspection as `inspect --json` prints it, which a catalog can overlay."),
		},
	}
}

func (d *inspectionDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	if d.session.settings.unknown {
		diags.AddError("The provider's settings are not known yet",
			"The broker cannot be inspected during this plan. Give the data source a depends_on for whatever the settings come from, so that it is read during apply.")
		return
	}
	var encoded types.String
	diags.Append(req.Config.GetAttribute(ctx, path.Root("definitions"), &encoded)...)
	definitions := d.session.decodeDefinitions(encoded.ValueString(), diags)
	if diags.HasError() {
		return
	}
	conn := d.session.connect(ctx, diags)
	if conn == nil {
		return
	}
	p, err := preview.Inspect(ctx, conn.Reader(), d.session.previewOptions(), definitions)
	if err != nil {
		addBrokerError(diags, err)
		return
	}
	var countLoss types.Bool
	read := report.Inspected{Plan: p}
	if diags.Append(req.Config.GetAttribute(ctx, path.Root("count_loss"), &countLoss)...); countLoss.ValueBool() {
		read.Losses = preview.Count(ctx, conn.Reader(), d.session.previewOptions(), p)
	}
	in := report.Inspect(read, d.session.settings.showValues)
	model := inspectionModel{
		Definitions: encoded, CountLoss: countLoss, InSync: in.InSync, Complete: in.Complete, Counts: map[string]int{}, Rows: map[string]inspectionRowModel{},
		Uncompared: in.Uncompared, Undeclared: in.Undeclared, ObservedAt: in.ObservedAt.Format(time.RFC3339),
		Server: serverModel(in.Server), Account: in.Account, Summary: in.Markdown(), JSON: in.JSON(),
	}
	model.Copies, model.Flowing = make([]copyModel, len(in.Copies)), in.Flowing
	for i, c := range in.Copies {
		model.Copies[i] = copyModel(c)
	}
	for v, n := range in.Counts {
		model.Counts[string(v)] = n
	}
	for id, row := range in.Rows {
		reasons := make([]reasonModel, len(row.Reasons))
		for i, r := range row.Reasons {
			reasons[i] = reasonModel(r)
		}
		model.Rows[id] = inspectionRowModel{
			Verdict: string(row.Verdict), Observation: string(row.Observation), Guards: row.Guards, Fields: row.Fields, Reason: row.Reason, Reasons: reasons,
			Loss: (*lossModel)(row.Loss), Migration: (*migrationModel)(row.Migration),
		}
	}
	diags.Append(resp.State.Set(ctx, &model)...)
}
