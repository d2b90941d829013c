// Package nodetest gives tests and benchmarks a node's client that blocks, and needs no match. Its methods
// are those of [nodeclient.Client], and may be called from any goroutine.
package nodetest
