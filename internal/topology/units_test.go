package topology_test

import (
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func TestAmountsThatThePlanPrintsReadBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount := rapid.Int64Range(1, 1<<22).Draw(t, "count") * rapid.SampledFrom([]int64{1, 1 << 10, 1e6, 1e9, 1 << 40, 1<<40 + 1}).Draw(t, "unit")
		if got, ok := topology.ParseDuration(topology.FormatDuration(time.Duration(amount))); !ok || got != amount {
			t.Fatalf("%s reads as %d", topology.FormatDuration(time.Duration(amount)), got)
		}
		size := topology.FormatSize(amount)
		if got, _ := topology.ParseSize(size); got != amount && size != strconv.FormatInt(amount, 10) {
			t.Fatalf("%s reads as %d", size, got)
		}
	})
}
