// Package driver runs a match on a platform. Its [Loop] is the one loop that every platform runs: it passes
// datagrams, messages and the time to the router, the match and the node's client, names the next deadline,
// and keeps the entry at the node in step with the match. [Host], [Join] and [Visit] are the ways in.
//
// A [Network] is the seam. It gives a Loop a [Platform]: a clock, datagrams, connections, a resolver and
// randomness. Package native does so with sockets, and package sim with a seeded simulation.
//
// The package is pure. A Loop is called under its [Driver]'s lock, and after each call the platform must
// see to it that Tick comes by the Deadline.
package driver
