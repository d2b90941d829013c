// Package roster decides who is in a match, in which seat, and who hosts.
//
// That is the [Roster]. It changes only by a [Command], and the members agree on the
// order of commands in a [Log], which is Raft. The log's leader is the host. Inputs
// never pass through it: an idle log sends nothing.
//
// Invariants:
//   - Every member that applies the same commands has the same Roster.
//   - A Roster is never changed in place, and always passes its own validation,
//     whatever a leader proposes.
//   - A command changes the eras only from its Frame on.
//
// Games reach this package through p2p. It is pure: the time is an argument, Raft's
// own unseeded timers never run, and no value is safe for concurrent use.
package roster
