// Package sidecar lets a game in any language use package p2p, by JSON-RPC 2.0
// over a pair of streams. docs/sidecar.md is the protocol's reference.
//
// Every call with an id gets exactly one answer. A refused call changes nothing,
// and no input ends the service: only the end of a stream, or of the context.
//
// One goroutine reads the calls and answers the quick ones itself, in order; it
// alone advances the room. Each stay in a room has a goroutine too, which does
// all that waits for the network: entering the room, and closing it.
package sidecar
