// Package soak plays matches with random rules, networks and faults.
//
// A referee checks every confirmed frame as it is stepped. When the faults are over,
// every peer that is still in a match has to confirm frames again. Some games also replicate
// entities, pass them from owner to owner and send messages to peers, owners and the host, also as they leave; a ledger checks what each peer
// accepts of them. All that happens follows from the seed.
package soak
