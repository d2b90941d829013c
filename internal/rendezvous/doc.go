// Package rendezvous is the node through which players find each other. It serves signalling, STUN and
// the relay on one port number, by UDP and TCP.
//
// Package directory makes its decisions. This one adds the sockets, libp2p, the clock, a goroutine for
// each connection, and the one lock round the directory, which nobody holds while waiting. A node keeps
// nothing but its key. Every method may be called from any goroutine.
package rendezvous
