// Package view is what passes between a page and the Go code behind it, as JSON: screens and overviews one way, and
// orders the other. It knows nothing of how they travel, so it serves both a peer's own page and one that runs as wasm.
package view
