// Package soak plays matches with random rules, networks and faults.
//
// A referee checks every confirmed frame as it is stepped. When the faults are over, every peer that is still in a
// match has to confirm frames again, and whatever a call accepted must have arrived or been reported: messages,
// commands and requests to the room. Some games also replicate entities and pass them from owner to owner; a ledger
// checks what each peer accepts of them.
//
// With [Play], all that happens follows from the seed. [PlayReal] puts the same games and checks on real sockets.
package soak
