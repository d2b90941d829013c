// Package wire holds what both ends of a datagram must agree on: the first
// byte that tells its kind, the size limits, addresses, versions, and a bit coder.
//
// It is pure, and no function in it panics on bytes from the network.
package wire
