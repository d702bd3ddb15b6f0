package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

// compileFlags defines the flags that say how to compile a bundle.
func (in *invocation) compileFlags() *contract.Options {
	options := &contract.Options{Parameters: map[string]string{}}
	flags := in.flagGroup("Contract flags")
	flags.StringVar(&options.Environment, "environment", "", "apply the overrides of the environment `NAME`")
	flags.StringVar(&options.Binding, "binding", "", "use the deployment `NAME`, where the contracts have several")
	flags.StringArrayVar(&options.Select, "select", nil, "own the contract with this `ID`, and count what it needs of the others as external; may be repeated")
	flags.Var(repeated(func(pair string) error {
		name, value, ok := strings.Cut(pair, "=")
		// The same pair may come twice: cobra parses the line twice to complete it.
		if earlier, bound := options.Parameters[name]; !ok || bound && earlier != value {
			return errors.New("write NAME=VALUE, once for each name")
		}
		options.Parameters[name] = value
		return nil
	}), "parameter", "give {NAME} or $parameter: NAME its value, as `NAME=VALUE`; may be repeated")
	flags.StringVar(&options.LockSHA256, "lock-sha256", "", "require bundle.lock.json to have this `DIGEST`")
	return options
}

// compile prints the findings to standard error, and returns nil if one is an error.
func (in *invocation) compile(options contract.Options, path string) *contract.Bundle {
	options.Path = path
	bundle, findings := contract.Compile(options)
	fmt.Fprint(in.stderr, findings)
	return bundle
}
