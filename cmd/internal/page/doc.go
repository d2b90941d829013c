// Package page holds the arena's HTML, CSS and JavaScript. One page serves two ends: a peer on this machine, which
// files/remote.js follows, and a peer that runs in the page as wasm, which files/wasm.js starts.
package page
