package broker

import (
	"context"
	"fmt"
	"time"
)

// Poll calls check, with growing pauses, until it says that it is done or the context ends. It returns the last error.
func Poll(ctx context.Context, check func() (done bool, err error)) error {
	const firstPause, longestPause = 10 * time.Millisecond, 250 * time.Millisecond
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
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
