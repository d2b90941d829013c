// Package nodeclient is a peer's presence at its rendezvous node. A [Client] makes the peer's requests,
// and keeps the entry that the last Register or Knock made, through lost connections, restarts of the node
// and moves to another.
//
// It has one request under way at a time, believes no contact that the room's key has not signed, and shows
// no credential before the node's key has been checked.
//
// The package is pure. Its caller makes one call at a time, and none from a callback of [Config].
package nodeclient
