// Package site builds and serves the page in which the arena runs as wasm.
//
// Invariants:
//   - A Server reads its folder once, and answers from memory. No request names a path on the disk, and none lists one.
//   - It takes only GET and HEAD, and every connection and wait has a bound.
//   - It never sees a room's code, which stays in the link's fragment.
package site
