package cli

import (
	"context"
	"errors"
)

func runExport(context.Context, *invocation) (int, error) { return exitError, errors.ErrUnsupported }
