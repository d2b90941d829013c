// Package simnet is an internet in virtual time: machines, the NATs in
// front of them, links that queue, delay and lose packets, and timers.
//
// It is pure. The same seed and the same calls give the same run, to the
// nanosecond, and a packet allocates nothing once the network has warmed up.
//
// A Network and all that it hands out belong to one goroutine. Receivers and
// timers run only inside Run and RunUntil, one at a time, and may call
// anything but those two.
package simnet
