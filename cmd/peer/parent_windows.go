package main

import (
	"golang.org/x/sys/windows"
)

// awaitParent returns once the process that started this one has ended. If we may not watch that,
// it never does, and only the end of the game's connection stops the side-car.
func awaitParent(parent int) {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(parent))
	if err == nil {
		_, err = windows.WaitForSingleObject(process, windows.INFINITE)
	}
	if err != nil {
		select {}
	}
}
