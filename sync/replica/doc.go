// Package replica keeps copies of entities on every peer, for games that are not deterministic, and
// carries their messages.
//
// An entity is a set of components, which are plain Go structs. A game needs these names first:
//
//   - [Register] adds a component to a [Schema], and p2p.Room.World returns the [World].
//   - [World.Spawn] makes an entity, and [Component.Set] writes it. What has changed is sent.
//   - [Component.Get] and [Component.Draw] read any entity, and [World.Changes] says which came and went.
//   - [World.Send] and [World.Messages] carry messages, and [World.Steps] runs prediction.
//   - [NewWorld] is for a game with a transport of its own, which may lose, repeat and reorder packets.
//
// [Driver], [Backlog], [Custody], [Agent], [Camera], [Stage], [Viewer] and their constructors are only for packages p2p and handoff,
// and may change with them.
//
// Invariants:
//   - Structure is reliable and in order: spawning, despawning, and adding or removing a component. What
//     counts is how things stand at the end of a tick.
//   - Values are unreliable. The newest wins, none is ever replaced by an older one, and once they stop
//     changing every copy becomes equal to the owner's.
//   - A group's values arrive together, and an entity that is hidden from a peer is never sent to it.
//
// The package is pure, and a World belongs to one goroutine. A Schema and its components may be shared by
// any number of worlds once all components are registered. To read the source, begin at parts.go.
package replica
