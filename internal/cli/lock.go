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
