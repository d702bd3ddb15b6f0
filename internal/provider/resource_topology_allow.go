package provider

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

type allowanceModel struct {
	Guards         []string `tfsdk:"guards"`
	IDs            []string `tfsdk:"ids"`
	MaxLost        *uint64  `tfsdk:"max_lost"`
	MaxUnprocessed *uint64  `tfsdk:"max_unprocessed"`
}

func allowAttribute() schema.Attribute {
	someTexts := []validator.List{listvalidator.SizeAtLeast(1), listvalidator.NoNullValues()}
	return schema.ListNestedAttribute{
		Optional: true, Validators: []validator.List{listvalidator.NoNullValues()},
		MarkdownDescription: "Standing approvals. A guarded row passes when one rule matches its id and names all its guards, " +
			"and the count at apply is within each bound that the rule gives. A cost that cannot be counted never passes.",
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"guards": schema.ListAttribute{
				Required: true, ElementType: types.StringType, Validators: append(slices.Clip(someTexts), listvalidator.ValueStringsAre(validGuard{})),
				MarkdownDescription: "Guards, such as `limit-reduction`, or the [codes](../guides/reasons.md) of single ones, such as `max-age-lowered`.",
			},
			"ids": schema.ListAttribute{
				Optional: true, ElementType: types.StringType, Validators: someTexts,
				MarkdownDescription: "Ids, in which `*` stands for any text. By default every id.",
			},
			"max_lost": schema.Int64Attribute{
				Optional:            true,
				Validators:          []validator.Int64{int64validator.AtLeast(0), int64validator.AtLeastOneOf(path.MatchRelative().AtParent().AtName("max_unprocessed"))},
				MarkdownDescription: "The most messages that a row may cost. A rule needs this, `max_unprocessed` or both.",
			},
			"max_unprocessed": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.AtLeast(0)},
				MarkdownDescription: "The most of those that some consumer has yet to process. Where no consumer's position shows otherwise, that is all of them.",
			},
		}},
	}
}

func allowances(ctx context.Context, allow types.List, diags *diag.Diagnostics) (rules []guard.Allowance) {
	var models []allowanceModel
	diags.Append(allow.ElementsAs(ctx, &models, false)...)
	for _, m := range models {
		rule := guard.Allowance{Guards: m.Guards, MaxLost: m.MaxLost, MaxUnprocessed: m.MaxUnprocessed}
		if m.IDs != nil {
			rule.IDs = guard.MatchIDs(m.IDs)
		}
		rules = append(rules, rule)
	}
	return rules
}

type validGuard struct{}

func (validGuard) Description(context.Context) string { return "a guard, such as limit-reduction" }

func (v validGuard) MarkdownDescription(ctx context.Context) string { return v.Description(ctx) }

func (validGuard) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() || guard.Named(req.ConfigValue.ValueString()) {
		return
	}
	var kinds []string
	for _, g := range guard.Table {
		kinds = append(kinds, string(g.Kind))
	}
	resp.Diagnostics.AddAttributeError(req.Path, "Unknown guard", text.Quote(req.ConfigValue.ValueString())+" is no guard. Write one of "+
		strings.Join(slices.Compact(slices.Sorted(slices.Values(kinds))), ", ")+"; or a guard's code from the Reasons guide.")
}
