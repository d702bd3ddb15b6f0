package cli

import (
	"context"
	"errors"
)

func runLock(context.Context, *invocation) (int, error) { return exitError, errors.ErrUnsupported }
