// Package driver is the seam between a p2p.Room and what runs its match: sockets
// and the wall clock, or package p2ptest's simulation.
package driver
