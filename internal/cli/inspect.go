package cli

import (
	"context"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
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
			i := &inspector{output: output}
			in.flags.BoolVar(&i.showValues, "show-values", false, "show declared and observed config values")
			in.flags.BoolVar(&i.flow, "flow", false, "read twice, 4 seconds apart, to find mirrors and sources that are stuck")
			in.flags.BoolVar(&i.countLoss, "count-loss", false, "count the messages that each guarded change or migration would cost")
			in.flags.BoolVar(&i.failUndeclared, "fail-on-undeclared", false, "count objects that no contract declares as differences")
			i.options, i.connection = in.compileFlags(), in.connectionFlags()
			return func(ctx context.Context, operands []string) (int, error) { return i.run(ctx, in, operands[0]) }
		},
	}
}

type inspector struct {
	options                                     *contract.Options
	connection                                  *connection
	output                                      *formatChoice
	showValues, flow, countLoss, failUndeclared bool
}

func (i *inspector) read(ctx context.Context, definitions *topology.Definitions) (read report.Inspected, _ error) {
	conn, err := i.connection.connect(ctx)
	if err != nil {
		return read, err
	}
	defer conn.Close()
	options := preview.Options{Timeout: i.connection.timeout}
	if i.flow {
		if read.Earlier, err = preview.ObserveCopies(ctx, conn.Reader(), options, definitions); err != nil {
			return read, err
		}
	}
	if read.Plan, err = preview.Inspect(ctx, conn.Reader(), options, definitions); err == nil && i.countLoss {
		read.Losses = preview.Count(ctx, conn.Reader(), options, read.Plan)
	}
	return read, err
}

func (i *inspector) run(ctx context.Context, in *invocation, path string) (int, error) {
	bundle := in.compile(*i.options, path)
	if bundle == nil {
		return exitError, nil
	}
	read, err := i.read(ctx, bundle.Definitions)
	if err != nil {
		return exitError, err
	}
	read.Others = bundle.Deployment(bundle.Definitions.Binding)
	inspection := report.Inspect(read, i.showValues)
	_, listed := read.Plan.Undeclared()
	switch {
	case i.output.is(formatJSON):
		fmt.Fprintln(in.stdout, inspection.JSON())
	case i.output.is(formatMarkdown):
		fmt.Fprint(in.stdout, inspection.Markdown())
	default:
		fmt.Fprint(in.stdout, inspection.Table())
	}
	switch {
	case !inspection.Complete, i.failUndeclared && !listed:
		return exitError, nil
	case !inspection.InSync || !inspection.Flowing, i.failUndeclared && len(inspection.Undeclared) > 0:
		return exitDifferences, nil
	default:
		return exitClean, nil
	}
}
