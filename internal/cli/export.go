package cli

import (
	"context"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/export"
)

func exportCommand() command {
	return command{
		name:    "export",
		summary: "Print a contract for the streams, consumers and stores of a live account",
		details: `The contract goes to standard output, and notes to standard error. No message or key value is read.

Exit codes: 0 exported, 1 error or an object that could not be read.`,
		examples: []string{"export --context prod --id urn:acme:shop > contracts/shop.yaml", "export --context prod --include 'ORDERS*' --external",
			"export --context prod --id urn:acme:billing --include 'ORDERS/billing*'"},
		define: func(in *invocation) action {
			var options export.Options
			in.flags.StringVar(&options.ID, "id", "", "the contract's id, a `URI` that marks the objects it owns (default urn:nats:export, with the account and domain)")
			in.flags.StringArrayVar(&options.Include, "include", nil, "export only the streams and stores, or the consumers (STREAM/name), that match `PATTERN`; may be repeated")
			in.flags.StringArrayVar(&options.Exclude, "exclude", nil, "leave out the streams and stores, or the consumers (STREAM/name), that match `PATTERN`; may be repeated")
			in.flags.BoolVar(&options.External, "external", false, "declare every object as external: compared and never written")
			connection := in.connectionFlags()
			return func(ctx context.Context, _ []string) (int, error) { return runExport(ctx, in, options, connection) }
		},
	}
}

func runExport(ctx context.Context, in *invocation, options export.Options, connection *connection) (int, error) {
	if err := options.Validate(); err != nil {
		return exitError, err
	}
	observation, err := observeForExport(ctx, connection, options)
	if err != nil {
		return exitError, err
	}
	result, err := export.Contract(observation, options)
	if err != nil {
		return exitError, err
	}
	if _, err := in.stdout.Write(result.YAML); err != nil {
		return exitError, fmt.Errorf("writing the contract: %w", err)
	}
	fmt.Fprintf(in.stderr, "Objects exported: %d.\n", result.Objects)
	for _, note := range result.Notes {
		fmt.Fprintln(in.stderr, note)
	}
	return exitClean, nil
}

func observeForExport(ctx context.Context, connection *connection, options export.Options) (*live.Observation, error) {
	conn, err := connection.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	listing, err := observe.Begin(conn.Reader(), connection.budget(0)).Read(ctx, live.Scope{Names: true})
	if err != nil {
		return nil, err
	}
	scope, err := export.Scope(listing, options)
	if err != nil {
		return nil, err
	}
	// The budget grows with the number of objects, which is not known until the consumers are read.
	const objectsPerStream = 4
	observation, err := observe.Begin(conn.Reader(), connection.budget(objectsPerStream*len(scope.Streams))).Read(ctx, scope)
	if err != nil {
		return nil, err
	}
	observation.Names, observation.NamesListed = listing.Names, listing.NamesListed
	return observation, nil
}
