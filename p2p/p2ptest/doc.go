// Package p2ptest plays whole matches on a simulated network, in virtual time.
//
// Its peers are true [p2p.Room] values. Their packets are sealed, cross NATs, and
// go through a relay until a hole is punched, but a minute of play takes a few
// milliseconds, and the same seed gives the same run.
//
// A [Network] and its peers belong to one goroutine. Time passes only inside Host,
// Join, Run, RunUntil and a Room's Wait. Do not call those from a peer's loop.
package p2ptest
