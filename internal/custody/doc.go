// Package custody is the language in which three packages speak of who owns a group of entities:
// sync/replica holds the values, handoff's arbiter decides, and handoff moves ownership between peers.
//
// Ownership is a [Token]. Only its owner passes it on, and only the host replaces one whose owner is
// lost. Of two tokens for one group, the one with the later [Epoch] stands.
//
// The package is pure, and holds no state.
package custody
