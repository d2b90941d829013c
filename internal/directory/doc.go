// Package directory makes a rendezvous node's decisions: who is in which room, whom a joiner is sent
// to, which rooms are public, who is matched with whom, and which node of a cluster has what. Package
// rendezvous runs it on sockets, and the simulator runs the same code in virtual time.
//
// Invariants:
//   - A room is soft state. An entry and its relay session last as long as their connection, and a room
//     as long as its last member. Clients register again by themselves, so a node may restart at any time.
//   - Of the matches that have split from one room, one lineage holds the code and is sent the joiners.
//     It keeps the code while any of its members is alive.
//   - All that a stranger can make it remember is bounded, and no log holds a code, a ticket or a key.
//
// The package is pure. Its caller makes one call at a time, except where a method says otherwise.
package directory
