// Package authority decides who owns an entity.
//
// A game needs little of it. [Elect] picks the best [Candidate] and a [Challenge] keeps the choice from
// flapping, say of whom to pass to Broker.Give or Room.HandOver. [Terms], with their [Policy] and [Orphan],
// are the rules that an entity is spawned with, for which package handoff has the same names.
//
// Every other type is only for handoff, which gathers the facts and acts on the answers, and for
// sync/replica, which follows only the owners that are accepted here, and may change with them. Ownership
// of a group is a [Token], and of two the one with the later [Epoch] stands. Only its owner passes it on, to
// the winning [Claim]. A [Membership] says whose tokens count, and recovers one whose owner is lost.
//
// The package is pure: the time is an argument, and equal arguments give equal answers on every peer.
package authority
