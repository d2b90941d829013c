//go:build !unix

package main

import "time"

var processStart = time.Now()

// cpuTime is the clock's time here, since Windows counts a process's own only every 16 ms.
func cpuTime() time.Duration { return time.Since(processStart) }
