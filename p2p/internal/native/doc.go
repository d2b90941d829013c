// Package native is the platform of a program on an operating system: UDP and TCP sockets, libp2p, DNS, port
// mapping, the wall clock, and a node inside the process for a host that has named none.
//
// One lock guards the driver's loop. Each socket's reader, a timer, each connection's reader and the game
// all take it briefly; nobody waits while holding it.
package native
