package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

func runLock(_ context.Context, in *invocation) (int, error) {
	operands, err := in.parse()
	if err != nil {
		return exitError, err
	}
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
