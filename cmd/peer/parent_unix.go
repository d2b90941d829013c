//go:build !windows

package main

import (
	"os"
	"time"
)

// awaitParent returns once the process that started this one has ended. Another process then adopts this one.
func awaitParent(parent int) {
	for os.Getppid() == parent {
		time.Sleep(250 * time.Millisecond)
	}
}
