//go:build !linux && !darwin && !windows

package link

// tuneTCP leaves it to tcpIdle to notice a dead connection.
func tuneTCP(uintptr) {}
