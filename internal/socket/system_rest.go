//go:build !linux && !darwin && !windows

package socket

// tuneTCP leaves it to tcpIdle to notice a dead connection.
func tuneTCP(uintptr) {}
