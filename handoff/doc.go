// Package handoff moves entities between owners, so that nobody sees them jump.
//
// Each group of entities has one token, and whoever holds it writes the group. A peer that wants it
// asks the owner, and at once begins to write a draft, which it streams to the others. The owner
// picks a cutover tick, and sends the token with its last state. Observers have buffered both
// streams, and draw the giver's before that tick and the taker's from then on.
//
// When the match goes on without an owner, the host hears every survivor, and awards the token anew.
//
// This package has the notes that brokers exchange, and their timing. Package authority decides, and
// sync/replica holds the values.
//
// Invariants, among the peers that stay in a match:
//   - A group has one writer for each tick, and what an earlier owner sends changes nothing.
//   - A handoff between living peers loses none of the giver's state.
//   - Once the network has healed, every entity has a living owner.
//
// Most games get their [Broker] from a p2p.Room. It also works with a replica.World alone: see [New].
// The package is pure, and a Broker belongs to its world's goroutine.
package handoff
