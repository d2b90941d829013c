// Package link holds what touches the operating system's network, and runs
// libp2p on top of it.
//
// A peer's [Socket] and a node's [Listener] carry datagrams, by UDP or TCP, and
// would rather lose one than wait. An [Emulator] in front makes the network
// worse. libp2p sees none of them: its QUIC transport runs on a virtual
// socket whose packets are cut into pieces of at most [wire.MaxPayload] bytes,
// for the caller to carry. A peer's [Streams] names the far end by its
// [wire.ID], so a connection knows no address and outlives any change of path.
// The node's [Server] names it by its real address, and QUIC follows it when
// that changes. Both yield a [Conn]: ordered messages to and from an
// authenticated [Identity].
//
// Memory is bounded whatever a stranger sends, and the node answers an address
// that has not proved itself only within QUIC's limit of three to one.
//
// Everything may be called from any goroutine. A Close waits for the callbacks
// in progress, so it must not be called from one, or under a lock that they
// take; none is made once it has returned.
package link
