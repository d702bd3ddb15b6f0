package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/library"
)

func generateCommand() command {
	targets := generate.Targets()
	return command{
		name: "generate",
		operands: []operand{
			{name: strings.Join(targets, "|"), complete: completeWords(targets)},
			contractsOperand("PATH"),
			{name: "OUT", complete: completeFolders},
		},
		summary: "Write a catalog, a subject library or other files from the contracts, offline",
		details: `The files go into the folder OUT. A later run replaces or removes only those that it wrote and nobody has edited.

Exit codes: 0 written, 1 error.`,
		examples: []string{"generate catalog contracts catalog", "generate rust contracts crates/subjects --package-name acme-subjects", "generate accounts contracts accounts"},
		define: func(in *invocation) action {
			var request generate.Request
			inspection := in.flags.String("inspection", "", "overlay the catalog with the `FILE` that inspect --json printed")
			deployment := in.flags.String("deployment", "", "add to the catalog a page of the servers, from the `FILE` that deployment --json printed")
			in.completions["inspection"], in.completions["deployment"] = completeFiles, completeFiles
			in.flags.StringVar(&request.Package.Name, "package-name", "", "call the library `NAME` (default "+library.DefaultName+")")
			in.flags.StringVar(&request.Package.Version, "package-version", "", "give the library this `VERSION` (default "+library.DefaultVersion+")")
			publicKeys := in.flags.StringArray("public-key", nil, "give an account its key in operator mode, as `NAME=KEY`; may be repeated")
			options := in.compileFlags()
			return func(_ context.Context, operands []string) (int, error) {
				request.PublicKeys = map[string]string{}
				for _, pair := range *publicKeys {
					// The flag package would quote a bad value, which may be a seed.
					name, key, paired := strings.Cut(pair, "=")
					if request.PublicKeys[name] = key; !paired {
						return exitError, errors.New("--public-key takes NAME=KEY")
					}
				}
				return runGenerate(in, operands, options, request, *inspection, *deployment)
			}
		},
	}
}

func runGenerate(in *invocation, operands []string, options *contract.Options, request generate.Request, inspection, deployment string) (int, error) {
	request.Target, options.AnyBinding = generate.Target(operands[0]), true
	if inspection != "" {
		var err error
		if request.Inspection, err = os.ReadFile(inspection); err != nil {
			return exitError, fmt.Errorf("reading the inspection: %w", err)
		}
	}
	if deployment != "" {
		var err error
		if request.Deployment, err = os.ReadFile(deployment); err != nil {
			return exitError, fmt.Errorf("reading the deployment: %w", err)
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
