package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

// compileFlags defines the flags that say how to compile a bundle. They are set once parse has run.
func (in *invocation) compileFlags() *contract.Options {
	options := &contract.Options{Parameters: map[string]string{}}
	in.flags.StringVar(&options.Environment, "environment", "", "apply the overrides of the environment `NAME`")
	in.flags.StringVar(&options.Binding, "binding", "", "use the deployment `NAME`, where the contracts have several")
	in.flags.StringVar(&options.LockSHA256, "lock-sha256", "", "require bundle.lock.json to have this `DIGEST`")
	in.flags.Func("select", "own the contract with this `ID`, and count the others as external; may be repeated", func(id string) error {
		options.Select = append(options.Select, id)
		return nil
	})
	in.flags.Func("parameter", "bind {NAME} in addresses, names and subjects, as `NAME=VALUE`; may be repeated", func(pair string) error {
		name, value, ok := strings.Cut(pair, "=")
		if _, repeated := options.Parameters[name]; !ok || repeated {
			return errors.New("write NAME=VALUE, once for each name")
		}
		options.Parameters[name] = value
		return nil
	})
	return options
}

// compile prints the findings to standard error, and returns nil if one is an error.
func (in *invocation) compile(options contract.Options, path string) *contract.Bundle {
	options.Path = path
	bundle, findings := contract.Compile(options)
	fmt.Fprint(in.stderr, findings)
	return bundle
}
