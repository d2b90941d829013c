// Package p2ptest plays whole matches on a simulated network, in virtual time.
//
// Its peers are true [p2p.Room] values. Their packets are sealed, cross NATs, and
// go through a relay until a hole is punched, but a minute of play takes a few
// milliseconds, and the same seed gives the same run.
//
// A [Network] and its peers belong to one goroutine. Time passes only inside Host,
// Join, Run, RunUntil and a Room's Wait. Do not call those from a peer's loop. It also
// passes in a Room's Close, if that has anything to deliver. From a loop, Close goes on in the
// background and returns nil; BeginClose then tells how it went.
package p2ptest
