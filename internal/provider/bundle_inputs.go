package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// bundleInputs is what every data source that compiles contracts takes.
type bundleInputs struct {
	Path        types.String `tfsdk:"path"`
	Documents   types.Map    `tfsdk:"documents"`
	LockSHA256  types.String `tfsdk:"lock_sha256"`
	Environment types.String `tfsdk:"environment"`
	Binding     types.String `tfsdk:"binding"`
	Select      types.Set    `tfsdk:"select"`
	Parameters  types.Map    `tfsdk:"parameters"`
}

func bundleInputAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"path": schema.StringAttribute{Optional: true, Validators: []validator.String{stringvalidator.ExactlyOneOf(path.MatchRoot("path"), path.MatchRoot("documents"))},
			MarkdownDescription: "A folder of contracts, or one contract's file. Give this or `documents`."},
		"documents": schema.MapAttribute{Optional: true, Sensitive: true, ElementType: types.StringType, Validators: []validator.Map{mapvalidator.NoNullValues()},
			MarkdownDescription: "In place of `path`: the text of each file, by name. `$ref`s resolve among them, and never on disk. State holds the text."},
		"lock_sha256": schema.StringAttribute{Optional: true, MarkdownDescription: "SHA-256 that `bundle.lock.json` must have. The `lock` command prints it."},
		"environment": schema.StringAttribute{Optional: true, MarkdownDescription: "Entry of the contracts' `environments` to apply."},
		"binding":     schema.StringAttribute{Optional: true, MarkdownDescription: "The `deployment.binding` to compile for, where the contracts have several."},
		"select": schema.SetAttribute{Optional: true, ElementType: types.StringType, Validators: []validator.Set{setvalidator.SizeAtLeast(1)},
			MarkdownDescription: "Ids of the contracts to own. What they need of the others is external: compared, and never written. All by default."},
		"parameters": schema.MapAttribute{Optional: true, ElementType: types.StringType,
			MarkdownDescription: "Values for `{name}` in addresses, names and subjects, each one subject token; and for `$parameter` in a config or seed, with a list or mapping as JSON."},
	}
}

// readBundleInputs reads the inputs alone, which spares converting a schema's many outputs.
func readBundleInputs(ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) bundleInputs {
	var in bundleInputs
	for name, target := range map[string]any{
		"path": &in.Path, "documents": &in.Documents, "lock_sha256": &in.LockSHA256, "environment": &in.Environment, "binding": &in.Binding, "select": &in.Select, "parameters": &in.Parameters,
	} {
		diags.Append(config.GetAttribute(ctx, path.Root(name), target)...)
	}
	return in
}

// bundles reads each set of files once, and compiles it once for each set of options.
type bundles struct {
	files    memo[filesKey, contract.Files]
	compiled memo[compiledKey, compiledBundle]
}

// mostObjectsKept bounds the bundles that outlive the blocks which are reading them. A larger one would be most of
// the provider's memory while its topology is planned.
const mostObjectsKept = 5000

type filesKey struct{ path, documents, lockSHA256 string }

type compiledKey struct {
	files   filesKey
	options string
}

type compiledBundle struct {
	bundle   *contract.Bundle
	findings contract.Findings
}

// compileBundle adds the inputs to a data source's own options. It returns nil if it has added an error.
func (s *session) compileBundle(ctx context.Context, in bundleInputs, options contract.Options, diags *diag.Diagnostics) *contract.Bundle {
	options.Path, options.LockSHA256, options.Environment = in.Path.ValueString(), in.LockSHA256.ValueString(), in.Environment.ValueString()
	options.Binding, options.Parameters = in.Binding.ValueString(), map[string]string{}
	var documents map[string]string
	diags.Append(in.Documents.ElementsAs(ctx, &documents, false)...)
	// A null becomes empty text, which the compiler refuses by name or replaces by a default.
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
	key := compiledKey{files: filesKey{path: options.Path, lockSHA256: options.LockSHA256}, options: fmt.Sprintf("%#v", options)}
	at := path.Root("path")
	if documents != nil {
		key.files.documents, at = document.Digest(fmt.Appendf(nil, "%q", documents)), path.Root("documents")
	}
	result, _ := s.bundles.compiled.get(key, func() (compiledBundle, error) {
		files, _ := s.bundles.files.get(key.files, func() (contract.Files, error) {
			if documents != nil {
				return contract.LoadDocuments(documents, options.LockSHA256), nil
			}
			return contract.Load(options.Path, options.LockSHA256), nil
		})
		bundle, findings := files.Compile(options)
		return compiledBundle{bundle, findings}, nil
	})
	if b := result.bundle; b != nil && b.Definitions != nil && len(b.Definitions.Objects) > mostObjectsKept {
		s.bundles.compiled.forget(key)
		s.bundles.files.forget(key.files)
	}
	addFindings(diags, at, result.findings)
	return result.bundle
}

// addFindings makes one diagnostic of the errors and one of the warnings: Terraform repeats the block's
// source with each, and shows only the first of several like warnings.
func addFindings(diags *diag.Diagnostics, at path.Path, findings contract.Findings) {
	bySeverity := map[finding.Severity][]string{}
	for _, f := range findings {
		bySeverity[f.Severity] = append(bySeverity[f.Severity], f.String())
	}
	if errors := bySeverity[finding.Error]; errors != nil {
		diags.AddAttributeError(at, "Invalid contracts", strings.Join(errors, "\n\n"))
	}
	if warnings := bySeverity[finding.Warning]; warnings != nil {
		diags.AddAttributeWarning(at, "Possible mistakes in contracts", strings.Join(warnings, "\n\n"))
	}
}
