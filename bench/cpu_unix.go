//go:build unix

package main

import (
	"syscall"
	"time"
)

// cpuTime is what this process has used so far. Unlike the clock, it stands still while others have the processor.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for other arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
