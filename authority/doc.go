// Package authority decides who owns an entity. Package handoff gathers the facts and acts on its
// answers, and sync/replica follows only the owners that it accepts.
//
// A game needs little of it. [Terms] are the rules that an entity is spawned with, for which handoff has
// the same names. [Elect] and [Challenge] pick an owner and keep it from flapping, and a game can use them
// for choices of its own, such as whom to pass to Broker.Give or Room.HandOver.
//
// The rest is for those two packages, and may change with them. Ownership of a group is a [Token], and of
// two tokens the one with the later [Epoch] stands. Only its owner passes it on, to the winning [Claim].
// A [Membership] says whose tokens count, and with it the host recovers one whose owner is lost.
//
// The package is pure: the time is an argument, and equal arguments give equal answers on every peer.
package authority
