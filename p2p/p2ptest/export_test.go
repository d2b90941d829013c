package p2ptest

import "github.com/tandem/tandem/p2p/internal/sim"

// Machine lets a test send under the peer's seal.
func (p *Peer) Machine() *sim.Machine { return p.machine }
