package topology

import (
	"strconv"
	"strings"
	"time"
)

type unit struct {
	size   int64
	suffix string
}

var (
	durationUnits = []unit{
		{int64(24 * time.Hour), "d"}, {int64(time.Hour), "h"}, {int64(time.Minute), "m"}, {int64(time.Second), "s"},
		{int64(time.Millisecond), "ms"}, {int64(time.Microsecond), "us"}, {1, "ns"},
	}
	sizeUnits = []unit{
		{1 << 40, "TiB"}, {1e12, "TB"}, {1 << 30, "GiB"}, {1e9, "GB"}, {1 << 20, "MiB"}, {1e6, "MB"}, {1 << 10, "KiB"}, {1, ""},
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
		if rest >= u.size {
			text.WriteString(strconv.FormatInt(rest/u.size, 10) + u.suffix)
			rest %= u.size
		}
	}
	return text.String()
}

// FormatSize writes a number of bytes exactly, in the largest unit that divides it.
func FormatSize(bytes int64) string {
	for _, u := range sizeUnits {
		if bytes > 0 && bytes%u.size == 0 {
			return strconv.FormatInt(bytes/u.size, 10) + u.suffix
		}
	}
	return strconv.FormatInt(bytes, 10)
}
