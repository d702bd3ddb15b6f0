package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

func lockCommand() command {
	return command{
		name:     "lock",
		operands: []operand{contractsOperand("PATH")},
		summary:  "Write bundle.lock.json and refresh the digests in a bundle",
		details: `It prints the digest of the lock, which lock_sha256 and --lock-sha256 take to pin the contracts.

Exit codes: 0 locked, 1 error.`,
		examples: []string{"lock contracts"},
		define: func(in *invocation) action {
			return func(_ context.Context, operands []string) (int, error) { return runLock(in, operands) }
		},
	}
}

func runLock(in *invocation, operands []string) (int, error) {
	locking, findings := contract.Lock(operands[0])
	if fmt.Fprint(in.stderr, findings); locking == nil {
		return exitError, errors.New("nothing was written")
	}
	for _, rewrite := range locking.Rewrites {
		if err := rewrite.Write(); err != nil {
			return exitError, fmt.Errorf("writing %s: %w", rewrite.Path, err)
		}
		fmt.Fprintln(in.stdout, "Wrote", rewrite.Path)
	}
	fmt.Fprintf(in.stdout, "Locked %s. To pin them:\n\n  lock_sha256 = %q\n", counted(locking.Files, "file"), locking.Digest)
	return exitClean, nil
}
