// Package emulate decides what a bad network does to each packet: how long it
// queues, how late it is, and whether it is lost or doubled. It carries no packets
// itself, so the simulator and real sockets can share one model.
//
// It is pure. A Shaper or a Bottleneck belongs to one goroutine at a time, and
// the same conditions and random source always give the same fates.
package emulate
