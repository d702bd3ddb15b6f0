package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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
		if err := replaceFile(rewrite.Path, rewrite.Content); err != nil {
			return exitError, fmt.Errorf("writing %s: %w", rewrite.Path, err)
		}
		fmt.Fprintln(in.stdout, "Wrote", rewrite.Path)
	}
	fmt.Fprintf(in.stdout, "Locked %s. To pin them:\n\n  lock_sha256 = %q\n", counted(locking.Files, "file"), locking.Digest)
	return exitClean, nil
}

// replaceFile keeps the file's permissions, and leaves it whole if the write fails.
func replaceFile(name string, content []byte) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(name); err == nil {
		mode = info.Mode().Perm()
	}
	temporary, err := os.CreateTemp(filepath.Dir(name), ".lock-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(content)
	if err := errors.Join(err, temporary.Close(), os.Chmod(temporary.Name(), mode)); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), name)
}
