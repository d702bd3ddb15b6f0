package tfcli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// Memory holds peak resident sizes in bytes.
type Memory struct {
	// CLI is the peak of the process that was started.
	CLI int64
	// Provider is the peak of the largest of its children.
	Provider int64
}

// measureMemory samples the kernel's high-water marks until the returned function is called.
// getrusage would not do: it merges parent and children, and Linux starts a child at its parent's peak.
func measureMemory(pid int, period time.Duration) (stop func() Memory) {
	result := make(chan Memory)
	go func() {
		var peak Memory
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case result <- peak:
				return
			case <-ticker.C:
				name, size := highWaterMark(pid)
				peak.CLI = max(peak.CLI, size)
				for _, child := range children(pid) {
					// Between fork and exec a child still has its parent's name and memory.
					if childName, size := highWaterMark(child); childName != name {
						peak.Provider = max(peak.Provider, size)
					}
				}
			}
		}
	}()
	return func() Memory { return <-result }
}

// highWaterMark returns zero for a process that has ended.
func highWaterMark(pid int) (name string, size int64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return "", 0
	}
	name, _, _ = strings.Cut(string(status), "\n")
	_, mark, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(mark, &size); err != nil {
		return name, 0
	}
	return name, size << 10
}

// children lists the children of a process. It ignores errors, because any of them may end at any moment.
func children(pid int) []int {
	var list []byte
	if runtime.GOOS == "linux" {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
		for _, thread := range threads {
			some, _ := os.ReadFile(filepath.Join(thread, "children"))
			list = append(list, some...)
		}
	} else {
		list, _ = exec.CommandContext(context.Background(), "pgrep", "-P", strconv.Itoa(pid)).Output()
	}
	var pids []int
	for field := range strings.FieldsSeq(string(list)) {
		if child, err := strconv.Atoi(field); err == nil {
			pids = append(pids, child)
		}
	}
	return pids
}
