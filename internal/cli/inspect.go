package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

func runInspect(ctx context.Context, in *invocation) (int, error) {
	asJSON := in.flags.Bool("json", false, "print JSON")
	asMarkdown := in.flags.Bool("markdown", false, "print Markdown for a pull request")
	showValues := in.flags.Bool("show-values", false, "show declared and observed config values")
	options, connection := in.compileFlags(), connectionFlags(in.flags)
	operands, err := in.parse()
	if err != nil {
		return exitError, err
	}
	if *asJSON && *asMarkdown {
		return exitError, errors.New("choose one of --json and --markdown")
	}
	bundle := in.compile(*options, operands[0])
	if bundle == nil {
		return exitError, nil
	}
	conn, err := connection.connect(ctx)
	if err != nil {
		return exitError, err
	}
	defer conn.Close()
	p, err := preview.Inspect(ctx, conn.Reader(), preview.Options{Timeout: connection.timeout}, bundle.Definitions)
	if err != nil {
		return exitError, err
	}
	inspection := report.Inspect(p, *showValues)
	switch {
	case *asJSON:
		fmt.Fprintln(in.stdout, inspection.JSON())
	case *asMarkdown:
		fmt.Fprint(in.stdout, inspection.Markdown())
	default:
		fmt.Fprint(in.stdout, inspection.Table())
	}
	switch {
	case !inspection.Complete:
		return exitError, nil
	case !inspection.InSync:
		return exitDifferences, nil
	default:
		return exitClean, nil
	}
}
