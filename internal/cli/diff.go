package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/compat"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func runDiff(_ context.Context, in *invocation) (int, error) {
	asJSON := in.flags.Bool("json", false, "print JSON")
	asMarkdown := in.flags.Bool("markdown", false, "print Markdown for a pull request")
	options, assumed := in.compileFlags(), in.planningFlags()
	operands, err := in.parse()
	if err != nil {
		return exitError, err
	}
	if *asJSON && *asMarkdown {
		return exitError, errors.New("choose one of --json and --markdown")
	}
	options.AnyBinding = true
	// A digest fits one version only.
	versions := [2]version{{"old", operands[0], contract.Load(operands[0], "")}, {"new", operands[1], contract.Load(operands[1], options.LockSHA256)}}
	diff, err := in.compare(versions, *options, *assumed)
	if err != nil {
		return exitError, err
	}
	switch {
	case *asJSON:
		fmt.Fprintln(in.stdout, diff.JSON())
	case *asMarkdown:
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
	in.flags.Func("server-version", "plan for this NATS `RELEASE`, such as 2.11.0; the newest known by default", func(text string) (err error) {
		options.Server, err = topology.ParseVersion(text)
		return err
	})
	in.flags.Func("retire", "plan to delete the object with this `ID`, as the resource's retire does; may be repeated", func(text string) error {
		id, err := topology.ParseID(text)
		options.Retire = append(options.Retire, id)
		return err
	})
	in.flags.Func("adopt-from", "take over the objects of the contract with this `ID`, as the resource's adopt_from does; may be repeated", func(id string) error {
		options.AdoptFrom = append(options.AdoptFrom, id)
		return nil
	})
	return options
}
