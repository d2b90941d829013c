// Package control defines the messages that the members of a room send each other beside inputs and
// entities. docs/protocol-peers.md lists them. Where a field has a JSON tag, that is its name on the wire.
//
// A message is posted on the pair's reliable stream, or sent in a datagram. One that is sent in a datagram is
// repeated every [Interval] until it has had its effect.
package control
