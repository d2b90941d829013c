package conduit

import (
	"errors"
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/wire"
)

// Lane is a delivery class of messages.
type Lane uint8

// The lanes. What is lost on one does not hold up another.
const (
	Structure  Lane = iota // once each, in order
	Ordered                // once each, in order
	Reliable               // once each, in any order
	Unreliable             // at most once, and whole
	lanes
)

// Limits, in bytes.
const (
	MaxPacket  = 1100
	MaxMessage = 4 << 20
)

const (
	defaultBudget = 128 << 10
	// maxInFlight is how many packets may be unacknowledged. At most maxShare of them may have chunks, and at most
	// maxShare tails, so that neither can block the other.
	maxInFlight = 1024
	maxShare    = maxInFlight * 7 / 8
	// trimAfter is how long a link is idle before its buffers are freed. No steady stream pauses for so long.
	trimAfter = 2 * time.Second
)

// Errors of Queue and Receive.
var (
	ErrTooLarge  = errors.New("message is too large")
	ErrFull      = errors.New("the receiver is behind; send again later")
	ErrMalformed = errors.New("malformed packet")
)

// Config is what a Conduit needs. The zero value works.
type Config struct {
	// Budget is the most bytes to send a second; 0 means 128 KiB. Packets with
	// neither message nor tail, about one a tick, are not held to it.
	Budget int
	// Outcome is called inside Receive, once for each packet that had a tail, in
	// order. It must not call Receive, Begin or Finish.
	Outcome func(seq uint32, kept bool)
}

// Stats counts since New.
type Stats struct {
	BytesSent   uint64
	PacketsLost uint64 // of ours, as the far end reported
	Malformed   uint64
	Rate        int // bytes a second that congestion allows now
}

// Conduit is one end of a link.
type Conduit struct {
	outcome    func(seq uint32, kept bool)
	out        outbox
	in         inbox
	flight     flight
	acks       ackState
	budget     budget
	congestion congestion
	limit      limit
	rtt        clock.RTT
	stats      Stats

	used     bool
	building building
	busy     time.Duration // when a packet last came or went
	bits     wire.BitWriter
	buffer   [MaxPacket]byte
}

// Used reports whether a message has ever been queued, or a packet has come.
func (c *Conduit) Used() bool { return c.used }

// New returns a Conduit whose far end must be new too.
func New(c Config) *Conduit {
	if c.Budget <= 0 {
		c.Budget = defaultBudget
	}
	if c.Outcome == nil {
		c.Outcome = func(uint32, bool) {}
	}
	return &Conduit{outcome: c.Outcome, congestion: newCongestion(float64(c.Budget)), limit: limit{room: math.MaxInt}}
}

// RTT is the round trip, less the time from the far end's Receive to its answer.
func (c *Conduit) RTT() *clock.RTT { return &c.rtt }

// Stats returns the counters.
func (c *Conduit) Stats() Stats {
	s := c.stats
	s.Rate = int(c.congestion.rate)
	return s
}

// trim frees the buffers that a burst has left empty.
func (c *Conduit) trim() {
	c.flight.packets.trim()
	c.flight.chunks.trim()
	c.acks.entries.trim()
	for lane := range lanes {
		c.out.lanes[lane].messages.trim()
		c.out.lanes[lane].resend.trim()
		in := &c.in.lanes[lane]
		in.ready.trim()
		if len(in.messages) == 0 {
			in.messages = nil
		}
	}
}
