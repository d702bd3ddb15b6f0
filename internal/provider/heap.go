package provider

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The provider lives for a second or so, and nearly all that it allocates is garbage from parsing. Go's default
// collects a small heap too often for that, and lets a large one double.
const (
	smallHeapPercent = 400
	usualMemoryLimit = 170 << 20
)

// TuneCollector lets the heap grow fivefold up to a limit, and past that by three tenths. GOGC or GOMEMLIMIT turns it off.
func TuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(smallHeapPercent)
		followLiveHeap()
	}
}

// followLiveHeap moves the limit after each collection. Under a fixed one, a large topology would be collected without pause.
func followLiveHeap() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(usualMemoryLimit, int64(live[0].Value.Uint64())*13/10))
	// The next collection frees the new pointer. A smaller object could share its block with one that stays.
	runtime.AddCleanup(new(*byte), func(struct{}) { followLiveHeap() }, struct{}{})
}
