// Package match is one member's view of a room. A [Match] holds the phase, and passes messages, the time and
// changes of the roster to its parts. Each of those is a package below this one, owns its state, and never
// sees the Match:
//
//	admission  joining, and letting others in
//	links      the stream, the keys and the path to each member
//	liveness   who is alive, and whether there is a host
//	conduct    offences and removals
//	requests   what the games ask of the roster
//	leader     what the host decides, and barriers
//	transfer   sending a saved state
//	repair     desyncs, and fetching a state
//	game       what our own game has been told
//	mail       the packets of the room's entities and messages
//
// They speak in the messages of package control, and tell the game by those of package event.
//
// All of it is pure. A driver feeds the Match datagrams, stream messages and the time, calls Tick by Deadline,
// and keeps any two calls from overlapping.
package match
