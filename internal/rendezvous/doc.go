// Package rendezvous is how players find each other by a room's code: the
// [Node], which serves signalling, STUN and the relay on one port number, by
// UDP and TCP, and its [Client].
//
// A member registers with a statement signed by the room's key, and a joiner
// checks the statements of its doors against the code. So a code alone cannot claim a
// room, and a node cannot pose as a host.
//
// Of the matches that have split from one room, one lineage holds the code and
// is sent the joiners. It keeps the code while any of its members is alive.
//
// A room is soft state. An entry and its relay session last as long as their
// connection, and a room as long as its last member. Clients register again by
// themselves, so a node keeps nothing but its key, and may restart at any time.
//
// No log holds a code, a ticket or a key. Every method may be called from any
// goroutine, except from within a callback of [ClientConfig].
package rendezvous
