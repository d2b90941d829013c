package p2ptest

import "github.com/tandem/tandem/p2p/internal/sim"

// Tape holds the datagrams that have reached a peer, and the times of its timers and of its game's turns.
// With one, a peer can be timed or profiled without the simulated network and the other peers.
type Tape struct{ tape *sim.Tape }

// Record begins a Tape, which grows for as long as the network runs.
func (p *Peer) Record() Tape { return Tape{p.machine.Record()} }

// Rerun plays a Tape to this peer and its loop alone, and then leaves it as Kill does. The peer must be on a
// second network that was given the same seed and calls as the first, up to Record. A Tape plays once.
func (p *Peer) Rerun(t Tape) error { return p.machine.Rerun(t.tape, func() { p.loop() }) }
