package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/compat"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func diffCommand() command {
	return command{
		name:     "diff",
		operands: []operand{contractsOperand("OLD"), contractsOperand("NEW")},
		summary:  "Show what changes between two versions of the contracts, offline",
		details: `OLD and NEW are files or folders. Each object gets the verdict that a plan would give it, and each change to a
contract is broken, unproven or proven compatible. Without --environment, all that both versions define are compared.

Exit codes: 0 no differences, 2 differences, 1 error or incomplete.`,
		examples: []string{"diff old/contracts contracts", "diff old/contracts contracts --environment prod --markdown"},
		define: func(in *invocation) action {
			output, options, assumed := in.formatFlags(formatJSON, formatMarkdown), in.compileFlags(), in.planningFlags()
			return func(_ context.Context, operands []string) (int, error) {
				return runDiff(in, operands, options, assumed, output)
			}
		},
	}
}

func runDiff(in *invocation, operands []string, options *contract.Options, assumed *compat.Options, output *formatChoice) (int, error) {
	options.AnyBinding = true
	// A digest fits one version only.
	versions := [2]version{{"old", operands[0], contract.Load(operands[0], "")}, {"new", operands[1], contract.Load(operands[1], options.LockSHA256)}}
	diff, err := in.compare(versions, *options, *assumed)
	if err != nil {
		return exitError, err
	}
	switch {
	case output.is(formatJSON):
		fmt.Fprintln(in.stdout, diff.JSON())
	case output.is(formatMarkdown):
		fmt.Fprint(in.stdout, diff.Markdown())
	default:
		fmt.Fprint(in.stdout, diff.Table())
	}
	switch {
	case !diff.Complete:
		return exitError, nil
	case diff.Changed:
		return exitDifferences, nil
	default:
		return exitClean, nil
	}
}

// version is one side of a comparison.
type version struct {
	name, path string
	files      contract.Files
}

// compare covers, unless one is chosen, every environment that both versions define.
func (in *invocation) compare(versions [2]version, options contract.Options, assumed compat.Options) (*report.Diff, error) {
	environments := []string{options.Environment}
	for _, name := range versions[1].files.Environments() {
		if options.Environment == "" && slices.Contains(versions[0].files.Environments(), name) {
			environments = append(environments, name)
		}
	}
	var diff *report.Diff
environments:
	for i, environment := range environments {
		var bundles [2]*contract.Bundle
		for side, v := range versions {
			var findings contract.Findings
			options.Path, options.Environment = v.path, environment
			bundles[side], findings = v.files.Compile(options)
			if i > 0 && slices.ContainsFunc(findings, func(f *finding.Finding) bool { return f.Code == finding.BindingUnknown }) {
				continue environments // It is deployed elsewhere than --binding says.
			}
			if i == 0 || findings.Failed() {
				fmt.Fprint(in.stderr, findings)
			}
			switch {
			case !findings.Failed():
			case i > 0:
				return nil, fmt.Errorf("the %s contracts do not compile in the environment %s; correct them, or choose another with --environment", v.name, environment)
			default:
				return nil, fmt.Errorf("the %s contracts do not compile with these flags, so there is nothing to compare", v.name)
			}
		}
		if compared := compat.Compare(bundles[0], bundles[1], assumed); i == 0 {
			diff = compared
		} else {
			compat.AddEnvironment(diff, environment, compared)
		}
	}
	return diff, nil
}

// planningFlags defines the flags that stand in for the broker and the resource's inputs.
func (in *invocation) planningFlags() *compat.Options {
	options := &compat.Options{}
	flags := in.flagGroup("Planning flags")
	flags.Func("server-version", "plan for this NATS `RELEASE`, such as 2.11.0; the newest known by default", func(text string) (err error) {
		options.Server, err = topology.ParseVersion(text)
		return err
	})
	flags.Var(repeated(func(text string) error {
		id, err := topology.ParseID(text)
		options.Retire = append(options.Retire, id)
		return err
	}), "retire", "plan to delete the object with this `ID`, as the resource's retire does; may be repeated")
	flags.StringArrayVar(&options.AdoptFrom, "adopt-from", nil, "take over the objects of the contract with this `ID`, as the resource's adopt_from does; may be repeated")
	return options
}
