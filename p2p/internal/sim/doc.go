// Package sim runs matches on a simulated network, in virtual time.
//
// The router, the relay and the match are the real ones. Only libp2p is stood in
// for: by a plain reliable stream whose packets take the same paths, and by a
// delay in place of each question to the node.
//
// It is pure, and everything in it belongs to one goroutine.
package sim
