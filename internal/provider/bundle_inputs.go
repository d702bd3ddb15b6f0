package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// bundleInputs is what every data source that compiles contracts takes.
type bundleInputs struct {
	Path        types.String `tfsdk:"path"`
	LockSHA256  types.String `tfsdk:"lock_sha256"`
	Environment types.String `tfsdk:"environment"`
	Binding     types.String `tfsdk:"binding"`
	Select      types.Set    `tfsdk:"select"`
	Parameters  types.Map    `tfsdk:"parameters"`
}

func bundleInputAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"path":        schema.StringAttribute{Required: true, MarkdownDescription: "A folder of contracts, or one contract's file."},
		"lock_sha256": schema.StringAttribute{Optional: true, MarkdownDescription: "SHA-256 that `bundle.lock.json` must have. The `lock` command prints it."},
		"environment": schema.StringAttribute{Optional: true, MarkdownDescription: "Entry of the contracts' `environments` to apply."},
		"binding":     schema.StringAttribute{Optional: true, MarkdownDescription: "The `deployment.binding` to compile for, where the contracts have several."},
		"select": schema.SetAttribute{Optional: true, ElementType: types.StringType, Validators: []validator.Set{setvalidator.SizeAtLeast(1)},
			MarkdownDescription: "Ids of the contracts to own. The objects of the others are external: compared, and never written. All by default."},
		"parameters": schema.MapAttribute{Optional: true, ElementType: types.StringType,
			MarkdownDescription: "Values for `{name}` in addresses, names and subjects. Each is one subject token and no wildcard."},
	}
}

// readBundleInputs reads the inputs alone, which spares converting a schema's many outputs.
func readBundleInputs(ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) bundleInputs {
	var in bundleInputs
	for name, target := range map[string]any{
		"path": &in.Path, "lock_sha256": &in.LockSHA256, "environment": &in.Environment, "binding": &in.Binding, "select": &in.Select, "parameters": &in.Parameters,
	} {
		diags.Append(config.GetAttribute(ctx, path.Root(name), target)...)
	}
	return in
}

// bundles reads each path once, and compiles it once for each set of options.
type bundles struct {
	files    memo[[2]string, contract.Files]
	compiled memo[string, compiledBundle]
	outputs  memo[*contract.Bundle, bundleOutputs]
}

type compiledBundle struct {
	bundle   *contract.Bundle
	findings contract.Findings
}

// compileBundle returns nil if it has added an error.
func (s *session) compileBundle(ctx context.Context, in bundleInputs, anyBinding bool, diags *diag.Diagnostics) *contract.Bundle {
	options := contract.Options{
		Path: in.Path.ValueString(), LockSHA256: in.LockSHA256.ValueString(), Environment: in.Environment.ValueString(),
		Binding: in.Binding.ValueString(), AnyBinding: anyBinding, Parameters: map[string]string{},
	}
	// A null becomes empty text, which the compiler refuses by name.
	var ids []types.String
	var values map[string]types.String
	diags.Append(in.Select.ElementsAs(ctx, &ids, false)...)
	diags.Append(in.Parameters.ElementsAs(ctx, &values, false)...)
	if diags.HasError() {
		return nil
	}
	for _, id := range ids {
		options.Select = append(options.Select, id.ValueString())
	}
	for name, value := range values {
		options.Parameters[name] = value.ValueString()
	}
	slices.Sort(options.Select)
	result, _ := s.bundles.compiled.get(fmt.Sprintf("%#v", options), func() (compiledBundle, error) {
		files, _ := s.bundles.files.get([2]string{options.Path, options.LockSHA256}, func() (contract.Files, error) {
			return contract.Load(options.Path, options.LockSHA256), nil
		})
		bundle, findings := files.Compile(options)
		return compiledBundle{bundle, findings}, nil
	})
	addFindings(diags, result.findings)
	return result.bundle
}

// addFindings makes one diagnostic of the errors and one of the warnings: Terraform repeats the block's
// source with each, and shows only the first of several like warnings.
func addFindings(diags *diag.Diagnostics, findings contract.Findings) {
	bySeverity := map[finding.Severity][]string{}
	for _, f := range findings {
		bySeverity[f.Severity] = append(bySeverity[f.Severity], f.String())
	}
	if errors := bySeverity[finding.Error]; errors != nil {
		diags.AddAttributeError(path.Root("path"), "Invalid contracts", strings.Join(errors, "\n\n"))
	}
	if warnings := bySeverity[finding.Warning]; warnings != nil {
		diags.AddAttributeWarning(path.Root("path"), "Possible mistakes in contracts", strings.Join(warnings, "\n\n"))
	}
}
