package native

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
		if got, ok := parseDuration(topology.FormatDuration(time.Duration(amount))); !ok || got != amount {
			t.Fatalf("%s reads as %d", topology.FormatDuration(time.Duration(amount)), got)
		}
		size := topology.FormatSize(amount)
		if got, _ := parseSize(size); got != amount && size != strconv.FormatInt(amount, 10) {
			t.Fatalf("%s reads as %d", size, got)
		}
	})
}

func TestEscapedTextHasNoParameters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("{{}}(a."))).Draw(t, "text")
		if got := Bind(Escape(text), func(string) (string, bool) { return "bound", true }); got != text {
			t.Fatalf("%q is escaped as %q, which reads as %q", text, Escape(text), got)
		}
	})
}
