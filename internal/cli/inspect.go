package cli

import (
	"context"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

func inspectCommand() command {
	return command{
		name:     "inspect",
		operands: []operand{contractsOperand("PATH")},
		summary:  "Compare contracts with a live broker, read-only",
		details: `It needs no Terraform state. There is no default server: give --server, --context or one of their variables.

Exit codes: 0 in sync, 2 differences or a copy that gets nothing, 1 error or an object that could not be read.`,
		examples: []string{"inspect contracts --server nats://127.0.0.1:4222", "inspect contracts --context prod --environment prod --json"},
		define: func(in *invocation) action {
			output := in.formatFlags(formatJSON, formatMarkdown)
			showValues := in.flags.Bool("show-values", false, "show declared and observed config values")
			flow := in.flags.Bool("flow", false, "read twice, 4 seconds apart, to find mirrors and sources that are stuck")
			options, connection := in.compileFlags(), in.connectionFlags()
			return func(ctx context.Context, operands []string) (int, error) {
				return runInspect(ctx, in, operands, options, connection, output, *showValues, *flow)
			}
		},
	}
}

func runInspect(ctx context.Context, in *invocation, operands []string, options *contract.Options, connection *connection, output *formatChoice, showValues, flow bool) (int, error) {
	bundle := in.compile(*options, operands[0])
	if bundle == nil {
		return exitError, nil
	}
	conn, err := connection.connect(ctx)
	if err != nil {
		return exitError, err
	}
	defer conn.Close()
	var earlier *live.Observation
	if flow {
		if earlier, err = preview.ObserveCopies(ctx, conn.Reader(), preview.Options{Timeout: connection.timeout}, bundle.Definitions); err != nil {
			return exitError, err
		}
	}
	p, err := preview.Inspect(ctx, conn.Reader(), preview.Options{Timeout: connection.timeout}, bundle.Definitions)
	if err != nil {
		return exitError, err
	}
	inspection := report.Inspect(p, earlier, showValues)
	switch {
	case output.is(formatJSON):
		fmt.Fprintln(in.stdout, inspection.JSON())
	case output.is(formatMarkdown):
		fmt.Fprint(in.stdout, inspection.Markdown())
	default:
		fmt.Fprint(in.stdout, inspection.Table())
	}
	switch {
	case !inspection.Complete:
		return exitError, nil
	case !inspection.InSync || !inspection.Flowing:
		return exitDifferences, nil
	default:
		return exitClean, nil
	}
}
