// Package doctor finds out how this machine can reach a node and other players,
// and says so in plain words.
//
// It uses the sockets that a match would, sends only to the addresses that it
// is given, and opens no room.
package doctor
