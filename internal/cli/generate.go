package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/library"
)

func runGenerate(_ context.Context, in *invocation) (int, error) {
	var request generate.Request
	inspection := in.flags.String("inspection", "", "overlay the catalog with the `FILE` that inspect --json printed")
	in.flags.StringVar(&request.Package.Name, "package-name", "", "call the library `NAME` (default "+library.DefaultName+")")
	in.flags.StringVar(&request.Package.Version, "package-version", "", "give the library this `VERSION` (default "+library.DefaultVersion+")")
	options := in.compileFlags()
	operands, err := in.parse()
	if err != nil {
		return exitError, err
	}
	request.Target, options.AnyBinding = generate.Target(operands[0]), true
	if *inspection != "" {
		if request.Inspection, err = os.ReadFile(*inspection); err != nil {
			return exitError, fmt.Errorf("reading the inspection: %w", err)
		}
	}
	if err := request.Check(); err != nil {
		return exitError, err
	}
	bundle := in.compile(*options, operands[1])
	if bundle == nil {
		return exitError, nil
	}
	output, err := generate.Generate(bundle, request)
	if err != nil {
		return exitError, err
	}
	dir := operands[2]
	changes, err := output.Write(dir)
	if err != nil {
		return exitError, err
	}
	for _, name := range changes.Left {
		fmt.Fprintf(in.stderr, "Warning: %q is no longer generated, and was kept because it was edited.\n", filepath.Join(dir, name))
	}
	fmt.Fprintf(in.stdout, "%s: %d written, %d unchanged, %d removed.\n", dir, len(changes.Written), len(changes.Unchanged), len(changes.Removed))
	return exitClean, nil
}
