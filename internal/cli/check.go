package cli

import (
	"context"
	"errors"
)

func runCheck(context.Context, *invocation) (int, error) { return exitError, errors.ErrUnsupported }
