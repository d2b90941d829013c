// Package socket carries datagrams on the operating system's network.
//
// A peer's [Socket] and a node's [Listener] send by UDP or TCP, and would rather lose a datagram
// than wait. An [Emulator] in front of either makes the network worse. Memory is bounded whatever a
// stranger sends.
//
// Everything may be called from any goroutine. A Close waits for the callbacks in progress, so it
// must not be called from one, or under a lock that they take; none is made once it has returned.
package socket
