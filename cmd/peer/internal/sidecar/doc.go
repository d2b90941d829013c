// Package sidecar carries the calls of internal/rpc between a game and "peer serve", one a line, over
// stdio or a TCP connection on loopback. It decides when the service is over: when a stream ends or
// fails, when the context ends, or when the game has closed its calls and reads no more answers.
// No input ends it. docs/sidecar.md is the protocol's reference.
//
// One goroutine reads each call and hands it to the rpc.Conn, which writes most answers before it returns.
package sidecar
