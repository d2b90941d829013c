package p2ptest

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/p2p"
)

// Line is one direction of a peer's access link. All that the peer sends beyond its LAN, to
// the node and to other peers, waits in one queue, and all that it receives in another.
type Line struct{ line *simnet.Line }

// Uplink is the line that the peer sends by.
func (p *Peer) Uplink() Line { return Line{p.machine.Uplink()} }

// Downlink is the line that the peer receives by.
func (p *Peer) Downlink() Line { return Line{p.machine.Downlink()} }

// Set gives the line conditions, in place of the rate and queue that it has from New. Their
// delay and loss add to those of each link. It panics if they are out of range.
func (l Line) Set(c p2p.Conditions) { l.line.Set(checked(c)) }

// Follow gives the line a recorded capacity, from now on and over and over. As in a mahimahi
// trace, each number is a millisecond in which 1,500 bytes may leave. The queue is as in
// p2p.Conditions. It panics unless there are numbers, in order, from 0 or above.
func (l Line) Follow(trace []int, queue time.Duration) {
	if len(trace) == 0 || trace[0] < 0 || !slices.IsSorted(trace) {
		panic("p2ptest: a trace needs milliseconds, in order, from 0 or above")
	}
	l.line.Follow(slices.Clone(trace), checked(p2p.Conditions{Rate: 1, Queue: queue}).Queue)
}

// Queue is how long a packet that came now would wait for its turn.
func (l Line) Queue() time.Duration { return l.line.Wait() }

// Offered counts the peer's bytes that have come to the line, with their headers, dropped or not.
func (l Line) Offered() int { return l.line.Offered() }

// Download starts someone else's bulk transfer on the line. Like TCP, it fills the queue and
// slows down only when that overflows.
func (l Line) Download() Download { return Download{l.line.Download()} }

// Download is a transfer that competes with a peer for its line.
type Download struct{ download *simnet.Download }

// Bytes is how much has got through.
func (d Download) Bytes() int { return d.download.Bytes() }

// Stop ends the transfer.
func (d Download) Stop() { d.download.Stop() }
