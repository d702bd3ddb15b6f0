package procedure

import (
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

func TestOnlyAGainOnTheLeaderIsProgress(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lags []uint64
		want uint64
	}{
		"gaining":              {[]uint64{900, 800, 700, 600}, 3},
		"showing its lag late": {[]uint64{1, 900, 800, 700}, 2},
		"standing":             {[]uint64{900, 900, 900}, 0},
		"wavering":             {[]uint64{900, 899, 900, 899, 900, 899}, 1},
		"falling behind":       {[]uint64{900, 899, 2000, 1999, 3000, 2999}, 1},
	} {
		var followers CatchUp
		first := followers.Progress(live.Cluster{Lagging: 1, Lag: c.lags[0]})
		last := first
		for _, lag := range c.lags[1:] {
			last = followers.Progress(live.Cluster{Lagging: 1, Lag: lag})
		}
		if last-first != c.want {
			t.Errorf("%s: %d advances, want %d", name, last-first, c.want)
		}
	}
}
