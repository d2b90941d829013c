// Package replica keeps copies of entities on every peer, for games that are not
// deterministic, and carries their messages.
//
// An entity is a set of components, which are plain Go structs. Its owner sets them, and
// the [World] sends what has changed to the peers that may see it.
//
//   - Structure is reliable and in order: spawning, despawning, and adding or removing a
//     component. What counts is how things stand at the end of a tick.
//   - Values are unreliable. The newest wins, none is ever replaced by an older one, and once
//     they stop changing every copy becomes equal to the owner's.
//   - A group's values arrive together, and an entity that is hidden from a peer is never
//     sent to it.
//
// Most games get their World from a p2p.Room, which drives it. It also works alone, over any
// transport that may lose, repeat and reorder packets: see [NewWorld].
//
// A game has no use for [Driver], through which a room drives its world, or for [Custody] and [Agent],
// through which package handoff moves entities. The source begins at parts.go, and the names of the other
// files say which part each holds: store, send, receive, draw, input, step, message and tokens.
//
// The package is pure, and a World belongs to one goroutine. A [Schema] and its components may
// be shared by any number of worlds once all components are registered.
package replica
