// Package handoff moves entities between owners, so that nobody sees them jump.
//
// A game gets its [Broker] from p2p.Room.Owners, or with a transport of its own from [New] and
// [Broker.SetView]. [Broker.Spawn] makes an entity with [Terms]. [Broker.Request], [Broker.Give] and
// [Broker.Touch] move it, and [Broker.Notices] says how that went. [Driver] and [NewDriver] are only for
// package p2p, and may change with it.
//
// Each group of entities has one token, and whoever holds it writes the group. A peer that wants it
// asks the owner, and at once begins to write a draft, which it streams to the others. The owner
// picks a cutover tick, and sends the token with its last state. Observers have buffered both
// streams, and draw the giver's before that tick and the taker's from then on. When the match goes
// on without an owner, every survivor reports to the host, which awards the token anew.
//
// This package has the notes that brokers exchange, and their timing. Package authority decides, and
// sync/replica holds the values.
//
// Invariants, among the peers that stay in a match:
//   - A group has one writer for each tick, and what an earlier owner sends changes nothing.
//   - A handoff between living peers loses none of the giver's state.
//   - Once the network has healed, every entity has a living owner.
//
// The package is pure, and a Broker belongs to its world's goroutine.
package handoff
