//go:build !linux

package link

import (
	"net"
	"net/netip"
)

// Only on Linux does a node choose the source of its answers.

func askForDestinations(*net.UDPConn) bool { return false }
func destination([]byte) netip.Addr        { return netip.Addr{} }
func answerFrom(netip.Addr) []byte         { return nil }

// narrowTCP is left to the other side: elsewhere a program cannot set the size
// of segments before the handshake.
func narrowTCP(uintptr) {}
