package cli

import (
	"context"
	"errors"
)

func runGenerate(context.Context, *invocation) (int, error) { return exitError, errors.ErrUnsupported }
