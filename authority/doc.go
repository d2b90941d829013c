// Package authority says who may own an entity, and who should.
//
// [Terms] are the rules that an entity is spawned with: the [Policy] by which it changes hands, and
// what becomes of it as an [Orphan]. Package handoff enforces them, and has the same names for them,
// so most games need not import this one.
//
// [Elect] and [Challenge] are how handoff picks an owner and keeps it from flapping. A game can use
// them for choices of its own, such as whom to pass to Broker.Give or Room.HandOver.
//
// The package is pure: the time is an argument, and equal arguments give equal answers on every peer.
package authority
