package broker

import (
	"context"
	"fmt"
	"time"
)

// Poll calls check, with growing pauses, until it says that it is done or the context ends. It returns the last error.
func Poll(ctx context.Context, check func() (done bool, err error)) error {
	return poll(ctx, 10*time.Millisecond, 2, check)
}

// PollClosely is Poll for something that clients wait for too. It notices the end within a tenth of the time that has passed.
func PollClosely(ctx context.Context, check func() (done bool, err error)) error {
	return poll(ctx, 4*time.Millisecond, 1.1, check)
}

func poll(ctx context.Context, pause time.Duration, growth float64, check func() (done bool, err error)) error {
	const longestPause = 250 * time.Millisecond
	for ; ; pause = min(time.Duration(growth*float64(pause)), longestPause) {
		done, err := check()
		if done {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", err, ctx.Err())
		case <-time.After(pause):
		}
	}
}
