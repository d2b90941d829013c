// Package rpc is every call that a game in another language can make of package p2p, with parameters
// and results in JSON. docs/sidecar.md is the reference, and openrpc.json the same for programs.
//
// A [Peer] carries the calls out, and a [Conn] takes each for it as a line of JSON-RPC 2.0.
// Neither knows how calls reach it: the package has no stdio, listener, signal or file of its own.
//
// Every call with an id gets exactly one answer. A refused call changes nothing, and no input ends
// a Peer.
//
// Calls must come from one goroutine at a time, which the comments here call the caller's. It alone
// advances the room, and it answers most methods before it returns. Whatever waits for the network
// (entering a room, leaving it, listing rooms) has a goroutine of its own, which answers later.
//
// The types with JSON tags are the wire format. Many resemble a type of package p2p, but clients
// depend on their keys, so they are kept apart from types that may change with the code.
//
// To add a method, write a function of its parameters, list it in methods.go, and run the tests
// with -update to bring openrpc.json up to date.
package rpc
