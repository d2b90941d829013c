// Package sim is the platform of a simulated network, in virtual time.
//
// The driver's loop, and so the router, the match and the node's client, are the real ones. So are the node's
// directory and relay. Only libp2p is stood in for, by a plain reliable stream whose packets take the same paths.
//
// It is pure, and everything in it belongs to one goroutine.
package sim
