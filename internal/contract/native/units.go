package native

import (
	"math/big"
	"strings"
	"time"
	"unicode"
)

const day = 24 * time.Hour

var durationUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "ms": time.Millisecond,
	"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day,
}

// A unit such as G is left out: some tools mean 10^9 by it, and the nats CLI 2^30.
var sizeUnits = map[string]int64{
	"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "pb": 1e15,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "pib": 1 << 50,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
}

// parseDuration reads 30s, 1h30m or 1.5d as nanoseconds.
func parseDuration(text string) (int64, bool) {
	return sum(text, len(durationUnits), func(unit string) int64 { return int64(durationUnits[unit]) })
}

// parseSize reads 10GiB or 1.5 MB as bytes.
func parseSize(text string) (int64, bool) {
	return sum(text, 1, func(unit string) int64 { return sizeUnits[strings.ToLower(unit)] })
}

// sum adds up to most numbers with units, exactly. Any fraction of the smallest unit is dropped, unless it is all there is.
func sum(text string, most int, scale func(unit string) int64) (int64, bool) {
	const longest = 64
	var total big.Rat
	rest := strings.TrimSpace(text)
	if rest == "" || len(rest) > longest {
		return 0, false
	}
	for ; rest != ""; most-- {
		var digits, unit string
		digits, rest = cutWhile(rest, func(r rune) bool { return r == '.' || '0' <= r && r <= '9' })
		unit, rest = cutWhile(rest, unicode.IsLetter)
		term, ok := new(big.Rat).SetString(digits)
		if !ok || scale(unit) == 0 || most == 0 {
			return 0, false
		}
		total.Add(&total, term.Mul(term, big.NewRat(scale(unit), 1)))
	}
	whole := new(big.Int).Quo(total.Num(), total.Denom())
	return whole.Int64(), whole.IsInt64() && whole.Sign() == total.Sign()
}

func cutWhile(text string, keep func(rune) bool) (kept, rest string) {
	rest = strings.TrimLeftFunc(text, keep)
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}
