// Package live runs the demo for a page, for as long as anyone cares to look. A Stage is a node and several players in
// one process, each with its own sockets on loopback, over a network that the page can change. Its methods may be
// called from any goroutine.
package live
