// Package gateway lets browsers reach a node or a native peer on the port that it already has.
//
// A [Gateway] stands between a socket and its user. It answers a browser's ICE checks as a lite agent, ends its DTLS
// and SCTP, and passes on the messages of its data channel as datagrams from the browser's address. What is sent to
// that address goes into the channel. So nothing above knows which addresses are browsers'.
//
// Invariants:
//   - An ICE check costs no memory, and its answer is no longer than itself.
//   - Until an address has returned DTLS's cookie, it gets nothing longer than it has sent. Until it has
//     finished the handshake, it takes none of the channels' places, and diverts nothing.
//   - Handshakes and channels are bounded in number and in memory, and expire.
//
// Everything may be called from any goroutine. Close waits for the callbacks in progress, so it must not be called
// from one, or under a lock that they take.
package gateway
