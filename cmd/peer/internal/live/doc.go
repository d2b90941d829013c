// Package live plays the arena game for a page, for as long as anyone cares to look. A Player
// is one peer, steered from the page. A Stage is a node and several of them in one process, each
// with its own sockets on loopback, over a network that the page can change.
//
// Each Player's game belongs to the goroutine that calls Run. It publishes copies, and
// never waits for a page. Every other method may be called from any goroutine.
package live
