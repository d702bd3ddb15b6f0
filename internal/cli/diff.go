package cli

import (
	"context"
	"errors"
)

func runDiff(context.Context, *invocation) (int, error) { return exitError, errors.ErrUnsupported }
