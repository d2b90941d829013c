// Package match joins the roster, the paths and the rollback session into one
// member's view of a room.
//
// It is pure. A driver, real or simulated, feeds it datagrams, stream messages and
// the time, calls Tick by Deadline, and keeps any two calls from overlapping.
//
// A joiner dials the host and says hello. The host seats or refuses it, and tells
// everyone the roster. Each guest then dials the guests that came before it, to
// exchange keys. The match starts when every seat is taken.
package match
