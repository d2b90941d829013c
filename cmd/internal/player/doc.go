// Package player plays one seat of the arena for a page. The same code runs in peer play, in the demo, and in the page
// itself as wasm, so it must not import net/http or the node.
//
// A Player's game belongs to the goroutine that calls Run. It publishes copies, and never waits for a page. Every other
// method may be called from any goroutine.
package player
