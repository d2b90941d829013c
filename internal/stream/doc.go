// Package stream carries reliable messages between authenticated identities, by libp2p's QUIC protocol.
//
// It opens no socket. QUIC runs on a virtual one, whose packets are cut into pieces of at most
// [wire.MaxPayload] bytes for the caller to carry. A peer's [Streams] names the far end by its
// [wire.ID], so a connection knows no address and outlives any change of path. The node's [Server]
// names it by its real address, and QUIC follows it when that changes. Both yield a [Conn], which
// blocks; [Async] puts a peer's behind the interfaces that pure code uses.
//
// Memory is bounded whatever a stranger sends, and the node answers an address
// that has not proved itself only within QUIC's limit of three to one.
//
// Everything may be called from any goroutine. A Close waits for the callbacks
// in progress, so it must not be called from one, or under a lock that they
// take; none is made once it has returned.
package stream
