// Package online runs a match over real sockets.
//
// One lock guards the router and the match. Each socket's reader, a timer, each
// stream's reader and the game all take it briefly; nobody waits while holding it.
package online
