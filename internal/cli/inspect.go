package cli

import (
	"context"
	"errors"
)

func runInspect(context.Context, *invocation) (int, error) { return exitError, errors.ErrUnsupported }
