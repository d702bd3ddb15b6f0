package cli

import (
	"context"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

func deploymentCommand() command {
	return command{
		name:    "deployment",
		summary: "Show the servers, their links and where streams are stored, read-only",
		details: `It needs a user of the system account. There is no default server: give --server, --context or one of their variables.

Exit codes: 0 everything was seen, 1 error or something that could not be seen.`,
		examples: []string{"deployment --context system", "deployment --context system --json > deployment.json"},
		define: func(in *invocation) action {
			output, c := in.formatFlags(formatJSON), in.connectionFlags()
			return func(ctx context.Context, _ []string) (int, error) { return runDeployment(ctx, in, c, output) }
		},
	}
}

func runDeployment(ctx context.Context, in *invocation, c *connection, output *formatChoice) (int, error) {
	settings, err := c.resolve()
	if err != nil {
		return exitError, err
	}
	monitor, err := broker.ConnectMonitor(ctx, settings)
	if err != nil {
		return exitError, err
	}
	defer monitor.Close()
	seen, err := observe.Deployment(ctx, monitor, c.timeout, nil)
	if err != nil {
		return exitError, err
	}
	if output.is(formatJSON) {
		fmt.Fprintln(in.stdout, seen.JSON())
	} else {
		fmt.Fprint(in.stdout, report.Deployment(seen))
	}
	if !seen.Complete() {
		return exitError, nil
	}
	return exitClean, nil
}
