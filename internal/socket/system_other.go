//go:build !linux

package socket

// narrowTCP is left to the other side: elsewhere a program cannot set the size
// of segments before the handshake.
func narrowTCP(uintptr) {}
