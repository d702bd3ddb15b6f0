package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/compat"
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
	unpinned := *options
	unpinned.LockSHA256 = "" // A digest fits one version only.
	old := in.compile(unpinned, operands[0])
	if old == nil {
		return exitError, errors.New("the old contracts do not compile with these flags, so there is nothing to compare with")
	}
	next := in.compile(*options, operands[1])
	if next == nil {
		return exitError, errors.New("the new contracts do not compile")
	}
	diff := compat.Compare(old, next, *assumed)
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
