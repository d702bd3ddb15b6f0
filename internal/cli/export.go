package cli

import (
	"context"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/export"
)

func runExport(ctx context.Context, in *invocation) (int, error) {
	var options export.Options
	collect := func(patterns *[]string) func(string) error {
		return func(pattern string) error {
			*patterns = append(*patterns, pattern)
			return nil
		}
	}
	in.flags.StringVar(&options.ID, "id", "", "the contract's id, a `URI` that marks the objects it owns (default urn:nats:export, with the account and domain)")
	in.flags.Func("include", "export only the streams and stores whose name matches `pattern`, such as 'ORDERS*'; repeatable", collect(&options.Include))
	in.flags.Func("exclude", "leave out the streams and stores, or the consumers (STREAM/name), that match `pattern`; repeatable", collect(&options.Exclude))
	in.flags.BoolVar(&options.External, "external", false, "declare every object as external: compared and never written")
	connection := connectionFlags(in.flags)
	if _, err := in.parse(); err != nil {
		return exitError, err
	}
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
