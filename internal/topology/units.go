package topology

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// unit is read under any of its names. It is written under the first, unless that is empty.
type unit struct {
	size  int64
	names []string
}

var (
	durationUnits = []unit{
		{int64(7 * 24 * time.Hour), []string{"", "w"}}, {int64(24 * time.Hour), []string{"d"}}, {int64(time.Hour), []string{"h"}},
		{int64(time.Minute), []string{"m"}}, {1e9, []string{"s"}}, {1e6, []string{"ms"}}, {1e3, []string{"us", "µs", "μs"}}, {1, []string{"ns"}},
	}
	// A unit such as G is left out: some tools mean 10^9 by it, and the nats CLI 2^30.
	sizeUnits = []unit{
		{1 << 50, []string{"", "PiB", "Pi"}}, {1e15, []string{"", "PB"}}, {1 << 40, []string{"TiB", "Ti"}}, {1e12, []string{"TB"}},
		{1 << 30, []string{"GiB", "Gi"}}, {1e9, []string{"GB"}}, {1 << 20, []string{"MiB", "Mi"}}, {1e6, []string{"MB"}},
		{1 << 10, []string{"KiB", "Ki"}}, {1e3, []string{"", "KB"}}, {1, []string{"", "B"}},
	}
)

// FormatDuration writes a duration exactly, as a contract would: 7d, 1h30m, 250ms.
func FormatDuration(d time.Duration) string {
	if d <= 0 {
		return strconv.FormatInt(int64(d), 10)
	}
	var text strings.Builder
	rest := int64(d)
	for _, u := range durationUnits {
		if rest >= u.size && u.names[0] != "" {
			text.WriteString(strconv.FormatInt(rest/u.size, 10) + u.names[0])
			rest %= u.size
		}
	}
	return text.String()
}

// FormatSize writes a number of bytes exactly, in the largest unit that divides it.
func FormatSize(bytes int64) string {
	for _, u := range sizeUnits {
		if bytes > 0 && bytes%u.size == 0 && u.names[0] != "" {
			return strconv.FormatInt(bytes/u.size, 10) + u.names[0]
		}
	}
	return strconv.FormatInt(bytes, 10)
}

// ParseDuration reads 30s, 1h30m or 1.5d as nanoseconds. Case counts, since 1M may mean a month.
func ParseDuration(text string) (int64, bool) {
	return sum(text, durationUnits, len(durationUnits), func(a, b string) bool { return a == b })
}

// ParseSize reads 10GiB or 1.5 mb as bytes.
func ParseSize(text string) (int64, bool) { return sum(text, sizeUnits, 1, strings.EqualFold) }

// sum adds up numbers with units, exactly. Any fraction of the smallest unit is dropped, unless it is all there is.
func sum(text string, units []unit, maxTerms int, sameName func(a, b string) bool) (int64, bool) {
	const longest = 64
	var total big.Rat
	rest := strings.TrimSpace(text)
	if rest == "" || len(rest) > longest {
		return 0, false
	}
	for ; rest != ""; maxTerms-- {
		var digits, name string
		digits, rest = cutWhile(rest, func(r rune) bool { return r == '.' || '0' <= r && r <= '9' })
		name, rest = cutWhile(rest, unicode.IsLetter)
		term, ok := new(big.Rat).SetString(digits)
		i := slices.IndexFunc(units, func(u unit) bool {
			return slices.ContainsFunc(u.names, func(own string) bool { return sameName(own, name) })
		})
		if !ok || name == "" || i < 0 || maxTerms == 0 {
			return 0, false
		}
		total.Add(&total, term.Mul(term, big.NewRat(units[i].size, 1)))
	}
	whole := new(big.Int).Quo(total.Num(), total.Denom())
	return whole.Int64(), whole.IsInt64() && whole.Sign() == total.Sign()
}

func cutWhile(text string, keep func(rune) bool) (kept, rest string) {
	rest = strings.TrimLeftFunc(text, keep)
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}
