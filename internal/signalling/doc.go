// Package signalling has the messages between a rendezvous node and its clients. It is pure.
package signalling
